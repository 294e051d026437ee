"""Publishers' layouts: only what the names of their columns do not tell."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ml.files.options import VENUE_ZONE
from ml.files.values import Cells, first, unpacked


@dataclass(frozen=True)
class Layout:
    name: str = ""
    # A file has this layout if it has a column from each entry, which lists plain names between spaces.
    marks: tuple[str, ...] = ()
    # Whether it holds check-ins, where the columns would mislead.
    holds_checkins: bool | None = None
    # By field, columns that all count, in this order.
    columns: Mapping[str, str] = field(default_factory=dict)
    tidy: Callable[[Cells], Cells] = lambda cells: cells
    # This is the zone of times without an offset. --timezone overrides it, unless it is UTC, which is no guess.
    timezone: str | None = None
    # `untyped` says that all `attributes` are written as text. `list_separator` splits such a text into a list.
    untyped: bool = False
    list_separator: str | None = None
    # Whether a feature that has nothing but a position is only a corner of another.
    has_corners: bool = False
    refusal: str | None = None


def _openstreetmap(cells: Cells) -> Cells:
    """Split OpenStreetMap's tags into categories, and prefix ids, since a node and a way may share a number."""
    id_, element = first(cells.get("id", ())), first(cells.get("element", ()))
    tags = [
        tag for cell in cells.get("categories", ()) for tag in str(cell or "").split(";") if tag not in ("yes", "no")
    ]
    is_bare = str(id_).isdigit() and element in ("node", "way", "relation")
    return {**cells, "id": [f"{element}/{id_}" if is_bare else id_], "categories": [tags]}


def _yelp(cells: Cells) -> Cells:
    """Tidy Yelp's categories and attributes. Older dumps list attributes as texts, like "BikeParking: True"."""
    categories, attributes = (unpacked(first(cells.get(name, ()))) for name in ("category", "attributes"))
    if isinstance(categories, str):
        categories = re.split("[,;]", categories)
    if isinstance(attributes, list):
        attributes = dict(str(each).partition(": ")[::2] for each in attributes)
    tidied = {"category": [categories], "categories": [categories], "attributes": [attributes]}
    return {name: tidied.get(name, values) for name, values in cells.items()}


def _timeline(cells: Cells) -> Cells:
    role = str(first(cells.get("category", ()))).upper()
    category = "Home" if "HOME" in role else "Office" if "WORK" in role else None
    degrees = {name: [cell / 1e7 for cell in cells.get(name, ()) if isinstance(cell, int)] for name in ("lat", "lon")}
    return {**cells, **degrees, "category": [category]}


_OSM_TAGS = "amenity leisure shop tourism historic craft healthcare office"
_OSM: dict[str, Any] = {
    "columns": {
        "id": "fullid id osmid osmwayid featureid",
        "element": "osmtype elementtype element type",
        "name": "name nameen brand",
        "categories": _OSM_TAGS,
        "opening_hours": "openinghours",
    },
    "tidy": _openstreetmap,
    "list_separator": ";",
    "has_corners": True,
}
_VISIT = "visittopcandidate"
LAYOUTS = (
    # This comes first because OpenStreetMap's `user` and `timestamp` are of the last edit, not of a check-in.
    Layout("OpenStreetMap", (_OSM_TAGS, "changeset metachangeset version"), False, **_OSM),
    Layout("OpenStreetMap", ("amenity leisure tourism osmid tagsshop cuisine", _OSM_TAGS), **_OSM),
    Layout(
        "Yelp",
        ("businessid", "latitude", "categories"),
        columns={"active": "isopen open"},
        tidy=_yelp,
        untyped=True,
    ),
    Layout("Yelp", ("businessid", "userid", "text stars"), timezone=VENUE_ZONE),
    Layout(
        "Yelp",
        ("businessid", "date time checkininfo"),
        refusal="counts visits to each business, and names no users: import Yelp's reviews or tips instead",
    ),
    Layout("Swarm", ("createdat", "timezoneoffset", "venueid"), True, timezone="UTC"),
    Layout(
        "Google Timeline",
        (f"{_VISIT}placeid",),
        True,
        {
            "venue": f"{_VISIT}placeid",
            "geometry": f"{_VISIT}placelocationlatlng {_VISIT}placelocation",
            "category": f"{_VISIT}semantictype",
        },
        _timeline,
    ),
    Layout(
        "Google Takeout's location history",
        ("placevisitlocationplaceid",),
        True,
        {
            "venue": "placevisitlocationplaceid",
            "time": "placevisitdurationstarttimestamp placevisitdurationstarttimestampms",
            "lat": "placevisitlocationlatitudee7",
            "lon": "placevisitlocationlongitudee7",
            "name": "placevisitlocationname",
            "category": "placevisitlocationsemantictype",
        },
        _timeline,
    ),
)


class Headerless(NamedTuple):
    """A research layout: tab-separated fields, each with the shape of its cell. One with no name is not read."""

    name: str
    fields: tuple[tuple[str, bytes], ...]
    encoding: str = "utf-8"

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.fields]

    def fits(self, head: bytes) -> bool:
        return bool(re.search(rb"^" + rb"\t".join(shape for _, shape in self.fields) + rb"\s*$", head, re.MULTILINE))


_TEXT = rb"[^\t\n]*"
_WHO = ("user", _TEXT), ("venue", _TEXT)
_PLACE = ("lat", rb"-?\d+(\.\d+)?"), ("lon", rb"-?\d+(\.\d+)?")
_OFFSET = "", rb"-?\d+"
_TWITTER = "time", rb"\w{3} \w{3} \d\d [\d:]+ [+-]\d{4} \d{4}"
HEADERLESS = (
    Headerless("SNAP", (("user", _TEXT), ("time", rb"\d{4}-\d\d-\d\dT[\d:]+Z"), *_PLACE, ("venue", _TEXT))),
    Headerless("TSMC2014", (*_WHO, ("", _TEXT), ("category", _TEXT), *_PLACE, _OFFSET, _TWITTER), "latin-1"),
    Headerless("TIST2015 check-ins", (*_WHO, _TWITTER, _OFFSET)),
    Headerless("TIST2015 venues", (("id", _TEXT), *_PLACE, ("category", _TEXT), ("", rb"[A-Z]{2}"))),
)
