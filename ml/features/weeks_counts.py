"""What other people do over weeks, counted from the check-ins before some moment. A model version freezes one count."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ml.arrays import Array, strongest_per_row
from ml.data.clock import SATURDAY, hour_of, weekday_of
from ml.data.dataset import Dataset
from ml.features.inputs import Everyone

FACTORS = 48
LINKS = 48
# Pairs of one user's venues grow as the square, so only each user's latest are paired.
PAIRED_VENUES = 100
PAIRED_AT_ONCE = 2_000


class Pairs(Everyone):
    """Everyone's check-ins, by the distinct pairs of a user and a venue."""

    def __init__(self, past: Dataset) -> None:
        super().__init__(past)
        keys, self.pair, self.visits = np.unique(
            past.user * self.size + past.venue, return_inverse=True, return_counts=True
        )
        self.user, self.venue = np.divmod(keys, self.size)
        self.venues_of_user = np.bincount(self.user, minlength=len(past.users))
        self.category = np.append(past.venues.category, past.venues.categories.unknown)

    @cached_property
    def pair_age_days(self) -> Array:
        newest = np.full(len(self.venue), np.inf)
        np.minimum.at(newest, self.pair, self.age_days)
        return newest

    def share(self, counts: Array) -> Array:
        """Relative to the whole, so that it means the same however much has been counted."""
        return np.log((counts + 0.3) / (counts.sum() + 0.3 * np.count_nonzero(self.visitors) + 1) * 1e3) * 0.7

    def lately(self, half_life_days: float) -> Array:
        return np.bincount(self.venue, 0.5 ** (self.pair_age_days / half_life_days), self.size)

    def mean(self, by_pair: Array, group: Array | None = None) -> Array:
        """Over a venue's visitors or its group's, shrunk towards everyone's, and measured from that."""
        group = np.arange(self.size) if group is None else group
        apart = by_pair - by_pair.sum() / max(len(by_pair), 1)
        owner = group[self.venue]
        return (np.bincount(owner, apart, group.max() + 1) / (np.bincount(owner, minlength=group.max() + 1) + 2))[group]

    def share_of_visits(self, chosen: Array) -> Array:
        return self.mean(np.bincount(self.pair, chosen, len(self.venue)) / self.visits)

    @cached_property
    def local(self) -> Array:
        return self.past.time + self.past.visits["offset"]

    def of_visitors(self, by_venue: Array) -> Array:
        """By pair: the mean of a figure over that user's venues."""
        return (np.bincount(self.user, by_venue[self.venue], len(self.past.users)) / self.venues_of_user.clip(1))[
            self.user
        ]


# Add one only at the end: a stored version has the columns that were here when it was trained.
STATISTICS: dict[str, Callable[[Pairs], Array]] = {
    "visitors": lambda p: p.share(p.visitors),
    "found_in_days": lambda p: p.share(p.first_visits(10)),
    "found_in_weeks": lambda p: p.share(p.first_visits(45)),
    "visitors_lately": lambda p: p.share(p.lately(30)),
    "quiet_for": lambda p: np.log1p(p.days_since_newest()) * 0.5 - 1,
    "age": lambda p: p.days_since_oldest() / max(p.age_days.max(initial=0), 1),
    "area_visitors": lambda p: p.share(p.in_area(p.lately(60))),
    "visits_a_visitor": lambda p: p.mean(np.log(p.visits)),
    "returners": lambda p: 2 * p.mean(p.visits > 1),
    "category_visits_a_visitor": lambda p: 2 * p.mean(np.log(p.visits), p.category),
    "category_freshness": lambda p: 8 * p.mean(0.5 ** (p.pair_age_days / 30), p.category),
    "visitors_breadth": lambda p: p.mean(np.log(p.venues_of_user[p.user])),
    "visitors_mainstream": lambda p: 2 * p.mean(p.of_visitors(np.log1p(p.visitors))),
    "weekends": lambda p: 3 * p.share_of_visits(weekday_of(p.local) >= SATURDAY),
    "evenings": lambda p: 3 * p.share_of_visits((hour_of(p.local) - 18) % 24 < 10),
}


