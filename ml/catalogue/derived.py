"""What follows from a venue's categories, unless it was given: its kind, and whether it is private."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from ml.catalogue.text import match_key
from ml.places.kinds import kind_of

# An operator's kinds for categories, by `match_key`.
Corrections = Mapping[str, str]


def categories_of(category: str | None, categories: Sequence[str] | None) -> tuple[str, ...]:
    """List a venue's categories. `category`, if given, replaces the first of `categories`."""
    return (category, *(categories or ())[1:]) if category else tuple(categories or ())


def derive_kind(categories: Sequence[str], corrections: Corrections) -> str:
    """Derive a venue's kind from its categories.

    If any of them is a home, so is the venue. Otherwise a corrected category decides, or else the first known one.
    """
    read = [_read(category) for category in categories]
    kinds = [corrections.get(key, kind) for key, kind in read]
    if "home" in kinds:
        return "home"
    corrected = [corrections[key] for key, _ in read if key in corrections]
    return next(iter(corrected + [kind for kind in kinds if kind != "other"]), "other")


def with_derived(venue: Mapping[str, Any], corrections: Corrections) -> dict[str, Any]:
    """Fill in a stored venue's derived fields, as callers see them."""
    categories = categories_of(venue["category"], venue["categories"])
    kind = venue["kind"] or derive_kind(categories, corrections)
    private = kind == "home" if venue["private"] is None else venue["private"]
    derived = {"categories": list(categories), "kind": kind, "private": private}
    return {**venue, **derived, "attributes": venue["attributes"] or {}}


@lru_cache(maxsize=50_000)
def _read(category: str) -> tuple[str, str]:
    return match_key(category), kind_of(category)
