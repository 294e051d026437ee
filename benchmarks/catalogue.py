"""Scoring a million simulated venues beside 5,000, and how much of the exact top ten it keeps."""

import statistics
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from unittest import mock

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from benchmarks.rig.world import simulate_world
from ml.arrays import Array, top
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Dataset, Queries, Split
from ml.files.load import load_dataset
from ml.models.plus.model import CaraPlus
from ml.models.served import requests
from ml.serving.artifact import Artifact
from ml.serving.plus import scorer as plus
from ml.serving.registry import load_scorer
from ml.serving.scorer import Candidates, Request, Scorer
from ml.settings import SERVABLE, Run

QUESTIONS = 200


def top_ten(scorer: Scorer, request: Request, new: bool = False) -> Array:
    scored = scorer.score(request, Candidates(scorer.catalogue.active))
    logits = np.where(request.state.has_visited(scored.venues), -np.inf, scored.logits) if new else scored.logits
    return scored.venues[top(logits, 10)]


def run(
    name: str, data: Dataset, artifact: Artifact | None = None, whole_up_to: int = plus.WHOLE_CATALOGUE
) -> list[float]:
    """Print speed and recall, and return the median milliseconds without and with a position."""
    if artifact is None:
        model = CaraPlus(replace(SERVABLE["cara-plus"], epochs=1))
        model.fit(Split.whole(data), Run())
        artifact = model.artifact
    scorers = []
    random = np.random.default_rng(0)
    medians = []
    for limit in (whole_up_to, len(data.venues)):
        with mock.patch.object(plus, "WHOLE_CATALOGUE", limit):
            scorers.append(load_scorer(artifact, Catalogue.of(data.venues)))
    served, exact = scorers
    last_rows = np.sort(random.choice(data.bounds[1:][np.diff(data.bounds) > 1] - 1, QUESTIONS, replace=False))
    asked = list(requests(served, data, Queries.before(data, last_rows)))
    placed = [replace(request, given_position=tuple(random.normal(request.position or 0, 0.01))) for request in asked]
    for label, group in (("no position", asked), ("a position", placed)):
        seconds = []
        for request in group * 3:
            started = time.perf_counter()
            top_ten(served, request)
            seconds.append(time.perf_counter() - started)
        medians.append(statistics.median(seconds) * 1e3)
        kept = [
            np.mean([np.isin(top_ten(exact, each, new), top_ten(served, each, new)) for each in group[:count]])
            for new, count in ((False, None), (True, 50))
        ]
        print(
            f"{name}, {label}: {medians[-1]:.2f} ms, "
            f"keeps {kept[0]:.1%} of the exact top ten ({kept[1]:.1%} with mode=new)"
        )
    return medians


def main(
    venues: int = 1_000_000,
    data: Annotated[
        Path | None, typer.Option(help="Instead, force the shortlist on real check-ins, with --model.")
    ] = None,
    model: Path | None = None,
) -> None:
    with threadpool_limits(1):
        if data and model:
            run(data.name, load_dataset([data]), Artifact.from_bytes(model.read_bytes()), whole_up_to=0)
            return
        small = run("5,000 venues", simulate_world(60_000, 500, 5_000))
        large = run(f"{venues:,} venues", simulate_world(240_000, 2_000, venues))
    print(f"Ratio: {large[0] / small[0]:.2f} with no position, {large[1] / small[1]:.2f} with one")


if __name__ == "__main__":
    typer.run(main)
