"""Automatic training, which starts once there are enough check-ins, and again whenever they have doubled."""

import time

from sqlalchemy import Connection, func, select

from app.db.tables import checkins
from app.jobs import store
from app.models import store as model_store

FIRST_AT = 2_000
# The first job waits this long, so that an import can finish and an operator can train in their own way first.
SETTLING_S = 600
# Counting check-ins reads a whole index, so a count that falls short is not repeated for up to this long.
RECOUNT_S = 60


class AutoTrain:
    def __init__(self) -> None:
        self._enough_since: float | None = None
        self._recount_at = 0.0

    def due(self, connection: Connection) -> int | None:
        """Return the number of stored check-ins if it calls for a job, and otherwise None."""
        trained_on = _last_attempted(connection)
        needed = max(FIRST_AT, 2 * trained_on)
        # Arrivals are numbered, and only deletions and duplicates leave gaps.
        at_most = connection.scalar(select(func.max(checkins.c.arrival))) or 0
        if at_most < needed or time.monotonic() < self._recount_at:
            return None
        stored = connection.execute(select(func.count()).select_from(checkins)).scalar_one()
        if stored < needed:
            self._enough_since = None
            self._recount_at = time.monotonic() + min(RECOUNT_S, stored / 1e5)
            return None
        if self._enough_since is None:
            self._enough_since = time.monotonic()
        return stored if trained_on or time.monotonic() - self._enough_since >= SETTLING_S else None


def _last_attempted(connection: Connection) -> int:
    """Return how many check-ins there were at the last attempt to train.

    A job that failed or was cancelled counts too, or it would be tried for ever.
    """
    # A refresh has the metrics of its weights, which may be older than those of a version before it.
    versions = sorted(model_store.newest_first(connection), key=lambda row: model_store.origin_of(row).trained)
    sizes = [row.metrics.get("checkins", 0) for row in versions[-1:]]
    for job in store.newest_first(connection, store.RECENT_JOBS, refresh=False):
        sizes.append(job.request.get(store.AUTOMATIC, 0))
        if job.status == "succeeded" and not job.request.get("dry_run"):
            break
    return int(max(sizes, default=0))
