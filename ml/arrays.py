"""Array types, and index arithmetic that several modules need."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A NumPy array or a torch tensor. Functions that take these also take the library, as `xp`.
Numbers: TypeAlias = Any


def mask_of(indices: Array | list[int], size: int) -> Array:
    mask = np.zeros(size, bool)
    mask[indices] = True
    return mask


def run_starts(values: Array) -> Array:
    """Mark each element that differs from the one before it."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def place_in_run(values: Array) -> Array:
    """Count from 0 within each run of equal values."""
    index = np.arange(len(values))
    return index - np.maximum.accumulate(np.where(run_starts(values), index, 0))


def spans(starts: Array, stops: Array) -> Array:
    """The numbers from each start up to its stop, joined."""
    lengths = stops - starts
    return np.repeat(stops - lengths.cumsum(), lengths) + np.arange(lengths.sum())


def top(scores: Array, k: int) -> Array:
    """Indices of the `k` best scores, best first. Ties go to the lower index, so a list is a prefix of a longer one."""
    if k >= len(scores):
        return np.argsort(-scores, kind="stable")
    # The k-th best among the maxima of any disjoint groups is a floor for the k-th best, and far quicker to find.
    groups = min(len(scores), 8 * k)
    maxima = scores[: len(scores) // groups * groups].reshape(-1, groups).max(0)
    contenders = (scores >= np.partition(maxima, -k)[-k]).nonzero()[0]
    return contenders[np.argsort(-scores[contenders], kind="stable")[:k]]


def log_sum_exp(scores: Array) -> float:
    peak = scores.max()
    return float(peak + np.log(np.exp(scores - peak).sum()))


def strongest_per_row(bounds: Array, values: Array, count: int) -> tuple[Array, Array]:
    """For a CSR matrix of values from 0 up: the row and the entry of the `count` largest in each row."""
    row = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    # One sort of 64-bit keys. The bits of a positive float32 order as its value does.
    order = np.argsort((row << 32) - values.astype(np.float32).view(np.int32), kind="stable")
    kept = np.arange(len(row)) - bounds[row] < count
    return row[kept], order[kept]
