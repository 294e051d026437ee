"""Live figures, from the answer log. They measure prediction; only an experiment measures effect."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, case, func, literal, literal_column, select, true, union_all

from app.db.dialect import AnyRow
from app.db.packed import holds_key, keys_in
from app.db.tables import DAY_US, answers, checkins, events, users

# A phone's clock may be behind ours, or give whole minutes.
CLOCK_SLACK_US = 60 * 10**6


def hit_rates(connection: Connection, since: int) -> Sequence[AnyRow]:
    """Count answers by day, model version and surface.

    `followed` counts those that a check-in came after, and `hits` those that listed that check-in's venue.
    """
    earliest = answers.c.created - CLOCK_SLACK_US
    after = case((answers.c.known_until < earliest, earliest), else_=answers.c.known_until)
    next_checkin = (
        select(checkins.c.arrival)
        .where(checkins.c.user_key == users.c.key, checkins.c.time > after, checkins.c.uncounted.is_(None))
        .order_by(checkins.c.time, checkins.c.arrival)
        .limit(1)
        .scalar_subquery()
    )
    given = (
        select(*answers.c["created", "model", "surface", "venues", "known_until"], next_checkin.label("arrival"))
        .outerjoin_from(answers, users, users.c.digest == answers.c.user_digest)
        .where(*_shown_since(since))
        # OFFSET keeps both planners from inlining the look-up once for each use.
        .offset(0)
        .subquery()
    )
    # When a user refreshes a list many times, only the last answer counts as followed by the check-in.
    recency = func.row_number().over(partition_by=[given.c.arrival, given.c.surface], order_by=given.c.created.desc())
    ranked = select(given, recency.label("recency")).subquery()
    followed = (checkins.c.arrival == ranked.c.arrival) & (ranked.c.recency == 1)
    query = select(
        (ranked.c.created // DAY_US).label("day"),
        ranked.c.model,
        ranked.c.surface,
        func.count().label("answers"),
        func.count(ranked.c.known_until).label("predictions"),
        func.count(checkins.c.arrival).label("followed"),
        func.count(case((holds_key(ranked.c.venues, checkins.c.venue_key), 1))).label("hits"),
    ).outerjoin_from(ranked, checkins, followed)
    query = query.group_by(literal_column("day"), ranked.c.model, ranked.c.surface)
    return connection.execute(query.order_by(literal_column("day").desc(), ranked.c.model.desc().nulls_last())).all()


def reach(connection: Connection, since: int) -> Sequence[AnyRow]:
    """Count each surface's users, its listed items, and the items that were new to their user."""
    commas = func.length(answers.c.venues) - func.length(func.replace(answers.c.venues, ",", ""))
    # Answers from before `new` was logged, and empty ones, have no part in its share.
    items = case((answers.c.new.is_not(None) & (answers.c.venues != ",,"), commas - 1))
    query = select(
        answers.c.surface,
        func.count(answers.c.user_digest.distinct()).label("users"),
        func.sum(items).label("listed"),
        func.sum(answers.c.new).label("new"),
    )
    query = query.where(*_shown_since(since)).group_by(answers.c.surface)
    return connection.execute(query.order_by(answers.c.surface.nulls_first())).all()


def venues_shown(connection: Connection, since: int) -> dict[str | None, int]:
    listed = keys_in(connection, answers.c.venues)
    query = select(answers.c.surface, func.count(listed.c.value.distinct())).join_from(answers, listed, true())
    return dict(connection.execute(query.where(*_shown_since(since)).group_by(answers.c.surface)).all())


def credited(connection: Connection, since: int) -> Sequence[AnyRow]:
    """Count, by surface and type, the check-ins and events that name an answer which listed their venue for them."""
    done = union_all(
        select(*checkins.c["answer", "user_key", "venue_key"], literal("checkin").label("type")).where(
            checkins.c.answer.is_not(None), checkins.c.uncounted.is_(None)
        ),
        select(*events.c["answer", "user_key", "venue_key", "type"]).where(events.c.answer.is_not(None)),
    ).subquery()
    query = (
        select(answers.c.surface, done.c.type, func.count())
        .join_from(done, answers, answers.c.id == done.c.answer)
        .join(users, (users.c.key == done.c.user_key) & (users.c.digest == answers.c.user_digest))
        .where(*_shown_since(since), holds_key(answers.c.venues, done.c.venue_key))
    )
    return connection.execute(query.group_by(answers.c.surface, done.c.type).order_by(done.c.type)).all()


def counts(connection: Connection, tables: Sequence[Any]) -> dict[str, int]:
    return {table.name: connection.execute(select(func.count()).select_from(table)).scalar_one() for table in tables}


def _shown_since(since: int) -> list[Any]:
    return [answers.c.created >= since, answers.c.withheld.is_(None)]
