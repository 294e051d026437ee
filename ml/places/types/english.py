"""Find the type of an English category. `ml.places.kinds` reads its kind, and the type is sought within that kind."""

from collections.abc import Iterator
from functools import cache, lru_cache

from ml.places import kind_words
from ml.places.kinds import english_key, english_kind, english_words
from ml.places.types.tree import tree
from ml.places.types.words import vocabulary

# Ordinary English words that name a sort of place in some other language.
_FALSE_FRIENDS = """
    modern hall mission party special event conference pavilion gap sonic general other misc unknown none test default
    new old big top main local private public point place spot area location various standard premium basic classic
    bad fort sale pain coin chat fast slot rock boot lager tank most plan stall by torn hut pond dam port
"""
# These say so little that the words before them may name a better type: "Wine Shop".
_VAGUE = ("amenity/restaurant", "amenity/fast_food", "amenity/bar", "leisure/pitch", "building/yes")
_LONGEST_VAGUE_WORD = 8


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
    texts = [*words["names"], *words["terms"], *kind_words.HEADS.values(), kind_words.CUISINES, _FALSE_FRIENDS]
    return frozenset(english_words(" ".join(texts))) - {"de", "di", "da", "do", "du", "del", "la"}


@lru_cache(maxsize=8192)
def looks_english(name: str) -> bool:
    return _known_words().issuperset(english_words(name))


def listed(name: str, table: str) -> list[str]:
    """Look up a whole name in `own` (CARA's table), `names` or `terms`."""
    return _table(table).get(english_key(name), [])


@lru_cache(maxsize=8192)
def read(name: str) -> list[str]:
    """Find the types of a name: by CARA's table, by the source's names, and then by its kind and its words."""
    types = tree()
    if ids := listed(name, "own"):
        return ids[:1]
    kind = english_kind(name)
    if fitting := [id for id in listed(name, "names") if kind in (None, "other", types.kind_name(id))]:
        return fitting[:1]
    if kind and kind != "other":
        return types_within(name, kind) or [f"group/{kind}"]
    if not kind and not looks_english(name):
        return []
    # A short search word, such as "gold", describes a place and does not name one.
    searched = listed(name, "terms") if not kind and len(name.strip()) > _LONGEST_VAGUE_WORD else []
    if len({types.kind_name(id) for id in searched}) == 1 and len(searched) <= 2:
        return searched[:1]
    return types_within(name, "other")


def types_within(name: str, kind: str) -> list[str]:
    """Find the types of a known kind that a name means, by the last phrase in it that names one."""
    types = tree()
    phrases = list(_phrases(english_words(name)))
    named, matched = [], ""
    for phrase in phrases:
        ids = [id for id in _table("names").get(phrase, []) if types.kind_name(id) == kind and id != "group/other"]
        # "Latin American Restaurant" is neither an "American Restaurant" nor "American".
        if ids and phrase not in matched and not (types.is_facet(ids[0]) and phrase.endswith("restaurant")):
            named.append(ids[0])
            matched = phrase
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
