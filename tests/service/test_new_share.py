"""`new_share` keeps a part of every list for venues that the user has not been to."""

import pytest

from tests.api import DAY, HOUR, MONDAY

KNOWN = [f"known{n}" for n in range(8)]
NEW = [f"new{n}" for n in range(6)]


@pytest.fixture
def town(embedded):
    """A regular's own venues are near and are called Tea House. The others are far, and only mention tea."""
    known = {"lon": -73.99, "name": "Tea House", "attributes": {"partner": True}}
    new = {"lon": -73.9, "name": "Elsewhere", "description": "A tea house"}
    embedded.put_venues(
        {
            id_: {"lat": 40.75 + at / 1_000, "category": ["cafe", "bar", "museum"][at % 3]}
            | (known if id_ in KNOWN else new)
            for at, id_ in enumerate(KNOWN + NEW)
        }
    )
    embedded.check_in_all(("u", KNOWN[step % 8], MONDAY + 29 * DAY - step * 5 * HOUR) for step in range(80))
    return embedded


def pattern(venues):
    return "".join("n" if venue in NEW else "k" for venue in venues)


@pytest.mark.parametrize(
    ("share", "expected"),
    [(0, "kkkkkkkknnnnnn"), (0.25, "kkknkkknkknnnn"), (0.5, "knknknknknknkk"), (1, "nnnnnnkkkkkkkk")],
)
def test_new_venues_come_as_late_as_the_share_allows_and_keep_their_order(town, share, expected):
    usual, mixed = town.top("u", k=20), town.top("u", k=20, new_share=share)
    assert pattern(mixed) == expected
    assert sorted(mixed, key=NEW.__contains__) == usual
    assert dict(town.scores("u", k=20, new_share=share)) == pytest.approx(dict(town.scores("u", k=20)))


@pytest.mark.parametrize("more", [{"diversity": 0.9}, {"q": "tea house"}, {"within_days": 30}, {"surface": "boosted"}])
def test_it_holds_for_every_prefix_and_page(town, more):
    town.ok("PUT", "/admin/surfaces/boosted", {"boosts": [{"filter": "partner = true", "factor": 1e6}]})
    whole = town.top("u", k=14, new_share=0.4, **more)
    assert sorted(whole) == KNOWN + NEW
    assert all(pattern(whole[:n]).count("n") >= n * 2 // 5 for n in range(15))
    assert [venue for at in range(0, 14, 3) for venue in town.top("u", k=3, offset=at, new_share=0.4, **more)] == whole


def test_it_brings_back_a_resting_venue(town):
    town.ok("PUT", "/admin/surfaces/rested", {"rest_days": 7})
    town.ask("u", surface="rested", mode="new", time=MONDAY + 29 * DAY)
    assert pattern(town.top("u", surface="rested", k=4, new_share=0.5)) == "knkn"


def test_it_holds_on_other_lists_and_gives_way_to_filters(town):
    ranked = town.ok("POST", "/rank", {"user": "u", "venues": KNOWN[:3] + NEW[:1], "new_share": 0.5})
    assert pattern(item["venue"] for item in ranked["items"]) == "knkk"
    for path in ("similar", "after"):
        items = town.ok("GET", f"/recommendations/{path}", venue="known0", user="u", new_share=1, k=7)["items"]
        assert pattern(item["venue"] for item in items) == "nnnnnnk"
    assert pattern(town.top("u", mode="known", new_share=1)) == "k" * 8
    assert town.refused(422, "GET", "/recommendations", user="u", new_share=1.5)["field"] == "new_share"
