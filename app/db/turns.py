"""Queues for database connections.

Writes cannot use up the connections that reads need, and a write that waits for a lock holds none.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from weakref import WeakValueDictionary

from app.db.dialect import LOCK_TIMEOUT_S, POOL_TIMEOUT_S
from app.errors import UnavailableError

# Each waiting write holds a thread, so this must stay below the number of threads that a replica has.
MOST_WRITES = 96
MOST_WRITES_A_USER = 32
# These connections are kept for `Database.quick_read`, which serves reads of cached states and `/readyz`.
RESERVED = 2


class Turns:
    def __init__(self, connections: int, one_writer: bool) -> None:
        shared = max(2, connections - RESERVED)
        # SQLite's own waiting is a sleep and a retry, which starves unlucky writers. Within a process, they queue.
        writers = 1 if one_writer else shared // 2
        self._writing = threading.Semaphore(writers)
        self._writing_patience = LOCK_TIMEOUT_S if one_writer else POOL_TIMEOUT_S
        self._retrying = threading.Semaphore(max(1, writers // 2))
        self._reading = threading.Semaphore(shared - writers)
        self._counting = threading.Lock()
        self._writes: Counter[str | None] = Counter()
        self._blocked: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()

    def to_read(self) -> AbstractContextManager[None]:
        return _held(self._reading, POOL_TIMEOUT_S)

    def to_write(self) -> AbstractContextManager[None]:
        return _held(self._writing, self._writing_patience)

    def to_retry(self) -> AbstractContextManager[None]:
        return _held(self._retrying, LOCK_TIMEOUT_S)

    def is_blocked(self, user: str | None) -> bool:
        """Tell whether a write for this user is waiting for a lock."""
        return user is not None and user in self._blocked

    def user_queue(self, user: str | None) -> AbstractContextManager[None]:
        """Queue behind the user's other blocked writes, so that only the first of them keeps retrying."""
        if user is None:
            return nullcontext()
        with self._counting:
            return _held(self._blocked.setdefault(user, threading.Semaphore()), LOCK_TIMEOUT_S)

    @contextmanager
    def admitted(self, user: str | None) -> Iterator[None]:
        with self._counting:
            if user is not None and self._writes[user] >= MOST_WRITES_A_USER:
                raise UnavailableError(f"{MOST_WRITES_A_USER} writes for this user are already waiting: retry shortly")
            if self._writes.total() >= MOST_WRITES:
                raise UnavailableError(f"{MOST_WRITES} writes are already waiting for the database: retry shortly")
            self._writes[user] += 1
        try:
            yield
        finally:
            with self._counting:
                self._writes -= Counter([user])


@contextmanager
def _held(turn: threading.Semaphore, seconds: float) -> Iterator[None]:
    if not turn.acquire(timeout=seconds):
        raise UnavailableError("the database is too busy: retry, or raise CARA_DATABASE_CONNECTIONS")
    try:
        yield
    finally:
        turn.release()
