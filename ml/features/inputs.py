"""What a feature's formula can read. Training and serving each fill these in, for a batch and for one request."""

import math
from types import ModuleType
from typing import NamedTuple

from ml.arrays import Numbers
from ml.features.formulas import decay
from ml.places.clock import SATURDAY

# `Pair.nearness` weighs the anchors by each of these habits.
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

        # These measure nearness to the request's time of day, at three widths.
        apart = (12 - abs(abs(hours_apart) - 12)) ** 2
        self.hour, self.minutes, self.minute = (decay(xp, apart * (0.5 / width**2)) for width in (1.2, 0.3, 0.1))
        self.day, self.week, self.month = map(self.fading, (1, 7, 30))
        self.same_weekday = weekday == request_weekday
        self.same_kind_of_day = self.one * ((weekday >= SATURDAY) == (request_weekday >= SATURDAY))
        self.like_gap = decay(xp, gap_levels_apart**2 * 4)

        # These say whether the previous check-in was at the user's current venue, in its category, and near it.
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
