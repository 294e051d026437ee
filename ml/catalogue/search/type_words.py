"""The words for the place types that one catalogue has."""

from bisect import bisect_left
from functools import lru_cache

from ml.catalogue.catalogue import Catalogue
from ml.catalogue.search.spelling import stem_of
from ml.catalogue.text import phrase_of, words_asked
from ml.places.types.words import languages_of, name_of, search_phrases, types_for_search

# Fewer letters begin too many words to guess from. A type's own name is guessed one letter sooner than other words.
COMPLETE_NAMES_FROM, COMPLETE_WORDS_FROM = 3, 4
# Japanese, Chinese and Korean make a word for a place by adding one of these to what it sells, as in ピザ屋.
_SHOP_ENDINGS = ("屋", "店", "집")


class TypeWords:
    """Holds the words in English and the catalogue's own languages. Only types of public venues count."""

    def __init__(self, held: frozenset[str], languages: tuple[str, ...]) -> None:
        self.languages = tuple(dict.fromkeys([*languages, "en"]))
        self._phrases = search_phrases(self.languages)
        self.words = sorted(word for word, types in self._phrases.items() if not held.isdisjoint(types))
        names = {phrase_of(words_asked(name_of(id_, language))) for id_ in held for language in self.languages}
        self._names = frozenset(names)

    def local(self, phrase: str) -> tuple[str, ...]:
        """Give the types that a phrase means here. In some other language, almost any name is a word for something."""
        if phrase.isascii() and not any(form in self._phrases for form in self._forms(phrase)):
            return ()
        return self.in_any_language(phrase)

    def in_any_language(self, phrase: str) -> tuple[str, ...]:
        types = types_for_search(phrase, self.languages)
        if not types and phrase.endswith(_SHOP_ENDINGS):
            return types_for_search(phrase[:-1], self.languages)
        return types

    def is_name(self, phrase: str) -> bool:
        """Tell a type's own name, such as `pharmacy`, from a word that merely suggests it, such as `pho`."""
        return not self._names.isdisjoint(self._forms(phrase))

    def completed(self, prefix: str) -> tuple[str, ...]:
        """Give the types of the likeliest word that starts so: a type's name if there is one, and then the shortest."""
        if len(prefix) < COMPLETE_NAMES_FROM:
            return ()
        begun = self.words[bisect_left(self.words, prefix) : bisect_left(self.words, prefix + "\U0010ffff")]
        choices = [word for word in begun if word in self._names]
        if not choices and len(prefix) >= COMPLETE_WORDS_FROM:
            choices = begun
        return self._phrases[min(choices, key=len)] if choices else ()

    def _forms(self, phrase: str) -> set[str]:
        singulars = {phrase.removesuffix("s"), phrase.removesuffix("es"), phrase.removesuffix("ies") + "y"}
        return {phrase, *singulars, *(stem_of(phrase, language) for language in self.languages if language != "en")}


def type_words_of(catalogue: Catalogue) -> TypeWords:
    return _cached(frozenset(catalogue.type_counts), languages_of(catalogue.country))


_cached = lru_cache(maxsize=8)(TypeWords)
