import numpy as np
import pytest

from ml.catalogue.resemblance import share_in_common
from ml.catalogue.traits import holders_of_traits, is_trait
from tests.catalogues import catalogue_of


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("addr:street", "Rose Street"), ("LOCALITY", "Leith"), ("postTown", "Leith"), ("Straße", "Hauptweg"),
        ("Dirección", "Mayor"), ("DATASOURCE", "council"), ("source:addr", "survey"), ("level", 1), ("fsq_id", "abc"),
        ("f1", "2025-03-16"), ("f2", "EH3 9AS"), ("f3", "+44 131 555"), ("f4", "example.org"), ("f5", "a@b"),
        ("f6", 10_012), ("f7", "3A"), ("outdoor_seating", "no"), ("wifi", False),
    ],
)  # fmt: skip
def test_details_are_no_traits(name, value):
    assert not is_trait(name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [("price", 2), ("price", "$$"), ("stars", "4"), ("diet:vegan", "yes"), ("wifi", True), ("brand", "Dishoom")],
)
def test_what_a_guest_would_notice_is_a_trait(name, value):
    assert is_trait(name, value)


def test_a_value_found_in_one_corner_of_town_is_an_address_whatever_its_name():
    venues = [
        {"lat": 40.75 + at / 500, "attributes": {"x": "Leith" if at < 3 else "Elsewhere", "y": "ab"[at % 2]}}
        for at in range(40)
    ]
    [holders] = holders_of_traits(catalogue_of(venues), 0, venues[0]["attributes"])
    assert holders.nonzero()[0].tolist() == list(range(0, 40, 2))


def test_rare_values_weigh_more_and_unique_ones_nothing():
    mine = {"wifi": True, "cuisine": ["thai", "lao"], "motto": "eat"}
    others = [{"wifi": True, "cuisine": ["lao", "thai"]}, {"cuisine": "thai"}, {"wifi": True}, {"wifi": 1}]
    catalogue = catalogue_of([{"attributes": each} for each in [mine, *others, *[{"wifi": True}] * 5]])
    shares, counts = share_in_common(catalogue, holders_of_traits(catalogue, 0, mine), np.arange(1, 5))
    everything, rare, common, other_type = shares
    assert everything == 1 > rare > common > other_type == 0
    assert counts.tolist() == [3, 1, 1, 0]
