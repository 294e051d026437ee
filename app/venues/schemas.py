"""Venues over HTTP, derived from `ml.places.venue_fields`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SkipValidation, create_model

from app.api.fields import BATCH_LIMIT, Id, Input, Output, PlaceTypeId, Rejected, not_boolean
from app.errors import InvalidError
from ml.catalogue.derived import Correction
from ml.places.types.tree import tree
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
    place_type: str | None = Field(description="What it is taken for. Null if it is not understood.")
    corrected: bool = Field(description="Whether an operator has said what it means.")
    suggestion: str | None = Field(description="If it is not understood: the place type that comes nearest, if any.")
    venues: int = Field(description="The active venues that have it.")


class Categories(BaseModel):
    items: list[Category] = Field(description="Commonest first.")


class KindCorrection(Input):
    """Give `place_type`, `kind` or both."""

    kind: Kind | None = Field(None, description="By default, the place type's. `home` also makes the venues private.")
    place_type: PlaceTypeId | None = Field(None, description="What the category means.", examples=["shop/bakery"])

    def correction(self) -> Correction:
        if self.kind:
            return Correction(self.kind, self.place_type)
        if self.place_type:
            return Correction(tree().kind_name(self.place_type), self.place_type)
        raise InvalidError("is required, unless place_type is given", "kind")


class PlaceType(BaseModel):
    id: str = Field(description="What `place_type` and `likes.place_types` take.", examples=["cuisine/indian"])
    name: str = Field(description="In the language asked for, or else in English.", examples=["Indian"])
    parent: str | None = Field(description="The type that it lies under. Null for one of the roots, `group/KIND`.")
    kind: Kind = Field(description="What it makes a venue.")
    errand: bool = Field(description="Whether it is a chore or a routine, which `errands=false` drops.")
    venues: int = Field(description="The active venues of it or under it. Private ones count only for the admin key.")


class PlaceTypes(BaseModel):
    items: list[PlaceType] = Field(description="Commonest first.")
