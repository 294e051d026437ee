from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from ml.files.written_hours import as_hours
from ml.places.hours import Schedule

LATE = "Mo-Fr 16:00-01:00; Sa-Su 13:00-01:00"
# The 5th of January 2026 is a Monday.
SATURDAY, SUNDAY, MONDAY = "2026-01-10", "2026-01-11", "2026-01-12"


def is_open(hours, when, zone="Europe/London", place=(51.5, -0.11)):
    return Schedule.of(hours, zone, *place).is_open(
        datetime.fromisoformat(when).replace(tzinfo=ZoneInfo(zone)).timestamp()
    )


@pytest.mark.parametrize(
    ("hours", "when", "expected"),
    [
        (LATE, f"{SATURDAY} 00:30", True),
        (LATE, f"{MONDAY} 00:30", True),
        (LATE, f"{MONDAY} 01:00", False),
        (LATE, f"{MONDAY} 14:00", False),
        (LATE, f"{MONDAY} 23:59", True),
        ("Sa 20:00-03:00; Su off", f"{SUNDAY} 02:00", True),
        ("Mo-Su 20:00-03:00; Su off", f"{MONDAY} 02:00", False),
        ("Fr 12:00-14:00,18:00-26:00; Sa 10:00-18:00", f"{SATURDAY} 01:30", True),
        ("Fr 18:00-02:00; Sa; Su 10:00-12:00", f"{SUNDAY} 01:00", False),
        ("Fr 18:00-00:00; Sa 10:00-12:00", f"{SATURDAY} 00:00", False),
        ("Fr 10:00-10:00; Sa 12:00-13:00", f"{SATURDAY} 09:00", True),
        ("Fr sunset-02:00; Sa 12:00-13:00", f"{SATURDAY} 01:00", True),
        ("Fr 22:00-sunrise; Sa 12:00-13:00", f"{SATURDAY} 07:30", True),
        ("Fr 22:00-02:00 unknown; Sa 12:00-13:00", f"{SATURDAY} 01:00", None),
        ("sunset-17:30", "2026-12-21 10:00", False),
        ("sunrise-sunset", "2026-06-21 20:30", True),
        ("sunrise-sunset", "2026-12-21 17:00", False),
        ("24/7; PH off", "2026-12-25 12:00", False),
    ],
)
def test_hours_are_read_as_mappers_mean_them(hours, when, expected):
    assert is_open(hours, when) is expected


def test_holidays_never_come_in_a_country_that_the_library_lacks_and_share_one_schedule():
    assert is_open("24/7; PH off", "2026-01-26 12:00", "Asia/Kolkata", (19.07, 72.88))
    assert Schedule.of("24/7; PH off", "Europe/London", 51.5, 0) == Schedule.of("24/7; PH off", "Europe/London", 55, -3)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Mo-Fr 09:00-17:00;", "Mo-Fr 09:00-17:00"),
        ("Mo\u2013Fr 09:00\u201317:00", "Mo-Fr 09:00-17:00"),
        ("Mon - Fri: 9am to 5:30pm", "Mo-Fr 09:00-17:30"),
        ("Mo-Fr 0900-1700 Sa 10.00-12.00", "Mo-Fr 09:00-17:00; Sa 10:00-12:00"),
        ("Mo-Fr 09:00-17:00,Sa, Su off", "Mo-Fr 09:00-17:00; Sa,Su off"),
        ("Daily noon-midnight", "Mo-Su 12:00-24:00"),
        (["Monday: 5:00\u2009\u2013\u200910:00\u202fPM", "Tuesday: Open 24 hours"], "Mo 17:00-22:00; Tu 00:00-24:00"),
        (["Monday 11:0-14:0", "Monday 17:0-22:0"], "Mo 11:00-14:00, Mo 17:00-22:00"),
    ],
)
def test_hours_are_read_as_people_write_them(written, meant):
    assert as_hours(written) == meant


@pytest.mark.parametrize("written", ["ask at the bar", "Mon-Fri 9-5", "Mon-Fri 9:00-5:00pm-ish"])
def test_unreadable_hours_are_refused_in_a_file_and_over_http(written, embedded):
    with pytest.raises(ValueError, match="syntax"):
        as_hours(written)
    assert (
        embedded.refused(422, "PUT", "/venues/a", {"lat": 1, "lon": 1, "opening_hours": written})["field"]
        == "opening_hours"
    )
