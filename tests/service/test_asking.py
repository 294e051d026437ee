from random import Random

import pytest

from ml.errors import CaraError
from tests.api import ABC, DAY, MONDAY, small_city
from tests.conftest import missing
from tests.service.questions import city_replica, question, replica

HERE = {"lat": 40.75, "lon": -73.99}
VENUES = {
    "cafe": HERE
    | {"name": "Blue Door", "categories": ["Café", "Bakery"], "attributes": {"price": 1, "diet:vegetarian": "yes"}},
    "coffee": HERE
    | {"name": "Doorway", "category": "Coffee Shop", "attributes": {"price": 3, "cuisine": ["tea", "cake"]}},
    "ramen": HERE | {"name": "Ichiran", "category": "Ramen Restaurant", "description": "Behind a red door."},
    "office": HERE | {"name": "x'; DROP TABLE venues", "category": "Office"},
    "fiji": {"lat": -17.0, "lon": 179.5, "category": "Beach"},
    "samoa": {"lat": -14.0, "lon": -172.0, "category": "Beach"},
}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    with replica(tmp_path_factory.mktemp("town")) as api:
        yield api.put_venues(VENUES)


@pytest.fixture(scope="module", params=[False, True], ids=["fallback", "model"])
def city(tmp_path_factory, request):
    with city_replica(tmp_path_factory.mktemp("city"), request.param) as api:
        yield api


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"category": "Cafe"}, "cafe"),
        ({"category": "coffee  shop"}, "coffee"),
        ({"category": "Coffee_Shop"}, "coffee"),
        ({"category": "bakery"}, "cafe"),
        ({"exclude_category": ["BAKERY", "beach"]}, "coffee office ramen"),
        ({"kind": ["food", "work"]}, "office ramen"),
        ({"kind": "outing"}, "cafe coffee fiji ramen samoa"),
        ({"filter": "price <= 2 AND \"diet:vegetarian\" = 'yes'"}, "cafe"),
        ({"filter": "NOT (price > 2)"}, "cafe"),
        ({"filter": "cuisine = 'cake' OR category = 'bakery'"}, "cafe coffee"),
        ({"filter": "price IS NULL AND kind = 'food'"}, "ramen"),
        ({"filter": "name = 'x''; DROP TABLE venues'"}, "office"),
        ({"bbox": "-74,40.75,-73.99,41"}, "cafe coffee office ramen"),
        ({"bbox": "179,-20,-170,-10"}, "fiji samoa"),
        ({"bbox": "-175,-20,179,-10"}, "samoa"),
        ({"bbox": "179,-20,-170,-10", **HERE}, "fiji samoa"),
        ({"bbox": "179,-20,-170,-10", "lat": -17, "lon": -179.9, "radius_km": 100}, "fiji"),
        ({"q": "CAFE blue"}, "cafe"),
        ({"q": "red do"}, "ramen"),
        ({"q": "cake"}, "coffee"),
        ({"q": " ", "filter": "", "kind": "work"}, "office"),
    ],
    ids=str,
)
def test_a_filter_keeps_just_the_venues_that_it_describes(town, query, expected):
    answer = town.ask("u", **query)
    assert sorted(item["venue"] for item in answer["items"]) == expected.split()
    assert answer["warnings"] == []


def test_a_better_match_comes_first_and_only_the_last_word_may_be_a_prefix(town):
    assert town.top("u", q="door") == ["cafe", "ramen", "coffee"]
    assert town.top("u", q="bl door") == []


def test_items_carry_attributes_only_when_asked(town):
    [plain] = town.ask("u", category="cafe")["items"]
    [full] = town.ask("u", category="cafe", include="attributes")["items"]
    assert (plain["kind"], plain["categories"], plain["boosted"]) == ("drink", ["Café", "Bakery"], False)
    assert "attributes" not in plain
    assert full == plain | {"attributes": VENUES["cafe"]["attributes"], "description": None}


