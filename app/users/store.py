"""Users in the database."""

import hashlib
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from app.db.bulk import insert_rows
from app.db.dialect import AnyRow, AnySelect, clock
from app.db.tables import answers, checkins, erasures, events, new_token, users
from app.errors import NotFoundError
from app.experiments import entries
from app.users.profiles import StoredProfile, merged

COLUMNS = ("key", "id", "digest", "revision")


class Locked(NamedTuple):
    key: int
    revision: int
    # None for a user whom this transaction created.
    previous_revision: int | None


def digest_of(user: str) -> int:
    return int.from_bytes(hashlib.blake2b(user.encode(), digest_size=8).digest()) >> 1


def unknown_user(id_: str) -> NotFoundError:
    return NotFoundError(f"no user has the id {id_!r}: a first check-in or event creates one", "id")


def sole_user(rows: Iterable[Any]) -> str | None:
    """Whose rows they all are, if they are one user's."""
    users = {row.user for row in rows}
    return users.pop() if len(users) == 1 else None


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


def note_preferences(connection: Connection, keys: Sequence[int]) -> None:
    """For users who are locked."""
    connection.execute(update(users).where(users.c.key.in_(keys)).values(has_preferences=True))


def put_profile(connection: Connection, id_: str, profile: StoredProfile) -> tuple[Locked, dict[str, Any]]:
    """Returns the user's summary too."""
    user = lock_or_create(connection, [id_])[id_]
    connection.execute(
        update(users).where(users.c.key == user.key).values(profile=profile or None, has_preferences=True)
    )
    return user, summary(connection, id_)


def invalidate(connection: Connection, key: int) -> None:
    """Lock a user whose history is about to lose something, and have every cache forget them."""
    connection.execute(update(users).where(users.c.key == key).values(revision=new_token()))
    connection.execute(insert(erasures).values(user_key=key, time=clock(connection)))


def remove(connection: Connection, id_: str) -> int | None:
    """Erase a user, with their check-ins, events, logged answers and entries. Returns their key, if they had one."""
    key: int | None = connection.scalar(delete(users).where(users.c.id == id_).returning(users.c.key))
    connection.execute(delete(answers).where(answers.c.user_digest == digest_of(id_)))
    entries.remove(connection, id_)
    if key is not None:
        invalidate(connection, key)
    return key


def merge(connection: Connection, guest_id: str, account_id: str) -> tuple[list[int], dict[str, Any]]:
    """Move a guest's history to an account. Returns both keys, and the account's summary."""
    locked = lock_or_create(connection, [guest_id, account_id])
    guest = locked[guest_id]
    account = locked[account_id]
    if guest.previous_revision is None:
        raise unknown_user(guest_id)
    for table, same in ((checkins, ("time", "venue_key")), (events, ("time", "venue_key", "type"))):
        own = table.alias()
        duplicate = exists().where(own.c.user_key == account.key, *(own.c[name] == table.c[name] for name in same))
        connection.execute(update(table).where(table.c.user_key == guest.key, ~duplicate).values(user_key=account.key))
    said = select(users.c.profile, users.c.has_preferences)
    of_account, of_guest = (connection.execute(said.where(users.c.key == each.key)).one() for each in (account, guest))
    if of_guest.has_preferences:
        profile = merged(of_account.profile or {}, of_guest.profile or {}) or None
        connection.execute(
            update(users).where(users.c.key == account.key).values(profile=profile, has_preferences=True)
        )
    connection.execute(
        update(answers).where(answers.c.user_digest == digest_of(guest_id)).values(user_digest=digest_of(account_id))
    )
    entries.merge(connection, guest_id, account_id)
    remove(connection, guest_id)
    return [guest.key, account.key], summary(connection, account_id)


def summary(connection: Connection, id_: str) -> dict[str, Any]:
    if row := connection.execute(_summaries(select(users).where(users.c.id == id_))).first():
        return _with_profile(row)
    raise unknown_user(id_)


def page(connection: Connection, after: str | None, limit: int, prefix: str | None = None) -> list[dict[str, Any]]:
    chosen = select(users).where(users.c.id > (after or "")).order_by(users.c.id).limit(limit)
    if prefix:
        # A range uses the index, and unlike LIKE it has no wildcards and treats case alike in both databases.
        chosen = chosen.where(users.c.id >= prefix, users.c.id < prefix + chr(sys.maxunicode))
    return [_with_profile(row) for row in connection.execute(_summaries(chosen))]


def ids_after(connection: Connection, after: str, limit: int) -> Sequence[str]:
    return connection.scalars(select(users.c.id).where(users.c.id > after).order_by(users.c.id).limit(limit)).all()


def count_unknown(connection: Connection, ids: Sequence[str]) -> int:
    stored = set(connection.scalars(select(users.c.id).where(users.c.id.in_(ids))))
    return sum(id_ not in stored for id_ in ids)


def _summaries(chosen: AnySelect) -> AnySelect:
    user = chosen.subquery()
    figures = (
        func.count(checkins.c.time).label("checkins"),
        func.count(checkins.c.venue_key.distinct()).label("venues"),
        func.min(checkins.c.time).label("first_checkin"),
        func.max(checkins.c.time).label("last_checkin"),
    )
    # Postgres cannot group by JSON.
    profile = select(users.c.profile).where(users.c.id == user.c.id).scalar_subquery().label("profile")
    return (
        select(user.c.id, *figures, profile)
        .outerjoin_from(user, checkins, checkins.c.user_key == user.c.key)
        .group_by(user.c.id)
        .order_by(user.c.id)
    )


def _with_profile(row: AnyRow) -> dict[str, Any]:
    return {**row._asdict(), **(row.profile or {})}
