"""Model versions in the database, so that replicas and a GPU host need no shared disk."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from app.db.dialect import AnyRow
from app.db.tables import experiments, model_chunks, models, service
from app.errors import ConflictError, NotFoundError
from ml.errors import ModelFormatError
from ml.serving.artifact import Artifact

CHUNK_BYTES = 2**20
_LISTED = select(
    models, func.coalesce(models.c.version == select(service.c.active_model).scalar_subquery(), False).label("active")
)


class Origin(NamedTuple):
    """The trained version whose weights a version has, and when that was made."""

    version: str
    trained: int


def origin_of(row: AnyRow) -> Origin:
    return Origin(row.refresh_of, row.trained) if row.refresh_of else Origin(row.version, row.created)


def new_version() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def save(
    connection: Connection,
    version: str,
    created: int,
    artifact: Artifact,
    content: bytes,
    origin: Origin | None = None,
) -> None:
    """Store a version. Only a refresh has an `origin`."""
    connection.execute(
        insert(models).values(
            version=version,
            model=artifact.model,
            created=created,
            settings=asdict(artifact.settings),
            metrics=artifact.metrics,
            bytes=len(content),
            sha256=hashlib.sha256(content).hexdigest(),
            refresh_of=origin.version if origin else None,
            trained=origin.trained if origin else None,
        )
    )
    for position, start in enumerate(range(0, len(content), CHUNK_BYTES)):
        connection.execute(
            insert(model_chunks),
            {"version": version, "position": position, "content": content[start : start + CHUNK_BYTES]},
        )


def content_of(connection: Connection, version: str) -> bytes:
    query = select(model_chunks.c.content).where(model_chunks.c.version == version).order_by(model_chunks.c.position)
    content = b"".join(connection.scalars(query.execution_options(yield_per=1)))
    if hashlib.sha256(content).hexdigest() != connection.scalar(
        select(models.c.sha256).where(models.c.version == version)
    ):
        raise ModelFormatError("its bytes do not match their checksum: retrain, or activate another version")
    return content


def load(connection: Connection, version: str) -> Artifact:
    return Artifact.from_bytes(content_of(connection, version))


@contextmanager
def refusing(version: str) -> Iterator[None]:
    try:
        yield
    except ModelFormatError as error:
        raise ModelFormatError(f"model version {version} is refused: {error}") from None


def get(connection: Connection, version: str, field: str = "version") -> AnyRow:
    if row := connection.execute(_LISTED.where(models.c.version == version)).first():
        return row
    raise NotFoundError(f"no model has the version {version!r}: GET /admin/models lists them", field)


def active(connection: Connection) -> AnyRow | None:
    return connection.execute(select(models).join_from(models, service)).first()


def newest_first(connection: Connection) -> Sequence[AnyRow]:
    return connection.execute(_LISTED.order_by(models.c.created.desc())).all()


def locked_active(connection: Connection) -> AnyRow | None:
    """Return the active version, which nobody else can then change until the transaction ends."""
    _lock_active(connection)
    return active(connection)


def activate(connection: Connection, version: str) -> None:
    """Make a version the active one. A switch between versions with the same weights keeps the one to roll back to."""
    live = locked_active(connection)
    chosen = get(connection, version)
    if live and origin_of(live).version == origin_of(chosen).version:
        connection.execute(update(service).values(active_model=version))
    else:
        connection.execute(update(service).values(active_model=version, previous_model=service.c.active_model))


def remove(connection: Connection, version: str) -> None:
    _lock_active(connection)
    if get(connection, version).active:
        raise ConflictError("is the active one: activate another first", "version")
    if experiment := _in_experiments(connection).get(version):
        raise ConflictError(f"is in the running experiment {experiment!r}: stop that first", "version")
    connection.execute(delete(models).where(models.c.version == version))


def prune(connection: Connection, keep: int) -> None:
    """Delete old versions, but keep those of the newest `keep` trainings. Refreshes take none of these places.

    The active one, the one before it, and those in a running experiment are kept at any age, and so are the trained
    versions that they are refreshes of.
    """
    _lock_active(connection)
    stored = newest_first(connection)
    kept = {
        *connection.execute(select(*service.c["active_model", "previous_model"])).one(),
        *_in_experiments(connection),
    }
    kept |= {row.refresh_of for row in stored if row.version in kept}
    # Where a trained version was deleted by hand, its newest refresh takes its place.
    by_training: dict[Origin, str] = {}
    for row in stored:
        if not row.refresh_of or origin_of(row) not in by_training:
            by_training[origin_of(row)] = row.version
    newest = sorted(by_training, key=lambda origin: origin.trained, reverse=True)[:keep]
    kept |= {by_training[origin] for origin in newest}
    old = [row.version for row in stored if row.version not in kept]
    connection.execute(delete(models).where(models.c.version.in_(old)))


def _lock_active(connection: Connection) -> None:
    connection.execute(select(service.c.id).with_for_update())


def _in_experiments(connection: Connection) -> dict[str, str]:
    """Map each version that a running experiment uses to the name of that experiment."""
    running = select(*experiments.c["name", "definition"]).where(experiments.c.stopped.is_(None))
    return {
        variant["model"]: name
        for name, definition in connection.execute(running)
        for variant in definition["variants"]
        if variant["model"]
    }
