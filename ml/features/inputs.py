"""What a feature's formula can read. Training and serving each fill these in, for a batch and for one request."""

import math
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ml.arrays import Array, Numbers
from ml.data.clock import DAY, SATURDAY
from ml.data.dataset import Dataset
from ml.features.formulas import decay

AREA_DEGREES = 0.003, 0.004
# The habits by which `Pair.nearness` weighs the anchors.
ANCHOR_WEIGHTS = ("visits", "hour", "week")


class Visit:
    """The user's past check-ins, each set against the request. Most attributes are weights from 0 to 1."""

    def __init__(
        self,
        xp: ModuleType,
        age_days: Numbers,
        hours_apart: Numbers,
        weekday: Numbers,
        request_weekday: Numbers,
        gap_levels_apart: Numbers,
        followed: Numbers,
        followed_kind: Numbers,
        from_here: Numbers,
    ) -> None:
        self.xp = xp
        self.age_days = age_days
        self.one = xp.ones_like(age_days)

        # Nearness to the request's time of day, at three widths.
        apart = (12 - abs(abs(hours_apart) - 12)) ** 2
        self.hour, self.minutes, self.minute = (decay(xp, apart * (0.5 / width**2)) for width in (1.2, 0.3, 0.1))
        self.day, self.week, self.month = map(self.fading, (1, 7, 30))
        self.same_weekday = weekday == request_weekday
        self.same_kind_of_day = self.one * ((weekday >= SATURDAY) == (request_weekday >= SATURDAY))
        self.like_gap = decay(xp, gap_levels_apart**2 * 4)

        # About the check-in before each: was it at the user's current venue, of the same category, and how near here?
        self.followed = self.one * followed
        self.followed_kind = followed_kind
        self.from_here = from_here

    def fading(self, half_life_days: float) -> Numbers:
        return decay(self.xp, self.age_days * (math.log(2) / half_life_days))


class LastVisit(NamedTuple):
    """The user's latest check-in at each familiar venue."""

    xp: ModuleType
    age_days: Numbers
    checkins_since: Numbers
    venues_since: Numbers
    request_hour: Numbers


class Pair(NamedTuple):
    """A request, and each venue that is scored for it."""

    xp: ModuleType
    # Whether the request has a position. Without one, `knot` means nothing and `curve` is 0.
    located: Numbers
    knot: Numbers
    # The model's own distance curve, read at the knot.
    curve: Numbers
    # How much busier than usual the venue is at this hour: 0 is usual.
    hours_lift: Numbers
    # The strength of the crowd's moves to it from the user's last venue.
    transitions: Numbers
    # The user's familiar venues of its category, and their visits there near this hour.
    category_venues: Numbers
    category_visits: Numbers
    # For the explore head alone: the strength of its co-visits with the anchors, and for each of `ANCHOR_WEIGHTS` a
    # weighted sum over them of 1 / (squared kilometres + `HOME_SOFTENING_KM2`).
    covisits: Numbers = None
    nearness: Numbers = None


class Everyone:
    """All check-ins before some moment. Figures are by venue, with a last row for one of which nothing is known."""

    def __init__(self, past: Dataset) -> None:
        self.past = past
        self.size = len(past.venues) + 1
        self.age_days = (past.time.max(initial=0) - past.time) / DAY
        self.visitors = np.bincount(past.venue[past.first_visit], minlength=self.size)

    def total(self, weights: Array | None = None) -> Array:
        return np.bincount(self.past.venue, weights, self.size)

    def first_visits(self, half_life_days: float) -> Array:
        return self.total(self.past.first_visit * 0.5 ** (self.age_days / half_life_days))

    def in_area(self, values: Array) -> Array:
        """Summed over the venues in each one's cell of about 300 m."""
        venues = self.past.venues
        _, area = np.unique(venues.lat // AREA_DEGREES[0] * 1e6 + venues.lon // AREA_DEGREES[1], return_inverse=True)
        return np.append(np.bincount(area, values[:-1])[area], 0)

    def days_since_newest(self) -> Array:
        newest = np.full(self.size, np.inf)
        np.minimum.at(newest, self.past.venue, self.age_days)
        return np.where(self.visitors > 0, newest, 0)

    def days_since_oldest(self) -> Array:
        oldest = np.zeros(self.size)
        np.maximum.at(oldest, self.past.venue, self.age_days)
        return oldest
