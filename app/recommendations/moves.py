"""The check-ins that came next after a venue's latest ones."""

import numpy as np
from sqlalchemy import Connection, bindparam, select, tuple_

from app.db.tables import checkins
from app.fields import microseconds
from ml.serving.after import Moves
from ml.serving.scorer import Request

DEPARTURES = 2_000

_left = (
    select(*checkins.c["user_key", "time", "arrival"])
    .where(checkins.c.venue_key == bindparam("venue"), checkins.c.time <= bindparam("until"))
    .order_by(checkins.c.time.desc())
    .limit(DEPARTURES)
    .subquery()
)
_later = checkins.alias()
_following = (
    select(_later.c.arrival)
    .where(
        _later.c.user_key == _left.c.user_key,
        _later.c.time >= _left.c.time,
        tuple_(_later.c.time, _later.c.arrival) > tuple_(_left.c.time, _left.c.arrival),
    )
    .order_by(_later.c.time, _later.c.arrival)
    .limit(1)
    .correlate(_left)
    .scalar_subquery()
)
_MOVES = (
    select(*checkins.c["venue_key", "user_key", "time", "utc_offset"], checkins.c.time - _left.c.time)
    .join_from(_left, checkins, checkins.c.arrival == _following)
    .where(checkins.c.time <= bindparam("until"))
)


def moves_from(connection: Connection, request: Request, known_venues: int) -> Moves:
    """A venue stored since the request's catalogue was read is left out."""
    rows = connection.execute(_MOVES, {"venue": request.origin, "until": microseconds(request.time)})
    table = np.array([tuple(row) for row in rows], np.int64).reshape(-1, 5)
    venue, user, arrived, offset, gap = table[table[:, 0] < known_venues].T
    return Moves(venue, user, arrived / 1e6 + offset, gap / 1e6)
