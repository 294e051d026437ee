"""What a replica holds of the venues and the surfaces, and bringing it up to date from only the rows that differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection, select

from app.db.tables import editions, service, venues
from app.surfaces import store as surface_store
from app.surfaces.schemas import Surface
from app.venues import categories
from app.venues.store import JSON_FIELDS, decoded
from ml.catalogue.catalogue import Catalogue
from ml.data.venue_fields import FIELD_NAMES

FETCH_ROWS = 65_536


@dataclass(frozen=True)
class Edition:
    """A venue's key in the database is its index in the catalogue. The defaults match no database."""

    number: int = -1
    token: int = -1
    catalogue: Catalogue = field(default_factory=Catalogue)
    surfaces: Mapping[str, Surface] = field(default_factory=dict)


def catch_up(connection: Connection, known: Edition) -> Edition:
    """The current edition. Run it in a snapshot."""
    number, token = connection.execute(select(service.c.edition, service.c.edition_token)).one()
    if (number, token) == (known.number, known.token):
        return known
    changed = select(venues.c.key, *venues.c[FIELD_NAMES]).execution_options(yield_per=FETCH_ROWS)
    if connection.scalar(select(editions.c.token).where(editions.c.edition == known.number)) == known.token:
        # The sum keeps the planner from walking the whole table in the order of its keys.
        changed = changed.where(venues.c.edition > known.number).order_by(venues.c.key + 0)
    else:
        changed = changed.order_by(venues.c.key)
        known = Edition()

    catalogue = known.catalogue.corrected(categories.corrections(connection))
    for rows in connection.execute(changed).partitions():
        keys, *columns = zip(*rows, strict=True)
        fields = dict(zip(FIELD_NAMES, columns, strict=True))
        fields |= {name: tuple(map(decoded, fields[name])) for name in JSON_FIELDS}
        catalogue = catalogue.edited(np.array(keys), fields)
    return Edition(number, token, catalogue, {surface.name: surface for surface in surface_store.by_name(connection)})
