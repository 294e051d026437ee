"""The words of a field that start with the same letters, gathered from every chunk.

Asking each of a large catalogue's chunks for a word takes longer than the rest of a search, and asking a shelf takes no
time. A shelf is small enough to gather when it is first needed, and again after an edit.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ml.arrays import Array, mask_of
from ml.catalogue.chunks import Chunk
from ml.catalogue.postings import Postings
from ml.catalogue.values import Span, starting_with

# A word or prefix that this share of the venues has is kept as a bitmap too, which is no larger than its postings.
COMMON = 1 / 32


class Shelf:
    def __init__(self, chunks: Sequence[Chunk], chunk_size: int, field: str, head: str) -> None:
        self._parts = list(_parts(chunks, chunk_size, field, head))
        words: set[str] = set()
        for _, postings, start, stop in self._parts:
            words.update(postings.values[start:stop].tolist())
        self.words = sorted(words)
        self._bitmaps: dict[tuple[int, int], Array] = {}

    def words_in(self, span: Span) -> list[str]:
        return self.words[slice(*self._ranks(span))]

    def holding(self, span: Span, size: int) -> Array | None:
        """Return a new mask of the venues that have a word in the span, or None if there are none."""
        ranks = start, stop = self._ranks(span)
        if start == stop:
            return None
        if ranks in self._bitmaps:
            return np.unpackbits(self._bitmaps[ranks], count=size).view(bool)
        bounds, venues = self._postings
        mask = mask_of(venues[bounds[start] : bounds[stop]].astype(np.intp), size)
        if bounds[stop] - bounds[start] > size * COMMON:
            self._bitmaps[ranks] = np.packbits(mask)
        return mask

    def _ranks(self, span: Span) -> tuple[int, int]:
        return bisect_left(self.words, str(span[0])), bisect_left(self.words, str(span[1]))

    @cached_property
    def _postings(self) -> tuple[Array, Array]:
        """Return where each word's venues start, and the venues in the order of the words."""
        rank_of = {word: rank for rank, word in enumerate(self.words)}
        # NumPy sorts 8 and 16 bits by radix, which is several times quicker.
        kind = np.min_scalar_type(len(self.words))
        ranks, venues = [], []
        for first, postings, start, stop in self._parts:
            bounds = postings.bounds[start : stop + 1]
            own = np.array([rank_of[word] for word in postings.values[start:stop].tolist()], kind)
            ranks.append(own.repeat(np.diff(bounds)))
            venues.append(postings.offsets[bounds[0] : bounds[-1]].astype(np.int32) + first)
        rank = np.concatenate(ranks)
        return np.append(0, np.bincount(rank).cumsum()), np.concatenate(venues)[rank.argsort(kind="stable")]


def _parts(chunks: Sequence[Chunk], chunk_size: int, field: str, head: str) -> Iterator[tuple[int, Postings, int, int]]:
    """Yield each chunk that has such words: its first venue, its postings, and the range of their ranks."""
    for number, chunk in enumerate(chunks):
        if postings := chunk.get(field):
            start, stop = postings.ranks(starting_with(head))
            if start < stop:
                yield number * chunk_size, postings, start, stop
