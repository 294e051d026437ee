"""Search a field's texts for a pattern. What was found in a chunk is kept until an edit changes that field there."""

import threading
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from ml.arrays import Array
from ml.catalogue.postings import Postings
from ml.catalogue.values import Span

# Each takes 2 KiB, and its expression.
KEPT_RESULTS = 4_096


class Scan(NamedTuple):
    """A search among the texts of a span, for those in which RE2 finds the expression. It never backtracks."""

    span: Span
    expression: str
    # Every such text has these bytes, in either case. Only those that do are put to RE2, which is slower.
    needle: bytes
    # How many single characters the pattern skips after its first run of any length.
    gaps: int


# The references are weak, so that the postings which an edit has replaced can be freed.
_kept: LRUCache[tuple[Scan, weakref.ref[Postings]], Array] = LRUCache(KEPT_RESULTS)
_lock = threading.Lock()


def mark_matches(scan: Scan, parts: Sequence[tuple[Postings, Array]]) -> None:
    """Set the venues that match, in an empty mask for each chunk's postings."""
    unread = []
    for postings, mask in parts:
        with _lock:
            bits = _kept.get((scan, weakref.ref(postings)))
        if bits is None:
            unread.append((postings, mask))
        else:
            mask |= np.unpackbits(bits, count=len(mask)).view(bool)
    if unread:
        _read(scan, unread)
    for postings, mask in unread:
        bits = np.packbits(mask)
        with _lock:
            _kept[scan, weakref.ref(postings)] = bits


def _read(scan: Scan, parts: Sequence[tuple[Postings, Array]]) -> None:
    import pyarrow.compute

    likely = [(postings, mask, postings.likely(scan.span, scan.needle)) for postings, mask in parts]
    # All texts go in one call, so that the expression is compiled once. The call releases the GIL.
    texts = pyarrow.concat_arrays([postings.arrow_values.take(ranks) for postings, _, ranks in likely])
    found = pyarrow.compute.match_substring_regex(texts, scan.expression).to_numpy(zero_copy_only=False)
    for postings, mask, ranks in likely:
        postings.mark_ranks(mask, ranks[found[: len(ranks)]])
        found = found[len(ranks) :]
