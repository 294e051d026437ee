"""The one query of a warm read."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from app.db.tables import service, users

_REVISIONS = select(
    users.c.id, *service.c["edition", "edition_token", "active_model"], *users.c["key", "revision", "has_preferences"]
).outerjoin_from(service, users, users.c.id.in_(bindparam("users", expanding=True)))


class Revisions(NamedTuple):
    """All that decides whether what a replica holds is current."""

    edition: int
    edition_token: int
    model: str | None
    user_key: int | None
    user_revision: int | None
    has_preferences: bool | None


def read_revisions(connection: Connection, ids: Sequence[str]) -> list[Revisions]:
    found = {row[0]: Revisions._make(row[1:]) for row in connection.execute(_REVISIONS, {"users": ids}).all()}
    stranger = next(iter(found.values()))._replace(user_key=None, user_revision=None, has_preferences=None)
    return [found.get(id_, stranger) for id_ in ids]


def revisions_of(connection: Connection, user: str | None = None) -> Revisions:
    # No user has the empty id.
    return read_revisions(connection, [user or ""])[0]
