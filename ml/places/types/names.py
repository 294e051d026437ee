"""Read one name, by deciding whether `english` or `foreign` should have the last word on it."""

import re

from ml.places.kinds import english_kind
from ml.places.types import english, foreign, guesses, heads
from ml.places.types.folding import fold
from ml.places.types.tree import tree

_ASIDE = re.compile(r"[(\uff08]([^()]*)[)\uff09]")
_ALTERNATIVES = re.compile(r"[/,;|&\u30fb\u3001\uff0f]| (?:y|e|et|und|en|och|og|ve|i|и|ou|o|oder) | - ")
_CATCH_ALL = re.compile(r"^\s*other\s*-\s*", re.IGNORECASE)
# A word such as "residencial" makes anything else a home, but a shop or a service for homes is not one.
_SAFE_FROM_MARKS = frozenset(
    {"group/home", "group/food", "group/drink", "group/shop", "group/offices", "group/services", "tourism/hotel"}
)


def read_name(name: str, spoken: tuple[str, ...]) -> list[str]:
    """Find the types of a name, or of one level of a path. `spoken` holds the languages of the venue's country."""
    name = _CATCH_ALL.sub("", name)
    ids = _read_known(name, spoken)
    # A name that English reads as no sort of outing, such as "Pool Cleaning", is understood and needs no guess.
    if ids in ([], ["group/other"]) and not (english_kind(name) and (not spoken or "en" in spoken)):
        return guesses.guess(fold(name), spoken) or ids
    return ids


def _read_known(name: str, spoken: tuple[str, ...]) -> list[str]:
    main = _ASIDE.sub(" ", name)
    folded = fold(main)
    if not folded:
        return english.read(name)
    is_english = english.looks_english(main)
    named = foreign.by_name(folded)
    # "Dom (prywatny)" is a home even in Germany, where "Dom" is a cathedral.
    if foreign.mentions_home(fold(" ".join(_ASIDE.findall(name)))) and (homes := foreign.homes_among(named)):
        return [homes[0].type]
    if is_english and "en" in spoken and (ids := english.read(name)):
        return ids
    if not main.isascii():
        # Accents tell "Cafeterías" from the English word.
        named = named or [sense for sense in foreign.by_stem(folded) if sense.own and is_english]
    is_foreign = not main.isascii() or (" " in folded and not english.listed(name, "names"))
    own = [sense for sense in named if sense.own and (sense.language in spoken or (is_foreign and not spoken))]
    if meant := foreign.choose(own, spoken):
        return [meant]
    if not is_english and (len(folded) > 3 or not folded.isascii()):
        return _read_foreign(name, main, spoken)
    # A lone English word, or a very short one, has a foreign meaning only in that language's countries, or as a home.
    local = [sense for sense in named if sense.language in spoken or " " in folded]
    if ids := english.read(name):
        return ids
    if meant := foreign.choose(local or [sense for sense in foreign.homes_among(named) if sense.own], spoken):
        return [meant]
    return heads.by_head(folded, spoken, whole_words=True) if spoken and "en" not in spoken else []


def _read_foreign(name: str, main: str, spoken: tuple[str, ...]) -> list[str]:
    """Read a name that has a word which English lacks. It may still be English, as "Martian Restaurant" is."""
    folded = fold(main)
    in_english = english.read(name)
    if in_english and _is_home(in_english[0]):
        return in_english
    if meant := foreign.choose(foreign.by_name(folded), spoken):
        return [meant]
    if (in_english or english_kind(name)) and not heads.starts_with_head(folded):
        return in_english or (_read_unlisted(main, spoken) if spoken and "en" not in spoken else [])
    ids = _read_unlisted(main, spoken) or in_english or _read_aside(name, spoken)
    if foreign.has_home_mark(folded) and not (ids and _SAFE_FROM_MARKS.intersection(tree().lineage(ids[-1]))):
        return ["group/home"]
    return ids


def _read_unlisted(name: str, spoken: tuple[str, ...]) -> list[str]:
    """Read a foreign name that is in no list as it stands."""
    folded = fold(name)
    if meant := foreign.choose(foreign.by_stem(folded), spoken):
        return [meant]
    by_head = heads.by_head(folded, spoken)
    parts = [part for part in _ALTERNATIVES.split(name) if fold(part)]
    if len(parts) > 1 and not heads.starts_with_head(folded):
        read = [ids for part in parts if (ids := read_name(part, spoken))]
        if read and (not by_head or " " in name):
            return read[0]
    meant = foreign.agreed_search_word(folded, spoken) if len(folded) > 4 or not folded.isascii() else None
    # A head that says little, such as the "haus" of a compound, gives way to a search word.
    if meant and (not by_head or by_head[0] in ("group/home", "group/shop", "group/other") or _is_home(meant)):
        return [meant]
    if by_head in ([], ["group/other"]) and foreign.mentions_home(folded):
        return ["group/home"]
    return by_head


def _read_aside(name: str, spoken: tuple[str, ...]) -> list[str]:
    asides = _ASIDE.findall(name)
    return read_name(asides[0], spoken) if asides else []


def _is_home(id: str) -> bool:
    return tree().kind_name(id) == "home"
