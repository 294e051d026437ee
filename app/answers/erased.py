"""Keeps the answers that wait in another replica's memory from bringing an erased user back.

An answer usually carries its user's key, which is gone after an erasure. One that was given before the user was stored
has only the id, so an erasure also leaves a mark that is made from the id.
"""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from app.answers.store import Logged
from app.db.bulk import look_up
from app.db.dialect import clock
from app.db.tables import erasures, now, users
from app.history.changes import mark_of

_KEYS = select(users.c.id, users.c.key)


def without_erased(connection: Connection, batch: Sequence[Logged]) -> Sequence[Logged]:
    """Drop the answers without a key whose user was erased since. Give the others their key, if they have one by now.

    The keys are read first, so an erasure that commits in between is caught either by its mark or by the missing key.
    """
    keyless = [answer for answer in batch if answer.user_key is None]
    if not keyless:
        return batch
    ids = list({answer.user for answer in keyless})
    keys = {row.id: row.key for row in look_up(connection, _KEYS, users.c.id, ids)}
    ahead = _database_ahead(connection)
    since = min(answer.created for answer in keyless) + ahead
    marks = select(erasures).where(erasures.c.time >= since).order_by(erasures.c.time)
    erased_at = {row.user_key: row.time for row in connection.execute(marks)}
    kept = []
    for answer in batch:
        if answer.user_key is not None:
            kept.append(answer)
        elif not erased_at or erased_at.get(mark_of(answer.user), 0) < answer.created + ahead:
            kept.append(answer._replace(user_key=keys.get(answer.user)))
    return kept


def _database_ahead(connection: Connection) -> int:
    """Measure by how many microseconds the database's clock is ahead of ours, beyond what the round trip explains."""
    before = now()
    theirs = connection.execute(select(clock(connection))).scalar_one()
    return theirs - min(max(theirs, before), now())
