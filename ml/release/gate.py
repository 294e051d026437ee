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
from ml.evaluation.next_venue import rank_targets
from ml.evaluation.protocol import Sample, scores
from ml.models.base import Recommender
from ml.models.served import Fallback, score_artifact
from ml.release.significance import CHECKINS, WeeksResult, checkins_objection, measure_weeks, weeks_objections
from ml.serving.artifact import Artifact
from ml.settings import Run

# The most held-out check-ins that are ranked. Each costs a score for the whole catalogue.
JUDGED = 3_000
# The final weights are only checked for damage, which shows on fewer.
JUDGED_AGAIN = 1_000
# The most users who are given a list for the coming weeks.
JUDGED_USERS = 200
# With fewer held-out check-ins than this newer than the live version, comparing with it would be noise.
FEWEST_FOR_LIVE = 50


class Gate:
    """Collects a new model's metrics, and the objections to activating it.

    It measures on the users of the first round (see `Shards`). The baselines count everyone, as the model did.
    """

    def __init__(self, split: Split) -> None:
        self.whole = split
        self.split = Shards(split).read(0)
        self.rows = self.split.sample_validation(JUDGED)
        self.metrics: dict[str, Any] = {}
        self.objections: list[str] = []
        self._weeks: tuple[Array, dict[str, WeeksResult]] | None = None

    def judge(self, model: Recommender, run: Run) -> None:
        """Compare the model with the baselines. Call this before it has learnt from the held-out rows."""
        data = self.split.data
        queries = Queries.before(data, self.rows)
        self._judged, new = rank_targets(scores(model, data, queries, run), data, self.rows)
        fallback = Fallback()
        fallback.fit(self.whole, run)
        visitors = fallback.popularity.visitors(np.arange(len(data.venues))).astype(float)
        starter, starter_new = rank_targets(fallback.score(data, queries), data, self.rows)
        baselines = {
            "fallback": starter,
            "popularity": self._rank(repeat(visitors, len(queries)), self.rows),
        }
        self.metrics |= _means(self._judged)
        self.metrics["held_out"] = len(self.rows)
        self.metrics["baselines"] = {name: _means(sample) for name, sample in baselines.items()}
        self._compare(self._judged, starter, "the starter")
        # Returns are most of the check-ins, and would hide a loss in the lists of new places.
        if len(new.user):
            self.metrics["new_acc@10"] = _means(new)["acc@10"]
            self._compare(new, starter_new, "the starter", "held-out first visits")

    def judge_against_live(self, model: Recommender, live: Artifact, run: Run) -> None:
        """Compare the model with the live version, on the held-out check-ins that neither has learnt from."""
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
        """Check the weights that will be served. They have learnt from these rows, so a worse result means damage."""
        data = self.split.data
        again = sample_rows(np.arange(len(self.rows)), JUDGED_AGAIN)
        rows = self.rows[again]
        ours = self._rank(score_artifact(final, data, Queries.before(data, rows)), rows)
        rival = "its own weights before the final learning on all check-ins"
        self._compare(ours, self._judged.where(again), rival)
        if self._weeks and final.weeks_features:
            future, before = self._weeks
            self.objections += weeks_objections(self._measure_weeks(final, future, run), before, rival)

    def judge_weeks(self, artifact: Artifact, future: Array, run: Run) -> bool:
        """Return whether the coming-weeks part is no worse than the starter, on `future` rows that it has not seen."""
        starter = Fallback()
        shards = Shards(replace(self.whole, held_out=future))
        starter.fit(shards.split, run)
        future = shards.read(0).held_out
        ours = self._measure_weeks(artifact, future, run)
        theirs = measure_weeks(starter.score_weeks, self.split.data, future, run, JUDGED_USERS)
        self._weeks = future, ours
        self.metrics["weeks"] = {
            group: {
                "users": len(result.by_user.user),
                "ndcg@10": _means(result.by_user)["ndcg@10"],
                "counting": _means(theirs[group].by_user)["ndcg@10"],
            }
            for group, result in ours.items()
        }
        if objection := next(weeks_objections(ours, theirs, "the starter"), None):
            self.metrics["weeks_objection"] = objection
        return objection is None

    def judge_weeks_against_live(self, artifact: Artifact, live: Artifact, run: Run) -> None:
        """Compare the two versions' lists for the coming weeks, on check-ins that neither has learnt from."""
        data = self.split.data
        newer = self.split.held_out & live.is_newer(data.time)
        if live.weeks_features and newer.sum() >= FEWEST_FOR_LIVE:
            future = data.time >= data.time[newer].min()
            ours = self._measure_weeks(artifact, future, run)
            theirs = self._measure_weeks(live, future, run)
            self.objections += weeks_objections(ours, theirs, "the live version")

    def _measure_weeks(self, artifact: Artifact, future: Array, run: Run) -> dict[str, WeeksResult]:
        return measure_weeks(partial(score_artifact, artifact), self.split.data, future, run, JUDGED_USERS)

    def _rank(self, vectors: Iterable[Array], rows: Array) -> Sample:
        return rank_targets(vectors, self.split.data, rows)[0]

    def _compare(self, ours: Sample, theirs: Sample, rival: str, cases: str = CHECKINS) -> None:
        if objection := checkins_objection(ours, theirs, rival, cases):
            self.objections.append(objection)


def _means(sample: Sample) -> dict[str, float]:
    return {name: round(float(values.mean()), 4) for name, values in sample.values.items()}
