from tests.api import ABC, segment

HERE = {"lat": 40.75, "lon": -73.99}
KINDS = {
    "Home (private)": {"home"},
    "Residential Building (Apartment / Condo)": {"home"},
    "housing_development": {"home"},
    "Furniture / Home Store": {"shop"},
    "Home Improvement Service": {"shop", "work", "other"},
    "Funeral Home": {"work", "other"},
    "Salad Bar": {"food"},
    "Bar": {"drink"},
    "Barbershop": {"other"},
    "Parking": {"transport"},
    "Park": {"outdoors"},
    "Coffee Shop": {"drink"},
    "fast_food": {"food"},
    "College Cafeteria": {"food", "work"},
}


def derived(venue):
    return venue["categories"], venue["kind"], venue["private"]


def test_a_category_gives_its_venue_a_kind_and_a_name_does_not(embedded):
    for category, kinds in KINDS.items():
        venue = embedded.ok("PUT", "/venues/v", HERE | {"category": category, "name": "Home"})
        assert venue["kind"] in kinds, category
        assert venue["private"] == (kinds == {"home"}), category
        assert [item["kind"] for item in embedded.ask("u")["items"]] == [venue["kind"]] * (not venue["private"])
    assert derived(embedded.ok("PUT", "/venues/v", HERE | {"name": "Home"})) == ([], "other", False)


def test_a_body_put_back_with_another_category_takes_its_kind_and_privacy(api):
    venue = api.ok("PUT", "/venues/v", HERE | {"categories": ["Cafe", "Bakery"]})
    assert api.ok("PUT", "/venues/v", venue) == venue
    home = api.ok("PUT", "/venues/v", venue | {"category": "Home (private)"})
    assert derived(home) == (["Home (private)", "Bakery"], "home", True)
    assert api.top("u") == []
    api.put_venues({"v": home | {"category": "Park"}})
    assert derived(api.ok("GET", "/venues/v")) == (["Park", "Bakery"], "outdoors", False)


def test_a_given_kind_and_privacy_outlast_a_change_of_category(embedded):
    venue = embedded.ok("PUT", "/venues/v", HERE | {"category": "Cafe", "kind": "work", "private": True})
    assert derived(embedded.ok("PUT", "/venues/v", venue | {"category": "Park"})) == (["Park"], "work", True)
    assert derived(embedded.ok("PATCH", "/venues/v", {"kind": None, "private": None})) == (["Park"], "outdoors", False)


def test_a_patch_changes_only_what_it_sends(api):
    details = {"name": "Old", "categories": ["Cafe", "Bakery"], "description": "Two\nlines", "active": True}
    before = api.ok("PUT", "/venues/v", HERE | details | {"attributes": {"price": 1, "wifi": True, "tags": ["a"]}})
    assert api.ok("PATCH", "/venues/v", {}) == before
    assert api.top("u", filter="wifi = true") == ["v"]
    after = api.ok("PATCH", "/venues/v", {"name": None, "attributes": {"price": 2.5, "wifi": None, "seats": 0}})
    assert after == before | {"name": None, "attributes": {"price": 2.5, "tags": ["a"], "seats": 0}}
    assert api.ok("GET", "/venues/v") == after
    assert api.top("u", filter="price > 2 AND wifi IS NULL") == ["v"]
    assert api.top("u", q="old") == []
    assert api.refused(404, "PATCH", "/venues/nowhere", {"name": "New"})["field"] == "id"


def test_a_patch_keeps_category_and_categories_in_step(embedded):
    embedded.ok("PUT", "/venues/v", HERE | {"categories": ["Cafe", "Bakery"]})
    for patch, categories in [
        ({"category": "Bar"}, ["Bar", "Bakery"]),
        ({"category": None}, ["Bakery"]),
        ({"categories": ["Park", "park", " ", "Zoo"]}, ["Park", "Zoo"]),
        ({"categories": ["Pub", "Inn"], "category": "Bar"}, ["Bar", "Inn"]),
        ({"categories": []}, []),
    ]:
        venue = embedded.ok("PATCH", "/venues/v", patch)
        assert (venue["category"], venue["categories"]) == (next(iter(categories), None), categories)


def test_a_moved_venue_takes_the_zone_of_its_new_place(embedded):
    embedded.put_venues()
    assert embedded.ok("PATCH", "/venues/A", {"lat": 35.68, "lon": 139.76})["timezone"] == "Asia/Tokyo"


def test_attributes_cannot_grow_past_their_limit_by_patches(embedded):
    embedded.ok("PUT", "/venues/v", HERE | {"attributes": {f"key{n}": n for n in range(200)}})
    assert embedded.refused(422, "PATCH", "/venues/v", {"attributes": {"more": 1}})["field"] == "attributes"
    assert embedded.ok("PATCH", "/venues/v", {"attributes": {"more": 1, "key0": None}})["attributes"]["more"] == 1


def test_categories_are_counted_across_spellings_commonest_first(embedded):
    embedded.put_venues(ABC | {"D": HERE | {"categories": ["Park", "Café", "bar"]}})
    embedded.put_venues({"shut": HERE | {"category": "Zoo", "active": False}})
    assert [(row["category"], row["kind"], row["venues"]) for row in embedded.ok("GET", "/categories")["items"]] == [
        ("cafe", "drink", 3),
        ("bar", "drink", 2),
        ("Park", "outdoors", 1),
    ]


def test_a_correction_holds_for_stored_and_later_venues_until_it_is_undone(api):
    odd = HERE | {"category": "Gym / Pool"}
    path = f"/admin/categories/{segment('gym / POOL')}"
    api.put_venues({"before": odd, "given": odd | {"kind": "work"}})
    corrected = api.ok("PUT", path, {"kind": "culture"})
    assert (corrected["category"], corrected["kind"], corrected["venues"]) == ("Gym / Pool", "culture", 2)
    api.put_venues({"later": odd})
    assert api.top("u", kind="culture") == ["before", "later"]
    assert [venue["kind"] for venue in api.ok("GET", "/venues")["items"]] == ["culture", "work", "culture"]
    api.ok("DELETE", path)
    assert api.top("u", kind="sport") == ["before", "later"]
