"""The invariant: a state equals a fresh replay of the stored history under the model version that it names."""

import threading
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from starlette.concurrency import run_in_threadpool

from app import metrics
from app.batcher import Batcher
from app.checkins.store import Change
from app.db.database import Database
from app.models.live import Live, View
from app.state import store
from app.state.cache import Cache
from app.state.entry import Stamp, decode, encode
from ml.data.dataset import VISIT
from ml.serving.state import UserState

# A request may still be rebuilding a state when its user is erased, so erasures are applied for this long.
ERASURE_OVERLAP_US = 60 * 10**6
# Past this, a batch leaves states to be rebuilt by whoever asks: a bulk load is not worth a cell step a row.
FOLLOWED_VISITS = 2_000


class Standing(NamedTuple):
    """A user as of some time, and the catalogue and model to ask about them."""

    view: View
    user_key: int | None
    state: UserState
    # Whether check-ins later than that time are stored.
    in_the_past: bool = False


class States:
    def __init__(self, database: Database, cache: Cache, live: Live) -> None:
        self.database = database
        self.cache = cache
        self.live = live
        self._rebuilding: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._warm_reads = Batcher(self._read_warm)
        self._erased_until = 0

    async def read(self, user: str, time: float | None) -> Standing:
        return await self._warm_reads.submit((user, time)) or await run_in_threadpool(self._read_cold, user, time)

    def follow(self, changes: Sequence[Change]) -> None:
        """Advance the cached states that these committed check-ins extend. Any other is now stale by its revision."""
        if not changes or sum(len(change.visits) for change in changes) > FOLLOWED_VISITS:
            return
        view = self.live.latest
        advanced = {}
        for (user, rows), entry in zip(changes, self.cache.get([change.user.key for change in changes]), strict=True):
            state = (
                view.empty_state
                if user.previous_revision is None
                else decode(Stamp(user.previous_revision, view.version), entry)
            )
            visits = np.array(sorted(rows, key=lambda visit: visit[0]), VISIT)
            if state is None or (rows and visits["time"][0] < state.last_time):
                continue
            if max(visits["venue"].max(initial=-1), state.visited.max(initial=-1)) < len(view.catalogue):
                advanced[user.key] = encode(Stamp(user.revision, view.version), view.advance(state, visits))
        self.cache.put(advanced)

    def drop_erased(self) -> None:
        """Apply deletions made on other replicas, or while Redis was down."""
        asked, erased = self.database.read(store.erased_since, self._erased_until - ERASURE_OVERLAP_US)
        if self.cache.drop(erased):
            self._erased_until = asked

    def _read_warm(self, asked: Sequence[tuple[str, float | None]]) -> list[Standing | None]:
        """One query and one trip to the cache for them all. None where a history must be replayed."""
        heads = self.database.read(store.read_heads, [user for user, _ in asked])
        view = self.live.view(heads[0])
        keys = [head.user_key for head in heads if head.user_key is not None]
        entries = dict(zip(keys, self.cache.get(keys) if keys else (), strict=True))

        def standing(head: store.Head, time: float | None) -> Standing | None:
            if head.user_key is None or head.revision is None:
                return Standing(view, None, view.empty_state)
            state = decode(Stamp(head.revision, view.version), entries[head.user_key])
            if state is None or (time is not None and time < state.last_time):
                return None
            metrics.CACHE_HITS.inc()
            return Standing(view, head.user_key, state)

        return [standing(head, time) for head, (_, time) in zip(heads, asked, strict=True)]

    def _read_cold(self, user: str, time: float | None) -> Standing:
        """Of many requests for one cold user, the first replays and the others find its result."""
        lock = self._rebuilding.setdefault(user, threading.Lock())
        waited = lock.locked()
        with lock:
            return (self._read_warm([(user, time)])[0] if waited else None) or self._rebuild(user, time)

    def _rebuild(self, user: str, time: float | None) -> Standing:
        metrics.CACHE_MISSES.inc()
        head, visits = self.database.snapshot(store.read_history, user)
        view = self.live.view(head)
        known = visits if time is None else visits[visits["time"] <= time]
        state = view.advance(view.empty_state, known)
        if head.user_key is not None and head.revision is not None and len(known) == len(visits):
            self.cache.put({head.user_key: encode(Stamp(head.revision, view.version), state)})
        return Standing(view, head.user_key, state, in_the_past=len(known) < len(visits))
