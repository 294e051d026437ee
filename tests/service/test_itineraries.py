from datetime import datetime
from itertools import pairwise

import pytest

from ml.recommend.itinerary.rules import stay_seconds
from ml.serving.starter import candidates
from tests.api import ABC, HOUR, MONDAY


@pytest.mark.parametrize("model", [True, False])
def test_a_plan_is_in_order_without_repeats_and_open_on_arrival(embedded, model):
    embedded.with_city(model)
    before = embedded.scores("u1")
    stops = embedded.ok("GET", "/itineraries", user="u1", time=MONDAY - 2 * HOUR, stops=5, open=True)["stops"]
    assert len({stop["venue"] for stop in stops}) == 5
    assert all(stop["open"] is not False for stop in stops)
    for earlier, later in pairwise(stops):
        travel = datetime.fromisoformat(later["arrival"]) - datetime.fromisoformat(earlier["departure"])
        assert earlier["arrival"] < earlier["departure"]
        assert later["distance_km"] * 120 <= travel.total_seconds()
    assert embedded.scores("u1") == before


def test_a_plan_follows_the_days_routine(embedded):
    embedded.with_city()
    plans = [
        embedded.ok("GET", "/itineraries", user=f"u{user}", time=MONDAY + 17.5 * HOUR, stops=2)["stops"]
        for user in range(1, 21)
    ]
    mornings = [[stop["category"] for stop in plan] for plan in plans]
    routine = ["Cafe", "Station", "Office", "Lunch"]
    assert all(routine.index(first) < routine.index(second) for first, second in mornings)
    assert mornings.count(["Cafe", "Office"]) > 10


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
    embedded.put_venues({"unknown": ABC["A"], "closed": ABC["B"] | {"opening_hours": "Sa 20:00-23:00"}})
    embedded.ok("PUT", "/admin/surfaces/any-hour", {"parameters": {"open": False}})

    def stops(**query):
        return {stop["venue"] for stop in embedded.ok("GET", "/itineraries", user="u", time=MONDAY, **query)["stops"]}

    assert stops() == stops(surface="any-hour", open=True) == {"unknown"}
    assert stops(open=False) == stops(surface="any-hour") == {"unknown", "closed"}


def street(*categories, **more):
    """Make venues a few steps apart, whose ids are their categories with a number."""
    return {
        f"{category}{at}": {"lat": 40.75 + at / 5_000, "lon": -73.99, "category": category, **more}
        for at, category in enumerate(categories)
    }


def day(api, hour, stops, **query):
    """Plan from an hour on Monday. Give each stop's category, arrival and departure in hours, and the warnings."""
    midnight = MONDAY - 9 * HOUR
    query = {"user": "u", "lat": 40.75, "lon": -73.99, "time": midnight + hour * HOUR, "stops": stops} | query
    answer = api.ok("GET", "/itineraries", **query)

    def hours(text):
        return (datetime.fromisoformat(text).timestamp() - midnight) / HOUR

    found = [(stop["category"], hours(stop["arrival"]), hours(stop["departure"])) for stop in answer["stops"]]
    return found, answer["warnings"]


@pytest.mark.parametrize("hour", [2, 8, 11, 14])
def test_a_day_is_varied_with_meals_at_mealtimes_and_stays_within_typical_hours(embedded, hour):
    # These are the hours of opening and closing, and the minutes of a stay.
    typical = {"Restaurant": (11, 23, 70), "Museum": (10, 18, 90), "Park": (6, 19, 50), "Pub": (12, 25, 90)}
    stops, warnings = day(embedded.put_venues(street(*list(typical) * 4)), hour, 4)
    assert (len(stops), warnings) == (4, [])
    assert all(earlier[0] != later[0] for earlier, later in pairwise(stops))
    for category, arrival, departure in stops:
        opens, closes, minutes = typical[category]
        assert opens <= arrival < departure <= closes
        assert (departure - arrival) * 60 == pytest.approx(minutes)
        assert category != "Restaurant" or 11.5 <= arrival <= 14.5 or 17.5 <= arrival <= 21.5


def test_something_comes_between_two_meals_and_between_two_bars(embedded):
    embedded.put_venues(street("Thai Restaurant", "Fast Food", "Wine Bar", "Cocktail Bar"))
    stops, _ = day(embedded, 12, 4)
    assert [category.endswith("Bar") for category, *_ in stops] == [False, True, False, True]


