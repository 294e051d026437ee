"""Surfaces over HTTP."""

import hashlib
import json
import operator
from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from app.api.fields import Id, Input, not_boolean
from app.errors import InvalidError, invalid
from app.surfaces.parameters import Days, FilterText, Length, ListParameters, Offset, Stops, check_page
from ml.recommend.warnings import suggestion

MOST_BOOSTS = 20
RestDays = Annotated[float, Field(ge=0, le=365), BeforeValidator(not_boolean)]


class SurfaceParameters(ListParameters):
    model_config = ConfigDict(extra="forbid")

    k: Length = 10
    offset: Offset = 0
    stops: Stops = 3
    within_days: Days = None


class Boost(Input):
    filter: FilterText = Field(description="The venues that it applies to.", examples=["partner = true"])
    factor: Annotated[float, Field(gt=0, le=1e9, allow_inf_nan=False), BeforeValidator(not_boolean)] = Field(
        description="Multiplies their weight in the order. Under 1, it lowers them.", examples=[3]
    )

    @field_validator("filter")
    @classmethod
    def _not_empty(cls, text: str) -> str:
        if not text:
            raise ValueError("must not be empty")
        return text


class SurfaceDefinition(Input):
    parameters: dict[str, Any] = Field(
        {},
        description="Those of a list, but not `user`, `with`, `time` or `model`. A request's own replace them, "
        "except that both `filter`s hold.",
        examples=[{"mode": "new", "kind": ["food"], "k": 5}],
    )
    boosts: list[Boost] = Field([], max_length=MOST_BOOSTS, description="They change the order, and no `score`.")
    rest_days: RestDays | None = Field(
        None,
        description="A venue goes behind the others if this surface listed it for the user from 12 hours to this "
        "many days earlier, and they have not been there since.",
        examples=[21],
    )

    def definition(self) -> dict[str, Any]:
        """Return what is stored of a surface, without the fields that its subclasses add."""
        return self.model_dump(include=set(SurfaceDefinition.model_fields))

    def named(self, name: str) -> "Surface":
        """Give the definition its name and its ETag.

        The tag is a hash of the definition, so every way of changing a surface changes it, and a restore keeps it.
        """
        definition = self.definition()
        digest = hashlib.blake2b(json.dumps(definition, sort_keys=True).encode(), digest_size=12).hexdigest()
        return Surface(name=name, etag=f'"{digest}"', **definition)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """Validate the stored parameters, and return their parsed values."""
        known = [field.alias or name for name, field in SurfaceParameters.model_fields.items()]
        for name in self.parameters:
            if name not in known:
                raise InvalidError(f"cannot hold {name[:60]!r}{suggestion(name, known)}", "parameters")
        try:
            checked = SurfaceParameters.model_validate(self.parameters)
        except ValidationError as error:
            fault = error.errors()[0]
            raise invalid({**fault, "loc": ("parameters", *fault["loc"])}) from None
        checked.position(prefix="parameters.")
        check_page(checked.offset, checked.k, "parameters.offset")
        return {name: getattr(checked, name) for name in checked.model_fields_set}


NO_SURFACE = SurfaceDefinition()


class NewSurface(SurfaceDefinition):
    name: Id | None = Field(None, description="Ignored, so that a surface can be put back as it was read.")
    etag: str | None = Field(None, description="Ignored too. Send it as `If-Match` to have it checked.")
    warnings: list[str] = Field([], description="Ignored too.")


class Surface(SurfaceDefinition):
    name: str = Field(examples=["outing"], description="What requests give as `surface`.")
    etag: str = Field(description="The same as the `ETag` header, with its quotes. Send it as `If-Match`.")


class SavedSurface(Surface):
    warnings: list[str] = Field(
        [],
        exclude_if=operator.not_,
        description="Only there if it names what no venue has, or was changed under a running experiment.",
    )


class Surfaces(BaseModel):
    items: list[Surface] = Field(description="In the order of their names.")
