from datetime import datetime
from itertools import pairwise

import pytest

from tests.api import ABC, HOUR, MONDAY


@pytest.mark.parametrize("model", [True, False])
def test_a_plan_is_in_order_without_repeats_and_open_on_arrival(embedded, model):
    embedded.with_city(model)
    before = embedded.scores("u1")
    stops = embedded.ok("GET", "/itineraries", user="u1", time=MONDAY + 3 * HOUR, stops=5, open=True)["stops"]
    assert len({stop["venue"] for stop in stops}) == 5
    assert all(stop["open"] is not False for stop in stops)
    for earlier, later in pairwise(stops):
        travel = datetime.fromisoformat(later["arrival"]) - datetime.fromisoformat(earlier["departure"])
        assert earlier["arrival"] < earlier["departure"]
        assert later["distance_km"] * 120 <= travel.total_seconds() <= later["distance_km"] * 1_000 + 2
    assert embedded.scores("u1") == before


def test_a_plan_follows_the_days_routine(embedded):
    embedded.with_city()
    plans = [
        embedded.ok("GET", "/itineraries", user=f"u{user}", time=MONDAY + 17.5 * HOUR, stops=2)["stops"]
        for user in range(1, 21)
    ]
    assert sum([stop["category"] for stop in plan] in (["Cafe", "Office"], ["Office", "Lunch"]) for plan in plans) >= 14


def test_a_venue_that_closes_before_arrival_is_left_out(embedded):
    embedded.put_venues({"A": ABC["A"], "far": {"lat": 40.80, "lon": -73.99, "opening_hours": "08:00-09:10"}})
    query = {"user": "u", "time": MONDAY, "lat": 40.75, "lon": -73.99, "open": True}
    assert "far" in embedded.top(**query)
    [stop] = embedded.ok("GET", "/itineraries", **query)["stops"]
    assert (stop["venue"], stop["arrival"]) == ("A", "2026-01-05T09:00:00-05:00")


def test_filters_hold_for_every_stop(embedded):
    query = {"user": "u1", "time": MONDAY + 3 * HOUR, "stops": 4, "mode": "new", "category": "pub"}
    stops = embedded.with_city().ok("GET", "/itineraries", **query)["stops"]
    assert [(stop["category"], stop["visited"]) for stop in stops] == [("Pub", False)] * 4


def test_closed_stops_are_left_out_unless_they_are_allowed(embedded):
    embedded.put_venues({"unknown": ABC["A"], "closed": ABC["B"] | {"opening_hours": "20:00-23:00"}})
    embedded.ok("PUT", "/admin/surfaces/any-hour", {"parameters": {"open": False}})

    def stops(**query):
        return {stop["venue"] for stop in embedded.ok("GET", "/itineraries", user="u", time=MONDAY, **query)["stops"]}

    assert stops() == stops(surface="any-hour", open=True) == {"unknown"}
    assert stops(open=False) == stops(surface="any-hour") == {"unknown", "closed"}
