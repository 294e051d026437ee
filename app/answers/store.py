"""Logged answers in the database."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, select, update

from app.api.fields import microseconds
from app.db.bulk import insert_rows, look_up, skip_conflicts
from app.db.dialect import lock_merges
from app.db.packed import pack, unpack
from app.db.tables import DAY_US, answers, users
from app.experiments import entries
from app.experiments.arms import Arm
from app.history.changes import digest_of
from app.history.merges import accounts_of
from ml.serving.scorer import Request

COLUMNS = ("id", "created", "user_digest", "known_until", "model", "venues", "surface", "time", "new", "withheld")
PRUNE_ROWS = 20_000
# A listed venue starts to rest only after this long, so that a refresh or the next page sees the same order.
REST_STARTS_US = DAY_US // 2
# The lock makes a deletion wait for this batch, and then erase it too.
_LOCK_EXISTING = select(users.c.key).with_for_update(read=True, key_share=True, skip_locked=True)
_STORED = select(users.c.key)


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
    new: int
    arm: Arm | None


def add(connection: Connection, batch: Sequence[Logged]) -> list[Logged]:
    """Store answers, and enter their users in experiments.

    Return the answers whose user another transaction has locked, so that a later batch can store them.
    """
    batch = _following_merges(connection, batch)
    keys = list({answer.user_key for answer in batch} - {None})
    present = {None, *(key for (key,) in look_up(connection, _LOCK_EXISTING, users.c.key, keys))}
    rows = []
    entering = []
    for id_, created, user, key, until, model, venues, surface, time, new, arm in batch:
        if key in present:
            listed = pack(venues)
            withheld = True if arm and arm.is_holdout else None
            rows.append((id_, created, digest_of(user), until, model, listed, surface, time, new, withheld))
            if arm:
                closes = created + arm.experiment.window
                entering.append(entries.Entry(arm.experiment.key, user, arm.number, created, closes, listed))
    insert_rows(connection, answers, COLUMNS, rows, skip_conflicts)
    entries.add(connection, entering)
    locked = {key for (key,) in look_up(connection, _STORED, users.c.key, list(set(keys) - present))}
    return [answer for answer in batch if answer.user_key in locked]


def _following_merges(connection: Connection, batch: Sequence[Logged]) -> list[Logged]:
    """Give a merged guest's answers to the account. Otherwise an experiment would count them twice, or never."""
    lock_merges(connection, shared=True)
    accounts = accounts_of(connection, (answer.user for answer in batch))
    return [
        answer._replace(user=account.id, user_key=account.key) if (account := accounts.get(answer.user)) else answer
        for answer in batch
    ]


def has_user(connection: Connection, user: str) -> bool:
    return bool(connection.scalar(select(exists().where(answers.c.user_digest == digest_of(user)))))


def reassign(connection: Connection, guest: str, account: str) -> None:
    of_guest = update(answers).where(answers.c.user_digest == digest_of(guest))
    connection.execute(of_guest.values(user_digest=digest_of(account)))


def remove_user(connection: Connection, user: str) -> None:
    connection.execute(delete(answers).where(answers.c.user_digest == digest_of(user)))


def remove_before(connection: Connection, time: int) -> int:
    """Delete up to `PRUNE_ROWS` answers from before `time`, so that no transaction is long. Return how many."""
    old = select(answers.c.id).where(answers.c.created < time).limit(PRUNE_ROWS)
    return connection.execute(delete(answers).where(answers.c.id.in_(old))).rowcount


def resting(
    connection: Connection, user: str, surface: str | None, days: float, request: Request, in_holdout: bool
) -> list[int]:
    """Return the venues that the surface listed for the user lately, and that they have not been to since.

    A list that was withheld rests its venues only for the holdout's own lists, which must stay like the control's.
    """
    asked = microseconds(request.time)
    query = select(answers.c.time, answers.c.venues).where(
        answers.c.user_digest == digest_of(user),
        answers.c.surface == surface,
        answers.c.time.between(asked - round(days * DAY_US), asked - REST_STARTS_US),
    )
    if not in_holdout:
        query = query.where(answers.c.withheld.is_(None))
    rows = connection.execute(query.order_by(answers.c.time))
    last_listed = {venue: time for time, venues in rows for venue in unpack(venues)}
    recent = request.state.recent
    last_visit = dict(zip(recent["venue"].tolist(), recent["time"].tolist(), strict=True))
    return [venue for venue, time in last_listed.items() if microseconds(last_visit.get(venue, -1)) <= time]
