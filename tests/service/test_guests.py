import numpy as np
import pytest
from sqlalchemy import select, update

from app.db.tables import answers, merges
from app.history.changes import digest_of
from app.history.merges import FORWARDED_US, forget_expired
from app.transfer.commands import export_to, import_paths
from benchmarks import guests
from benchmarks.lift import names_a_winner
from ml.evaluation.lift import fits_shares
from ml.files.options import Options
from tests.api import HOUR, MONDAY, city_model
from tests.service.questions import race
from tests.service.test_experiments import PATH, TWO, age, begin, rows, user_in


def merge(api, guest, account):
    return api.ok("POST", f"/users/{guest}/merge", {"into": account})


def visited(api, user):
    return "".join(sorted(row["venue"] for row in api.history(user)))


def stored(api, column):
    return api.database.read(lambda connection: connection.scalars(select(column)).all())


def test_a_guest_who_was_only_shown_lists_keeps_their_arm_and_their_visits(api, other, start, tmp_path):
    api.put_venues()
    begin(api, holdout=0.4)
    guest, account = user_in(api, "holdout", "guest"), user_in(api, "live", "account")
    # The replica that answered is never told to write its log.
    api.ask(guest)
    assert merge(other, guest, account)["checkins"] == 0
    other.refused(404, "POST", "/users/never seen/merge", {"into": account})
    for replica in (api, other):
        answer = replica.ask(account)
        assert (answer["variant"], answer["items"]) == ("holdout", [])
    api.ask(guest)
    other.service.answers.flush()
    inside = age(api)
    api.check_in_all([(account, "A", inside), (guest, "B", inside)])
    assert [(row["user"], row["arm"], row["outcome"]) for row in rows(api).values()] == [(account, "holdout", "2")]
    assert set(stored(api, answers.c.user_digest)) == {digest_of(account)}

    export_to(api.database, tmp_path / "export")
    assert all(guest not in path.read_text() for path in (tmp_path / "export").iterdir())
    restored = start(home=tmp_path / "restored")
    import_paths(restored.database, [tmp_path / "export"], Options(), False, tmp_path / "rejected.csv")
    restored.check_in(guest, "C")
    assert (restored.ask(account)["variant"], visited(restored, account)) == ("holdout", "ABC")


def test_the_arm_that_was_entered_first_wins_whichever_replica_writes_last(api, other):
    api.put_venues()
    begin(api)
    for first in ("guest", "account"):
        ids = {role: user_in(api, arm, f"{first}-{role}") for role, arm in (("guest", "next"), ("account", "live"))}
        api.check_in_all((user, "A", MONDAY) for user in ids.values())
        arm = api.ask(ids[first])["variant"]
        for user in ids.values():
            other.ask(user)
        merge(other, ids["guest"], ids["account"])
        api.service.answers.flush()
        assert ids["guest"] not in rows(other)
        assert rows(other)[ids["account"]]["arm"] == other.ask(ids["account"])["variant"] == arm


def test_for_ten_minutes_a_guests_id_writes_to_the_account_and_never_reads_it(api, other, tmp_path):
    api.put_venues().check_in("guest", "A", MONDAY, id="retried")
    merge(api, "guest", "account")
    assert other.check_in("guest", "A", MONDAY, id="retried")["user"] == "guest"
    assert other.check_in("guest", "B", MONDAY + 1)["user"] == "guest"
    assert other.ok("POST", "/events", {"user": "guest", "venue": "C", "type": "hide"})["user"] == "guest"
    assert (visited(api, "account"), sorted(api.top("account"))) == ("AB", ["A", "B"])
    assert (visited(api, "guest"), api.ok("GET", "/events", user="guest")["items"]) == ("", [])
    assert [item["visited"] for item in api.ask("guest")["items"]] == [False] * 3
    api.refused(404, "GET", "/users/guest")

    merge(api, "account", "renamed")
    (tmp_path / "late.csv").write_text(f"user,venue,time\nguest,C,{MONDAY + 2:.0f}\nrenamed,C,{MONDAY + 3:.0f}\n")
    import_paths(api.database, [tmp_path / "late.csv"], Options(), False, tmp_path / "rejected.csv")
    assert visited(api, "renamed") == "ABCC"

    api.service.answers.flush()
    api.database.write(lambda each: each.execute(update(merges).values(expires=merges.c.expires - FORWARDED_US)))
    other.check_in("guest", "B", MONDAY + 4)
    assert (visited(api, "guest"), visited(api, "renamed")) == ("B", "ABCC")
    forget_expired(api.database)
    assert stored(api, merges.c.expires) == []


