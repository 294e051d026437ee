"""Reading the revisions, which is the only query that a request needs when the user's state is cached."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, select

from app.db.bulk import among
from app.db.dialect import AnySelect, is_sqlite
from app.db.tables import service, users


class Revisions(NamedTuple):
    """The stored values that tell a replica whether its catalogue, its model and a user's cached state are current."""

    edition: int
    edition_token: int
    model: str | None
    user_key: int | None
    user_revision: int | None
    has_preferences: bool | None


@cache
def _query(for_sqlite: bool) -> AnySelect:
    """Build one statement for any number of users, so that neither SQLAlchemy nor the database prepares it twice."""
    own = users.c["key", "revision", "has_preferences"]
    query = select(users.c.id, *service.c["edition", "edition_token", "active_model"], *own)
    return query.outerjoin_from(service, users, among(for_sqlite, users.c.id))


def read_revisions(connection: Connection, ids: Sequence[str]) -> list[Revisions]:
    rows = connection.execute(_query(is_sqlite(connection)), {"values": list(ids)}).all()
    found = {row[0]: Revisions._make(row[1:]) for row in rows}
    stranger = next(iter(found.values()))._replace(user_key=None, user_revision=None, has_preferences=None)
    return [found.get(id_, stranger) for id_ in ids]


def revisions_of(connection: Connection, user: str | None = None) -> Revisions:
    # No user has the empty id.
    return read_revisions(connection, [user or ""])[0]
