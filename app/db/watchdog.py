"""Noticing a frozen Postgres.

Its kernel goes on acknowledging packets, and its own time-outs freeze with it, so a query would wait for ever. Yet
a long query may be legitimate. So when one is slow, the watchdog tries a new connection: if that times out too, it
breaks the waiting ones and refuses new work until the server answers again.
"""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator

import psycopg
from sqlalchemy import Connection, Engine

from app.db.dialect import CONNECT_TIMEOUT_S

SLOW_S = 1.0
INTERVAL_S = 0.25


class Watchdog:
    def __init__(self, engine: Engine) -> None:
        self.frozen = False
        self._engine = engine
        self._busy: dict[psycopg.Connection, float] = {}
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    @contextlib.contextmanager
    def watching(self, connection: Connection) -> Iterator[None]:
        driver = connection.connection.driver_connection
        assert driver is not None
        with self._lock:
            self._busy[driver] = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                del self._busy[driver]

    def suspect(self, error: BaseException | None) -> None:
        if isinstance(error, psycopg.errors.ConnectionTimeout):
            self.frozen = True

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self) -> None:
        answered = 0.0
        while not self._stopped.wait(INTERVAL_S):
            with self._lock:
                waiting_since = min(self._busy.values(), default=time.monotonic())
            if self.frozen or time.monotonic() - max(waiting_since, answered) > SLOW_S:
                self.frozen = not self._server_answers()
                answered = time.monotonic()
                if self.frozen:
                    self._break_connections()

    def _server_answers(self) -> bool:
        _, arguments = self._engine.dialect.create_connect_args(self._engine.url)
        try:
            psycopg.connect(**{"connect_timeout": CONNECT_TIMEOUT_S, **arguments}).close()
        except psycopg.OperationalError as error:
            # A refusal is an answer: queries then fail by themselves, or the server is merely full.
            return not isinstance(error, psycopg.errors.ConnectionTimeout)
        return True

    def _break_connections(self) -> None:
        with self._lock:
            for driver in self._busy:
                with contextlib.suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(driver.fileno())) as link:
                    link.shutdown(socket.SHUT_RDWR)
