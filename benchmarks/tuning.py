"""An equal search for the CARA paper's models: the same trials for each, judged on `sampled`'s validation rows."""

import json
import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import torch
import typer

from ml.datasets.dataset import Split
from ml.errors import DataError, TrainingError
from ml.evaluation.sampled import Sampled
from ml.evaluation.trial import trial_name
from ml.files.load import load_dataset
from ml.models.pairwise import Pairwise, PairwiseObjective
from ml.models.registry import Spec
from ml.settings import Run
from ml.training.device import start_run

CHOICES = 4
SPACE = {
    "dimensions": (10, 20, 32, 64),
    "learning_rate": (0.005, 0.01, 0.02, 0.04),
    "negatives": (1, 2, 3, 4),
    "weight_decay": (0, 0.03, 0.1, 0.3),
}
# Large batches and little patience keep a fit cheap. Averaged weights keep a noisy epoch from ending it early.
FIXED = "batch_size=2048:epochs=16:patience=2:averaging=1"


@dataclass(frozen=True)
class Outcome:
    ndcg: float
    epoch: int | None
    cpu_seconds: float


def main(
    data: Annotated[list[Path], typer.Argument(help="A folder a set. A model gets one setting for them all.")],
    models: Annotated[str, typer.Option(help="Names between commas.")] = "cara,rnn,stellar,neumf",
    trials: Annotated[int, typer.Option(min=1, help="For each model. A longer list starts with the shorter.")] = 8,
    before: Annotated[
        datetime | None, typer.Option(help="Leave out the check-ins from then on, which another test may need.")
    ] = None,
    keep: Annotated[Path, typer.Option(help="Where finished fits are kept, and reused.")] = Path(".cara-evaluate"),
) -> None:
    splits = {folder: _split(folder, before) for folder in data}
    merits: dict[str, dict[str, float]] = {name: {} for name in models.split(",")}
    # The outer loop is over trials, so that a search that is cut short has still treated the models alike.
    for settings in _draw_trials(trials):
        for name, tried in merits.items():
            label = f"{name}:{settings}:{FIXED}"
            outcomes = {folder: _kept_outcome(label, split, keep) for folder, split in splits.items()}
            tried[label] = fmean(outcome.ndcg for outcome in outcomes.values())
            cells = (
                f"{folder.name} {outcome.ndcg:.4f} (epoch {outcome.epoch}, {outcome.cpu_seconds:.0f} s)"
                for folder, outcome in outcomes.items()
            )
            print(f"{name:<8} {settings:<66} mean {tried[label]:.4f}", *cells, sep="  ", flush=True)
    print(",".join(max(tried, key=tried.__getitem__) for tried in merits.values()))


def _draw_trials(count: int) -> list[str]:
    """Draw settings in Latin hypercubes, so that every four trials use each value once, as random draws would not."""
    random = np.random.default_rng(0)
    trials: list[str] = []
    while len(trials) < count:
        columns = [[f"{name}={values[at]}" for at in random.permutation(CHOICES)] for name, values in SPACE.items()]
        trials.extend(":".join(row) for row in zip(*columns, strict=True))
    return trials[:count]


def _split(folder: Path, before: datetime | None) -> Split:
    """Return the training and validation rows only, so that the search cannot see a test row."""
    data = load_dataset([folder])
    if before:
        data = data.select(np.flatnonzero(data.time < before.replace(tzinfo=UTC).timestamp()))
    split = Sampled(data).split
    if not len(split.validation):
        raise DataError(f"{folder} has no user with enough check-ins to spare one for validation")
    return split


def _kept_outcome(label: str, split: Split, keep: Path) -> Outcome:
    path = keep / trial_name("tuning", split.data.fingerprint(), label)
    if not path.exists():
        outcome = _fit(label, split)
        keep.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(outcome)))
    return Outcome(**json.loads(path.read_text()))


def _fit(label: str, split: Split) -> Outcome:
    started = time.process_time()
    model = Spec.parse(label).build()
    if not isinstance(model, Pairwise):
        raise DataError(f"{label.partition(':')[0]} is not one of the CARA paper's networks")
    try:
        model.fit(split, Run())
    except TrainingError:
        # A trial that diverges is spent, like any other bad one.
        return Outcome(0.0, None, time.process_time() - started)
    return Outcome(_validation_ndcg(model, split), model.epoch, time.process_time() - started)


@torch.no_grad()
def _validation_ndcg(model: Pairwise, split: Split) -> float:
    """Compute the NDCG that chooses the epoch. It scores 101 venues a row, where `Sampled.validate` scores them all."""
    # The run is seeded afresh, so that every fit meets the same negatives.
    device = start_run(Run())
    objective = PairwiseObjective(model.network, split, model.settings, device)
    return objective.validate() or 0.0


if __name__ == "__main__":
    typer.run(main)
