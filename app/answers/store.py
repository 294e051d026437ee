"""Logged answers in the database."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, case, cast, delete, func, literal, literal_column, select

from app.db.dialect import AnyRow, insert_rows, look_up, skip_conflicts
from app.db.tables import answers, checkins, users
from app.fields import microseconds
from app.users.store import digest_of
from ml.serving.scorer import Request

COLUMNS = ("id", "created", "user_digest", "known_until", "model", "venues", "surface", "time")
DAY_US = 86_400 * 10**6
PRUNE_ROWS = 20_000
# So that a refresh, or the next page, changes nothing.
REST_STARTS_US = DAY_US // 2
# The lock makes a deletion wait for this batch, and then erase it too.
_STILL_THERE = select(users.c.key).with_for_update(read=True, key_share=True)


class Logged(NamedTuple):
    id: str
    created: int
    user: str
    user_key: int | None
    known_until: int | None
    model: str | None
    venues: Sequence[int]
    surface: str | None
    time: int


def pack(venues: Iterable[int]) -> str:
    return f",{','.join(map(str, venues))},"


def unpack(venues: str) -> list[int]:
    return [int(key) for key in venues.split(",") if key]


def add(connection: Connection, batch: Sequence[Logged]) -> None:
    keys = list({answer.user_key for answer in batch} - {None})
    present = {None, *(key for (key,) in look_up(connection, _STILL_THERE, users.c.key, keys))}
    rows = [
        (id_, created, digest_of(user), until, model, pack(venues), surface, time)
        for id_, created, user, key, until, model, venues, surface, time in batch
        if key in present
    ]
    insert_rows(connection, answers, COLUMNS, rows, skip_conflicts)


def remove_before(connection: Connection, time: int) -> int:
    """A bounded part of them, so that no transaction is long."""
    old = select(answers.c.id).where(answers.c.created < time).limit(PRUNE_ROWS)
    return connection.execute(delete(answers).where(answers.c.id.in_(old))).rowcount


def resting(connection: Connection, user: str, surface: str, days: float, request: Request) -> list[int]:
    """The venues that the surface listed for the user lately, and that they have not been to since."""
    asked = microseconds(request.time)
    query = select(answers.c.time, answers.c.venues).where(
        answers.c.user_digest == digest_of(user),
        answers.c.surface == surface,
        answers.c.time.between(asked - round(days * DAY_US), asked - REST_STARTS_US),
    )
    rows = connection.execute(query.order_by(answers.c.time))
    last_listed = {venue: time for time, venues in rows for venue in unpack(venues)}
    recent = request.state.recent
    last_visit = dict(zip(recent["venue"].tolist(), recent["time"].tolist(), strict=True))
    return [venue for venue, time in last_listed.items() if microseconds(last_visit.get(venue, -1)) <= time]


def hit_rates(connection: Connection, since: int) -> Sequence[AnyRow]:
    """By day and model version: answers, those followed by a check-in, and those that held it."""
    next_venue = (
        select(checkins.c.venue_key)
        .where(checkins.c.user_key == users.c.key, checkins.c.time > answers.c.known_until)
        .order_by(checkins.c.time, checkins.c.arrival)
        .limit(1)
        .scalar_subquery()
    )
    outcomes = (
        select((answers.c.created // DAY_US).label("day"), answers.c.model, answers.c.venues, next_venue.label("went"))
        .outerjoin_from(answers, users, users.c.digest == answers.c.user_digest)
        .where(answers.c.created >= since)
        # OFFSET keeps both planners from inlining the look-up once for each use.
        .offset(0)
        .subquery()
    )
    hit = outcomes.c.venues.contains(literal(",") + cast(outcomes.c.went, Text) + ",")
    counts = (
        func.count().label("answers"),
        func.count(outcomes.c.went).label("followed"),
        func.count(case((hit, 1))).label("hits"),
    )
    query = select(outcomes.c.day, outcomes.c.model, *counts).group_by(outcomes.c.day, outcomes.c.model)
    return connection.execute(query.order_by(literal_column("day").desc(), outcomes.c.model.desc().nulls_last())).all()


def counts(connection: Connection, tables: Sequence[Any]) -> dict[str, int]:
    return {table.name: connection.execute(select(func.count()).select_from(table)).scalar_one() for table in tables}
