"""Events in the database. As with check-ins, adding one first locks its user."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, tuple_

from app.db.bulk import insert_rows, look_up, skip_duplicates
from app.db.database import RaceLostError
from app.db.dialect import AnyRow
from app.db.tables import events, new_ids, now, users, venues
from app.errors import ApiError, ConflictError, NotFoundError
from app.experiments import entries
from app.history.pages import newest_first
from app.users import store as user_store
from app.venues import store as venue_store

COLUMNS = ("id", "user_key", "venue_key", "type", "time", "value", "answer")
STORED = select(
    users.c.id.label("user"), venues.c.id.label("venue"), *events.c["type", "value", "time", "id", "answer"]
).select_from(events.join(users).join(venues))


class EventRow(NamedTuple):
    user: str
    venue: str
    type: str
    value: float | None
    time: int | None
    id: str | None
    answer: str | None


@dataclass
class Added:
    # By position in the batch.
    stored: dict[int, EventRow] = field(default_factory=dict)
    duplicates: dict[int, EventRow] = field(default_factory=dict)
    refused: dict[int, ApiError] = field(default_factory=dict)
    users: list[user_store.Locked] = field(default_factory=list)


def add(connection: Connection, batch: Sequence[EventRow]) -> Added:
    added = Added()
    places = venue_store.locate(connection, (row.venue for row in batch))
    by_id = _with_ids(connection, [row.id for row in batch if row.id])
    received = now()
    spare_ids = new_ids(len(batch))
    fresh: dict[int, EventRow] = {}
    times = _times(batch, received)
    for index, row in enumerate(batch):
        known = by_id.get(row.id or "")
        if row.venue not in places:
            added.refused[index] = venue_store.unknown_venue(row.venue, "venue")
        elif known is None:
            id_ = row.id or spare_ids[index]
            by_id[id_] = fresh[index] = row._replace(time=times[index], id=id_)
        elif known[:4] == row[:4] and row.time in (None, known.time):
            added.duplicates[index] = known
        else:
            added.refused[index] = ConflictError(f"{row.id!r} is an event with other content: use a new id", "id")

    locked = user_store.lock_or_create(connection, {row.user for row in fresh.values()})
    added.users = list(locked.values())
    user_store.note_preferences(connection, [user.key for user in added.users])
    entries.reopen(connection, locked, min(times, default=0))
    rows = [
        (row.id, locked[row.user].key, places[row.venue][0], row.type, row.time, row.value, row.answer)
        for row in fresh.values()
    ]
    inserted = {id_ for (id_,) in insert_rows(connection, events, COLUMNS, rows, skip_duplicates)}
    for index, row in fresh.items():
        (added.stored if row.id in inserted else added.duplicates)[index] = row
    if _with_ids(connection, [row.id for row in fresh.values() if row.id and row.id not in inserted]):
        raise RaceLostError
    return added


def add_one(connection: Connection, row: EventRow) -> tuple[Added, EventRow]:
    """With the event as it is stored, which for a duplicate is the earlier one."""
    added = add(connection, [row])
    if added.refused:
        raise added.refused[0]
    if added.stored:
        return added, added.stored[0]
    same = (users.c.id, venues.c.id, events.c.type, events.c.time)
    found = STORED.where(tuple_(*same) == (row.user, row.venue, row.type, added.duplicates[0].time))
    if stored := connection.execute(found).first():
        return added, EventRow(*stored)
    raise RaceLostError


def page(connection: Connection, user: str | None, before: tuple[int, int] | None, limit: int) -> Sequence[AnyRow]:
    return newest_first(connection, STORED.add_columns(events.c.arrival), events, user, before, limit)


def remove(connection: Connection, id_: str) -> None:
    stored = connection.execute(STORED.where(events.c.id == id_)).first()
    if not stored or not connection.execute(delete(events).where(events.c.id == id_)).rowcount:
        raise NotFoundError(f"no event has the id {id_!r}: GET /events lists them", "id")
    entries.reopen(connection, [stored.user], stored.time)


def _times(batch: Sequence[EventRow], received: int) -> list[int]:
    """Rows with no time are a microsecond apart, so that "save, unsave, save" is three events, in that order.

    One that only repeats the row before it, of that user and venue, gets the same time, and so is a duplicate.
    """
    times: list[int] = []
    previous: dict[tuple[str, str], int] = {}
    for index, row in enumerate(batch):
        before = previous.get((row.user, row.venue))
        if before is not None and batch[before] == row:
            times.append(times[before])
        else:
            times.append(received - len(batch) + index if row.time is None else row.time)
        previous[row.user, row.venue] = index
    return times


def _with_ids(connection: Connection, ids: Sequence[str]) -> dict[str, EventRow]:
    return {row.id: EventRow(*row) for row in look_up(connection, STORED, events.c.id, ids)}
