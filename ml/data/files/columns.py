"""Which column holds which field."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ml.data.venue_fields import PLACE_WORDS, VENUE_FIELDS
from ml.errors import DataError


def _with_id(*names: str) -> set[str]:
    return {name + suffix for name in names for suffix in ("", "id")}


_VISIT_TIMES = {
    "time",
    "timestamp",
    "datetime",
    "utctime",
    "utctimestamp",
    "timeutc",
    "timestamputc",
    "localtime",
    "ts",
    "when",
}
_VISIT_TIMES |= {"checkintime", "checkedinat", "checkinat", "visitedat", "visittime", "eventtime", "occurredat"}
CHECKIN_NAMES = {
    "user": _with_id("user", "customer", "member", "visitor", "person", "account", "guest", "client") | {"uid"},
    "venue": _with_id(*PLACE_WORDS) | {"locid", "itemid"},
    "time": _VISIT_TIMES | {"createdat"},
    "date": {"date", "visitdate", "checkindate"},
    "id": {"id", "checkinid", "visitid", "eventid"},
    "split": {"split"},
    "scored": {"scored"},
    **{field.name: set(field.checkin_headers) for field in VENUE_FIELDS if field.checkin_headers},
}
VENUE_NAMES = {
    "id": {"id", "locid", "venue"} | {place + "id" for place in PLACE_WORDS},
    **{field.name: {field.name.replace("_", ""), *field.headers, *field.checkin_headers} for field in VENUE_FIELDS},
}
# Tried in a venue file only when it has no better column.
_VAGUE_CATEGORIES = {"type", "kind", "amenity"}
FIELDS = sorted(CHECKIN_NAMES.keys() | VENUE_NAMES.keys())


@dataclass(frozen=True)
class Columns:
    header: Sequence[str]
    index: Mapping[str, int]

    @property
    def holds_checkins(self) -> bool:
        return "user" in self.index

    @property
    def holds_venues(self) -> bool:
        return "lat" in self.index and "lon" in self.index

    @property
    def unused(self) -> list[str]:
        return [name for at, name in enumerate(self.header) if name and at not in self.index.values()]


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(name)).casefold())


def parse_mapping(pairs: Sequence[str]) -> dict[str, list[str]]:
    """`field=column` pairs. A field may be given once for each file; an empty column leaves the field out."""
    mapping: dict[str, list[str]] = {}
    for pair in pairs:
        field, equals, column = pair.partition("=")
        if not equals or field not in FIELDS:
            raise DataError(f"--map {pair}: write field=column, where the field is one of {', '.join(FIELDS)}")
        mapping.setdefault(field, []).append(plain(column))
    return mapping


def recognised(header: Sequence[str], mapping: Mapping[str, Sequence[str]]) -> int:
    """How many of these cells are column names, to tell the header from a title above it."""
    known = set().union(*CHECKIN_NAMES.values(), *VENUE_NAMES.values(), *mapping.values()) - {""}
    return len(known & set(map(plain, header)))


def match(header: Sequence[str], mapping: Mapping[str, Sequence[str]]) -> Columns:
    names = [plain(name) for name in header]
    mapped = {column for columns in mapping.values() for column in columns}

    def find(field: str, usual: set[str]) -> list[int]:
        if asked := [at for at, name in enumerate(names) if name and name in mapping.get(field, ())]:
            return asked
        return [] if "" in mapping.get(field, ()) else [at for at, name in enumerate(names) if name in usual - mapped]

    of_checkins = bool(find("user", CHECKIN_NAMES["user"]) or find("time", _VISIT_TIMES))
    found = {field: find(field, usual) for field, usual in (CHECKIN_NAMES if of_checkins else VENUE_NAMES).items()}
    if of_checkins and not found["time"]:
        found["time"] = found["date"]
        found["date"] = []
    if not of_checkins:
        found["id"] = found["id"] or find("venue", CHECKIN_NAMES["venue"])
        # Beside a column for the first category, `categories` is only the list.
        found["category"] = [at for at in found["category"] if at not in found["categories"]] or found["category"]
        if "category" in mapping and "categories" not in mapping:
            found["categories"] = []
        found["category"] = found["category"] or find("category", _VAGUE_CATEGORIES)
        found["kind"] = [at for at in found["kind"] if at not in found["category"]]

    for field, choices in found.items():
        if len(choices) > 1:
            listed = " or ".join(repr(header[at]) for at in choices)
            raise DataError(f"{field} could be the column {listed}: choose with --map {field}=COLUMN")
    if missing := [
        field for field in (("user", "venue", "time") if of_checkins else ("id", "lat", "lon")) if not found[field]
    ]:
        raise DataError(
            f"no column for {', '.join(missing)} among {', '.join(repr(name[:40]) for name in header[:30])}. "
            "Check-ins need user, "
            f"venue and time; venues need id, lat and lon. Name a column with --map {missing[0]}=COLUMN"
        )
    return Columns(header, {field: choices[0] for field, choices in found.items() if choices})
