"""The JSON that the service takes and gives. Times in answers are ISO 8601 text."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

Time = datetime | float | str


class VenueDetails(TypedDict):
    lat: float
    lon: float
    name: NotRequired[str | None]
    category: NotRequired[str | None]
    timezone: NotRequired[str | None]
    active: NotRequired[bool]
    opening_hours: NotRequired[str | None]


class Venue(VenueDetails):
    id: str


class NewCheckin(TypedDict):
    user: str
    venue: str
    time: NotRequired[Time | None]
    id: NotRequired[str | None]


class Checkin(TypedDict):
    id: str
    user: str
    venue: str
    time: str


class Rejected(TypedDict):
    index: int
    reason: str


class Stored(TypedDict):
    stored: int
    duplicates: NotRequired[int]
    rejected: list[Rejected]


class User(TypedDict):
    id: str
    checkins: int
    venues: int
    first_checkin: str | None
    last_checkin: str | None


class Filters(TypedDict, total=False):
    time: Time
    lat: float
    lon: float
    radius_km: float
    mode: Literal["all", "new", "known"]
    category: Sequence[str]
    exclude: Sequence[str]
    open: bool
    diversity: float
    reasons: bool
    log: bool
    model: str


class Reason(TypedDict):
    code: str
    text: str


class Item(TypedDict):
    venue: str
    name: str | None
    category: str | None
    lat: float
    lon: float
    distance_km: float | None
    score: float
    visited: bool
    open: bool | None
    reasons: list[Reason]


class Stop(Item):
    arrival: str
    departure: str


class Answer(TypedDict):
    id: str
    model: str | None
    source: str


class Recommendations(Answer):
    items: list[Item]


class Itinerary(Answer):
    stops: list[Stop]


class Job(TypedDict):
    id: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    metrics: dict[str, Any] | None
    model: str | None
    activated: bool
    reason: str | None
