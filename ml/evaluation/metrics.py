"""Ranking metrics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.arrays import Array


class Ranks(NamedTuple):
    """For each target: how many rivals scored higher, and how many the same.

    A metric is its expectation over the orders of a tie, so ties favour no one and add no noise.
    """

    ahead: Array
    tied: Array

    @classmethod
    def of(cls, pairs: Sequence[tuple[int, int]]) -> "Ranks":
        return cls(*np.array(pairs, np.int64).reshape(-1, 2).T)

    def hit(self, k: int) -> Array:
        return self._expected(self._places() <= k)

    def ndcg(self, k: int) -> Array:
        return self._expected((self._places() <= k) / np.log2(self._places() + 1))

    def reciprocal(self) -> Array:
        return self._expected(1 / self._places())

    def _places(self) -> Array:
        return np.arange(1, (self.ahead + self.tied).max(initial=0) + 2)

    def _expected(self, gain: Array) -> Array:
        total = np.concatenate([[0], np.cumsum(gain)])
        return (total[self.ahead + self.tied + 1] - total[self.ahead]) / (self.tied + 1)


def rank_counts(scores: Array, target: float) -> tuple[int, int]:
    """One entry of `Ranks`, where `scores` includes the target's own."""
    if np.isnan(target):
        return len(scores) - 1, 0
    return int(np.count_nonzero(scores > target)), int(np.count_nonzero(scores == target)) - 1


def lcs(listed: Sequence[object], visited: Sequence[object]) -> int:
    """The length of the longest common subsequence."""
    lengths = [0] * (len(visited) + 1)
    for item in listed:
        before = lengths.copy()
        for at, other in enumerate(visited):
            lengths[at + 1] = before[at] + 1 if item == other else max(before[at + 1], lengths[at])
    return lengths[-1]


def list_metrics(listed: Sequence[int], visited: Sequence[int], cutoff: int) -> dict[str, float]:
    """Measure a list of at most `cutoff` venues against the distinct venues visited, in order."""
    relevant = set(visited)
    places = np.flatnonzero([venue in relevant for venue in listed]) + 1
    reachable = min(cutoff, len(visited))
    common = lcs([venue for venue in listed if venue in relevant], visited)
    return {
        "precision": len(places) / cutoff,
        "recall": len(places) / len(visited),
        "map": (np.arange(1, len(places) + 1) / places).sum() / reachable,
        "ndcg": (1 / np.log2(places + 1)).sum() / (1 / np.log2(np.arange(reachable) + 2)).sum(),
        # The paper prints N * |R| below the line, but its Table 2 fits |R| * |T|.
        "lcs": common**2 / (max(len(listed), 1) * len(visited)),
        "lcsp": common / cutoff,
        "lcsr": common / len(visited),
    }
