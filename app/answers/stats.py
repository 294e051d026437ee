"""The live figures, as `/admin/stats` gives them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.answers import figures
from app.api.fields import as_datetime
from app.db.dialect import AnyRow
from app.db.tables import DAY_US, checkins, now, users, venues


class Hits(BaseModel):
    answers: int = Field(description="Logged answers that were shown.")
    predictions: int = Field(description="Those that predict the next visit. Only they can be followed.")
    followed: int = Field(description="Those that were their user's last on that surface before a check-in.")
    hits: int = Field(description="Those of them that held that check-in's venue.")
    hit_rate: float | None = Field(
        description="`hits` over `followed`. It measures prediction, not effect: lists that nobody sees score too."
    )


class HitRate(Hits):
    day: date = Field(description="When the answers were given, in UTC.")
    model: str | None = Field(description="Null for the fallback.")


class SurfaceFigures(Hits):
    surface: str | None = Field(description="Null for the requests that named none.")
    users: int = Field(description="How many were answered.")
    credited: dict[str, int] = Field(
        description="By `checkin` or event type: those whose `answer` is one that listed their venue for their user."
    )
    new_share: float | None = Field(description="The share of listed places that their user had never been to.")
    venues_shown: int = Field(description="How many different venues were listed.")
    coverage: float | None = Field(description="`venues_shown` over the active venues that are not private, up to 1.")


class Stats(BaseModel):
    venues: int = Field(description="All that are stored.")
    users: int = Field(description="All that are stored.")
    checkins: int = Field(description="All that are stored.")
    hit_rates: list[HitRate] = Field(description="By day and model version, newest first.")
    surfaces: list[SurfaceFigures] = Field(description="Over all of those days.")


def read_stats(connection: Connection, days: int, public_venues: int) -> Stats:
    """Compute the live figures of the last `days` days. Run it in a snapshot."""
    since = (now() // DAY_US - days + 1) * DAY_US
    by_day = defaultdict(list)
    by_surface = defaultdict(list)
    for row in figures.hit_rates(connection, since):
        by_day[row.day, row.model].append(row)
        by_surface[row.surface].append(row)
    credited: dict[str | None, dict[str, int]] = defaultdict(dict)
    for surface, type_, count in figures.credited(connection, since):
        credited[surface][type_] = count
    shown = figures.venues_shown(connection, since)
    surfaces = [
        SurfaceFigures(
            surface=row.surface,
            users=row.users,
            credited=credited[row.surface],
            new_share=row.new / row.listed if row.listed else None,
            venues_shown=shown.get(row.surface, 0),
            coverage=min(1, shown.get(row.surface, 0) / public_venues) if public_venues else None,
            **_hits(by_surface[row.surface]),
        )
        for row in figures.reach(connection, since)
    ]
    hit_rates = [
        HitRate(day=as_datetime(day * DAY_US).date(), model=model, **_hits(rows))
        for (day, model), rows in by_day.items()
    ]
    return Stats(**figures.counts(connection, [venues, users, checkins]), hit_rates=hit_rates, surfaces=surfaces)


def _hits(rows: Sequence[AnyRow]) -> dict[str, Any]:
    sums = {name: sum(getattr(row, name) for row in rows) for name in ("answers", "predictions", "followed", "hits")}
    return sums | {"hit_rate": sums["hits"] / sums["followed"] if sums["followed"] else None}