class WeeksCounts(NamedTuple):
    """Tables by venue, each with a last row for a venue of which nothing is known."""

    statistics: Array  # [venues + 1, STATISTICS]
    visitors: Array
    category: Array
    # By category: its share of everyone's venues.
    category_share: Array
    # The leading singular vectors of who has been where, [venues + 1, FACTORS].
    factors: Array
    # The venues that share most visitors with each: see `ml.features.crowd.Links`.
    bounds: Array
    linked: Array
    strength: Array
    # How many visitors each link's two venues share. Only reasons need it.
    people: Array

    @classmethod
    def of(cls, past: Dataset, for_serving: bool = False) -> "WeeksCounts":
        pairs = Pairs(past)
        statistics = np.stack([formula(pairs) for formula in STATISTICS.values()], 1).astype(np.float32)
        by_category = np.bincount(pairs.category, pairs.visitors, len(past.venues.categories) + 1) + 1
        tables = pairs.visitors.astype(np.int32), pairs.category.astype(np.int32)
        share = (by_category / by_category.sum()).astype(np.float32)
        factors = _factors(pairs)
        return cls(
            statistics,
            *tables,
            share,
            factors.astype(np.float16) if for_serving else factors,
            *_links(pairs, for_serving),
        )


def _factors(pairs: Pairs) -> Array:
    """By a few rounds of subspace iteration, from a fixed start."""
    shared = pairs.visitors[pairs.venue] > 1
    venues, column = np.unique(pairs.venue[shared], return_inverse=True)
    user = pairs.user[shared]
    factors = np.zeros((pairs.size, FACTORS), np.float32)
    if len(venues) > FACTORS:
        weight = pairs.venues_of_user[user] ** -0.5 * pairs.visitors[pairs.venue[shared]] ** -0.25
        been = sparse.csr_array((weight.astype(np.float32), (user, column)))
        basis = np.random.default_rng(0).standard_normal((len(venues), FACTORS + 8), np.float32)
        for _ in range(4):
            basis = np.linalg.qr(been.T @ (been @ basis))[0]
        projected = been @ basis
        _, turns = np.linalg.eigh(projected.T @ projected)
        factors[venues] = (basis @ turns[:, ::-1])[:, :FACTORS]
    return factors


def _links(pairs: Pairs, count_people: bool) -> tuple[Array, Array, Array, Array]:
    bounds = np.concatenate([[0], np.cumsum(pairs.venues_of_user)])
    user, entry = strongest_per_row(bounds, 1 / (1 + pairs.pair_age_days), PAIRED_VENUES)
    venue = pairs.venue[entry]
    weight = (pairs.venues_of_user[user] + 5.0) ** -0.25 * (pairs.visitors[venue] + 3.0) ** -0.35
    been = sparse.csr_array((weight.astype(np.float32), (user, venue)), shape=(len(bounds) - 1, pairs.size))
    by_venue = been.T.tocsr()
    parts = []
    step = max(PAIRED_AT_ONCE, pairs.size // 50)
    for start in range(0, pairs.size, step):
        block = by_venue[start : start + step]
        together = block @ been
        source, entry = strongest_per_row(together.indptr, together.data, LINKS + 1)
        others = together.indices[entry] != source + start
        source = source[others]
        entry = entry[others]
        people = np.zeros(len(entry))
        if count_people and len(entry):
            people = (block.sign() @ been.sign()).sorted_indices()[source, together.indices[entry]]
        parts.append((source + start, together.indices[entry], together.data[entry], people))
    source, linked, strength, people = map(np.concatenate, zip(*parts, strict=True))
    bounds = np.searchsorted(source, np.arange(pairs.size + 1))
    return bounds, linked.astype(np.int32), strength.astype(np.float32), people.clip(max=255).astype(np.uint8)
