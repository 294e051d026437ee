"""Opening hours, in OpenStreetMap's syntax."""

import re
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ml.data.clock import zone_rules

# Imported where it is used, so that a host that only trains can do without it.
if TYPE_CHECKING:
    import opening_hours

_NEEDS_A_PLACE = re.compile("sun(rise|set)|dawn|dusk|[PS]H", re.IGNORECASE)


class Schedule(NamedTuple):
    hours: str
    zone: str
    # Only where sunlight or public holidays matter, so that a chain's venues share one schedule.
    place: tuple[float, float] | None

    @classmethod
    def of(cls, hours: str, zone: str, lat: float, lon: float) -> "Schedule":
        return cls(hours, zone, (lat, lon) if _NEEDS_A_PLACE.search(hours) else None)

    def is_open(self, time: float) -> bool | None:
        """None where the hours themselves say that it is unknown."""
        return _is_open(self, int(time // 60))


def check_hours(hours: str) -> str | None:
    import opening_hours

    if hours.strip() and not opening_hours.validate(hours):
        raise ValueError("must be in OpenStreetMap's syntax, as in 'Mo-Fr 09:00-17:00; Sa 18:00-02:00'")
    return hours.strip() or None


@lru_cache(maxsize=50_000)
def _parsed(schedule: Schedule) -> "opening_hours.OpeningHours":
    import opening_hours

    return opening_hours.OpeningHours(
        schedule.hours, zone_rules(schedule.zone), coords=schedule.place, auto_timezone=False
    )


@lru_cache(maxsize=50_000)
def _is_open(schedule: Schedule, minute: int) -> bool | None:
    import opening_hours

    state, _ = _parsed(schedule).state(datetime.fromtimestamp(minute * 60, zone_rules(schedule.zone)))
    return None if state == opening_hours.State.UNKNOWN else state == opening_hours.State.OPEN
