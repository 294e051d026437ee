"""Distances on the globe."""

from types import ModuleType

import numpy as np

from ml.arrays import Array, Numbers

EARTH_RADIUS_KM = 6371.0088
RADIANS = np.pi / 180
WALK_KMH = 4.8
RIDE_KMH = 30.0
# Streets are longer than the straight line.
DETOUR = 1.3


def haversine_km(lat1: Numbers, lon1: Numbers, lat2: Numbers, lon2: Numbers, xp: ModuleType = np) -> Numbers:
    north = xp.sin((lat2 - lat1) * (RADIANS / 2)) ** 2
    east = xp.sin((lon2 - lon1) * (RADIANS / 2)) ** 2 * xp.cos(lat1 * RADIANS) * xp.cos(lat2 * RADIANS)
    return 2 * EARTH_RADIUS_KM * xp.arcsin(xp.sqrt((north + east).clip(max=1.0)))


def to_points(lat: Numbers, lon: Numbers) -> Array:
    """Cartesian kilometres, [3, ...]. The straight line between two is within 0.1% of the arc up to 1,000 km."""
    lat, lon = lat * RADIANS, lon * RADIANS
    ring = EARTH_RADIUS_KM * np.cos(lat)
    return np.array([ring * np.cos(lon), ring * np.sin(lon), EARTH_RADIUS_KM * np.sin(lat)], np.float32)


def travel_seconds(distance_km: Numbers) -> Numbers:
    """Estimate a journey's time on foot, or by vehicle with ten minutes to get going, whichever is quicker."""
    return np.minimum(walk_seconds(distance_km), 600 + distance_km * (DETOUR * 3_600 / RIDE_KMH))


def walk_seconds(distance_km: Numbers) -> Numbers:
    return distance_km * (DETOUR * 3_600 / WALK_KMH)


def curve_order(lat: Array, lon: Array) -> Array:
    """Indices along a Z-order curve, on which neighbours in the list are mostly neighbours on the ground."""
    bits = 24
    row = ((lat + 90) / 360 * (2**bits - 1)).astype(np.int64)
    column = ((lon + 180) / 360 * (2**bits - 1)).astype(np.int64)
    code = np.zeros(len(lat), np.int64)
    for bit in range(bits):
        code |= ((row >> bit) & 1) << (2 * bit) | ((column >> bit) & 1) << (2 * bit + 1)
    return np.argsort(code, kind="stable")
