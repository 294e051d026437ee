"""The links between venues at several moments, from one pass over the check-ins.

Each sighting of a link is filed on disk under its source, with the first moment that knows of it. A range of sources is
then summed at a time, so only the strongest links are ever kept.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from ml.arrays import Array, strongest_per_row
from ml.datasets.dataset import Dataset
from ml.datasets.shards import Shards
from ml.datasets.spill import Buckets, ranges_of
from ml.features.crowd import LINKS
from ml.places.clock import HOUR
from ml.settings import Run

TRANSITION_GAP_S = 12 * HOUR
COVISIT_REACH = 20
# By how many check-ins apart the two were, and then by direction: onward, and back.
WEIGHTS = {
    "transitions": np.outer([1, 0.4, 0.2], [1, 0.5]).ravel(),
    "covisits": np.arange(1, COVISIT_REACH + 1).repeat(2) ** -0.5,
}
# A range of sources has about this many check-ins.
SUMMED_AT_ONCE = 50_000
# `way` is the place in `WEIGHTS`.
SIGHTING = np.dtype([("source", "<i4"), ("target", "<i4"), ("way", "i1"), ("moment", "i1")])
# `people` went straight from the source to the venue. It is counted for transitions at the last moment alone.
LINK = np.dtype([("source", "<i4"), ("venue", "<i4"), ("weight", "<f4"), ("people", "<i4")])


def count_links(
    kind: str, shards: Shards, cuts: Array, visitors: Array, visits: Array, folder: Path, run: Run
) -> Buckets:
    """By moment, each venue's strongest links as `LINK` rows. The moments are the cuts, and then the end.

    `visitors` is by moment and venue, and `visits` by venue.
    """
    group = shards.group
    edges = ranges_of(visits, SUMMED_AT_ONCE)
    sightings = Buckets(folder / f"{kind}-sightings", SIGHTING, group)
    stage = f"counting the {kind}"
    for done, past in enumerate(shards.pasts()):
        run.progress(done / shards.rounds / 2, stage)
        moment = np.searchsorted(cuts, past.time, "right")
        for steps, (earlier, later) in enumerate(_moves(past) if kind == "transitions" else _discoveries(past)):
            rows = np.empty((2, len(earlier)), SIGHTING)
            rows["source"] = past.venue[earlier], past.venue[later]
            rows["target"] = rows["source"][::-1]
            rows["way"] = [[2 * steps], [2 * steps + 1]]
            rows["moment"] = moment[later]
            sightings.deal(rows.ravel(), "source", edges)
    group.wait()

    links = Buckets(folder / kind, LINK, group)
    ranges = list(pairwise(edges.tolist()))
    for bucket in np.array_split(np.arange(len(ranges)), group.size)[group.rank].tolist():
        run.progress(min(1, (1 + bucket * group.size / len(ranges)) / 2), stage)
        for at, strongest in enumerate(_strongest(kind, sightings.take(bucket), range(*ranges[bucket]), visitors)):
            links.add(at, strongest)
    group.wait()
    return links


def _moves(past: Dataset) -> Iterator[tuple[Array, Array]]:
    """The rows at which someone first went from one venue to another, in 1, 2 and 3 check-ins and not many hours."""
    _, pair, _ = past.pairs
    for steps in (1, 2, 3):
        soon = past.time[steps:] - past.time[:-steps] <= TRANSITION_GAP_S
        moved = (past.user[steps:] == past.user[:-steps]) & soon & (past.venue[steps:] != past.venue[:-steps])
        left = np.flatnonzero(moved)
        left = left[np.unique(pair[left] * len(past.venues) + past.venue[left + steps], return_index=True)[1]]
        yield left, left + steps


def _discoveries(past: Dataset) -> Iterator[tuple[Array, Array]]:
    """First visits that are close together in one user's history, so that pairs grow only linearly."""
    rows = np.flatnonzero(past.first_visit)
    user = past.user[rows]
    for steps in range(1, COVISIT_REACH + 1):
        same = user[steps:] == user[:-steps]
        yield rows[:-steps][same], rows[steps:][same]


def _strongest(kind: str, sightings: Array, sources: range, visitors: Array) -> Iterator[Array]:
    moments, size = visitors.shape

    def summed(chosen: Array, weights: Array) -> sparse.csr_array:
        rows = sightings.take(np.flatnonzero(chosen))
        places = rows["source"] - sources.start, rows["target"]
        return sparse.csr_array((weights[rows["way"]], places), shape=(len(sources), size))

    total = sparse.csr_array((len(sources), size))
    for moment in range(moments):
        total = total + summed(sightings["moment"] == moment, WEIGHTS[kind])
        weight = total.data
        if kind == "covisits":
            own = np.repeat(visitors[moment, sources.start : sources.stop] + 1.0, np.diff(total.indptr))
            weight = weight / np.sqrt(own * (visitors[moment][total.indices] + 1.0))
        source, entry = strongest_per_row(total.indptr, weight, LINKS)
        links = np.zeros(len(entry), LINK)
        links["source"] = source + sources.start
        links["venue"] = total.indices[entry]
        links["weight"] = weight[entry]
        if kind == "transitions" and moment == moments - 1 and len(links):
            links["people"] = summed(sightings["way"] == 0, np.ones(1))[source, links["venue"]]
        yield links
