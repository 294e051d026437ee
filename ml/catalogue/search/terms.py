"""Read a search as terms, each a word or a phrase for a place type, with the venues that each one finds."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from anyascii import anyascii

from ml.catalogue.chunks import NAME_WORDS, OTHER_WORDS, SORT_WORDS
from ml.catalogue.search.fillers import FILLERS
from ml.catalogue.search.found import NOTHING, Found, in_all
from ml.catalogue.search.lookup import ANYWHERE, TITLE, Lookup
from ml.catalogue.search.spelling import corrected, inflections, split
from ml.catalogue.search.type_words import type_words_of
from ml.catalogue.text import is_character, phrase_of, words_asked
from ml.places.types.tree import tree

# In words, or in characters for the scripts that are searched by those.
LONGEST_PHRASE = 8
# A search with more unknown words than this is not a slip of the finger, and each correction takes time.
MOST_CORRECTIONS = 3


@dataclass(frozen=True)
class Term:
    words: tuple[str, ...]
    types: tuple[str, ...]
    # The venues of its types, and those with its words in their names, categories or cuisines.
    strong: Found
    # The venues that have its words anywhere, those of a narrower cuisine, and the strong ones.
    weak: Found
    # Whether it is what a sort of place is called, so that a venue of just this name has no claim to come first.
    is_generic: bool = False


@dataclass
class Reading:
    terms: list[Term] = field(default_factory=list)
    corrected: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)

    @property
    def words(self) -> list[str]:
        return [word for term in self.terms for word in term.words]


class Reader:
    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.type_words = type_words_of(lookup.catalogue)

    def read(self, words: list[str], ignore_fillers: bool = True) -> Reading:
        """Part the words into fillers and terms, taking the longest phrase at each step."""
        reading = Reading()
        at = 0
        while at < len(words):
            for length in range(min(LONGEST_PHRASE, len(words) - at), 0, -1):
                phrase = tuple(words[at : at + length])
                if ignore_fillers and phrase in FILLERS:
                    reading.ignored += phrase if length == 1 or not is_character(phrase[0]) else [phrase_of(phrase)]
                    break
                if length == 1 or self.type_words.local(phrase_of(phrase)):
                    reading.terms.append(self._term(phrase))
                    break
            at += length
        self._join_neighbours(reading.terms)
        return reading

    def mend(self, reading: Reading, last_is_begun: bool) -> None:
        """Replace the terms that mean nothing here. An unfinished last word is left alone."""
        whole = reading.terms[:-1] if last_is_begun else reading.terms
        unknown = [at for at, term in enumerate(whole) if not term.weak and not term.types]
        if not 0 < len(unknown) <= MOST_CORRECTIONS:
            return
        context = in_all(term.weak for term in reading.terms if term.weak) or self.lookup.everything
        for at in unknown:
            [word] = reading.terms[at].words
            if term := self._mended(word, context):
                reading.terms[at] = term
                if term.words != (word,):
                    reading.corrected[word] = " ".join(term.words)

    def _mended(self, word: str, context: Found) -> Term | None:
        if meant := corrected(self.lookup, word, self.type_words.words, context):
            return self._term(tuple(words_asked(meant)))
        types = self.type_words.in_any_language(word)
        if venues := self.lookup.of_types(types):
            return Term((word,), types, venues, venues, is_generic=True)
        if parts := split(self.lookup, word):
            return self._term(parts)
        if not word.isascii() and not is_character(word) and (latin := "".join(words_asked(anyascii(word)))):
            meant = latin if self.lookup.word(latin, ANYWHERE) else corrected(self.lookup, latin, (), context)
            return self._term((meant,)) if meant else None
        return None

    def _term(self, words: tuple[str, ...]) -> Term:
        lookup = self.lookup
        phrase = phrase_of(words)
        forms = [inflections(lookup, word, self.type_words.languages) for word in words]
        types = self.type_words.local(phrase)
        in_title = [lookup.any_word(each, TITLE) for each in forms]
        titled = in_all(in_title)
        strong = weak = titled | lookup.of_types(types)
        if types and all(id_.startswith("cuisine/") for id_ in types) and tree().under(types).sum() > len(types):
            # A pizzeria is Italian, but whoever asks for Italian expects the places that call themselves so first.
            strong = titled | lookup.of_own_types(types)
        elsewhere = [lookup.any_word(each, [OTHER_WORDS]) for each in forms]
        if any(elsewhere):
            weak |= in_all(title | other for title, other in zip(in_title, elsewhere, strict=True))
        is_label = all(lookup.any_word(each, [SORT_WORDS]) for each in forms)
        return Term(words, types, strong, weak, is_label or (bool(types) and self.type_words.is_name(phrase)))

    def _join_neighbours(self, terms: list[Term]) -> None:
        """Let two terms find a name that has them as one word, as `steak house` finds "Wagyu Steakhouse"."""
        for at, (first, second) in enumerate(pairwise(list(terms))):
            if joined := self.lookup.word("".join(first.words + second.words), [NAME_WORDS]):
                for place in (at, at + 1):
                    terms[place] = _widened(terms[place], joined)
        for at, term in enumerate(terms):
            joined = self.lookup.word("".join(term.words), [NAME_WORDS]) if len(term.words) > 1 else NOTHING
            terms[at] = _widened(term, joined)


def _widened(term: Term, venues: Found) -> Term:
    return replace(term, strong=term.strong | venues, weak=term.weak | venues)
