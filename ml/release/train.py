"""Training a model for service: hold out the newest check-ins, judge it on them, and then learn from them too."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ml.arrays import Array
from ml.datasets.dataset import Dataset, Split
from ml.datasets.shards import Shards, split_newest, write_mask
from ml.errors import DataError, TrainingError
from ml.models.registry import MODELS
from ml.models.served import Servable
from ml.places.clock import DAY
from ml.release.gate import Gate
from ml.release.signal_weights import Events, learn_signal_weights
from ml.serving.artifact import Artifact
from ml.serving.plus.blend import SHARES, Shares
from ml.settings import Run, TrainingSettings
from ml.training.device import raising_memory_error
from ml.training.processes import current_group

FEWEST_CHECKINS = 10
HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 0.3
# The refit runs for this share of the chosen number of epochs.
REFIT_SHARE = 0.2


@dataclass(frozen=True)
class Release:
    artifact: Artifact
    # Why it should not go live, if there is a reason.
    objection: str | None


def settings_for(name: str, given: Mapping[str, Any]) -> TrainingSettings:
    """Return the model's default settings, overridden by those in `given`. Other keys are ignored."""
    if name not in MODELS:
        raise TrainingError(f"this release cannot train {name!r}: upgrade CARA, or retrain another model")
    values = {setting: given.get(setting, default) for setting, default in MODELS[name].defaults.items()}
    values["without"] = tuple(values["without"])
    return TrainingSettings(**values)


@raising_memory_error()
def train_release(
    data: Dataset,
    name: str,
    settings: TrainingSettings,
    run: Run,
    live: Artifact | None = None,
    events: Events | None = None,
    force: bool = False,
) -> Release:
    """Train a model, put it through the gate, and then train it further on all check-ins.

    In a group of processes the leader calls this, and the others call `help_train`. A coming-weeks part that is worse
    than the starter's is left out unless `force` is set, and the rest of the model is kept.
    """
    with current_group().folder(run.scratch) as folder:
        model, split = _fit(data, name, settings, run, folder)
        return _finish(model, split, _last_weeks(split, folder / "future"), run, live, events, force)


@raising_memory_error()
def help_train(data: Dataset, name: str, settings: TrainingSettings, run: Run) -> None:
    """Train on this process's shards beside the leader, which alone runs the coming-weeks part and the gate."""
    with current_group().folder(run.scratch) as folder:
        model, _ = _fit(data, name, settings, run, folder)
        _refit(model, data, run)


def _fit(data: Dataset, name: str, settings: TrainingSettings, run: Run, folder: Path) -> tuple[Servable, Split]:
    group = current_group()
    # The leader alone reads the data for this, but every process must raise.
    if problem := group.gather(_lack_of_data(data) if group.is_leader else None)[0]:
        raise DataError(problem)
    split = split_newest(data, HELD_OUT_SHARE, folder / "held-out", group)
    model = MODELS[name].build(**vars(settings))
    assert isinstance(model, Servable)
    model.fit(split, run.part(0, 0.6))
    return model, split


def _refit(model: Servable, data: Dataset, run: Run) -> None:
    settings = replace(model.settings, epochs=max(1, round((model.epoch or 1) * REFIT_SHARE)))
    model.learn(Split.whole(data), settings, run.part(0.75, 0.88, "refit"))


def _finish(
    model: Servable, split: Split, future: Array, run: Run, live: Artifact | None, events: Events | None, force: bool
) -> Release:
    data = split.data
    epoch = model.epoch or 1
    without_weeks = model.artifact
    gate = Gate(split)
    gate.judge(model, run.part(0.6, 0.625, "judging"))
    if live:
        gate.judge_against_live(model, live, run.part(0.625, 0.64, "judging"))

    # This comes after those comparisons, because it takes more rows out of the starter's crowd.
    model.add_weeks(data, run.part(0.64, 0.74), held_out=future)
    judging = run.part(0.74, 0.75, "judging")
    keeps_weeks = True
    if model.artifact.weeks_features:
        keeps_weeks = gate.judge_weeks(model.artifact, future, judging.part(0, 0.5)) or force
    if live:
        gate.judge_weeks_against_live(model.artifact if keeps_weeks else without_weeks, live, judging.part(0.5, 1))

    # The tables of a large catalogue are too large to keep beside the next ones.
    del without_weeks, model.artifact
    _refit(model, data, run)
    if keeps_weeks:
        model.add_weeks(data, run.part(0.88, 0.98, "refit"))
    gate.judge_final(model.artifact, run.part(0.98, 1, "judging"))
    signal_weights = learn_signal_weights(model.artifact, data, events, run.part(1, 1)) if events else {}
    counts = {
        "checkins": len(data),
        "users": len(data.users),
        "venues": len(data.venues),
        "epoch": epoch,
        "device": str(model.device),
    }
    metrics = gate.metrics | counts
    if SHARES in model.artifact.weights:
        metrics["starter_shares"] = Shares(*model.artifact.weights[SHARES].tolist())._asdict()
    if signal_weights:
        metrics["event_worth"] = signal_weights
    artifact = replace(model.artifact, metrics=metrics, event_worth=signal_weights)
    return Release(artifact, "; and ".join(gate.objections) or None)


def _last_weeks(split: Split, file: Path) -> Array:
    """Mark the held-out rows, extended to a week where the data can spare one: a weekend alone is no fair test."""
    sample = Shards(split).read(0).data.time
    start = max(sample.max() - 7 * DAY, float(np.quantile(sample, 1 - MOST_HELD_OUT)))
    return write_mask(split.data, lambda row, time: split.held_out[row] | (time > start), file)


def _lack_of_data(data: Dataset) -> str | None:
    """Say why there is too little data to train on, if there is."""
    venues = np.empty(0, np.int64)
    for past in Shards(Split.whole(data)).pasts():
        venues = np.union1d(venues, past.venue)
        if len(data) >= FEWEST_CHECKINS and len(venues) >= 2:
            return None
    return (
        f"training needs at least {FEWEST_CHECKINS} check-ins at 2 or more venues, "
        f"and there are {len(data)} at {len(venues)}: "
        "post or import more check-ins"
    )
