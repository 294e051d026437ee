"""One request as the starter sees it: where, when and who, as the inputs of its two heads."""

import math
from functools import cached_property

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Position
from ml.kernels import starter as kernels
from ml.places.clock import DAY, HOUR, SATURDAY, hour_of, weekday_of
from ml.places.geo import to_points
from ml.places.types.likeness import likeness
from ml.serving.scorer import Request
from ml.serving.starter.crowd import Crowd
from ml.serving.starter.travel import gap_class
from ml.serving.starter.type_lifts import SOON_S

CONTEXT = (
    *("one", "timed", "located", "just_there", "there_today", "gap", "farther_here", "own_range"),
    *("own_venues", "has_history", "explores", "crowd_size", "night", "evening", "weekend"),
)
# Someone who states a position is about to set off from it. They would walk further than a person who has just checked
# in, whose next check-in is often next door, so they are taken to have been there for this long.
SETTING_OFF_S = 2 * HOUR
# The user's own share of first visits outweighs the installation's after this many check-ins.
PRIOR_CHECKINS = 6
REACH_KMH = 3.0
_NOWHERE = np.empty(0, np.float32)
_THIS_MONTH = kernels.KNOWN_FEATURES.index("this_month")


class Situation:
    def __init__(self, crowd: Crowd, request: Request, timed: bool = True) -> None:
        """If it is not `timed`, the question is about any moment of the coming weeks, and any starting point."""
        self.crowd = crowd
        self.request = request
        state = request.state
        self.visited = state.visited.astype(np.int64)
        local = request.time + request.offset
        self.hour = int(hour_of(local)) if timed else None

        continues = timed and len(state.recent) > 0 and request.given_position is None
        position = request.position if timed or not len(state.recent) else None
        gap_s = (
            max(request.time - state.last_time, 0) if continues else SETTING_OFF_S if request.given_position else DAY
        )
        kind_before = int(crowd.catalogue.kind[state.recent.item(-1)[3]]) if continues and gap_s < SOON_S else None
        self.here = _point(position, gap_s)
        self.by_type = crowd.by_type(self.hour, kind_before)
        self._gap_class = gap_class(gap_s)

        located = position is not None
        checkins = len(state.recent)
        explores = (min(len(state.visited), checkins) + PRIOR_CHECKINS * crowd.first_visit_share) / (
            checkins + PRIOR_CHECKINS
        )
        angle = hour_of(local) * math.tau / 24
        self.context = np.array(
            [
                1,
                timed,
                located,
                located * math.exp(-gap_s / HOUR),
                located * math.exp(-gap_s / (8 * HOUR)),
                located * 0.3 * math.log1p(min(gap_s, 30 * DAY) / HOUR),
                located * 0.5 * crowd.travel.farther[self._gap_class],
                located * _own_range(state.recent),
                0.5 * math.log1p(len(state.visited)),
                checkins > 0,
                0.5 * math.log(explores / (1 - explores)),
                0.25 * math.log1p(min(crowd.size, 20_000)) - 1.5,
                timed * math.cos(angle),
                timed * -math.sin(angle),
                timed * (weekday_of(local) >= SATURDAY),
            ],
            np.float32,
        )

    @cached_property
    def known(self) -> Array:
        """Describe the user's own venues, [`KNOWN_FEATURES`, visited]. They must have some."""
        request = self.request
        here = self.here if len(self.here) else _point(request.position, DAY)
        when = float(request.time), int(request.offset)
        return kernels.describe_known(self.crowd.table, self.visited, request.state.recent, *when, here, self.by_type)

    @cached_property
    def taste(self) -> kernels.Taste:
        # The weights grow with the root of the recent visits, so that the office does not hide the other places.
        weights = np.exp(self.known[_THIS_MONTH]) if len(self.visited) else _NOWHERE
        categories = len(self.crowd.catalogue.categories) + 1
        return kernels.read_taste(self.crowd.table, self.visited, weights, likeness(), categories)

    def km_to_own(self, venues: Array) -> Array:
        """Measure from each of a few venues to the nearest of the user's main ones."""
        apart = self.crowd.table.points.T[venues, None] - self.taste.anchors[:, :3]
        return np.sqrt((apart * apart).sum(2).min(1, initial=np.inf))

    def describe(self, venues: Array) -> Array:
        """Describe venues as places to go for the first time, [`NEW_FEATURES`, venues]."""
        crowd = self.crowd
        curve = crowd.travel.curves[self._gap_class]
        own_hour = crowd.own_hour(self.hour)
        return kernels.describe_new(crowd.table, venues, self.here, curve, self.by_type, own_hour, self.taste)


def _own_range(recent: Array) -> float:
    """Tell how far apart the user's latest check-ins are, as a mean logarithm that is 0 for a kilometre."""
    lat, lon = recent["lat"][-20:], recent["lon"][-20:]
    if len(lat) < 2:
        return 0.0
    km = 111 * np.hypot(lat[1:] - lat[:-1], (lon[1:] - lon[:-1]) * math.cos(math.radians(lat[0])))
    return 0.5 * float(np.log(km[km > 0].clip(0.05, 50)).sum()) / (np.count_nonzero(km) + 2)


def _point(position: Position | None, gap_s: float) -> Array:
    """Give a point, followed by the kilometres that a person is likely to have covered since they were there."""
    return np.append(to_points(*position), np.float32(0.15 + REACH_KMH * gap_s / HOUR)) if position else _NOWHERE
