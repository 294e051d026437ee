"""Fold texts, so that what a person types finds what a publisher wrote."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

# Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points. In other scripts a mark makes another letter.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]")
# Letters that Unicode does not take apart, and other ways to write an apostrophe.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
    | dict.fromkeys("\u2018\u2019\u02bb\u02bc", "'")
)
_CJK = "\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
# The scripts of South and South-East Asia write vowels as marks, which \w leaves out.
_LETTERS = rf"(?:[^\W_{_CJK}]|[\u0900-\u0963\u0966-\u0eff])+"
_WORD = re.compile(rf"[{_CJK}]|{_LETTERS}(?:'{_LETTERS})*")
_ASCII_WORD = re.compile("[a-z0-9]+")
_SPACING = re.compile(r"[\s_]+")
# Hebrew's remaining points and Arabic's stretching stroke are dropped, and a geresh is typed as an apostrophe.
_UNPOINTED = str.maketrans({"\u05f3": "'"} | dict.fromkeys("\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u0670"))
_CHARACTER = re.compile(f"[{_CJK}]")
_THAI_OR_LAO = re.compile("[\u0e00-\u0eff]")
# Thai and Lao have no spaces, so their words are found by overlapping pieces of this many letters.
PIECE = 3


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", text.replace("\u00b4", "'")).casefold()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", apart)).translate(_PLAIN)


@lru_cache(maxsize=8192)
def match_key(category: str) -> str:
    """Make a key that is equal for categories that differ only in case, accents, spacing or underscores."""
    return _SPACING.sub("", _folded(category))


def words_of(text: str) -> list[str]:
    """The words by which a text is found: "Joe's" by `joes` and `joe`, "L'Artusi" by `lartusi` and `artusi`."""
    if text.isascii() and "'" not in text:
        return _ASCII_WORD.findall(text.lower())
    words = []
    for word in _WORD.findall(_folded(text).translate(_UNPOINTED)):
        words.append(word.replace("'", ""))
        if "'" in word:
            words.extend(part for part in word.split("'") if len(part) > 1)
        if is_unspaced(word):
            words.extend(word[at : at + PIECE] for at in range(len(word) - 1))
    return words


def words_asked(q: str) -> list[str]:
    """The words that a search requires: "Joe's" only `joes`, so that it finds "Joes" too."""
    return [word.replace("'", "") for word in _WORD.findall(_folded(q).translate(_UNPOINTED))]


def is_unspaced(word: str) -> bool:
    """Tell whether a word is in Thai or Lao, where it may be a whole phrase."""
    return _THAI_OR_LAO.search(word) is not None


def is_character(word: str) -> bool:
    """Tell whether a word is Chinese, Japanese or Korean, which are searched character by character."""
    return _CHARACTER.match(word) is not None


def phrase_of(words: Sequence[str]) -> str:
    """Join words as their script does: with spaces, except between characters."""
    return ("" if all(map(is_character, words)) else " ").join(words)
