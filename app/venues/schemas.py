"""Venues over HTTP, derived from `ml.places.venue_fields`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SkipValidation, create_model

from app.api.fields import BATCH_LIMIT, Id, Input, Output, Rejected, not_boolean
from ml.places.venue_fields import VENUE_FIELDS, Kind, VenueField

_BY_TYPE = {float: [Field(allow_inf_nan=False), BeforeValidator(not_boolean)], bool: [Field(strict=True)]}


def _checked(field: VenueField) -> Any:
    kind: Any = Annotated[field.type, Field(**field.limits), *_BY_TYPE.get(field.type, ()), AfterValidator(field.check)]
    return kind if field.required or field.default is not None else kind | None


def _input_field(field: VenueField) -> tuple[Any, Any]:
    default = ... if field.required else field.default
    return _checked(field), Field(default, description=field.description, examples=[field.example])


def _patch_field(field: VenueField) -> tuple[Any, Any]:
    # A factory keeps the default out of the spec: a field that is left out stays as it is.
    return _checked(field), Field(default_factory=lambda: None, description=field.description, examples=[field.example])


def _output_field(field: VenueField) -> tuple[Any, Any]:
    kind = field.type if field.filled or field.derived else field.type | None
    return kind, Field(description=field.description, examples=[field.example])


def _fields(describe: Callable[[VenueField], tuple[Any, Any]]) -> dict[str, Any]:
    return {field.name: describe(field) for field in VENUE_FIELDS}


if TYPE_CHECKING:
    # mypy cannot see into a derived model.
    class VenueDetails(Input): ...

    class VenuePatch(Input): ...

    class Venue(Output): ...

else:
    VenueDetails = create_model("VenueDetails", __base__=Input, **_fields(_input_field))
    VenuePatch = create_model("VenuePatch", __base__=Input, **_fields(_patch_field))
    Venue = create_model("Venue", __base__=Output, id=(str, Field(description="Your own.")), **_fields(_output_field))


class VenueBody(VenueDetails):
    id: Id | None = Field(None, description="The path's, so that a venue can be put back as it was read.")


class NewVenue(VenueDetails):
    id: Id = Field(examples=["v17"], description="Your own, of up to 256 characters.")


class VenueBatch(Input):
    venues: list[SkipValidation[NewVenue]] = Field(max_length=BATCH_LIMIT, description="Up to 10,000.")


class StoredVenues(BaseModel):
    stored: int = Field(description="Created or replaced.")
    rejected: list[Rejected] = Field(description="The rows that were not stored.")


class Category(BaseModel):
    category: str = Field(description="In its commonest spelling.", examples=["Cafe"])
    kind: Kind = Field(description="What it makes a venue.")
    venues: int = Field(description="The active venues that have it.")


class Categories(BaseModel):
    items: list[Category] = Field(description="Commonest first.")


class KindCorrection(Input):
    kind: Kind = Field(description="`home` also makes the venues private.")
