"""An operator's corrections of what categories mean."""

from sqlalchemy import Connection, delete, insert, select

from app.db import editions
from app.db.tables import category_kinds
from ml.catalogue.derived import Correction, Corrections
from ml.catalogue.text import match_key


def corrections(connection: Connection) -> Corrections:
    return {row.key: Correction(row.kind, row.place_type) for row in connection.execute(select(category_kinds))}


def correct(connection: Connection, category: str, correction: Correction | None) -> None:
    """Set what a category means. With None, its words decide again."""
    edition = editions.next_edition(connection)
    key = match_key(category)
    connection.execute(delete(category_kinds).where(category_kinds.c.key == key))
    if correction:
        connection.execute(insert(category_kinds).values(key=key, **correction._asdict()))
    editions.publish(connection, edition)
