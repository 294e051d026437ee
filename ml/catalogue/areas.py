"""The venues of a mask that lie in a disc or a box. A cheap pass over a band of latitude comes first."""

from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue, Position
from ml.places.geo import EARTH_RADIUS_KM, haversine_km, to_points

# This exceeds the rounding error of a catalogue's float32 `points`.
ROUNDING_KM = 0.01
# The stride is prime, so that it does not fall in step with a catalogue that repeats itself.
SAMPLE_STRIDE = 61


class Box(NamedTuple):
    """A bounding box, which crosses the antimeridian if `west` is greater than `east`."""

    west: float
    south: float
    east: float
    north: float


def in_box(catalogue: Catalogue, box: Box, among: Array) -> Array:
    venues = _in_band(catalogue, _height(box.south), _height(box.north), among)
    lon = catalogue.lon[venues]
    if box.west <= box.east:
        venues = venues[(lon >= box.west) & (lon <= box.east)]
    else:
        venues = venues[(lon >= box.west) | (lon <= box.east)]
    lat = catalogue.lat[venues]
    return venues[(lat >= box.south) & (lat <= box.north)]


def in_disc(catalogue: Catalogue, centre: Position, radius_km: float, among: Array) -> Array:
    """Find the venues within a radius. Haversine distance is computed only where the cheaper chord leaves doubt."""
    limit = 2 * EARTH_RADIUS_KM * float(np.sin(min(radius_km / (2 * EARTH_RADIUS_KM), np.pi / 2)))
    height = _height(centre[0])
    venues = _in_band(catalogue, height - limit, height + limit, among)
    chords = catalogue.chords_km(centre, venues)
    inside = chords < limit
    edge = (abs(chords - limit) < ROUNDING_KM).nonzero()[0]
    inside[edge] = haversine_km(*centre, catalogue.lat[venues[edge]], catalogue.lon[venues[edge]]) <= radius_km
    return venues[inside]


def around(catalogue: Catalogue, centre: Position, among: Array, count: int) -> Array:
    """Find the `count` venues nearest the centre, and any that tie with the last, or all if there are fewer.

    The cut is exact because the size of the disc depends on where all other venues are stored, private ones too.
    """
    venues = _at_least(catalogue, centre, among, count)
    if len(venues) <= count:
        return venues
    km = catalogue.chords_km(centre, venues)
    return venues[km <= np.partition(km, count - 1)[count - 1]]


def _at_least(catalogue: Catalogue, centre: Position, among: Array, count: int) -> Array:
    """Find a disc with at least `count` venues, or all if there are fewer. A sample sets the radius."""
    sample_km = catalogue.chords_km(centre, among[::SAMPLE_STRIDE].nonzero()[0] * SAMPLE_STRIDE)
    # Aiming a quarter higher makes the first disc large enough most of the time.
    sampled = count * 5 // 4 // SAMPLE_STRIDE + 1
    while sampled < len(sample_km):
        chord = float(np.partition(sample_km, sampled)[sampled])
        arc = 2 * EARTH_RADIUS_KM * float(np.arcsin(min(1.0, chord / (2 * EARTH_RADIUS_KM))))
        found = in_disc(catalogue, centre, arc + ROUNDING_KM, among)
        if len(found) >= count:
            return found
        sampled *= 2
    return among.nonzero()[0]


def _height(lat: float) -> float:
    """Kilometres above the equator's plane."""
    return float(to_points(lat, 0.0)[2])


def _in_band(catalogue: Catalogue, low: float, high: float, among: Array) -> Array:
    height = catalogue.points[2]
    inside = height >= low - ROUNDING_KM
    inside &= height <= high + ROUNDING_KM
    inside &= among
    return inside.nonzero()[0]
