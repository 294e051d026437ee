"""What a protocol is: the rows a model may learn from, and the questions that it is then asked."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, ClassVar

import numpy as np

from ml.arrays import Array
from ml.datasets.dataset import TEST, TRAIN, VALIDATION, Dataset, Queries, Split
from ml.errors import DataError
from ml.models.base import Recommender
from ml.settings import Run


@dataclass(frozen=True)
class Sample:
    """One group's results: each target's user and its value under each metric, and figures of the group as a whole."""

    user: Array
    values: dict[str, Array]
    totals: dict[str, float] = field(default_factory=dict)

    def where(self, kept: Array) -> "Sample":
        return Sample(self.user[kept], {name: values[kept] for name, values in self.values.items()})


@dataclass(frozen=True)
class Dates:
    """Where to split, in Unix seconds. With none set, the file's own split is used, or else 80/10/10 by time."""

    validation_from: float | None = None
    test_from: float | None = None
    test_until: float | None = None


class Protocol(ABC):
    name: ClassVar[str]
    tunes_by_default: ClassVar[bool] = False
    asks_for_weeks: ClassVar[bool] = False
    # Holds no test row, so that nothing a model does in training can see one.
    split: Split
    # The protocol's settings and counts, for the report.
    facts: dict[str, Any]

    @abstractmethod
    def validate(self, model: Recommender, run: Run) -> dict[str, float]:
        """Return the scores that tuning maximises. Each applies to the groups whose names start with its key."""

    @abstractmethod
    def test(self, model: Recommender, run: Run) -> dict[str, Sample]: ...

    def fit(self, model: Recommender, split: Split, run: Run) -> None:
        (model.fit_weeks if self.asks_for_weeks else model.fit)(split, run)

    def refits(self, model: Recommender) -> bool:
        """Whether the model learns again, from the validation rows too, before the test."""
        return False


def scores(model: Recommender, data: Dataset, queries: Queries, run: Run) -> Iterator[Array]:
    return reported(model.score(data, queries), len(queries), run)


def reported(vectors: Iterator[Array], count: int, run: Run) -> Iterator[Array]:
    for done, vector in enumerate(vectors):
        if done % 64 == 0:
            run.progress(done / count, "ranking")
        yield vector


def time_split(data: Dataset, dates: Dates) -> Array:
    """Assign each row to TRAIN, VALIDATION or TEST. Rows after the test period get a number past TEST."""
    if data.split is not None and dates == Dates():
        part = data.split
        if ((np.diff(part) < 0) & ~data.opens_history[1:]).any():
            raise DataError(
                "the split column puts a user's check-in in an earlier part than one before it: "
                "split by time, or pass --test-from"
            )
    else:
        time = np.sort(data.time[data.time < (dates.test_until or np.inf)])
        test_from = dates.test_from or _at_share(time, 0.9)
        validation_from = dates.validation_from or _at_share(time[time < test_from], 8 / 9)
        bounds = [validation_from, test_from, dates.test_until or np.inf]
        if bounds != sorted(bounds):
            raise DataError("the dates must be in order: --validation-from, --test-from, --test-until")
        part = np.searchsorted(bounds, data.time, "right")
    for number, name in ((TRAIN, "training"), (VALIDATION, "validation"), (TEST, "test")):
        if not (part == number).any():
            span = f"the check-ins run from {day(data.time.min())} to {day(data.time.max())}"
            raise DataError(f"the {name} split is empty: {span}, so set --validation-from and --test-from within that")
    return part


def _at_share(time: Array, share: float) -> float:
    return float(time[int(len(time) * share)]) if len(time) else 0.0


def day(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}"


def split_facts(data: Dataset, part: Array) -> dict[str, str]:
    times = {name: data.time[part == number] for number, name in enumerate(("training", "validation", "test"))}
    return {name: f"{len(time):,} check-ins, {day(time.min())} to {day(time.max())}" for name, time in times.items()}
