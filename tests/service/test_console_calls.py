"""What the console relies on, on both databases and across replicas."""

from app.jobs import store
from app.jobs.attempt import Attempt
from tests.api import MONDAY


def test_users_are_found_by_the_start_of_their_id(api):
    def found(prefix, **query):
        page = api.ok("GET", "/users", prefix=prefix, **query)
        assert "warnings" not in page
        return [user["id"] for user in page["items"]], page["next"]

    api.put_venues().check_in_all((user, "A", MONDAY) for user in ("a", "a%", "ab", "aé", "a🍜", "Ab", "b", "ba"))
    assert found("a") == (["a", "a%", "ab", "aé", "a🍜"], None)
    assert (found("a%"), found("A"), found("_")) == ((["a%"], None), (["Ab"], None), ([], None))
    assert (found("a", limit=3), found("a", cursor="ab")) == ((["a", "a%", "ab"], "ab"), (["aé", "a🍜"], None))


def test_a_roll_back_and_a_cancellation_on_one_replica_hold_on_the_other(api, other):
    first = api.with_trained_abc(model="cara").ask("regular0")["model"]
    scores = api.scores("regular0")
    second = api.retrain(model="cara", seed=1)["model"]
    assert api.ask("regular0")["model"] == other.ask("regular0")["model"] == second
    other.ok("POST", f"/admin/models/{first}/activate")
    assert (api.ask("regular0")["model"], api.scores("regular0")) == (first, scores)

    job = api.ok("POST", "/admin/retrain", {"model": "cara", "epochs": 1, "force": True})["id"]
    lease = api.database.write(store.claim, 60)
    other.ok("DELETE", f"/admin/jobs/{job}")
    Attempt(api.database, api.settings, lease).run()
    for replica in (api, other):
        assert replica.ok("GET", f"/admin/jobs/{job}")["status"] == "cancelled"
        assert [each["version"] for each in replica.ok("GET", "/admin/models")["items"]] == [second, first]
        assert replica.ask("regular0")["model"] == first
