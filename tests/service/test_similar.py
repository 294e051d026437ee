from ml.serving import similar as scorer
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


def test_the_same_cuisine_leads_and_then_its_neighbours_in_the_tree(embedded):
    cuisines = ["pizza", "thai", "ramen", "japanese", "sushi"]
    embedded.put_venues(
        {"origin": HERE | {"category": "restaurant", "attributes": {"cuisine": "sushi"}}}
        # The less alike they are, the nearer.
        | {
            cuisine: HERE | {"lat": 40.75 + at / 1_000, "category": "restaurant", "attributes": {"cuisine": cuisine}}
            for at, cuisine in enumerate(cuisines)
        }
    )
    found = similar(embedded, "origin")
    assert list(found) == cuisines[::-1]
    shared = [reasons["same_category"].removeprefix("Same category: ") for reasons in found.values()]
    assert shared == ["Sushi", "Japanese", "Japanese", "Asian", "restaurant"]


def test_an_address_and_the_details_of_a_record_are_no_likeness(embedded):
    details = {"addr:street": "High Street", "check_date": "2025-03-16", "DataSource": "survey", "fhrs:id": 7}
    embedded.put_venues({"origin": RAMEN | {"attributes": details}, "a": RAMEN, "b": RAMEN | {"attributes": details}})
    a, b = embedded.ok("GET", "/recommendations/similar", venue="origin")["items"]
    assert (a["venue"], a["score"], a["reasons"]) == ("a", b["score"], b["reasons"])


def test_a_stranger_learns_nothing_of_what_a_private_venue_is(embedded):
    others = {"bar": HERE | {"category": "Bar"}, "ramen": RAMEN}
    embedded.put_venues(others | {"secret": RAMEN | {"private": True}}).check_in("member", "secret", MONDAY)
    assert list(similar(embedded, "secret").items()) == [("bar", {}), ("ramen", {})]
    assert list(similar(embedded, "secret", user="member")) == ["ramen", "bar"]


def test_a_strangers_answer_is_the_same_whether_or_not_private_venues_exist(embedded):
    both = {"categories": ["Quux", "Zork"], "attributes": {"wifi": True, "garden": True, "mood": "calm"}}
    embedded.put_venues(
        {
            "origin": HERE | both,
            "quux": HERE | {"category": "Quux", "attributes": {"wifi": True}},
            "zork": HERE | {"category": "Zork", "attributes": {"garden": True}},
            "twin": HERE | both | {"attributes": {"wifi": True, "garden": True}},
        }
    )

    def answer():
        return embedded.ok("GET", "/recommendations/similar", venue="origin", time=MONDAY)["items"]

    before = answer()
    hidden = {"private": True, "category": "Quux", "attributes": {"wifi": True, "mood": "calm"}}
    embedded.put_venues({f"private{n}": HERE | hidden for n in range(5)})
    assert answer() == before


def test_a_venue_with_no_category_is_like_the_favourites_of_its_own_town(embedded, monkeypatch):
    embedded.put_venues(
        {"origin": HERE, "next door": HERE, "liked": HERE | {"lat": 40.8}, "abroad": HERE | {"lat": 45}}
    )
    embedded.check_in_all((f"u{n}", "liked" if n < 4 else "abroad", MONDAY) for n in range(20))
    assert list(similar(embedded, "origin")) == ["liked", "next door", "abroad"]
    # A shortlist of the nearest alone would miss it.
    monkeypatch.setattr(scorer, "ALL_ELIGIBLE", 1)
    monkeypatch.setattr(scorer, "LONGEST_LIST", 1)
    assert list(similar(embedded, "origin")) == ["liked", "next door"]
