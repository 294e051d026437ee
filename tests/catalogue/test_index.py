import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.catalogue.index import VenueIndex
from ml.catalogue.text import match_key

NOTHING = {"name": None, "names": None, "categories": [], "description": None, "attributes": {}}

texts = st.sampled_from(["", "a", "b", "a b", "Café", "cafe", "Joe's"])
values = st.one_of(texts, st.integers(-1, 2), st.just(0.5), st.booleans(), st.lists(texts, max_size=3))
venues = st.fixed_dictionaries(
    {
        "name": st.none() | texts,
        "names": st.none() | st.dictionaries(st.sampled_from(["ja", "alt"]), texts),
        "categories": st.lists(texts, max_size=2),
        "description": st.none() | texts,
        "attributes": st.dictionaries(st.sampled_from(["x", "y", "name", "a:b"]), values, max_size=3),
    }
)


def edited(index, changes):
    places = sorted(changes)
    columns = {name: [changes[place].get(name, empty) for place in places] for name, empty in NOTHING.items()}
    return index.edited(np.array(places, int), columns)


def index_of(venues, chunk_size=3):
    return edited(VenueIndex(chunk_size=chunk_size), dict(enumerate(venues)))


def found(mask):
    return mask.nonzero()[0].tolist()


def contents(index):
    return {
        (number, field): [
            (value, sorted(postings.offsets[start:stop].tolist()))
            for value, start, stop in zip(postings.values, postings.bounds[:-1], postings.bounds[1:], strict=True)
        ]
        for number, chunk in enumerate(index.chunks)
        for field, postings in chunk.items()
    }


@given(st.lists(st.dictionaries(st.integers(0, 7), venues | st.just(NOTHING), max_size=5), min_size=3, max_size=8))
def test_edits_equal_a_fresh_index_and_leave_the_old_one_alone(edits):
    current = {}
    index = VenueIndex(chunk_size=4)
    for edit in edits:
        changes = {}
        for place, venue in edit.items():
            changes[min(place, len(current | changes))] = venue
        old = index
        before = contents(old)
        index = edited(old, changes)
        current |= changes
        fresh = index_of([current[place] for place in sorted(current)], chunk_size=4)
        assert len(index) == len(current)
        assert contents(index) == contents(fresh)
        assert index.attribute_names() == fresh.attribute_names()
        assert contents(old) == before


def test_an_edit_shares_what_it_does_not_change():
    old = index_of([{"name": "Bar", "attributes": {"price": 1}}] * 6)
    new = edited(old, {4: {"name": "Bar", "attributes": {"price": 2}}})
    assert new.chunks[0] is old.chunks[0]
    assert [field for field in new.chunks[1] if new.chunks[1][field] is not old.chunks[1][field]] == ["number:price"]


def test_a_blank_index_knows_nothing_until_it_is_edited():
    blank = VenueIndex(40_000)
    assert blank.of_categories(["Bar"]).tolist() == [False] * 40_000
    index = edited(blank, {20_000: {"categories": ["Bar"]}})
    assert len(index) == 40_000
    assert found(index.of_categories(["Bar"])) == [20_000]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [(["Cafe"], [0]), (["coffee  shop"], [1, 3]), (["Coffee_Shop"], [1, 3]), (["bar", "CAFÉ"], [0, 3]), (["Ba"], [])],
)
def test_any_category_matches_however_it_is_written(asked, expected):
    categories = [["Café"], ["Coffee Shop"], [], ["Bar", "coffeeshop"]]
    assert found(index_of([{"categories": names} for names in categories]).of_categories(asked)) == expected


def test_marks_that_make_another_letter_are_kept():
    assert match_key("Smørrebrød") == match_key("smorrebrod")
    assert match_key("バー") != match_key("パー")


def test_an_attribute_is_known_while_some_venue_has_it():
    index = index_of([{"attributes": {"diet:vegan": "yes", "price": 1}}, {"name": "A", "attributes": {"price": "low"}}])
    assert set(index.attribute_names()) == {"diet:vegan", "price"}
    assert set(edited(index, {0: {}}).attribute_names()) == {"price"}
