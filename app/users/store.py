"""Users in the database."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from app.db.dialect import AnyRow, AnySelect, clock, insert_rows
from app.db.tables import answers, checkins, erasures, new_token, users
from app.errors import NotFoundError

COLUMNS = ("key", "id", "digest", "revision")


class Locked(NamedTuple):
    key: int
    revision: int
    # None for a user whom this transaction created.
    previous_revision: int | None


def digest_of(user: str) -> int:
    return int.from_bytes(hashlib.blake2b(user.encode(), digest_size=8).digest()) >> 1


def unknown_user(id_: str) -> NotFoundError:
    return NotFoundError(f"no user has the id {id_!r}: a first check-in creates one", "id")


def lock_or_create(connection: Connection, ids: Iterable[str]) -> dict[str, Locked]:
    """Give each user a new revision. Locks are taken in sorted order, so that writers do not deadlock."""
    revision = new_token()
    rows = [(new_token(), id_, digest_of(id_), revision) for id_ in sorted(ids)]
    return {
        id_: Locked(key, revision, previous)
        for id_, key, previous in insert_rows(connection, users, COLUMNS, rows, _revise)
    }


def _revise(statement: Any) -> Any:
    revised = {"previous_revision": users.c.revision, "revision": statement.excluded.revision}
    return statement.on_conflict_do_update(index_elements=["id"], set_=revised).returning(
        *users.c["id", "key", "previous_revision"]
    )


def invalidate(connection: Connection, key: int) -> None:
    """Lock a user whose history is about to lose something, and have every cache forget them."""
    connection.execute(update(users).where(users.c.key == key).values(revision=new_token()))
    connection.execute(insert(erasures).values(user_key=key, time=clock(connection)))


def remove(connection: Connection, id_: str) -> int | None:
    """Erase a user, their check-ins and their logged answers. Returns their key, if they had one."""
    key: int | None = connection.scalar(delete(users).where(users.c.id == id_).returning(users.c.key))
    connection.execute(delete(answers).where(answers.c.user_digest == digest_of(id_)))
    if key is not None:
        invalidate(connection, key)
    return key


def merge(connection: Connection, guest_id: str, account_id: str) -> tuple[list[int], AnyRow]:
    """Move a guest's history to an account. Returns both keys, and the account's summary."""
    locked = lock_or_create(connection, [guest_id, account_id])
    guest = locked[guest_id]
    account = locked[account_id]
    if guest.previous_revision is None:
        raise unknown_user(guest_id)
    own = checkins.alias()
    duplicate = exists().where(
        own.c.user_key == account.key, own.c.time == checkins.c.time, own.c.venue_key == checkins.c.venue_key
    )
    connection.execute(
        update(checkins).where(checkins.c.user_key == guest.key, ~duplicate).values(user_key=account.key)
    )
    connection.execute(
        update(answers).where(answers.c.user_digest == digest_of(guest_id)).values(user_digest=digest_of(account_id))
    )
    remove(connection, guest_id)
    return [guest.key, account.key], summary(connection, account_id)


def summary(connection: Connection, id_: str) -> AnyRow:
    if row := connection.execute(_summaries(select(users).where(users.c.id == id_))).first():
        return row
    raise unknown_user(id_)


def page(connection: Connection, after: str | None, limit: int) -> Sequence[AnyRow]:
    return connection.execute(
        _summaries(select(users).where(users.c.id > (after or "")).order_by(users.c.id).limit(limit))
    ).all()


def _summaries(chosen: AnySelect) -> AnySelect:
    user = chosen.subquery()
    figures = (
        func.count(checkins.c.time).label("checkins"),
        func.count(checkins.c.venue_key.distinct()).label("venues"),
        func.min(checkins.c.time).label("first_checkin"),
        func.max(checkins.c.time).label("last_checkin"),
    )
    return (
        select(user.c.id, *figures)
        .outerjoin_from(user, checkins, checkins.c.user_key == user.c.key)
        .group_by(user.c.id)
        .order_by(user.c.id)
    )
