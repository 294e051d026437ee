"""What a replica holds of the venues, surfaces and experiments, kept up to date from the rows that differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from sqlalchemy import Connection, select

from app.db.tables import editions, service, venues
from app.experiments import store as experiment_store
from app.experiments.arms import Arm, Running
from app.surfaces import store as surface_store
from app.surfaces.schemas import NO_SURFACE, Surface
from app.venues import categories
from app.venues.store import JSON_FIELDS, decoded
from ml.catalogue.catalogue import Catalogue
from ml.places.venue_fields import FIELD_NAMES

FETCH_ROWS = 65_536


@dataclass(frozen=True)
class Edition:
    """A venue's key in the database is its index in the catalogue. The defaults match no database."""

    number: int = -1
    token: int = -1
    catalogue: Catalogue = field(default_factory=Catalogue)
    surfaces: Mapping[str, Surface] = field(default_factory=dict)
    # By surface.
    experiments: Mapping[str | None, Running] = field(default_factory=dict)

    @cached_property
    def tried_versions(self) -> set[str]:
        """Those that running experiments name, and that therefore cannot have been deleted."""
        return {arm.version for running in self.experiments.values() for arm in running.arms if arm.version}

    def arm_of(self, user: str, surface: str | None) -> Arm | None:
        running = self.experiments.get(surface)
        return running.arm_of(user) if running else None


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
    surfaces = {surface.name: surface for surface in surface_store.by_name(connection)}
    experiments = {
        each.surface: Running(each, surfaces.get(each.surface or "", NO_SURFACE))
        for each in experiment_store.running(connection)
    }
    return Edition(number, token, catalogue, surfaces, experiments)
