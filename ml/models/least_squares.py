"""Weighted matrix factorisation over all user-venue pairs: HKV, and IRenMF with its geography."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.vq import vq
from scipy.spatial import KDTree

from ml.arrays import Array
from ml.datasets.dataset import Dataset, Queries, Split
from ml.models.base import Recommender, histories
from ml.models.counting import visit_counts
from ml.places.geo import to_points
from ml.settings import Run

NEAREST_VENUES = 10


@dataclass
class Hkv(Recommender):
    """Hu, Koren and Volinsky (2008). A visited venue has target 1 and weight `1 + confidence * count`."""

    factors: int = 50
    regularisation: float = 10.0
    confidence: float = 10.0
    iterations: int = 12
    by_frequency: bool = False

    def fit(self, split: Split, run: Run) -> None:
        counts = visit_counts(split.train)
        by_user = self.confidence * (counts if self.by_frequency else counts.sign())
        by_venue = by_user.T.tocsr()
        random = np.random.default_rng(run.seed)
        users, self.venues = (random.normal(0, 0.1, (rows, self.factors)).astype(np.float32) for rows in counts.shape)
        self._prepare(split.data, random)
        for iteration in range(self.iterations):
            run.progress(iteration / self.iterations, f"iteration {iteration + 1}")
            users = self._solve_rows(_Normal(by_user, self.venues), users)
            self.venues = self._solve_venues(_Normal(by_venue, users))

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        """Solve for each user's factors from their history, so that scores follow each new check-in."""
        gram = self.venues.T @ self.venues + self.regularisation * np.eye(self.factors)
        for history in histories(data, queries):
            own, counts = np.unique(history, return_counts=True)
            extra = self.confidence * (counts if self.by_frequency else np.ones(len(own)))
            visited = self.venues[own]
            yield self.venues @ np.linalg.solve(gram + (visited.T * extra) @ visited, (1 + extra) @ visited).astype(
                np.float32
            )

    def _prepare(self, data: Dataset, random: np.random.Generator) -> None:
        """Precompute whatever `_solve_venues` needs."""

    def _solve_venues(self, normal: "_Normal") -> Array:
        return self._solve_rows(normal, self.venues)

    def _solve_rows(self, normal: "_Normal", start: Array) -> Array:
        ridge = self.regularisation
        return _conjugate_gradient(
            lambda x: normal.times(x) + ridge * x, normal.target, normal.diagonal + ridge, start, steps=3, axis=1
        )


@dataclass
class IRenMf(Hkv):
    """Liu et al. (2014). A venue's factors are blended with its neighbours', under a group lasso over regions."""

    own_share: float = 0.5
    regions: int = 50
    lasso: float = 1.0

    def _prepare(self, data: Dataset, random: np.random.Generator) -> None:
        points = to_points(data.venues.lat, data.venues.lon).T.astype(float)
        size = len(data.venues)
        km, nearest = KDTree(points).query(points, range(1, min(NEAREST_VENUES + 1, size) + 1))
        closeness = (nearest != np.arange(size)[:, None]) / (0.1 + km)
        closeness /= np.maximum(closeness.sum(1, keepdims=True), 1e-12)
        neighbours = sparse.csr_array(
            (closeness.ravel(), nearest.ravel(), np.arange(size + 1) * km.shape[1]), shape=(size, size)
        )
        self.blend = (
            (self.own_share * sparse.eye_array(size) + (1 - self.own_share) * neighbours).tocsr().astype(np.float32)
        )
        self.members = _k_means(points - points.mean(0), min(self.regions, size), random)
        self.own = self.venues

    def _solve_venues(self, normal: "_Normal") -> Array:
        # The group lasso, as the ridge that touches it at the current factors (iteratively reweighted least squares).
        spread = np.sqrt(self.members @ self.own**2 / np.maximum(self.members.sum(1), 1)[:, None])
        ridge = self.regularisation + self.lasso / (2 * (self.members.T @ spread) + 1e-4)
        blend = self.blend
        diagonal = blend.power(2).T @ normal.diagonal + ridge
        self.own = _conjugate_gradient(
            lambda x: blend.T @ normal.times(blend @ x) + ridge * x,
            blend.T @ normal.target,
            diagonal,
            self.own,
            steps=6,
            axis=None,
        )
        return blend @ self.own


class _Normal:
    """The normal equations for one side's factors, given the other's as `fixed`. No per-row matrix is formed."""

    def __init__(self, extra_weight: sparse.csr_array, fixed: Array) -> None:
        self.weight = extra_weight
        self.fixed = fixed
        self.gram = fixed.T @ fixed
        self.row = np.repeat(np.arange(extra_weight.shape[0]), np.diff(extra_weight.indptr))
        self.met = fixed[extra_weight.indices]
        self.target = self._spread(1 + extra_weight.data)
        self.diagonal = np.diag(self.gram) + extra_weight @ fixed**2

    def times(self, factors: Array) -> Array:
        product: Array = factors @ self.gram + self._spread(
            self.weight.data * np.einsum("ij,ij->i", factors[self.row], self.met)
        )
        return product

    def _spread(self, values: Array) -> Array:
        return sparse.csr_array((values, self.weight.indices, self.weight.indptr), shape=self.weight.shape) @ self.fixed


def _conjugate_gradient(
    times: Callable[[Array], Array], target: Array, diagonal: Array, x: Array, steps: int, axis: int | None
) -> Array:
    """Solve by conjugate gradients. With `axis` 1, each row is a system of its own."""
    residual = target - times(x)
    direction = residual / diagonal
    size = (residual * direction).sum(axis, keepdims=True)
    for _ in range(steps):
        change = times(direction)
        length = size / ((direction * change).sum(axis, keepdims=True) + 1e-20)
        x = x + length * direction
        residual = residual - length * change
        before = size
        size = (residual**2 / diagonal).sum(axis, keepdims=True)
        direction = residual / diagonal + size / (before + 1e-20) * direction
    # Factors that die away would become denormal numbers, which are many times slower.
    return np.where(abs(x) < 1e-8, 0, x)


def _k_means(points: Array, count: int, random: np.random.Generator) -> sparse.csr_array:
    """Return a matrix with a row for each region and a column for each venue."""
    centres = random.choice(points, count, replace=False)
    for _ in range(10):
        region, _ = vq(points, centres)
        members = sparse.csr_array(
            (np.ones(len(points), np.float32), (region, np.arange(len(points)))), shape=(count, len(points))
        )
        centres = members @ points / np.maximum(members.sum(1), 1)[:, None]
    return members
