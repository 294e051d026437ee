"""Jobs over HTTP."""

import operator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.api.fields import Input, Moment, Output
from ml.serving.registry import SCORERS
from ml.settings import DEFAULT_MODEL, SERVABLE

# A job's request as it is stored: `model`, `force`, `seed`, and any training settings or `dry_run`.
Recipe = dict[str, Any]


def _setting(name: str, meaning: str, **limits: Any) -> Any:
    """Declare a training setting, whose default depends on the model."""
    defaults = " and ".join(f"{getattr(settings, name):g} for `{model}`" for model, settings in SERVABLE.items())
    return Field(None, description=f"{meaning} The default is {defaults}.", **limits)


class Retrain(Input):
    """A training setting that is left out takes the model's default."""

    model_config = ConfigDict(
        strict=True, allow_inf_nan=False, json_schema_extra={"examples": [{"model": "cara-plus"}]}
    )

    model: str = Field(
        DEFAULT_MODEL,
        json_schema_extra=lambda schema: schema.update(enum=list(SCORERS)),
        description="`cara` is the paper's, and much less accurate.",
    )
    force: bool = Field(False, description="Activate the new version whatever its metrics.")
    dry_run: bool = Field(
        False, exclude_if=operator.not_, description="Train and report the metrics, but store and activate no version."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed and data give the same weights.")
    epochs: int | None = _setting("epochs", "At most; training stops early.", ge=1, le=500)
    patience: int | None = _setting("patience", "Epochs without a gain before it stops.", ge=1, le=100)
    dimensions: int | None = _setting("dimensions", "The size of the state and the embeddings.", ge=2, le=512)
    learning_rate: float | None = _setting("learning_rate", "AdamW's. Lower it if training diverges.", gt=0, le=1)
    weight_decay: float | None = _setting(
        "weight_decay", "Pulls the weights towards 0, against overfitting.", ge=0, le=1
    )
    dropout: float | None = _setting("dropout", "The share of inputs left out at each step.", ge=0, le=0.9)
    batch_size: int | None = _setting("batch_size", "Check-ins a step.", ge=16, le=65_536)
    window: int | None = _setting("window", "Check-ins that a gradient flows back through.", ge=2, le=256)
    negatives: int | None = _setting("negatives", "Unvisited venues that each visit is set against.", ge=1, le=1_024)

    @field_validator("model")
    @classmethod
    def _servable(cls, model: str) -> str:
        if model not in SCORERS:
            raise ValueError(f"must be {' or '.join(map(repr, SCORERS))}")
        return model

    def recipe(self) -> Recipe:
        return self.model_dump(exclude_none=True)


class Job(Output):
    id: str = Field(description="For following or cancelling it.")
    refresh: bool = Field(description="Whether it only counts the crowd again, under the live weights.")
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"] = Field(
        description="Only one job is queued or running at a time."
    )
    progress: float = Field(description="From 0 to 1. It jumps ahead when training stops early.")
    stage: str | None = Field(description="What it is doing now, in a few words.")
    request: dict[str, Any] = Field(description="The settings that it was given.")
    metrics: dict[str, Any] | None = Field(description="Its version's, once it has succeeded.")
    model: str | None = Field(description="The version that it made.")
    activated: bool = Field(description="Whether its version went live.")
    reason: str | None = Field(description="Why it failed, or why its version was not activated.")
    objection: str | None = Field(description="What the gate found wrong with its version, even if it was forced live.")
    attempts: int = Field(description="How many workers have taken it. After three, it fails.")
    created: Moment = Field(description="When it was queued.")
    finished: Moment | None = Field(description="Null until it ends.")


class Jobs(BaseModel):
    items: list[Job] = Field(description="Newest first.")
