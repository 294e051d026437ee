from tests.api import DAY, HOUR, MONDAY

HERE = {"lat": 40.75, "lon": -73.99}
RAMEN = HERE | {"category": "Ramen Restaurant"}


def similar(api, venue, **query):
    items = api.ok("GET", "/recommendations/similar", venue=venue, time=MONDAY + DAY, **query)["items"]
    return {item["venue"]: {reason["code"]: reason["text"] for reason in item["reasons"]} for item in items}


def test_a_venue_that_nobody_has_visited_is_matched_by_attributes_category_and_kind(embedded):
    details = {"attributes": {"price": 1, "broth": ["miso"]}}
    embedded.put_venues(
        {
            "origin": RAMEN | details | {"name": "Ichiran"},
            "bank": HERE | {"category": "Bank"},
            "pizza": HERE | {"category": "Pizza Place"},
            "ramen": RAMEN | {"attributes": {"price": 4}},
            "twin": RAMEN | details,
        }
    )
    found = similar(embedded, "origin")
    assert list(found) == ["twin", "ramen", "pizza", "bank"]
    assert found["twin"]["same_attributes"] == "Has much in common with Ichiran"
    assert found["ramen"] == {"same_category": "Same category: Ramen Restaurant"}
    assert list(similar(embedded, "origin", exclude_category="ramen restaurant", k=1)) == ["pizza"]


def test_shared_visitors_count_once_they_are_three(api):
    api.put_venues({"origin": RAMEN, "a": RAMEN, "b": RAMEN})
    # As popular as `b` will be, among other people.
    api.check_in_all((f"other{n}", "a", MONDAY) for n in range(6))
    api.check_in_all((f"fan{n}", "b", MONDAY) for n in range(6))

    def after_visits_by(fans):
        api.check_in_all((f"fan{n}", "origin", MONDAY + HOUR) for n in fans)
        return similar(api, "origin")

    assert list(after_visits_by([0, 1])) == ["a", "b"]
    assert list(after_visits_by([2])) == ["b", "a"]
    assert after_visits_by([3, 4])["b"]["same_visitors"] == "People who go to that place also come here"
    assert list(similar(api, "origin", user="fan0", mode="new")) == ["a"]


def test_a_bare_or_inactive_venue_has_neighbours_and_an_unknown_one_is_not_found(embedded):
    embedded.put_venues({"bare": HERE | {"active": False}, "far": {"lat": 41, "lon": -74}, "near": RAMEN})
    assert list(similar(embedded, "bare")) == ["near", "far"]
    assert list(similar(embedded, "near")) == ["far"]
    assert embedded.refused(404, "GET", "/recommendations/similar", venue="nowhere")["field"] == "venue"
