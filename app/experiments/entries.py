"""Who is in an experiment, and their counts.

A user's counts are stored once their window has closed, so that reading a result only adds them up. Any change to
their history that could move the counts clears them, and they are counted again.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Update, bindparam, exists, func, select, tuple_, update

from app.db.bulk import among, insert_rows, look_up
from app.db.dialect import is_sqlite
from app.db.packed import holds_key
from app.db.tables import DAY_US, checkins, entries, events, experiments, now, users
from app.experiments.schemas import StoredExperiment
from app.history.changes import Listener

DAYS_BEFORE = 28
BEFORE_US = DAYS_BEFORE * DAY_US
# One transaction counts this many users, which is few enough that no other write waits long for it.
COUNTED_AT_ONCE = 1_000
COUNTS = ("before", "outcome", "listed_before", "listed_outcome")
_STORED = select(*entries.c["experiment", "user_id", "entered"])
# The lock makes a deletion wait for this batch, and then erase it too.
_LOCK_EXISTING = select(experiments.c.key).with_for_update(read=True, key_share=True)
_UNCOUNTED = entries.c.outcome.is_(None)


class Entry(NamedTuple):
    experiment: int
    user_id: str
    arm: int
    entered: int
    closes: int
    venues: str


def add(connection: Connection, batch: Sequence[Entry]) -> None:
    """Enter users in experiments. A user's earliest answer decides their entry, whichever replica writes first."""
    earliest = {entry[:2]: entry for entry in sorted(batch, key=lambda entry: -entry.entered)}
    for key, user, entered in look_up(connection, _STORED, entries.c.user_id, list({user for _, user in earliest})):
        if (entry := earliest.get((key, user))) and entered <= entry.entered:
            del earliest[key, user]
    if earliest:
        present = set(connection.scalars(_LOCK_EXISTING.where(experiments.c.key.in_({key for key, _ in earliest}))))
        rows = [entry for entry in sorted(earliest.values()) if entry.experiment in present]
        insert_rows(connection, entries, Entry._fields, rows, _keep_earliest)


def has_uncounted(connection: Connection, experiment: StoredExperiment) -> bool:
    return bool(connection.scalar(select(exists(_due(experiment)))))


def count_some(connection: Connection, experiment: StoredExperiment) -> int:
    """Count some of the users whose window has closed, and return how many."""
    ids = connection.scalars(_due(experiment).limit(COUNTED_AT_ONCE).with_for_update(skip_locked=True)).all()
    periods = {
        "before": (entries.c.entered - BEFORE_US, entries.c.entered),
        "outcome": (entries.c.entered, entries.c.closes),
    }
    counts = {name: _count(experiment.goal, *period) for name, period in periods.items()}
    if experiment.holdout:
        listed = holds_key(entries.c.venues, checkins.c.venue_key)
        counts |= {f"listed_{name}": _count("checkin", *period, listed) for name, period in periods.items()}
    chosen = update(entries).where(
        entries.c.experiment == experiment.key, among(is_sqlite(connection), entries.c.user_id)
    )
    connection.execute(chosen.values(counts), {"values": ids})
    return len(ids)


class EntryListener(Listener):
    """Keeps the entries true to the histories that they count."""

    def changed(self, connection: Connection, ids: Sequence[str], since: int) -> None:
        """Clear the counts that may move. Uncounted entries are locked too, so none is counted without the new rows."""
        connection.execute(_clear_counts_statement(is_sqlite(connection)), {"values": list(ids), "since": since})

    def knows(self, connection: Connection, user: str) -> bool:
        return bool(connection.scalar(select(exists().where(entries.c.user_id == user))))

    def merged(self, connection: Connection, guest: str, account: str) -> None:
        """Keep the person in the arm that they entered first, since what came after may be that arm's doing."""
        other = entries.alias()
        earlier = exists().where(
            other.c.experiment == entries.c.experiment,
            other.c.user_id.in_([guest, account]),
            tuple_(other.c.entered, other.c.user_id) < tuple_(entries.c.entered, entries.c.user_id),
        )
        both = entries.c.user_id.in_([guest, account])
        connection.execute(entries.delete().where(both, earlier))
        connection.execute(update(entries).where(both).values(user_id=account, outcome=None))

    def erased(self, connection: Connection, user: str) -> None:
        connection.execute(entries.delete().where(entries.c.user_id == user))


@cache
def _clear_counts_statement(for_sqlite: bool) -> Update:
    """Build the statement that clears counts. It is cached, because every write of a check-in runs it."""
    moved = entries.c.closes >= bindparam("since", type_=BigInteger)
    return update(entries).where(moved, among(for_sqlite, entries.c.user_id)).values(outcome=None)


def _due(experiment: StoredExperiment) -> Any:
    return select(entries.c.user_id).where(
        entries.c.experiment == experiment.key, _UNCOUNTED, entries.c.closes <= now()
    )


def _count(goal: str, start: Any, end: Any, *conditions: ColumnElement[bool]) -> Any:
    """Build a subquery that counts the goal events of an entry's user, after `start` and up to `end`."""
    table = checkins if goal in ("checkin", "first_visit") else events
    query = select(func.count()).select_from(users.join(table))
    query = query.where(users.c.id == entries.c.user_id, table.c.time > start, table.c.time <= end, *conditions)
    if table is events:
        query = query.where(events.c.type == goal)
    if goal == "first_visit":
        earlier = checkins.alias()
        same = [earlier.c[name] == checkins.c[name] for name in ("user_key", "venue_key")]
        query = query.where(~exists().where(*same, earlier.c.time < checkins.c.time))
    return query.correlate(entries).scalar_subquery()


def _keep_earliest(statement: Any) -> Any:
    replaced = {name: statement.excluded[name] for name in ("arm", "entered", "closes", "venues")}
    return statement.on_conflict_do_update(
        index_elements=["experiment", "user_id"],
        set_=replaced | {"outcome": None},
        where=statement.excluded.entered < entries.c.entered,
    )
