"""`next`: what the service does. Weights are frozen, states follow each check-in, and every venue is ranked."""

from collections.abc import Iterable, Sequence

import numpy as np

from ml.arrays import Array
from ml.datasets.dataset import TEST, TRAIN, VALIDATION, Dataset, Queries, Split
from ml.errors import DataError
from ml.evaluation.metrics import Ranks, rank_counts
from ml.evaluation.protocol import Dates, Protocol, Sample, scores, split_facts, time_split
from ml.models.base import Recommender
from ml.places.clock import MINUTE
from ml.settings import Run

THIN_HISTORY = 10
VALIDATION_TARGETS = 3_000


class NextVenue(Protocol):
    name = "next"

    def __init__(
        self, data: Dataset, dates: Dates, early_minutes: Sequence[int] = (), on_validation: bool = False
    ) -> None:
        part = time_split(data, dates)
        is_target = ~data.opens_history if data.scored is None else data.scored
        before_test = part <= VALIDATION
        held_out = part[before_test] == VALIDATION
        self.split = Split(data.select(before_test), held_out, np.flatnonzero(held_out))
        self.data = data
        self.early_minutes = early_minutes
        self.targets = np.flatnonzero(is_target & (part == (VALIDATION if on_validation else TEST)))
        if not len(self.targets):
            raise DataError("the split has no targets: it needs a scored check-in that is not its user's first")
        self.seen_user, self.seen_venue = (
            np.isin(column[self.targets], column[part == TRAIN]) for column in (data.user, data.venue)
        )
        self.facts = {
            **split_facts(data, part),
            "targets": f"{len(self.targets):,} in the {'validation' if on_validation else 'test'} split",
            "targets at venues unseen in training": int((~self.seen_venue).sum()),
            "minutes early": list(early_minutes),
        }

    def validate(self, model: Recommender, run: Run) -> dict[str, float]:
        data = self.split.data
        rows = self.split.sample_validation(VALIDATION_TARGETS)
        everything, _ = rank_targets(scores(model, data, Queries.before(data, rows), run), data, rows)
        return {"": float(everything.values["ndcg@10"].mean())}

    def test(self, model: Recommender, run: Run) -> dict[str, Sample]:
        data = self.data
        rows = self.targets
        passes = 1 + len(self.early_minutes)
        queries = Queries.before(data, rows)
        everything, new = rank_targets(scores(model, data, queries, run.part(0, 1 / passes)), data, rows)
        groups = {
            "all": everything,
            "revisit": everything.where(~data.first_visit[rows]),
            "new": new,
            "thin-history": everything.where(queries.stop - queries.start < THIN_HISTORY),
            "unseen-user": everything.where(~self.seen_user),
            "unseen-venue": everything.where(~self.seen_venue),
        }
        for done, minutes in enumerate(self.early_minutes, 1):
            # The time stays at or after the previous check-in, or the target would not be the next one.
            time = np.maximum(
                queries.time - minutes * MINUTE, np.where(data.opens_history[rows], 0, data.time[rows - 1])
            )
            vectors = scores(
                model, data, Queries.of(data, queries.user, rows, time), run.part(done / passes, (done + 1) / passes)
            )
            groups[f"{minutes}-minutes-early"] = rank_targets(vectors, data, rows)[0]
        return groups


def rank_targets(vectors: Iterable[Array], data: Dataset, rows: Array) -> tuple[Sample, Sample]:
    """Rank every target among all venues, and each first visit among the venues new to its user."""
    among_all = []
    among_new = []
    for row, vector in zip(rows, vectors, strict=True):
        target = vector[data.venue[row]]
        among_all.append(rank_counts(vector, target))
        if data.first_visit[row]:
            among_new.append(rank_counts(np.delete(vector, data.venue[data.bounds[data.user[row]] : row]), target))
    first_visits = rows[data.first_visit[rows]]
    return _sample(data.user[rows], Ranks.of(among_all)), _sample(data.user[first_visits], Ranks.of(among_new))


def _sample(user: Array, ranks: Ranks) -> Sample:
    return Sample(
        user, {**{f"acc@{k}": ranks.hit(k) for k in (1, 5, 10)}, "ndcg@10": ranks.ndcg(10), "mrr": ranks.reciprocal()}
    )
