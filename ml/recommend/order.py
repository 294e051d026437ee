"""Step three: from scores to an order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.kernels.ranking import best_of, most_diverse
from ml.serving.scorer import Candidates

# Logits this close are a tie, and the margin shrinks if all are small. Equal venues can differ by this much, because a
# matrix product rounds each column according to its position.
TIE = 4e-6


class Boost(NamedTuple):
    venues: Array  # a mask
    factor: float


@dataclass(frozen=True)
class Ordering:
    k: int = 10
    offset: int = 0
    diversity: float = 0.0
    boosts: Sequence[Boost] = ()
    # Masks of a search's matches, best first. A better match comes before a better score.
    matches: Sequence[Array] = ()
    # Venues that go behind all others.
    resting: Sequence[int] = ()

    @property
    def is_by_score(self) -> bool:
        return not (self.diversity or self.boosts or self.has_levels)

    @property
    def has_levels(self) -> bool:
        return len(self.matches) > 1 or len(self.resting) > 0

    def candidates(self, eligible: Array) -> Candidates:
        ahead = [*self.matches[:-1], *(boost.venues for boost in self.boosts if boost.factor > 1)]
        ahead += [~boost.venues for boost in self.boosts if boost.factor < 1]
        return Candidates(eligible, tuple(eligible & mask for mask in ahead))

    def levels(self, venues: Array) -> Array:
        """Give each venue a level. A lower level comes first, whatever the scores."""
        level = np.isin(venues, self.resting) * (len(self.matches) + 1)
        for place, mask in enumerate(self.matches):
            level += place * mask[venues]
        return level

    def with_boosts(self, venues: Array, logits: Array) -> Array:
        return sum((np.log(boost.factor) * boost.venues[venues] for boost in self.boosts), logits)

    def boosted(self, venues: Array) -> Array:
        return sum((boost.venues[venues] for boost in self.boosts), np.zeros(len(venues), bool))

    @property
    def repeat_penalty(self) -> float:
        """Logits taken off for each better venue of the same category. At 1, categories simply take turns."""
        return 2 * self.diversity / (1.001 - self.diversity)


def order(catalogue: Catalogue, venues: Array, logits: Array, ordering: Ordering) -> Array:
    """Order venues up to the end of the requested page, and return their positions in `venues`."""
    weights = ordering.with_boosts(venues, logits)
    wanted = ordering.offset + ordering.k
    if not ordering.has_levels:
        return _diverse(catalogue, venues, weights, ordering.repeat_penalty, wanted)
    level = ordering.levels(venues)
    listed = np.empty(0, np.intp)
    for number in np.bincount(level).nonzero()[0]:
        if len(listed) < wanted:
            part = (level == number).nonzero()[0]
            found = _diverse(catalogue, venues[part], weights[part], ordering.repeat_penalty, wanted - len(listed))
            listed = np.concatenate([listed, part[found]])
    return listed


def _diverse(catalogue: Catalogue, venues: Array, weights: Array, repeat_penalty: float, k: int) -> Array:
    if repeat_penalty:
        return most_diverse(weights, venues, catalogue.id_rank, k, TIE, catalogue.category, repeat_penalty)
    return best(catalogue, venues, weights, k)


def best(catalogue: Catalogue, venues: Array, merit: Array, k: int) -> Array:
    """Positions of the `k` highest merits. Ties go by venue id, so that every replica gives one order."""
    if not len(merit) or k < 1:
        return np.empty(0, np.int64)
    return best_of(
        np.ascontiguousarray(merit, float), np.ascontiguousarray(venues, np.int64), catalogue.id_rank, k, TIE
    )
