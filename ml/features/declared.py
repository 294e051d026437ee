"""Every feature of `cara-plus`. Training, serving, reasons and `without=` all read this list.

Add one anywhere. Never reorder, remove or redefine one: stored model versions rely on them.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ml.arrays import Array, Numbers
from ml.features.everyone import Everyone
from ml.features.formulas import squash
from ml.features.inputs import LastVisit, Pair, Visit


@dataclass(frozen=True)
class Feature:
    name: str
    formula: Callable[..., Numbers]
    # This is the name by which `without=` leaves the feature out.
    group: str | None = None
    # These reasons get the credit when the feature raises a score.
    reasons: tuple[str, ...] = ()
    # Reasons compare a venue with an ordinary one, whose value is the candidates' mean if this is set, and else 0.
    ordinary_is_mean: bool = False


@dataclass(frozen=True)
class Statistic(Feature):
    """A count over everyone's check-ins, frozen in the model version. Both heads read its logarithm."""

    formula: Callable[[Everyone], Array]
    ordinary_is_mean: bool = True


@dataclass(frozen=True)
class Shared(Feature):
    """A feature of a request and a venue that both heads read."""

    formula: Callable[[Pair], Numbers]


@dataclass(frozen=True)
class Exploring(Feature):
    """A feature of a request and a venue that only the explore head reads."""

    formula: Callable[[Pair], Numbers]


@dataclass(frozen=True)
class Habit(Feature):
    """How much each of the user's check-ins counts. The return head reads the logarithm of the sum at a venue."""

    formula: Callable[[Visit], Numbers]
    reasons: tuple[str, ...] = ("visits",)


@dataclass(frozen=True)
class Recency(Feature):
    """A feature of the user's last visit to a venue, which only the return head reads."""

    formula: Callable[[LastVisit], Numbers]


def _home(name: str, weight: int) -> Exploring:
    return Exploring(name, lambda p: p.xp.log(p.nearness[weight] + 1e-3) * 0.4, "home", ("home",), True)


_ROUTINE = ("visits", "routine")
_SEQUENCE = ("visits", "sequence")
DECLARED: tuple[Feature, ...] = (
    Statistic("visitors", lambda e: e.visitors, reasons=("popular",)),
    Statistic("crowd_visits", lambda e: e.total(), reasons=("popular",)),
    Statistic("area_visitors", lambda e: e.in_area(e.visitors), "area"),
    Statistic("trend", lambda e: 4 * e.first_visits(half_life_days=10), "trend", ("popular",)),
    Statistic("quiet_for", lambda e: e.days_since_newest(), "trend"),
    Statistic("age", lambda e: e.days_since_oldest(), "trend"),
    Shared("curve", lambda p: p.curve.clip(min=-8.0) * 0.5, reasons=("near",), ordinary_is_mean=True),
    # Distance is capped at about 75 km, so that farther out only the curve counts, which never rises.
    Shared("distance", lambda p: (p.knot.clip(max=9.0) * 0.3 - 1.5) * p.located, None, ("near",), True),
    Shared("own_hours", lambda p: p.xp.log((1 + p.hours_lift).clip(min=0.1)), "own-hours", ("busy",)),
    Shared("transitions", lambda p: squash(p.xp, p.transitions), "transitions", ("after",)),
    Shared("category_share", lambda p: squash(p.xp, p.category_venues), "category-taste", ("taste",)),
    Shared("category_hour", lambda p: squash(p.xp, p.category_visits), "category-taste", ("taste",)),
    Exploring("covisits", lambda p: squash(p.xp, p.covisits), "covisits"),
    _home("home", 0),
    _home("home_hour", 1),
    _home("home_lately", 2),
    Habit("visits", lambda v: v.one),
    Habit("day", lambda v: v.day),
    Habit("week", lambda v: v.week),
    Habit("month", lambda v: v.month),
    Habit("hour", lambda v: v.hour, "routine", _ROUTINE),
    Habit("minutes", lambda v: v.minutes, "routine", _ROUTINE),
    Habit("minute", lambda v: v.minute, "routine", _ROUTINE),
    Habit("hour_kind_of_day", lambda v: v.hour * v.same_kind_of_day, "routine", _ROUTINE),
    Habit("hour_lately", lambda v: v.hour * v.week, "routine", _ROUTINE),
    Habit("minutes_lately", lambda v: v.minutes * v.month * v.same_kind_of_day, "routine", _ROUTINE),
    Habit("weekly", lambda v: v.hour * v.month * v.same_weekday, "routine", _ROUTINE),
    Habit("gap", lambda v: v.like_gap, "routine", _ROUTINE),
    Habit("followed", lambda v: v.followed, "sequence", _SEQUENCE),
    Habit("followed_lately", lambda v: v.followed * v.month, "sequence", _SEQUENCE),
    Habit("followed_hour", lambda v: v.followed * v.hour, "sequence", _SEQUENCE),
    Habit("followed_gap", lambda v: v.followed * v.like_gap, "sequence", _SEQUENCE),
    Habit("followed_kind", lambda v: v.month * v.followed_kind, "sequence"),
    Habit("from_here", lambda v: v.from_here * v.month, "sequence"),
    Habit("from_here_now", lambda v: v.from_here * v.hour * v.like_gap, "sequence"),
    Recency("since_last", lambda v: v.xp.log(1 + 96 * v.age_days) * 0.3),
    Recency("steps_since", lambda v: v.xp.log(1 + v.checkins_since) * 0.4),
    Recency("is_last", lambda v: v.xp.ones_like(v.age_days) * (v.checkins_since == 0)),
    # A day starts at four in the morning.
    Recency("same_day", lambda v: v.xp.ones_like(v.age_days) * (v.age_days < (v.request_hour - 4) % 24 / 24)),
    Recency("rank", lambda v: v.xp.log(1 + v.venues_since) * 0.4),
)
