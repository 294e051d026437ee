import json

from sqlalchemy import select

from app.db.tables import events
from app.transfer.commands import export_to, import_paths
from ml.files.options import Options
from tests.api import DAY, HOUR, MONDAY
from tests.service.questions import LATER, ROUTES, listed, race, tell

SAVE = {"user": "u", "venue": "A", "type": "save"}


def stored(api, user):
    return [(row["venue"], row["type"]) for row in api.ok("GET", "/events", user=user)["items"]]


def send(api, *batch):
    return api.ok("POST", "/events/batch", {"events": list(batch)})


def test_an_event_is_stored_once_by_its_content_or_by_its_id(api):
    api.put_venues()
    first = api.post("/events", json=SAVE | {"time": "2026-01-09T23:30:00Z", "answer": "a1"})
    for more in ({}, {"id": "new"}):
        again = api.post("/events", json=SAVE | {"time": "2026-01-10T08:30:00+09:00"} | more)
        assert (first.status_code, again.status_code, again.json()) == (201, 200, first.json())
    assert first.json()["answer"] == "a1"

    rating = SAVE | {"id": "e/1", "type": "rate", "value": 4}
    first, again = (api.post("/events", json=rating) for _ in range(2))
    assert (first.status_code, again.status_code, again.json()) == (201, 200, first.json())
    for change in ({"user": "v"}, {"venue": "B"}, {"type": "order"}, {"value": 5}, {"time": MONDAY}):
        assert api.refused(409, "POST", "/events", rating | change)["field"] == "id"
    assert api.refused(404, "POST", "/events", SAVE | {"user": "v", "venue": "nowhere"})["field"] == "venue"
    api.refused(404, "GET", "/users/v")

    api.ok("DELETE", "/events/e%2F1")
    api.refused(404, "DELETE", "/events/e%2F1")
    assert stored(api, "u") == [("A", "save")]


def test_a_batch_keeps_its_order_rejects_bad_rows_alone_and_is_paged(api):
    api.put_venues()
    timed = [SAVE | {"venue": venue, "type": "click", "time": MONDAY} for venue in "ABC"]
    bad = [SAVE | {"type": "rate"}, SAVE | {"venue": "nowhere"}, None]
    result = send(api, *bad, *timed, timed[0])
    assert (result["stored"], result["duplicates"], [row["index"] for row in result["rejected"]]) == (3, 1, [0, 1, 2])
    assert send(api, *timed) == {"stored": 0, "duplicates": 3, "rejected": []}
    assert send(api) == {"stored": 0, "duplicates": 0, "rejected": []}
    assert send(api, SAVE, SAVE, SAVE | {"type": "unsave"}, SAVE) == {"stored": 3, "duplicates": 1, "rejected": []}
    tell(api, "someone else", "A", "hide")

    seen = []
    cursor = {}
    for _ in range(3):
        page = api.ok("GET", "/events", user="u", limit=2, **cursor)
        seen += [f"{row['type']} {row['venue']}" for row in page["items"]]
        cursor = {"cursor": page["next"]}
    assert seen == ["save A", "unsave A", "save A", "click C", "click B", "click A"]
    assert page["next"] is None


def test_races_store_an_event_once_and_lose_none(api, other):
    api.put_venues()
    batch = [SAVE | {"user": f"u{at % 7}", "time": MONDAY + at} for at in range(50)]
    assert sum(result["stored"] for result in race((send, api, *batch), (send, other, *batch[::-1]))) == 50
    for round_ in range(4):
        guest, account = f"guest{round_}", f"account{round_}"
        claims = [SAVE | {"user": user, "id": f"e{round_}"} for user in "xy"]
        assert sorted(result["stored"] for result in race((send, api, claims[0]), (send, other, claims[1]))) == [0, 1]
        tell(api, guest, "A", "save")
        race((tell, api, guest, "B", "hide"), (other.ok, "POST", f"/users/{guest}/merge", {"into": account}))
        assert sorted(stored(api, account)) == [("A", "save"), ("B", "hide")]


def test_an_event_is_not_a_visit(embedded):
    embedded.put_venues().check_in("u", "A", MONDAY)
    tell(embedded, "u", "C", "order")
    items = {item["venue"]: item for item in embedded.ask("u")["items"]}
    assert (items["C"]["visited"], items["A"]["distance_km"]) == (False, 0)
    assert embedded.top("u", mode="known") == ["A"]
    assert embedded.ok("GET", "/users/u")["checkins"] == 1


