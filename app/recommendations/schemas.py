"""Answers over HTTP."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

ReasonCode = Literal["routine", "sequence", "visits", "near", "after", "taste", "home", "popular", "busy"]


class Reason(BaseModel):
    code: ReasonCode
    text: str = Field(examples=["You often come here on weekday mornings"])


class Item(BaseModel):
    venue: str = Field(examples=["v17"])
    name: str | None = Field(examples=["Corner Cafe"])
    category: str | None = Field(examples=["Cafe"])
    lat: float = Field(examples=[40.75])
    lon: float = Field(examples=[-73.99])
    distance_km: float | None = Field(description="Null where no position is known.", examples=[0.4])
    score: float = Field(
        description="The probability of being the next visit, among the venues that pass the filters.", examples=[0.31]
    )
    visited: bool
    open: bool | None = Field(description="Null when its hours are unknown.")
    reasons: list[Reason] = Field(description="What raised its score, strongest first.")


class Answer(BaseModel):
    id: str
    model: str | None = Field(description="The model version being served.")
    source: Literal["model", "fallback", "transitions"]


class Recommendations(Answer):
    items: list[Item]


class Stop(Item):
    arrival: datetime = Field(description="With the venue's UTC offset.")
    departure: datetime = Field(description="After a typical stay.")


class Itinerary(Answer):
    stops: list[Stop] = Field(
        description="In order. Distance and score count from the stop before. Shorter if venues run out."
    )
