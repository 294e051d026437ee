"""The queries of the read path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, delete, select

from app.db.dialect import clock
from app.db.revisions import Revisions, revisions_of
from app.db.tables import checkins, erasures
from app.state.cache import LIFETIME_S
from ml.arrays import Array
from ml.data.dataset import VISIT

VISIT_COLUMNS = checkins.c["time", "lat", "lon", "venue_key", "utc_offset"]
_HISTORY = (
    select(*VISIT_COLUMNS).where(checkins.c.user_key == bindparam("key")).order_by(checkins.c.time, checkins.c.arrival)
)
FETCH_ROWS = 500


def read_history(connection: Connection, user: str) -> tuple[Revisions, Array]:
    """Run it in a snapshot, so that the revision is that of the visits."""
    revisions = revisions_of(connection, user)
    # In small parts, between which other threads get their turn.
    parts = [
        as_visits(rows) for rows in connection.execute(_HISTORY, {"key": revisions.user_key}).partitions(FETCH_ROWS)
    ]
    return revisions, np.concatenate([np.empty(0, VISIT), *parts])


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
