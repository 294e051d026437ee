"""Find what a caller's category means: by tag, by path, by name in any language, and then by its head word."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ml.places.kinds import english_kind, kinds_under
from ml.places.types import english, foreign
from ml.places.types.folding import fold
from ml.places.types.tree import named_types, tree
from ml.places.types.words import languages_of

# No real category is longer, and the limit bounds the work.
_MOST_LETTERS = 200
_LEVELS = re.compile(r"[>=:\u203a\u00bb]")
_TAG = re.compile(r"([a-z_]+)\s*[=:/]\s*([a-z_;/ -]+)")
_ASIDE = re.compile(r"[(\uff08]([^()]*)[)\uff09]")
_ALTERNATIVES = re.compile(r"[/,;|&\u30fb\u3001\uff0f]| (?:y|e|et|und|en|och|og|ve|i|и|ou|o|oder) | - ")
_VALUES = re.compile(r"[;,|/]")
# The keys under which a bare value such as `books` or `castle` is sought.
_KEYS = ("amenity", "tourism", "leisure", "shop", "historic", "natural", "craft", "healthcare", "man_made", "office")


class Meaning(NamedTuple):
    types: tuple[str, ...]  # the most specific first, without their ancestors; empty if unknown
    kind: str


@lru_cache(maxsize=32768)
def understand(category: str, country: str | None = None) -> Meaning:
    """Find a category's place types and kind. The country, an ISO code, settles words that languages share."""
    types = tree()
    category = category.strip()[-_MOST_LETTERS:]
    spoken = languages_of(country)
    ids = _read_tag(category) or _read_path(category, spoken)
    if not ids:
        return Meaning((), "other")
    places = [id for id in ids if not types.is_facet(id) and id != "group/food"]
    if not places and types.is_facet(ids[0]):
        places = [types.served_at[ids[0]]]
    return Meaning(types.most_specific([*ids, *places]), types.kind_name((places or ids)[0]))


def facets_of(attributes: Mapping[str, Any]) -> tuple[str, ...]:
    """Find the cuisines and diets that a venue's attributes give: `cuisine`, and `diet:vegan` and its like."""
    types = tree()
    found: list[str] = []
    for key, value in attributes.items():
        name = key.strip().lower()
        if name in ("cuisine", "cuisines"):
            for text in value if isinstance(value, list | tuple) else [value]:
                found += _cuisines(text) if isinstance(text, str) else ()
        elif name.startswith("diet:") and str(value).strip().lower() in ("yes", "only", "true"):
            found += named_types(name)
    return types.most_specific(found)


@lru_cache(maxsize=8192)
def _cuisines(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for value in _VALUES.split(text):
        ids: Iterable[str] = named_types(f"cuisine/{'_'.join(value.split())}") or (
            *english.listed(value, "names"),
            *understand(value).types,
            *(sense.type for sense in foreign.by_name(fold(value)) if not english.looks_english(value)),
        )
        found += ["cuisine/coffee_shop" if id == "amenity/cafe/coffee_shop" else id for id in ids]
    return tuple(filter(tree().is_facet, found))


def _read_tag(category: str) -> list[str]:
    if ids := named_types(category):
        return list(ids)
    if tag := _TAG.fullmatch(category.lower()):
        return [id for value in tag[2].split(";") for id in named_types(f"{tag[1]}/{value.strip()}")]
    return []


def _read_path(category: str, spoken: tuple[str, ...]) -> list[str]:
    """Read the last level that is understood and that fits the first, as in `Retail > Florist`."""
    tag = _TAG.fullmatch(category)
    levels = [tag[1], tag[2]] if tag and tag[1] in (*_KEYS, "building") else _LEVELS.split(category)
    if len(levels) == 1:
        return _read_name(category, spoken)
    types = tree()
    allowed = kinds_under(levels[0])
    for level in reversed(levels[1:] if allowed else levels):
        ids = _read_name(level, spoken)
        if ids and (not allowed or types.kind_name(ids[-1]) in allowed):
            return ids
        if allowed and (ids := english.types_within(level, allowed[0])):
            return ids
    return [f"group/{allowed[0]}"] if allowed else []


def _read_name(name: str, spoken: tuple[str, ...]) -> list[str]:
    main = _ASIDE.sub(" ", name)
    folded = fold(main)
    if not folded:
        return _read_english(name)
    local = () if spoken[:1] == ("en",) and english.looks_english(main) else spoken
    named = foreign.by_name(folded)
    # A country's own word comes before English only where English would be wrong, or would expose a home.
    meant = foreign.choose([sense for sense in named if sense.language in local and sense.own], local)
    if meant:
        return [meant]
    if english.looks_english(main) and (ids := _read_english(name)):
        return ids
    if english.looks_english(main) or (len(folded) < 4 and folded.isascii()):
        named = [sense for sense in named if sense.language in local or (sense.own and _is_home(sense.type))]
        meant = foreign.choose(named, local)
        return [meant] if meant else _read_english(name) or foreign.by_head(folded, local, whole_words=True)
    return _read_foreign(name, main, local)


def _read_foreign(name: str, main: str, spoken: tuple[str, ...]) -> list[str]:
    """Read a name that has a word which English lacks. It may still be English, as "Martian Restaurant" is."""
    folded = fold(main)
    if meant := foreign.choose(foreign.by_name(folded), spoken):
        return [meant]
    in_english = _read_english(name)
    if in_english and _is_home(in_english[0]):
        return in_english
    if not in_english and (meant := foreign.choose(foreign.by_stem(folded), spoken)):
        return [meant]
    parts = [part for part in _ALTERNATIVES.split(main) if fold(part)]
    if len(parts) > 1 and not in_english:
        read = [ids for part in parts if (ids := _read_name(part, spoken))]
        if read:
            return next((ids for ids in read if _is_home(ids[0]) and ids is read[0]), read[0])
    by_head = foreign.by_head(folded, spoken, whole_words=bool(in_english))
    if in_english and not (by_head and _starts_foreign(folded)):
        return in_english
    searched = foreign.choose(foreign.by_search_word(folded), spoken) if len(folded) > 4 or not folded.isascii() else None
    # A word that ends in "house" is a home only if nothing else is known of it.
    if searched and (not by_head or by_head[0] in ("group/home", "group/other") or _is_home(searched)):
        return [searched]
    return by_head or [id for aside in _ASIDE.findall(name)[:1] for id in _read_name(aside, spoken)]


def _starts_foreign(folded: str) -> bool:
    """Tell "Magasin de sport" from "Zydeco Bar", both of which end in an English word."""
    first, *others = folded.split()
    return not foreign.LINKS.isdisjoint(others) or (foreign.is_head(first) and not english.looks_english(first))


def _read_english(name: str) -> list[str]:
    types = tree()
    if ids := english.listed(name, "own"):
        return ids[:1]
    kind = english_kind(name)
    named = english.listed(name, "names")
    if fitting := [id for id in named if kind in (None, "other", types.kind_name(id))]:
        return fitting[:1]
    if kind not in (None, "other"):
        assert kind is not None
        return english.types_within(name, kind) or [f"group/{kind}"]
    if tagged := [id for key in _KEYS for id in named_types(f"{key}/{name.strip()}")]:
        return tagged[:1]
    return english.types_within(name, "other") if kind or english.looks_english(name) else []


def _is_home(id: str) -> bool:
    return tree().kind_name(id) == "home"
