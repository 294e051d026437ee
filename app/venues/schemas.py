"""Venues over HTTP."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, SkipValidation, StrictBool

from app.fields import BATCH_LIMIT, Id, Input, Label, Latitude, Longitude, Output, Rejected
from app.venues.hours import check_hours
from ml.data.values import to_zone


class VenueDetails(Input):
    lat: Latitude
    lon: Longitude
    name: Label | None = Field(None, examples=["Corner Cafe"])
    category: Label | None = Field(None, examples=["Cafe"])
    timezone: Annotated[str, AfterValidator(to_zone)] | None = Field(
        None, description="An IANA zone. By default, the one at the coordinates.", examples=["America/New_York"]
    )
    active: StrictBool = Field(True, description="An inactive venue keeps its check-ins, and is never recommended.")
    opening_hours: Annotated[Label, AfterValidator(check_hours)] | None = Field(
        None,
        description="In OpenStreetMap's syntax, read in the venue's zone.",
        examples=["Mo-Fr 07:00-19:00; Sa 18:00-02:00"],
    )


class NewVenue(VenueDetails):
    id: Id = Field(examples=["v17"])


class VenueBatch(Input):
    venues: list[SkipValidation[NewVenue]] = Field(max_length=BATCH_LIMIT)


class Venue(Output):
    id: str
    lat: float
    lon: float
    name: str | None
    category: str | None
    timezone: str
    active: bool
    opening_hours: str | None


class StoredVenues(BaseModel):
    stored: int
    rejected: list[Rejected]
