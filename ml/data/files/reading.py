"""Reading a set of files in the order that lets them be given in any order: venues first, then check-ins."""

import codecs
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from ml.data.files.binary import read_parquet, read_workbook
from ml.data.files.delimited import read_delimited
from ml.data.files.json_files import read_json
from ml.data.files.records import Checkin, Record, records
from ml.data.files.sources import Source, find_sources
from ml.data.files.table import VENUE_ZONE, InputTable, Options, Row
from ml.data.values import to_zone
from ml.errors import DataError

HEAD_BYTES = 2**20


@dataclass(frozen=True)
class Rejection:
    table: InputTable
    row: Row
    reason: str

    def __str__(self) -> str:
        return f"{self.table.name}, line {self.row.line}: {self.reason}"


@dataclass
class Reading:
    tables: Sequence[InputTable]
    options: Options
    on_rejection: Callable[[Rejection], None] = lambda rejection: None
    rows: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    first_rejection: dict[str, Rejection] = field(default_factory=dict)
    # Venues that were given several positions. The first usable row wins.
    moved: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, paths: Sequence[Path], options: Options) -> "Reading":
        _check(options)
        tables: list[InputTable] = []
        for path in paths:
            with _blaming(str(path)):
                sources = list(find_sources(path))
            if not sources:
                raise DataError(f"{path} holds no data files")
            for source in sources:
                with _blaming(source.name):
                    tables += _tables(source, options)
        return cls(tables, options)

    def venues(self) -> Iterator[tuple[InputTable, Row, dict[str, Any]]]:
        """Each venue once, those of venue files before those that check-in rows describe."""
        positions: dict[str, tuple[float, float]] = {}
        for table in sorted(self.tables, key=lambda table: table.columns.holds_checkins):
            if not table.columns.holds_venues:
                continue
            for row, venue, _, _ in self._usable(table, counted=not table.columns.holds_checkins):
                assert venue is not None
                position = venue["lat"], venue["lon"]
                if venue["id"] not in positions:
                    positions[venue["id"]] = position
                    yield table, row, venue
                elif positions[venue["id"]] != position:
                    self.moved.add(venue["id"])

    def checkins(self) -> Iterator[tuple[InputTable, Row, Checkin]]:
        for table in self.tables:
            if table.columns.holds_checkins:
                for row, _, checkin, _ in self._usable(table, counted=True):
                    assert checkin is not None
                    yield table, row, checkin

    def reject(self, table: InputTable, row: Row, reason: str) -> None:
        rejection = Rejection(table, row, reason)
        self.rejected[table.name] += 1
        self.first_rejection.setdefault(table.name, rejection)
        self.on_rejection(rejection)

    def require_usable_rows(self) -> None:
        for table in self.tables:
            if self.rejected[table.name] >= self.rows[table.name]:
                first = self.first_rejection.get(table.name)
                raise DataError(
                    f"no row is usable in {first}" if first else f"{table.name} has no rows below its header"
                )

    def _usable(self, table: InputTable, counted: bool) -> Iterator[Record]:
        with _blaming(table.name):
            for record in records(table, self.options):
                self.rows[table.name] += counted
                if record.reason is None:
                    yield record
                elif counted:
                    self.reject(table, record.row, record.reason)


def _check(options: Options) -> None:
    try:
        codecs.lookup(options.encoding or "utf-8")
        if options.timezone not in (None, VENUE_ZONE) and to_zone(options.timezone) != options.timezone:
            raise ValueError(f"is spelt {to_zone(options.timezone)}")
    except LookupError:
        raise DataError(f"--encoding {options.encoding} is not known: try utf-8, utf-16 or cp1252") from None
    except ValueError as error:
        raise DataError(f"--timezone {error}") from None


def _tables(source: Source, options: Options) -> list[InputTable]:
    with source.open() as stream:
        head = stream.read(HEAD_BYTES)
    if len(head) == HEAD_BYTES:
        # Cut between characters: before an ASCII byte, and at an even length for UTF-16.
        head = head[: next((end for end in range(HEAD_BYTES - 2, 0, -2) if head[end] < 0x80), HEAD_BYTES)]
    start = head.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")
    if not start:
        raise DataError("is empty")
    if head.startswith(b"PAR1"):
        return [read_parquet(source, options)]
    if head.startswith(b"PK\x03\x04"):
        return read_workbook(source, options)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError("is an old or password-protected Excel file: save it as plain .xlsx or CSV")
    if start[:1] == b"{" or start[:200].replace(b"\x00", b"").translate(None, b" \t\r\n").startswith(
        (b"[{", b"[]", b"[[")
    ):
        return read_json(source, head, options)
    return [read_delimited(source, head, options)]


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(str(error) if name in str(error) else f"{name}: {error}") from None
    except UnicodeError as error:
        raise DataError(f"{name}: name its encoding with --encoding, for example cp1252 ({error})") from None
    except (OSError, EOFError, ValueError, KeyError, RuntimeError, ParseError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{name} is damaged or cannot be read: {error}") from None
