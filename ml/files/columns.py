"""Decide which columns hold which field.

In order of preference, a column is named by --map, has a usual name, is named by the layout, or has a further name.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ml.errors import DataError
from ml.files import names
from ml.files.layouts import LAYOUTS, Layout
from ml.files.options import VENUE_ZONE, Options, plain
from ml.files.table import Column, Table, words_of

# These fields can be a whole JSON object. Any other field must be one of an object's members.
_OF_OBJECTS = {"geometry", "name", "category", "categories", "attributes", "opening_hours", "description"}
_VALUE = re.compile(r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d.*|\d{9,}|\d\d?[/.]\d\d?[/.]\d{2,4}.*")
Found = dict[str, list[Column]]


class MissingColumnError(DataError):
    """A table lacks a required column, perhaps because it is something else that came with the data."""


@dataclass(frozen=True)
class Columns:
    table: Table
    layout: Layout
    holds_checkins: bool
    # A field's value is the first that any of its columns has.
    fields: Mapping[str, Sequence[Column]]
    # The zone of times without an offset.
    timezone: str | None

    @property
    def holds_venues(self) -> bool:
        return _has_position(self.fields)

    @property
    def venue_id(self) -> str:
        return "venue" if self.holds_checkins else "id"

    @property
    def unused(self) -> list[Column]:
        used = {column.path for columns in self.fields.values() for column in columns}
        leaves = (column for column in self.table.header if not column.is_object and column.name != "feature.type")
        return [each for each in leaves if not any(each.path[:end] in used for end in range(1, len(each.path) + 1))]


def match(table: Table, options: Options) -> Columns:
    finder = _Finder(table, options)
    layout = finder.layout()
    holds_checkins = finder.holds_checkins() if layout.holds_checkins is None else layout.holds_checkins
    found = finder.usual_for_checkins() if holds_checkins else finder.usual_for_venues(layout)
    for field, declared in layout.columns.items():
        if len(found.get(field, ())) != 1 and field not in options.mapping:
            found[field] = [column for name in declared.split() for column in finder.named({name})]
    for field, choices in found.items():
        is_open_choice = field not in layout.columns or field in options.mapping
        if len(choices) > 1 and is_open_choice and not table.agree(choices):
            listed = " or ".join(repr(column.name) for column in choices)
            raise DataError(f"{field} could be the column {listed}: choose with --map {field}=COLUMN")
    finder.add_further(found, names.FURTHER_CHECKIN_NAMES if holds_checkins else names.FURTHER_VENUE_NAMES)

    # Yelp's times are local, with or without its other columns.
    of_yelp = not table.is_flat and table.format != "Parquet" and finder.named({"businessid"})
    guessed = layout.timezone or (VENUE_ZONE if of_yelp else None)
    timezone = "UTC" if layout.timezone == "UTC" else options.timezone or guessed
    columns = Columns(table, layout, holds_checkins, {field: each for field, each in found.items() if each}, timezone)
    _require_enough(columns, options)
    return columns


class _Finder:
    def __init__(self, table: Table, options: Options) -> None:
        self.options = options
        self.header = [(plain(column.name), column) for column in table.header]
        self.mapped = {name for columns in options.mapping.values() for name in columns}

    def named(self, wanted: set[str]) -> list[Column]:
        return [column for name, column in self.header if name in wanted and name not in self.mapped]

    def find(self, field: str, usual: set[str]) -> list[Column]:
        asked = self.options.mapping.get(field, ())
        if chosen := [column for name, column in self.header if name and {name, plain(column.path)} & set(asked)]:
            return chosen
        fitting = [column for column in self.named(usual) if field in _OF_OBJECTS or not column.is_object]
        # An object's members are only tried where no column has the name itself.
        own = [column for column in fitting if len(column.path) == 1 or "." not in column.name]
        return [] if "" in asked else own or fitting

    def layout(self) -> Layout:
        present = {name for name, _ in self.header} | {plain(column.path) for _, column in self.header}
        has_user = bool(self.find("user", names.CHECKIN_NAMES["user"]))
        for layout in LAYOUTS:
            if all(present.intersection(marks.split()) for marks in layout.marks):
                describes_venues = layout.has_corners or layout.untyped or layout.refusal
                if layout.refusal and not has_user and present.isdisjoint(names.VENUE_NAMES["lat"]):
                    raise DataError(layout.refusal)
                if not layout.refusal and not (describes_venues and has_user and layout.holds_checkins is None):
                    return layout
        return Layout()

    def holds_checkins(self) -> bool:
        if self.find("user", names.CHECKIN_NAMES["user"]) or self.find("time", names.VISIT_TIMES):
            return True
        # A catalogue may well say when each venue was added.
        vague = {"createdat", *names.CHECKIN_NAMES["date"], *names.FURTHER_CHECKIN_NAMES["time"].split()}
        if not self.find("time", vague):
            return False
        venues = self.find("venue", names.CHECKIN_NAMES["venue"])
        visits = self.find("id", names.CHECKIN_NAMES["id"])
        has_an_id = venues or self.find("id", names.VENUE_NAMES["id"] | set(names.FURTHER_VENUE_NAMES["id"].split()))
        two_ids = visits and self.find("venue", names.VENUE_NAMES["id"] - {"id"}) and "id" not in self.options.mapping
        return bool(self.options.user or two_ids or not has_an_id)

    def usual_for_checkins(self) -> Found:
        found = {field: self.find(field, usual) for field, usual in names.CHECKIN_NAMES.items()}
        return found if found["time"] else found | {"time": found["date"], "date": []}

    def usual_for_venues(self, layout: Layout) -> Found:
        found = {field: self.find(field, usual) for field, usual in names.VENUE_NAMES.items()}
        if not found["id"] and "id" not in layout.columns and not self._further(names.FURTHER_VENUE_NAMES["id"], []):
            found["id"] = self.find("venue", names.CHECKIN_NAMES["venue"])
        # Beside a column for the first category, `categories` is only the list.
        found["category"] = [each for each in found["category"] if each not in found["categories"]] or found["category"]
        if "category" in self.options.mapping and "categories" not in self.options.mapping:
            found["categories"] = []
        if not found["category"] and "categories" not in layout.columns:
            better = self._further(names.FURTHER_VENUE_NAMES["category"], [])
            found["category"] = [] if better else self.find("category", names.VAGUE_CATEGORIES)
        found["kind"] = [column for column in found["kind"] if column not in found["category"]]
        return found

    def add_further(self, found: Found, further: Mapping[str, str]) -> None:
        for field, wanted in further.items():
            # An object named like the hours may only contain them, so a better column is still looked for.
            is_settled = found.get(field) and not (field == "opening_hours" and found[field][0].is_object)
            if (
                not is_settled
                and not (chosen := self.find(field, set()))
                and "" not in self.options.mapping.get(field, ())
            ):
                used = [column for name, each in found.items() for column in each if name != "category"]
                fitting = [each for each in self._further(wanted, used) if field in _OF_OBJECTS or not each.is_object]
                # All candidates are kept for these fields, because which one is filled varies by file and by row.
                chosen = fitting if field in ("geometry", "lat", "lon", "closed") else fitting[:1]
            if not is_settled and chosen:
                found[field] = chosen

    def _further(self, wanted: str, used: Sequence[Column]) -> list[Column]:
        """List the unused columns that have one of the names: in the names' order, then the least nested first."""
        order = {name: at for at, name in enumerate(wanted.split())}
        ranked = []
        for name, column in self.header:
            words = words_of(column.name)
            fillers = next((at for at, word in enumerate(words) if word not in names.FILLERS), len(words))
            spellings = ["".join(words[at:]) for at in range(fillers + 1)]
            if (ranks := [order[each] for each in spellings if each in order]) and name not in self.mapped:
                # A venue's own member comes before one of the check-in's.
                ranked.append((min(ranks), "venue" not in words, len(words), column))
        return [column for *_, column in sorted(ranked) if column not in used]


