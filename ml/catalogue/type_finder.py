"""Find place types by what a person types, for picking likes and for correcting a category."""

from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz import fuzz, process

from ml.catalogue.meaning import TextModel
from ml.catalogue.text import match_key, words_of
from ml.places.types.resolve import understand
from ml.places.types.tree import named_type, tree
from ml.places.types.words import name_of, types_for_search

MOST_FOUND = 50
# Out of 100. This lets through one wrong letter in six, and no more.
LEAST_LIKENESS = 82


def find_types(q: str, languages: Sequence[str]) -> list[str]:
    """List the types that `q` is an id or a word for, and then those whose name it begins."""
    found = [*filter(None, [named_type(q)]), *types_for_search(q, languages), *understand(q).types[:1]]
    asked = words_of(q)
    key = match_key(q)
    names = _names(tuple(languages))
    for (name, words), id_ in names.items():
        if asked and (name.startswith(key) or _begins_words(asked, words)):
            found.append(id_)
    return list(dict.fromkeys(found or _spelt_like(q, languages)))[:MOST_FOUND]


def nearest_type(category: str, languages: Sequence[str], text_model: TextModel | None) -> str | None:
    """Guess at a category that is not understood, by its spelling or else by its meaning. An operator confirms it."""
    if spelt := _spelt_like(category, languages):
        return spelt[0]
    if text_model:
        by_name = {name_of(id_): id_ for id_ in reversed(tree().ids)}
        return next((by_name[name] for name in text_model.near(category, list(by_name))), None)
    return None


def _begins_words(asked: Sequence[str], words: Sequence[str]) -> bool:
    return all(any(word.startswith(start) for word in words) for start in asked)


def _spelt_like(text: str, languages: Sequence[str]) -> list[str]:
    by_key = {key: id_ for (key, _), id_ in _names(tuple(languages)).items()}
    alike = process.extract(match_key(text), list(by_key), scorer=fuzz.ratio, score_cutoff=LEAST_LIKENESS)
    return [by_key[key] for key, _, _ in alike]


@lru_cache(maxsize=16)
def _names(languages: tuple[str, ...]) -> dict[tuple[str, tuple[str, ...]], str]:
    """Map each name in English and these languages, as a key and as words, to the most general type that has it."""
    names: dict[tuple[str, tuple[str, ...]], str] = {}
    for language in dict.fromkeys((*languages, "en")):
        for id_ in tree().ids:
            name = name_of(id_, language)
            names.setdefault((match_key(name), tuple(words_of(name))), id_)
    return names