@pytest.mark.parametrize("erased", ["guest", "account"])
def test_erasing_either_id_frees_the_guests(embedded, erased):
    embedded.put_venues().check_in("guest", "A", MONDAY)
    merge(embedded, "guest", "account")
    embedded.delete(f"/users/{erased}")
    assert stored(embedded, merges.c.expires) == []
    embedded.check_in("guest", "B", MONDAY)
    assert visited(embedded, "guest") == "B"


def test_lists_and_check_ins_that_race_a_merge_all_reach_the_account(api, other):
    api.put_venues()
    begin(api)

    def ask_and_write(user):
        api.ask(user)
        api.service.answers.flush()

    arms = {}
    for round_ in range(8):
        guest, account = f"guest{round_}", f"account{round_}"
        arms[account] = api.ask(guest)["variant"]
        race((api.check_in, guest, "A"), (merge, other, guest, account), (ask_and_write, guest))
        assert (visited(api, guest), visited(api, account)) == ("", "A")
    assert {user: row["arm"] for user, row in rows(api).items()} == arms


def test_guests_who_sign_up_at_different_rates_name_no_winner(start, tmp_path):
    random = np.random.default_rng(0)
    people = guests.simulate_people(random, 100)

    def winners(name, merges_unstored):
        counted = guests.counted_rows(start(home=tmp_path / name).database, people, merges_unstored)
        return sum(names_a_winner(guests.run(random, counted, 20_000, (0.05, 0.95))) for _ in range(40))

    assert winners("whole", True) <= 2
    # This shows that the simulation can see the fault.
    assert winners("losing", False) >= 20


def test_a_gross_loss_of_users_trips_the_sample_ratio_check_early():
    for users in ((54, 0), (0, 20), (50, 10)):
        assert not fits_shares(users, (0.5, 0.5))
    assert not fits_shares((30, 30, 0), (0.4, 0.3, 0.3))
    assert fits_shares((33, 21), (0.5, 0.5))
    assert fits_shares((54, 0), (0.98, 0.02))
    grown = (np.random.default_rng(0).random((300, 200)) < 0.5).cumsum(1).tolist()
    tripped = sum(any(not fits_shares((own, at - own), (0.5, 0.5)) for at, own in enumerate(run, 1)) for run in grown)
    assert tripped <= 3


@pytest.mark.parametrize("storage", ["postgres"], indirect=True)
def test_a_variant_with_its_own_model_is_promoted_on_both_replicas_at_once(api, other):
    own = api.with_city(model=False).install(city_model("cara:epochs=2"))
    live = api.install(city_model())
    begin(api, surface="outing", variants=[TWO[0], {"name": "own", "model": own, "parameters": {"k": 2}}])
    control, guest = (user_in(api, arm, arm, surface="outing") for arm in ("live", "own"))

    def served(replica, user):
        answer = replica.ask(user, surface="outing", open=False)
        return answer["variant"], answer["model"], len(answer["items"])

    # An account whose own id is the control's is served the model of the arm that it entered as a guest.
    account = user_in(api, "live", "account", surface="outing")
    for user in (control, guest):
        api.check_in(user, "v1", MONDAY)
    assert served(api, guest) == ("own", own, 2)
    merge(api, guest, account)
    before, after = ("live", live, 10), (None, own, 2)
    assert [served(other, account), served(other, control)] == [("own", own, 2), before]

    promote = ("POST", f"{PATH}/stop", {"promote": "own"})
    *results, meanwhile = race(
        (api.ok, *promote), (other.ok, *promote), (lambda: {served(other, control) for _ in range(10)},)
    )
    assert [result["promoted"] for result in results] == ["own", "own"]
    # While another thread switches versions, a request is served by the old one, and says so.
    assert meanwhile <= {before, (None, live, 2), after}
    other.check_in(control, "v2", MONDAY + HOUR)
    for replica in (api, other):
        assert served(replica, control) == served(replica, account) == after
    assert api.scores(control) == other.scores(control) == other.replayed(control)
    assert [each["version"] for each in other.ok("GET", "/admin/models")["items"] if each["active"]] == [own]
