import pytest

from benchmarks.rig.cara import API_KEY
from tests.api import ABC, DAY, HOUR, MONDAY

PRICED = {
    "A": ABC["A"] | {"attributes": {"price": 1}},
    "B": ABC["B"] | {"attributes": {"price": 2}},
    "C": ABC["C"] | {"attributes": {"price": 3, "partner": True}},
}
PATH = "/admin/surfaces/home"


def test_another_replica_follows_a_surface_from_its_next_request(api, other):
    api.put_venues()
    assert other.refused(404, "GET", "/recommendations", user="u", surface="home")["field"] == "surface"
    assert api.put(PATH, json={"parameters": {"category": "bar"}}).status_code == 201
    assert other.top("u", surface="home") == ["B"]
    stored = other.ok("GET", PATH)
    assert api.put(PATH, json=stored | {"parameters": {"category": ["cafe"], "k": 1}}).status_code == 200
    assert other.top("u", surface="home") == ["A"]
    assert [surface["name"] for surface in other.ok("GET", "/admin/surfaces")["items"]] == [
        "discover",
        "home",
        "outing",
    ]
    api.ok("DELETE", PATH)
    other.refused(404, "GET", "/recommendations", user="u", surface="home")
    other.refused(404, "DELETE", PATH)


def test_the_first_surfaces_leave_out_the_commute_and_only_an_admin_edits_them(embedded):
    embedded.put_venues(ABC | {"desk": ABC["A"] | {"category": "Office"}})
    embedded.check_in_all([("u", "desk", MONDAY), ("u", "A", MONDAY + HOUR)])
    assert sorted(embedded.top("u", surface="outing")) == ["A", "B", "C"]
    assert sorted(embedded.top("u", surface="discover")) == ["B", "C"]
    assert embedded.put(PATH, json={}, headers={"Authorization": f"Bearer {API_KEY}"}).status_code == 403
    embedded.ok("PUT", "/admin/surfaces/outing", {"parameters": {"kind": "work"}})
    assert embedded.top("u", surface="outing") == ["desk"]


def test_a_requests_parameter_replaces_the_surfaces_but_both_filters_hold(embedded):
    embedded.put_venues(PRICED).ok("PUT", PATH, {"parameters": {"k": 1, "filter": "price >= 2", "mode": "known"}})
    assert embedded.top("u", surface="home") == []
    assert embedded.top("u", surface="home", mode="all") == ["B"]
    assert embedded.top("u", surface="home", mode="all", k=10) == ["B", "C"]
    assert embedded.top("u", surface="home", mode="all", k=10, filter="price <= 2") == ["B"]
    assert embedded.top("u", surface="home", mode="all", k=10, filter="") == ["B", "C"]


def test_a_boost_changes_the_order_but_no_score_and_no_filter(embedded):
    embedded.put_venues(PRICED)
    near_a = {"lat": 40.75, "lon": -73.99, "time": MONDAY + 30 * DAY}
    plain = dict(embedded.scores("u", **near_a))
    for margin, order in ((0.99, ["A", "C", "B"]), (1.01, ["C", "A", "B"])):
        boost = {"filter": "partner = true", "factor": margin * plain["A"] / plain["C"]}
        embedded.ok("PUT", PATH, {"boosts": [boost]})
        items = embedded.ask("u", surface="home", **near_a)["items"]
        assert [(item["venue"], item["boosted"]) for item in items] == [(venue, venue == "C") for venue in order]
        assert {item["venue"]: item["score"] for item in items} == pytest.approx(plain)
    assert embedded.top("u", surface="home", category="bar") == ["B"]
    [stop] = embedded.ok("GET", "/itineraries", user="u", surface="home", stops=1, **near_a)["stops"]
    assert (stop["venue"], stop["boosted"]) == ("C", True)


def test_a_listed_venue_rests_from_twelve_hours_on_unless_the_user_went(api, other):
    api.put_venues().ok("PUT", PATH, {"parameters": {"lat": 40.75, "lon": -73.99}, "rest_days": 7})
    api.ok("PUT", "/admin/surfaces/elsewhere", {"rest_days": 7})

    def seen(after, user="u", surface="home"):
        return "".join(other.top(user, surface=surface, time=MONDAY + after, log=False))

    assert api.top("u", surface="home", time=MONDAY, k=2) == ["A", "B"]
    assert [seen(after) for after in (0, 11 * HOUR, 12 * HOUR, 7 * DAY, 8 * DAY)] == ["ABC", "ABC", "CAB", "CAB", "ABC"]
    assert seen(DAY, user="someone else") == seen(DAY, surface="elsewhere") == "ABC"
    api.check_in("u", "B", MONDAY + HOUR)
    assert seen(DAY) == "BCA"


def test_a_surface_that_the_catalogue_has_outgrown_warns_and_still_answers(embedded):
    embedded.put_venues(PRICED).ok("PUT", PATH, {"boosts": [{"filter": "partner = true", "factor": 3}]})
    embedded.ok("PATCH", "/venues/C", {"attributes": {"partner": "yes"}})
    answer = embedded.ask("u", surface="home")
    assert len(answer["items"]) == 3
    assert answer["warnings"] == ["In the surface: partner is a text, and cannot be compared with a boolean"]
