"""Bringing a replica's catalogue up to date, from only the rows that differ."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from app.db.tables import editions, service, venues
from ml.catalogue.catalogue import Catalogue
from ml.data.venue_fields import FIELD_NAMES

FETCH_ROWS = 20_000


@dataclass(frozen=True)
class Edition:
    """One state of the catalogue. A venue's key in the database is its index here."""

    number: int = 0
    token: int = 0
    catalogue: Catalogue = field(default_factory=Catalogue)


def catch_up(connection: Connection, known: Edition) -> Edition:
    """The current edition. Run it in a snapshot."""
    number, token = connection.execute(select(service.c.edition, service.c.edition_token)).one()
    if (number, token) == (known.number, known.token):
        return known
    if connection.scalar(select(editions.c.token).where(editions.c.edition == known.number)) != known.token:
        known = Edition()
    changed = select(venues.c.key, *venues.c[FIELD_NAMES]).where(venues.c.edition > known.number)
    columns: dict[str, list[Any]] = {name: [] for name in ("key", *FIELD_NAMES)}
    for rows in connection.execute(changed.execution_options(yield_per=FETCH_ROWS)).partitions():
        for column, values in zip(columns.values(), zip(*rows, strict=True), strict=True):
            column.extend(values)
    return Edition(number, token, known.catalogue.edited(np.array(columns["key"], int), columns))
