"""Sums over the venues around each venue, at the scale of a street and of a district."""

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.places.geo import EARTH_RADIUS_KM, RADIANS

CELLS_KM = (0.4, 2.5)
# Each sum is the mean over grids that are shifted against each other, so that no cell's edge decides much.
SHIFTS = (0, 1 / 3, 2 / 3)


class Areas:
    def __init__(self, catalogue: Catalogue) -> None:
        self.points = catalogue.points
        self._cells = [[_cells(catalogue, size, shift) for shift in SHIFTS] for size in CELLS_KM]

    def around(self, values: Array) -> Array:
        """Return [`CELLS_KM`, venues]: the sum of the other venues' values near each."""
        sums = [sum(np.bincount(cell, values)[cell] for cell in grids) for grids in self._cells]
        return np.maximum(np.array(sums) / len(SHIFTS) - values, 0)


def _cells(catalogue: Catalogue, size_km: float, shift: float) -> Array:
    cells_a_degree = EARTH_RADIUS_KM * RADIANS / size_km
    row = np.floor(catalogue.lat * cells_a_degree + shift)
    column = np.floor(catalogue.lon * cells_a_degree * np.cos(row / cells_a_degree * RADIANS) + shift)
    return np.unique(row * 2**20 + column, return_inverse=True)[1].astype(np.int32)
