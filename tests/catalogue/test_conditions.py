import random
import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.catalogue import postings
from ml.catalogue.conditions import FilterError, attributes_in, parse_filter
from ml.catalogue.matching import literals_of, matching, type_faults
from ml.places.kinds import KINDS
from tests.catalogue.test_index import found, index_of

NUMBERS = [-2, -0.5, 0, 1, 2, 2.5, 1e3]
TEXTS = ["", "a", "A", "ab", "abc", "b", "a.c", "é", "it's", "50%", "a_c", "a\nc", "(", "food", "home"]
# Some names start as a keyword does.
COLUMNS = {"price": NUMBERS, "index_": NUMBERS, "notes": TEXTS, "order:by": TEXTS, "inside": [True, False]}
PROPERTIES = COLUMNS | {"name": TEXTS, "kind": [*KINDS, "fo"]}


def passing(text, venues, chunk_size=3):
    return found(matching(parse_filter(text), index_of(venues, chunk_size), np.zeros(len(venues), np.uint8)))


def written(value):
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


@st.composite
def predicates(draw):
    name = draw(st.sampled_from(list(PROPERTIES)))
    subject = f'"{name}"' if ":" in name else name
    literals = st.sampled_from(PROPERTIES[name]).map(written)
    operator = draw(st.sampled_from(["=", "<>", "<", "<=", ">", ">="]))
    negated = draw(st.sampled_from(["", "NOT "]))
    forms = [
        f"{subject} {operator} {draw(literals)}",
        f"{draw(literals)}{operator}{subject}",
        f"{subject} {negated}IN ({', '.join(draw(st.lists(literals, min_size=1, max_size=3)))})",
        f"{subject} {negated}between {draw(literals)} and {draw(literals)}",
        f"{subject} IS {negated}NULL",
    ]
    if isinstance(PROPERTIES[name][0], str):
        forms.insert(0, f"{subject} {negated}LIKE {written(draw(st.text('%%__aAbco.(é', max_size=3)))}")
    return draw(st.sampled_from(forms))


filters = st.recursive(
    predicates(),
    lambda parts: st.one_of(
        st.builds("{} {} {}".format, parts, st.sampled_from(["AND", "OR"]), parts),
        st.builds("({} {} {})".format, parts, st.sampled_from(["and", "or"]), parts),
        parts.map("NOT {}".format),
    ),
    max_leaves=6,
)


@pytest.mark.parametrize("dense", [1, 1_000], ids=["dense", "sparse"])
def test_filters_agree_with_sqlite(dense, monkeypatch):
    monkeypatch.setattr(postings, "DENSE", dense)
    choice = random.Random(0).choice
    rows = [{name: choice([*values, None]) for name, values in PROPERTIES.items()} for _ in range(200)]
    rows = [row | {"kind": choice(KINDS)} for row in rows]
    attributes = [{name: row[name] for name in COLUMNS if row[name] is not None} for row in rows]
    index = index_of(
        [{"name": row["name"], "attributes": held} for row, held in zip(rows, attributes, strict=True)], 32
    )
    kind = np.array([KINDS.index(row["kind"]) for row in rows], np.uint8)

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA case_sensitive_like = true")
        database.execute(f"CREATE TABLE venues ({', '.join(map(written, PROPERTIES))})")
        database.executemany("INSERT INTO venues VALUES (?, ?, ?, ?, ?, ?, ?)", [list(row.values()) for row in rows])

        @settings(max_examples=200)
        @given(filters)
        def agrees(text):
            expected = [row for (row,) in database.execute(f"SELECT rowid - 1 FROM venues WHERE {text}")]
            assert found(matching(parse_filter(text), index, kind)) == expected

        agrees()


VENUES = [
    {"name": "Joe's", "categories": ["Café", "Fast Food"], "attributes": {"price": 1, "cuisine": ["thai", "lao"]}},
    {"name": "100% Thai", "categories": ["Coffee Shop"], "attributes": {"price": 3, "cuisine": "thai", "wifi": True}},
    {"name": "x'; DROP TABLE venues", "attributes": {"price": "cheap", "cuisine": [], "wifi": 1}},
    {"attributes": {"name": "Hidden", "order": 10**400, "index": float("nan")}},
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NOT (price > 2)", [0]),
        ("name = 'x''; DROP TABLE venues'", [2]),
        ("price IS NULL", [3]),
        ("price IN (1, 'cheap')", [0, 2]),
        ("wifi = true", [1]),
        ("wifi = 1", [2]),
        ("cuisine = 'lao' AND cuisine = 'thai'", [0]),
        ("cuisine <> 'lao'", [1]),
        ("cuisine IS NULL", [2, 3]),
        ("category IN ('CAFE', 'coffee_shop')", [0, 1]),
        ("category <> 'fastfood'", [1]),
        ("category LIKE 'fast_f%' AND category LIKE 'Caf_'", [0]),
        ("category LIKE '%E SHOP'", [1]),
        ("category IS NULL", [2, 3]),
        (r"name LIKE '%\%%'", [1]),
        ("name LIKE '%thai'", []),
        ("CASEI(name) LIKE CASEI('%thai')", [1]),
        ("CASEI(name) IN (CASEI('JOE''S'), CASEI('%'))", [0]),
        ("name = 'Hidden' OR NOT name > 1 OR NOT kind = 1 OR NOT unknown = 1", []),
        ("order > 1 AND index IS NULL", [3]),
        ("true AND NOT false", [0, 1, 2, 3]),
        ("(" * 20 + "price = 1" + ")" * 20, [0]),
        ("name = '" + "(NOT " * 30 + "'", []),
        (" AND ".join(["NOT (price = 3)"] * 30), [0]),
    ],
)
def test_what_passes(text, expected):
    assert passing(text, VENUES) == expected