def test_going_home_comes_last(embedded):
    embedded.put_venues(street("Home", "Park", "Museum")).check_in_all(
        ("u", "Home0", MONDAY - n * 24 * HOUR) for n in range(1, 9)
    )
    assert day(embedded, 10, 3)[0][-1][0] == "Home"


def test_a_catalogue_of_restaurants_gives_lunch_and_dinner_and_says_why_no_more(embedded):
    embedded.put_venues(street(*["Indian Restaurant"] * 4, "Thai Restaurant"))
    stops, [warning] = day(embedded, 9, 4)
    assert [arrival for _, arrival, _ in stops] == [11.5, 17.5]
    assert {category for category, *_ in stops} == {"Indian Restaurant", "Thai Restaurant"}
    assert warning.startswith("The plan has 2 of 4 stops: no further stay fits in before the day ends")


def test_a_catalogue_without_types_gives_stays_of_an_hour_in_waking_hours(embedded):
    embedded.put_venues(street(None, None, None))
    stops, warnings = day(embedded, 3, 4)
    assert stops[0][1] == 7
    assert [departure - arrival for _, arrival, departure in stops] == pytest.approx([1, 1, 1])
    assert warnings == ["The plan has 3 of 4 stops: no other venue qualifies."]


@pytest.mark.parametrize(
    ("hour", "query", "category"),
    [
        (18, {"place_type": "amenity/pub"}, "Pub"),
        (9, {"category": "museum"}, "Museum"),
        (12, {"q": "pizza"}, "Pizza Place"),
    ],
)
def test_a_caller_who_asks_for_one_type_gets_it(embedded, hour, query, category):
    stops, warnings = day(embedded.put_venues(street(*["Pub", "Museum", "Pizza Place"] * 3)), hour, 3, **query)
    assert ([stop[0] for stop in stops], warnings) == ([category] * 3, [])


def test_the_whole_stay_is_within_known_hours_even_if_that_means_waiting(embedded):
    embedded.put_venues(street("Museum", opening_hours="09:00-10:00,10:30-11:30,19:00-21:00"))
    assert day(embedded, 9, 1) == ([("Museum", 19, 20.5)], [])
    stops, [warning] = day(embedded, 20, 1)
    assert stops == []
    assert warning.startswith("The plan has 0 of 1 stops: no stay fits in")
    assert day(embedded, 20, 1, open=False) == ([("Museum", 20, 21.5)], [])


@pytest.mark.parametrize("category", ["Bar", "Restaurant"])
def test_the_few_that_are_open_at_night_are_found_beyond_the_shortlist(embedded, monkeypatch, category):
    for name, limit in {"WHOLE_CATALOGUE": 10, "ALL_ELIGIBLE": 10, "LONGEST_LIST": 5}.items():
        monkeypatch.setattr(candidates, name, limit)
    late = {"lat": 40.80, "lon": -73.99, "category": category, "opening_hours": "Su 20:00-05:00"}
    embedded.put_venues(street(*[category] * 400, opening_hours="12:00-23:00") | {"late": late})
    [(_, arrival, _)], _ = day(embedded, 2, 1)
    assert 2 < arrival < 2.5


def test_a_learnt_stay_is_used_only_if_it_is_near_the_typical_one_and_ends_before_closing():
    assert stay_seconds(3_600, 4_500, until_closing=9_000) == 4_500
    assert stay_seconds(3_600, 4_500, until_closing=4_000) == 3_600
    assert stay_seconds(3_600, 5 * 3_600, until_closing=90_000) == stay_seconds(3_600, None, 9_000) == 3_600


def test_an_outing_has_its_share_of_new_venues_and_no_errands(embedded):
    embedded.with_city()
    for user in ("u1", "u2", "u3"):
        stops = embedded.ok("GET", "/itineraries", user=user, time=MONDAY - 3 * HOUR, stops=4, surface="outing")[
            "stops"
        ]
        assert len(stops) == 4
        assert sum(not stop["visited"] for stop in stops) >= 2
        assert not {"Office", "Gym", "Grocery", "Station", "Home"} & {stop["category"] for stop in stops}
