"""Read a name in a language other than English by its head: the word or ending that says what the place is."""

from collections.abc import Iterator
from typing import NamedTuple

from ml.places.types import english
from ml.places.types.folding import stem_key
from ml.places.types.foreign import by_name, by_search_word, by_stem, choose
from ml.places.types.tree import tree
from ml.places.types.words import Sense, senses

# Where a phrase has its head. The Slavic languages have it at either end: "Магазин одежды", "Книжный магазин".
_HEAD_LAST = {"de", "nl", "sv", "da", "no", "fi", "hu", "et", "is", "tr", "ja", "ko", "zh-CN", "zh-TW", "zh-HK"}
_HEAD_LAST |= {"hi", "bn", "eu", "lt", "lv"}
_EITHER_END = {"ru", "uk", "pl", "cs", "sk", "bg", "hr", "sr", "sl", "mk", "el"}
# After one of these the head has passed, whatever the language: "Geschäft für Sport".
_LINKS = frozenset("de del di da do dos das du des della dei per para pour fur voor van cu dla с для".split())  # noqa: RUF001, SIM905
# The kinds that the rest of a name may give to a head that says little: "Maison de thé" is a tea room.
_PUBLIC = ("food", "drink", "culture", "shop", "sport", "lodging", "other")
_OPEN_HEADS = {"group/home": _PUBLIC, "group/shop": ("shop", "food", "drink"), "group/other": None}


class _Head(NamedTuple):
    found: list[Sense]
    rest: str
    is_open: bool


def by_head(folded: str, spoken: tuple[str, ...], whole_words: bool = False) -> list[str]:
    """Read a name by its head, and let the rest narrow that down. With `whole_words`, no word is a compound."""
    heads = [head for head in _heads(folded, whole_words) if head.found]
    local = [head for head in heads if any(sense.language in spoken for sense in head.found)]
    types = tree()
    if not heads:
        # A cuisine may be all that is understood: "Pizzería napolitana".
        found = [sense for word in folded.split() if len(word) > 4 for sense in by_name(word)]
        return [sense.type for sense in found if types.is_facet(sense.type)][:1]
    heads = local or heads
    # "焼肉店" ends in the word for a butcher, but is a yakiniku shop: a reading that explains all of it is better.
    explained = (head for head in heads if any(sense.own for sense in by_name(head.rest)))
    head = heads[0] if heads[0].found[0].own else next(explained, heads[0])
    id = choose(head.found, spoken)
    assert id is not None
    kind = types.kind_name(id)
    among = tuple(dict.fromkeys(sense.language for sense in head.found))
    among = tuple(language for language in among if language in spoken) or among
    described = _described(head.rest, among)
    named = [other for other, is_name in described if is_name]
    searched = [other for other, is_name in described if not is_name]
    if head.is_open:
        allowed = _OPEN_HEADS.get(id, (kind,))
        for other, is_name in described:
            # A search word is too weak a reason to make a home public, or a shop a restaurant.
            strong = is_name or kind == "other" or kind == types.kind_name(other)
            if strong and (allowed is None or types.kind_name(other) in allowed):
                return [_shop_for(other, searched) if kind == "shop" else other]
        return [id]
    if kind == "food" or id == "amenity/bar":
        facets = [other for other in named if types.is_facet(other) and types.served_at[other] != "amenity/cafe"]
        if facets:
            return [facets[0], id] if kind == "food" else facets[:1]
    # A dance school and a French ski station are places for sport.
    sports = [other for other in named + searched[:1] if types.kind_name(other) == "sport"]
    if sports and id in ("amenity/school", "public_transport/station"):
        return sports[:1]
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
    linked = next((position for position, word in enumerate(words) if position and word in _LINKS), None)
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

    # An English word is a foreign head only if spelled just so, and a home only if CARA lists it as one.
    is_english = text.isascii() and not (any_language or compound) and english.looks_english(text)

    def fits(sense: Sense) -> bool:
        if is_english and not sense.own and tree().kind_name(sense.type) == "home":
            return False
        if compound:
            return sense.language in _HEAD_LAST and (sense.own or len(text) > 4 or not text.isascii())
        return any_language or sense.language in _EITHER_END or (sense.language in _HEAD_LAST) == last

    if found := [sense for sense in senses("heads", "".join(head)) if fits(sense)]:
        yield _Head(found, " ".join(rest), is_open=True)
        return
    found = [sense for sense in by_name(text) if fits(sense)]
    if not found and not is_english:
        found = [sense for sense in by_stem(text) if fits(sense) and (sense.own or not compound)]
    # The source's cuisines are adjectives, and so are not the head: "Итальянский ресторан".
    places = [sense for sense in found if sense.own or not tree().is_facet(sense.type)]
    yield _Head(places, " ".join(rest), is_open=False)


def _described(rest: str, among: tuple[str, ...]) -> list[tuple[str, bool]]:
    """List the types that the words beside a head suggest, and whether by a name or only by a search word."""
    words = [word for word in rest.split() if word not in _LINKS]
    # German and Nordic compounds join their parts with an s or an n.
    phrases = [" ".join(words), *words, *(word[:-1] for word in words if len(word) > 4 and word[-1] in "sn")]
    described: list[tuple[str, bool]] = []
    for phrase in dict.fromkeys(phrases):
        # Many languages borrow the English names of sports, and in a few "golf" is also a bay.
        borrowed = english.listed(phrase, "names") if len(phrase) > 3 else []
        described += [(id, False) for id in borrowed if tree().kind_name(id) == "sport"]
        described += _names_among(by_name(phrase), among)
        described += [(id, False) for id in borrowed]
        described += _names_among(senses("stems", stem_key(phrase)), among)
        described += [(sense.type, False) for sense in by_search_word(phrase, among)]
    return described


def _names_among(found: list[Sense], among: tuple[str, ...]) -> list[tuple[str, bool]]:
    return [(sense.type, True) for sense in sorted(found, key=lambda sense: not sense.own) if sense.language in among]


def starts_with_head(folded: str) -> bool:
    """Tell "Magasin de sport" and "Toko Pizza" from "Zydeco Bar", all of which end in an English word."""
    first, *others = folded.split()
    if not _LINKS.isdisjoint(others[:-1]):
        return True
    found = senses("heads", first) + by_name(first)
    return any(sense.own and sense.language not in _HEAD_LAST for sense in found) and not english.looks_english(first)
