"""What a caller can ask for."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from app.api.fields import Id, Seconds, not_boolean
from app.surfaces.parameters import NONE, REPEATABLE, Days, Length, ListParameters, Offset, Stops

MOST_RANKED = 1_000
MOST_COMPANIONS = 10


class ListQuery(ListParameters):
    time: Seconds | None = Field(
        None,
        description="When the visit would be: ISO 8601 with an offset, or Unix seconds. Only check-ins up to then "
        "count. By default now, or the user's last check-in if that is later.",
    )
    surface: Id | None = Field(None, description="A stored set of parameters and rules.", examples=["outing"])
    log: bool = Field(True, description="False keeps this answer out of the log, as for a preview or a test.")
    companions: Annotated[list[Id], Field(max_length=MOST_COMPANIONS), REPEATABLE] = Field(
        NONE,
        alias="with",
        description="Repeatable. Companions' ids: the list suits them all, and `new` means new to all.",
    )


class UserQuery(ListQuery):
    user: Id = Field(description="An unknown user gets what is popular there at that hour.", examples=["u42"])
    model: Id | None = Field(None, description="Answer with this stored version, and not the active one.")


class RecommendationQuery(UserQuery):
    k: Length = 10
    offset: Offset = 0
    within_days: Days = None


class RankQuery(UserQuery):
    venues: list[Id] = Field(max_length=MOST_RANKED, description="The ids to put in order.", examples=[["v17"]])
    k: Annotated[int, Field(ge=1, le=MOST_RANKED), BeforeValidator(not_boolean)] = Field(
        MOST_RANKED, description="By default, all that pass the filters."
    )
    offset: Offset = 0
    within_days: Days = None


class VenueQuery(ListQuery):
    venue: Id = Field(description="The venue that the list is about.", examples=["v17"])
    user: Id | None = Field(None, description="For `mode`, `visited`, a surface's rest, and their own private venues.")
    k: Length = 10
    offset: Offset = 0


class ItineraryQuery(UserQuery):
    stops: Stops = 3
    # The default is not simply `True`, because the released spec promises False. The service applies the real one.
    open: bool = Field(False, description="Left out, each stay is within opening hours. False allows closed venues.")
