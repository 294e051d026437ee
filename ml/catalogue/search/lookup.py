"""Look words up on behalf of one user.

A search learns what the catalogue holds only from the sets made here, and they have only the venues that this user may
see. So a private venue can neither make a word known to a stranger, nor draw a correction towards its name.
"""

from bisect import bisect_left
from collections.abc import Collection, Sequence

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.chunks import NAME_KEYS, NAME_WORDS, OTHER_WORDS, SORT_WORDS
from ml.catalogue.search.found import NOTHING, Found, in_all
from ml.catalogue.text import PIECE, is_unspaced
from ml.catalogue.values import Span, after, exactly, starting_with

TITLE = (NAME_WORDS, SORT_WORDS)
ANYWHERE = (NAME_WORDS, SORT_WORDS, OTHER_WORDS)
# The vocabulary is read in parts, by this many first letters, because each part is gathered anew after an edit.
HEAD = 2
# So many pieces single out a Thai word well enough, and bound the cost of a long one.
MOST_PIECES = 8


class Lookup:
    def __init__(self, catalogue: Catalogue, visible: Array) -> None:
        self.catalogue = catalogue
        self.index = catalogue.terms
        self.everything = Found(visible & catalogue.active)
        self._known: dict[tuple[str, Span], Found] = {}

    def word(self, word: str, fields: Sequence[str]) -> Found:
        """Find the venues that have a whole word, or in a script without spaces, that have it within a longer one."""
        found = self._holding(fields, word, exactly(word))
        if is_unspaced(word) and len(word) < PIECE:
            return found | self.begun(word, fields)
        if is_unspaced(word):
            starts = [*range(0, len(word) - PIECE, PIECE)[: MOST_PIECES - 1], len(word) - PIECE]
            pieces = [word[start : start + PIECE] for start in starts]
            return found | in_all(self._holding(fields, piece, exactly(piece)) for piece in pieces)
        return found

    def any_word(self, words: Collection[str], fields: Sequence[str]) -> Found:
        found = NOTHING
        for word in words:
            found |= self.word(word, fields)
        return found

    def begun(self, prefix: str, fields: Sequence[str]) -> Found:
        """Find the venues that have a longer word which starts with the prefix."""
        return self._holding(fields, prefix, (after(prefix), starting_with(prefix)[1]))

    def named(self, keys: Collection[str]) -> Found:
        return self._visible(self.index.holding_any([NAME_KEYS], [exactly(key) for key in keys]))

    def name_begun(self, keys: Collection[str]) -> Found:
        """Find the venues that have a name which is, or starts with, one of the keys."""
        return self._visible(self.index.holding_any([NAME_KEYS], [starting_with(key) for key in keys]))

    def of_types(self, types: tuple[str, ...]) -> Found:
        return Found(self.catalogue.of_types(types)) & self.everything if types else NOTHING

    def of_own_types(self, types: tuple[str, ...]) -> Found:
        return Found(self.catalogue.of_own_types(types)) & self.everything

    def candidates(self, prefix: str, fields: Sequence[str]) -> list[str]:
        """List the words that start with a prefix. Some may be private, so each must be looked up before it counts."""
        words = []
        for field in fields:
            vocabulary = self.index.vocabulary(field, prefix[:HEAD])
            words += vocabulary[bisect_left(vocabulary, prefix) : bisect_left(vocabulary, prefix + "\U0010ffff")]
        return words

    def _holding(self, fields: Sequence[str], word: str, span: Span) -> Found:
        found = NOTHING
        for field in fields:
            if (field, span) not in self._known:
                mask = self.index.holding_any([field], [span]) if self._may_hold(field, word, span) else None
                self._known[field, span] = self._visible(mask)
            found |= self._known[field, span]
        return found

    def _may_hold(self, field: str, word: str, span: Span) -> bool:
        """Ask the vocabulary, which is quicker than asking each chunk. Numbers are too many to keep there."""
        if len(word) < HEAD or not word[:HEAD].isalpha():
            return True
        vocabulary = self.index.vocabulary(field, word[:HEAD])
        low, high = map(str, span)
        return bisect_left(vocabulary, low) < bisect_left(vocabulary, high)

    def _visible(self, mask: Array | None) -> Found:
        if mask is None or self.everything.mask is None:
            return NOTHING
        mask &= self.everything.mask
        return Found(mask)
