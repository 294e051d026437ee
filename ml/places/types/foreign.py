"""Find the type of a category in a language other than English: by its name, its head word or a search word."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ml.places.types import english
from ml.places.types.folding import stem_key
from ml.places.types.tree import tree
from ml.places.types.words import Sense, languages, senses, vocabulary

# Where a phrase has its head. The Slavic languages have it at either end: "Магазин одежды", "Книжный магазин".
_HEAD_LAST = {"de", "nl", "sv", "da", "no", "fi", "hu", "et", "is", "tr", "ja", "ko", "zh-CN", "zh-TW", "zh-HK"}
_HEAD_LAST |= {"hi", "bn", "eu", "lt", "lv"}
_EITHER_END = {"ru", "uk", "pl", "cs", "sk", "bg", "hr", "sr", "sl", "mk", "el"}
# After one of these the head has passed, whatever the language: "Geschäft für Sport".
LINKS = frozenset("de del di da do dos das du des della dei per para pour fur voor van cu dla с для".split())  # noqa: RUF001, SIM905
# The kinds that the rest of a name may give to a head that says little: "Maison de thé" is a tea room.
_PUBLIC = ("food", "drink", "culture", "shop", "sport", "lodging", "other")
_OPEN_HEADS = {"group/home": _PUBLIC, "group/shop": ("shop", "food", "drink"), "group/other": None}


class _Head(NamedTuple):
    found: list[Sense]
    rest: str
    is_open: bool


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


def by_search_word(folded: str, among: tuple[str, ...] = ()) -> list[Sense]:
    return [
        Sense(language, id, False)
        for language in among or languages()[1:]
        for id in vocabulary(language)["terms"].get(folded, ())
    ]


def by_head(folded: str, spoken: tuple[str, ...], whole_words: bool = False) -> list[str]:
    """Read a name by its head word, and let the rest of it narrow that down."""
    heads = [head for head in _heads(folded, whole_words) if head.found]
    local = [head for head in heads if any(sense.language in spoken for sense in head.found)]
    if not heads:
        return []
    types = tree()
    head = (local or heads)[0]
    id = choose(head.found, spoken)
    assert id is not None
    kind = types.kind_name(id)
    among = tuple(dict.fromkeys(sense.language for sense in head.found))
    named, searched = _described(head.rest, among)
    if head.is_open:
        allowed = _OPEN_HEADS.get(id, (kind,))
        # A search word is too weak a reason to make a home public.
        for other in named if kind == "home" else named + searched:
            if allowed is None or types.kind_name(other) in allowed:
                return [_shop_for(other, searched) if kind == "shop" else other]
        return [id]
    if kind == "food" or id == "amenity/bar":
        facets = [other for other in named if types.is_facet(other) and types.served_at[other] != "amenity/cafe"]
        if facets:
            return [facets[0], id] if kind == "food" else facets[:1]
    return [next((other for other in named + searched if id in types.lineage(other)), id)]


def _shop_for(id: str, searched: list[str]) -> str:
    """Prefer the shop that sells a drink to the cuisine of that name."""
    types = tree()
    if types.served_at.get(id) == "amenity/cafe":
        return next((other for other in searched if types.kind_name(other) == "shop"), id)
    return id


def _heads(folded: str, whole_words: bool) -> Iterator[_Head]:
    """Yield the readings of a name as a head and the rest: whole words first, and long heads before short."""
    words = folded.split()
    linked = next((position for position, word in enumerate(words) if position and word in LINKS), None)
    for length in range(min(len(words) - 1, 4), 0, -1):
        yield from _reading(words[:length], words[length:], last=False, any_language=length == linked)
        if linked is None:
            yield from _reading(words[-length:], words[:-length], last=True)
    if whole_words:
        return
    text = words[(linked or 0) - 1]
    others = [word for word in words if word != text]
    # In an alphabet, a short ending is seldom a word.
    shortest = 1 if text[-1] > "\u2e80" else 3
    for start in range(1 if shortest == 1 else 2, len(text) - shortest + 1):
        yield from _reading([text[start:]], [*others, text[:start]], last=True, compound=True)
    if "\u0e00" < words[0][0] < "\u0e80":
        # Thai has its head first, and no spaces.
        for end in range(len(words[0]) - 1, 2, -1):
            yield from _reading([words[0][:end]], [words[0][end:], *words[1:]], last=False)


def _reading(
    head: list[str], rest: list[str], last: bool, any_language: bool = False, compound: bool = False
) -> Iterator[_Head]:
    text = " ".join(head)

    def fits(sense: Sense) -> bool:
        if compound:
            return sense.language in _HEAD_LAST and (sense.own or len(text) > 4 or not text.isascii())
        return any_language or sense.language in _EITHER_END or (sense.language in _HEAD_LAST) == last

    if found := [sense for sense in senses("heads", "".join(head)) if fits(sense)]:
        yield _Head(found, " ".join(rest), is_open=True)
    elif found := [sense for sense in by_name(text) if fits(sense)] or [
        sense for sense in by_stem(text) if fits(sense) and (sense.own or not compound)
    ]:
        # A cuisine is an adjective, and so is not the head: "Итальянский ресторан".
        if places := [sense for sense in found if not tree().is_facet(sense.type)]:
            yield _Head(places, " ".join(rest), is_open=False)


def _described(rest: str, among: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """List the types that the words beside a head name, and those for which they are search words."""
    words = [word for word in rest.split() if word not in LINKS]
    # German and Nordic compounds join their parts with an s or an n.
    phrases = [" ".join(words), *words, *(word[:-1] for word in words if len(word) > 4 and word[-1] in "sn")]
    named, searched = [], []
    for phrase in dict.fromkeys(phrases):
        found = by_name(phrase) + senses("stems", stem_key(phrase))
        named += [sense.type for sense in sorted(found, key=lambda sense: not sense.own) if sense.language in among]
        searched += [sense.type for sense in by_search_word(phrase, among)]
        searched += english.listed(phrase, "names") if len(phrase) > 3 else []
    return named, searched


def is_head(word: str) -> bool:
    """Tell whether a word is one of CARA's own heads in a language that may put its head first."""
    found = senses("heads", word) + by_name(word)
    return any(sense.own and sense.language not in _HEAD_LAST for sense in found)
