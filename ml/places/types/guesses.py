"""Guess at a foreign name that has no known head: by any of its words, by a word for an owner, or by its ending."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ml.places.types import english
from ml.places.types.foreign import by_name, choose, homes_among
from ml.places.types.tree import tree
from ml.places.types.words import Sense, senses

# Each is an inflected ending and the listed word's: Romance plurals, Turkish possessives and Russian plurals.
_CHANGES = """
    s> es> ns>m oes>ao ais>al eis>el aux>al x> hi>o he>a i>o i>e e>a en>
    si> su> i> u> gi>k gu>k lari> leri> lar> ler> ые>ая ие>ая ы> ы>а и>я и>а
"""  # noqa: RUF001
_INFLECTIONS = [change.split(">") for change in _CHANGES.split()]
_SELLER = re.compile(r"(\w{3,}?)t?[ae]ri[ae]s?")
_SHORTEST_WORD = 4
_LONGEST_ENDING = 10


def guess(folded: str, spoken: tuple[str, ...]) -> list[str]:
    """Find a type by CARA's own words alone, because the source's words meet unknown ones by accident."""
    words = folded.split()
    is_english = english.looks_english(folded)
    if is_english and (not spoken or "en" in spoken):
        return []

    def usable(found: list[Sense]) -> list[Sense]:
        local = [sense for sense in found if sense.own and sense.language in spoken]
        abroad = not folded.isascii() or (not spoken and len(words) > 1)
        return local or [sense for sense in found if sense.own and abroad]

    named = [found for word in words for form in _forms(word) if (found := usable(by_name(form)))]
    homes = [home for found in named if (home := homes_among(found))]
    # "Mi oficina" is an office, but "Donde mi abuela" names no sort of place and so is a home.
    owners = [usable(senses("owners", part)) for word in words for part in (word, *_parts(word))]
    shops = [usable(senses("heads", form)) for word in words for form in _forms(word)]
    shops = [[sense for sense in found if sense.type == "group/shop"] for found in shops]
    inside = [usable(by_name(part)) for word in words for part in _parts(word)]
    endings = [usable(senses("endings", ending)) for word in words for ending in _endings(word) if not is_english]
    dishes = [_dishes_sold(word, spoken) for word in words if not is_english]
    for found in (*homes, *named, *shops, *owners, *dishes, *endings, *inside):
        if meant := choose(found, spoken):
            return [meant]
    return []


def _dishes_sold(word: str, spoken: tuple[str, ...]) -> list[Sense]:
    """Find the dish or drink before a Romance ending for its seller, as in "Empanadería"."""
    seller = _SELLER.fullmatch(word)
    if not seller:
        return []
    bases = [seller[1] + ending for ending in ("", "a", "e", "o", "as", "es", "os")]
    found = [sense for base in bases for sense in by_name(base) if sense.language in spoken]
    # Many dishes keep their English names abroad.
    found += [Sense("en", id, False) for base in bases if spoken for id in english.listed(base, "names")]
    return [sense for sense in found if tree().kind_name(sense.type) in ("food", "drink")]


@lru_cache(maxsize=8192)
def _forms(word: str) -> list[str]:
    """List a word and the forms of which it may be an inflection."""
    forms = [word, *(word.removesuffix(ending) + base for ending, base in _INFLECTIONS if word.endswith(ending))]
    return [form for form in forms if len(form) >= _SHORTEST_WORD or not form.isascii()]


def _parts(word: str) -> Iterator[str]:
    """Yield the runs within a word of a script that has no spaces, the longest first and of those the last."""
    if word[-1] > "\u2e80" or "\u0e00" < word[-1] < "\u0e80":
        for length in range(min(len(word) - 1, 8), 1 if word[-1] > "\u2e80" else 3, -1):
            yield from (word[start : start + length] for start in range(len(word) - length, -1, -1))


def _endings(word: str) -> list[str]:
    shortest_stem = 1 if word[-1] > "\u2e80" else 3
    return [word[start:] for start in range(max(shortest_stem, len(word) - _LONGEST_ENDING), len(word))]
