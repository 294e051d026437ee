"""Surfaces in the database. They are part of the edition, so every replica has a change with its next request."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from app.db import editions
from app.db.tables import experiments, now, surfaces
from app.errors import ConflictError, NotFoundError, StaleError
from app.surfaces.schemas import Surface, SurfaceDefinition
from ml.recommend.warnings import suggestion

MOST_SURFACES = 200
# The built-in surfaces of an older export lack these parameters. Migration 0006 adds the same to a database's.
_ADDED_TO_BUILT_IN = {
    "outing": {"errands": False, "new_share": 0.5, "suggest": True},
    "discover": {"errands": False, "suggest": True},
}


class Saved(NamedTuple):
    is_new: bool
    warnings: list[str]


def by_name(connection: Connection) -> list[Surface]:
    rows = connection.execute(select(surfaces).order_by(surfaces.c.name))
    return [SurfaceDefinition(**row.definition).named(row.name) for row in rows]


def get(connection: Connection, name: str, field: str = "name") -> Surface:
    stored = {surface.name: surface for surface in by_name(connection)}
    if name not in stored:
        raise unknown_surface(name, stored, field)
    return stored[name]


def put(connection: Connection, name: str, surface: SurfaceDefinition, if_match: str | None = None) -> Saved:
    """Create or replace a surface. With `if_match`, only replace one that has one of those ETags."""
    edition = editions.next_edition(connection)
    before = _matching(connection, name, if_match)
    connection.execute(delete(surfaces).where(surfaces.c.name == name))
    if connection.execute(select(func.count()).select_from(surfaces)).scalar_one() >= MOST_SURFACES:
        raise ConflictError(f"there are already {MOST_SURFACES} surfaces: delete one first", "name")
    connection.execute(insert(surfaces).values(name=name, definition=surface.definition(), edited=True))
    editions.publish(connection, edition)
    warnings = [] if before == surface.named(name) else _mark_running_experiment(connection, name)
    return Saved(before is None, warnings)


def remove(connection: Connection, name: str, if_match: str | None = None) -> None:
    edition = editions.next_edition(connection)
    _matching(connection, name, if_match)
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
    changed = [surface for surface in by_name(connection) if surface not in before]
    for surface in changed:
        _mark_running_experiment(connection, surface.name)
    return len(changed)


def _matching(connection: Connection, name: str, if_match: str | None) -> Surface | None:
    """Return the stored surface, if any, and refuse an `If-Match` that it fails. Hold the lock on editions."""
    definition = connection.scalar(select(surfaces.c.definition).where(surfaces.c.name == name))
    stored = None if definition is None else SurfaceDefinition(**definition).named(name)
    if if_match is None:
        return stored
    if stored is None:
        raise StaleError(f"the surface {name!r} has been deleted, or never existed", "If-Match")
    # A proxy that compresses answers marks their tags as weak, and a shell may eat the quotes.
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")}
    if not tags & {"*", stored.etag.strip('"')}:
        raise StaleError(
            f"the surface {name!r} has changed since you read it: read it again, and redo your edit", "If-Match"
        )
    return stored


def _mark_running_experiment(connection: Connection, name: str) -> list[str]:
    """Note the edit in the experiment that runs on this surface, if one does, and return a warning about it."""
    running = update(experiments).where(experiments.c.surface == name, experiments.c.stopped.is_(None))
    return [
        f"The experiment {experiment!r} is running on this surface, so its result now mixes lists from before and "
        "after this change. For a clean result, start a new one."
        for experiment in connection.scalars(running.values(surface_edited=now()).returning(experiments.c.name))
    ]


def _up_to_date(record: dict[str, Any]) -> dict[str, Any]:
    if record["edited"] or record["name"] not in _ADDED_TO_BUILT_IN:
        return record
    parameters = record["definition"].get("parameters", {}) | _ADDED_TO_BUILT_IN[record["name"]]
    return record | {"definition": record["definition"] | {"parameters": parameters}}


def unknown_surface(name: str, known: Iterable[str], field: str) -> NotFoundError:
    return NotFoundError(f"no surface is named {name!r}{suggestion(name, known)} GET /admin/surfaces lists them", field)
