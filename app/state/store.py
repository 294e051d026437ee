"""The queries of the read path."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, delete, select

from app.db.dialect import clock
from app.db.tables import checkins, erasures, service, users
from app.state.cache import LIFETIME_S
from ml.arrays import Array
from ml.data.dataset import VISIT

VISIT_COLUMNS = checkins.c["time", "lat", "lon", "venue_key", "utc_offset"]
_HEADS = select(
    users.c.id, *service.c["edition", "edition_token", "active_model"], users.c.key, users.c.revision
).outerjoin_from(service, users, users.c.id.in_(bindparam("users", expanding=True)))
_HISTORY = (
    select(*VISIT_COLUMNS).where(checkins.c.user_key == bindparam("key")).order_by(checkins.c.time, checkins.c.arrival)
)
FETCH_ROWS = 500


class Head(NamedTuple):
    """All that decides whether what a replica holds is current."""

    edition: int
    edition_token: int
    model: str | None
    user_key: int | None
    revision: int | None


def read_heads(connection: Connection, ids: Sequence[str]) -> list[Head]:
    found = {row[0]: Head._make(row[1:]) for row in connection.execute(_HEADS, {"users": ids}).all()}
    stranger = next(iter(found.values()))._replace(user_key=None, revision=None)
    return [found.get(id_, stranger) for id_ in ids]


def read_head(connection: Connection, user: str | None) -> Head:
    # No user has the empty id.
    return read_heads(connection, [user or ""])[0]


def read_history(connection: Connection, user: str) -> tuple[Head, Array]:
    """Run it in a snapshot, so that the revision is that of the visits."""
    head = read_head(connection, user)
    # In small parts, between which other threads get their turn.
    parts = [as_visits(rows) for rows in connection.execute(_HISTORY, {"key": head.user_key}).partitions(FETCH_ROWS)]
    return head, np.concatenate([np.empty(0, VISIT), *parts])


def as_visits(rows: Sequence[Sequence[Any]]) -> Array:
    visits = np.array([row[:5] for row in rows], VISIT)
    visits["time"] /= 1e6
    return visits


def erased_since(connection: Connection, time: int) -> tuple[int, Sequence[int]]:
    """The database's time, and the users whose cached state must go."""
    asked = connection.execute(select(clock(connection))).scalar_one()
    return asked, connection.scalars(select(erasures.c.user_key).where(erasures.c.time >= time)).all()


def forget_old_erasures(connection: Connection) -> None:
    connection.execute(delete(erasures).where(erasures.c.time < clock(connection) - LIFETIME_S * 10**6))
