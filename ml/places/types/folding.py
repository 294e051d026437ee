"""Reduce text to the form in which the words for place types are stored. Rebuild the data after changing this."""

import re
import unicodedata

# Accents, Hebrew and Arabic vowel marks, and apostrophes. Those of Thai, Hindi and Japanese are spelling.
_OPTIONAL = re.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0640'\u2019]")
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0dff\u0e31-\u0e4e])+")
_LETTERS = str.maketrans(
    {"\u0131": "i", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "&": " and ", "\u06cc": "ي", "\u06a9": "ك"}
)
# Endings of plurals and cases in the languages of Europe, after a stem of three letters or more.
_INFLECTION = re.compile(
    r"(?<=\w{3})(?:[aeiouy]*(?:s|x|um|enne|en|er|ar|or)|l[ae]ri?|uri|[oea]k|[aeiouy]+|"
    r"[\u0430\u0435\u0438\u0439\u043e\u044b\u044c\u044f\u0456]+)\b"
)


def fold(text: str) -> str:
    """Write a text as lower-case words without accents, with one space between them."""
    plain = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_LETTERS)
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", plain)))


def stem_key(folded: str) -> str:
    """Make a key that a phrase shares with its plural in most languages: "Museen" and "Museum" are both "mus"."""
    return _INFLECTION.sub("", folded).replace(" ", "")
