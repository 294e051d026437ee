"""A set of venues that costs nothing while it is empty, as most of a search's sets are."""

from collections.abc import Iterable

import numpy as np

from ml.arrays import Array


class Found:
    """Wraps a mask over the catalogue, which is never changed. An empty set has None, and is false."""

    def __init__(self, mask: Array | None = None) -> None:
        self.mask = mask if mask is not None and mask.any() else None

    def __bool__(self) -> bool:
        return self.mask is not None

    def __len__(self) -> int:
        return 0 if self.mask is None else int(np.count_nonzero(self.mask))

    def __or__(self, other: "Found") -> "Found":
        if self.mask is None:
            return other
        return self if other.mask is None or other is self else Found(self.mask | other.mask)

    def __and__(self, other: "Found") -> "Found":
        if self.mask is None or other.mask is None:
            return NOTHING
        return self if other is self else Found(self.mask & other.mask)

    def __sub__(self, other: "Found") -> "Found":
        if self.mask is None or other.mask is None:
            return self
        return NOTHING if other is self else Found(self.mask > other.mask)


NOTHING = Found()


def in_all(sets: Iterable[Found]) -> Found:
    """Intersect sets, reading no further once nothing is left. No sets at all give nothing."""
    common = None
    for each in sets:
        common = each if common is None else common & each
        if not common:
            return NOTHING
    return common or NOTHING