def test_a_text_model_finds_a_category_by_its_meaning(town, start):
    try:
        api = start(text_model="Xenova/all-MiniLM-L6-v2")
    except CaraError as error:
        # Any other cause is a fault of ours, and no reason to skip.
        if not isinstance(error.__cause__, ImportError | OSError):
            raise
        missing(str(error))
    api.put_venues(VENUES | {"secret": VENUES["ramen"] | {"private": True}})
    assert town.top("u", q="somewhere for noodles") == []
    assert api.top("u", q="somewhere for noodles") == ["ramen"]
    assert api.top("u", q="blue door")[0] == "cafe"


def test_rank_says_why_it_skips_a_venue(embedded):
    embedded.put_venues(ABC | {"shut": HERE | {"active": False}, "home": HERE | {"kind": "home"}})
    embedded.check_in("u", "C", MONDAY)
    venues = ["nowhere", "A", "shut", "B", "C", "home", "A", "nowhere"]
    answer = embedded.ok("POST", "/rank", {"user": "u", "venues": venues, "category": "cafe"})
    assert [item["venue"] for item in answer["items"]] == ["C", "A"]
    assert [tuple(row.values()) for row in answer["skipped"]] == [
        ("nowhere", "unknown"),
        ("shut", "inactive"),
        ("B", "filtered"),
        ("home", "private"),
    ]
    assert embedded.ok("POST", "/rank", {"user": "u", "venues": []})["items"] == []


def test_pages_join_up_to_the_whole_list(city):
    random = Random(1)
    steered = [{"diversity": 0.5}, {"q": "c"}, {"surface": "tuned"}, {"surface": "tuned", "q": "c", "diversity": 1}, {}]
    full_lists = 0
    for route in ("/recommendations", "/recommendations", "/recommendations/after", "/recommendations/similar"):
        for steering in steered:
            query = question(random) | steering | {"user": f"u{random.randint(1, 5)}"}
            if route != "/recommendations":
                query["venue"] = f"v{random.randint(1, 400)}"
            k = random.choice([13, 20])
            whole = city.ok("GET", route, k=3 * k, **query)["items"]
            pages = [city.ok("GET", route, k=k, offset=page * k, **query)["items"] for page in range(3)]
            joined = [item for page in pages for item in page]
            assert [item["venue"] for item in joined] == [item["venue"] for item in whole], (route, query)
            assert [item["score"] for item in joined] == pytest.approx([item["score"] for item in whole])
            full_lists += len(whole) == 3 * k
    assert full_lists >= 5


def test_rank_agrees_with_recommendations(city):
    random = Random(2)
    ids = [venue["id"] for venue in small_city().venues]
    compared = 0
    for _ in range(20):
        query = question(random) | {"user": random.choice(["newcomer", "u1", "u2", "u3"]), "k": 100}
        sent = random.sample(ids, random.choice([60, len(ids)]))
        others = sorted(set(ids) - set(sent))
        ranked = city.ok("POST", "/rank", query | {"venues": sent})["items"]
        listed = city.ok("GET", "/recommendations", **query | {"exclude": query.get("exclude", []) + others})["items"]
        assert [item["venue"] for item in ranked] == [item["venue"] for item in listed], query
        assert [item["score"] for item in ranked] == pytest.approx([item["score"] for item in listed])
        compared += len(ranked)
    assert compared > 200


def test_ranking_a_few_venues_keeps_their_order_in_the_whole_list(city):
    whole = city.top("u1", k=200)
    body = {"user": "u1", "time": MONDAY + 30 * DAY, "venues": whole[::-7]}
    assert [item["venue"] for item in city.ok("POST", "/rank", body)["items"]] == whole[::-7][::-1]


def test_rankings_and_later_pages_stay_out_of_the_hit_rate(embedded):
    embedded.put_venues().check_in("u", "A", MONDAY)
    embedded.ask("u", k=1)
    embedded.ask("u", offset=1)
    embedded.ok("POST", "/rank", {"user": "u", "venues": list(ABC)})
    embedded.check_in("u", "B")
    embedded.service.answers.flush()
    [day] = embedded.ok("GET", "/admin/stats")["hit_rates"]
    assert (day["answers"], day["followed"], day["hits"]) == (3, 1, 0)
