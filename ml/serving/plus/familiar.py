"""One user's recent check-ins, summed by venue. Mirrors `ml.models.plus.histories`."""

from typing import NamedTuple

import numpy as np

from ml.arrays import Array, run_starts
from ml.data.clock import DAY, hour_of, weekday_of
from ml.data.geo import to_points
from ml.features import formulas
from ml.features.feature_set import FeatureSet
from ml.features.inputs import LastVisit, Visit
from ml.serving.scorer import Request


class Familiar(NamedTuple):
    """The most recently visited venues, newest first."""

    venue: Array
    point: Array  # [3, venues], from the user's position
    habits: Array  # [habits, venues]
    recency: Array  # [recency, venues]


def familiar_venues(
    features: FeatureSet, request: Request, origin: Array, category: Array, at_last_venue: bool
) -> Familiar:
    """`category` is that of each recent check-in."""
    recent = request.state.recent
    local_now = request.time + request.offset
    if not len(recent):
        return Familiar(
            np.empty(0, np.int32),
            *(np.empty((rows, 0), np.float32) for rows in (3, len(features.habits), len(features.recency))),
        )
    venue = recent["venue"]
    time = recent["time"]
    hour_now = hour_of(local_now)
    local = time + recent["offset"]
    points = to_points(recent["lat"], recent["lon"]) - origin[:, None]

    # What held at the check-in before each. The oldest has none.
    gap, followed, followed_kind, from_here = np.zeros((4, len(recent)), np.float32)
    gap[1:] = formulas.gap_level(np, time[1:] - time[:-1])
    from_here[1:] = formulas.closeness(np.einsum("ij,ij->j", points, points)[:-1])
    if at_last_venue:
        followed[1:] = venue[:-1] == venue[-1]
        followed_kind[1:] = category[:-1] == category[-1]
    age = ((request.time - time) / DAY).astype(np.float32)
    gap -= formulas.gap_level(np, request.time - time[-1])
    past = Visit(
        np,
        age,
        (hour_of(local) - hour_now).astype(np.float32),
        weekday_of(local.astype(np.int64)),
        int(weekday_of(local_now)),
        gap,
        followed,
        followed_kind,
        from_here,
    )

    by_venue = venue.argsort(kind="stable")
    starts = run_starts(venue[by_venue]).nonzero()[0]
    latest = np.maximum.reduceat(by_venue, starts)
    newest = (-latest).argsort()[: formulas.FAMILIAR]
    weights = np.array([feature.formula(past) for feature in features.habits])
    habits = np.add.reduceat(weights.take(by_venue, 1), starts, 1).take(newest, 1)
    latest = latest[newest]
    steps = (len(recent) - 1 - latest).astype(np.float32)
    rank = np.arange(len(latest), dtype=np.float32)
    last_visit = LastVisit(np, age[latest], steps, rank, hour_now)
    recency = np.array([feature.formula(last_visit) for feature in features.recency])
    return Familiar(venue[latest], points.take(latest, 1), habits, recency)
