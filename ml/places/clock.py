"""Local time. A *local* value is Unix seconds plus the UTC offset, always in float64."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from importlib import resources
from zoneinfo import ZoneInfo

import numpy as np
import tzfpy

from ml.arrays import Array, Numbers

MINUTE = 60
HOUR = 3_600
DAY = 86_400
SATURDAY = 5


@cache
def zone_rules(name: str) -> ZoneInfo:
    """Load a zone from the `tzdata` package, not from the system, so that every host has the same offsets."""
    with resources.files("tzdata.zoneinfo").joinpath(name).open("rb") as file:
        return ZoneInfo.from_file(file, name)


def zone_at(lat: float, lon: float) -> str:
    # The map has hairline gaps, at the poles among them.
    return tzfpy.get_tz(lon, lat) or "UTC"


@cache
def zone_names() -> dict[str, str]:
    """IANA zone names by their lower-case spelling."""
    names = resources.files("tzdata").joinpath("zones").read_text("utf-8").split()
    # "Factory" is a placeholder for a zone that has not been set.
    return {name.lower(): name for name in names if name != "Factory"}


@cache
def country_of(zone: str) -> str | None:
    """Find the ISO code of a zone's country. A zone such as UTC has none."""
    rows = (
        line.split("\t")
        for line in resources.files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8").splitlines()
    )
    return next((row[0] for row in rows if row[2:3] == [zone]), None)


def utc_offset(zone: str, time: float) -> int:
    offset = datetime.fromtimestamp(time, zone_rules(zone)).utcoffset()
    assert offset is not None
    return int(offset.total_seconds())


def utc_offsets(zones: Sequence[str], zone: Array, time: Array) -> Array:
    """The offset of each `zones[zone]` at each time: looked up by the day, save when the clocks change."""
    days, row_day = np.unique((time // DAY).astype(np.int64) * len(zones) + zone, return_inverse=True)
    edges = np.array(
        [
            [utc_offset(zones[day % len(zones)], (day // len(zones) + end) * DAY) for end in (0, 1)]
            for day in days.tolist()
        ],
        np.int32,
    ).reshape(-1, 2)
    offsets: Array = edges[row_day, 0]
    for row in np.flatnonzero(offsets != edges[row_day, 1]):
        offsets[row] = utc_offset(zones[zone[row]], time[row])
    return offsets


def hour_of(local: Numbers) -> Numbers:
    return local % DAY / HOUR


def weekday_of(local: Numbers) -> Numbers:
    """Give the day of the week, where Monday is 0."""
    return (local // DAY + 3) % 7


CALENDAR_IDS = 24 + 7 + 12


def calendar_ids(local: Array) -> Array:
    """Hour, weekday and month as ids that do not collide, [..., 3]."""
    month = local.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12
    return np.stack([hour_of(local), 24 + weekday_of(local), 31 + month], axis=-1).astype(np.int64)
