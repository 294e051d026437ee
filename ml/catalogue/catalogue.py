"""Columns by venue. A catalogue never changes: an edit makes the next one, which shares the columns that it can."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ml.arrays import Array
from ml.data.clock import zone_at
from ml.data.dataset import Venues, category_key
from ml.data.geo import EARTH_RADIUS_KM, haversine_km, to_points
from ml.data.hours import Schedule
from ml.data.vocabulary import Vocabulary

Position = tuple[float, float]
# More than `points` can be off by.
ROUNDING_KM = 0.01


def _column(kind: type, *shape: int) -> Any:
    return field(default_factory=partial(np.empty, (*shape, 0), kind))


@dataclass(frozen=True, eq=False)
class Catalogue:
    """A venue is named by its index here. A model may know other venues, in another order."""

    ids: Array = _column(object)
    # Each venue's place in the order of ids, by which ties are broken.
    id_rank: Array = _column(np.int32)
    lat: Array = _column(float)
    lon: Array = _column(float)
    points: Array = _column(np.float32, 3)
    active: Array = _column(bool)
    name: Array = _column(object)
    zone: Array = _column(object)
    # The first category: as it was written, and as an index into `categories`.
    category_name: Array = _column(object)
    category: Array = _column(np.int32)
    categories: Vocabulary = field(default_factory=lambda: Vocabulary([]))
    # An index into `schedules`, where 0 stands for unknown hours.
    schedule: Array = _column(np.int32)
    # These two only grow, so the catalogues of a lineage share them.
    schedules: list[Schedule | None] = field(default_factory=lambda: [None])
    index_of: dict[str, int] = field(default_factory=dict)
    # Within a lineage venues are only appended or edited in place, so what was derived can be carried over.
    lineage: object = field(default_factory=object)

    @classmethod
    def of(cls, venues: Venues) -> "Catalogue":
        """A data set's venues, all active and with unknown hours."""
        ids = np.array(venues.ids.ids, object)
        return cls(
            ids=ids,
            id_rank=_ranked(cls(), ids),
            lat=venues.lat,
            lon=venues.lon,
            points=to_points(venues.lat, venues.lon),
            active=np.ones(len(ids), bool),
            name=np.full(len(ids), None),
            zone=np.array(venues.zones.ids, object)[venues.zone],
            category_name=np.array([*venues.categories.ids, None], object)[venues.category],
            category=venues.category,
            categories=venues.categories,
            schedule=np.zeros(len(ids), np.int32),
            index_of={id_: index for index, id_ in enumerate(venues.ids.ids)},
        )

    def edited(self, index: Array, fields: Mapping[str, Sequence[Any]]) -> "Catalogue":
        """With these venues replaced or appended. `fields` has a column for each of a venue's fields."""
        size = max(len(self), int(index.max(initial=-1)) + 1)
        patched = partial(_patched, size=size, index=index)
        lat, lon = np.array(fields["lat"], float), np.array(fields["lon"], float)
        ids = patched(self.ids, fields["id"])
        self.index_of.update(zip(fields["id"], index.tolist(), strict=True))

        keys = [category_key(name) for name in fields["category"]]
        categories = Vocabulary([*self.categories.ids, *filter(None, keys)])
        category = self.category
        if len(categories) > len(self.categories):
            category = np.where(category == self.categories.unknown, categories.unknown, category)

        return replace(
            self,
            ids=ids,
            id_rank=_ranked(self, ids),
            lat=patched(self.lat, lat),
            lon=patched(self.lon, lon),
            points=patched(self.points, to_points(lat, lon)),
            active=patched(self.active, fields["active"]),
            name=patched(self.name, fields["name"]),
            zone=patched(self.zone, _shared(fields["timezone"])),
            category_name=patched(self.category_name, _shared(fields["category"])),
            category=patched(category, categories.indices(keys)),
            categories=categories,
            schedule=patched(self.schedule, self._number_schedules(fields)),
        )

    def _number_schedules(self, fields: Mapping[str, Sequence[Any]]) -> list[int]:
        numbers = {schedule: number for number, schedule in enumerate(self.schedules)}
        rows = zip(fields["opening_hours"], fields["timezone"], fields["lat"], fields["lon"], strict=True)
        numbered = [numbers.setdefault(Schedule.of(*row), len(numbers)) if row[0] else 0 for row in rows]
        self.schedules.extend(list(numbers)[len(self.schedules) :])
        return numbered

    def __len__(self) -> int:
        return len(self.ids)

    def indices(self, ids: Iterable[str]) -> list[int]:
        """Unknown ids are passed over."""
        return [index for id_ in ids if (index := self.index_of.get(id_, len(self))) < len(self)]

    @cached_property
    def active_venues(self) -> Array:
        return np.flatnonzero(self.active)

    def position_of(self, venue: int) -> Position:
        return float(self.lat[venue]), float(self.lon[venue])

    def chords_km(self, position: Position, venues: Array) -> Array:
        """Straight-line distances, to about a metre."""
        apart = self.points.take(venues, 1) - to_points(*position)[:, None]
        return np.sqrt(np.einsum("ij,ij->j", apart, apart))

    def within(self, position: Position, radius_km: float, among: Array) -> Array:
        """The venues of a mask within a haversine distance, which is only worked out where a chord leaves doubt."""
        limit = 2 * EARTH_RADIUS_KM * float(np.sin(min(radius_km / (2 * EARTH_RADIUS_KM), np.pi / 2)))
        height = float(to_points(*position)[2])
        venues = self.between_heights(height - limit, height + limit, among)
        chords = self.chords_km(position, venues)
        inside = chords < limit
        edge = (abs(chords - limit) < ROUNDING_KM).nonzero()[0]
        inside[edge] = haversine_km(*position, self.lat[venues[edge]], self.lon[venues[edge]]) <= radius_km
        return venues[inside]

    def between_heights(self, low: float, high: float, among: Array) -> Array:
        """The venues of a mask in a band of latitude, given in kilometres above the equator's plane, and a few more."""
        height = self.points[2]
        return ((height >= low - ROUNDING_KM) & (height <= high + ROUNDING_KM) & among).nonzero()[0]

    @cached_property
    def usual_zone(self) -> str:
        """For a user of whom nothing is known."""
        sample = self.zone[:: len(self) // 1_000 + 1].tolist()
        return str(max(sorted(set(sample)), key=sample.count, default="UTC"))

    def zone_of(self, position: Position | None, recent: Array) -> str:
        if position:
            return zone_at(*position)
        return str(self.zone[recent["venue"][-1]]) if len(recent) else self.usual_zone

    def is_open(self, schedules: Iterable[int], time: float) -> list[bool | None]:
        return [schedule.is_open(time) if (schedule := self.schedules[number]) else None for number in schedules]


def _patched(column: Array, values: Any, size: int, index: Array) -> Array:
    values = np.asarray(values, column.dtype)
    known = column.shape[-1]
    if size == known and (column[..., index] == values).all():
        return column
    result = np.empty((*column.shape[:-1], size), column.dtype)
    result[..., :known] = column
    result[..., index] = values
    return result


def _shared(texts: Sequence[str | None]) -> list[str | None]:
    """Texts that repeat are kept once."""
    distinct: dict[str | None, str | None] = {}
    return [distinct.setdefault(text, text) for text in texts]


def _ranked(known: Catalogue, ids: Array) -> Array:
    """The ranks of `ids`, which start with the known ones. Only the others are sorted."""
    if len(ids) == len(known):
        return known.id_rank
    by_id = np.empty(len(known), np.intp)
    by_id[known.id_rank] = np.arange(len(known))
    added = np.array(sorted(range(len(known), len(ids)), key=ids.__getitem__))
    by_id = np.insert(by_id, known.ids.searchsorted(ids[added], sorter=by_id), added)
    rank = np.empty(len(ids), np.int32)
    rank[by_id] = np.arange(len(ids), dtype=np.int32)
    return rank
