"""Search as a person with a phone meets it, in a small town and in Edinburgh."""

import pytest

from tests.api import MONDAY
from tests.service.questions import replica

HERE = {"lat": 55.95, "lon": -3.19}


def venue(name, km, cuisine=None, category="Restaurant", **attributes):
    attributes = {name.replace("_", ":"): value for name, value in attributes.items()}
    attributes |= {"cuisine": cuisine} if cuisine else {}
    return {"name": name, "lat": 55.95 + km / 111.2, "lon": -3.19, "category": category, "attributes": attributes}


VENUES = {
    "pizzeria": venue("Da Mario", 0.197, "pizza", wheelchair="yes"),
    "express": venue("PizzaExpress", 0.221, "pizza"),
    "far pizza": venue("Pizza Palace", 10.7),
    "far express": venue("Express Pizza Company", 0.3),
    "sushi": venue("Kanpai", 1, "sushi"),
    "dishoom": venue("Dishoom", 2, "indian"),
    "burger": venue("Butta", 1.5, "burger", diet_vegan="no"),
    "vegan": venue("Holy Cow", 0.5, diet_vegan="only"),
    "vegan breakfast": venue("Sunrise", 3, "breakfast", diet_vegan="yes"),
    "breakfast": venue("Fry Up", 0.1, "breakfast"),
    "mcdonalds": venue("McDonald's", 4, category="Fast Food"),
    "donald": venue("Donald's Mc Shop", 0.1, category="Clothes Shop"),
    "h&m": venue("H&M", 5, category="Clothes Shop"),
    "m&h": venue("M H Tailors", 0.1, category="Clothes Shop"),
    "tower": venue("東京タワー", 6, category="Museum") | {"names": {"en": "Tokyo Tower"}},
}
FOOD = {id_ for id_, each in VENUES.items() if each["category"] in ("Restaurant", "Fast Food")}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    with replica(tmp_path_factory.mktemp("town")) as api:
        yield api.put_venues(VENUES)


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ("sushi near me", ["sushi"]),
        ("pizza", ["pizzeria", "express", "far express", "far pizza"]),
        ("best pizza", ["pizzeria", "express", "far express", "far pizza"]),
        ("piza", ["pizzeria", "express", "far express", "far pizza"]),
        ("Pizza Palace", ["far pizza"]),
        ("Pizza Express", ["express", "far express"]),
        ("vegan breakfast", ["vegan breakfast", "vegan"]),
        ("vegan", ["vegan", "vegan breakfast"]),
        ("dishom", ["dishoom"]),
        ("curry", ["dishoom"]),
        ("burgers", ["burger"]),
        ("yes", []),
        ("tokyo tower", ["tower"]),
    ],
)
def test_a_search_lists_what_was_meant_in_a_useful_order(town, q, expected):
    assert town.top("u", q=q, **HERE) == expected


@pytest.mark.parametrize(("q", "first"), [("McDonalds", "mcdonalds"), ("Mc Donald's", "mcdonalds"), ("H&M", "h&m")])
def test_the_very_name_leads_nearer_venues_with_its_words(town, q, first):
    assert town.top("u", q=q, **HERE)[0] == first


def test_places_to_eat_are_all_the_food(town):
    assert set(town.top("u", q="places to eat", k=50)) == FOOD


def test_every_route_says_what_it_understood(town):
    query = {"user": "u", "q": "piza near me"}
    answers = [
        town.ok("GET", "/recommendations", **query),
        town.ok("GET", "/recommendations/after", venue="sushi", **query),
        town.ok("GET", "/recommendations/similar", venue="sushi", **query),
        town.ok("GET", "/itineraries", **query, **HERE),
        town.ok("POST", "/rank", query | {"venues": ["pizzeria"]}),
    ]
    expected = {
        "words": ["pizza"],
        "place_types": ["cuisine/pizza"],
        "corrected": {"piza": "pizza"},
        "ignored": ["near", "me"],
    }
    assert [answer["understood"] for answer in answers] == [expected] * 5
    assert "understood" not in town.ask("u")


def test_only_a_visitor_can_tell_that_a_private_venue_exists(embedded):
    def heard(user, q):
        answer = embedded.ask(user, q=q, **HERE)
        return [item["venue"] for item in answer["items"]], answer["understood"], answer["warnings"]

    searches = ["dishom", "rowanbank", "rowanbnk", "rowan bank", "rowa", "dishom rowanbank"]
    embedded.put_venues(VENUES)
    before = [heard("stranger", q) for q in searches]
    embedded.put_venues({"secret": venue("Dishom Rowanbank", 0.1) | {"private": True}})
    embedded.check_in("visitor", "secret", MONDAY)
    assert [heard("stranger", q) for q in searches] == before
    assert [heard("visitor", q)[0] for q in searches] == [["secret"]] * len(searches)
