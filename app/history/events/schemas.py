"""Events over HTTP."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SkipValidation, ValidationInfo, field_validator

from app.api.fields import BATCH_LIMIT, Id, Input, Moment, Output, Seconds, not_boolean
from ml.places.values import checkin_time
from ml.serving.preferences import EVENT_TYPES

EventType = Literal[*EVENT_TYPES]  # type: ignore[valid-type]


class NewEvent(Input):
    user: Id = Field(description="A first event creates the user.", examples=["u42"])
    venue: Id = Field(description="It must be stored already.", examples=["v17"])
    type: EventType = Field(description="What the user did.", examples=["save"])
    value: Annotated[float, Field(allow_inf_nan=False), BeforeValidator(not_boolean)] | None = Field(
        None, validate_default=True, description="A `rate` needs one, from 1 to 5. Any other is only stored."
    )
    time: Annotated[Seconds, AfterValidator(checkin_time)] | None = Field(
        None, description="ISO 8601 with an offset, or Unix seconds. Now, by default."
    )
    id: Id | None = Field(None, description="Give one to make a retry safe without a `time`.", examples=["event-1001"])
    answer: Id | None = Field(None, description="The `id` of the answer that led to it.")

    @field_validator("value")
    @classmethod
    def _a_rating_has_one(cls, value: float | None, info: ValidationInfo) -> float | None:
        if info.data.get("type") == "rate" and (value is None or not 1 <= value <= 5):
            raise ValueError("must be a number from 1 to 5, for a rating")
        return value


class EventBatch(Input):
    events: list[SkipValidation[NewEvent]] = Field(max_length=BATCH_LIMIT, description="Up to 10,000.")


class Event(Output):
    id: str = Field(description="Yours, or one that was made up.")
    user: str = Field(description="Who did it.")
    venue: str = Field(description="To which venue.")
    type: EventType = Field(description="What they did.")
    value: float | None = Field(description="A rating, or any number that was sent.")
    time: Moment = Field(description="When, in UTC.")
    answer: str | None = Field(description="The `id` of the answer that led to it.")
