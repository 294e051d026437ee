"""Running a function against the database: as single statements, in a snapshot, or in a transaction."""

import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Concatenate, Literal, ParamSpec, TypeVar

from sqlalchemy import Connection, exc

from app.db import dialect
from app.db.migrate import migrate
from app.db.turns import Turns
from app.db.watchdog import Watchdog
from app.errors import OutageError, UnavailableError
from app.settings import Settings
from ml.errors import CaraError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
ATTEMPTS = 4


class RaceLostError(Exception):
    """Raised inside a transaction that another overtook. It is rolled back, and run again."""


class LockedError(Exception):
    """Another transaction holds a lock that the work needs. Nothing was written."""


class Database:
    """Runs functions of a connection, and turns outages into `UnavailableError`.

    A function may be run more than once, so it must do nothing but query.
    """

    def __init__(self, settings: Settings) -> None:
        self.engine = dialect.open_engine(settings.database(), settings.database_connections)
        embedded = dialect.is_sqlite(self.engine)
        self._watchdog = None if embedded else Watchdog(self.engine)
        self.turns = Turns(settings.database_connections, one_writer=embedded)

    @classmethod
    def migrated(cls, settings: Settings) -> "Database":
        database = cls(settings)
        try:
            with database.explaining_refusals():
                database.write(migrate)
        except CaraError:
            database.close()
            raise
        return database

    @contextmanager
    def explaining_refusals(self) -> Iterator[None]:
        """Turn database errors during start-up into advice, since at that point they come from how it was set up."""
        try:
            yield
        except OutageError as error:
            raise CaraError(f"{error}: check that it runs, and CARA_DATABASE_URL") from None
        except exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            summary = dialect.NO_RIGHT if dialect.lacks_a_right(error.orig) else "the database refused to be set up"
            raise CaraError(f"{summary} ({cause})") from None

    def read(
        self,
        work: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        with self.turns.to_read():
            return self._run("read", lambda connection: work(connection, *args, **kwargs))

    def quick_read(self, work: Callable[[Connection], Result]) -> Result:
        """Run a short read without queueing, on connections that other work cannot use up."""
        return self._run("read", work)

    def snapshot(
        self,
        work: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        with self.turns.to_read():
            return self._run("snapshot", lambda connection: work(connection, *args, **kwargs))

    def write(
        self,
        work: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        return self.write_for(None, work, *args, **kwargs)

    def write_for(
        self,
        user: str | None,
        work: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Run a transaction that locks this user. If another holds the lock, wait without a connection, and retry."""
        deadline = time.monotonic() + dialect.LOCK_TIMEOUT_S
        with self.turns.admitted(user):
            if not self.turns.is_blocked(user):
                with suppress(LockedError):
                    return self._write(lambda connection: work(connection, *args, **kwargs))
            with self.turns.user_queue(user):
                while time.monotonic() < deadline:
                    with suppress(LockedError), self.turns.to_retry():
                        return self._write(lambda connection: work(connection, *args, **kwargs))
                    time.sleep(random.uniform(0, dialect.LOCK_WAIT_S))
        raise UnavailableError(f"another transaction has held a lock for {dialect.LOCK_TIMEOUT_S} s: retry")

    def write_unless_locked(self, work: Callable[[Connection], Result]) -> Result:
        """Run a transaction, but raise `LockedError` rather than wait for a lock."""
        with self.turns.admitted(None):
            return self._write(work)

    def close(self) -> None:
        if self._watchdog:
            self._watchdog.stop()
        self.engine.dispose()

    def _write(self, work: Callable[[Connection], Result]) -> Result:
        with self.turns.to_write():
            return self._run("write", work)

    def _run(self, mode: Literal["read", "snapshot", "write"], work: Callable[[Connection], Result]) -> Result:
        started = time.monotonic()
        watchdog = self._watchdog
        for attempt in range(ATTEMPTS):
            if watchdog and watchdog.frozen:
                raise UnavailableError("the database does not answer")
            committing = False
            try:
                with self.engine.connect() as connection, watchdog.watching(connection) if watchdog else nullcontext():
                    if mode != "read":
                        dialect.begin(connection, writing=mode == "write")
                    result = work(connection)
                    committing = mode == "write"
                    connection.commit()
                    return result
            except RaceLostError:
                continue
            except exc.TimeoutError:
                raise UnavailableError(
                    "every database connection is busy: retry, or raise CARA_DATABASE_CONNECTIONS"
                ) from None
            except exc.DBAPIError as error:
                if watchdog:
                    watchdog.suspect(error.orig)
                if mode == "write" and dialect.met_a_lock(error.orig):
                    raise LockedError from None
                # A pooled connection may have died long ago. But a commit that broke off may have gone through.
                stale = error.connection_invalidated and not committing
                if (stale or dialect.lost_a_race(error.orig)) and time.monotonic() - started < dialect.LOCK_TIMEOUT_S:
                    time.sleep(0.05 * attempt)
                    continue
                if _is_outage(error):
                    summary = (
                        "the database cannot write: free some disk space"
                        if dialect.cannot_write(error.orig)
                        else "the database is unavailable"
                    )
                    raise OutageError(summary, str(error.orig).partition("\n")[0]) from None
                raise
        raise UnavailableError("the database is too busy: retry")


def _is_outage(error: exc.DBAPIError) -> bool:
    damaged_file = type(error.orig) is sqlite3.DatabaseError
    # InternalError covers a standby that has not been promoted yet.
    return error.connection_invalidated or damaged_file or isinstance(error, exc.OperationalError | exc.InternalError)
