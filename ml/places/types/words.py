"""The names and search words of place types. A language is loaded when it is first needed."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from types import MappingProxyType
from typing import Any, NamedTuple

from ml.places.kinds import english_key
from ml.places.types.folding import fold, stem_key
from ml.places.types.tree import read_data, tree

# Tags for which the source's languages have another name.
_SAME_LANGUAGE = {"zh": "zh-CN", "zh-hant": "zh-TW", "zh-mo": "zh-HK", "nb": "no", "nn": "no", "iw": "he", "in": "id"}
_FALLBACKS = {"pt-BR": "pt", "pt": "pt-BR", "zh-HK": "zh-TW"}
# A search word that fits more types than this, such as "shop" or "lunch", says nothing about any of them.
_MOST_TYPES = 4


class Sense(NamedTuple):
    """One meaning of a word in a language other than English."""

    language: str
    type: str
    own: bool  # It is from CARA's own tables, which correct the source.


def languages() -> Sequence[str]:
    return tuple(tree().countries)


@lru_cache(maxsize=512)
def languages_of(country: str | None) -> tuple[str, ...]:
    """List the shipped languages of a country, given by its two-letter ISO code."""
    code = (country or "").upper()
    return tuple(language for language, countries in tree().countries.items() if code in countries)


@lru_cache(maxsize=512)
def _shipped(tag: str) -> tuple[str, ...]:
    """List the shipped languages that serve a BCP 47 tag, the best first."""
    known = {language.lower(): language for language in languages()} | _SAME_LANGUAGE
    parts = tag.strip().lower().replace("_", "-").split("-")
    for length in range(min(len(parts), 3), 0, -1):
        if language := known.get("-".join(parts[:length])):
            return (language, _FALLBACKS[language]) if language in _FALLBACKS else (language,)
    return ()


@cache
def vocabulary(language: str) -> dict[str, Any]:
    """Load a shipped language: `labels` by type, and types by folded text in `names`, `terms` and `search`."""
    return read_data(language)


@cache
def _index() -> dict[str, dict[str, str]]:
    return read_data("index")


def senses(table: str, key: str) -> list[Sense]:
    """Look up a key without spaces in `names`, `stems`, `heads`, `owners` or `endings`, in all but English."""
    found = _index()[table].get(key)
    if not found:
        return []
    pairs = (sense.split() for sense in found.split(","))
    return [Sense(language.rstrip("!"), id, language.endswith("!")) for language, id in pairs]


def home_marks() -> Iterable[str]:
    """List the folded parts of words, such as "wohn", that speak of a home in some language."""
    return _index()["marks"]


def name_of(id: str, lang: str = "en") -> str:
    """Name a type in the language of a BCP 47 tag, or else in English."""
    for language in _shipped(lang):
        if label := vocabulary(language)["labels"].get(id):
            return label
    return vocabulary("en")["labels"][id]


def search_phrases(languages: Sequence[str]) -> Mapping[str, tuple[str, ...]]:
    """Map each folded phrase of English and of these languages to the types that it means in a search."""
    return _search_phrases(_with_english(languages))


def types_for_search(phrase: str, languages: Sequence[str] = ()) -> tuple[str, ...]:
    """Find the types that a person means by this whole phrase. English and `languages` come first."""
    return _types_for_search(fold(phrase), _with_english(languages))


def _with_english(tags: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(["en", *(language for tag in tags for language in _shipped(tag))]))


@lru_cache(maxsize=16)
def _search_phrases(languages: tuple[str, ...]) -> Mapping[str, tuple[str, ...]]:
    phrases: dict[str, tuple[str, ...]] = {}
    for table in ("search", "names", "terms"):
        for language in languages:
            for phrase, ids in vocabulary(language)[table].items():
                if phrase not in phrases and (table != "terms" or len(ids) <= _MOST_TYPES):
                    phrases[phrase] = tuple(ids)
    return MappingProxyType(phrases)


@lru_cache(maxsize=16)
def _singular_phrases(languages: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    # The phrases are in order of precedence, so in reverse the best is written last.
    return {english_key(phrase): ids for phrase, ids in reversed(list(_search_phrases(languages).items()))}


@lru_cache(maxsize=8192)
def _types_for_search(folded: str, languages: tuple[str, ...]) -> tuple[str, ...]:
    if not folded:
        return ()
    if ids := _singular_phrases(languages).get(english_key(folded)):
        return ids
    found = [sense for sense in senses("stems", stem_key(folded)) if sense.language in languages]
    # A short word in Latin letters is more often part of a venue's name than a word of some other language.
    if not found and (len(folded) > 5 or not folded.isascii()):
        found = senses("names", folded.replace(" ", ""))
    return tuple(dict.fromkeys(sense.type for sense in found if sense.language == found[0].language))
