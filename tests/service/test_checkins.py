import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.history.state.store import read_history
from ml.serving import model_scorer
from tests.api import DAY, HOUR, MONDAY, segment


@pytest.fixture
def cell_steps(monkeypatch):
    steps, replay = [], model_scorer.replay
    monkeypatch.setattr(model_scorer, "replay", lambda *given: steps.extend([1] * len(given[3])) or replay(*given))
    return steps


def test_a_batch_counts_once_however_often_it_is_sent(api, cell_steps):
    api.with_trained_abc().ask("u")
    cell_steps.clear()
    e1, e2 = ("u", "A", MONDAY), ("u", "B", MONDAY + HOUR)
    assert api.check_in_all([e1, e1, e2]) == {"stored": 2, "duplicates": 1, "rejected": []}
    assert api.check_in_all([e1, e1, e2]) == {"stored": 0, "duplicates": 3, "rejected": []}
    api.ask("u")
    assert len(cell_steps) == 2
    with ThreadPoolExecutor(2) as clients:
        assert [result["duplicates"] for result in clients.map(api.check_in_all, [[e1, e1, e2]] * 2)] == [3, 3]
    assert len(api.history("u")) == 2


def test_clients_racing_with_one_new_batch_store_it_once(api):
    api.put_venues()
    batch = [(f"u{at % 7}", "A", MONDAY + at) for at in range(50)]
    with ThreadPoolExecutor(4) as clients:
        results = list(clients.map(api.check_in_all, [batch, batch[::-1]] * 2))
    assert sum(result["stored"] for result in results) == 50


def test_the_same_venue_on_three_days_is_three_steps(api, cell_steps):
    api.with_trained_abc().ask("u")
    cell_steps.clear()
    for day in range(3):
        api.check_in("u", "A", MONDAY + day * DAY)
    api.ask("u")
    assert (api.ok("GET", "/users/u")["checkins"], len(cell_steps)) == (3, 3)


def test_a_late_checkin_gives_the_scores_of_one_in_order(api):
    api.with_trained_abc()
    for user, order in (("late", "ACB"), ("punctual", "ABC")):
        for venue in order:
            api.check_in(user, venue, MONDAY + "ABC".index(venue) * HOUR)
            api.ask(user)
    assert api.scores("late") == api.scores("punctual")


@pytest.mark.parametrize(
    ("times", "gap"),
    [(("2026-01-05T14:00:00Z", "2026-01-05T14:00:15Z"), 15), (("2025-11-02T05:45:00Z", "2025-11-02T06:15:00Z"), 1800)],
)
def test_order_and_gaps_are_kept_also_when_the_clocks_go_back(api, times, gap):
    api.put_venues().check_in("u", "B", times[1])
    api.check_in("u", "A", times[0])
    recent = api.loaded("u").state.recent
    assert recent["time"][1] - recent["time"][0] == gap
    assert [(row["venue"], row["time"]) for row in api.history("u")] == [("B", times[1]), ("A", times[0])]


def test_one_instant_in_two_spellings_is_one_visit_in_local_time(api):
    api.put_venues({"T": {"lat": 35.68, "lon": 139.76}})
    first = api.post("/checkins", json={"user": "u", "venue": "T", "time": "2026-01-09T23:30:00Z"})
    again = api.post("/checkins", json={"user": "u", "venue": "T", "time": "2026-01-10T08:30:00+09:00"})
    assert (first.status_code, again.status_code, again.json()) == (201, 200, first.json())
    [visit] = api.database.snapshot(read_history, "u")[1]
    assert time.strftime("%a %H:%M", time.gmtime(visit["time"] + visit["offset"])) == "Sat 08:30"


def test_an_id_makes_a_retry_safe_and_a_reuse_a_conflict(api):
    stored = api.put_venues().check_in("u", "A", id="x")
    assert api.check_in("u", "A", id="x") == stored
    assert api.check_in("u", "A", stored["time"], id="another") == stored
    for change in ({"venue": "B"}, {"user": "stranger"}, {"time": MONDAY}):
        assert api.refused(409, "POST", "/checkins", {"user": "u", "venue": "A", "id": "x"} | change)["field"] == "id"
    api.refused(404, "GET", "/users/stranger")


def test_users_racing_for_one_id_leave_one_checkin_and_one_user(api):
    api.put_venues()
    with ThreadPoolExecutor(6) as clients:
        for id_ in "wxyz":
            bodies = [{"user": f"{id_}{at}", "venue": "A", "id": id_} for at in range(6)]
            assert (
                sorted(clients.map(lambda body: api.post("/checkins", json=body).status_code, bodies))
                == [201] + [409] * 5
            )
    assert api.ok("GET", "/admin/stats")["users"] == 4


@pytest.mark.parametrize(
    "id_", ["node/123", "007", "7", "NA", "café #1", "batch", " ", "'; DROP TABLE users; --", "x" * 256]
)
def test_any_text_is_an_id(api, id_):
    api.put_venues({"0007": {"lat": 1, "lon": 1}}).ok("PUT", f"/venues/{segment(id_)}", {"lat": 2, "lon": 2})
    assert api.ok("GET", f"/venues/{segment(id_)}")["lat"] == 2
    api.check_in(id_, id_, id=id_)
    assert api.top(id_, mode="known", time=time.time() + 1) == [id_]
    api.ok("DELETE", f"/checkins/{segment(id_)}")
    assert api.ok("GET", f"/users/{segment(id_)}")["checkins"] == 0
    api.ok("DELETE", f"/users/{segment(id_)}")
    api.refused(404, "GET", f"/users/{segment(id_)}")


def test_an_integer_id_is_its_digits(embedded):
    embedded.put_venues({7: {"lat": 1, "lon": 1}, "007": {"lat": 2, "lon": 2}})
    assert embedded.check_in(42, 7, MONDAY).items() >= {"user": "42", "venue": "7"}.items()


def test_pages_hold_every_checkin_once_newest_first(api):
    api.put_venues().check_in_all(("u", "ABC"[at % 3], MONDAY + at // 3) for at in range(10))
    seen, page = [], {"next": None}
    for _ in range(3):
        page = api.ok("GET", "/checkins", user="u", limit=4, **({"cursor": page["next"]} if seen else {}))
        seen += [row["venue"] for row in page["items"]]
    assert ("".join(seen), page["next"]) == ("ACBACBACBA", None)


def test_a_bad_row_is_rejected_alone_and_leaves_nothing(api):
    rows = [
        {"user": "good", "venue": "A"},
        {"user": "a", "venue": "nowhere"},
        5,
        {"user": "b\0", "venue": "A"},
        {"user": "c", "venue": "A", "time": 1e18},
    ]
    result = api.put_venues().ok("POST", "/checkins/batch", {"checkins": rows})
    assert result["stored"] == 1
    assert [(row["index"], row["reason"].split()[0]) for row in result["rejected"]] == [
        (1, "venue:"),
        (2, "must"),
        (3, "user:"),
        (4, "time:"),
    ]
    assert [user["id"] for user in api.ok("GET", "/users")["items"]] == ["good"]


def test_a_full_batch_of_distinct_users_and_ids_is_within_the_databases_limits(api):
    rows = [{"user": at, "venue": "A", "id": at} for at in range(10_000)]
    assert api.put_venues().ok("POST", "/checkins/batch", {"checkins": rows})["stored"] == 10_000
    assert api.ok("POST", "/checkins/batch", {"checkins": rows})["duplicates"] == 10_000
