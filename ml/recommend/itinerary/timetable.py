"""When a stay at each venue can begin, so that all of it is within opening hours and a meal is at a mealtime."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import groupby

import numpy as np

from ml.arrays import Array
from ml.places.clock import HOUR, zone_rules
from ml.places.hours import Span
from ml.recommend.itinerary.profiles import Profile

# These hours are local, and count from the midnight before the plan sets off. So a day ends at 04:00 on the next.
DAY_ENDS = 28
# A meal begins within one of these.
MEALTIMES = ((7.0, 10.0), (11.5, 14.5), (17.5, 21.5))
# Someone who sets off at night may eat then, but only at a place that is known to be open.
NIGHTS = ((0.0, 5.0), (21.5, DAY_ENDS))
# The next meal begins at least this long after the one before, and at a later mealtime.
BETWEEN_MEALS_S = 3.0 * HOUR

# A window is the first and the last time at which a stay can begin, and the time by which it must be over.
Window = tuple[float, float, float]
_NEVER: Window = (np.inf, -np.inf, -np.inf)


class Timetable:
    """Holds the windows of some profiles, which are named by their rows here, on the day of `sets_off`."""

    def __init__(self, profiles: list[Profile], sets_off: float, keeps_hours: bool, keeps_mealtimes: bool) -> None:
        self.profiles = profiles
        self.is_meal = np.array([keeps_mealtimes and profile.is_meal for profile in profiles], bool)
        self._days = {zone: _day_of(sets_off, zone) for zone in {profile.zone for profile in profiles}}
        windows = [_windows(profile, *self._days[profile.zone], keeps_hours, keeps_mealtimes) for profile in profiles]
        width = max([1, *map(len, windows)])
        padded = np.array([row + (_NEVER,) * (width - len(row)) for row in windows]).reshape(-1, width, 3)
        self._first, self._last, self._closes = padded.transpose(2, 0, 1)

    def earliest(self, rows: Array, ready: Array | float, hungry_from: float) -> Array:
        """Find when each row's stay can begin for someone who could be there at `ready`. Infinity means never."""
        ready = np.maximum(ready, np.where(self.is_meal[rows], hungry_from, -np.inf))[:, None]
        return np.where(ready <= self._last[rows], np.maximum(ready, self._first[rows]), np.inf).min(1)

    def closes(self, row: int, arrival: float) -> float:
        """Give the time by which a stay that begins at `arrival` must be over."""
        return float(self._closes[row][self._first[row] <= arrival].max())

    def hungry_again(self, row: int, arrival: float) -> float:
        """Give the earliest time for the meal after one that begins at `arrival`."""
        zone = self.profiles[row].zone
        mealtimes = _spans(MEALTIMES, self._days[zone][0], zone)
        return max([arrival + BETWEEN_MEALS_S, *(end + 1 for start, end in mealtimes if start <= arrival)])


def _day_of(moment: float, zone: str) -> tuple[date, int | None]:
    """Give a moment's local date and, if it is at night, its position in `NIGHTS`."""
    clock = datetime.fromtimestamp(moment, zone_rules(zone))
    hour = clock.hour + clock.minute / 60
    return clock.date(), next((at for at, (start, end) in enumerate(NIGHTS) if start <= hour < end), None)


@lru_cache(maxsize=50_000)
def _windows(
    profile: Profile, day: date, night: int | None, keeps_hours: bool, keeps_mealtimes: bool
) -> tuple[Window, ...]:
    [whole_day] = _spans(((0, DAY_ENDS),), day, profile.zone)
    if not keeps_hours:
        opened = [whole_day]
    elif profile.schedule:
        opened = profile.schedule.open_spans(*whole_day)
    else:
        opened = _spans(_runs(profile.typical_hours), day, profile.zone)
    may_begin = [whole_day]
    if keeps_mealtimes and profile.is_meal:
        late = (NIGHTS[night],) if night is not None and (profile.schedule or not keeps_hours) else ()
        may_begin = _spans(MEALTIMES + late, day, profile.zone)
    windows = (
        (max(opens, start), min(closes - profile.stay_s, end), closes)
        for opens, closes in opened
        for start, end in may_begin
    )
    return tuple(window for window in windows if window[0] <= window[1])


def _runs(is_open: tuple[bool, ...]) -> tuple[tuple[float, float], ...]:
    """Turn 24 flags into the runs of open hours, up to the end of the day."""
    runs = (list(hours) for opened, hours in groupby(range(DAY_ENDS), lambda hour: is_open[hour % 24]) if opened)
    return tuple((hours[0], hours[-1] + 1) for hours in runs)


@lru_cache(maxsize=4_096)
def _spans(hours: tuple[tuple[float, float], ...], day: date, zone: str) -> list[Span]:
    """Turn hours on a day's wall clock into Unix times."""
    midnight = datetime.combine(day, time(), zone_rules(zone))
    return [
        ((midnight + timedelta(hours=start)).timestamp(), (midnight + timedelta(hours=end)).timestamp())
        for start, end in hours
    ]
