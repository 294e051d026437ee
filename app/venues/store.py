"""Venues in the database. They are never deleted, only made inactive."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from sqlalchemy import Connection, delete, func, insert, select, update

from app.db.dialect import AnyRow, insert_rows, look_up
from app.db.tables import editions, new_token, service, venues
from app.errors import NotFoundError
from ml.data.clock import zone_at
from ml.data.venue_fields import FIELD_NAMES

KEPT_EDITIONS = 10_000
_STORED = select(*venues.c[FIELD_NAMES], venues.c.key)
_LOCATED = select(*venues.c["id", "key", "lat", "lon", "timezone"])
# A venue's checked fields, by name.
VenueRecord: TypeAlias = Mapping[str, Any]
# By id: key, latitude, longitude and zone.
Locations: TypeAlias = Mapping[str, tuple[int, float, float, str]]


def lock_catalogue(connection: Connection) -> int:
    """Returns its edition."""
    edition: int = connection.execute(select(service.c.edition).with_for_update()).scalar_one()
    return edition


def put(connection: Connection, given: Sequence[VenueRecord]) -> tuple[list[VenueRecord], int]:
    """Create or replace each venue. Returns them as stored, and how many are new."""
    edition = lock_catalogue(connection) + 1
    latest = {venue["id"]: _completed(venue) for venue in given}
    before = find(connection, list(latest))
    first_key = next_key = connection.execute(select(func.coalesce(func.max(venues.c.key) + 1, 0))).scalar_one()
    changed = []
    for id_, venue in latest.items():
        values = tuple(venue.values())
        if id_ not in before:
            changed.append((*values, next_key, edition))
            next_key += 1
        elif values != before[id_][:-1]:
            changed.append((*values, before[id_].key, edition))
    if changed:
        insert_rows(connection, venues, (*FIELD_NAMES, "key", "edition"), changed, _replace)
        token = new_token()
        connection.execute(update(service).values(edition=edition, edition_token=token))
        connection.execute(insert(editions).values(edition=edition, token=token))
        connection.execute(delete(editions).where(editions.c.edition < edition - KEPT_EDITIONS))
    return list(latest.values()), next_key - first_key


def _completed(venue: VenueRecord) -> VenueRecord:
    record = {name: venue.get(name) for name in FIELD_NAMES}
    record["timezone"] = venue["timezone"] or zone_at(venue["lat"], venue["lon"])
    return record


def _replace(statement: Any) -> Any:
    details = {name: statement.excluded[name] for name in (*FIELD_NAMES, "edition") if name != "id"}
    return statement.on_conflict_do_update(index_elements=["key"], set_=details)


def find(connection: Connection, ids: Sequence[str]) -> dict[str, AnyRow]:
    return {row.id: row for row in look_up(connection, _STORED, venues.c.id, ids)}


def locate(connection: Connection, ids: Iterable[str]) -> Locations:
    found = look_up(connection, _LOCATED, venues.c.id, list(set(ids)))
    return {id_: (key, lat, lon, zone) for id_, key, lat, lon, zone in found}


def unknown_venue(id_: str, field: str) -> NotFoundError:
    return NotFoundError(f"no venue has the id {id_!r}: store it first, with PUT /venues/{{id}} or cara import", field)


def page(connection: Connection, after: str | None, limit: int) -> Sequence[AnyRow]:
    return connection.execute(_STORED.where(venues.c.id > (after or "")).order_by(venues.c.id).limit(limit)).all()
