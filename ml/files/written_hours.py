"""Opening hours as files have them, into OpenStreetMap's syntax."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from ml.files.values import first, unpacked
from ml.places.hours import check_hours

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# Google and Foursquare keep a week's hours under one of these keys, best first.
_WEEK_KEYS = ("periods", "regular", "weekdayDescriptions", "weekday_text", "display")
_DAY_MINUTES = 1_440
_DAY = "(?:Mo|Tu|We|Th|Fr|Sa|Su|PH)"
_CLOCK = r"(\d\d?)(?:[:.h]?(\d\d)|:(\d))?\s*(?:([ap])\.?m\.?)?"
_SPAN = re.compile(rf"(?<![\w:.-]){_CLOCK}\s*-\s*{_CLOCK}(?![\w:])", re.IGNORECASE)
_WORDS = (
    (r"\s*(?:[\u2010-\u2015\u2212~]|\bto\b)\s*", "-"),
    (r"(?:open )?24 ?(?:hours|hrs|h)\b|(?<=\w )24/7", "00:00-24:00"),
    (r"\bmidnight\b", "12:00am"),
    (r"\bnoon\b", "12:00pm"),
    (r"\b(?:daily|every ?day)\b", "Mo-Su"),
    *(
        (rf"\b(?:{day}s?|{day[:4]}|{day[:5]}|{day[:3]}|{day[:2]})(?![a-z])[.:]?\s*", f"{day[:2].title()} ")
        for day in _DAYS
    ),
    (rf"({_DAY}) ([-,])\s*", r"\1\2"),
)
# This finds a rule that follows a time with its semicolon left out.
_RUN_ON = re.compile(rf"(\d|off|closed)\s*[,\n]?\s*(?={_DAY}\b)", re.IGNORECASE)


def as_hours(cell: Any) -> str | None:
    cell = unpacked(cell)
    if isinstance(cell, dict) and not cell.keys().isdisjoint((*_WEEK_KEYS, "open_now", "openNow")):
        cell = first(map(cell.get, _WEEK_KEYS))
        if cell is None:
            return None
    if isinstance(cell, list) and cell and all(isinstance(period, dict) for period in cell):
        try:
            cell = _of_periods(cell)
        except (KeyError, TypeError):
            raise ValueError("must give each period a day and a time") from None
    if isinstance(cell, dict):
        cell = [f"{day} {_spans(spans)}" for day, spans in cell.items() if spans]
    if isinstance(cell, list):
        cell = "; ".join(" ".join(map(str, rule)) if isinstance(rule, list) else str(rule) for rule in cell)
    return _repaired(str(cell)[:2_000])


def _of_periods(periods: list[dict[str, Any]]) -> str:
    """Write periods as a rule for each day. They are cut at midnight, because one may last for several days."""
    days: dict[int, list[str]] = {}
    for period in periods:
        if "close" not in period and isinstance(period["open"], dict):
            return "24/7"
        opens, closes = (_minute_of_week(period[end], period) for end in ("open", "close"))
        cycle = _DAY_MINUTES * (7 if isinstance(period["open"], dict) else 1)
        closes = opens + ((closes - opens) % cycle or cycle)
        for midnight in range(opens - opens % _DAY_MINUTES, closes, _DAY_MINUTES):
            span = max(opens - midnight, 0), min(closes - midnight, _DAY_MINUTES)
            days.setdefault(midnight // _DAY_MINUTES % 7, []).append(_written(*span))
    return "; ".join(f"{_DAYS[day][:2].title()} {','.join(sorted(days[day]))}" for day in sorted(days))


def _minute_of_week(end: Any, period: dict[str, Any]) -> int:
    """Count from Monday. Day 1 is Monday for both publishers, and Sunday is 0 for Google and 7 for Foursquare."""
    end = end if isinstance(end, dict) else {"day": period["day"], "time": end}
    hour, minute = divmod(int(end["time"]), 100) if "time" in end else (end.get("hour", 0), end.get("minute", 0))
    return (int(end.get("day", 0)) - 1) % 7 * _DAY_MINUTES + 60 * int(hour) + int(minute)


def _written(opens: int, closes: int) -> str:
    return "-".join(f"{minutes // 60:02}:{minutes % 60:02}" for minutes in (opens, closes))


def _spans(spans: Any) -> str:
    if isinstance(spans, dict):
        return f"{spans.get('open')}-{spans.get('close')}"
    return ",".join(map(_spans, spans)) if isinstance(spans, list) else str(spans)


@lru_cache(maxsize=10_000)
def _repaired(text: str) -> str | None:
    try:
        return check_hours(text)
    except ValueError:
        text = unicodedata.normalize("NFKC", text)
    for written, meant in _WORDS:
        text = re.sub(written, meant, text, flags=re.IGNORECASE)
    rules = _RUN_ON.sub(r"\1; ", _SPAN.sub(_span, text)).replace("\n", ";").split(";")
    # Two rules for one day are its two openings, where the syntax would let the second replace the first.
    days = [rule.split()[:1] for rule in rules]
    joined = "".join(
        f"{', ' if at and days[at] == days[at - 1] else '; '}{rule.strip(' ,')}"
        for at, rule in enumerate(rules)
        if days[at]
    )
    return check_hours(joined[2:])


def _span(parts: re.Match[str]) -> str:
    start, end = parts.groups()[:4], parts.groups()[4:]
    if not any(start[1:] + end[1:]) and int(end[0]) <= 12:
        # "9-5" may be either half of the day.
        return parts[0]
    closes = _minutes(*end)
    opens = _minutes(*start)
    # In "5:00-10:00 PM", the one mark is for both.
    if not start[3] and (end[3] or "").lower() == "p" and opens + 720 < closes:
        opens += 720
    # A whole day is written from 0:0 to 0:0.
    return _written(opens, closes or _DAY_MINUTES)


def _minutes(hour: str, minute: str | None, short_minute: str | None, half: str | None) -> int:
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    return 60 * hours + int(minute or short_minute or 0)
