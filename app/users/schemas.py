"""Users over HTTP."""

from pydantic import Field

from app.fields import Id, Input, Moment, Output


class User(Output):
    id: str
    checkins: int
    venues: int = Field(description="Distinct venues visited.")
    first_checkin: Moment | None
    last_checkin: Moment | None


class Merge(Input):
    into: Id = Field(description="The account. It is created if it has no check-ins yet.", examples=["u42"])
