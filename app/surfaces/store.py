"""Surfaces in the database. They are part of the edition, so every replica has a change with its next request."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from app.db import editions
from app.db.tables import experiments, surfaces
from app.errors import ConflictError, NotFoundError
from app.surfaces.schemas import Surface, SurfaceDefinition
from ml.recommend.warnings import suggestion

MOST_SURFACES = 200
# The built-in surfaces of an older export lack these parameters. Migration 0006 adds the same to a database's.
_ADDED_TO_BUILT_IN = {
    "outing": {"errands": False, "new_share": 0.5, "suggest": True},
    "discover": {"errands": False, "suggest": True},
}


def by_name(connection: Connection) -> list[Surface]:
    rows = connection.execute(select(surfaces).order_by(surfaces.c.name))
    return [Surface(name=row.name, **row.definition) for row in rows]


def get(connection: Connection, name: str, field: str = "name") -> Surface:
    stored = {surface.name: surface for surface in by_name(connection)}
    if name not in stored:
        raise unknown_surface(name, stored, field)
    return stored[name]


def put(connection: Connection, name: str, surface: SurfaceDefinition) -> bool:
    """Create or replace a surface, and return whether it is new."""
    edition = editions.next_edition(connection)
    is_new = not connection.execute(delete(surfaces).where(surfaces.c.name == name)).rowcount
    if connection.execute(select(func.count()).select_from(surfaces)).scalar_one() >= MOST_SURFACES:
        raise ConflictError(f"there are already {MOST_SURFACES} surfaces: delete one first", "name")
    definition = surface.model_dump(include=set(SurfaceDefinition.model_fields))
    connection.execute(insert(surfaces).values(name=name, definition=definition, edited=True))
    editions.publish(connection, edition)
    return is_new


def remove(connection: Connection, name: str) -> None:
    edition = editions.next_edition(connection)
    get(connection, name)
    running = select(experiments.c.name).where(experiments.c.surface == name, experiments.c.stopped.is_(None))
    if experiment := connection.scalar(running):
        raise ConflictError(f"the experiment {experiment!r} is running on it: stop that first", "name")
    connection.execute(delete(surfaces).where(surfaces.c.name == name))
    editions.publish(connection, edition)


def restore(connection: Connection, records: Sequence[dict[str, Any]]) -> int:
    """Store an export's surfaces, and return how many changed.

    They replace those that came with the installation, but none that was edited.
    """
    edition = editions.next_edition(connection)
    before = by_name(connection)
    connection.execute(delete(surfaces).where(~surfaces.c.edited))
    kept = set(connection.scalars(select(surfaces.c.name)))
    if missing := [_up_to_date(record) for record in records if record["name"] not in kept]:
        connection.execute(insert(surfaces), missing)
    editions.publish(connection, edition)
    return sum(surface not in before for surface in by_name(connection))


def _up_to_date(record: dict[str, Any]) -> dict[str, Any]:
    if record["edited"] or record["name"] not in _ADDED_TO_BUILT_IN:
        return record
    parameters = record["definition"].get("parameters", {}) | _ADDED_TO_BUILT_IN[record["name"]]
    return record | {"definition": record["definition"] | {"parameters": parameters}}


def unknown_surface(name: str, known: Iterable[str], field: str) -> NotFoundError:
    return NotFoundError(f"no surface is named {name!r}{suggestion(name, known)} GET /admin/surfaces lists them", field)
