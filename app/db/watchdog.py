"""Noticing a frozen Postgres.

Its kernel goes on acknowledging packets, and its own time-outs freeze with it, so a query would wait for ever. Yet
a long query may be legitimate. So when one is slow, the watchdog tries a query on a new connection. If that times out
too, it breaks the waiting connections and refuses new work until the server answers again.
"""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import wait
from typing import Any

import psycopg
from sqlalchemy import Connection, Engine

from app.db.dialect import CONNECT_TIMEOUT_S

SLOW_S = 1.0
INTERVAL_S = 0.25
# Every Postgres server starts with this database.
SPARE_DATABASE = "postgres"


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
        arguments = {"connect_timeout": CONNECT_TIMEOUT_S, **arguments}
        try:
            # A pooler also keeps a query waiting when long queries fill its pool. Each database has a pool of its
            # own, so an answer from another one shows that the server is only busy.
            return _answers_a_query(arguments) or _spare_database_answers(arguments)
        except psycopg.OperationalError as error:
            # A refusal is an answer: queries then fail by themselves, or the server is merely full.
            return not isinstance(error, psycopg.errors.ConnectionTimeout)

    def _break_connections(self) -> None:
        with self._lock:
            for driver in self._busy:
                with contextlib.suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(driver.fileno())) as link:
                    link.shutdown(socket.SHUT_RDWR)


def _answers_a_query(arguments: dict[str, Any]) -> bool:
    """Connecting proves too little, because a pooler accepts a connection without asking the server."""
    with contextlib.closing(psycopg.connect(**arguments)) as connection:
        # This is sent without waiting for the result, since psycopg's own calls have no time-out.
        connection.pgconn.send_query(b"SELECT 1")
        return bool(wait([connection.fileno()], CONNECT_TIMEOUT_S))


def _spare_database_answers(arguments: dict[str, Any]) -> bool:
    try:
        return _answers_a_query(arguments | {"dbname": SPARE_DATABASE})
    except psycopg.OperationalError:
        return False
