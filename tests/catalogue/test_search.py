from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.catalogue.catalogue import Catalogue
from ml.catalogue.search.tiers import search
from ml.catalogue.text import words_asked, words_of
from ml.places.venue_fields import FIELD_NAMES
from tests.catalogue.test_index import edited, found, index_of


def catalogue_of(venues, zone="Europe/London"):
    usual = {"lat": 55.95, "lon": -3.19, "timezone": zone, "active": True}
    rows = [usual | {"id": f"v{at}"} | venue for at, venue in enumerate(venues)]
    return Catalogue().edited(np.arange(len(rows)), {name: [row.get(name) for row in rows] for name in FIELD_NAMES})


def ask(venues, q, zone="Europe/London"):
    catalogue = catalogue_of(venues, zone)
    masks, understood = search(catalogue, q, ~catalogue.private)
    return [found(mask) for mask in masks], understood


def tiers(venues, q, zone="Europe/London"):
    return ask(venues, q, zone)[0]


def named(*names):
    return [{"name": name} for name in names]


def serving(cuisine, name="Somewhere Else", category="Restaurant", **attributes):
    return {"name": name, "category": category, "attributes": {"cuisine": cuisine, **attributes}}


def test_whole_words_come_before_prefixes_and_names_before_descriptions():
    venues = [
        {"name": "Old Garden", "description": "With a foxhole."},
        {"name": "Foxglove Old"},
        {"name": "Old Barn", "attributes": {"rooms": ["terrace", "fox"]}},
        {"name": "Old Garden", "categories": ["Fox_Den"]},
        {"name": "Oldham Fox"},
        {"name": "Old Garden", "attributes": {"fox": True}},
        {"name": "Fox of Old"},
        {"name": "The Old Fox"},
    ]
    assert tiers(venues, "old fox") == [[7], [6], [3], [2], [1], [0]]


@pytest.mark.parametrize(
    ("name", "q"),
    [
        ("Joe's Pizza", "joes pizza"),
        ("Joe\u2019s Pizza", "joe pizza"),
        ("Joes Pizza", "Joe's pizza"),
        ("L'Artusi", "artusi"),
        ("Café Müller", "CAFE muller"),
        ("Cafe", "cafe\u0301"),
        ("Łódź Straße", "lodz strasse"),
        ("東京ラーメン横丁", "ラーメン"),
        ("サイゼリヤ", "さいぜりや"),
        ("北京烤鸭店", "烤鸭"),
        ("渋谷Tower", "tower"),
        ("김밥천국", "김밥"),
        ("ร้านก๋วยเตี๋ยวเรือป้าเล็ก", "ก๋วยเตี๋ยว"),
        ("ร้านก๋วยเตี๋ยวเรือป้าเล็ก", "ป้า"),
        ("שָׁלוֹם פָלָאפֶל", "שלום"),
        ("שלום", "שָׁלוֹם"),
        ("Пельменная №1", "пельм"),
        ("Кафе Пушкин", "pushkin"),
        ("Cafe Pushkin", "Пушкин"),
        ("7-Eleven", "7 eleven"),
        ("7-Eleven", "7eleven"),
        ("PizzaExpress", "Pizza Express"),
        ("PizzaExpress", "express"),
        ("Leith Pizza Hut", "pizzahut"),
        ("Wagyu Steakhouse", "wagyu steak house"),
        ("The Old Smithy", "oldsmithy"),
        ("McDonald's", "Mc Donald's"),
        ("Mc Donald's", "McDonalds"),
        ("Mc Donald's", "mcdonals"),
        ("H&M", "hm"),
        ("H&M", "H and M"),
        ("Fox and Hound", "fox & hound"),
        ("Dishoom", "dishom"),
        ("Dishoom", "idshoom"),
        ("Dishoom", "dishoom restaurant near me"),
        ("Dishoom", "dishoom ne"),
        ("Three Sisters", "three sister"),
        ("The Good Place", "the good place"),
    ],
)
def test_a_name_is_found_as_people_type_it(name, q):
    assert tiers(named("Other", name), q) == [[1]]


@pytest.mark.parametrize("q", ["Tokyo Tower", "東京タワー", "nippon denpato"])
def test_every_other_name_is_searched(q):
    tower = {"name": "東京タワー", "names": {"en": "Tokyo Tower", "alt": "Nippon Denpatō"}}
    assert tiers([{"name": "Other"}, tower], q) == [[1]]


def test_a_search_reads_every_chunk_and_follows_an_edit():
    venues = named(*["Kiln", "Kilt 7", "Other", "Kilt Kiln", "Other"] * 2)
    catalogue = catalogue_of(venues)
    catalogue = replace(catalogue, terms=index_of(venues, chunk_size=3))
    renamed = replace(catalogue, terms=edited(catalogue.terms, {8: {"name": "Other"}, 9: {"name": "Kiln"}}))

    def listed(catalogue, q):
        return [found(mask) for mask in search(catalogue, q, catalogue.active).tiers]

    assert listed(catalogue, "kiln") == [[0, 5], [3, 8]]
    assert listed(catalogue, "kil") == [[0, 1, 3, 5, 6, 8]]
    assert listed(catalogue, "7") == [[1, 6]]
    assert listed(renamed, "kiln") == [[0, 5, 9], [3]]