@pytest.mark.parametrize("dense", [1, 2, 1_000])
def test_a_range_over_lists_needs_one_member(dense, monkeypatch):
    monkeypatch.setattr(postings, "DENSE", dense)
    venues = [{"attributes": {"tags": tags}} for tags in (["a", "z"], ["m"], ["a", "m", "z"])]
    assert passing("tags BETWEEN 'b' AND 'n'", venues) == [1, 2]
    assert passing("tags NOT BETWEEN 'b' AND 'n'", venues) == [0]
    venues = [{"attributes": {"tags": tags}} for tags in (["b"], ["m", "z"], ["m"], ["n"], ["a", "z"])]
    assert passing("tags BETWEEN 'b' AND 'n'", venues, chunk_size=9) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("price <", "end at position 8"),
        ("", "position 1$"),
        ("name = 'é'\nAND (a = = 1)", "'=' at position 21"),
        ("name = 'x", "never closed at position 8"),
        ("(a = 1", "never closed at position 1$"),
        ("a = 1)", "position 6"),
        ("a = 1 order = 2", "operator at position 7"),
        ("name = '\ud800'", "position 9"),
        ("(" * 10_000, "2,000 characters"),
        ("(" * 21 + "a = 1" + ")" * 21, "20 levels at position 21"),
        ("NOT " * 400 + "a = 1", "20 levels"),
        ("(" * 20 + "a =" + ")" * 20, "position 24"),
        ("(" * 20 + "a" + ", 1)" * 20, "comma .* position 22"),
        ("a IN (" * 20 + "1" + ", 1)" * 20, "bracket in a list at position 12"),
        ("price * 2 > 1", r"unsupported '\*' at position 7"),
        ("S_INTERSECTS(place, POINT(0 0))", "unsupported function S_INTERSECTS"),
        ("cuisine = thai", "single quotes, but found the name thai"),
        ("1 = 1", "expected an attribute"),
        ("wifi", "wifi = true"),
        ("price = NULL", "IS NULL"),
        ("price BETWEEN 1 AND 'z'", "a number and a text"),
        ("name LIKE 1", "pattern"),
        ("CASEI(name) < 'a'", "CASEI"),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_a_bad_filter_is_explained(text, message):
    with pytest.raises(FilterError, match=message):
        parse_filter(text)


# Spaces apart, these are the pieces of a filter.
PIECES = "price name kind category 1 -1 'a' '%' '\\' true null ( ) , = < NOT AND OR IN IS LIKE BETWEEN CASEI ' \" \0"


@settings(max_examples=300)
@given(filters, st.integers(0, 12), st.integers(0, 2), st.lists(st.sampled_from(PIECES.split(" ")), max_size=3))
def test_a_damaged_filter_is_refused_or_answered(text, start, removed, inserted):
    words = text.split(" ")
    words[start : start + removed] = inserted
    with suppress(FilterError):
        assert set(passing(" ".join(words), VENUES)) <= {0, 1, 2, 3}


def test_a_comparison_that_can_never_hold_names_both_types():
    index = index_of([{"attributes": {"price": 1, "size": 1}}, {"attributes": {"size": "big"}}])
    faults = type_faults(parse_filter("price < 'cheap' OR NOT kind = 1"), index)
    assert faults == [
        "price is a number, and cannot be compared with a text",
        "kind is a text, and cannot be compared with a number",
    ]
    assert type_faults(parse_filter("size = 'big' OR size = 1 OR prise = 1 OR price IS NULL"), index) == []


def test_the_names_in_a_filter_are_listed_as_written():
    condition = parse_filter("prise < 2 AND (category IN ('Barr', 'Café') OR NOT kind = 'fod') AND \"a b\" IS NULL")
    assert attributes_in(condition) == {"prise", "a b"}
    assert literals_of(condition, "category") == ["Barr", "Café"]
    assert literals_of(condition, "kind") == ["fod"]


@pytest.mark.parametrize(
    ("part", "exactly", "in_any_case"),
    [
        ("pizza", [1], [0, 1]),
        ("izzb", [], []),
        ("zapi", [], []),
        ("café", [], [2]),
        ("CAFÉ", [2], [2]),
        ("kiosk", [], [3]),
        ("[a]", [4], [4]),
        ("{a}", [], []),
        ("p_zza ex", [1], [1]),
    ],
)
def test_a_part_of_a_name_is_found_whatever_its_bytes(part, exactly, in_any_case):
    names = ["PIZZA", "pizza express", "CAFÉ", "\N{KELVIN SIGN}io\N{LATIN SMALL LETTER LONG S}k", "[a]"]
    venues = [{"name": name} for name in names]
    assert passing(f"name LIKE '%{part}%'", venues) == exactly
    assert passing(f"CASEI(name) LIKE CASEI('%{part}%')", venues) == in_any_case
