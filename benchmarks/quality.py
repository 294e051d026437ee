"""What `cara evaluate` does not show, on the test split: calibration, itineraries, and implicit's ALS."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse, special
from threadpoolctl import threadpool_limits

from benchmarks.rig.trained import trained_on
from ml.arrays import Array, top
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Dataset, Queries, Split
from ml.evaluation.metrics import list_metrics
from ml.evaluation.next_venue import NextVenue
from ml.evaluation.protocol import Dates
from ml.evaluation.statistics import paired_p_value
from ml.files.load import load_dataset
from ml.models.base import Recommender
from ml.models.counting import visit_counts
from ml.models.served import requests, score_artifact
from ml.places.clock import HOUR
from ml.places.geo import haversine_km
from ml.recommend.itinerary.planner import USUAL_TRAVEL_S, plan
from ml.recommend.order import Ordering
from ml.recommend.select import Filters
from ml.serving.artifact import Artifact
from ml.serving.registry import load_scorer
from ml.serving.scorer import Candidates
from ml.settings import Run

BINS = (0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.01)
STOPS = 5
OUTING_S = 12 * HOUR
OUTINGS = 400


def reliability(name: str, predicted: Array, happened: Array) -> None:
    bin_ = np.digitize(predicted, BINS)
    error = sum(abs((predicted - happened)[bin_ == at].sum()) for at in np.unique(bin_)) / len(predicted)
    print(
        f"{name}: predicted {predicted.mean():.3f}, observed {happened.mean():.3f}, "
        f"expected calibration error {error:.3f}"
    )
    for at in np.unique(bin_):
        print(
            f"  from {BINS[at - 1]:.2f}: predicted {predicted[bin_ == at].mean():.3f}, "
            f"observed {happened[bin_ == at].mean():.3f}, n = {(bin_ == at).sum():,}"
        )


def calibration(artifact: Artifact, data: Dataset, rows: Array) -> None:
    listed = []
    hits = []
    exploring = []
    for row, vector in zip(rows, score_artifact(artifact, data, Queries.before(data, rows)), strict=True):
        probability = special.softmax(vector)
        best = top(probability, 10)
        listed.append(probability[best])
        hits.append(best == data.venue[row])
        exploring.append(1 - probability[np.unique(data.venue[data.bounds[data.user[row]] : row])].sum())
    reliability("score, first item", np.array(listed)[:, 0], np.array(hits)[:, 0])
    reliability("score, top ten", np.ravel(listed), np.ravel(hits))
    reliability("a first visit", np.array(exploring).clip(0), data.first_visit[rows])


def find_outings(data: Dataset, rows: Array) -> dict[int, list[int]]:
    """Map the first row of each outing to its venues.

    An outing is three or more distinct venues within twelve hours, after a break of four.
    """
    outings = {}
    for row in rows[data.moves()[0][rows] > 4 * HOUR]:
        own = slice(row, data.bounds[data.user[row] + 1])
        went = list(dict.fromkeys(data.venue[own][data.time[own] <= data.time[row] + OUTING_S].tolist()))
        if len(went) >= 3:
            outings[row] = went
    return outings


def itineraries(artifact: Artifact, data: Dataset, outings: dict[int, list[int]]) -> None:
    starts = np.sort(np.random.default_rng(0).permutation(list(outings))[:OUTINGS])
    scorer = load_scorer(artifact, Catalogue.of(data.venues))
    venues = data.venues
    figures: dict[str, list[dict[str, float]]] = {"itinerary": [], "top-k": [], "nearest-first": []}
    for row, request in zip(starts, requests(scorer, data, Queries.before(data, starts)), strict=True):
        request = replace(request, time=request.time - USUAL_TRAVEL_S)
        scored = scorer.score(request, Candidates(scorer.catalogue.active))
        plain = scored.venues[top(scored.logits, STOPS)].tolist()
        left = list(plain)
        here = request.position or (0.0, 0.0)
        nearest_first = []
        while left:
            nearest_first.append(left.pop(int(haversine_km(*here, venues.lat[left], venues.lon[left]).argmin())))
            here = venues.lat[nearest_first[-1]], venues.lon[nearest_first[-1]]
        stops = plan(scorer, request, Filters(open=True), Ordering(STOPS), with_reasons=False)
        planned = scorer.catalogue.indices(stop["venue"] for stop in stops)
        for name, listed in zip(figures, (planned, plain, nearest_first), strict=True):
            figures[name].append(list_metrics(listed, outings[row], STOPS))
    values = {
        name: {metric: np.array([each[metric] for each in rows_]) for metric in ("lcs", "lcsp", "lcsr", "precision")}
        for name, rows_ in figures.items()
    }
    print(f"Five-stop plans for {len(starts)} outings:")
    for name, metrics in values.items():
        p_value = paired_p_value(metrics["lcs"], values["itinerary"]["lcs"], data.user[starts])
        print(
            f"  {name:<14}",
            *(f"{metric} {column.mean():.3f}" for metric, column in metrics.items()),
            f"(lcs against the itinerary: p = {p_value:.2g})",
        )


class ImplicitAls(Recommender):
    def __init__(self, factors: int, regularisation: float) -> None:
        self.model = AlternatingLeastSquares(
            factors, regularization=regularisation, alpha=10, random_state=0, num_threads=1
        )

    def fit(self, split: Split, run: Run) -> None:
        self.model.fit(sparse.csr_matrix(visit_counts(split.train)), show_progress=False)

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        return (self.model.item_factors @ self.model.user_factors[user] for user in queries.user)


def implicit_als(protocol: NextVenue) -> None:
    models = [ImplicitAls(factors, regularisation) for factors in (32, 128) for regularisation in (1, 30)]
    for model in models:
        model.fit(protocol.split, Run())
    best = max(models, key=lambda model: protocol.validate(model, Run())[""])
    print(
        "implicit ALS:",
        *(f"{name} {values.mean():.3f}" for name, values in protocol.test(best, Run())["all"].values.items()),
    )


def main(
    data: Path,
    model: Annotated[Path, typer.Option(help="Where the model of the training split is kept, and reused.")] = Path(
        "model.safetensors"
    ),
    als: bool = True,
) -> None:
    protocol = NextVenue(load_dataset([data]), Dates())
    with threadpool_limits(1):
        artifact = trained_on(protocol, model)
        calibration(artifact, protocol.data, protocol.targets)
        if outings := find_outings(protocol.data, protocol.targets):
            itineraries(artifact, protocol.data, outings)
        else:
            print("No target starts an outing, so itineraries are not scored.")
        if als:
            implicit_als(protocol)


if __name__ == "__main__":
    typer.run(main)
