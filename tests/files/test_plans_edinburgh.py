"""Similar venues and itineraries among Edinburgh's restaurants, as OpenStreetMap has them."""

from datetime import datetime

from tests.files.test_search_edinburgh import CENTRE, edinburgh  # noqa: F401


def similar(api, venue, k):
    return api.ok("GET", "/recommendations/similar", venue=venue, k=k)["items"]


def test_indian_restaurants_are_like_dishoom(edinburgh):  # noqa: F811
    for item in similar(edinburgh, "node/4548150786", 10):
        assert "cuisine/indian" in item["place_types"]
        assert item["reasons"][0]["text"] == "Same category: Indian"


def test_sushi_and_then_japanese_restaurants_are_like_kanpai(edinburgh):  # noqa: F811
    items = similar(edinburgh, "node/1951370156", 25)
    shared = [item["reasons"][0]["text"].removeprefix("Same category: ") for item in items]
    sushi = shared.count("Sushi")
    assert 5 <= sushi < 25
    assert shared == ["Sushi"] * sushi + ["Japanese"] * (25 - sushi)
    assert all(reason["code"] != "same_attributes" for item in items for reason in item["reasons"])


def test_a_day_among_restaurants_has_one_meal_at_each_mealtime(edinburgh):  # noqa: F811
    answer = edinburgh.ok("GET", "/itineraries", user="u", time="2026-01-06T11:00:00Z", stops=2, **CENTRE)
    lunch, later = answer["stops"]
    assert 11 <= datetime.fromisoformat(lunch["arrival"]).hour <= 14
    assert lunch["place_types"][0] != later["place_types"][0]
