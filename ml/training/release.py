"""Training a model for service: hold out the newest check-ins, judge it on them, and then learn from them too."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ml.arrays import Array
from ml.data.dataset import Dataset, Queries, Split
from ml.errors import DataError
from ml.evaluation.next_venue import rank_targets
from ml.evaluation.protocol import Sample, scores
from ml.evaluation.statistics import paired_p_value
from ml.models.base import Recommender
from ml.models.cara import Cara
from ml.models.counting import Pop
from ml.models.plus.model import CaraPlus
from ml.models.served import Fallback, score_artifact
from ml.serving.artifact import Artifact
from ml.settings import Run, TrainingSettings

FEWEST_CHECKINS = 10
HELD_OUT_SHARE = 0.1
JUDGED = 3_000
# With fewer held-out check-ins than this newer than the live version, comparing with it would be noise.
FEWEST_FOR_LIVE = 50
SIGNIFICANCE = 0.05
# The refit runs for this share of the chosen number of epochs.
REFIT_SHARE = 0.2


@dataclass(frozen=True)
class Release:
    artifact: Artifact
    # Why it should not go live, if there is a reason.
    objection: str | None


def train_release(
    data: Dataset, name: str, settings: TrainingSettings, run: Run, live: Artifact | None = None
) -> Release:
    _require_enough(data)
    split = Split.newest(data, HELD_OUT_SHARE)
    model = Cara(settings) if name == "cara" else CaraPlus(settings)
    model.fit(split, run.part(0, 0.75))
    epoch = model.epoch or 1
    metrics, objection = judge(model, split, live, run.part(0.75, 0.8, "judging"))
    model.learn(
        Split.whole(data), replace(settings, epochs=max(1, round(epoch * REFIT_SHARE))), run.part(0.8, 1, "refit")
    )
    counts = {
        "checkins": len(data),
        "users": len(data.users),
        "venues": len(data.venues),
        "epoch": epoch,
        "device": str(model.device),
    }
    return Release(replace(model.artifact, metrics=metrics | counts), objection)


def _require_enough(data: Dataset) -> None:
    venues = len(np.unique(data.venue))
    if len(data) < FEWEST_CHECKINS or venues < 2:
        raise DataError(
            f"training needs at least {FEWEST_CHECKINS} check-ins at 2 or more venues, "
            f"and there are {len(data)} at {venues}: "
            "post or import more check-ins"
        )


def judge(model: Recommender, split: Split, live: Artifact | None, run: Run) -> tuple[dict[str, Any], str | None]:
    """Metrics on the held-out rows beside the baselines', and why the model should not go live, if it should not."""
    data = split.data
    rows = split.sample_checks(JUDGED)
    queries = Queries.before(data, rows)
    ours, new = rank_targets(scores(model, data, queries, run), data, rows)
    baselines: dict[str, Sample] = {}
    for name, baseline in (("fallback", Fallback()), ("popularity", Pop())):
        baseline.fit(split, run)
        baselines[name] = rank_targets(baseline.score(data, queries), data, rows)[0]
    metrics: dict[str, Any] = {
        **_means(ours),
        "held_out": len(rows),
        "baselines": {name: _means(sample) for name, sample in baselines.items()},
    }
    if len(new.user):
        metrics["new_acc@10"] = _means(new)["acc@10"]
    objections = list(_objection(ours, baselines["fallback"], "the fallback"))

    if live and (unseen := data.time[rows] > live.trained_until).sum() >= FEWEST_FOR_LIVE:
        theirs = rank_targets(score_artifact(live, data, queries[unseen]), data, rows[unseen])[0]
        metrics["against_live"] = {
            "held_out": len(theirs.user),
            "live": _means(theirs),
            "new": _means(ours.where(unseen)),
        }
        objections += _objection(ours.where(unseen), theirs, "the live version")
    return metrics, "; and ".join(objections) or None


def _objection(ours: Sample, theirs: Sample, rival: str) -> Iterator[str]:
    own: Array = ours.values["ndcg@10"]
    other: Array = theirs.values["ndcg@10"]
    if own.mean() < other.mean() and (p_value := paired_p_value(own, other, ours.user) / 2) < SIGNIFICANCE:
        yield (
            f"its NDCG@10 of {own.mean():.3f} is worse than the {other.mean():.3f} of "
            f"{rival} on {len(own):,} held-out check-ins (p = {p_value:.2g})"
        )


def _means(sample: Sample) -> dict[str, float]:
    return {name: round(float(values.mean()), 4) for name, values in sample.values.items()}
