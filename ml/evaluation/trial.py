"""One model under one protocol and seed: tune, fit, test, and keep the outcome."""

import hashlib
import json
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ml.datasets.dataset import Split
from ml.evaluation.protocol import Protocol, Sample
from ml.models.base import Recommender
from ml.models.registry import Spec
from ml.settings import Run

FORMAT = 1
Settings = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    samples: dict[str, Sample]
    # By group, with the epoch that validation chose.
    settings: dict[str, Settings]
    seconds: float

    def save(self, path: Path) -> None:
        samples = {
            group: {
                "user": sample.user.tolist(),
                "values": {name: values.tolist() for name, values in sample.values.items()},
                "totals": sample.totals,
            }
            for group, sample in self.samples.items()
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        draft.write_text(
            json.dumps({"format": FORMAT, "samples": samples, "settings": self.settings, "seconds": self.seconds})
        )
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Trial":
        stored = json.loads(path.read_text())
        samples = {
            group: Sample(
                np.array(sample["user"]),
                {name: np.array(values) for name, values in sample["values"].items()},
                sample["totals"],
            )
            for group, sample in stored["samples"].items()
        }
        return cls(samples, stored["settings"], stored["seconds"])


def trial_name(*identity: object) -> str:
    """Name a trial's file by a hash, so that it is reused only for the same data, settings and code."""
    return hashlib.sha256(json.dumps([FORMAT, _code_digest(), *identity]).encode()).hexdigest()[:24] + ".json"


@cache
def _code_digest() -> str:
    return hashlib.sha256(
        b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    ).hexdigest()


def run_trial(protocol: Protocol, spec: Spec, tune: bool, run: Run) -> Trial:
    started = time.monotonic()
    if protocol.asks_for_weeks and spec.entry.has_weeks_part:
        [settings] = spec.candidates(tune=False)
        found = _test(protocol, spec, settings, spec.build(), run)
        found = {group: sample for group, sample in found.items() if len(sample.user)}
        return Trial(found, dict.fromkeys(found, settings), time.monotonic() - started)
    candidates = spec.candidates(tune)
    share = 1 / (len(candidates) + 1)
    best: dict[str, tuple[float, Settings, Recommender]] = {}
    for at, settings in enumerate(candidates):
        step = run.part(at * share, (at + 1) * share)
        model = spec.entry.build(**settings)
        protocol.fit(model, protocol.split, step.part(0, 0.9))
        merits = protocol.validate(model, step.part(0.9, 1)) if len(candidates) > 1 else {"": 0.0}
        for prefix, merit in merits.items():
            if prefix not in best or merit > best[prefix][0]:
                best[prefix] = merit, settings, model

    samples = {}
    used = {}
    tested = {}
    for prefix, (_, settings, model) in best.items():
        if id(model) not in tested:
            tested[id(model)] = _test(protocol, spec, settings, model, run.part(1 - share, 1))
        for group, sample in tested[id(model)].items():
            if group.startswith(prefix) and len(sample.user):
                samples[group] = sample
                used[group] = settings | ({"chosen_epoch": model.epoch} if model.epoch else {})
    return Trial(samples, used, time.monotonic() - started)


def _test(protocol: Protocol, spec: Spec, settings: Settings, model: Recommender, run: Run) -> dict[str, Sample]:
    if protocol.refits(model):
        model = spec.entry.build(**settings | ({"epochs": model.epoch} if model.epoch else {}))
        protocol.fit(model, Split.whole(protocol.split.data), run.part(0, 0.5))
    return protocol.test(model, run.part(0.5, 1))
