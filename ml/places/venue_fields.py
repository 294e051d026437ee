"""A venue's fields. The API's schemas, the database's columns, import and export are all derived from this list."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ml.places.attributes import check_attributes
from ml.places.hours import check_hours
from ml.places.kinds import KINDS
from ml.places.values import LABEL_LENGTH, many_lines, one_line, to_place_type, to_zone

LARGEST_RADIUS_M = 100_000
# What files call a venue, as in `place_id` or `shop_name`.
PLACE_WORDS = ("venue", "place", "poi", "location", "business", "spot", "store", "shop", "site", "restaurant")


@dataclass(frozen=True)
class VenueField:
    name: str
    type: Any
    example: Any
    description: str | None = None
    required: bool = False
    default: Any = None
    # Whether a stored venue always has a value.
    filled: bool = False
    # Whether callers always see a value, since one is derived where none is stored.
    derived: bool = False
    # Bounds, by pydantic's names.
    limits: Mapping[str, Any] = field(default_factory=dict)
    # Tidies a value, or raises ValueError with the remedy.
    check: Callable[[Any], Any] = lambda value: value
    # Other names that its column has in files, in lower case and without punctuation.
    headers: tuple[str, ...] = ()
    # The names under which a check-in's row can describe its venue.
    checkin_headers: tuple[str, ...] = ()


def _labels(texts: list[str]) -> list[str]:
    if any(len(text) > LABEL_LENGTH for text in texts):
        raise ValueError(f"must each be at most {LABEL_LENGTH} characters")
    return [one_line(text) for text in texts if text.strip()]


def _place_types(names: list[str]) -> list[str] | None:
    return list(dict.fromkeys(map(to_place_type, names))) or None


def _names(names: dict[str, str]) -> dict[str, str] | None:
    for language, name in names.items():
        if not _LANGUAGE.fullmatch(language):
            raise ValueError(f"must be keyed by a language, such as ja or pt-BR, or by alt, and not {language[:60]!r}")
        if len(name) > LABEL_LENGTH:
            raise ValueError(f"must each be at most {LABEL_LENGTH} characters")
    return {language: one_line(name) for language, name in names.items() if name.strip()} or None


# This is the shape of a BCP 47 tag, which `alt` has too.
_LANGUAGE = re.compile(r"[a-zA-Z]{2,3}([-_][a-zA-Z0-9]{1,8}){0,4}")
Kind = Literal[*KINDS]  # type: ignore[valid-type]
_LABEL = {"max_length": LABEL_LENGTH}
VENUE_FIELDS = (
    VenueField(
        "lat",
        float,
        40.75,
        "Degrees north.",
        required=True,
        filled=True,
        limits={"ge": -90, "le": 90},
        checkin_headers=("lat", "latitude", "venuelat", "venuelatitude"),
    ),
    VenueField(
        "lon",
        float,
        -73.99,
        "Degrees east.",
        required=True,
        filled=True,
        limits={"ge": -180, "le": 180},
        checkin_headers=("lon", "lng", "long", "longitude", "venuelon", "venuelng", "venuelongitude"),
    ),
    VenueField(
        "name",
        str,
        "Corner Cafe",
        "Shown in lists and reasons, and searched by `q`.",
        limits=_LABEL,
        check=one_line,
        headers=("title",),
        checkin_headers=tuple(f"{place}name" for place in PLACE_WORDS),
    ),
    VenueField(
        "category",
        str,
        "Cafe",
        "The first of `categories`. Where they disagree, it replaces the first.",
        limits=_LABEL,
        check=one_line,
        checkin_headers=(
            *("category", "categories", "categoryname", "venuecategory"),
            *("venuecategoryname", "poicatname", "venuetype"),
        ),
    ),
    VenueField(
        "timezone",
        str,
        "America/New_York",
        "An IANA zone. By default, the one at the coordinates.",
        filled=True,
        check=to_zone,
        headers=("tz",),
    ),
    VenueField(
        "active",
        bool,
        True,
        "An inactive venue keeps its check-ins, and is never recommended.",
        default=True,
        filled=True,
        headers=("isactive",),
    ),
    VenueField(
        "opening_hours",
        str,
        "Mo-Fr 07:00-19:00; Sa 18:00-02:00",
        "In OpenStreetMap's syntax, read in the venue's zone.",
        limits=_LABEL,
        check=lambda hours: check_hours(one_line(hours)),
        headers=("openhours",),
    ),
    VenueField(
        "categories",
        list[str],
        ["Cafe", "Bakery"],
        "A filter matches any of them.",
        derived=True,
        limits={"max_length": 20},
        check=_labels,
    ),
    VenueField("kind", Kind, "drink", "By default, it follows from the place types and categories.", derived=True),
    VenueField(
        "private",
        bool,
        False,
        "A private venue reaches only users who have checked in there. By default, true for a home.",
        derived=True,
        headers=("isprivate",),
    ),
    VenueField(
        "attributes",
        dict[str, Any],
        {"price": 2, "diet:vegetarian": "yes", "cuisine": ["coffee", "cake"]},
        "Up to 200 keys. A value is a text, a number, a boolean or a list of texts.",
        derived=True,
        check=check_attributes,
    ),
    VenueField(
        "description",
        str,
        "Small roaster with a garden.",
        "Searched by `q`.",
        limits={"max_length": 2_000},
        check=many_lines,
    ),
    VenueField(
        "place_types",
        list[str],
        ["amenity/cafe"],
        "Most specific first. By default, they follow from the categories and from the attributes of cuisine and diet.",
        derived=True,
        limits={"max_length": 100},
        check=_place_types,
    ),
    VenueField(
        "names",
        dict[str, str],
        {"ja": "コーナーカフェ", "alt": "The Corner"},
        "Other names, by language or as `alt`. All are searched by `q`.",
        derived=True,
        limits={"max_length": 200},
        check=_names,
    ),
    VenueField(
        "radius_m",
        float,
        20,
        "How far it extends from its position, as for a park or a mall. By default, its place type's.",
        derived=True,
        limits={"gt": 0, "le": LARGEST_RADIUS_M},
    ),
)
# As a venue is stored, exported and held in memory.
FIELD_NAMES = ("id", *(declared.name for declared in VENUE_FIELDS))
