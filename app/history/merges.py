"""Guests who were merged in the last ten minutes. What still arrives under such an id belongs to the account.

Only writers ask here, so a guest's id never reads the account. The id is kept as a digest, and then forgotten, because
the next person on that device may be given it.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, bindparam, delete, exists, insert, select, update

from app.db.bulk import insert_rows, look_up
from app.db.database import Database, RaceLostError
from app.db.tables import merges, now, users
from app.history.changes import Change, Listener, Locked, digest_of

# This covers requests that were in flight at the sign-up, and a client's retries of them.
FORWARDED_US = 10 * 60 * 10**6
_ACCOUNTS = select(merges.c.guest_digest, merges.c.expires, users.c.id, users.c.key).join_from(merges, users)
_FORGET = delete(merges).where(merges.c.guest_digest == bindparam("digest", type_=BigInteger))


class Account(NamedTuple):
    id: str
    key: int


def accounts_of(connection: Connection, ids: Iterable[str]) -> dict[str, Account]:
    """Find the account of each of these ids that is a recently merged guest's."""
    by_digest = {digest_of(id_): id_ for id_ in set(ids)}
    found = look_up(connection, _ACCOUNTS, merges.c.guest_digest, list(by_digest))
    return {by_digest[digest]: Account(id_, key) for digest, expires, id_, key in found if expires > now()}


class Owners:
    """Tells one transaction whose history the rows that were sent under these ids go into."""

    def __init__(self, change: Change, ids: Iterable[str]) -> None:
        self._change = change
        self._ids = set(ids)
        self._accounts = accounts_of(change.connection, self._ids)

    def of(self, id_: str) -> str:
        return self._accounts[id_].id if id_ in self._accounts else id_

    def lock(self, owners: Iterable[str], since: int | None) -> dict[str, Locked]:
        """Do as `Change.lock` does, but start again if one of the owners was merged away since they were looked up."""
        locked = self._change.lock(set(owners), since)
        # A merge erases its guest, so locking one that was just merged creates them anew.
        created = any(user.previous_revision is None for user in locked.values())
        if created and accounts_of(self._change.connection, self._ids) != self._accounts:
            raise RaceLostError
        return locked


def hand_over(connection: Connection, guest: Locked, account: Locked) -> None:
    """Point the guests that were merged into this guest at the account. Do it before the guest is erased."""
    connection.execute(update(merges).where(merges.c.account_key == guest.key).values(account_key=account.key))


def remember(connection: Connection, guest_id: str, account_id: str, account: Locked) -> None:
    """Note a merge, once its guest is erased. An id that is named as an account is nobody's guest any more."""
    connection.execute(_FORGET, {"digest": digest_of(account_id)})
    row = {"guest_digest": digest_of(guest_id), "account_key": account.key, "expires": now() + FORWARDED_US}
    connection.execute(insert(merges), row)


def forget_expired(database: Database) -> None:
    expired = merges.c.expires <= now()
    # Looking first keeps an idle replica from taking SQLite's one write lock.
    if database.read(lambda connection: connection.scalar(select(exists().where(expired)))):
        database.write(lambda connection: connection.execute(delete(merges).where(expired)))


def restore(connection: Connection, records: Sequence[Mapping[str, Any]]) -> int:
    """Store an export's merges that have not expired, and return how many were new."""
    current = [record for record in records if record["expires"] > now()]
    accounts = select(*users.c["id", "key"]).where(users.c.id.in_({record["account"] for record in current}))
    keys = {row.id: row.key for row in connection.execute(accounts)}
    rows = [(int(record["guest_digest"]), keys[record["account"]], record["expires"]) for record in current]
    return len(insert_rows(connection, merges, ("guest_digest", "account_key", "expires"), rows, _new_merges))


class MergeListener(Listener):
    """Erasing a guest's id frees it at once. An account's erasure takes its guests along by the foreign key."""

    def erased(self, connection: Connection, user: str) -> None:
        connection.execute(_FORGET, {"digest": digest_of(user)})


def _new_merges(statement: Any) -> Any:
    return statement.on_conflict_do_nothing().returning(merges.c.expires)
