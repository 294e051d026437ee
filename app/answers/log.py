"""Answers are noted in memory, and written in batches off the request path."""

import secrets
import threading
from collections import deque
from collections.abc import Sequence

from app import metrics
from app.answers import store
from app.db.database import Database
from app.db.tables import now
from app.fields import microseconds
from app.state.states import LoadedUser

BUFFER = 50_000
BATCH = 2_000


def new_answer_id() -> str:
    return f"{now():x}{secrets.token_hex(5)}"


class AnswerLog:
    def __init__(self, database: Database, retention_days: float) -> None:
        self.database = database
        self.retention_days = retention_days
        self._waiting: deque[store.Logged] = deque()
        self._flushing = threading.Lock()

    def add(self, id_: str, user: str, loaded: LoadedUser, model: str | None, venues: Sequence[int]) -> None:
        if len(self._waiting) >= BUFFER:
            metrics.UNLOGGED.inc()
        elif self.retention_days:
            # What followed a question about the past is already known, so it proves nothing.
            known_until = None if loaded.in_the_past else microseconds(max(loaded.state.last_time, -1))
            self._waiting.append(store.Logged(id_, now(), user, loaded.key, known_until, model, venues))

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
