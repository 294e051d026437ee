"""Jobs over HTTP."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.fields import Input, Moment, Output
from ml.serving.registry import SCORERS
from ml.settings import DEFAULT_MODEL

# A job's request as it is stored: `model`, `force`, `seed`, and any training settings.
Recipe = dict[str, Any]


class Retrain(Input):
    """A training setting that is left out takes the model's default."""

    model_config = ConfigDict(
        strict=True, allow_inf_nan=False, json_schema_extra={"examples": [{"model": "cara-plus"}]}
    )

    model: str = Field(DEFAULT_MODEL, json_schema_extra=lambda schema: schema.update(enum=list(SCORERS)))
    force: bool = Field(False, description="Activate the new version whatever its metrics.")
    seed: int = Field(0, ge=0, lt=2**32)
    epochs: int | None = Field(None, ge=1, le=500, description="At most; training stops early.")
    patience: int | None = Field(None, ge=1, le=100, description="Epochs without a gain before it stops.")
    dimensions: int | None = Field(None, ge=2, le=512)
    learning_rate: float | None = Field(None, gt=0, le=1)
    weight_decay: float | None = Field(None, ge=0, le=1)
    dropout: float | None = Field(None, ge=0, le=0.9)
    batch_size: int | None = Field(None, ge=16, le=65_536, description="Check-ins a step.")
    window: int | None = Field(None, ge=2, le=256, description="Check-ins that a gradient flows back through.")
    negatives: int | None = Field(None, ge=1, le=1_024)

    @field_validator("model")
    @classmethod
    def _servable(cls, model: str) -> str:
        if model not in SCORERS:
            raise ValueError(f"must be {' or '.join(map(repr, SCORERS))}")
        return model

    def recipe(self) -> Recipe:
        return self.model_dump(exclude_none=True)


class Job(Output):
    id: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float = Field(description="From 0 to 1. It jumps ahead when training stops early.")
    stage: str | None
    request: dict[str, Any]
    metrics: dict[str, Any] | None
    model: str | None = Field(description="The version that it made.")
    activated: bool
    reason: str | None = Field(description="Why it failed, or why its version was not activated.")
    attempts: int
    created: Moment
    finished: Moment | None


class Jobs(BaseModel):
    items: list[Job]
