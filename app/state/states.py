"""The invariant: a state equals a fresh replay of the stored history under the model version that it names."""

import threading
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from starlette.concurrency import run_in_threadpool

from app import metrics
from app.batcher import Batcher
from app.db.database import Database
from app.db.revisions import Revisions, read_revisions, revisions_of
from app.models.live import LiveModels, Snapshot
from app.state import store
from app.state.cache import Cache
from app.state.entry import EMPTY, Entry, decode, encode
from app.users.store import Locked
from ml.arrays import Array
from ml.data.dataset import VISIT
from ml.serving.state import UserState

# A request may still be rebuilding a state when its user is erased, so erasures are applied for this long.
ERASURE_OVERLAP_US = 60 * 10**6
# Past this, a batch leaves states to be rebuilt by whoever asks: a bulk load is not worth a cell step a row.
FOLLOWED_VISITS = 2_000


class Change(NamedTuple):
    """What a transaction appended to one history. Visits are `VISIT` tuples, in order of arrival."""

    user: Locked
    visits: Sequence[tuple[float, float, float, int, int]]


class LoadedUser(NamedTuple):
    """A user as of some time, and the catalogue and model version that their state belongs to."""

    snapshot: Snapshot
    key: int | None
    state: UserState
    # Whether check-ins later than that time are stored.
    in_the_past: bool = False
    has_preferences: bool | None = None


class States:
    def __init__(self, database: Database, cache: Cache, live: LiveModels) -> None:
        self.database = database
        self.cache = cache
        self.live = live
        self._rebuilding: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._warm_reads = Batcher(self._read_warm)
        self._erased_until = 0

    async def read(self, user: str, time: float | None, version: str | None = None) -> LoadedUser:
        """Under the active model version, unless another is named."""
        warm = await self._warm_reads.submit((user, time, version))
        return warm or await run_in_threadpool(self._read_alone, user, time, version)

    def follow(self, changes: Sequence[Change]) -> None:
        """Advance the cached states that these committed check-ins extend. Any other is now stale by its revision."""
        if not changes or sum(len(change.visits) for change in changes) > FOLLOWED_VISITS:
            return
        snapshots = self.live.in_use()
        known_venues = min(len(snapshot.catalogue) for snapshot in snapshots)
        advanced = {}
        for (user, rows), content in zip(changes, self.cache.get([change.user.key for change in changes]), strict=True):
            entry = EMPTY if user.previous_revision is None else decode(user.previous_revision, content)
            visits = np.array(sorted(rows, key=lambda visit: visit[0]), VISIT)
            if entry is None or (rows and not _is_current(entry, visits["time"][0])):
                continue
            if max(visits["venue"].max(initial=-1), entry.visited.max(initial=-1)) < known_venues:
                advanced[user.key] = encode(user.revision, _extended(entry, visits, snapshots))
        self.cache.put(advanced)

    def drop_erased(self) -> None:
        """Apply deletions made on other replicas, or while Redis was down."""
        asked, erased = self.database.read(store.erased_since, self._erased_until - ERASURE_OVERLAP_US)
        if self.cache.drop(erased):
            self._erased_until = asked

    def _read_warm(self, wanted: Sequence[tuple[str, float | None, str | None]]) -> list[LoadedUser | None]:
        """One query and one trip to the cache for them all. None where a history must be replayed."""
        revisions = self.database.read(read_revisions, [user for user, _, _ in wanted])
        active = self.live.current(revisions[0])
        return [
            _cached(snapshot, own, entry, time) if (snapshot := self.live.at_hand(active, version)) else None
            for own, entry, (_, time, version) in zip(revisions, self._entries(revisions), wanted, strict=True)
        ]

    def _read_alone(self, user: str, time: float | None, version: str | None) -> LoadedUser:
        """Of many requests for one cold user, the first replays and the others find its result."""
        with self._rebuilding.setdefault(user, threading.Lock()):
            revisions = self.database.read(revisions_of, user)
            [entry] = self._entries([revisions])
            snapshot = self._snapshot(revisions, version)
            if loaded := _cached(snapshot, revisions, entry, time):
                return loaded

            metrics.CACHE_MISSES.inc()
            if entry and entry.holds_whole_history:
                return self._replay(snapshot, revisions, entry, entry.recent, time)
            latest, visits = self.database.snapshot(store.read_history, user)
            # The other versions' vectors are kept only if they are of this very history.
            kept = entry if entry and latest.user_revision == revisions.user_revision else EMPTY
            return self._replay(self._snapshot(latest, version), latest, kept, visits, time)

    def _replay(
        self, snapshot: Snapshot, revisions: Revisions, entry: Entry, visits: Array, time: float | None
    ) -> LoadedUser:
        known = visits if time is None else visits[visits["time"] <= time]
        state = snapshot.advance(snapshot.empty_state, known)
        in_the_past = len(known) < len(visits)
        if revisions.user_key is not None and revisions.user_revision is not None and not in_the_past:
            content = encode(revisions.user_revision, entry.with_state(snapshot.version, state))
            self.cache.put({revisions.user_key: content})
        return LoadedUser(snapshot, revisions.user_key, state, in_the_past, revisions.has_preferences)

    def _snapshot(self, revisions: Revisions, version: str | None) -> Snapshot:
        return self.live.named(revisions, version) if version else self.live.current(revisions)

    def _entries(self, revisions: Sequence[Revisions]) -> list[Entry | None]:
        keys = [own.user_key for own in revisions if own.user_key is not None]
        contents = iter(self.cache.get(keys) if keys else ())
        return [None if own.user_revision is None else decode(own.user_revision, next(contents)) for own in revisions]


def _is_current(entry: Entry, time: float | None) -> bool:
    """Whether the entry holds no check-in later than this time."""
    return time is None or not len(entry.recent) or time >= entry.recent["time"][-1]


def _cached(snapshot: Snapshot, revisions: Revisions, entry: Entry | None, time: float | None) -> LoadedUser | None:
    if revisions.user_key is None:
        return LoadedUser(snapshot, None, snapshot.empty_state)
    if entry is None or not _is_current(entry, time) or (state := entry.state(snapshot.version)) is None:
        return None
    metrics.CACHE_HITS.inc()
    return LoadedUser(snapshot, revisions.user_key, state, has_preferences=revisions.has_preferences)


def _extended(entry: Entry, visits: Array, snapshots: Sequence[Snapshot]) -> Entry:
    """The vectors of versions that are not loaded here cannot follow, and are dropped."""
    extended = EMPTY
    for snapshot in snapshots:
        state = entry.state(snapshot.version) if len(entry.recent) else snapshot.empty_state
        if state is not None:
            extended = extended.with_state(snapshot.version, snapshot.advance(state, visits))
    if extended is EMPTY:
        history = UserState(np.empty(0), entry.recent, entry.visited)
        return EMPTY.with_state(None, history.after(visits, history.hidden))
    return extended