def _has_position(fields: Mapping[str, Sequence[Column]]) -> bool:
    return "geometry" in fields or {"lat", "lon"} <= fields.keys()


def _require_enough(columns: Columns, options: Options) -> None:
    found = set(columns.fields) | ({"lat", "lon"} if columns.holds_venues else set())
    # Maps and personal exports often have no ids, and get them from each name and place.
    ids_can_be_made = columns.holds_checkins or "geometry" in found or "" in options.mapping.get("id", ())
    if ids_can_be_made and columns.holds_venues and "name" in found:
        found.add(columns.venue_id)
    needed = ("user", "venue", "time") if columns.holds_checkins else ("id", "lat", "lon")
    if options.update and not columns.holds_checkins and found.isdisjoint(("lat", "lon")):
        found |= {"lat", "lon"}
    missing = [field for field in needed if field not in found and not (field == "user" and options.user)]
    header = [column.name for column in columns.table.header if not column.is_object]
    if missing == ["user"]:
        raise DataError(
            "holds check-ins, and no column for user: if they are one person's, pass --user ID. Else name the column "
            "with --map user=COLUMN, or read it as venues with --map time="
        )
    if missing and columns.table.is_flat and any(map(_VALUE.fullmatch, header)):
        raise DataError("has no header: name its columns in order, as in --columns user,venue,time,lat,lon")
    if missing:
        raise MissingColumnError(
            f"no column for {', '.join(missing)} among {', '.join(repr(name[:40]) for name in header[:30])}. "
            "Check-ins need user, venue and time; venues need id, lat and lon. "
            f"Name a column with --map {missing[0]}=COLUMN, or those of a file with no header with --columns"
        )
