"""What `cara-plus` knows of a query and a venue. Training (torch) and serving (NumPy) share these formulas."""

import math
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ml.arrays import Array, Numbers
from ml.data.clock import SATURDAY

FAMILIAR = 128  # the most recently visited venues, which the return head ranks
ANCHORS = 32  # the most recent of those, which stand for the user's home ground and tastes
KNOTS = 16
GAP_BINS = 16
HARMONICS = 4
CLOCK_SIZE = 2 * HARMONICS + 1
HOME_SOFTENING_KM2 = 0.15**2

# Sums over the user's past check-ins at a venue.
COUNTS = ("visits", "day", "week", "month")
ROUTINE = ("hour", "minutes", "minute", "hour_kind_of_day", "hour_lately", "minutes_lately", "weekly", "gap")
SEQUENCE = (
    "followed",
    "followed_lately",
    "followed_hour",
    "followed_gap",
    "followed_kind",
    "from_here",
    "from_here_now",
)
HABITS = (*COUNTS, *ROUTINE, *SEQUENCE)
RECENCY = ("since_last", "steps_since", "is_last", "same_day", "rank")
# What the crowd says of a venue, whoever asks.
STATISTICS = ("visitors", "crowd_visits", "area_visitors", "trend", "quiet_for", "age")
DESCRIPTION_SIZE = len(STATISTICS) + CLOCK_SIZE
SHARED = (*STATISTICS, "curve", "distance", "own_hours", "transitions", "category_share", "category_hour")
HOME = ("home", "home_hour", "home_lately")
RETURN = (*SHARED, *HABITS, *RECENCY)
EXPLORE = (*SHARED, "covisits", *HOME)
SITUATION_SIZE = CLOCK_SIZE + 7 + GAP_BINS + 1 + len(HABITS)

GROUPS = {
    "routine": ROUTINE,
    "sequence": SEQUENCE,
    "home": HOME,
    "transitions": ("transitions",),
    "covisits": ("covisits",),
    "own-hours": ("own_hours",),
    "trend": ("trend", "quiet_for", "age"),
    "area": ("area_visitors",),
    "category-taste": ("category_share", "category_hour"),
}
# What an ablation can leave out, beside the cell's gates.
PARTS = ("state", "profile", *GROUPS)
VISITS, WEEK, HOUR, FOLLOWED = (HABITS.index(name) for name in ("visits", "week", "hour", "followed"))


class Past(NamedTuple):
    """Past check-ins, each set against the query."""

    age_days: Numbers
    hours_apart: Numbers
    weekday: Numbers
    asked_weekday: Numbers
    gap_levels_apart: Numbers
    # About the check-in before each: was it at the user's current venue, of the same category, and how near here?
    followed: Numbers
    followed_kind: Numbers
    from_here: Numbers


def habits(xp: ModuleType, past: Past) -> list[Numbers]:
    """How much each past check-in counts towards each of `HABITS`."""

    def decay(exponent: Numbers) -> Numbers:
        # The floor keeps products clear of denormal numbers, which are many times slower.
        return xp.exp(-exponent.clip(max=20.0))

    apart = (12 - abs(abs(past.hours_apart) - 12)) ** 2
    hour, minutes, minute = (decay(apart * (0.5 / width**2)) for width in (1.2, 0.3, 0.1))
    day, week, month = (decay(past.age_days * (math.log(2) / half_life)) for half_life in (1, 7, 30))
    gap = decay(past.gap_levels_apart**2 * 4)
    one = xp.ones_like(hour)
    same_kind = one * ((past.weekday >= SATURDAY) == (past.asked_weekday >= SATURDAY))
    followed = one * past.followed
    weekly = hour * month * (past.weekday == past.asked_weekday)
    return [
        one, day, week, month,
        hour, minutes, minute, hour * same_kind, hour * week, minutes * month * same_kind, weekly, gap,
        followed, followed * month, followed * hour, followed * gap,
        month * past.followed_kind, past.from_here * month, past.from_here * hour * gap,
    ]  # fmt: skip


def closeness(squared_km: Numbers) -> Numbers:
    """One half at 500 m."""
    return 1 / (1 + 4 * squared_km)


def squash(xp: ModuleType, count: Numbers) -> Numbers:
    return xp.log(1 + 4 * count) * 0.5


def recency(xp: ModuleType, age_days: Numbers, steps: Numbers, rank: Numbers, asked_hour: Numbers) -> list[Numbers]:
    """`RECENCY`, from the days, the check-ins and the other venues since a venue's last visit."""
    one = xp.ones_like(age_days)
    days_since_dawn = (asked_hour - 4) % 24 / 24
    return [
        xp.log(1 + 96 * age_days) * 0.3,
        xp.log(1 + steps) * 0.4,
        one * (steps == 0),
        one * (age_days < days_since_dawn),
        xp.log(1 + rank) * 0.4,
    ]


def gap_level(xp: ModuleType, gap_s: Numbers) -> Numbers:
    return xp.log1p(gap_s / 120)


def gap_bins(level: Numbers, bins: Numbers) -> Numbers:
    """Soft bins from two minutes to six weeks. `bins` counts from 0 up to `GAP_BINS`."""
    return (1 - abs((level * 1.45).clip(max=GAP_BINS - 1.0) - bins)).clip(min=0.0)


def knot_position(xp: ModuleType, distance_km: Numbers) -> Numbers:
    """From 0 to just under `KNOTS - 1`, which is the far side of the globe."""
    return xp.log(1 + 33 * distance_km) * 1.15


def distance_feature(knot: Numbers) -> Numbers:
    # Capped at about 75 km. Past that only the curve speaks, and it never rises.
    return knot.clip(max=9.0) * 0.3 - 1.5


def curve_feature(curve: Numbers) -> Numbers:
    return curve.clip(min=-8.0) * 0.5


def clock_basis(xp: ModuleType, hour: Numbers, weekday: Numbers) -> list[Numbers]:
    """Harmonics of the day, and a weekend term that averages 0 over a week."""
    angles = [hour * (harmonic * math.pi / 12) for harmonic in range(1, HARMONICS + 1)]
    return [*map(xp.cos, angles), *map(xp.sin, angles), xp.ones_like(hour) * (weekday >= SATURDAY) - 2 / 7]


def own_hours(xp: ModuleType, lift: Numbers) -> Numbers:
    """Log of how much busier than usual a venue is now, from its profile times the clock basis."""
    return xp.log((1 + lift).clip(min=0.1))


def covisit_decay(rank: Numbers) -> Numbers:
    return 4 * (1.0 + rank) ** -0.5


def home(xp: ModuleType, nearness: Numbers) -> Numbers:
    """From a weighted sum, over the anchors, of 1 / (squared kilometres + `HOME_SOFTENING_KM2`)."""
    return xp.log(nearness + 1e-3) * 0.4


def kept(names: tuple[str, ...], without: tuple[str, ...]) -> Array:
    dropped = {name for group in without for name in GROUPS.get(group, ())}
    return np.array([name not in dropped for name in names], np.float32)
