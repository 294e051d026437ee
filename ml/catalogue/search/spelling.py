"""Other spellings of a word: its plural or singular, and what a mistyped one was meant to be."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice

import Stemmer
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA, Indel

from ml.catalogue.chunks import NAME_KEYS, NAME_WORDS, SORT_WORDS
from ml.catalogue.search.found import Found
from ml.catalogue.search.lookup import ANYWHERE, HEAD, TITLE, Lookup
from ml.catalogue.text import words_asked

# A shorter word is one slip away from too many others. From the second length on, a word may have two slips.
ONE_SLIP_FROM, TWO_SLIPS_FROM = 4, 8
LONGEST_WORD = 40
# A stemmer also joins "universe" with "university". The forms of a noun differ by fewer letters than those.
MOST_ENDING = 2
# Each costs a lookup, so only the likeliest few corrections are compared.
MOST_COMPARED = 3


def inflections(lookup: Lookup, word: str, languages: Sequence[str]) -> set[str]:
    """Return a word with its other forms in the vocabulary, such as `bakery` for `bakeries`."""
    forms = {word}
    if not (HEAD < len(word) <= LONGEST_WORD and word.isalpha()):
        return forms
    # English plurals always apply. Other stemmers drop a last vowel, and would take "pasta" for "past", so they are
    # used only for a word that is not found as it stands.
    is_found = len(word) < ONE_SLIP_FROM or lookup.word(word, TITLE)
    for language in ["en"] if is_found else languages:
        stem = stem_of(word, language)
        # A stem's last letter may be in neither form: that of "bakery" is "bakeri".
        for other in lookup.candidates(stem[: max(len(stem) - 1, HEAD + 1)], ANYWHERE) if len(stem) > HEAD else ():
            if abs(len(other) - len(word)) <= MOST_ENDING and stem_of(other, language) == stem:
                forms.add(other)
    return forms


@lru_cache(maxsize=20_000)
def stem_of(word: str, language: str) -> str:
    """Stem a word, if the language has a stemmer. Threads cannot share one, so each call makes its own."""
    try:
        return str(Stemmer.Stemmer(language.partition("-")[0], 0).stemWord(word))
    except KeyError:
        return word


def corrected(lookup: Lookup, word: str, type_words: Sequence[str], context: Found) -> str | None:
    """Find the word that was meant, among the catalogue's and those for its types.

    Of equally near ones, it prefers one that some venue of `context` has, then a sort of place, then the commoner.
    """
    if len(word) > LONGEST_WORD or sum(not letter.isdigit() for letter in word) < ONE_SLIP_FROM or word[0].isdigit():
        return None
    # People rarely get the first letter wrong, except by swapping it or typing one before it.
    heads = (word[0], word[1] + word[0], word[1:3])
    vocabulary = [other for head in heads for other in lookup.candidates(head, ANYWHERE)]
    for_types = set(_near(word, type_words))
    near = sorted({*for_types, *_near(word, vocabulary)}, key=lambda other: _likeliness(word, other, for_types))
    # The limit counts only words that this user may know of, so that a private one cannot crowd another out.
    known = list(islice((each for each in near if each in for_types or lookup.word(each, ANYWHERE)), MOST_COMPARED))

    def rank(other: str) -> tuple[int, bool, bool, int]:
        holders = lookup.word(other, ANYWHERE)
        is_sort = other in for_types or bool(lookup.word(other, [SORT_WORDS]))
        fits = bool(holders & context) or (is_sort and context is lookup.everything)
        return OSA.distance(word, other), not fits, not is_sort, -len(holders)

    return min(known, key=rank, default=None)


def split(lookup: Lookup, word: str) -> tuple[str, str] | None:
    """Part a word into two that one venue's name has, as `pizzahut` for "Leith Pizza Hut"."""
    for at in range(HEAD, min(len(word), LONGEST_WORD) - 1):
        first = lookup.word(word[:at], [NAME_WORDS])
        if first and first & lookup.word(word[at:], [NAME_WORDS]):
            return word[:at], word[at:]
    return None


def nearest_name(lookup: Lookup, key: str) -> str | None:
    """Find the key of a whole name that is near this one, as written or else in Latin letters.

    So `mcdonals` finds "Mc Donald's", and hiragana finds a name in katakana.
    """
    latin = "".join(words_asked(anyascii(key)))
    return _nearest_key(lookup, key) or (_nearest_key(lookup, latin) if latin != key else None)


def _nearest_key(lookup: Lookup, key: str) -> str | None:
    if not (ONE_SLIP_FROM < len(key) <= LONGEST_WORD and key.isalpha()):
        return None
    near = sorted(_near(key, lookup.candidates(key[:HEAD], [NAME_KEYS])), key=lambda other: _likeliness(key, other))
    return next((other for other in near if lookup.named([other])), None)


def _near(word: str, vocabulary: Sequence[str]) -> Iterator[str]:
    slips = 2 if len(word) >= TWO_SLIPS_FROM else 1
    for other, _, _ in process.extract(word, vocabulary, scorer=OSA.distance, score_cutoff=slips, limit=None):
        yield other


def _likeliness(word: str, other: str, for_types: Collection[str] = ()) -> tuple[int, bool, int, str]:
    """Order corrections. A letter that is dropped, doubled or swapped is likelier than a wrong one."""
    return OSA.distance(word, other), other not in for_types, Indel.distance(sorted(word), sorted(other)), other
