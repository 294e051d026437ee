"""Finds nearest neighbours in a tree of bounding boxes. They come unsorted, which saves most of the work."""

from typing import NamedTuple

import numpy as np

from ml.kernels.checks import checked_index, require_fit
from ml.kernels.compiling import Doubles, Indices, Mask, Matrix, checked_tuple, helper, kernel

Point = tuple[np.float64, np.float64, np.float64]
LEAF = 32
# Squared distances closer than this are a tie.
TIE_KM2 = 1e-12


@checked_tuple
class Tree(NamedTuple):
    venues: Indices
    points: Matrix  # [venues, 3], neighbours mostly together
    # [2 * leaves, 6]: the low and high corners. Node n has the children 2n and 2n + 1, and the second half are leaves.
    boxes: Matrix


@kernel
def nearest(tree: Tree, edited: Mask, others: Tree, queries: Matrix, count: int) -> Indices:
    """List the `count` venues nearest to each query [n, 3], and any that tie with the last, all in one array.

    Both trees are searched, but venues of the first are skipped where the mask `edited` is set. It may be empty.
    """
    require_fit(queries.shape[1] == 3 and count > 0)
    found = np.empty(len(queries) * count + 8 * LEAF + 2 * count, np.int64)
    squared = np.empty(len(found))
    stack = np.empty(128, np.int64)
    end = query = 0
    while query < len(queries):
        start = end
        here = np.float64(queries[query, 0]), np.float64(queries[query, 1]), np.float64(queries[query, 2])
        limit, end = _search(tree, edited, here, count, np.inf, found, squared, start, end, stack)
        if end >= 0:
            limit, end = _search(others, edited[:0], here, count, limit, found, squared, start, end, stack)
        if end < 0:
            found, squared = _doubled(found, squared)
            end = start
            continue
        if end - start > count:
            limit, end = _cut(found, squared, start, end, count)
        query += 1
    return found[:end]


@helper
def _search(
    tree: Tree,
    edited: Mask,
    here: Point,
    count: int,
    limit: float,
    found: Indices,
    squared: Doubles,
    start: int,
    end: int,
    stack: Indices,
) -> tuple[float, int]:
    """Append the tree's points within `limit` to `found`, lowering the limit as nearer ones turn up.

    Returns the new limit and the new end of `found`, which is -1 if ties left no room.
    """
    venues, points, boxes = tree
    leaves = len(boxes) // 2
    require_fit(points.shape == (len(venues), 3) and boxes.shape[1] == 6)
    require_fit(leaves > 0 and len(venues) <= leaves * LEAF)
    cut_at = count
    stack[0] = 1
    depth = 1
    while depth:
        depth -= 1
        node = stack[depth]
        if boxes[node, 0] == np.inf or _to_box(boxes, node, here) > limit:
            continue
        if node < leaves:
            is_left = _to_box(boxes, 2 * node, here) <= _to_box(boxes, 2 * node + 1, here)
            stack[depth], stack[depth + 1] = 2 * node + is_left, 2 * node + 1 - is_left
            depth += 2
            continue
        if end + LEAF > len(found):
            return limit, -1
        for at in range((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, len(venues))):
            x, y, z = points[at, 0] - here[0], points[at, 1] - here[1], points[at, 2] - here[2]
            found[end], squared[end] = venues[at], x * x + y * y + z * z
            end += (squared[end] <= limit) & (len(edited) == 0 or not edited[checked_index(venues[at], len(edited))])
        if end - start >= cut_at:
            limit, end = _cut(found, squared, start, end, count)
            cut_at = (end - start) * 3 // 2 + 1
    return limit, end


@helper
def _to_box(boxes: Matrix, node: int, here: Point) -> float:
    x = max(boxes[node, 0] - here[0], here[0] - boxes[node, 3], 0.0)
    y = max(boxes[node, 1] - here[1], here[1] - boxes[node, 4], 0.0)
    z = max(boxes[node, 2] - here[2], here[2] - boxes[node, 5], 0.0)
    return x * x + y * y + z * z


@helper
def _cut(found: Indices, squared: Doubles, start: int, end: int, count: int) -> tuple[float, int]:
    """Keep the `count` nearest entries after `start`, with ties. Return their squared reach and their new end."""
    reach = _lowest(squared[start:end].copy(), count - 1)
    limit = reach + TIE_KM2 * (1 + reach)
    kept = start
    for at in range(start, end):
        found[kept], squared[kept] = found[at], squared[at]
        kept += squared[at] <= limit
    return limit, kept


@helper
def _lowest(values: Doubles, rank: int) -> float:
    """Return the value of a rank, counted from 0, by a branch-free quickselect that overwrites `values`."""
    size = len(values)
    while True:
        pivot = values[size // 2]
        below = above = 0
        for at in range(size):
            below += values[at] < pivot
            above += values[at] > pivot
        if below <= rank < size - above:
            return pivot
        sign = 1.0 if rank < below else -1.0
        rank -= 0 if rank < below else size - above
        kept = 0
        for at in range(size):
            value = values[at]
            values[kept] = value
            kept += sign * value < sign * pivot
        size = kept


@helper
def _doubled(found: Indices, squared: Doubles) -> tuple[Indices, Doubles]:
    more = np.empty(2 * len(found), np.int64), np.empty(2 * len(found))
    for at in range(len(found)):
        more[0][at], more[1][at] = found[at], squared[at]
    return more
