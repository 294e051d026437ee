"""The catalogue as a scorer sees it. It may hold venues that the model does not, and differ in order."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ml.arrays import Array
from ml.data.dataset import Venues
from ml.data.geo import EARTH_RADIUS_KM, haversine_km, to_points
from ml.data.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False, kw_only=True)
class Places:
    """Columns by venue. Visits name their venue by its index here."""

    ids: Array
    lat: Array
    lon: Array
    points: Array  # [3, venues]
    active: Array
    categories: Vocabulary
    category: Array
    # Editions that share a lineage only append venues or edit them in place, so what was derived can be carried over.
    lineage: object = field(default_factory=object)

    @staticmethod
    def of(venues: Venues) -> "Places":
        return Places(
            ids=np.array(venues.ids.ids, object),
            lat=venues.lat,
            lon=venues.lon,
            points=to_points(venues.lat, venues.lon),
            active=np.ones(len(venues), bool),
            categories=venues.categories,
            category=venues.category,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def chords_km(self, position: tuple[float, float], venues: Array) -> Array:
        """Straight-line distances, to about a metre."""
        apart = self.points.take(venues, 1) - to_points(*position)[:, None]
        return np.sqrt(np.einsum("ij,ij->j", apart, apart))

    def within(self, position: tuple[float, float], radius_km: float, venues: Array) -> Array:
        """By haversine distance, which is only worked out where the much cheaper chord leaves doubt."""
        chords = self.chords_km(position, venues)
        limit = 2 * EARTH_RADIUS_KM * np.sin(min(radius_km / (2 * EARTH_RADIUS_KM), np.pi / 2))
        inside: Array = chords < limit
        edge = (abs(chords - limit) < 0.01).nonzero()[0]
        inside[edge] = haversine_km(*position, self.lat[venues[edge]], self.lon[venues[edge]]) <= radius_km
        return inside

    @cached_property
    def open_for_business(self) -> Array:
        return np.flatnonzero(self.active)
