"""Look words up on behalf of one user.

A search learns what the catalogue holds only from the sets made here, and they have only the venues that this user may
see. So a private venue can neither make a word known to a stranger, nor draw a correction towards its name.
"""

from collections.abc import Collection, Sequence
from functools import cache, partial
from itertools import chain

import numpy as np

from ml.arrays import Array, mask_of
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.chunks import NAME_KEYS, NAME_WORDS, OTHER_WORDS, SORT_WORDS
from ml.catalogue.names import SHORTEST_KEY
from ml.catalogue.search.found import NOTHING, Found, in_all
from ml.catalogue.text import PIECE, is_character, is_unspaced
from ml.catalogue.values import Span, after, exactly, starting_with

TITLE = (NAME_WORDS, SORT_WORDS)
ANYWHERE = (NAME_WORDS, SORT_WORDS, OTHER_WORDS)
# Words are shelved by this many first letters.
HEAD = 2
# So many pieces single out a Thai word well enough, and bound the cost of a long one.
MOST_PIECES = 8


class Lookup:
    def __init__(self, catalogue: Catalogue, visible: Array) -> None:
        self.catalogue = catalogue
        self.index = catalogue.terms
        self.everything = Found(visible & catalogue.active)
        self._known: dict[tuple[str, Span], Found] = {}
        self._names = cache(partial(self.index.starting, NAME_KEYS))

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
        # A short key begins a great many names, so only a longer one is looked up in both ways at once.
        if short := [exactly(key) for key in keys if len(key) < SHORTEST_KEY]:
            longer = [key for key in keys if len(key) >= SHORTEST_KEY]
            return self._visible(self.index.holding([NAME_KEYS], short)) | self.named(longer)
        return self._listed([self._names(key)[0] for key in keys])

    def name_begun(self, keys: Collection[str]) -> Found:
        """Find the venues that have a name which is, or starts with, one of the keys. Short keys are passed over."""
        return self._listed([self._names(key)[1] for key in keys if len(key) >= SHORTEST_KEY])

    def of_types(self, types: tuple[str, ...]) -> Found:
        return Found(self.catalogue.of_types(types)) & self.everything if types else NOTHING

    def of_own_types(self, types: tuple[str, ...]) -> Found:
        return Found(self.catalogue.of_own_types(types)) & self.everything

    def candidates(self, prefix: str, fields: Sequence[str]) -> list[str]:
        """List the words that start with a prefix. Some may be private, so each must be looked up before it counts."""
        shelves = (self.index.shelf(field, prefix[:HEAD]) for field in fields)
        return list(chain.from_iterable(shelf.words_in(starting_with(prefix)) for shelf in shelves))

    def _holding(self, fields: Sequence[str], word: str, span: Span) -> Found:
        found = NOTHING
        for field in fields:
            if (field, span) not in self._known:
                self._known[field, span] = self._visible(self._mask(field, word[:HEAD], span))
            found |= self._known[field, span]
        return found

    def _mask(self, field: str, head: str, span: Span) -> Array | None:
        # The numbers in attributes, such as those of phones, are too many for a shelf. So are the words of one letter.
        is_crowded = field == OTHER_WORDS if head[0].isdigit() else len(head) < HEAD and not is_character(head)
        if is_crowded:
            return self.index.holding([field], [span])
        return self.index.shelf(field, head).holding(span, len(self.index))

    def _listed(self, lists: list[Array]) -> Found:
        return self._visible(mask_of(np.concatenate(lists), len(self.index))) if any(map(len, lists)) else NOTHING

    def _visible(self, mask: Array | None) -> Found:
        if mask is None or self.everything.mask is None:
            return NOTHING
        mask &= self.everything.mask
        return Found(mask)
