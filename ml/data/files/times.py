"""Times as files spell them."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

from dateutil import parser

from ml.data.clock import zone_rules
from ml.errors import DataError

_NUMBER = re.compile(r"\d+([.,]\d+)?([eE]\+?\d+)?", re.ASCII)
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)[/.-](\d\d?)[/.-](?:\d{4}|\d\d)\b")
_TWITTER = re.compile(r"\w{3} (\w{3}) (\d\d) ([\d:]{8}) ([+-]\d{4}) (\d{4})")
_MONTHS = {
    name: number
    for number, name in enumerate(
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"], 1
    )
}
_EXCEL_EPOCH = datetime(1899, 12, 30)
_NO_DATE = datetime(4, 1, 1), datetime(8, 3, 3)


class TimeColumn:
    """Reads one column. `cells` gives all of it, for when a date such as 03/04/2012 needs the others to settle it."""

    def __init__(self, cells: Callable[[], Iterable[object]], day_first: bool | None) -> None:
        self._cells = cells
        self._told = day_first

    def read(self, cell: object) -> datetime:
        if isinstance(cell, datetime):
            return cell
        if isinstance(cell, date):
            return datetime(cell.year, cell.month, cell.day)
        text = str(cell)
        if _NUMBER.fullmatch(text) and len(text) != len("YYYYMMDD"):
            return _from_number(float(text.replace(",", ".")))
        if twitter := _TWITTER.fullmatch(text):
            month, day, clock, offset, year = twitter.groups()
            text = f"{year}-{_MONTHS.get(month, 0):02}-{day}T{clock}{offset}"
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return self._read_loosely(text[:100])

    def _read_loosely(self, text: str) -> datetime:
        parts = _DAY_AND_MONTH.search(text)
        day_first = parts is not None and self._day_first
        # dateutil reads GMT+2 in the POSIX way, as two hours behind.
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text)
        try:
            moment, again = (
                parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_of) for default in _NO_DATE
            )
        except (parser.ParserError, OverflowError):
            raise ValueError("is not a date and time: write it as 2026-01-10T08:30:00+09:00") from None
        if moment != again:
            raise ValueError("lacks a day, month or year")
        if parts and moment.day != int(parts[1 if day_first else 2]):
            raise ValueError(f"does not put the {'day' if day_first else 'month'} first, as the other dates do")
        return moment

    @cached_property
    def _day_first(self) -> bool:
        if self._told is not None:
            return self._told
        orders = set()
        example = None
        for cell in self._cells():
            if parts := _DAY_AND_MONTH.search(str(cell)):
                first = int(parts[1])
                second = int(parts[2])
                example = example or (parts[0] if first != second else None)
                if (first > 12) != (second > 12):
                    orders.add(first > 12)
        if example and len(orders) != 1:
            raise DataError(
                f"the date {example} is ambiguous, and the other rows do not settle it: "
                "pass --day-first or --month-first"
            )
        return True in orders


def _zone_of(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(f"names the zone {name}, which can mean several: write an offset such as -05:00")
    return offset


def _from_number(number: float) -> datetime:
    if 25_569 <= number < 100_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 1e10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError("is a number, but not Unix seconds or milliseconds, nor a spreadsheet's date")


def in_zone(clock: datetime, zone: str) -> float:
    """Unix seconds of a wall-clock time."""
    earlier, later = (clock.replace(tzinfo=zone_rules(zone), fold=fold).timestamp() for fold in (0, 1))
    if earlier != later:
        happened = "came twice" if earlier < later else "was skipped"
        raise ValueError(f"{happened} in {zone} when the clocks changed: give it an offset")
    return earlier
