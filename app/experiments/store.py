"""Experiments in the database. Those that run are part of the edition."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from app.db import editions
from app.db.dialect import AnyRow
from app.db.tables import experiments, new_token, now
from app.errors import ConflictError, NotFoundError
from app.experiments.schemas import NewExperiment, StoredExperiment

_NEWEST_FIRST = select(experiments).order_by(experiments.c.started.desc())


def newest_first(connection: Connection) -> list[StoredExperiment]:
    return [_experiment(row) for row in connection.execute(_NEWEST_FIRST)]


def running(connection: Connection) -> list[StoredExperiment]:
    return [_experiment(row) for row in connection.execute(_NEWEST_FIRST.where(experiments.c.stopped.is_(None)))]


def get(connection: Connection, name: str) -> StoredExperiment:
    if row := connection.execute(select(experiments).where(experiments.c.name == name)).first():
        return _experiment(row)
    raise NotFoundError(f"no experiment is named {name!r}: GET /admin/experiments lists them", "name")


def add(connection: Connection, new: NewExperiment, started: int | None = None) -> StoredExperiment:
    edition = editions.next_edition(connection)
    if connection.scalar(select(experiments.c.key).where(experiments.c.name == new.name)) is not None:
        raise ConflictError(f"an experiment is already named {new.name!r}: choose another, or delete that one", "name")
    for other in running(connection):
        if other.surface == new.surface:
            where = "on this surface" if new.surface else "on requests that name no surface"
            raise ConflictError(f"the experiment {other.name!r} is already running {where}: stop it first", "surface")
    definition = new.model_dump(exclude={"name", "surface"})
    row = {"key": new_token(), "name": new.name, "surface": new.surface or "", "started": started or now()}
    connection.execute(insert(experiments).values(definition=definition, **row))
    editions.publish(connection, edition)
    return get(connection, new.name)


def stop(connection: Connection, experiment: StoredExperiment, promoted: str | None, time: int | None = None) -> None:
    edition = editions.next_edition(connection)
    own = update(experiments).where(experiments.c.key == experiment.key)
    connection.execute(own.where(experiments.c.stopped.is_(None)).values(stopped=time or now()))
    if promoted:
        connection.execute(own.values(promoted=promoted))
    editions.publish(connection, edition)


def remove(connection: Connection, name: str) -> None:
    """Delete a stopped experiment, and its entries with it."""
    if get(connection, name).status == "running":
        raise ConflictError("is running: stop it first", "name")
    connection.execute(delete(experiments).where(experiments.c.name == name))


def restore(connection: Connection, record: dict[str, Any]) -> bool:
    """Store an exported experiment, and return whether it was new.

    If another is already running on its surface, it is stored as stopped.
    """
    edition = editions.next_edition(connection)
    if any(each.name == record["name"] or each.key == record["key"] for each in newest_first(connection)):
        return False
    if any((each.surface or "") == record["surface"] for each in running(connection)):
        record = record | {"stopped": record["stopped"] or now()}
    connection.execute(insert(experiments).values(record))
    editions.publish(connection, edition)
    return True


def _experiment(row: AnyRow) -> StoredExperiment:
    status = "running" if row.stopped is None else "stopped"
    return StoredExperiment.model_validate(
        row._asdict() | row.definition | {"surface": row.surface or None, "status": status}
    )
