"""Which venues a filter lets through, by SQL's logic of true, false and null."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

import numpy as np

from ml.arrays import Array
from ml.budget import check_budget
from ml.catalogue.chunks import field_of
from ml.catalogue.conditions import BUILT_IN, And, Condition, IsNull, Like, Not, Or, Test, Within, leaves_of
from ml.catalogue.index import VenueIndex
from ml.catalogue.postings import Postings
from ml.catalogue.scans import Scan
from ml.catalogue.text import match_key
from ml.catalogue.values import EVERYTHING, TEXT, TYPES, Span, starting_with
from ml.places.kinds import KINDS

# This index has one stand-in venue for each kind, so that a kind can be tested like any other text.
_KINDS = VenueIndex(len(KINDS), chunks=({"kind": Postings.of(KINDS, range(len(KINDS)))},), fields=frozenset(["kind"]))
# An escaped character, a run of %, or any one character.
_PIECE = re.compile(r"\\.|%+|.", re.DOTALL)
# Each byte costs a pass over all texts, and this many leave few of them.
NEEDLE_BYTES = 4


def matching(condition: Condition, index: VenueIndex, kind: Array) -> Array:
    """The mask of the venues for which the condition is true. `kind` has each venue's position in KINDS."""
    return _where(condition, True, index, kind)


def type_faults(condition: Condition, index: VenueIndex) -> list[str]:
    """The comparisons that are null for every venue, because no venue has a value of that type."""
    faults = []
    for test in leaves_of(condition):
        held = [type_ for type_ in TYPES if field_of(test.name, type_) in index.fields]
        held = [TEXT] if test.name in BUILT_IN else held
        if held and not isinstance(test, IsNull) and test.type not in held:
            faults.append(f"{test.name} is a {' or a '.join(held)}, and cannot be compared with a {test.type}")
    return list(dict.fromkeys(faults))


def literals_of(condition: Condition, name: str) -> list[str]:
    """The texts that a property is compared with by =, <> or IN."""
    tests = [test for test in leaves_of(condition) if test.name == name and not isinstance(test, IsNull)]
    return list(dict.fromkeys(value for test in tests for value in test.literals if isinstance(value, str)))


def _where(condition: Condition, truth: bool, index: VenueIndex, kind: Array) -> Array:
    """A fresh mask of where the condition is true, or of where it is false. Null is neither."""
    if isinstance(condition, Not):
        return _where(condition.part, not truth, index, kind)
    if isinstance(condition, And | Or):
        needs_all = isinstance(condition, And) == truth
        combine = np.logical_and if needs_all else np.logical_or
        mask = np.full(len(index), needs_all)
        for part in condition.parts:
            combine(mask, _where(part, truth, index, kind), out=mask)
        return mask
    if condition.name != "kind":
        return _tested(condition, truth, index)
    mask = np.zeros(len(index), bool)
    for position in _tested(condition, truth, _KINDS).nonzero()[0].tolist():
        mask |= kind == position
    return mask


def _tested(test: Test, truth: bool, index: VenueIndex) -> Array:
    check_budget()
    fields = fields_of(test)
    if isinstance(test, IsNull):
        known = index.holding(fields, [EVERYTHING])
        return ~known if truth else known
    passed = index.holding(fields, test.spans) if isinstance(test, Within) else _like(test, index)
    return passed if truth else passed ^ index.holding(fields, [EVERYTHING])


def fields_of(test: Test) -> list[str]:
    types = TYPES if isinstance(test, IsNull) else (test.type,)
    if test.name in BUILT_IN:
        return [test.name] if TEXT in types else []
    return [field_of(test.name, type_) for type_ in types]


def _like(test: Like, index: VenueIndex) -> Array:
    [field] = fields_of(test)
    lookup = lookup_of(test)
    return index.holding_pattern(field, lookup) if isinstance(lookup, Scan) else index.holding([field], [lookup])


@lru_cache(maxsize=4_096)
def lookup_of(test: Like) -> Scan | Span:
    """Give the span of the texts that match, if the pattern is a plain prefix, and else the scan that finds them."""
    is_category = test.name == "category"
    ignore_case = test.ignore_case and not is_category
    patterns = [list(_pieces(pattern, is_category)) for pattern in test.patterns]
    prefix = "" if ignore_case or len(patterns) > 1 else _prefix(patterns[0])
    if patterns == [[*prefix, ".*"]]:
        return starting_with(prefix)
    expression = ("(?si)" if ignore_case else "(?s)") + "|".join(map(_expression, patterns))
    needle = _needle(patterns[0], ignore_case) if len(patterns) == 1 else b""
    return Scan(starting_with(prefix) if prefix else EVERYTHING, expression, needle, sum(map(_gaps, patterns)))


def _gaps(pieces: list[str]) -> int:
    floating = pieces[pieces.index(".*") :] if ".*" in pieces else []
    return sum(len(piece) > 1 and piece != ".*" for piece in floating)


def _pieces(pattern: str, is_category: bool) -> Iterator[str]:
    """Split a LIKE pattern into single literal characters, and longer pieces that are RE2 wildcards."""
    for piece in _PIECE.findall(pattern):
        if piece[0] == "%":
            yield ".*"
        elif piece == "_":
            # In a category it may also be the spacing that matching ignores, as in 'fast_food%'.
            yield ".?" if is_category else "(?:.)"
        else:
            yield from match_key(piece[-1]) if is_category else piece[-1]


def _prefix(pieces: list[str]) -> str:
    end = next((place for place, piece in enumerate(pieces) if len(piece) > 1), len(pieces))
    return "".join(pieces[:end])


def _needle(pieces: list[str], ignore_case: bool) -> bytes:
    """Find bytes that every match has, up to ASCII case: the start of the pattern's longest literal run."""

    def is_plain(piece: str) -> bool:
        # RE2 also takes the Kelvin sign for a k, and the long s for an s.
        return len(piece) == 1 and not (ignore_case and (not piece.isascii() or piece in "kKsS"))

    runs = ("".join(run) for plain, run in groupby(pieces, is_plain) if plain)
    return max(runs, key=len, default="").encode()[:NEEDLE_BYTES]


def _expression(pieces: list[str]) -> str:
    """Write pieces as an RE2 expression. Literals become code points, so none can have a special meaning."""
    body = "".join(piece if len(piece) > 1 else rf"\x{{{ord(piece):x}}}" for piece in pieces)
    # A wildcard at either end is dropped, so that RE2 can skip to the first character and stop at the last.
    return rf"\A{body}\z".removeprefix(r"\A.*").removesuffix(r".*\z")
