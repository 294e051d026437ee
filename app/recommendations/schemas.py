"""Questions and answers over HTTP."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.errors import InvalidError
from app.fields import Id, Label, Latitude, Longitude, Seconds

DEFAULT_RADIUS_KM = 25.0
ReasonCode = Literal["routine", "sequence", "visits", "near", "after", "taste", "home", "popular", "busy"]


class Filters(BaseModel):
    time: Seconds | None = Field(
        None,
        description="When the visit would be: ISO 8601 with an offset, or Unix seconds. Only check-ins up to then "
        "count. By default now, or the user's last check-in if that is later.",
    )
    lat: Latitude | None = Field(None, description="Where the user is, with `lon`. By default, at their last check-in.")
    lon: Longitude | None = None
    radius_km: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=False,
        description="A hard limit around the position: 25 with `lat` and `lon`, else none.",
    )
    mode: Literal["all", "new", "known"] = Field(
        "all", description="`new`: only venues never visited. `known`: only visited ones."
    )
    category: list[Label] = Field([], max_length=100, description="Repeatable. Any of them, without regard to case.")
    exclude: list[Id] = Field([], max_length=1_000, description="Repeatable. Venue ids.")
    open: bool = Field(False, description="Drop venues known to be closed. Unknown hours count as open.")
    diversity: float = Field(0, ge=0, le=1, description="Trades score for a mix of categories.")
    reasons: bool = Field(True, description="False leaves `reasons` empty, which saves a little time.")

    def position(self) -> tuple[float, float] | None:
        if self.lat is None and self.lon is None:
            return None
        if self.lat is None or self.lon is None:
            raise InvalidError(
                "is required too: give both lat and lon, or neither", "lat" if self.lat is None else "lon"
            )
        return self.lat, self.lon

    def radius(self) -> float | None:
        return self.radius_km or (None if self.lat is None else DEFAULT_RADIUS_KM)


User = Annotated[Id, Field(description="An unknown user gets what is popular there at that hour.", examples=["u42"])]
Length = Annotated[int, Field(ge=1, le=500, description="A shorter list is a prefix of a longer one.")]


class RecommendationQuery(Filters):
    user: User
    k: Length = 10
    log: bool = Field(True, description="False keeps this answer out of the hit rate, as for a preview or a test.")


class AfterQuery(Filters):
    venue: Id = Field(examples=["v17"])
    user: Id | None = Field(None, description="Only for `mode` and `visited`.")
    k: Length = 10


class ItineraryQuery(Filters):
    user: User
    stops: int = Field(3, ge=1, le=12)


class Reason(BaseModel):
    code: ReasonCode
    text: str = Field(examples=["You often come here on weekday mornings"])


class Item(BaseModel):
    venue: str = Field(examples=["v17"])
    name: str | None = Field(examples=["Corner Cafe"])
    category: str | None = Field(examples=["Cafe"])
    lat: float = Field(examples=[40.75])
    lon: float = Field(examples=[-73.99])
    distance_km: float | None = Field(description="Null where no position is known.", examples=[0.4])
    score: float = Field(
        description="The probability of being the next visit, among the venues that pass the filters.", examples=[0.31]
    )
    visited: bool
    open: bool | None = Field(description="Null when its hours are unknown.")
    reasons: list[Reason] = Field(description="What raised its score, strongest first.")


class Answer(BaseModel):
    id: str
    model: str | None = Field(description="The model version being served.")
    source: Literal["model", "fallback", "transitions"]


class Recommendations(Answer):
    items: list[Item]


class Stop(Item):
    arrival: datetime = Field(description="With the venue's UTC offset.")
    departure: datetime = Field(description="After a typical stay.")


class Itinerary(Answer):
    stops: list[Stop] = Field(
        description="In order. Distance and score count from the stop before. Shorter if venues run out."
    )