def test_vowel_marks_do_not_split_a_word():
    assert tiers(named("किताब", "कुतुब"), "किताब") == [[0]]


@pytest.mark.parametrize("q", ["", " ", "%", ".*", "'", "zza", "pizza sushi", "piz joe", "s", "joe xylophone"])
def test_nothing_is_found_without_all_the_words(q):
    assert tiers([{"name": "Joe's Pizza"}, {}], q) == []


def test_a_flag_is_not_a_word():
    assert tiers([{"attributes": {"wheelchair": "yes"}}, {"name": "Yes Please"}], "yes") == [[1]]


def test_a_word_that_the_catalogue_has_is_never_corrected():
    venues = [serving("pizza"), {"name": "Corner", "description": "By the Piza arch."}]
    masks, understood = ask(venues, "piza")
    assert (masks, understood["corrected"]) == ([[1]], {})


def test_a_correction_prefers_the_word_that_fits_the_others():
    assert tiers(named("Golden Hart", "Hart Inn", "Silver Harp"), "silver harx") == [[2]]


@pytest.mark.parametrize(
    "q",
    [
        "pizza",
        "pizzas",
        "piza",
        "best pizza",
        "pizza near me",
        "pizza food",
        "pizza in der Nähe",
        "附近的pizza",
    ],
)
def test_a_type_and_a_word_in_the_name_share_a_tier(q):
    venues = [serving("pizza"), serving("italian", "Pizza Posto"), serving("thai"), serving("pizza", "Pizza")]
    assert tiers(venues, q) == [[0, 1, 3]]


@pytest.mark.parametrize("q", ["zorblat", "zorblats", "zorlbat", "good zorblat restaurants nearby"])
def test_a_cuisine_that_the_tree_lacks_is_a_sort_of_place_too(q):
    assert tiers([serving("thai;zorblat"), serving("thai", "Zorblat"), serving("thai")], q) == [[0, 1]]


def test_a_cuisine_comes_before_those_under_it():
    assert tiers([serving("pizza"), serving("italian"), serving("italian;pizza")], "italian") == [[1, 2], [0]]


def test_a_cuisine_outweighs_the_word_restaurant():
    venues = [serving("pizza", category="Fast Food"), serving("pizza"), serving("thai")]
    assert tiers(venues, "good pizza restaurants nearby") == [[0, 1]]
    assert tiers(venues, "restaurant with pizza") == [[1], [0]]


@pytest.mark.parametrize("q", ["pharm", "pharmacies", "pharmcy", "Apotheke"])
def test_a_type_is_found_by_a_word_that_no_venue_has(q):
    masks, understood = ask([{"name": "Boots", "place_types": ["amenity/pharmacy"]}, serving("thai")], q)
    assert masks == [[0]]
    assert "amenity/pharmacy" in understood["place_types"]


def test_the_language_of_the_country_is_understood():
    assert tiers([{"category": "Bakery"}, {"category": "Bank"}], "beste Bäckereien", "Europe/Berlin") == [[0]]


def test_a_phrase_without_spaces_is_parted_into_fillers_and_a_type():
    masks, understood = ask([serving("ramen"), serving("sushi")], "近くのラーメン屋", "Asia/Tokyo")
    assert (masks, understood["words"], understood["ignored"]) == ([[0]], ["ラーメン屋"], ["近くの"])


def test_fillers_alone_ask_for_anything():
    assert tiers(named("Alpha", "Omega"), "near me") == [[0, 1]]


def test_a_long_search_is_matched_word_for_word():
    text = " ".join(f"word{number}" for number in range(60))
    assert tiers([{"description": text}, {"description": "word1"}], text) == [[0]]
    assert tiers([{"description": text}], text.replace("word7 ", "wrod7 ")) == []


WORDS = [
    "the",
    "best",
    "near",
    "me",
    "pizza",
    "piza",
    "pizzas",
    "vegan",
    "bar",
    "ice",
    "cream",
    "dishoom",
    "dishom",
    "寿司",
]
phrases = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join)
venues = st.fixed_dictionaries({"name": phrases, "description": st.none() | phrases})
searches = st.builds(lambda phrase, cut: phrase[: len(phrase) - cut], phrases, st.integers(0, 2))


@settings(deadline=None)
@given(st.lists(venues, min_size=1, max_size=4), searches)
def test_a_venue_with_all_the_words_always_matches(venues, q):
    matched = {venue for tier in tiers(venues, q) for venue in tier}
    *whole, last = words_asked(q) or ["nothing"]
    for at, venue in enumerate(venues):
        words = words_of(f"{venue['name']} {venue['description'] or ''}")
        if set(whole) <= set(words) and any(word.startswith(last) for word in words):
            assert at in matched


@settings(deadline=None)
@given(st.text(max_size=30) | st.lists(st.sampled_from([*WORDS, "ก", "é", "7", "'", "ß"])).map("".join))
def test_any_name_finds_itself(name):
    assert tiers(named(name), name) == ([[0]] if words_asked(name) else [])


@settings(deadline=None)
@given(st.lists(venues, min_size=1, max_size=3), venues, st.sampled_from(["Pizzeria", "Bar", "Dishoom"]), searches)
def test_a_private_venue_changes_nothing_for_a_stranger(public, secret, category, q):
    assert ask([*public, secret | {"private": True, "category": category}], q) == ask(public, q)
