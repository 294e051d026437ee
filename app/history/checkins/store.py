"""Check-ins in the database. Every change to a history first locks its user, by replacing their revision."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select

from app.db.bulk import insert_rows, look_up, skip_duplicates
from app.db.database import RaceLostError
from app.db.dialect import AnyRow
from app.db.tables import DAY_US, checkins, new_ids, now, users, venues
from app.errors import ApiError, ConflictError, NotFoundError
from app.experiments import entries
from app.history.pages import newest_first
from app.history.state.states import Change
from app.users import store as user_store
from app.venues import store as venue_store
from ml.places.clock import utc_offset

COLUMNS = ("id", "user_key", "venue_key", "time", "lat", "lon", "utc_offset", "answer", "uncounted")
# A check-in that arrives later than this is history, and follows no answer.
LATE_US = DAY_US
STORED = select(
    checkins.c.id, users.c.id.label("user"), venues.c.id.label("venue"), *checkins.c["time", "answer", "arrival"]
).select_from(checkins.join(users).join(venues))
_SAME_VISIT = STORED.where(
    users.c.id == bindparam("user"), venues.c.id == bindparam("venue"), checkins.c.time == bindparam("time")
)


class CheckinRow(NamedTuple):
    user: str
    venue: str
    time: int | None
    id: str | None
    answer: str | None = None
    log: bool = True


@dataclass
class Added:
    # By position in the batch. The rest were duplicates.
    stored: dict[int, CheckinRow] = field(default_factory=dict)
    refused: dict[int, ApiError] = field(default_factory=dict)
    duplicates: dict[int, CheckinRow] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)


def add(connection: Connection, batch: Sequence[CheckinRow], microseconds_apart: int = 0) -> Added:
    places = venue_store.locate(connection, (row.venue for row in batch))
    added = Added()
    received = now()
    by_id = _with_ids(connection, [row.id for row in batch if row.id])
    spare_ids = new_ids(len(batch))
    fresh: dict[int, tuple[str, str, int, str, str | None]] = {}
    for index, (user, venue, time, id_, answer, _) in enumerate(batch):
        known = by_id.get(id_) if id_ else None
        if venue not in places:
            added.refused[index] = venue_store.unknown_venue(venue, "venue")
        elif known is None:
            fresh[index] = (
                user,
                venue,
                received + index * microseconds_apart if time is None else time,
                id_ or spare_ids[index],
                answer,
            )
            if id_:
                by_id[id_] = CheckinRow(*fresh[index])
        elif (known.user, known.venue) == (user, venue) and time in (None, known.time):
            added.duplicates[index] = known
        else:
            added.refused[index] = id_taken(str(id_))

    locked = user_store.lock_or_create(connection, {row[0] for row in fresh.values()})
    rows = []
    for index, (user, venue, time, id_, answer) in fresh.items():
        venue_key, lat, lon, zone = places[venue]
        offset = utc_offset(zone, time / 1e6)
        uncounted = time < received - LATE_US or not batch[index].log
        rows.append((id_, locked[user].key, venue_key, time, lat, lon, offset, answer, uncounted or None))
    entries.reopen(connection, locked, min((row[2] for row in fresh.values()), default=0))
    inserted = {id_ for (id_,) in insert_rows(connection, checkins, COLUMNS, rows, skip_duplicates)}

    visits = defaultdict(list)
    for (index, checkin), (id_, user_key, venue_key, time, lat, lon, offset, *_) in zip(
        fresh.items(), rows, strict=True
    ):
        if id_ in inserted:
            added.stored[index] = CheckinRow(*checkin)
            visits[user_key].append((time / 1e6, lat, lon, venue_key, offset))
        else:
            added.duplicates[index] = CheckinRow(*checkin[:3], None)
    if _with_ids(connection, [fresh[index][3] for index in added.duplicates if index in fresh and batch[index].id]):
        raise RaceLostError
    added.changes = [Change(user, visits[user.key]) for user in locked.values()]
    return added


def add_each(connection: Connection, batch: Sequence[CheckinRow]) -> Added:
    """For separate requests that share a transaction: each has its own "now", and learns a duplicate's stored id."""
    added = add(connection, batch, microseconds_apart=1)
    for index, duplicate in added.duplicates.items():
        same = {"user": duplicate.user, "venue": duplicate.venue, "time": duplicate.time}
        if stored := connection.execute(_SAME_VISIT, same).first():
            added.duplicates[index] = duplicate._replace(id=stored.id, answer=stored.answer)
    return added


def id_taken(id_: str) -> ConflictError:
    return ConflictError(f"{id_!r} is a check-in with another user, venue or time: use a new id", "id")


def _with_ids(connection: Connection, ids: Sequence[str]) -> dict[str, CheckinRow]:
    return {
        id_: CheckinRow(user, venue, time, id_, answer)
        for id_, user, venue, time, answer, _ in look_up(connection, STORED, checkins.c.id, ids)
    }


def page(connection: Connection, user: str | None, before: tuple[int, int] | None, limit: int) -> Sequence[AnyRow]:
    return newest_first(connection, STORED, checkins, user, before, limit)


def remove(connection: Connection, id_: str) -> int:
    """Returns the key of the user whose history changed."""
    stored = connection.execute(STORED.add_columns(checkins.c.user_key).where(checkins.c.id == id_)).first()
    if stored is None:
        raise NotFoundError(f"no check-in has the id {id_!r}: GET /checkins lists them", "id")
    user_key: int = stored.user_key
    user_store.invalidate(connection, user_key)
    entries.reopen(connection, [stored.user], stored.time)
    if not connection.execute(delete(checkins).where(checkins.c.id == id_, checkins.c.user_key == user_key)).rowcount:
        raise RaceLostError
    return user_key
