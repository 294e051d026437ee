"""What a caller can ask for."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from app.errors import InvalidError
from app.fields import Id, Label, Latitude, Longitude, Seconds
from ml.recommend.order import Ordering
from ml.recommend.select import Filters

DEFAULT_RADIUS_KM = 25.0


class ListQuery(BaseModel):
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

    def filters(self) -> Filters:
        radius_km = self.radius_km or (None if self.lat is None else DEFAULT_RADIUS_KM)
        return Filters(self.mode, self.category, self.exclude, radius_km, self.open)

    def ordering(self, k: int) -> Ordering:
        return Ordering(k, self.diversity)


class UserQuery(ListQuery):
    user: Id = Field(description="An unknown user gets what is popular there at that hour.", examples=["u42"])
    model: Id | None = Field(None, description="Answer with this stored version, and not the active one.")


Length = Annotated[int, Field(ge=1, le=500, description="A shorter list is a prefix of a longer one.")]


class RecommendationQuery(UserQuery):
    k: Length = 10
    log: bool = Field(True, description="False keeps this answer out of the hit rate, as for a preview or a test.")


class AfterQuery(ListQuery):
    venue: Id = Field(examples=["v17"])
    user: Id | None = Field(None, description="Only for `mode` and `visited`.")
    k: Length = 10


class ItineraryQuery(UserQuery):
    stops: int = Field(3, ge=1, le=12)
