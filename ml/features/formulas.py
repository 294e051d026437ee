"""The scales and curves that features are built from. `xp` is NumPy or torch."""

import math
from types import ModuleType

from ml.arrays import Numbers
from ml.places.clock import SATURDAY

FAMILIAR = 128  # the most recently visited venues, which the return head ranks
ANCHORS = 32  # the most recent of those, which stand for the user's home ground and tastes
KNOTS = 16
GAP_BINS = 16
HARMONICS = 4
CLOCK_SIZE = 2 * HARMONICS + 1
HOME_SOFTENING_KM2 = 0.15**2


def decay(xp: ModuleType, exponent: Numbers) -> Numbers:
    # The floor keeps products clear of denormal numbers, which are many times slower.
    return xp.exp(-exponent.clip(max=20.0))


def closeness(squared_km: Numbers) -> Numbers:
    """One half at 500 m."""
    return 1 / (1 + 4 * squared_km)


def squash(xp: ModuleType, count: Numbers) -> Numbers:
    return xp.log(1 + 4 * count) * 0.5


def gap_level(xp: ModuleType, gap_s: Numbers) -> Numbers:
    return xp.log1p(gap_s / 120)


def gap_bins(level: Numbers, bins: Numbers) -> Numbers:
    """Soft bins from two minutes to six weeks. `bins` counts from 0 up to `GAP_BINS`."""
    return (1 - abs((level * 1.45).clip(max=GAP_BINS - 1.0) - bins)).clip(min=0.0)


def knot_position(xp: ModuleType, distance_km: Numbers) -> Numbers:
    """From 0 to just under `KNOTS - 1`, which is the far side of the globe."""
    return xp.log(1 + 33 * distance_km) * 1.15


def clock_basis(xp: ModuleType, hour: Numbers, weekday: Numbers) -> list[Numbers]:
    """Harmonics of the day, and a weekend term that averages 0 over a week."""
    angles = [hour * (harmonic * math.pi / 12) for harmonic in range(1, HARMONICS + 1)]
    return [*map(xp.cos, angles), *map(xp.sin, angles), xp.ones_like(hour) * (weekday >= SATURDAY) - 2 / 7]


def covisit_decay(rank: Numbers) -> Numbers:
    return 4 * (1.0 + rank) ** -0.5
