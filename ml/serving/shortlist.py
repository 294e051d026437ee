"""Choosing the venues worth scoring, when the catalogue is larger than a city's."""

import numpy as np
from scipy.spatial import KDTree

from ml.arrays import Array, run_starts
from ml.data.geo import to_points
from ml.serving.places import Places
from ml.serving.scorer import Question

# The more popular a venue, the farther people go for it. Each tier is the most visited share of the catalogue, with
# how many of those nearest to the position are taken, and how many nearest to each of the user's recent venues.
TIERS = ((1.0, 600, 48), (0.1, 800, 24), (0.01, 300, 0))
ANCHORS = 32
# The venues left out still take a share of the probability, which is estimated from every n-th venue: for each n, how
# many are taken nearest to the position, and to each recent venue. Each n divides the next.
SAMPLES = ((32, 256, 16), (256, 128, 0), (4_096, 256, 0))
# Enough of a wanted category, or of unvisited venues, for the longest list.
ENOUGH = 600
# Up to this many venues may be added, moved or closed before the trees are built anew.
EDITS = 500


class Nearest:
    """Nearest neighbours among some venues. After a few edits it answers as a new tree would, without being one."""

    def __init__(self, places: Places, members: Array, earlier: "Nearest | None" = None) -> None:
        self.places = places
        self.members = members
        if earlier and earlier.places.lineage is places.lineage:
            built_for, built_members = earlier.built
            size = len(built_for)
            edited = np.ones(len(places), bool)
            edited[:size] = (
                (members[:size] != built_members)
                | (places.lat[:size] != built_for.lat)
                | (places.lon[:size] != built_for.lon)
            )
            if np.count_nonzero(edited) <= EDITS:
                self._use(earlier.tree, earlier.indexed, earlier.built, edited)
                return
        indexed = members.nonzero()[0]
        tree = KDTree(places.points[:, indexed].T, leafsize=64, balanced_tree=False, compact_nodes=False)
        self._use(tree, indexed, (places, members), np.zeros(len(places), bool))

    def _use(self, tree: KDTree, indexed: Array, built: tuple[Places, Array], edited: Array) -> None:
        self.tree = tree
        self.indexed = indexed
        self.built = built
        self.edited = edited
        self.outdated = int(edited[indexed].sum())
        self.unindexed = (edited & self.members).nonzero()[0]

    def to(self, points: Array, count: int) -> Array:
        """The `count` nearest to each of the points [n, 3], all in one list."""
        asked = min(count + self.outdated, len(self.indexed))
        if not count or not len(points):
            return self.indexed[:0]
        km, found = self.tree.query(points, asked) if asked else (np.empty(0), self.indexed)
        km = np.reshape(km, (len(points), asked))
        found = self.indexed[np.reshape(found, (len(points), asked))]
        if self.outdated or len(self.unindexed):
            extra_km = np.linalg.norm(self.places.points[:, self.unindexed].T - points[:, None].astype(float), axis=2)
            km = np.concatenate([np.where(self.edited[found], np.inf, km), extra_km], 1)
            found = np.concatenate([found, np.broadcast_to(self.unindexed, extra_km.shape)], 1)
            found = np.take_along_axis(found, km.argsort(1)[:, :count], 1)
        return found.ravel()


def tier_thresholds(visitors: Array) -> list[float]:
    """The fewest visitors in each tier. From the model's venues, so that a new venue moves no other between tiers."""
    return [max(float(np.quantile(visitors, 1 - share)), 1) if share < 1 else 0 for share, *_ in TIERS]


class Shortlist:
    def __init__(self, places: Places, visitors: Array, thresholds: list[float], earlier: "Shortlist | None") -> None:
        self.places = places
        before = earlier.tiers if earlier else [None] * len(TIERS)
        self.tiers: list[Nearest] = [
            Nearest(places, places.active & (visitors >= least), old)
            for least, old in zip(thresholds, before, strict=True)
        ]
        candidates = self.tiers[-1].members.nonzero()[0]
        self.most_popular = candidates[np.argsort(-visitors[candidates], kind="stable")[: 2 * ENOUGH]]
        self.samples: list[Nearest] = [
            Nearest(places, places.active & (np.arange(len(places)) % stride == 0), old)
            for (stride, *_), old in zip(SAMPLES, earlier.samples if earlier else [None] * len(SAMPLES), strict=True)
        ]
        self._of_category: dict[int, Nearest] = {}
        self._eligible = np.append(places.active, False)

    def choose(self, question: Question, familiar: Array, linked: Array) -> tuple[Array, Array]:
        """Visited, linked, near and popular venues and a sample of the rest, ascending, and how many each stands for.

        `linked` may hold one past the last venue.
        """
        visited = question.state.visited
        places = self.places
        position = question.position
        chosen = [visited, linked, self.most_popular[: 50 if position else None]]
        if position is None and len(self.most_popular):
            position = float(places.lat[self.most_popular[0]]), float(places.lon[self.most_popular[0]])
        here = to_points(*(position or (0.0, 0.0)))[None]
        anchors = places.points[:, familiar[:ANCHORS]].T
        for tier, (_, near_here, near_anchor) in zip(self.tiers, TIERS, strict=True):
            chosen += [tier.to(here, near_here + len(visited) * (tier is self.tiers[0])), tier.to(anchors, near_anchor)]
        chosen += [self._category(category).to(here, ENOUGH + len(visited)) for category in question.categories]
        # One sort of keys that end in the stride, so that a venue's first entry is from the finest sample holding it.
        keys = [np.concatenate(chosen, dtype=np.int64) << 16 | 1]
        for sample, (stride, near_here, near_anchor) in zip(self.samples, SAMPLES, strict=True):
            keys += [sample.to(here, near_here) << 16 | stride, sample.to(anchors, near_anchor) << 16 | stride]
        ordered = np.sort(np.concatenate(keys))
        ordered = ordered[run_starts(ordered >> 16) & self._eligible[ordered >> 16]]
        return ordered >> 16, ordered & 0xFFFF

    def _category(self, category: int) -> Nearest:
        if category not in self._of_category:
            self._of_category[category] = Nearest(self.places, self.places.active & (self.places.category == category))
        return self._of_category[category]
