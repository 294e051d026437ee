"""Paging through what users did: their check-ins, or their events."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Table, tuple_

from app.db.dialect import AnyRow
from app.db.tables import users


def newest_first(
    connection: Connection, stored: Any, table: Table, user: str | None, before: tuple[int, int] | None, limit: int
) -> Sequence[AnyRow]:
    """`stored` selects from `table` joined to its users. `before` is the time and arrival of the last row seen."""
    query = stored.order_by(table.c.time.desc(), table.c.arrival.desc()).limit(limit)
    if user is not None:
        query = query.where(users.c.id == user)
    if before:
        query = query.where(tuple_(table.c.time, table.c.arrival) < before)
    return connection.execute(query).all()
