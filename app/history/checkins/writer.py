"""Storing single check-ins. Those that arrive together share one transaction."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from starlette.concurrency import run_in_threadpool

from app.db.batcher import Batcher
from app.db.database import LockedError
from app.history.changes import Histories
from app.history.checkins.store import CheckinRow, add_each
from app.history.rows import Added

WRITING_THREADS = 8


class CheckinWriter:
    def __init__(self, histories: Histories) -> None:
        self.histories = histories
        self._singles = Batcher(self._add_together, ThreadPoolExecutor(WRITING_THREADS, "checkins"))

    async def add(self, checkin: CheckinRow) -> tuple[CheckinRow, bool]:
        """Return the check-in as it is stored, and whether it is new."""
        added, index = await self._commit(checkin)
        if index in added.refused:
            raise added.refused[index]
        return added.stored.get(index) or added.duplicates[index], index in added.stored

    async def _commit(self, checkin: CheckinRow) -> tuple[Added[CheckinRow], int]:
        """If any user of a shared transaction is locked, each check-in is tried alone, so that only theirs waits."""
        if not self.histories.database.turns.is_blocked(checkin.user):
            with suppress(LockedError):
                return await self._singles.submit(checkin)
        return await run_in_threadpool(self.histories.change, checkin.user, add_each, [checkin]), 0

    def _add_together(self, batch: Sequence[CheckinRow]) -> list[tuple[Added[CheckinRow], int]]:
        added = self.histories.change_unless_locked(lambda change: add_each(change, batch))
        return [(added, index) for index in range(len(batch))]
