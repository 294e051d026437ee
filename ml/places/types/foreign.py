"""Look up a whole name in the languages other than English, and choose among its meanings."""

from collections import Counter
from functools import lru_cache

from ml.places.types.folding import fold, stem_key
from ml.places.types.tree import tree
from ml.places.types.words import Sense, home_marks, languages, senses, vocabulary

# A search word for more types than this means their common ancestor.
_MOST_TYPES = 4


def choose(found: list[Sense], spoken: tuple[str, ...]) -> str | None:
    """Settle a word's meaning: by the country's languages, then for a home, then by what most languages say."""
    types = tree()
    local = [sense for sense in found if sense.language in spoken]
    found = local or found
    found = [sense for sense in found if sense.own] or found
    if not found:
        return None
    ids = [sense.type for sense in found]
    if homes := [id for id in ids if types.kind_name(id) == "home"]:
        return homes[0]
    votes = Counter(kind for _, kind in {(sense.language, types.kind_name(sense.type)) for sense in found})
    return max(ids, key=lambda id: (votes[types.kind_name(id)], ids.count(id)))


def by_name(folded: str) -> list[Sense]:
    return senses("names", folded.replace(" ", ""))


def by_stem(folded: str) -> list[Sense]:
    """Look up a name in any number or case. Short stems meet by accident, so only CARA's own words may have one."""
    key = stem_key(folded)
    return [sense for sense in senses("stems", key) if len(key) > 4 or (sense.own and len(folded) > 4)]


@lru_cache(maxsize=8192)
def by_search_word(folded: str, among: tuple[str, ...] = ()) -> list[Sense]:
    return [
        Sense(language, id, False)
        for language in among or languages()[1:]
        for id in vocabulary(language)["terms"].get(folded, ())
    ]


def agreed_search_word(folded: str, spoken: tuple[str, ...]) -> str | None:
    """Find the type of a search word whose types are mostly of one kind. "Travel" fits too many kinds to mean any."""
    types = tree()
    found = by_search_word(folded)
    found = [sense for sense in found if sense.language in spoken] or found
    # A word that is part of a type's name is more than a hint of it.
    labelled = [sense for sense in found if folded in fold(vocabulary(sense.language)["labels"].get(sense.type, ""))]
    found = labelled + homes_among(found) if labelled else found
    if not found:
        return None
    votes = Counter(types.kind_name(sense.type) for sense in found)
    kind = "home" if votes["home"] * 3 >= len(found) else votes.most_common(1)[0][0]
    if kind != "home" and votes[kind] * 2 <= len(found):
        return None
    ids = [sense.type for sense in found if types.kind_name(sense.type) == kind]
    if len(set(ids)) <= _MOST_TYPES:
        return max(ids, key=ids.count)
    return next(id for id in types.lineage(ids[0]) if all(id in types.lineage(other) for other in ids))


def mentions_home(folded: str) -> bool:
    """Tell whether any word is one of CARA's own for a home, wherever it stands: "Mi casa nueva"."""
    found = (sense for word in folded.split() if len(word) > 3 or not word.isascii() for sense in by_name(word))
    return any(sense.own for sense in homes_among(list(found)))


def has_home_mark(folded: str) -> bool:
    return any(mark in folded for mark in home_marks())


def homes_among(found: list[Sense]) -> list[Sense]:
    return [sense for sense in found if tree().kind_name(sense.type) == "home"]
