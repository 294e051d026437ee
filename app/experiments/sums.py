"""Adding up an experiment's counts in the database, in one pass."""

from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Double, case, cast, func, literal_column, select

from app.api.fields import microseconds
from app.db.tables import entries, now
from app.experiments.schemas import StoredExperiment
from ml.arrays import Array
from ml.evaluation.lift import Sums

POINTS = 60


class Totals(NamedTuple):
    # This counts each arm's users, including those whose window is still open.
    entered: list[int]
    # `times` holds the end of each step in which a window closed. `goal` holds the sums up to each of those times, with
    # the shape (steps, arms, the fields of `Sums`).
    times: list[int]
    goal: Array
    # These are the sums of visits to listed venues, with the shape (arms, the fields of `Sums`).
    listed: Array

    def latest(self) -> list[Sums]:
        return as_sums(self.goal[-1]) if self.times else [Sums()] * len(self.entered)


def as_sums(arms: Array) -> list[Sums]:
    return [Sums(*arm) for arm in arms.tolist()]


def add_up(connection: Connection, experiment: StoredExperiment) -> Totals:
    first = microseconds(experiment.started.timestamp()) + experiment.window
    last = min(now(), microseconds(experiment.stopped.timestamp()) + experiment.window) if experiment.stopped else now()
    length = max(last - first, 0) // POINTS + 1
    step = case((entries.c.outcome.is_not(None), (entries.c.closes - first) // length)).label("step")
    figures = [func.count(), *_sums("")]
    if experiment.holdout:
        figures += [func.count(), *_sums("listed_")]
    query = select(step, entries.c.arm, *figures).where(entries.c.experiment == experiment.key)

    size = len(Sums._fields)
    entered = [0] * len(experiment.arm_names)
    sums = np.zeros((POINTS, len(entered), 2 * size))
    for at, arm, *values in connection.execute(query.group_by(literal_column("step"), entries.c.arm)):
        entered[arm] += values[0]
        if at is not None:
            # The step is clamped, because replicas' clocks differ a little.
            sums[min(max(at, 0), POINTS - 1), arm, : len(values)] += [value or 0 for value in values]
    steps = np.flatnonzero(sums[:, :, 0].any(1))
    times = [first + (at + 1) * length for at in steps.tolist()]
    return Totals(entered, times, sums.cumsum(0)[steps, :, :size], sums.sum(0)[:, size:])


def _sums(prefix: str) -> list[Any]:
    before, outcome = (cast(entries.c[prefix + name], Double) for name in ("before", "outcome"))
    return [func.sum(each) for each in (before, outcome, before * before, outcome * outcome, before * outcome)]
