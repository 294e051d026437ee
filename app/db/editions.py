"""Editions: whatever replicas hold in memory is edited under one lock, so that its changes commit in order."""

from sqlalchemy import Connection, delete, insert, select, update

from app.db.tables import editions, new_token, service

KEPT_EDITIONS = 10_000


def next_edition(connection: Connection) -> int:
    """Take the lock on editions until the transaction ends, and return the next edition's number."""
    edition: int = connection.execute(select(service.c.edition).with_for_update()).scalar_one()
    return edition + 1


def publish(connection: Connection, edition: int) -> None:
    """Make this edition the current one. Every replica sees it with its next request."""
    token = new_token()
    connection.execute(update(service).values(edition=edition, edition_token=token))
    connection.execute(insert(editions).values(edition=edition, token=token))
    connection.execute(delete(editions).where(editions.c.edition < edition - KEPT_EDITIONS))
