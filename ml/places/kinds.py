"""Give a venue category its kind, by its head noun: the last word or phrase of an English name says what it is."""

import re
import unicodedata
from functools import lru_cache

from ml.places import kind_words

KINDS = ("food", "drink", "culture", "outdoors", "shop", "sport", "transport", "lodging", "work", "home", "other")
OUTING = KINDS[:6]

# No real category is longer, and the limit bounds the recursion.
_MOST_WORDS = 16
_LEVELS = re.compile(r"[>=:]")
_ASIDE = re.compile(r"\(([^()]*)\)")
_AND = re.compile(r"[&/,;|+]")
_SILENT = re.compile(r"[\u0300-\u036f'\u2019]")
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0dff\u0e31-\u0e4e\u3099\u309a])+")


@lru_cache(maxsize=8192)
def kind_of(category: str) -> str:
    """Find an English category's kind, which is "other" when nothing is known.

    `ml.places.types.resolve.understand` builds on this, for every language. The category may be a name, a path
    (`Retail > Florist`) or a tag (`shop=tea`).
    """
    if tagged := kind_words.TAGS.get("".join(category.lower().split())):
        return tagged
    levels = _LEVELS.split(category)
    kinds = [kind for level in reversed(levels) if (kind := english_kind(level))]
    allowed = kinds_under(levels[0]) if len(levels) > 1 else None
    if allowed:
        return next((kind for kind in kinds if kind in allowed), allowed[0])
    return kinds[0] if kinds else "other"


def kinds_under(top_level: str) -> list[str] | None:
    """List the kinds that a path with this first level may have, the default first, or None if it may have any."""
    return _TOP_LEVELS.get(english_key(top_level))


@lru_cache(maxsize=8192)
def english_kind(name: str) -> str | None:
    """The kind of one level of a path, or None if its words are unknown."""
    aside = english_words(" ".join(_ASIDE.findall(name)))
    main = english_words(_ASIDE.sub(" ", name))
    # An aside qualifies the name, as "private" does in "Home (private)".
    words = (aside + _head_last(main))[-_MOST_WORDS:]
    kind = _read_words(words) or _read_cuisine(words) or _read_words(aside[-_MOST_WORDS:])
    allowed = _OPENINGS.get(main[0]) if main else None
    if allowed and kind not in allowed:
        return allowed[0]
    return kind


def _head_last(words: list[str]) -> list[str]:
    """Turn "museum of art" into "art museum"."""
    for position, word in enumerate(words):
        if word in ("of", "for"):
            return words[position + 1 :] + words[:position]
    return words


def _read_words(words: list[str]) -> str | None:
    if not words:
        return None
    for start in range(len(words) - 1):
        if kind := _HEADS.get("".join(words[start:])):
            return kind
    *before, head = words
    qualified = bool(before) and before[-1] != "and"
    if qualified and head in _GENERIC_HEADS:
        allowed, default = _GENERIC_HEADS[head]
        kind = _read_words(before)
        return kind if kind and kind in allowed else default
    return _HEADS.get(head) or _read_compound(head) or _read_alternative(words)


def _read_compound(word: str) -> str | None:
    """Read "bookstore" and "giftshop", which are too many to list."""
    for ending in ("store", "shop"):
        stem = word.removesuffix(ending)
        if stem != word and stem in _HEADS:
            return _read_words([stem, ending])
    return None


def _read_alternative(words: list[str]) -> str | None:
    """With the last of "A and B" unknown, read A."""
    if "and" not in words:
        return None
    position = len(words) - 1 - words[::-1].index("and")
    earlier = words[:position]
    last = words[position + 1 :]
    # In "Home and Office Movers", "Home" is no alternative: it qualifies "Movers".
    if len(earlier) == 1 and len(last) > 1:
        return None
    return _read_words(earlier)


def _read_cuisine(words: list[str]) -> str | None:
    endings = ("".join(words[start:]) for start in range(len(words)))
    return "food" if any(ending in _CUISINES for ending in endings) else None


def english_words(text: str) -> list[str]:
    """Lower-case singular words without accents, with every sign of a list spelled "and"."""
    plain = _SILENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return ["and" if word == "or" else _singular(word) for word in _WORD.findall(_AND.sub(" and ", plain))]


def _singular(word: str) -> str:
    """Reduce a word's singular and plural to one form.

    The form is not always English ("cooky"), which is harmless because the word lists are reduced the same way.
    """
    if word.endswith(("ches", "shes", "sses", "xes", "buses")):
        word = word[:-2]
    elif len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    return word[:-2] + "y" if word.endswith("ie") else word


def english_key(phrase: str) -> str:
    return "".join(english_words(phrase))


def _keys(phrases: str) -> list[str]:
    return [english_key(phrase) for phrase in phrases.split()]


_HEADS = {key: kind for kind, phrases in kind_words.HEADS.items() for key in _keys(phrases)}
_GENERIC_HEADS = {
    key: (allowed.split(), default) for heads, allowed, default in kind_words.GENERIC_HEADS for key in _keys(heads)
}
_CUISINES = frozenset(_keys(kind_words.CUISINES))
_OPENINGS = {key: allowed.split() for words, allowed in kind_words.OPENINGS for key in _keys(words)}
_TOP_LEVELS = {key: allowed.split() for names, allowed in kind_words.TOP_LEVELS for key in _keys(names)}
