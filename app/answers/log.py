"""Answers are noted in memory, and written in batches off the request path."""

import asyncio
import contextlib
import random
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import Connection

from app import metrics
from app.answers import store
from app.answers.erased import without_erased
from app.db.batcher import Batcher
from app.db.database import Database
from app.db.tables import DAY_US, now
from app.errors import UnavailableError
from app.history.changes import Listener

BUFFER = 50_000
BATCH = 2_000
WRITE_PATIENCE_S = 0.5


def new_answer_id() -> str:
    """Make an id for an answer. It need not be secret, so this avoids the system call that `secrets` makes."""
    return f"{now():x}{random.getrandbits(40):010x}"


def _store(connection: Connection, batch: Sequence[store.Logged]) -> list[store.Logged]:
    return store.add(connection, without_erased(connection, batch))


class AnswerLog(Listener):
    def __init__(self, database: Database, retention_days: float) -> None:
        self.database = database
        self.retention_days = retention_days
        self._waiting: deque[store.Logged] = deque()
        self._flushing = threading.RLock()
        self._writes = Batcher(self._flush_for, ThreadPoolExecutor(2, "log"))

    def add(self, answer: store.Logged) -> None:
        if len(self._waiting) >= BUFFER:
            metrics.UNLOGGED.inc()
        elif self.retention_days:
            self._waiting.append(answer)

    async def written(self) -> None:
        """Wait until the buffered answers are written, so that later answers on any replica can depend on them.

        If the database is busy, this returns early and they are written later.
        """
        with contextlib.suppress(TimeoutError, UnavailableError):
            await asyncio.wait_for(self._writes.submit(None), WRITE_PATIENCE_S)

    def _flush_for(self, callers: Sequence[None]) -> Sequence[None]:
        # The timeout keeps threads from piling up behind a write that is stuck.
        if self._flushing.acquire(timeout=WRITE_PATIENCE_S):
            try:
                self.flush()
            finally:
                self._flushing.release()
        return callers

    def flush_if_possible(self) -> None:
        """Flush before reading the log, but miss the last answers rather than fail if the database cannot write."""
        with contextlib.suppress(UnavailableError):
            self._flush_for(())

    def flush(self) -> None:
        with self._flushing:
            remaining = len(self._waiting)
            while batch := [self._waiting.popleft() for _ in range(min(remaining, BATCH))]:
                remaining -= len(batch)
                try:
                    self._waiting.extend(self.database.write(_store, batch))
                except BaseException:
                    self._waiting.extendleft(reversed(batch))
                    raise

    def knows(self, connection: Connection, user: str) -> bool:
        return store.has_user(connection, user)

    def merged(self, connection: Connection, guest: str, account: str) -> None:
        store.reassign(connection, guest, account)

    def erased(self, connection: Connection, user: str) -> None:
        store.remove_user(connection, user)

    def prune(self) -> None:
        while self.database.write(store.remove_before, now() - round(self.retention_days * DAY_US)):
            pass
