"""Answers are noted in memory, and written in batches off the request path."""

import asyncio
import contextlib
import secrets
import threading
from collections import deque
from collections.abc import Sequence

from app import metrics
from app.answers import store
from app.batcher import Batcher
from app.db.database import Database
from app.db.tables import now
from app.errors import UnavailableError
from app.fields import microseconds
from app.state.states import LoadedUser

BUFFER = 50_000
BATCH = 2_000
WRITE_PATIENCE_S = 0.5


def new_answer_id() -> str:
    return f"{now():x}{secrets.token_hex(5)}"


class AnswerLog:
    def __init__(self, database: Database, retention_days: float) -> None:
        self.database = database
        self.retention_days = retention_days
        self._waiting: deque[store.Logged] = deque()
        self._flushing = threading.RLock()
        self._writes = Batcher(self._flush_for)

    def add(
        self,
        id_: str,
        user: str,
        loaded: LoadedUser,
        model: str | None,
        venues: Sequence[int],
        surface: str | None,
        time: float,
        predicts: bool,
    ) -> None:
        """Only an answer that `predicts` the next visit can be followed by one."""
        if len(self._waiting) >= BUFFER:
            metrics.UNLOGGED.inc()
        elif self.retention_days:
            # What followed a request about the past is already known, so it proves nothing.
            can_be_followed = predicts and not loaded.in_the_past
            known_until = microseconds(max(loaded.state.last_time, -1)) if can_be_followed else None
            logged = store.Logged(id_, now(), user, loaded.key, known_until, model, venues, surface, microseconds(time))
            self._waiting.append(logged)

    async def written(self) -> None:
        """For an answer that later ones depend on, on any replica. If the database is busy, it is written later."""
        with contextlib.suppress(TimeoutError, UnavailableError):
            await asyncio.wait_for(self._writes.submit(None), WRITE_PATIENCE_S)

    def _flush_for(self, callers: Sequence[None]) -> Sequence[None]:
        # Behind a write that is stuck, threads must not pile up.
        if self._flushing.acquire(timeout=WRITE_PATIENCE_S):
            try:
                self.flush()
            finally:
                self._flushing.release()
        return callers

    def flush(self) -> None:
        with self._flushing:
            remaining = len(self._waiting)
            while batch := [self._waiting.popleft() for _ in range(min(remaining, BATCH))]:
                remaining -= len(batch)
                try:
                    self.database.write(store.add, batch)
                except BaseException:
                    self._waiting.extendleft(reversed(batch))
                    raise

    def prune(self) -> None:
        while self.database.write(store.remove_before, now() - microseconds(self.retention_days * 86_400)):
            pass
