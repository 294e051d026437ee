"""Several models side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ml.datasets.dataset import Dataset
from ml.evaluation.protocol import Protocol, Sample, day
from ml.evaluation.sampled import CURVE
from ml.evaluation.statistics import SIGNIFICANCE, TIE, Mean, mark, paired_p_value
from ml.evaluation.trial import Trial, run_trial, trial_name
from ml.models.descriptions import describe_model
from ml.models.registry import Spec
from ml.settings import Run

FORMAT = 1
Report = dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    data: Dataset
    protocol: Protocol
    specs: Sequence[Spec]
    seeds: int
    tune: bool
    # Where finished trials are kept, so that an interrupted run goes on where it stopped.
    folder: Path

    def run(self, run: Run) -> Iterator[Report]:
        """Run the trials, and yield the report so far after each model."""
        fingerprint = self.data.fingerprint()
        done: dict[str, list[Trial]] = {}
        for at, spec in enumerate(self.specs):
            done[spec.label] = []
            for seed in range(self.seeds):
                start = (at + seed / self.seeds) / len(self.specs)
                share = 1 / len(self.specs) / self.seeds
                path = self.path(fingerprint, spec, seed)
                if not path.exists():
                    part = Run(seed, run.device, run.part(start, start + share, spec.label).progress)
                    run_trial(self.protocol, spec, self.tune, part).save(path)
                done[spec.label].append(Trial.load(path))
            yield self._report(fingerprint, done)

    def path(self, fingerprint: str, spec: Spec, seed: int) -> Path:
        return self.folder / trial_name(
            fingerprint, self.protocol.name, self.protocol.facts, spec.label, spec.candidates(self.tune), seed
        )

    def discard_trials(self) -> None:
        fingerprint = self.data.fingerprint()
        for spec in self.specs:
            for seed in range(self.seeds):
                self.path(fingerprint, spec, seed).unlink(missing_ok=True)
        if not any(self.folder.iterdir()):
            self.folder.rmdir()

    def _report(self, fingerprint: str, trials: Mapping[str, Sequence[Trial]]) -> Report:
        skylines = {spec.label for spec in self.specs if spec.entry.skyline}
        rows = [row for group in next(iter(trials.values()))[0].samples for row in _group_rows(group, trials, skylines)]
        data = self.data
        return {
            "format": FORMAT,
            "complete": len(trials) == len(self.specs),
            "data": {
                "fingerprint": fingerprint,
                "check-ins": len(data),
                "users": len(data.users),
                "venues": len(data.venues),
                "period": f"{day(data.time.min())} to {day(data.time.max())}",
            },
            "models": {label: describe_model(label) for label in trials},
            "protocol": self.protocol.name,
            "settings": {**self.protocol.facts, "seeds": self.seeds, "tuned": self.tune, "torch": version("torch")},
            "results": [row for row in rows if not row["group"].startswith(CURVE)],
            "curves": [
                row | {"group": row["group"].removeprefix(CURVE)} for row in rows if row["group"].startswith(CURVE)
            ],
        }


def _group_rows(group: str, trials: Mapping[str, Sequence[Trial]], skylines: set[str]) -> Iterator[dict[str, Any]]:
    samples = {model: _over_seeds([trial.samples[group] for trial in seeds]) for model, seeds in trials.items()}
    rivals = [model for model in samples if model not in skylines]
    metrics = next(iter(samples.values())).values
    best = {metric: max(rivals, key=lambda model: samples[model].values[metric].mean()) for metric in metrics if rivals}
    # By model and metric, for every rival but the highest.
    differences: dict[str, dict[str, float]] = {model: {} for model in samples}
    p_values: dict[str, dict[str, float]] = {model: {} for model in samples}
    for model, (metric, highest) in product(rivals, best.items()):
        if model != highest:
            own = samples[model].values[metric]
            other = samples[highest].values[metric]
            differences[model][metric] = float((own - other).mean())
            p_values[model][metric] = paired_p_value(own, other, samples[model].user)
    tied = {metric for own in differences.values() for metric, difference in own.items() if abs(difference) < TIE}
    unsure = {metric for own in p_values.values() for metric, p_value in own.items() if p_value >= SIGNIFICANCE}
    for model, sample in samples.items():
        means = {metric: Mean.of(values, sample.user) for metric, values in sample.values.items()}
        best_at = [metric for metric, highest in best.items() if highest == model and metric not in tied]
        yield {
            "model": model,
            "group": group,
            "metrics": {metric: mean.value for metric, mean in means.items()} | sample.totals,
            "intervals": {metric: mean.interval() for metric, mean in means.items()},
            "differences": differences[model],
            "p_values": p_values[model],
            "marks": {metric: mark(p_value) for metric, p_value in p_values[model].items()},
            "best_at": best_at,
            "wins_at": [metric for metric in best_at if metric not in unsure and len(rivals) > 1],
            "by_seed": {
                metric: [float(trial.samples[group].values[metric].mean()) for trial in trials[model]]
                for metric in means
            },
            "targets": len(sample.user),
            "users": len(np.unique(sample.user)),
            "skyline": model in skylines,
            "settings": [trial.settings[group] for trial in trials[model]],
            "seconds": round(sum(trial.seconds for trial in trials[model]) / len(trials[model]), 1),
        }


def _over_seeds(samples: Sequence[Sample]) -> Sample:
    first = samples[0]
    values = {metric: np.mean([sample.values[metric] for sample in samples], axis=0) for metric in first.values}
    return Sample(
        first.user, values, {name: float(np.mean([sample.totals[name] for sample in samples])) for name in first.totals}
    )


def by_group(rows: Sequence[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        groups.setdefault(row["group"], []).append(row)
    return groups
