"""Counting the outcomes of users whose window has closed."""

import time

from app.db.database import Database
from app.experiments import entries, store
from app.experiments.schemas import StoredExperiment


def count_closed(database: Database, experiment: StoredExperiment, seconds: float) -> None:
    """Count the users whose window has closed, for about `seconds` at most. A later call counts the rest."""
    deadline = time.monotonic() + seconds
    # Looking first keeps an idle replica from taking SQLite's one write lock.
    while time.monotonic() < deadline and database.read(entries.has_uncounted, experiment):
        if not database.write(entries.count_some, experiment):
            return


def count_all_closed(database: Database, seconds: float) -> None:
    """Count for every experiment, even stopped ones: their last windows close later, and check-ins may come late."""
    for experiment in database.read(store.newest_first):
        count_closed(database, experiment, seconds)