def test_a_hide_holds_on_every_route_and_replica_until_it_is_undone(api, other):
    api.put_venues().check_in("u", "B", MONDAY)

    def routes_with_it(time=LATER):
        query = {"user": "u", "time": time}
        return [route for route in ROUTES if "'B'" in str(listed(other, route, query, ["B"], about="A"))]

    assert routes_with_it() == list(ROUTES)
    tell(api, "u", "B", "hide", time=MONDAY + DAY)
    tell(api, "u", "B", "save", time=MONDAY + 2 * DAY)
    tell(api, "u", "B", "unhide", time=MONDAY)
    assert routes_with_it() == routes_with_it(time=MONDAY) == []
    assert "B" not in other.top("u", within_days=7)
    assert "B" in other.top("someone else")
    unhide = tell(api, "u", "B", "unhide", time=MONDAY + 3 * DAY)
    assert routes_with_it() == list(ROUTES)
    api.ok("DELETE", f"/events/{unhide['id']}")
    assert routes_with_it() == []


def test_a_checkin_keeps_the_answer_that_led_to_it(api):
    answer = api.put_venues().ask("u")["id"]
    first = api.check_in("u", "A", MONDAY, answer=answer)
    assert api.check_in("u", "A", MONDAY) == first
    batch = [{"user": "u", "venue": "B", "time": MONDAY + HOUR, "answer": "pruned"}, {"user": "u", "venue": "C"}]
    api.ok("POST", "/checkins/batch", {"checkins": batch})
    assert [row["answer"] for row in api.history("u")] == [None, "pruned", answer]


def test_erasing_a_user_erases_what_they_said(api, other):
    api.put_venues().ok("PUT", "/users/u", {"likes": {"categories": ["bar"]}, "home": {"lat": 41, "lon": -74}})
    tell(api, "u", "A", "hide")
    assert other.top("u", time=MONDAY + 9 * HOUR) == ["B", "C"]
    api.ok("DELETE", "/users/u")
    assert api.database.read(lambda connection: connection.execute(select(events)).all()) == []
    assert other.scores("u") == other.scores("stranger")
    assert api.ok("PUT", "/users/u", {})["home"] is None


def test_a_merge_keeps_what_both_said_and_the_accounts_word_stands(api):
    api.put_venues()
    home = {"lat": 40.76, "lon": -73.99}
    api.ok("PUT", "/users/guest", {"likes": {"categories": ["BAR", "cafe"], "venues": ["C", "A"]}, "home": home})
    api.ok("PUT", "/users/account", {"likes": {"venues": ["A"]}, "dislikes": {"categories": ["bar"]}})
    tell(api, "guest", "A", "rate", value=1)
    tell(api, "account", "A", "rate", value=5)
    tell(api, "guest", "B", "hide")
    account = api.ok("POST", "/users/guest/merge", {"into": "account"})
    assert account["likes"] == {"categories": ["cafe"], "venues": ["A", "C"]}
    assert (account["dislikes"], account["home"]) == ({"categories": ["bar"]}, home)
    assert {(row["type"], row["value"]) for row in api.ok("GET", "/events")["items"]} == {("rate", 5), ("hide", None)}
    api.ok("POST", "/users/account/merge", {"into": "renamed"})
    assert sorted(api.top("renamed")) == ["A", "C"]
    assert api.ok("GET", "/users")["items"] == [account | {"id": "renamed"}]


def test_a_restored_export_gives_the_same_answers(api, start, storage, tmp_path):
    api.put_venues().check_in("u", "A", MONDAY, answer="a1")
    api.ok("PUT", "/users/u", {"likes": {"venues": ["C"]}, "dislikes": {"categories": ["bar"]}})
    api.ok("PUT", "/users/settled", {"home": {"lat": 40.76, "lon": -73.99}})
    send(api, *(SAVE | {"user": "v", "type": type_, "time": MONDAY + 0.000001} for type_ in ("unsave", "save")))
    tell(api, "v", "B", "rate", value=1.5, answer="a2")
    tell(api, "v", "C", "hide")

    def everything(replica):
        lists = [replica.ask(user)["items"] for user in ("u", "v", "settled")]
        return json.dumps([lists, *(replica.ok("GET", path) for path in ("/users", "/events", "/checkins"))])

    expected = everything(api)
    export_to(api.database, tmp_path / "export")
    # From SQLite into SQLite, and from Postgres back into itself once it has lost its users.
    target = api if storage else start(home=tmp_path / "new")
    for user in ("u", "v", "settled"):
        api.ok("DELETE", f"/users/{user}")
    for _ in range(2):
        import_paths(target.database, [tmp_path / "export"], Options(), False, tmp_path / "rejected.csv")
        assert everything(target) == expected
