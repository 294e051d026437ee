"""Telling a caller of a name that matches nothing, and why a list is empty."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice

from ml.catalogue.catalogue import Catalogue
from ml.catalogue.conditions import Condition, attributes_in
from ml.catalogue.matching import literals_of
from ml.catalogue.text import match_key
from ml.places.kinds import KINDS
from ml.recommend.select import Filters, narrow
from ml.serving.scorer import Request

# Finding the nearest name takes a while, and ten typos are enough to go on with.
MOST_WARNINGS = 10
PROPERTIES = ("name", "category", "kind")


def suggestion(name: str, known: Iterable[str]) -> str:
    """End a sentence about an unknown name, with the closest known one if there is any."""
    spellings = {other.casefold(): other for other in known}
    close = get_close_matches(name.casefold()[:60], spellings, 1, cutoff=0.5)
    return f": did you mean {spellings[close[0]]!r}?" if close else "."


def unknown_names(catalogue: Catalogue, categories: Sequence[str], conditions: Sequence[Condition]) -> list[str]:
    return list(islice(_unknown_names(catalogue, categories, conditions), MOST_WARNINGS))


def _unknown_names(catalogue: Catalogue, categories: Sequence[str], conditions: Sequence[Condition]) -> Iterator[str]:
    compared = [name for condition in conditions for name in literals_of(condition, "category")]
    for name in dict.fromkeys([*categories, *compared]):
        if match_key(name) not in catalogue.category_counts:
            spellings = (spelling for spelling, _ in catalogue.category_counts.values())
            yield f"No active venue has the category {name!r}{suggestion(name, spellings)}"
    for condition in conditions:
        known = catalogue.terms.attribute_names()
        for name in sorted(attributes_in(condition)):
            if name not in known and name not in PROPERTIES:
                yield f"No venue has the attribute {name!r}{suggestion(name, [*known, *PROPERTIES])}"
        for name in literals_of(condition, "kind"):
            if name not in KINDS:
                yield f"No kind is called {name!r}{suggestion(name, KINDS)}"


def why_empty(catalogue: Catalogue, request: Request, filters: Filters, offset: int) -> str:
    left = 0
    for parameter, eligible in narrow(catalogue, request, filters):
        if eligible.any():
            left = int(eligible.sum())
        elif not parameter:
            return "The list is empty: no venue is active and open to this user. Store some with PUT /venues/{id}."
        elif parameter == "kind" and not catalogue.category_counts:
            return "The list is empty: no venue has a category to tell its kind by. Add categories, or drop `kind`."
        else:
            return f"The list is empty: `{parameter}` rules out the last {_venues(left)} that the other filters left."
    if offset:
        return f"The list is empty: `offset` skips all of the {_venues(left)} that qualify."
    return f"The list is empty: none of the {_venues(left)} that qualify would be open on arrival."


def _venues(count: int) -> str:
    return "venue" if count == 1 else f"{count:,} venues"
