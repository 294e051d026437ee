"""The masks of the latest filters on one catalogue. A surface sends the same filters with every request."""

import threading
from functools import lru_cache, partial

from cachetools import LRUCache

from ml.arrays import Array
from ml.catalogue.conditions import Condition
from ml.catalogue.cost import steps_of
from ml.catalogue.index import VenueIndex
from ml.catalogue.matching import matching

KEPT_COSTS = 1_024


class Masks:
    def __init__(self, index: VenueIndex, kind: Array, most: int) -> None:
        self._make = partial(matching, index=index, kind=kind)
        self._kept: LRUCache[Condition, Array] = LRUCache(most)
        self._lock = threading.Lock()
        # This gives the work of making a filter's mask afresh.
        self.steps = lru_cache(KEPT_COSTS)(partial(steps_of, index=index))

    def __call__(self, condition: Condition) -> Array:
        """Give a filter's mask, which is shared and must not be changed."""
        with self._lock:
            mask = self._kept.get(condition)
        if mask is None:
            mask = self._make(condition)
            with self._lock:
                self._kept[condition] = mask
        return mask

    def is_kept(self, condition: Condition) -> bool:
        return condition in self._kept
