"""How SQLite and Postgres differ in connecting, transactions, errors and upkeep."""

import sqlite3
from typing import Any, TypeAlias

import psycopg
from psycopg.types.array import ListBinaryDumper
from sqlalchemy import (
    URL,
    BigInteger,
    ColumnElement,
    Connection,
    Engine,
    Row,
    Select,
    cast,
    create_engine,
    event,
    extract,
    func,
    select,
    text,
)

from ml.errors import CaraError

AnyRow: TypeAlias = Row[*tuple[Any, ...]]
AnySelect: TypeAlias = Select[*tuple[Any, ...]]

CONNECT_TIMEOUT_S = 2
POOL_TIMEOUT_S = 10
LOCK_TIMEOUT_S = 30
# A write that has waited this long for a lock gives up its connection, and tries again later.
LOCK_WAIT_S = 0.1
# A writer that finds SQLite busy tries again every 0.1 s. A pause this long lets it in.
SQLITE_RETRY_S = 0.11
# This is the first version that has RETURNING.
OLDEST_SQLITE = (3, 35)
NO_RIGHT = (
    "the database's user lacks a right: make it the database's owner, or GRANT CREATE ON SCHEMA public to it. "
    "A schema that the URL names must exist"
)
SCHEMA_LOCK = 0x63617261
MERGE_LOCK = 0x6D657267


def is_sqlite(bound: Connection | Engine) -> bool:
    return bound.dialect.name == "sqlite"


def open_engine(url: URL, connections: int) -> Engine:
    """Create an engine whose connections autocommit, so that a read is one round trip. `begin` opens a transaction."""
    if url.get_backend_name() == "sqlite":
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise CaraError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and CARA needs 3.35 or newer: "
                "use a newer Python, or set CARA_DATABASE_URL to a Postgres"
            )
        arguments: dict[str, Any] = {"timeout": LOCK_TIMEOUT_S}
        # FULL, because an acknowledged check-in must survive a power cut. Deleted rows are overwritten.
        setup = [
            "PRAGMA journal_mode = WAL",
            "PRAGMA synchronous = FULL",
            "PRAGMA foreign_keys = ON",
            "PRAGMA secure_delete = ON",
        ]
    else:
        defaults = {
            "connect_timeout": CONNECT_TIMEOUT_S,
            "keepalives_idle": 10,
            "keepalives_interval": 2,
            "tcp_user_timeout": 15_000,
        }
        arguments = {name: value for name, value in defaults.items() if name not in url.query} | {
            "client_encoding": "utf8"
        }
        # Nothing is set for a session, which a pooler may hand to someone else.
        setup = []
    engine = create_engine(
        url,
        connect_args=arguments,
        isolation_level="AUTOCOMMIT",
        pool_size=connections,
        max_overflow=0,
        pool_timeout=POOL_TIMEOUT_S,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        if isinstance(connection, psycopg.Connection):
            # Arrays are sent in binary, because as text each element is searched for characters to quote.
            connection.adapters.register_dumper(list, ListBinaryDumper)
            # A pooler announces a process id of its own, and would hand prepared statements to other clients.
            if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
                connection.prepare_threshold = None
            # That query opened a transaction, in which the mode could not be set to autocommit.
            connection.rollback()
        for statement in setup:
            connection.execute(statement).close()

    return engine


def begin(connection: Connection, writing: bool) -> None:
    if is_sqlite(connection):
        # A deferred transaction that turns to writing fails at once when another writer is active.
        statement = "BEGIN IMMEDIATE" if writing else "BEGIN"
    elif writing:
        # A frozen process must not hold its locks for ever.
        statement = (
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{LOCK_WAIT_S}s'; "
            f"SET LOCAL idle_in_transaction_session_timeout = '{LOCK_TIMEOUT_S}s'"
        )
    else:
        # A snapshot blocks no writer, and an export or a training run may think for long between its queries.
        statement = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"
    connection.exec_driver_sql(statement)


def lost_a_race(error: BaseException | None) -> bool:
    """Tell whether the error needs nothing more than running the transaction again."""
    if isinstance(error, sqlite3.OperationalError):
        # Switching a new file to WAL reports a busy database without waiting.
        return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
    return isinstance(error, psycopg.errors.DeadlockDetected | psycopg.errors.SerializationFailure)


def met_a_lock(error: BaseException | None) -> bool:
    return isinstance(error, psycopg.errors.LockNotAvailable)


def cannot_write(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return isinstance(error, psycopg.errors.DiskFull)


def lacks_a_right(error: BaseException | None) -> bool:
    return isinstance(error, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName)


def may_create_tables(connection: Connection) -> bool:
    return is_sqlite(connection) or bool(
        connection.scalar(select(func.has_schema_privilege(func.current_schema(), "CREATE")))
    )


def lock_schema(connection: Connection) -> None:
    if not is_sqlite(connection):
        connection.execute(text("SET LOCAL lock_timeout = 0"))
        connection.execute(select(func.pg_advisory_xact_lock(SCHEMA_LOCK)))


def lock_merges(connection: Connection, shared: bool) -> None:
    """Order merges and writes of the answer log, which share the lock. A guest may have no row to be locked by.

    SQLite has one writer at a time anyway.
    """
    if not is_sqlite(connection):
        lock = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        connection.execute(select(lock(MERGE_LOCK)))


def refresh_statistics(connection: Connection) -> None:
    connection.execute(text("PRAGMA optimize" if is_sqlite(connection) else "ANALYZE venues, users, checkins"))


def clock(connection: Connection) -> ColumnElement[int]:
    """Give the database's own time in microseconds, so that leases do not depend on the workers' clocks."""
    seconds = (
        (func.julianday("now") - 2440587.5) * 86_400
        if is_sqlite(connection)
        else extract("epoch", func.clock_timestamp())
    )
    return cast(seconds * 1_000_000, BigInteger)
