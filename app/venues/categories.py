"""An operator's corrections of the kinds of categories."""

from sqlalchemy import Connection, delete, insert, select

from app.db import editions
from app.db.tables import category_kinds
from ml.catalogue.derived import Corrections
from ml.catalogue.text import match_key


def corrections(connection: Connection) -> Corrections:
    return dict(connection.execute(select(category_kinds.c.key, category_kinds.c.kind)).all())


def correct(connection: Connection, category: str, kind: str | None) -> None:
    """Set the kind of a category. With None, the kind is derived from the category's words again."""
    edition = editions.next_edition(connection)
    key = match_key(category)
    connection.execute(delete(category_kinds).where(category_kinds.c.key == key))
    if kind:
        connection.execute(insert(category_kinds).values(key=key, kind=kind))
    editions.publish(connection, edition)
