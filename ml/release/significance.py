"""The gate's test of whether one model's NDCG is lower than another's by more than chance.

With many users, the user is the unit of the test, because one user's check-ins are not independent. With a few, such a
test could never refuse anything. The question is then whether the model is worse for these very users, and the units
are batches of their check-ins, or the places in their lists.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ml.arrays import Array, top
from ml.datasets.dataset import Dataset, Queries
from ml.evaluation import temporal
from ml.evaluation.protocol import Sample
from ml.evaluation.statistics import TIE, paired_p_value
from ml.settings import Run

SIGNIFICANCE = 0.05
CUTOFF = 10
METRIC = f"ndcg@{CUTOFF}"
# A test over fewer users than this misses even large differences.
FEWEST_USERS = 10
# Few and long batches are nearly independent of each other, though neighbouring check-ins are not.
BATCHES = 10
SIGN_FLIPS = 10_000
CHECKINS = "held-out check-ins"


class WeeksResult(NamedTuple):
    """How good one model's lists for the coming weeks were."""

    by_user: Sample
    # What each place in each user's list adds to that user's NDCG.
    by_place: Array


def checkins_objection(ours: Sample, theirs: Sample, rival: str, cases: str = CHECKINS) -> str | None:
    """Say why our ranks of some held-out check-ins are significantly worse than the rival's, if they are."""
    difference = ours.values[METRIC] - theirs.values[METRIC]
    batches = np.array([batch.sum() for batch in np.array_split(difference, BATCHES)])
    return _objection(ours, theirs, batches, rival, cases)


def weeks_objections(ours: dict[str, WeeksResult], theirs: dict[str, WeeksResult], rival: str) -> Iterator[str]:
    """Yield a reason for each group of venues (new or known) in which our lists are significantly worse."""
    for group, own in ours.items():
        other = theirs[group]
        cases = f"users' {group} venues of the coming weeks"
        if objection := _objection(own.by_user, other.by_user, own.by_place - other.by_place, rival, cases):
            yield objection


def measure_weeks(
    score: temporal.ScoreWeeks, data: Dataset, future: Array, run: Run, most_users: int
) -> dict[str, WeeksResult]:
    """Measure lists as the temporal protocol does, and also split each user's NDCG among the list's places."""
    # The candidates are shuffled as in that protocol, so that ties fall alike.
    candidates = np.random.default_rng(0).permutation(np.unique(data.venue[~future]))
    gains: dict[str, list[Array]] = {"new": [], "known": []}

    def score_and_record(data: Dataset, queries: Queries, days: float) -> Iterator[Array]:
        vectors = score(data, queries, days)
        for user, start, stop, vector in zip(queries.user, queries.start, queries.stop, vectors, strict=True):
            earlier = data.venue[start:stop]
            visited = np.unique(data.venue[stop : data.bounds[user + 1]])
            allowed = candidates[vector[candidates] > -np.inf]
            gains["known"].append(_gains(vector, allowed, visited))
            gains["new"].append(_gains(vector, allowed[~np.isin(allowed, earlier)], np.setdiff1d(visited, earlier)))
            yield vector

    samples = temporal.judge(score_and_record, data, future, CUTOFF, run, most_users)
    return {group: WeeksResult(sample, np.concatenate(gains[group])) for group, sample in samples.items()}


def _gains(vector: Array, allowed: Array, visited: Array) -> Array:
    """List the best allowed venues, and return what each place in the list adds to its NDCG."""
    listed = allowed[top(vector[allowed], CUTOFF)]
    discount = 1 / np.log2(np.arange(CUTOFF) + 2)
    hits = np.zeros(CUTOFF)
    hits[: len(listed)] = np.isin(listed, visited)
    return hits * discount / discount[: max(1, len(visited))].sum()


def _objection(ours: Sample, theirs: Sample, differences: Array, rival: str, cases: str) -> str | None:
    """Test over users or, if they are few, over `differences`, which are nearly independent parts of the total."""
    own = ours.values[METRIC]
    other = theirs.values[METRIC]
    if own.mean() >= other.mean():
        return None
    if _effective_users(ours.user) >= FEWEST_USERS:
        p_value = paired_p_value(own, other, ours.user) / 2
    else:
        p_value = _sign_flip_p_value(differences)
    if p_value >= SIGNIFICANCE:
        return None
    return (
        f"its NDCG@{CUTOFF} of {own.mean():.3f} is worse than the {other.mean():.3f} of "
        f"{rival} on {len(own):,} {cases} (p = {p_value:.2g})"
    )


def _effective_users(user: Array) -> float:
    """Count users by Kish's formula, under which one long history and a few short ones are about one user."""
    counts = np.unique(user, return_counts=True)[1]
    return float(counts.sum() ** 2 / (counts**2).sum())


def _sign_flip_p_value(differences: Array) -> float:
    """Estimate the chance of so low a sum if each difference were as likely to have the other sign.

    It assumes no distribution, so it holds for a handful of units. Fewer than five can never be significant.
    """
    differences = differences[differences != 0]
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (SIGN_FLIPS, len(differences)))
    as_low = np.count_nonzero(signs @ differences <= differences.sum() + TIE)
    return (1 + int(as_low)) / (1 + SIGN_FLIPS)
