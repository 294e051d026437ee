"""Taking check-ins: commit them, and only then move the cached states."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from starlette.concurrency import run_in_threadpool

from app.db.batcher import Batcher
from app.db.database import Database, LockedError
from app.history.checkins import store
from app.history.state.states import States
from app.users.store import sole_user

WRITING_THREADS = 8


class CheckinWriter:
    def __init__(self, database: Database, states: States) -> None:
        self.database = database
        self.states = states
        self._singles = Batcher(self._add_together, ThreadPoolExecutor(WRITING_THREADS, "checkins"))

    async def add(self, checkin: store.CheckinRow) -> tuple[store.CheckinRow, bool]:
        """The check-in as it is stored, and whether it is new. Concurrent calls share a commit, but not a wait."""
        added, index = await self._commit(checkin)
        if index in added.refused:
            raise added.refused[index]
        return added.stored.get(index) or added.duplicates[index], index in added.stored

    def add_batch(self, batch: Sequence[store.CheckinRow]) -> store.Added:
        return self._followed(self.database.write_for(sole_user(batch), store.add, batch))

    async def _commit(self, checkin: store.CheckinRow) -> tuple[store.Added, int]:
        if not self.database.turns.is_blocked(checkin.user):
            with suppress(LockedError):
                return await self._singles.submit(checkin)
        return await run_in_threadpool(self._add_alone, checkin), 0

    def _add_together(self, batch: Sequence[store.CheckinRow]) -> list[tuple[store.Added, int]]:
        added = self._followed(self.database.write_unless_locked(lambda connection: store.add_each(connection, batch)))
        return [(added, index) for index in range(len(batch))]

    def _add_alone(self, checkin: store.CheckinRow) -> store.Added:
        return self._followed(self.database.write_for(checkin.user, store.add_each, [checkin]))

    def _followed(self, added: store.Added) -> store.Added:
        self.states.follow(added.changes)
        return added
