"""The baselines and skylines of Sánchez and Bellogín (2018) that learn no weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ml.arrays import Array
from ml.datasets.dataset import Dataset, Queries, Split
from ml.models.base import Recommender, histories
from ml.places.geo import EARTH_RADIUS_KM, to_points
from ml.settings import Run


def visit_counts(data: Dataset) -> sparse.csr_array:
    """Return a sparse matrix with a row for each user and a column for each venue."""
    return sparse.csr_array(
        (np.ones(len(data), np.float32), (data.user, data.venue)), shape=(len(data.users), len(data.venues))
    )


class Random(Recommender):
    def fit(self, split: Split, run: Run) -> None:
        self.seed = run.seed

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        return (np.random.default_rng([self.seed, stop]).random(len(data.venues)) for stop in queries.stop)


class Pop(Recommender):
    """Ranks venues by their number of distinct visitors."""

    def fit(self, split: Split, run: Run) -> None:
        train = split.train
        self.visitors = np.bincount(train.venue[train.first_visit], minlength=len(train.venues)).astype(float)

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        return (self.visitors for _ in range(len(queries)))


class Training(Pop):
    """Ranks only the user's own venues, by their visits and then by popularity."""

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        tie_break = self.visitors / (self.visitors.max() + 1)
        for history in histories(data, queries):
            visits = np.bincount(history, minlength=len(data.venues))
            yield np.where(visits > 0, visits + tie_break, -np.inf)


@dataclass
class AvgDis(Recommender):
    """Ranks by nearness to the spherical midpoint of the user's venues, each counted once or once a visit."""

    by_frequency: bool = False

    def fit(self, split: Split, run: Run) -> None:
        self.points = to_points(split.data.venues.lat, split.data.venues.lon).astype(float)

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        for history in histories(data, queries):
            total = self.points[:, history if self.by_frequency else np.unique(history)].sum(1)
            if not total.any():
                yield np.zeros(len(data.venues))
                continue
            midpoint = total * (EARTH_RADIUS_KM / np.linalg.norm(total))
            yield 1 / (1 + np.linalg.norm(self.points - midpoint[:, None], axis=0))


@dataclass
class Skyline(Recommender):
    """Cheats by design: it lists the venues that the user goes on to visit, in order or in reverse."""

    reverse: bool = False

    def fit(self, split: Split, run: Run) -> None:
        """Read the answers from the rows after each query."""

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        for user, stop in zip(queries.user, queries.stop, strict=True):
            venues, first = np.unique(data.venue[stop : data.bounds[user + 1]], return_index=True)
            scores = np.full(len(data.venues), -np.inf)
            scores[venues] = first if self.reverse else -first
            yield scores
