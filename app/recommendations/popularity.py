"""Popularity as it is now, for the fallback."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import structlog
from sqlalchemy import Connection, func, literal_column, select

from app import metrics
from app.db.bulk import as_array
from app.db.database import Database
from app.db.tables import checkins
from ml.serving.fallback import Popularity

# A count stays fresh for this many times as long as it took, which bounds its share of the database's time.
FRESH_FOR = 10
# If the last count took under `QUICK_S`, requests wait for the next, so that a small installation's figures are exact.
# They wait at most `PATIENCE_S`.
QUICK_S = 0.1
PATIENCE_S = 0.5
# After a failure, the last count stands for this long before the next attempt.
RETRY_S = 5
_HOUR = ((checkins.c.time // 1_000_000 + checkins.c.utc_offset + 86_400) // 3_600 % 24).label("hour")
_BY_HOUR = select(checkins.c.venue_key, _HOUR, func.count()).group_by(checkins.c.venue_key, literal_column("hour"))
_PEOPLE = select(checkins.c.venue_key, func.count(checkins.c.user_key.distinct())).group_by(checkins.c.venue_key)

log = structlog.get_logger()


class LivePopularity:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._counted: Popularity | None = None
        self._took_s = 0.0
        self._stale_at = 0.0
        self._thread = ThreadPoolExecutor(1, "popularity")
        self._counting: Future[None] | None = None
        self._starting = threading.Lock()

    def cached(self) -> Popularity | None:
        """Return the last count without waiting, or None if the caller should wait for `current`.

        A stale count is renewed in the background, once for all who ask.
        """
        with self._starting:
            is_stale = time.monotonic() >= self._stale_at
            if is_stale and (self._counting is None or self._counting.done()):
                self._counting = self._thread.submit(self._recount)
            return None if is_stale and self._took_s < QUICK_S else self._counted

    def current(self) -> Popularity:
        if not self.cached() and self._counting:
            with suppress(TimeoutError):
                self._counting.result(PATIENCE_S if self._counted else None)
            if not self._counting.done():
                self._took_s = PATIENCE_S
        assert self._counted is not None
        return self._counted

    def _recount(self) -> None:
        started = time.monotonic()
        try:
            self._counted = self.database.read(_count)
        except Exception:
            # Requests go on with the last count, so nobody else would see this failure.
            log.exception("recounting popularity failed")
            metrics.BACKGROUND_FAILURES.labels("popularity").inc()
            if self._counted is None:
                raise
            self._stale_at = time.monotonic() + RETRY_S
            return
        self._took_s = time.monotonic() - started
        self._stale_at = started + FRESH_FOR * self._took_s


def _count(connection: Connection) -> Popularity:
    counts = as_array(connection, _BY_HOUR, {}).astype(np.int64).T
    venue, visitors = as_array(connection, _PEOPLE, {}).astype(np.int64).T
    return Popularity.counted(counts[0], counts[1], counts[2], np.bincount(venue, visitors))
