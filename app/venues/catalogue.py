"""Every venue, in memory. An edition never changes: an edit makes the next one from only the rows that differ."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from app.db.tables import editions, service, venues
from app.venues.hours import Schedule
from ml.arrays import Array
from ml.data.clock import zone_at
from ml.data.dataset import category_key
from ml.data.geo import to_points
from ml.data.vocabulary import Vocabulary
from ml.serving.places import Places

FETCH_ROWS = 20_000
_COLUMNS = venues.c["key", "id", "lat", "lon", "active", "name", "category", "timezone", "opening_hours"]
_TYPES = int, object, float, float, bool, object, object, object, object


@dataclass(frozen=True, eq=False, kw_only=True)
class Catalogue(Places):
    """Columns by venue key."""

    edition: int
    token: int
    name: Array
    category_name: Array
    zone: Array
    # An index into `schedules`, where 0 stands for unknown hours.
    schedule: Array
    # These two only grow, so the editions of a lineage share them.
    schedules: list[Schedule | None]
    key_of: dict[str, int]

    @staticmethod
    def empty() -> "Catalogue":
        text = np.empty(0, object)
        number = np.empty(0)
        index = np.empty(0, np.int32)
        return Catalogue(
            edition=0,
            token=0,
            ids=text,
            lat=number,
            lon=number,
            points=to_points(number, number),
            active=np.empty(0, bool),
            categories=Vocabulary([]),
            category=index,
            name=text,
            category_name=text,
            zone=text,
            schedule=index,
            schedules=[None],
            key_of={},
        )

    def keys(self, ids: Iterable[str]) -> list[int]:
        return [key for id_ in ids if (key := self.key_of.get(id_, len(self))) < len(self)]

    @cached_property
    def usual_zone(self) -> str:
        """For a user of whom nothing is known."""
        sample = self.zone[:: len(self) // 1_000 + 1].tolist()
        return str(max(sorted(set(sample)), key=sample.count, default="UTC"))

    def zone_of(self, position: tuple[float, float] | None, recent: Array) -> str:
        if position:
            return zone_at(*position)
        return str(self.zone[recent["venue"][-1]]) if len(recent) else self.usual_zone

    def is_open(self, schedules: Iterable[int], time: float) -> list[bool | None]:
        return [schedule.is_open(time) if (schedule := self.schedules[index]) else None for index in schedules]


def catch_up(connection: Connection, known: Catalogue) -> Catalogue:
    """The current edition. Run it in a snapshot."""
    edition, token = connection.execute(select(service.c.edition, service.c.edition_token)).one()
    if (edition, token) == (known.edition, known.token):
        return known
    if connection.scalar(select(editions.c.token).where(editions.c.edition == known.edition)) != known.token:
        known = Catalogue.empty()
    changed = select(*_COLUMNS).where(venues.c.edition > known.edition).execution_options(yield_per=FETCH_ROWS)
    parts = [_as_columns(rows) for rows in connection.execute(changed).partitions()]
    return _edited(
        known, edition, token, *(np.concatenate(column) for column in zip(_as_columns([]), *parts, strict=True))
    )


def _as_columns(rows: Sequence[Sequence[Any]]) -> list[Array]:
    columns: list[Array] = [np.array([row[at] for row in rows], kind) for at, kind in enumerate(_TYPES)]
    # Categories, zones and hours repeat: keep one copy of each text.
    texts: dict[str | None, str | None] = {}
    return [
        *columns[:-3],
        *(np.array([texts.setdefault(text, text) for text in column], object) for column in columns[-3:]),
    ]


def _edited(known: Catalogue, edition: int, token: int, *columns: Array) -> Catalogue:
    key, ids, lat, lon, active, name, category_name, zone, hours = columns
    size = max(len(known), int(key.max(initial=-1)) + 1)

    def patched(column: Array, values: Any) -> Array:
        result = np.empty((*column.shape[:-1], size), column.dtype)
        result[..., : len(known)] = column
        result[..., key] = values
        return result

    category_keys = [category_key(text) for text in category_name]
    categories = Vocabulary([*known.categories.ids, *filter(None, category_keys)])
    earlier_category = np.where(known.category == known.categories.unknown, categories.unknown, known.category)
    numbers = {schedule: index for index, schedule in enumerate(known.schedules)}
    schedule = [
        numbers.setdefault(Schedule.of(*row), len(numbers)) if row[0] else 0
        for row in zip(hours, zone, lat, lon, strict=True)
    ]
    known.schedules.extend(list(numbers)[len(known.schedules) :])
    known.key_of.update(zip(ids, key.tolist(), strict=True))
    return Catalogue(
        edition=edition,
        token=token,
        lineage=known.lineage,
        ids=patched(known.ids, ids),
        lat=patched(known.lat, lat),
        lon=patched(known.lon, lon),
        points=patched(known.points, to_points(lat, lon)),
        active=patched(known.active, active),
        categories=categories,
        category=patched(earlier_category, categories.indices(category_keys)),
        name=patched(known.name, name),
        category_name=patched(known.category_name, category_name),
        zone=patched(known.zone, zone),
        schedule=patched(known.schedule, schedule),
        schedules=known.schedules,
        key_of=known.key_of,
    )
