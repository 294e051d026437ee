"""A table's rows as checked venues and check-ins."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, time
from typing import Any, NamedTuple, TypeVar

from ml.data.dataset import SPLITS
from ml.data.files.table import VENUE_ZONE, InputTable, Options, Row
from ml.data.files.times import TimeColumn, in_zone
from ml.data.values import checkin_time, to_id, to_zone
from ml.data.venue_fields import VENUE_FIELDS, Kind

Value = TypeVar("Value")
_YES = {"true", "t", "yes", "y", "1", "1.0"}
_NO = {"false", "f", "no", "n", "0", "0.0"}
_SPLIT_NAMES = SPLITS | {"training": SPLITS["train"], "val": SPLITS["validation"], "valid": SPLITS["validation"]}
_CLOCK_ALONE = re.compile(r"\d\d?:\d\d")
_JSON_TEXTS = re.compile(r'\s*\[\s*["\]]')
_DEGREES = re.compile(r"([+-]?\d+(?:\.\d*)?(?:e[+-]?\d+)?)\s*°?\s*([NSEW]?)", re.IGNORECASE)


class Checkin(NamedTuple):
    user: str
    venue: str
    # A wall-clock time is yet to be read in its venue's zone.
    time: float | datetime
    id: str | None
    split: int | None
    scored: bool | None

    def seconds(self, venue_zone: str) -> float:
        return (
            _field("time", self.time, lambda clock: checkin_time(in_zone(clock, venue_zone)))
            if isinstance(self.time, datetime)
            else self.time
        )


class Record(NamedTuple):
    """One row: a venue (by the names of the HTTP contract), a check-in, both, or the reason why it is neither."""

    row: Row
    venue: dict[str, Any] | None = None
    checkin: Checkin | None = None
    reason: str | None = None


def records(table: InputTable, options: Options) -> Iterator[Record]:
    reader = _RowReader(table, options)
    header = list(table.columns.header)
    for row in table.rows():
        if row.fault:
            yield Record(row, reason=f"the row {row.fault}")
        elif row.cells != header:
            try:
                checkin = reader.checkin(row.cells) if table.columns.holds_checkins else None
                yield Record(row, reader.venue(row.cells) if table.columns.holds_venues else None, checkin)
            except ValueError as error:
                yield Record(row, reason=str(error))


class _RowReader:
    def __init__(self, table: InputTable, options: Options) -> None:
        self.index = table.columns.index
        self.id_field = "venue" if table.columns.holds_checkins else "id"
        self.timezone = options.timezone or table.timezone
        self.times = TimeColumn(
            lambda: (self._time_cell(row.cells) for row in table.rows() if not row.fault), options.day_first
        )
        self.details = {field: parse for field, parse in _VENUE_DETAILS.items() if field in self.index}

    def checkin(self, cells: Sequence[Any]) -> Checkin:
        return Checkin(
            _field("user", cells[self.index["user"]], _id),
            _field("venue", cells[self.index["venue"]], _id),
            _field("time", self._time_cell(cells), self._time),
            self._optional("id", cells, _id),
            self._optional("split", cells, _split),
            self._optional("scored", cells, _boolean),
        )

    def venue(self, cells: Sequence[Any]) -> dict[str, Any]:
        lat, lon = (
            _field("lat", cells[self.index["lat"]], _latitude),
            _field("lon", cells[self.index["lon"]], _longitude),
        )
        if lat == lon == 0:
            raise ValueError("lat and lon are both 0, which stands for an unknown place")
        details = {field: self._optional(field, cells, parse) for field, parse in self.details.items()}
        return {"id": _field(self.id_field, cells[self.index[self.id_field]], _id), "lat": lat, "lon": lon, **details}

    def _optional(self, field: str, cells: Sequence[Any], parse: Callable[[Any], Value]) -> Value | None:
        cell = cells[self.index[field]] if field in self.index else None
        return None if cell is None or cell == "" else _field(field, cell, parse)

    def _time_cell(self, cells: Sequence[Any]) -> Any:
        cell = cells[self.index["time"]]
        if "date" in self.index and (isinstance(cell, time) or _CLOCK_ALONE.match(str(cell))):
            day = cells[self.index["date"]]
            return f"{day.date() if isinstance(day, datetime) else day} {cell}"
        return cell

    def _time(self, cell: Any) -> float | datetime:
        moment = self.times.read(cell)
        if moment.year < 1970:
            raise ValueError("is before 1970")
        if moment.tzinfo is not None:
            return checkin_time(moment.timestamp())
        if self.timezone is None:
            raise ValueError(
                f"has no UTC offset: pass --timezone with a zone such as America/New_York, UTC or {VENUE_ZONE}"
            )
        return moment if self.timezone == VENUE_ZONE else checkin_time(in_zone(moment, self.timezone))


def _field(name: str, cell: Any, parse: Callable[[Any], Value]) -> Value:
    if cell is None or cell == "":
        raise ValueError(f"{name} is empty")
    try:
        return parse(cell)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} {str(cell)[:60]!r} {error}") from None


def _id(cell: Any) -> str:
    # Spreadsheets hold every number as a float.
    return to_id(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell)


def _degrees(cell: Any, limit: int, hemispheres: str) -> float:
    try:
        degrees = float(str(cell))
    except ValueError:
        parts = _DEGREES.fullmatch(
            unicodedata.normalize("NFKC", str(cell)).replace(",", ".").replace("\N{MINUS SIGN}", "-")
        )
        sign = {"": 1, hemispheres[0]: 1, hemispheres[1]: -1}.get(parts[2].upper(), math.nan) if parts else math.nan
        degrees = sign * float(parts[1]) if parts else math.nan
    if not -limit <= degrees <= limit:
        raise ValueError(f"must be a number from -{limit} to {limit}")
    return degrees


def _latitude(cell: Any) -> float:
    return _degrees(cell, 90, "NS")


def _longitude(cell: Any) -> float:
    return _degrees(cell, 180, "EW")


def _text(cell: Any) -> str | None:
    if isinstance(cell, list):
        return _text(cell[0]) if cell else None
    if isinstance(cell, dict):
        raise ValueError("must be text")
    return None if isinstance(cell, float) and math.isnan(cell) else str(cell).strip()


def _boolean(cell: Any) -> bool:
    if str(cell).lower() not in _YES | _NO:
        raise ValueError("must be true or false")
    return str(cell).lower() in _YES


def _split(cell: Any) -> int:
    if str(cell).lower() not in _SPLIT_NAMES:
        raise ValueError("must be train, validation or test")
    return _SPLIT_NAMES[str(cell).lower()]


def _unpacked(cell: Any) -> Any:
    """A delimited file can hold a list only as JSON."""
    return _or_as_it_is(json.loads)(cell) if isinstance(cell, str) and _JSON_TEXTS.match(cell) else cell


def _texts(cell: Any) -> Any:
    cell = _unpacked(cell)
    return [_text(member) or "" for member in cell] if isinstance(cell, list) else [_text(cell) or ""]


def _object(cell: Any) -> Any:
    return json.loads(cell) if isinstance(cell, str) else cell


def _lower_case(cell: Any) -> str:
    return str(cell).strip().lower()


def _or_as_it_is(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A cell that cannot be read is passed on, to be dropped and counted where the venue is checked."""

    def lenient(cell: Any) -> Any:
        try:
            return parse(cell)
        except (ValueError, RecursionError):
            return cell

    return lenient


# How a cell is read, by the type of its field. What the value must then be is checked where it is stored.
_BY_TYPE: dict[Any, Callable[[Any], Any]] = {
    str: _text, bool: _boolean, float: float, int: int, list[str]: _texts, dict[str, Any]: _object, Kind: _lower_case,
}  # fmt: skip
_VENUE_DETAILS = {
    field.name: _or_as_it_is(_BY_TYPE[field.type]) if field.droppable else _BY_TYPE[field.type]
    for field in VENUE_FIELDS
    if not field.required
}
# Its column may be that of all the categories.
_VENUE_DETAILS["category"] = lambda cell: _text(_unpacked(cell))
# A file's times may be read in it, so it cannot wait.
_VENUE_DETAILS["timezone"] = to_zone
