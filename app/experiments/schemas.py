"""An experiment's definition, and which arm it gives a user."""

import hashlib
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from app.api.fields import Id, Input, Moment, microseconds, not_boolean
from app.errors import InvalidError
from app.surfaces.schemas import MOST_BOOSTS, Boost, RestDays, SurfaceDefinition
from ml.serving.preferences import EVENT_TYPES

HOLDOUT = "holdout"
UNDECIDED = "undecided"
ROWS_SUFFIX = "/rows.csv"
# With this many, the vectors of every variant, the holdout and the active version fit in a user's cache entry.
MOST_VARIANTS = 7
Goal = Literal["checkin", "first_visit", *EVENT_TYPES]  # type: ignore[valid-type]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(not_boolean)]


class Variant(Input):
    name: Id = Field(description="Answers carry it as `variant`.", examples=["live"])
    weight: Number = Field(
        1, ge=1e-6, le=1e6, description="Its share of the users outside the holdout, against the others' weights."
    )
    model: Id | None = Field(None, description="A stored version. By default, whichever is active.")
    parameters: dict[str, Any] = Field({}, description="They replace the surface's, one by one. Null removes one.")
    boosts: list[Boost] | None = Field(None, max_length=MOST_BOOSTS, description="They replace the surface's.")
    rest_days: RestDays | None = Field(None, description="It replaces the surface's. 0 switches rest off.")

    @field_validator("name")
    @classmethod
    def _not_reserved(cls, name: str) -> str:
        if name in (HOLDOUT, UNDECIDED):
            raise ValueError(f"cannot be {name!r}, which has its own meaning in results")
        return name

    @field_validator("weight", mode="before")
    @classmethod
    def _gets_users(cls, weight: object) -> object:
        if weight == 0 and weight is not False:
            raise ValueError("must be more than zero, or the variant gets no users: leave it out instead")
        return weight

    @property
    def changes_the_surface(self) -> bool:
        return bool(self.parameters) or self.boosts is not None or self.rest_days is not None

    def over(self, surface: SurfaceDefinition) -> SurfaceDefinition:
        parameters = surface.parameters | self.parameters
        return SurfaceDefinition(
            parameters={name: value for name, value in parameters.items() if value is not None},
            boosts=surface.boosts if self.boosts is None else self.boosts,
            rest_days=surface.rest_days if self.rest_days is None else self.rest_days,
        )


class NewExperiment(Input):
    name: Id = Field(description="Answers carry it as `experiment`.", examples=["more-variety"])
    surface: Id | None = Field(
        None,
        description="It covers the requests that name this. By default, those that name none.",
        examples=["outing"],
    )
    goal: Goal = Field("checkin", description="What is counted, at any venue.")
    window_hours: Number = Field(72, gt=0, le=24 * 365, description="For how long after a user's first answer.")
    holdout: Number = Field(0, ge=0, lt=1, description="The share of users who are shown nothing.")
    variants: list[Variant] = Field(
        min_length=1,
        max_length=MOST_VARIANTS,
        description="The first is the control.",
        examples=[[{"name": "live"}, {"name": "varied", "parameters": {"diversity": 0.5}}]],
    )

    def check_arms(self) -> None:
        if self.name.endswith(ROWS_SUFFIX):
            raise InvalidError(f"must not end in {ROWS_SUFFIX}, which is where its rows will be", "name")
        if len(self.arm_names) < 2:
            raise InvalidError("one arm has nothing to be compared with: add a variant or a holdout", "variants")
        for at, name in enumerate(self.arm_names):
            if name in self.arm_names[:at]:
                raise InvalidError(f"{name!r} names two variants", f"variants.{at}.name")

    @cached_property
    def arm_names(self) -> list[str]:
        """List the arms' names, with any holdout last. An arm's number is its index in this list."""
        names = [variant.name for variant in self.variants]
        return [*names, HOLDOUT] if self.holdout else names

    @cached_property
    def shares(self) -> list[float]:
        total = sum(variant.weight for variant in self.variants)
        shown = [(1 - self.holdout) * variant.weight / total for variant in self.variants]
        return [*shown, self.holdout] if self.holdout else shown

    @property
    def window(self) -> int:
        return microseconds(self.window_hours * 3_600)


class Experiment(NewExperiment):
    model_config = ConfigDict(extra="ignore")

    status: Literal["running", "stopped"] = Field(description="Users enter only while it runs.")
    started: Moment = Field(description="In UTC.")
    stopped: Moment | None = Field(description="Null while it runs.")
    promoted: str | None = Field(description="The variant that everyone was given afterwards.")
    surface_edited: Moment | None = Field(description="When its surface was last changed while it ran, if ever.")


class StoredExperiment(Experiment):
    # The key is random, so that one experiment's arms tell nothing of another's, even under the same name.
    key: int = Field(exclude=True)

    @cached_property
    def _ends(self) -> list[float]:
        return list(accumulate(self.shares[:-1]))

    def arm_of(self, user: str) -> int:
        digest = hashlib.blake2b(user.encode(), digest_size=8, key=self.key.to_bytes(8)).digest()
        return bisect_right(self._ends, int.from_bytes(digest) / 2**64)


class Experiments(BaseModel):
    items: list[Experiment] = Field(description="Newest first.")


class Stopping(Input):
    promote: Id | None = Field(
        None,
        description="A variant to give everyone. Its model becomes the active one, and the rest goes into the surface.",
        examples=["varied"],
    )
