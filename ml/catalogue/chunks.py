"""The postings of a run of consecutive venues, by field. An edit copies only those that it changes."""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from ml.arrays import Array, run_starts
from ml.catalogue.names import name_keys, name_words
from ml.catalogue.postings import Postings
from ml.catalogue.text import match_key, words_of
from ml.catalogue.values import BOOLEAN, NUMBER, TEXT, as_float

# A chunk is never changed once it is made, and has no empty postings.
Chunk: TypeAlias = Mapping[str, Postings]
Pairs: TypeAlias = tuple[list[Any], list[int]]

# An attribute has a field for each type, named "TYPE:NAME". The other fields have no colon.
NAME = "name"
CATEGORY = "category"
# Each of a venue's names, whole, without its spaces and punctuation.
NAME_KEYS = "name keys"
# The words of its names; of its categories and cuisines; and of its description and other text attributes.
NAME_WORDS = "name words"
SORT_WORDS = "sort words"
OTHER_WORDS = "other words"
# This field lists the fields that each venue has, so that an edit need not search thousands of sparse ones.
FIELDS = "fields"
CUISINE_ATTRIBUTES = ("cuisine", "cuisines")
# An attribute with such a value is a flag. The value says nothing without the attribute's name, so it is not a word.
FLAGS = frozenset(["yes", "no", "true", "false", "only", "limited"])


def field_of(attribute: str, type_: str) -> str:
    return f"{type_}:{attribute}"


def edited_chunk(chunk: Chunk, offsets: Array, columns: Mapping[str, Sequence[Any]]) -> Chunk:
    """Return a chunk with the venues at these offsets replaced or added."""
    added = _chunk_of(offsets.tolist(), columns)
    if not chunk:
        return added
    result = dict(chunk)
    for field in {FIELDS, *added, *chunk[FIELDS].of_venues(offsets).values}:
        old = chunk.get(field)
        new = added.get(field)
        if old is None:
            result[field] = added[field]
        elif new is None:
            result[field] = old.without(offsets)
        elif not new.same_as(old.of_venues(offsets)):
            result[field] = old.without(offsets).merged(new)
        if not len(result[field].values):
            del result[field]
    return result


def _chunk_of(offsets: list[int], columns: Mapping[str, Sequence[Any]]) -> Chunk:
    names = _pairs(columns["name"], offsets)
    categories = _pairs(columns["categories"], offsets)
    attributes = _attribute_pairs(columns["attributes"], offsets)
    # Several names in one language are parted by semicolons, as in OpenStreetMap.
    other_names = _pairs([";".join(each.values()).split(";") if each else None for each in columns["names"]], offsets)
    sorts = [categories]
    texts = [_pairs(columns["description"], offsets)]
    for field, pairs in attributes.items():
        type_, _, attribute = field.partition(":")
        if type_ == TEXT:
            (sorts if attribute.lower() in CUISINE_ATTRIBUTES else texts).append(pairs)
    fields: dict[str, tuple[list[Any], list[int] | Array]] = {
        **attributes,
        NAME: names,
        CATEGORY: (list(map(match_key, categories[0])), categories[1]),
        NAME_KEYS: _word_pairs([names, other_names], name_keys),
        NAME_WORDS: _word_pairs([names, other_names], name_words),
        SORT_WORDS: _word_pairs(sorts, words_of),
        OTHER_WORDS: _word_pairs(texts, _words_unless_flag),
    }
    chunk = {field: Postings.of(*pairs) for field, pairs in fields.items() if pairs[0]}
    if chunk:
        chunk[FIELDS] = _fields_held(chunk)
    return chunk


def _pairs(column: Sequence[Any], offsets: list[int]) -> Pairs:
    """Flatten a column of texts, lists of texts and None into values and the offsets of their venues."""
    values: list[str] = []
    venues: list[int] = []
    for offset, value in zip(offsets, column, strict=True):
        if value is not None:
            members = [value] if isinstance(value, str) else value
            values += members
            venues += [offset] * len(members)
    return values, venues


def _attribute_pairs(column: Sequence[Mapping[str, Any] | None], offsets: list[int]) -> dict[str, Pairs]:
    # Values are grouped by Python type first, so that a field's name is not built anew for every value.
    by_class: dict[tuple[str, type], Pairs] = defaultdict(lambda: ([], []))
    for offset, attributes in zip(offsets, column, strict=True):
        for name, value in (attributes or {}).items():
            values, venues = by_class[name, type(value)]
            values.append(value)
            venues.append(offset)

    by_field: dict[str, Pairs] = defaultdict(lambda: ([], []))
    for (name, class_), (values, venues) in by_class.items():
        if issubclass(class_, int | float):
            type_ = BOOLEAN if class_ is bool else NUMBER
            # NaN has no place in an order, and SQL takes it for null.
            venues = [venue for venue, value in zip(venues, values, strict=True) if value == value]
            values = [as_float(value) for value in values if value == value]
        else:
            type_ = TEXT
            values, venues = (values, venues) if class_ is str else _pairs(values, venues)
        all_values, all_venues = by_field[sys.intern(field_of(name, type_))]
        all_values += values
        all_venues += venues
    return by_field


def _words_unless_flag(text: str) -> list[str]:
    return [] if text.lower() in FLAGS else words_of(text)


def _word_pairs(sources: list[Pairs], split: Callable[[str], list[str]]) -> tuple[list[str], Array]:
    texts = list(chain.from_iterable(values for values, _ in sources))
    venues = np.fromiter(chain.from_iterable(venues for _, venues in sources), np.int64, len(texts))
    known = {text: tuple(split(text)) for text in set(texts)}
    words = list(map(known.__getitem__, texts))
    return list(chain.from_iterable(words)), venues.repeat(np.fromiter(map(len, words), np.intp, len(words)))


def _fields_held(chunk: Chunk) -> Postings:
    fields = sorted(chunk)
    holders = [_distinct(chunk[field].offsets) for field in fields]
    bounds = np.cumsum([0, *map(len, holders)], dtype=np.int32)
    return Postings(np.array(fields, object), bounds, np.concatenate(holders))


def _distinct(offsets: Array) -> Array:
    ordered = np.sort(offsets)
    return ordered[run_starts(ordered)]
