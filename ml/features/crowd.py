"""What other people do, counted over the check-ins before some moment. A model version freezes one such count."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ml.arrays import Array, Numbers, strongest_per_row
from ml.data.clock import HOUR, MINUTE, hour_of, weekday_of
from ml.data.dataset import Dataset
from ml.data.geo import travel_seconds
from ml.features import formulas
from ml.features.feature_set import FEATURES
from ml.features.inputs import Everyone

LINKS = 32
TRANSITION_GAP_S = 12 * HOUR
COVISIT_REACH = 20
# A venue's hours are shrunk as if it also had this many visits spread evenly over the week.
HOURS_PRIOR = 4.0
# Damps the harmonics into a bump about 1.7 hours wide, and weighs the weekend term.
HOURS_KERNEL = np.append(np.tile(2 * np.exp(-0.1 * np.arange(1, formulas.HARMONICS + 1) ** 2), 2), 2.5)
LONGEST_STAY_S = 6 * HOUR
SHORTEST_STAY_S = 10 * MINUTE
STAY_PRIOR = 5


class Links(NamedTuple):
    """Each venue's strongest links, at most `LINKS`. Venue `v` owns the entries from `bounds[v]` up to `bounds[v + 1]`.

    Both columns end in `LINKS` spare entries, so that a full row can be read from any start and then masked.
    """

    bounds: Numbers
    venue: Numbers
    weight: Numbers


@dataclass(frozen=True)
class CrowdCounts:
    """Tables by venue, each with a last row for a venue of which nothing is known."""

    description: Array  # [venues + 1, description size]: the statistics, then the hours
    transitions: Links
    covisits: Links

    @classmethod
    def of(cls, past: Dataset) -> Self:
        onward = _movers(past, 1) + 0.4 * _movers(past, 2) + 0.2 * _movers(past, 3)
        description = np.concatenate([_statistics(past), _hours(past)], 1, dtype=np.float32)
        return cls(description, _strongest(onward + 0.5 * onward.T), _strongest(_covisits(past)))


def frozen_tables(past: Dataset, crowd: CrowdCounts) -> dict[str, Array]:
    """What a model version stores: the scores' inputs, and what reasons and itineraries need beside them."""
    bounds, target, _ = crowd.transitions
    source = np.repeat(np.arange(len(bounds)), np.diff(bounds, append=len(target))).clip(max=len(past.venues))
    links = {
        f"{kind}.{name}": column
        for kind in ("transitions", "covisits")
        for name, column in getattr(crowd, kind)._asdict().items()
    }
    return {
        **links,
        "transitions.people": _movers(past, 1)[source, target].astype(np.int32),
        "venues.description": crowd.description,
        "venues.category": np.append(past.venues.category, past.venues.categories.unknown).astype(np.int32),
        "venues.visitors": _visitors(past).astype(np.int32),
        "venues.stay": _stays(past),
    }


def _visitors(past: Dataset) -> Array:
    return np.bincount(past.venue[past.first_visit], minlength=len(past.venues) + 1)


def _statistics(past: Dataset) -> Array:
    everyone = Everyone(past)
    return np.log1p(np.stack([feature.formula(everyone) for feature in FEATURES.statistics], 1)) * 0.5 - 1


def _hours(past: Dataset) -> Array:
    size = len(past.venues) + 1
    local = past.time + past.visits["offset"]
    # One regular must not set a venue's hours alone.
    _, pair, repeats = np.unique(past.user * size + past.venue, return_inverse=True, return_counts=True)
    weight = repeats[pair] ** -0.5
    sums = [
        np.bincount(past.venue, weight * term, size)
        for term in formulas.clock_basis(np, hour_of(local), weekday_of(local))
    ]
    return np.stack(sums, 1) * HOURS_KERNEL / (np.bincount(past.venue, weight, size) + HOURS_PRIOR)[:, None]


def _movers(past: Dataset, steps: int) -> sparse.csr_array:
    """How many people were at one venue and, this many check-ins and not many hours later, at another."""
    size = len(past.venues) + 1
    source = past.venue[:-steps]
    target = past.venue[steps:]
    soon = past.time[steps:] - past.time[:-steps] <= TRANSITION_GAP_S
    moved = (past.user[steps:] == past.user[:-steps]) & soon & (source != target)
    pairs, pair = np.unique(source[moved] * size + target[moved], return_inverse=True)
    _, once_a_user = np.unique(past.user[steps:][moved] * len(pairs) + pair, return_index=True)
    people = np.bincount(pair[once_a_user], minlength=len(pairs)).astype(np.float32)
    return sparse.csr_array((people, (pairs // size, pairs % size)), shape=(size, size))


def _covisits(past: Dataset) -> sparse.csr_array:
    """Venues that one user discovered close together in their history, so that pairs grow only linearly."""
    user = past.user[past.first_visit]
    venue = past.venue[past.first_visit].astype(np.int32)
    scale = (_visitors(past).astype(np.float32) + 1) ** -0.5
    parts = []
    for steps in range(1, COVISIT_REACH + 1):
        same = user[steps:] == user[:-steps]
        earlier = venue[:-steps][same]
        later = venue[steps:][same]
        parts.append((steps**-0.5 * scale[earlier] * scale[later], earlier, later))
    weight, earlier, later = map(np.concatenate, zip(*parts, strict=True))
    onward = sparse.csr_array((weight, (earlier, later)), shape=(len(scale), len(scale)))
    return onward + onward.T


def _strongest(links: sparse.csr_array) -> Links:
    source, entry = strongest_per_row(links.indptr, links.data, LINKS)
    venue, weight = (np.pad(column[entry], (0, LINKS)) for column in (links.indices, links.data))
    return Links(
        np.searchsorted(source, np.arange(links.shape[0] + 1)), venue.astype(np.int32), weight.astype(np.float32)
    )


def _stays(past: Dataset) -> Array:
    """The geometric mean of the time until the next check-in, less travel, shrunk towards the category's."""
    gap, km = past.moves()
    left = np.flatnonzero((gap > 0) & (gap <= LONGEST_STAY_S))
    venue = past.venue[left - 1]
    log_stay = np.log(np.maximum(gap[left] - travel_seconds(km[left]), SHORTEST_STAY_S))
    category = np.append(past.venues.category, past.venues.categories.unknown)

    def shrunk(group: Array, size: int, towards: Array | float) -> Array:
        mean: Array = (np.bincount(group, log_stay, size) + STAY_PRIOR * towards) / (
            np.bincount(group, minlength=size) + STAY_PRIOR
        )
        return mean

    overall = shrunk(np.zeros_like(venue), 1, np.log(HOUR))
    by_category = shrunk(category[venue], len(past.venues.categories) + 1, overall)
    return (np.exp(shrunk(venue, len(category), by_category[category])) // MINUTE * MINUTE).astype(np.float32)
