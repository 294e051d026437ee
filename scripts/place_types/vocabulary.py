"""Gather each language's names and search words, and the index of names over all languages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ml.places.types.folding import fold, stem_key
from scripts.place_types.tables import Node, Word

_ASIDE = re.compile(r"\s*[(\uff08][^()]*[)\uff09]")
_LIST = re.compile(r"[,\n\u3001\uff0c\u060c]")
_SPORTS = ("leisure/pitch/", "leisure/fitness_centre/", "leisure/sports_centre/")
_ALTERNATIVES = re.compile(r"\s*/\s*")


def _entries(source: dict[str, Any], aliases: dict[str, list[str]]) -> Iterator[tuple[str, bool, dict[str, str]]]:
    """Yield each type that the source translates, whether the entry is its own or an alias's, and the entry."""
    for field, key in (("cuisine", "cuisine"), ("diet_multi", "diet")):
        for value, name in source.get("fields", {}).get(field, {}).get("options", {}).items():
            yield f"{key}/{value}", True, {"name": name if isinstance(name, str) else name.get("title", "")}
    for id, entry in source.get("presets", {}).items():
        if id not in aliases:
            yield id, True, entry
        elif len(aliases[id]) == 1:
            yield aliases[id][0], False, entry
        else:
            # The search words of "Sushi Restaurant" include "restaurant" and "lunch", which do not mean sushi.
            yield aliases[id][0], False, {**entry, "terms": ""}


def vocabulary(
    source: dict[str, Any], nodes: dict[str, Node], aliases: dict[str, list[str]], own: list[Word]
) -> dict[str, Any]:
    """Make one language's file: labels by type, and types by folded name, search word and own word."""
    labels: dict[str, str] = {}
    tables: dict[str, dict[str, set[str]]] = {role: defaultdict(set) for role in ("names", "terms", "own", "search")}
    for id, is_own, entry in _entries(source, aliases):
        if id not in nodes:
            continue
        name = _ASIDE.sub("", entry.get("name", "")).strip()
        if name and (is_own or id not in labels):
            labels[id] = name
        for text in [name, *_ALTERNATIVES.split(name), *_LIST.split(_ASIDE.sub("", entry.get("aliases", "")))]:
            tables["names"][fold(text)].add(id)
        for text in _LIST.split(entry.get("terms", "")):
            tables["terms"][fold(text)].add(id)
    for word in own:
        if word.role in ("name", "search"):
            tables["own" if word.role == "name" else "search"][fold(word.text)].add(word.type)
        if word.role == "name":
            labels.setdefault(word.type, word.text[0].upper() + word.text[1:])
    rank = _generality(nodes)
    ordered = {
        role: {text: sorted(ids, key=rank.__getitem__) for text, ids in table.items() if text and not text.isdigit()}
        for role, table in tables.items()
    }
    # CARA's own words are corrections, so they replace the source's meaning of the same word.
    ordered["names"] |= ordered["own"]
    ordered["terms"] = {text: ids for text, ids in ordered["terms"].items() if text not in ordered["names"]}
    return {"labels": labels, **ordered, "own": sorted(ordered["own"])}


def _generality(nodes: dict[str, Node]) -> dict[str, tuple[bool, bool, int]]:
    """Sort places before cuisines, then general before specific, then in the outline's order."""
    return {
        id: (id.startswith(("cuisine/", "diet/")), id.count("/") > 1, position) for position, id in enumerate(nodes)
    }


def english_words(nodes: dict[str, Node]) -> Iterator[Word]:
    for node in nodes.values():
        yield from (Word("en", "name", node.id, phrase.replace("_", " ")) for phrase in node.phrases)


def name_in_english(english: dict[str, Any], nodes: dict[str, Node], labels: dict[str, str]) -> None:
    """Give every type an English label, and make it and the end of the type's id names of the type."""
    for id, node in nodes.items():
        ending = id.rpartition("/")[2].replace("_", " ")
        label = node.settings.get("name", "").replace("_", " ") or labels.get(id) or ending.title()
        english["labels"][id] = label.replace(" And ", " and ")
        ids = english["names"].setdefault(fold(label), [])
        if id not in ids and fold(label) not in english["own"]:
            ids.append(id)
    # These come second, so that "wine" is no name of a wine bar if it is already the name of something else.
    for id in sorted(nodes, key=_generality(nodes).__getitem__):
        ending = fold(id.rpartition("/")[2])
        if (id.count("/") == 1 or id.startswith(_SPORTS)) and ending not in ("yes", "other", "general", "it"):
            english["names"].setdefault(ending, [id])


def index(vocabularies: dict[str, dict[str, Any]], own: list[Word]) -> dict[str, Any]:
    """Index the names of every language but English, so that a category needs one look-up and not one a language.

    A value is one text, `de shop/bakery,nl shop/bakery`, which loads several times faster than nested lists.
    An exclamation mark after the language marks one of CARA's own words.
    """
    roles = ("names", "stems", "heads", "marks", "owners", "endings")
    tables: dict[str, dict[str, list[str]]] = {role: defaultdict(list) for role in roles}
    for language, words in vocabularies.items():
        if language == "en":
            continue
        own_words = set(words["own"])
        for text, ids in words["names"].items():
            senses = [f"{language}{'!' if text in own_words else ''} {id}" for id in ids]
            tables["names"][text.replace(" ", "")] += senses
            tables["stems"][stem_key(text)] += senses
    for word in own:
        if word.role in ("head", "owner", "ending"):
            tables[f"{word.role}s"][fold(word.text).replace(" ", "")].append(f"{word.language}! {word.type}")
        elif word.role == "mark":
            tables["marks"][fold(word.text)].append(f"{word.language}! {word.type}")
    return {
        role: {key: ",".join(dict.fromkeys(senses)) for key, senses in table.items()} for role, table in tables.items()
    }
