"""Logged answers in the database."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, func, or_, select, update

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
# Rest reads the latest answers up to this many characters of packed venues: about 10,000 lists of ten, or 300 of 500.
MOST_REST_CHARACTERS = 1_000_000
# A row counts for this many more, so that short lists are limited too.
ROW_CHARACTERS = 20
# The lock makes a deletion wait for this batch, and then erase it too.
_LOCK_EXISTING = select(users.c.key).with_for_update(read=True, key_share=True, skip_locked=True)
_STORED = select(users.c.key)
_SIZE = func.length(answers.c.venues) + ROW_CHARACTERS
_NEWER = func.sum(_SIZE).over(order_by=(answers.c.time.desc(), answers.c.id), rows=(None, -1))
_SHOWN = (
    select(answers.c.id, func.coalesce(_NEWER, 0).label("newer"), func.count().over().label("total"))
    .where(
        answers.c.user_digest == bindparam("digest"),
        answers.c.surface.is_not_distinct_from(bindparam("surface")),
        answers.c.time.between(bindparam("since"), bindparam("until")),
        or_(answers.c.withheld.is_(None), answers.c.withheld == bindparam("in_holdout")),
    )
    .subquery()
)
_LATEST_SHOWN = (
    select(answers.c.time, answers.c.venues, _SHOWN.c.total)
    .join_from(_SHOWN, answers, answers.c.id == _SHOWN.c.id)
    .where(_SHOWN.c.newer < bindparam("most"))
    .order_by(answers.c.time)
)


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


class Resting(NamedTuple):
    venues: list[int]
    # Whether older answers were left unread, because the user has too many.
    is_cut_short: bool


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
) -> Resting:
    """Return the venues that the surface listed for the user lately, and that they have not been to since.

    A list that was withheld rests its venues only for the holdout's own lists, which must stay like the control's.
    """
    asked = microseconds(request.time)
    whose = {"digest": digest_of(user), "surface": surface, "in_holdout": in_holdout}
    window = {"since": asked - round(days * DAY_US), "until": asked - REST_STARTS_US, "most": MOST_REST_CHARACTERS}
    rows = connection.execute(_LATEST_SHOWN, whose | window).all()
    last_listed = {venue: time for time, venues, _ in rows for venue in unpack(venues)}
    recent = request.state.recent
    last_visit = dict(zip(recent["venue"].tolist(), map(microseconds, recent["time"].tolist()), strict=True))
    venues = [venue for venue, time in last_listed.items() if last_visit.get(venue, time) <= time]
    return Resting(venues, bool(rows) and len(rows) < rows[0].total)
