"""The points nearest to another, from a tree of boxes. They come in no order, which saves most of the work."""

from typing import NamedTuple

import numpy as np

from ml.kernels.compiling import Doubles, Indices, Mask, Matrix, Vector, helper, kernel

LEAF = 32
# Squared distances closer than this are a tie.
TIE_KM2 = 1e-12


class Tree(NamedTuple):
    venues: Indices
    points: Matrix  # [venues, 3], neighbours mostly together
    # [2 * leaves, 6]: the low and high corners. Node n has the children 2n and 2n + 1, and the second half are leaves.
    boxes: Matrix


@kernel
def nearest(tree: Tree, edited: Mask, others: Tree, queries: Matrix, count: int) -> Indices:
    """For each query, the `count` nearest and any that tie with the last, all in one list.

    They are from both trees, less those of the first that are `edited`. That mask is empty if none is.
    """
    found = np.empty(len(queries) * count + 8 * LEAF + 2 * count, np.int64)
    squared = np.empty(len(found))
    end = 0
    stack = np.empty(128, np.int64)
    for query in queries:
        start = end
        limit = np.inf
        cut_at = count
        for source in range(2):
            own = others if source else tree
            leaves = len(own.boxes) // 2
            stack[0] = 1
            depth = 1
            while depth:
                depth -= 1
                node = stack[depth]
                if own.boxes[node, 0] == np.inf or _to_box(own.boxes, node, query) > limit:
                    continue
                if node < leaves:
                    is_left = _to_box(own.boxes, 2 * node, query) <= _to_box(own.boxes, 2 * node + 1, query)
                    stack[depth], stack[depth + 1] = 2 * node + is_left, 2 * node + 1 - is_left
                    depth += 2
                    continue
                if end + LEAF > len(found):
                    found, squared = _doubled(found, squared)
                for at in range((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, len(own.venues))):
                    found[end] = own.venues[at]
                    squared[end] = _to_point(own.points, at, query)
                    end += squared[end] <= limit and not (len(edited) and not source and edited[own.venues[at]])
                if end - start >= cut_at:
                    limit, end = _cut(found, squared, start, end, count)
                    cut_at = 2 * (end - start)
        if end - start > count:
            limit, end = _cut(found, squared, start, end, count)
    return found[:end]


@helper
def _to_box(boxes: Matrix, node: int, query: Vector) -> float:
    total = 0.0
    for axis in range(3):
        outside = max(np.float64(boxes[node, axis]) - query[axis], np.float64(query[axis]) - boxes[node, 3 + axis], 0.0)
        total += float(outside * outside)
    return total


@helper
def _to_point(points: Matrix, at: int, query: Vector) -> float:
    x, y, z = (
        np.float64(points[at, 0]) - query[0],
        np.float64(points[at, 1]) - query[1],
        np.float64(points[at, 2]) - query[2],
    )
    return x * x + y * y + z * z


@helper
def _cut(found: Indices, squared: Doubles, start: int, end: int, count: int) -> tuple[float, int]:
    """Keeps the `count` nearest since `start`, with ties. Returns how far they reach, and their new end."""
    reach = _lowest(squared[start:end].copy(), count - 1)
    limit = reach + TIE_KM2 * (1 + reach)
    kept = start
    for at in range(start, end):
        found[kept], squared[kept] = found[at], squared[at]
        kept += squared[at] <= limit
    return limit, kept


@helper
def _lowest(values: Doubles, rank: int) -> float:
    """The value of that rank, from 0. Quickselect, without the branches that a processor would guess wrong."""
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
