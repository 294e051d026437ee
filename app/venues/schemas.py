"""Venues over HTTP, derived from `ml.data.venue_fields`."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SkipValidation, create_model

from app.fields import BATCH_LIMIT, Id, Input, Output, Rejected, not_boolean
from ml.data.venue_fields import VENUE_FIELDS, VenueField

_BY_TYPE = {float: [Field(allow_inf_nan=False), BeforeValidator(not_boolean)], bool: [Field(strict=True)]}


def _taken(field: VenueField) -> tuple[Any, Any]:
    kind: Any = Annotated[field.type, Field(**field.limits), *_BY_TYPE.get(field.type, ()), AfterValidator(field.check)]
    if not field.required and field.default is None:
        kind = kind | None
    return kind, Field(
        ... if field.required else field.default, description=field.description, examples=[field.example]
    )


def _given(field: VenueField) -> tuple[Any, Any]:
    return field.type if field.filled else field.type | None, Field(examples=[field.example])


if TYPE_CHECKING:
    # mypy cannot see into a derived model.
    class VenueDetails(Input): ...

    class Venue(Output): ...

else:
    VenueDetails = create_model("VenueDetails", __base__=Input, **{field.name: _taken(field) for field in VENUE_FIELDS})
    Venue = create_model("Venue", __base__=Output, id=str, **{field.name: _given(field) for field in VENUE_FIELDS})


class NewVenue(VenueDetails):
    id: Id = Field(examples=["v17"])


class VenueBatch(Input):
    venues: list[SkipValidation[NewVenue]] = Field(max_length=BATCH_LIMIT)


class StoredVenues(BaseModel):
    stored: int
    rejected: list[Rejected]
