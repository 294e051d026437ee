"""`/admin/stats`."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.answers import store
from app.db.tables import checkins, now, users, venues
from app.fields import as_datetime
from app.http.dependencies import ServiceDep

router = APIRouter(tags=["admin"])


class HitRate(BaseModel):
    day: date = Field(description="When the answers were given, in UTC.")
    model: str | None = Field(description="Null for the fallback.")
    answers: int
    followed: int = Field(description="Answers after which the user has checked in.")
    hits: int = Field(description="Answers that held that next check-in.")
    hit_rate: float | None = Field(description="`hits` over `followed`.")


class Stats(BaseModel):
    venues: int
    users: int
    checkins: int
    hit_rates: list[HitRate]


@router.get("/admin/stats")
def get_stats(service: ServiceDep, days: Annotated[int, Query(ge=1, le=3_650)] = 35) -> Stats:
    """How much is stored, and how often a user's next check-in was in the list that `/recommendations` gave."""
    service.answers.flush()
    rows = service.database.read(store.hit_rates, (now() // store.DAY_US - days + 1) * store.DAY_US)
    hit_rates = [
        HitRate(
            day=as_datetime(day * store.DAY_US).date(),
            model=model,
            answers=answers,
            followed=followed,
            hits=hits,
            hit_rate=hits / followed if followed else None,
        )
        for day, model, answers, followed, hits in rows
    ]
    return Stats(**service.database.read(store.counts, [venues, users, checkins]), hit_rates=hit_rates)
