"""Taking check-ins: commit them, and only then move the cached states."""

from collections.abc import Sequence

from app.batcher import Batcher
from app.checkins import store
from app.db.database import Database
from app.state.states import States


class CheckinWriter:
    def __init__(self, database: Database, states: States) -> None:
        self.database = database
        self.states = states
        self._singles = Batcher(self._add_singles)

    async def add(self, checkin: store.CheckinRow) -> tuple[store.CheckinRow, bool]:
        """The check-in as it is stored, and whether it is new. Concurrent calls share a commit."""
        added, index = await self._singles.submit(checkin)
        if index in added.refused:
            raise added.refused[index]
        return added.stored.get(index) or added.duplicates[index], index in added.stored

    def add_batch(self, batch: Sequence[store.CheckinRow]) -> store.Added:
        added = self.database.write(store.add, batch)
        self.states.follow(added.changes)
        return added

    def _add_singles(self, batch: Sequence[store.CheckinRow]) -> list[tuple[store.Added, int]]:
        added = self.database.write(store.add_each, batch)
        self.states.follow(added.changes)
        return [(added, index) for index in range(len(batch))]
