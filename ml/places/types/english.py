"""Find the type of an English category. `ml.places.kinds` reads its kind, and the type is sought within that kind."""

from collections.abc import Iterator
from functools import cache

from ml.places.kinds import english_key, english_words
from ml.places.types.tree import tree
from ml.places.types.words import vocabulary

# Ordinary English words that name a sort of place in some other language.
_FALSE_FRIENDS = """
    modern hall mission party special event conference pavilion gap sonic general other misc unknown none test default
    new old big top main local private public point place spot area location various standard premium basic classic
    bad fort sale pain coin chat fast slot rock boot lager tank most plan stall by torn hut pond dam port bod rad kino
"""
# These say so little that the words before them may name a better type: "Wine Shop".
_VAGUE = ("amenity/restaurant", "amenity/fast_food", "amenity/bar", "leisure/pitch", "building/yes")


@cache
def _table(name: str) -> dict[str, list[str]]:
    words = vocabulary("en")
    phrases = {phrase: words["names"][phrase] for phrase in words["own"]} if name == "own" else words[name]
    table: dict[str, list[str]] = {}
    for phrase, ids in phrases.items():
        table.setdefault(english_key(phrase), []).extend(ids)
    return table


@cache
def _known_words() -> frozenset[str]:
    words = vocabulary("en")
    # The source's English search words include foreign ones, but those mean the same at home.
    return frozenset(english_words(" ".join([*words["names"], *words["terms"], _FALSE_FRIENDS])))


def looks_english(name: str) -> bool:
    return _known_words().issuperset(english_words(name))


def listed(name: str, table: str) -> list[str]:
    """Look up a whole name in `own` (CARA's table), `names` or `terms`."""
    return _table(table).get(english_key(name), [])


def types_within(name: str, kind: str) -> list[str]:
    """Find the types of a known kind that a name means, by the last phrase in it that names one."""
    types = tree()
    phrases = list(_phrases(english_words(name)))
    named = [
        id
        for phrase in phrases
        for id in [id for id in _table("names").get(phrase, []) if types.kind_name(id) == kind][:1]
    ]
    facets = [id for id in reversed(named) if types.is_facet(id)]
    places = [id for id in named if not types.is_facet(id)]
    if kind == "shop":
        # The source names most shops with one of these endings, and a category may have the other or neither.
        shops = (_table("names").get(phrase + ending, []) for phrase in phrases for ending in ("store", "shop"))
        places += [id for ids in shops for id in ids if types.kind_name(id) == kind]
    if not facets and all(id.startswith("group/") for id in places) and kind not in ("other", "work"):
        fitting = ([id for id in _table("terms").get(phrase, []) if types.kind_name(id) == kind] for phrase in phrases)
        places += [ids[0] for ids in fitting if len(ids) == 1]
    if not places:
        return facets
    head = places[0]
    if head.startswith("group/") or head in _VAGUE:
        head = next((id for id in places if head in types.lineage(id)[1:]), head)
    return [*facets, head]


def _phrases(words: list[str]) -> Iterator[str]:
    """Yield every run of up to five words: those that end last come first, and of those the longest."""
    for end in range(len(words), 0, -1):
        for start in range(max(0, end - 5), end):
            yield "".join(words[start:end])
