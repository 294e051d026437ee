"""Ranking with no model: the user's own visits, then what is near and popular at that hour."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Dataset
from ml.places.clock import DAY, hour_of
from ml.serving.scorer import Candidates, Contribution, Request, Scored, Scorer

HALF_LIFE_S = 21 * DAY
# All venues that the crowd suggests together weigh as much as a fifth of one fresh visit at this hour.
CROWD_WEIGHT = 0.25


class Popularity:
    """Check-ins by venue and local hour, and each venue's distinct visitors. A last row is for any newer venue."""

    def __init__(self, by_hour: sparse.csr_array, visitors: Array) -> None:
        self._by_hour = by_hour
        self._visitors = visitors
        self.visits_by_people = float(visitors.sum())
        self._at: dict[int, Array] = {}
        self._of_crowds: dict[int, Popularity] = {}

    @classmethod
    def counted(cls, venue: Array, hour: Array, checkins: Array, visitors: Array) -> "Popularity":
        size = max(int(venue.max(initial=-1)) + 1, len(visitors)) + 1
        by_hour = sparse.csr_array((checkins.astype(np.float32), (venue, hour)), shape=(size, 24))
        return cls(by_hour, np.pad(visitors, (0, size - len(visitors))))

    @classmethod
    def of(cls, data: Dataset) -> "Popularity":
        hour = hour_of(data.time + data.visits["offset"]).astype(int)
        return cls.counted(data.venue, hour, np.ones(len(data)), np.bincount(data.venue[data.first_visit]))

    def of_crowds(self, fewest: int) -> "Popularity":
        """Return a copy without the counts of venues that fewer than `fewest` people have visited."""
        if fewest not in self._of_crowds:
            enough = self._visitors >= fewest
            self._of_crowds[fewest] = Popularity((self._by_hour * enough[:, None]).tocsr(), self._visitors * enough)
        return self._of_crowds[fewest]

    def at(self, hour: int, venues: Array) -> Array:
        if hour not in self._at:
            self._at[hour] = self._by_hour @ (0.1 + near_hour(np.arange(24) - hour))
        return self._at[hour].take(venues, mode="clip")

    def visitors(self, venues: Array) -> Array:
        return self._visitors.take(venues, mode="clip")


class FallbackScorer(Scorer):
    def __init__(self, catalogue: Catalogue, popularity: Popularity) -> None:
        self.catalogue = catalogue
        self.popularity = popularity

    def score(self, request: Request, candidates: Candidates) -> Scored:
        """Score all active venues, eligible or not, because the crowd's weight is shared among all of them."""
        catalogue = self.catalogue
        venues = catalogue.active_venues
        recent = request.state.recent
        hour = hour_of(request.time + request.offset)
        at_this_hour = near_hour(hour_of(recent["time"] + recent["offset"]) - hour)
        fresh = 0.25 + 0.5 ** ((request.state.last_time - recent["time"]) / HALF_LIFE_S)
        own = np.bincount(recent["venue"], fresh * (0.25 + at_this_hour), len(catalogue))[venues]
        busy = 0.5 + self.popularity.at(int(hour), venues)
        km = np.zeros(len(venues))
        if request.position:
            km = catalogue.chords_km(request.position, venues).astype(float)
        near = (0.5 + km) ** -1.5
        crowd = busy * near * (CROWD_WEIGHT / max((busy * near).sum(), 1e-300))
        weight = own / (1 + km / 10) + crowd

        def explain(chosen: Array) -> Mapping[str, Contribution]:
            crowd_share = crowd[chosen] / weight[chosen]
            theirs = recent["venue"] == venues[chosen, None]
            return {
                "visits": Contribution(-np.log(crowd_share), theirs.sum(1)),
                "routine": Contribution(
                    np.log1p(4 * (theirs @ at_this_hour) / np.maximum(theirs.sum(1), 1)), theirs @ at_this_hour
                ),
                "near": Contribution(crowd_share * np.log(near[chosen] / near.mean()), km[chosen]),
                "popular": Contribution(
                    crowd_share * np.log(busy[chosen] / busy.mean()), self.popularity.visitors(venues[chosen])
                ),
            }

        return Scored(venues, np.log(weight), explain)


def near_hour(hours_apart: Array) -> Array:
    return np.exp(-0.5 * ((12 - abs(abs(hours_apart) - 12)) / 1.5) ** 2)
