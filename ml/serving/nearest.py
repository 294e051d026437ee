"""The venues nearest to a point. What is found depends on the catalogue alone, not on the edits that led to it."""

from collections.abc import Sequence

import numpy as np

from ml.arrays import Array, mask_of
from ml.catalogue.catalogue import Catalogue
from ml.kernels.compiling import packed
from ml.kernels.neighbours import LEAF, Tree, nearest

# Up to this many venues may be added, moved or closed before a tree is built anew.
EDITS = 500


class Nearest:
    """Finds nearest neighbours among some venues. A few edits are searched apart, to save rebuilding the tree."""

    def __init__(self, catalogue: Catalogue, members: Array, tree: Tree | None, edited: Array) -> None:
        """`edited` are the venues that have joined, left or moved since `tree` was built."""
        if tree is None or len(edited) > EDITS:
            tree = _tree_of(catalogue, members.nonzero()[0])
            edited = edited[:0]
        self.catalogue = catalogue
        self.members = members
        self.tree = tree
        self.edited = edited
        self._is_edited = mask_of(edited, len(catalogue) if len(edited) else 0)
        self._unindexed = _tree_of(catalogue, edited[members[edited]])

    @classmethod
    def each(
        cls, catalogue: Catalogue, memberships: Sequence[Array], earlier: "Sequence[Nearest] | None"
    ) -> "list[Nearest]":
        """Build an index for each mask of members, reusing the trees of the `earlier` catalogue where possible."""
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
        """List the `count` nearest to each of the points [n, 3], and any that tie with the last, in one array."""
        if not count or not len(points):
            return self.tree.venues[:0]
        return nearest(self.tree, self._is_edited, self._unindexed, np.ascontiguousarray(points), count)

    def among(self, point: Array, chosen: Array, count: int) -> Array:
        """List the `count` nearest to one point [1, 3] of the members that the mask `chosen` has."""
        skipped = ~chosen
        skipped[self.edited] = True
        unindexed = self._unindexed
        if len(self.edited):
            unindexed = _tree_of(self.catalogue, self.edited[(self.members[self.edited] & chosen[self.edited])])
        return nearest(self.tree, skipped, unindexed, np.ascontiguousarray(point), count)


def _tree_of(catalogue: Catalogue, venues: Array) -> Tree:
    starts = np.arange(0, len(venues), LEAF)
    leaves = 1 << max(len(starts) - 1, 0).bit_length()
    venues = _in_tree_order(catalogue.points, venues, leaves)
    points = catalogue.points[:, venues].T
    low, high = np.full((2 * leaves, 3), np.inf), np.full((2 * leaves, 3), -np.inf)
    for corner, extreme in ((low, np.minimum), (high, np.maximum)):
        corner[leaves : leaves + len(starts)] = extreme.reduceat(points, starts)
        level = leaves
        while level := level // 2:
            corner[level : 2 * level] = extreme(
                corner[2 * level : 4 * level : 2], corner[2 * level + 1 : 4 * level : 2]
            )
    return packed(Tree, venues=venues, points=points, boxes=np.hstack([low, high]))


def _in_tree_order(points: Array, venues: Array, leaves: int) -> Array:
    """Order the venues by splitting each node across its longest side, which keeps the boxes small."""
    order = np.arange(leaves * LEAF)
    # The spare places are NaN, which sorts last.
    padded = np.full((3, len(order)), np.nan, np.float32)
    padded[:, : len(venues)] = points[:, venues]
    nodes = 1
    while nodes < leaves:
        by_node = padded.reshape(3, nodes, -1)
        longest = np.nan_to_num(np.fmax.reduce(by_node, 2) - np.fmin.reduce(by_node, 2)).argmax(0)
        size = by_node.shape[2]
        moves = by_node[longest, np.arange(nodes)].argpartition(size // 2, 1) + size * np.arange(nodes)[:, None]
        order = order[moves.ravel()]
        padded = padded.take(moves.ravel(), 1)
        nodes *= 2
    return venues[order[order < len(venues)]]
