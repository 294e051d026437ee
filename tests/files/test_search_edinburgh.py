"""Search among Edinburgh's restaurants, as OpenStreetMap has them."""

import pytest

from app.transfer.commands import import_paths
from ml.files.options import Options
from tests.service.questions import replica

CENTRE = {"lat": 55.9533, "lon": -3.1883, "radius_km": 100}


@pytest.fixture(scope="module")
def edinburgh(tmp_path_factory, research_data):
    home = tmp_path_factory.mktemp("edinburgh")
    with replica(home) as api:
        paths = [research_data / "raw/edinburgh-restaurants.geojson"]
        import_paths(api.database, paths, Options(), False, home / "rejected.csv")
        yield api


def listed(api, q=None, **query):
    query = CENTRE | {"include": "attributes", "k": 100} | ({"q": q} if q else {}) | query
    return api.ask("u", **query)["items"]


def serves(item, cuisine):
    return cuisine in item["attributes"].get("cuisine", "")


def is_vegan(item):
    return item["attributes"].get("diet:vegan") in ("yes", "only", True)


@pytest.mark.parametrize(("q", "cuisine"), [("sushi near me", "sushi"), ("best pizza", "pizza"), ("piza", "pizza")])
def test_a_cuisine_is_found_in_a_phrase_or_mistyped(edinburgh, q, cuisine):
    items = listed(edinburgh, q, k=10)
    assert [cuisine in str(item).lower() for item in items] == [True] * 10


@pytest.mark.parametrize(("q", "cuisine", "count"), [("burgers", "burger", 13), ("curry", "indian", 85)])
def test_all_that_are_so_tagged_are_found(edinburgh, q, cuisine, count):
    assert sum(serves(item, cuisine) for item in listed(edinburgh, q)) == count


@pytest.mark.parametrize("q", ["vegan", "vegan breakfast"])
def test_all_vegan_places_are_found_and_no_others(edinburgh, q):
    items = listed(edinburgh, q)
    assert sum(map(is_vegan, items)) == 33
    assert all(is_vegan(item) or "vegan" in str(item).lower().replace("diet:vegan", "") for item in items)


def test_places_to_eat_are_the_usual_list(edinburgh):
    assert [item["venue"] for item in listed(edinburgh, "places to eat")] == [
        item["venue"] for item in listed(edinburgh)
    ]


def test_yes_is_not_a_word(edinburgh):
    assert [item["name"] for item in listed(edinburgh, "yes")] == ["Yes Sushi"]


@pytest.mark.parametrize(("q", "name"), [("dishom", "Dishoom"), ("Pizza Express", "PizzaExpress")])
def test_a_name_comes_first(edinburgh, q, name):
    assert listed(edinburgh, q)[0]["name"].replace(" ", "") == name


def test_a_near_pizzeria_leads_far_ones_with_the_word_but_not_one_asked_for_by_name(edinburgh):
    items = listed(edinburgh, "pizza")
    near = next(item for item in items if "pizza" not in item["name"].lower())
    far = [item for item in items if "pizza" in item["name"].lower() and "Express" not in item["name"]][-1]
    assert near["distance_km"] < 1 < 5 < far["distance_km"]
    assert items.index(near) < items.index(far)
    assert listed(edinburgh, far["name"])[0]["name"] == far["name"]
