from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from ml.places.hours import Schedule

APPOINTMENTS = 'Mo-Fr 09:00-17:00; "by appointment"'


def at(when):
    return datetime.fromisoformat(when).replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp()


def in_munich(hours):
    return Schedule.of(hours, "Europe/Berlin", 48.14, 11.57)


# The 12th of January 2026 is a Monday.
@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        ("Mo-Su 18:00+", {"12 23:00": True, "13 00:30": None, "13 12:00": False}),
        ("Mo 10:00-22:00+", {"12 21:00": True, "12 22:30": None, "13 01:00": None, "14 01:00": False}),
        ("Mo 20:00-04:00+; Tu off", {"13 03:00": True, "13 05:30": None, "13 12:00": False}),
        ("Mo 09:00+", {"12 23:00": True, "13 00:30": False}),
        ("sunset+", {"12 22:00": True, "13 00:30": None, "13 12:00": False}),
        ("(sunrise+01:00)-sunset", {"12 08:30": False, "12 12:00": True}),
        (APPOINTMENTS, {"13 03:00": False, "13 10:00": True}),
        ('Mo-Fr 09:00-17:00 || "ring; or 20:00-02:00"', {"13 01:00": False, "13 10:00": True}),
        ('Mo 09:00-17:00, Tu,We "by appointment"', {"12 10:00": True, "13 03:00": None, "15 10:00": False}),
        ('Mo 09:00-17:00 "ring twice"', {"12 10:00": True, "12 18:00": False}),
        ('"by appointment"', {"12 10:00": None}),
        ("24/7; 23:00-05:00 off", {"13 03:00": False, "13 12:00": True, "13 23:30": False}),
        ("24/7; Mo 23:00-05:00 off", {"12 03:00": True, "13 03:00": False, "13 06:00": True}),
        ("Mo-Su 00:00-24:00; sunset-sunrise closed", {"13 03:00": False, "13 12:00": True}),
        ("Mo-Su 18:00-04:00; 23:00-01:00 off", {"13 00:30": False, "13 02:00": True}),
    ],
)
def test_open_ends_comments_and_closures_overnight(hours, expected):
    schedule = in_munich(hours)
    assert {when: schedule.is_open(at(f"2026-01-{when}")) for when in expected} == expected
    spans = schedule.open_spans(at("2026-01-12"), at("2026-01-16"))
    for when, state in expected.items():
        assert any(since <= at(f"2026-01-{when}") < until for since, until in spans) == (state is not False)


@pytest.mark.parametrize("day", ["2027-03-28", "2027-03-29", "2027-10-31", "2027-11-01"])
def test_the_sun_is_followed_while_the_clocks_change(day):
    schedule = in_munich("sunset-02:00")
    assert [schedule.is_open(at(f"{day} {clock}")) for clock in ("01:30", "02:30", "22:00")] == [True, False, True]
    assert len(schedule.open_spans(at(f"{day} 02:30"), at(f"{day} 23:00"))) == 1
