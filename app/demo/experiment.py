"""The demo's finished experiment. Its users and their counts are simulated, with lifts that were planted."""

import numpy as np
from sqlalchemy import Connection

from app.db.bulk import insert_rows
from app.db.tables import DAY_US, entries, now
from app.experiments import store
from app.experiments.entries import COUNTS, DAYS_BEFORE, Entry
from app.experiments.schemas import NewExperiment, Variant
from ml.simulation.outcomes import simulate_counts

DESIGN = NewExperiment(
    name="simulated-users",
    surface="outing",
    holdout=0.2,
    variants=[Variant(name="as-it-is"), Variant(name="more-variety", parameters={"diversity": 0.5})],
)
USERS = 30_000
DAYS = 21
# Each arm has a planted lift, and a share of visits that go to the venues in a user's first list.
LIFTS = np.array([0, 0.12, -0.1])
LISTED = np.array([0.35, 0.3, 0.28])


def store_simulated_experiment(connection: Connection) -> None:
    """Store the demo's experiment, unless the installation already has one."""
    if store.newest_first(connection):
        return
    random = np.random.default_rng(0)
    stopped = now() - DESIGN.window
    started = stopped - DAYS * DAY_US
    experiment = store.add(connection, DESIGN, started)
    store.stop(connection, experiment, None, stopped)

    arm = random.choice(len(LIFTS), USERS, p=DESIGN.shares)
    entered = random.integers(started, stopped, USERS)
    before, outcome = simulate_counts(random, LIFTS[arm], DAYS_BEFORE, DESIGN.window_hours / 24)
    counts = np.stack([before, outcome, random.binomial(before, LISTED[-1]), random.binomial(outcome, LISTED[arm])], 1)
    rows = [
        (*Entry(experiment.key, f"simulated-{at}", own_arm, time, time + DESIGN.window, ",,"), *own_counts)
        for at, (own_arm, time, own_counts) in enumerate(
            zip(arm.tolist(), entered.tolist(), counts.tolist(), strict=True)
        )
    ]
    insert_rows(connection, entries, (*Entry._fields, *COUNTS), rows)
