"""The database as a `Dataset`, streamed into arrays."""

from collections import defaultdict

import numpy as np
from sqlalchemy import Connection, select

from app.db.tables import checkins, events, users
from app.edition import Edition, catch_up
from app.state.store import VISIT_COLUMNS, as_visits
from ml.data.dataset import VISIT, Dataset, Venues
from ml.data.vocabulary import Vocabulary
from ml.serving.preferences import Event

FETCH_ROWS = 20_000
# Ten numbers are learnt from them.
LATEST_EVENTS = 500_000


def read_dataset(connection: Connection) -> Dataset:
    """Run it in a snapshot. Users are named by their surrogate keys."""
    catalogue = catch_up(connection, Edition()).catalogue
    # By id, so that the same data and seed give the same model whatever keys were drawn.
    keys = np.fromiter(
        connection.scalars(select(users.c.key).order_by(users.c.id).execution_options(yield_per=FETCH_ROWS)), np.int64
    )
    visits = [np.empty(0, VISIT)]
    owners = [np.empty((0, 2), np.int64)]
    query = select(*VISIT_COLUMNS, checkins.c.user_key, checkins.c.arrival).execution_options(yield_per=FETCH_ROWS)
    for rows in connection.execute(query).partitions():
        visits.append(as_visits(rows))
        owners.append(np.array([row[-2:] for row in rows], np.int64))

    all_visits = np.concatenate(visits)
    (user_key, arrival) = np.concatenate(owners).T
    by_key = np.argsort(keys)
    user = by_key[np.searchsorted(keys, user_key, sorter=by_key)]
    first_categories = [names[0] if names else None for names in catalogue.categories_at(np.arange(len(catalogue)))]
    venues = Venues.of(catalogue.ids.tolist(), catalogue.lat, catalogue.lon, first_categories, catalogue.zone.tolist())
    data = Dataset(Vocabulary(map(str, keys.tolist())), venues, user, all_visits)
    return data.select(np.lexsort((arrival, all_visits["time"], user)))


def read_for_training(connection: Connection) -> tuple[Dataset, dict[int, list[Event]]]:
    """With the latest events, by the index of their user. Run it in a snapshot."""
    data = read_dataset(connection)
    latest = select(*events.c["user_key", "venue_key", "type", "time", "value"]).order_by(events.c.arrival.desc())
    by_user = defaultdict(list)
    for key, venue, type_, time, value in reversed(connection.execute(latest.limit(LATEST_EVENTS)).all()):
        by_user[data.users.index(str(key))].append(Event(venue, type_, time / 1e6, value))
    return data, {user: sorted(own, key=lambda event: event.time) for user, own in by_user.items()}
