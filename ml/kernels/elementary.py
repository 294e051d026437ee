"""Arithmetic in float32 that a loop can do in vectors. A call to the C library's `log` or `exp` would stop that."""

import math

import numpy as np

from ml.kernels.compiling import Matrix, Vector, helper
from ml.places.geo import EARTH_RADIUS_KM, RADIANS

F = np.float32
ZERO = F(0)
ONE = F(1)
# So many venues are worked on at a time, which keeps their numbers in the nearest cache.
BLOCK = 256
_LN_2 = F(math.log(2))
_ROOT_HALF_BITS = 0x3F3504F3
_TERMS_A_PASS = 8


@helper
def log(x: np.float32) -> np.float32:
    """Of a positive number, to about 1e-7. It is m * 2^e with m near 1, and log m = 2 atanh((m - 1) / (m + 1))."""
    bits = F(x).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    m = np.int32(bits - (exponent << 23)).view(F)
    s = (m - ONE) / (m + ONE)
    z = s * s
    return F(exponent) * _LN_2 + s * (F(2) + z * (F(2 / 3) + z * (F(2 / 5) + z * F(0.296))))


@helper
def exp(x: np.float32) -> np.float32:
    """To about 1e-6 of itself. It is 2^n * e^r with r small."""
    x = clamp(x, F(-80), F(80))
    n = np.floor(x * F(1 / math.log(2)) + F(0.5))
    r = x - n * _LN_2
    series = ONE + r * (ONE + r * (F(1 / 2) + r * (F(1 / 6) + r * (F(1 / 24) + r * (F(1 / 120) + r * F(1 / 720))))))
    return series * np.int32((np.int32(n) + 127) << 23).view(F)


@helper
def sigmoid(x: np.float32) -> np.float32:
    return ONE / (ONE + exp(-x))


@helper
def clamp(x: np.float32, low: np.float32, high: np.float32) -> np.float32:
    x = low if x < low else x
    return high if x > high else x


@helper
def add_product(total: Vector, x: Vector, matrix: Matrix, count: int) -> None:
    """total[:count] += x @ matrix[:len(x), :count]"""
    whole = len(x) // _TERMS_A_PASS * _TERMS_A_PASS
    for k in range(0, whole, _TERMS_A_PASS):
        a, b, c, d, e, f, g, h = x[k], x[k + 1], x[k + 2], x[k + 3], x[k + 4], x[k + 5], x[k + 6], x[k + 7]
        m = matrix[k:]
        for i in range(count):
            total[i] += (
                a * m[0, i]
                + b * m[1, i]
                + c * m[2, i]
                + d * m[3, i]
                + e * m[4, i]
                + f * m[5, i]
                + g * m[6, i]
                + h * m[7, i]
            )
    for k in range(whole, len(x)):
        a = x[k]
        for i in range(count):
            total[i] += a * matrix[k, i]


@helper
def in_whole_vectors(count: int) -> int:
    """A loop takes 32 numbers at a time, and any that are left over one by one."""
    return (count + 31) // 32 * 32


@helper
def copy(target: Vector, source: Vector) -> None:
    """Assigning to a slice takes Numba seconds to compile, and runs element by element."""
    for i in range(len(source)):
        target[i] = source[i]


@helper
def point_of(lat: float, lon: float) -> tuple[np.float32, np.float32, np.float32]:
    """As `ml.places.geo.to_points`."""
    ring = EARTH_RADIUS_KM * math.cos(lat * RADIANS)
    return (
        F(ring * math.cos(lon * RADIANS)),
        F(ring * math.sin(lon * RADIANS)),
        F(EARTH_RADIUS_KM * math.sin(lat * RADIANS)),
    )


@helper
def km_between(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """As `ml.places.geo.haversine_km`."""
    north = math.sin((lat2 - lat1) * (RADIANS / 2)) ** 2
    east = math.sin((lon2 - lon1) * (RADIANS / 2)) ** 2 * math.cos(lat1 * RADIANS) * math.cos(lat2 * RADIANS)
    return 2 * EARTH_RADIUS_KM * math.asin(math.sqrt(min(north + east, 1.0)))
