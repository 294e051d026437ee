"""Popularity as it is now, for the fallback."""

import threading
import time

import numpy as np
from sqlalchemy import Connection, func, literal_column, select

from app.db.database import Database
from app.db.tables import checkins
from ml.serving.fallback import Popularity

# A count stands for this many times as long as it took, which bounds its share of the database's time.
FRESH_FOR = 10


class LivePopularity:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._counted: Popularity | None = None
        self._stale_at = 0.0
        self._counting = threading.Lock()

    def current(self) -> Popularity:
        """One request recounts while the others use the last count."""
        if time.monotonic() >= self._stale_at and self._counting.acquire(blocking=self._counted is None):
            try:
                if (started := time.monotonic()) >= self._stale_at:
                    self._counted = self.database.read(_count)
                    self._stale_at = started + FRESH_FOR * (time.monotonic() - started)
            finally:
                self._counting.release()
        assert self._counted is not None
        return self._counted


def _count(connection: Connection) -> Popularity:
    hour = ((checkins.c.time // 1_000_000 + checkins.c.utc_offset + 86_400) // 3_600 % 24).label("hour")
    by_hour = select(checkins.c.venue_key, hour, func.count()).group_by(checkins.c.venue_key, literal_column("hour"))
    people = select(checkins.c.venue_key, func.count(checkins.c.user_key.distinct())).group_by(checkins.c.venue_key)
    counts = np.array([tuple(row) for row in connection.execute(by_hour)], np.int64).reshape(-1, 3).T
    venue, visitors = np.array([tuple(row) for row in connection.execute(people)], np.int64).reshape(-1, 2).T
    return Popularity.counted(counts[0], counts[1], counts[2], np.bincount(venue, visitors))
