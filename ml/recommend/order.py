"""Step three: from scores to an order."""

from dataclasses import dataclass

import numpy as np

from ml.arrays import Array, place_in_run, top
from ml.catalogue.catalogue import Catalogue

# Equal venues can differ by this many logits, or less if all are small. A matrix product rounds a column by its place.
TIE = 4e-6


@dataclass(frozen=True)
class Ordering:
    k: int = 10
    diversity: float = 0.0

    @property
    def is_by_score(self) -> bool:
        return not self.diversity

    @property
    def repeat_penalty(self) -> float:
        """Logits taken off for each better venue of the same category. At 1, categories simply take turns."""
        return 2 * self.diversity / (1.001 - self.diversity)


def order(catalogue: Catalogue, venues: Array, logits: Array, ordering: Ordering) -> Array:
    """The best `k`, as positions in `venues`."""
    merit = logits
    if ordering.diversity:
        category = catalogue.category[venues]
        ranked = best(catalogue, venues, logits, len(venues))
        ranked = ranked[np.argsort(category[ranked], kind="stable")]
        merit = logits.astype(float)
        merit[ranked] -= ordering.repeat_penalty * place_in_run(category[ranked])
    return best(catalogue, venues, merit, ordering.k)


def best(catalogue: Catalogue, venues: Array, merit: Array, k: int) -> Array:
    """Positions of the `k` highest merits. Ties go by venue id, so that every replica gives one order."""
    tie = TIE * min(1.0, max(float(merit.max()), -float(merit.min())))
    ranked = top(merit, k + 1)
    values = merit[ranked]
    if (values[:-1] - values[1:] > tie).all():
        return ranked[:k]
    # A run of ties may reach past the cut.
    ranked = (merit >= values[-1] - 100 * tie).nonzero()[0]
    ranked = ranked[np.argsort(-merit[ranked])]
    values = merit[ranked]
    run = np.concatenate([[0], np.cumsum(values[:-1] - values[1:] > tie)])
    return ranked[top(-(run << 32 | catalogue.id_rank[venues[ranked]]), k)]
