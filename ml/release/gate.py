"""The gate: a new model is measured on held-out check-ins, and held back if it is significantly worse than a rival."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from ml.arrays import Array
from ml.datasets.dataset import Queries, Split, sample_rows
from ml.datasets.shards import Shards
from ml.evaluation import temporal
from ml.evaluation.next_venue import rank_targets
from ml.evaluation.protocol import Sample, scores
from ml.evaluation.statistics import paired_p_value
from ml.models.base import Recommender
from ml.models.served import Fallback, score_artifact
from ml.serving.artifact import Artifact
from ml.settings import Run

JUDGED = 3_000
# The final weights are only checked for damage, which shows on fewer.
JUDGED_AGAIN = 1_000
JUDGED_USERS = 200
# With fewer held-out check-ins than this newer than the live version, comparing with it would be noise.
FEWEST_FOR_LIVE = 50
SIGNIFICANCE = 0.05
_WEEKS = "users' {} venues of the coming weeks"


class Gate:
    """It asks about the users of the first round. The baselines count everyone, as the model did."""

    def __init__(self, split: Split) -> None:
        self.whole = split
        self.split = Shards(split).read(0)
        self.rows = self.split.sample_validation(JUDGED)
        self.metrics: dict[str, Any] = {}
        self.objections: list[str] = []
        self._weeks: tuple[Array, dict[str, Sample]] | None = None

    def judge(self, model: Recommender, run: Run) -> None:
        """Before the model has learnt from the held-out rows: against the baselines."""
        data = self.split.data
        queries = Queries.before(data, self.rows)
        self._judged, new = rank_targets(scores(model, data, queries, run), data, self.rows)
        fallback = Fallback()
        fallback.fit(self.whole, run)
        visitors = fallback.popularity.visitors(np.arange(len(data.venues))).astype(float)
        baselines = {
            "fallback": self._rank(fallback.score(data, queries), self.rows),
            "popularity": self._rank(repeat(visitors, len(queries)), self.rows),
        }
        self.metrics |= _means(self._judged)
        self.metrics["held_out"] = len(self.rows)
        self.metrics["baselines"] = {name: _means(sample) for name, sample in baselines.items()}
        if len(new.user):
            self.metrics["new_acc@10"] = _means(new)["acc@10"]
        self._compare(self._judged, baselines["fallback"], "the fallback")

    def judge_against_live(self, model: Recommender, live: Artifact, run: Run) -> None:
        """On the held-out check-ins that the live version has not learnt from either."""
        data = self.split.data
        held_out = self.split.validation
        rows = sample_rows(held_out[live.is_newer(data.time[held_out])], JUDGED)
        if len(rows) < FEWEST_FOR_LIVE:
            return
        queries = Queries.before(data, rows)
        same = np.array_equal(rows, self.rows)
        ours = self._judged if same else self._rank(scores(model, data, queries, run), rows)
        theirs = self._rank(score_artifact(live, data, queries), rows)
        self.metrics["against_live"] = {"held_out": len(rows), "live": _means(theirs), "new": _means(ours)}
        self._compare(ours, theirs, "the live version")

    def judge_final(self, final: Artifact, run: Run) -> None:
        """The weights that will be served. They have learnt from these rows, so doing worse on them is damage."""
        data = self.split.data
        again = sample_rows(np.arange(len(self.rows)), JUDGED_AGAIN)
        rows = self.rows[again]
        ours = self._rank(score_artifact(final, data, Queries.before(data, rows)), rows)
        rival = "its own weights before the final learning on all check-ins"
        self._compare(ours, self._judged.where(again), rival)
        if self._weeks and final.weeks_features:
            future, before = self._weeks
            self._compare_weeks(self._judge_weeks(final, future, run), before, rival)

    def judge_weeks(self, artifact: Artifact, future: Array, run: Run) -> bool:
        """One list a user at the start of the future, which the part has not seen. Whether it matches counting."""
        data = self.split.data
        counting = Fallback()
        shards = Shards(replace(self.whole, held_out=future))
        counting.fit(shards.split, run)
        future = shards.read(0).held_out
        ours = self._judge_weeks(artifact, future, run)
        theirs = temporal.judge(counting.score_weeks, data, future, 10, run, JUDGED_USERS)
        self._weeks = future, ours
        self.metrics["weeks"] = {
            group: {
                "users": len(sample.user),
                "ndcg@10": _means(sample)["ndcg@10"],
                "counting": _means(theirs[group])["ndcg@10"],
            }
            for group, sample in ours.items()
        }
        faults = [_worse(sample, theirs[group], "counting", _WEEKS.format(group)) for group, sample in ours.items()]
        if fault := next(filter(None, faults), None):
            self.metrics["weeks_objection"] = fault
        return fault is None

    def judge_weeks_against_live(self, artifact: Artifact, live: Artifact, run: Run) -> None:
        data = self.split.data
        newer = self.split.held_out & live.is_newer(data.time)
        if live.weeks_features and newer.sum() >= FEWEST_FOR_LIVE:
            future = data.time >= data.time[newer].min()
            ours, theirs = (self._judge_weeks(each, future, run) for each in (artifact, live))
            self._compare_weeks(ours, theirs, "the live version")

    def _judge_weeks(self, artifact: Artifact, future: Array, run: Run) -> dict[str, Sample]:
        return temporal.judge(partial(score_artifact, artifact), self.split.data, future, 10, run, JUDGED_USERS)

    def _compare_weeks(self, ours: dict[str, Sample], theirs: dict[str, Sample], rival: str) -> None:
        for group, sample in ours.items():
            self._compare(sample, theirs[group], rival, _WEEKS.format(group))

    def _rank(self, vectors: Iterable[Array], rows: Array) -> Sample:
        return rank_targets(vectors, self.split.data, rows)[0]

    def _compare(self, ours: Sample, theirs: Sample, rival: str, cases: str = "held-out check-ins") -> None:
        if fault := _worse(ours, theirs, rival, cases):
            self.objections.append(fault)


def _worse(ours: Sample, theirs: Sample, rival: str, cases: str) -> str | None:
    own = ours.values["ndcg@10"]
    other = theirs.values["ndcg@10"]
    if own.mean() < other.mean() and (p_value := paired_p_value(own, other, ours.user) / 2) < SIGNIFICANCE:
        return (
            f"its NDCG@10 of {own.mean():.3f} is worse than the {other.mean():.3f} of "
            f"{rival} on {len(own):,} {cases} (p = {p_value:.2g})"
        )
    return None


def _means(sample: Sample) -> dict[str, float]:
    return {name: round(float(values.mean()), 4) for name, values in sample.values.items()}
