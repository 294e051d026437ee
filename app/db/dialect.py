"""Everything in which SQLite and Postgres differ."""

import io
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import psycopg
from psycopg.types.array import ListBinaryDumper
from sqlalchemy import (
    ARRAY,
    URL,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Double,
    Engine,
    LargeBinary,
    Row,
    Select,
    Table,
    Text,
    TypeDecorator,
    any_,
    bindparam,
    cast,
    create_engine,
    event,
    exc,
    extract,
    func,
    literal,
    select,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite

from ml.arrays import Array
from ml.errors import CaraError

if TYPE_CHECKING:
    import pyarrow

AnyRow: TypeAlias = Row[*tuple[Any, ...]]
AnySelect: TypeAlias = Select[*tuple[Any, ...]]

CONNECT_TIMEOUT_S = 2
POOL_TIMEOUT_S = 10
LOCK_TIMEOUT_S = 30
# A write that has waited this long for a lock gives up its connection, and tries again later.
LOCK_WAIT_S = 0.1
# A writer that finds SQLite busy tries again every 0.1 s. A pause this long lets it in.
SQLITE_RETRY_S = 0.11
# Under SQLite's limit of 32,766 parameters a statement.
LOOKUP_CHUNK = 20_000
# The first with RETURNING.
OLDEST_SQLITE = (3, 35)
NO_RIGHT = (
    "the database's user lacks a right: make it the database's owner, or GRANT CREATE ON SCHEMA public to it. "
    "A schema that the URL names must exist"
)
SCHEMA_LOCK = 0x63617261

# Adds an ON CONFLICT clause, and perhaps RETURNING, to either dialect's INSERT. Statements are cached by it.
OnConflict = Callable[[Any], Any]


def is_sqlite(bound: Connection | Engine) -> bool:
    return bound.dialect.name == "sqlite"


def open_engine(url: URL, connections: int) -> Engine:
    """Connections are in autocommit, so a read is one round trip. `begin` opens a transaction."""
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
            # As text, each element of an array is searched for characters to quote.
            connection.adapters.register_dumper(list, ListBinaryDumper)
            # A pooler announces a process id of its own, and would hand prepared statements to other clients.
            if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
                connection.prepare_threshold = None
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
    """Whether running the transaction again is all that is needed."""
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


def refresh_statistics(connection: Connection) -> None:
    connection.execute(text("PRAGMA optimize" if is_sqlite(connection) else "ANALYZE venues, users, checkins"))


def clock(connection: Connection) -> ColumnElement[int]:
    """The database's own time in microseconds, so that leases do not depend on the workers' clocks."""
    seconds = (
        (func.julianday("now") - 2440587.5) * 86_400
        if is_sqlite(connection)
        else extract("epoch", func.clock_timestamp())
    )
    return cast(seconds * 1_000_000, BigInteger)


def insert_rows(
    connection: Connection,
    table: Table,
    names: tuple[str, ...],
    rows: Sequence[Sequence[Any]],
    on_conflict: OnConflict | None = None,
) -> Sequence[AnyRow]:
    """Insert in order, and give back what RETURNING names."""
    if not rows:
        return []
    as_arrays = len(rows) > 1 and not is_sqlite(connection)
    statement = _insert(is_sqlite(connection), as_arrays, table, names, on_conflict)
    if as_arrays:
        result = connection.execute(
            statement,
            {f"all_{name}": list(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)},
        )
    else:
        result = connection.execute(statement, [dict(zip(names, row, strict=True)) for row in rows])
    return result.all() if result.returns_rows else []


def insert_into(connection: Connection, table: Table) -> Any:
    return sqlite.insert(table) if is_sqlite(connection) else postgresql.insert(table)


def copy_rows(connection: Connection, table: Table, rows: "pyarrow.Table") -> None:
    """As fast as the database takes them. The columns are those of `rows`."""
    from pyarrow import csv

    names = ", ".join(f'"{table.c[name].name}"' for name in rows.column_names)
    if is_sqlite(connection):
        values = list(zip(*(column.to_pylist() for column in rows.columns), strict=True))
        connection.exec_driver_sql(
            f"INSERT INTO {table.name} ({names}) VALUES ({', '.join('?' * rows.num_columns)})", values
        )
        return
    content = io.BytesIO()
    csv.write_csv(rows, content)
    statement = f"COPY {table.name} ({names}) FROM STDIN (FORMAT csv, HEADER)"
    try:
        cursor: Any = connection.connection.cursor()
        with cursor, cursor.copy(statement) as copy:
            copy.write(content.getbuffer())
    except psycopg.Error as error:
        # SQLAlchemy has no COPY, and so has not seen the error.
        raise exc.DBAPIError.instance(statement, None, error, psycopg.Error) from None


def skip_conflicts(statement: Any) -> Any:
    return statement.on_conflict_do_nothing().inline()


@cache
def _insert(
    for_sqlite: bool, as_arrays: bool, table: Table, names: tuple[str, ...], on_conflict: OnConflict | None
) -> Any:
    statement: Any = sqlite.insert(table) if for_sqlite else postgresql.insert(table)
    if as_arrays:
        # One array a column: a short statement whatever the number of rows, and no limit on parameters.
        arrays = (func.unnest(bindparam(f"all_{name}", type_=ARRAY(table.c[name].type.as_generic()))) for name in names)
        statement = statement.from_select(names, select(*arrays))
    return on_conflict(statement) if on_conflict else statement.inline()


def look_up(connection: Connection, query: AnySelect, column: Column[Any], values: Sequence[Any]) -> Iterator[AnyRow]:
    """The rows of a module-level `query` whose `column` is among any number of `values`."""
    if len(values) == 1:
        yield from connection.execute(_filtered(query, column, "one"), {"values": values[0]}).all()
        return
    statement = _filtered(query, column, "list" if is_sqlite(connection) else "array")
    remaining = iter(values)
    while chunk := list(islice(remaining, LOOKUP_CHUNK)):
        yield from connection.execute(statement, {"values": chunk}).all()


@cache
def _filtered(query: AnySelect, column: Column[Any], form: str) -> AnySelect:
    if form == "array":
        return query.where(among(False, column))
    return query.where(
        column == bindparam("values") if form == "one" else column.in_(bindparam("values", expanding=True))
    )


class _JsonList(TypeDecorator[list[Any]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: list[Any] | None, dialect: object) -> str:
        return json.dumps(value, ensure_ascii=False)


def among(for_sqlite: bool, column: Column[Any]) -> ColumnElement[bool]:
    """Whether `column` is in the parameter `values`, a list of any length."""
    if for_sqlite:
        return column.in_(select(func.json_each(bindparam("values", type_=_JsonList)).table_valued("value")))
    return column == any_(bindparam("values", type_=ARRAY(column.type.as_generic())))


def holds_key(packed: ColumnElement[str], key: ColumnElement[int]) -> ColumnElement[bool]:
    """`packed` is keys between commas, as in ",17,4,"."""
    return packed.contains(literal(",") + cast(key, Text) + ",")


def keys_in(connection: Connection, packed: ColumnElement[str]) -> Any:
    """A table of those keys, as its column `value`."""
    if is_sqlite(connection):
        return func.json_each(literal("[") + func.trim(packed, ",", type_=Text) + "]").table_valued("value")
    return func.unnest(func.string_to_array(func.btrim(packed, ","), ",")).table_valued("value").render_derived()


def as_array(connection: Connection, query: AnySelect, parameters: dict[str, Any]) -> Array:
    """A query of numbers, in any order, as doubles: [rows, columns]. Postgres sends them as one value."""
    width = len(query.selected_columns)
    if is_sqlite(connection):
        with connection.execute(query, parameters) as result:
            rows: Any = result.cursor
            return np.fromiter(chain.from_iterable(rows), np.float64).reshape(-1, width)
    return np.frombuffer(connection.scalar(_packed(query), parameters) or b"", ">f8").reshape(-1, width).astype(float)


@cache
def _packed(query: AnySelect) -> AnySelect:
    parts = [func.float8send(cast(column, Double)) for column in query.subquery().c]
    row = reduce(lambda left, right: left.op("||")(right), parts)  # type: ignore[arg-type, return-value]
    return select(func.string_agg(row, literal(b"", LargeBinary), type_=LargeBinary))
