"""Keeping the stored counts up with the windows that close."""

import time

from app.db.database import Database
from app.experiments import entries, store
from app.experiments.schemas import StoredExperiment


def count_closed(database: Database, experiment: StoredExperiment, seconds: float) -> None:
    """For at most about that long. What is left is counted by a later call."""
    deadline = time.monotonic() + seconds
    # Looking first keeps an idle replica from taking SQLite's one write lock.
    while time.monotonic() < deadline and database.read(entries.has_uncounted, experiment):
        if not database.write(entries.count_some, experiment):
            return


def count_all_closed(database: Database, seconds: float) -> None:
    """Stopped ones too: their last windows close later, and check-ins may come late."""
    for experiment in database.read(store.newest_first):
        count_closed(database, experiment, seconds)
