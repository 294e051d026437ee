"""Opening hours, in OpenStreetMap's syntax."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from ml.places.clock import country_of, zone_rules

# Imported where it is used, so that a host that only trains can do without it.
if TYPE_CHECKING:
    import opening_hours

_SUN = re.compile("sun(rise|set)|dawn|dusk", re.IGNORECASE)
_HOLIDAYS = re.compile("[PS]H", re.IGNORECASE)
_TIME = r"\d\d?:\d\d|sunrise|sunset|dawn|dusk"
_SPAN = re.compile(rf"(?<![\d:+-])({_TIME})\s*-\s*({_TIME})(?![\d:/)+-])", re.IGNORECASE)
_OPEN_END = re.compile(rf"(?<![\d:(+-])(?:({_TIME})\s*-\s*)?({_TIME})\s*\+(?!\s*\d)", re.IGNORECASE)
# An evening with no end given may last until this minute of the night.
_LATEST_END = 5 * 60
_COMMENT = re.compile(r'"[^"]*"(\s*:)?')
# A comma parts two rules only if the first is complete. Otherwise it parts days or spans.
_BETWEEN_RULES = re.compile(r'(;|\|\||(?:(?<=[\d"+])|(?<=off)|(?<=closed)),(?=\s*[A-Z"]))')
_SAYS_WHEN = re.compile(rf"{_TIME}|24/7|\b(open|off|closed|unknown)\b", re.IGNORECASE)
_CLOSES = re.compile(r"\b(off|closed)\b", re.IGNORECASE)
# These minutes are rough, because only the half of the day in which each falls matters.
_ROUGHLY = {"dawn": 6 * 60, "sunrise": 6 * 60, "sunset": 18 * 60, "dusk": 18 * 60}
# The last minute of a day, which no night reaches.
_NO_NIGHT = "23:59-24:00"
# A tenth of a degree moves the sun by under a minute, but near the poles.
_PLACE_DIGITS = 1

# A span runs from one Unix time to another.
Span = tuple[float, float]


class Schedule(NamedTuple):
    hours: str
    zone: str
    # The place is rounded, and set only where the sun matters, so that venues with equal hours share a schedule.
    place: tuple[float, float] | None

    @classmethod
    def of(cls, hours: str, zone: str, lat: float, lon: float) -> "Schedule":
        # An earlier release stored this zone, which the library lacks.
        zone = "UTC" if zone == "Factory" else zone
        return cls(hours, zone, (round(lat, _PLACE_DIGITS), round(lon, _PLACE_DIGITS)) if _SUN.search(hours) else None)

    def is_open(self, time: float) -> bool | None:
        """Tell whether the venue is open at a time, or None where its hours say that this is unknown."""
        certain, *longest = _readings(self)
        state = _is_open(certain, int(time // 60))
        return None if state is False and longest and _is_open(longest[0], int(time // 60)) is not False else state

    def open_spans(self, start: float, end: float) -> list[Span]:
        """List the unbroken spans between two times in which the venue is not known to be closed."""
        spans: list[Span] = []
        changes = (time for reading in _readings(self) for time in _possible_changes(reading, start, end))
        for since, until in pairwise(sorted({start, end, *changes})):
            if self.is_open(since) is not False:
                spans.append((spans.pop()[0] if spans and spans[-1][1] == since else since, until))
        return spans


@lru_cache(maxsize=10_000)
def check_hours(hours: str) -> str | None:
    import opening_hours

    if hours.strip() and not opening_hours.validate(hours):
        raise ValueError("must be in OpenStreetMap's syntax, as in 'Mo-Fr 09:00-17:00; Sa 18:00-02:00'")
    return hours.strip() or None


@lru_cache(maxsize=50_000)
def _readings(schedule: Schedule) -> tuple[Schedule, ...]:
    """Give the hours that are certain and, if some have an open end as `18:00+` has, the longest that they may be."""
    hours = _without_comments(schedule.hours)
    certain = _OPEN_END.sub(lambda span: f"{span[1]}-{span[2]}" if span[1] else f"{span[2]}-24:00", hours)
    if certain == hours:
        return (schedule._replace(hours=hours),)
    return schedule._replace(hours=certain), schedule._replace(hours=_OPEN_END.sub(_longest, hours))


def _longest(span: re.Match[str]) -> str:
    start, last = _minutes(span[1] or span[2]), _minutes(span[2])
    if last < start or last > 24 * 60:
        end = max(_LATEST_END, last % (24 * 60) + 2 * 60)
    else:
        end = _LATEST_END if last >= 17 * 60 else 24 * 60
    end = min(end, 24 * 60)
    # A span that ends after its start would end on the same day.
    end += 24 * 60 if start < end < 24 * 60 else 0
    return f"{span[1] or span[2]}-{end // 60:02}:{end % 60:02}"


def _without_comments(hours: str) -> str:
    """Take out the comments, which the library reads as "open". Days that have only a comment become unknown."""
    if '"' not in hours:
        return hours
    parts = [";", *_BETWEEN_RULES.split(_COMMENT.sub(lambda comment: "" if comment[1] else '"', hours))]
    kept = []
    for separator, rule in zip(parts[::2], parts[1::2], strict=True):
        if bare := rule.replace('"', "").strip():
            is_vague = '"' in rule and not _SAYS_WHEN.search(bare)
            kept += [separator, f" {bare} unknown" if is_vague else f" {bare}"]
    return "".join(kept[1:]).strip() or "24/7 unknown"


@lru_cache(maxsize=50_000)
def _is_open(schedule: Schedule, minute: int) -> bool | None:
    """Tell whether a schedule is open, letting a night run on past midnight.

    Read strictly, the syntax has a day's rule cut short the night before, which is not what mappers mean.
    """
    day, night = _day_and_night(schedule)
    # The clock has no zone, because the same time yesterday may be one that the zone skipped.
    clock = datetime.fromtimestamp(minute * 60, zone_rules(schedule.zone)).replace(tzinfo=None)
    state = _state(day, clock)
    if night and not state:
        yesterday = clock - timedelta(days=1)
        # A rule with no times is open all day, in the nights' schedule too.
        if clock.hour < 23 and _state(night, yesterday.replace(hour=23, minute=30)) is False:
            late = _state(night, yesterday)
            return state if late is False else late
    return state


def _possible_changes(schedule: Schedule, start: float, end: float) -> list[float]:
    """List the times between two at which `_is_open` may change its answer."""
    zone = zone_rules(schedule.zone)
    first, last = (datetime.fromtimestamp(time, zone).replace(tzinfo=None) for time in (start, end))
    day, night = _day_and_night(schedule)
    clocks = [interval[0] for interval in day.intervals(first, last)]
    if night:
        # A night is kept under the day on which it began, and can end any midnight.
        a_day = timedelta(days=1)
        clocks += [interval[0] + a_day for interval in night.intervals(first - a_day, last - a_day)]
        clocks += [first.replace(hour=0, minute=0) + days * a_day for days in range(1, (last - first).days + 2)]
    times = (clock.replace(tzinfo=zone).timestamp() for clock in clocks)
    return [time for time in times if start < time < end]


def _state(hours: "opening_hours.OpeningHours", clock: datetime) -> bool | None:
    import opening_hours

    state, _ = hours.state(clock)
    return None if state == opening_hours.State.UNKNOWN else state == opening_hours.State.OPEN


@lru_cache(maxsize=50_000)
def _day_and_night(schedule: Schedule) -> tuple["opening_hours.OpeningHours", "opening_hours.OpeningHours | None"]:
    """Split a schedule into the hours up to midnight, and those after it under the day on which they began."""
    day = "".join(map(_until_midnight, _BETWEEN_RULES.split(schedule.hours)))
    if day == schedule.hours:
        return _parsed(day, schedule), None
    night = _SPAN.sub(lambda span: _after_midnight(span) or _NO_NIGHT, schedule.hours)
    return _parsed(day, schedule), _parsed(night, schedule)


def _until_midnight(rule: str) -> str:
    # A closure is left whole, since the night's schedule can only add hours.
    if _CLOSES.search(rule):
        return rule
    return _SPAN.sub(lambda span: f"{span[1]}-24:00" if _after_midnight(span) else span[0], rule)


def _minutes(time: str) -> int:
    return _ROUGHLY.get(time.lower()) or 60 * int(time[:-3]) + int(time[-2:])


def _after_midnight(span: re.Match[str]) -> str | None:
    start, end = map(_minutes, span.groups())
    if not span[2][0].isdigit():
        return f"00:00-{span[2]}" if end < 12 * 60 <= start else None
    # A winter's sunset is before 17:00, and a summer's sunrise before 05:00.
    if not span[1][0].isdigit():
        start -= 3 * 60 if start < 12 * 60 else 6 * 60
    if end > 24 * 60:
        late = end - 24 * 60
    elif end <= start < 24 * 60:
        late = end
    else:
        late = 0
    return f"00:00-{late // 60:02}:{late % 60:02}" if late else None


def _parsed(hours: str, schedule: Schedule) -> "opening_hours.OpeningHours":
    import opening_hours

    # Only the sun needs a zone, and the library follows it only while it is free to find one itself.
    zone = zone_rules(schedule.zone) if schedule.place else None
    parse = partial(opening_hours.OpeningHours, hours, zone, coords=schedule.place, auto_country=False)
    with suppress(opening_hours.UnknownCountryError):  # type: ignore[attr-defined]
        return parse(country=country_of(schedule.zone) if _HOLIDAYS.search(hours) else None)
    return parse()
