"""The venues nearest to a point. What is found depends on the catalogue alone, not on the edits that led to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue

# Up to this many venues may be added, moved or closed before a tree is built anew.
EDITS = 500
# Distances closer than this are a tie, whichever way they were worked out.
TIE_KM = 1e-9


class _Tree(NamedTuple):
    kd: KDTree
    venues: Array


class Nearest:
    """Nearest neighbours among some venues. After a few edits it answers as a new tree would, without being one."""

    def __init__(self, catalogue: Catalogue, members: Array, tree: _Tree | None, edited: Array) -> None:
        """`edited` are the venues that have joined, left or moved since `tree` was built."""
        if tree is None or len(edited) > EDITS:
            venues = members.nonzero()[0]
            points = catalogue.points[:, venues].T
            tree = _Tree(KDTree(points, leafsize=64, balanced_tree=False, compact_nodes=False), venues)
            edited = venues[:0]
        self.catalogue = catalogue
        self.members = members
        self.tree = tree
        self.edited = edited
        self.unindexed = edited[members[edited]]

    @classmethod
    def each(
        cls, catalogue: Catalogue, memberships: Sequence[Array], earlier: "Sequence[Nearest] | None"
    ) -> "list[Nearest]":
        if not earlier:
            return [cls(catalogue, members, None, np.empty(0, int)) for members in memberships]
        before = earlier[0].catalogue
        size = len(before)
        moved = np.empty(0, int)
        if catalogue.points is not before.points:
            moved = (catalogue.points[:, :size] != before.points).any(0).nonzero()[0]
        found = []
        for members, old in zip(memberships, earlier, strict=True):
            changed = (members[:size] != old.members).nonzero()[0]
            edited = np.concatenate([old.edited, changed, moved[members[moved]], size + members[size:].nonzero()[0]])
            found.append(cls(catalogue, members, old.tree, np.unique(edited)))
        return found

    def to(self, points: Array, count: int) -> Array:
        """The `count` nearest to each of the points [n, 3], and any that tie with the last, all in one list."""
        if not count or not len(points):
            return self.tree.venues[:0]
        return self._search(points, count, spare=2)

    def _search(self, points: Array, count: int, spare: int) -> Array:
        indexed = self.tree.venues
        asked = min(count + spare, len(indexed))
        km, found = self.tree.kd.query(points, asked) if asked else (np.empty(0), indexed)
        km = np.reshape(km, (len(points), asked))
        found = indexed[np.reshape(found, km.shape)]
        searched_km = km[:, -1] if asked < len(indexed) else np.inf
        by_distance = km
        if len(self.edited):
            apart = self.catalogue.points[:, self.unindexed].T - points[:, None].astype(float)
            km = np.concatenate([np.where(np.isin(found, self.edited), np.nan, km), np.linalg.norm(apart, axis=2)], 1)
            found = np.concatenate([found, np.broadcast_to(self.unindexed, apart.shape[:2])], 1)
            by_distance = np.sort(km, 1)
        limit = by_distance[:, count - 1] + TIE_KM if km.shape[1] >= count else np.full(len(points), np.nan)
        limit[np.isnan(limit)] = np.inf
        # The tree may hold more venues within the limit than were asked for.
        unsure = searched_km <= limit if asked < len(indexed) else np.zeros(len(points), bool)
        sure = found[(km <= limit[:, None]) & ~unsure[:, None]]
        if not unsure.any():
            return sure
        return np.concatenate([sure, self._search(points[unsure], count, 8 * spare)])
