import pytest

from ml.catalogue.search import match_words
from tests.catalogue.test_index import found, index_of


def tiers(venues, q):
    return [found(tier) for tier in match_words(index_of(venues), q)]


def test_whole_words_come_before_prefixes_and_names_before_descriptions():
    venues = [
        {"name": "Thai Garden", "description": "With a barbecue."},
        {"name": "Thai Barbecue"},
        {"name": "Thai Barn", "attributes": {"rooms": ["terrace", "bar"]}},
        {"name": "Thai Garden", "categories": ["Wine_Bar"], "description": "A Thai bar."},
        {"name": "Thailand Bar"},
        {"name": "Thai Garden", "attributes": {"bar": True}},
    ]
    assert tiers(venues, "thai bar") == [[3], [2], [1], [0]]
    assert tiers(venues, "bar thai") == [[3], [2], [4]]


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
        ("渋谷Tower", "tower"),
        ("김밥천국", "김밥"),
        ("Пельменная №1", "пельм"),
        ("7-Eleven", "7 eleven"),
    ],
)
def test_a_name_is_found_as_people_type_it(name, q):
    assert tiers([{"name": "Other"}, {"name": name}], q) == [[1]]


def test_vowel_marks_do_not_split_a_word():
    assert tiers([{"name": "किताब"}, {"name": "कुतुब"}], "किताब") == [[0]]


@pytest.mark.parametrize("q", ["", " ", "%", ".*", "'", "izza", "pizza sushi", "piz joe", "s"])
def test_nothing_is_found_without_all_the_words(q):
    assert tiers([{"name": "Joe's Pizza"}, {}], q) == []
