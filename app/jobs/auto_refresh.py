"""Automatic refreshes, which start when the live version's counts are old and the check-ins have changed."""

import time

from sqlalchemy import Connection, func, select

from app.api.fields import microseconds
from app.db.dialect import AnyRow
from app.db.tables import JOB_IS_LIVE, checkins, jobs, now
from app.jobs import store
from app.jobs.refresh import MODEL_WITH_A_CROWD
from app.models import store as model_store
from ml.places.clock import HOUR

# Counting check-ins reads a whole index, so a count that shows no change is not repeated for this long.
RECOUNT_S = 600


class AutoRefresh:
    def __init__(self, hours: float) -> None:
        self.hours = hours
        self._recount_at = 0.0

    def due(self, connection: Connection) -> int | None:
        """Return the number of stored check-ins if a refresh is due, and otherwise None."""
        live = model_store.active(connection)
        if not self.hours or live is None or live.model != MODEL_WITH_A_CROWD:
            return None
        # A refresh that failed, was cancelled or was rolled back counts too, or it would be tried again at once.
        last = max([live.created, *(job.created for job in store.newest_first(connection, 1, refresh=True))])
        if now() - last < microseconds(self.hours * HOUR) or time.monotonic() < self._recount_at:
            return None
        if connection.scalar(select(jobs.c.id).where(JOB_IS_LIVE)):
            return None
        stored = connection.execute(select(func.count()).select_from(checkins)).scalar_one()
        if _has_changed(connection, live, stored):
            return stored
        self._recount_at = time.monotonic() + min(RECOUNT_S, self.hours * HOUR)
        return None


def _has_changed(connection: Connection, live: AnyRow, stored: int) -> bool:
    """Tell whether check-ins have arrived or been erased since the version counted them."""
    counted: int = live.metrics.get("refreshed", live.metrics).get("checkins", 0)
    last_arrival = connection.scalar(select(jobs.c.last_arrival).where(jobs.c.model == live.version))
    if last_arrival is None:
        # A version from a file may have counted check-ins that are not stored here, which a refresh would throw away.
        return stored > counted
    # An erasure changes the number, unless as many have arrived. The newest arrival shows those.
    return stored != counted or (connection.scalar(select(func.max(checkins.c.arrival))) or 0) > last_arrival
