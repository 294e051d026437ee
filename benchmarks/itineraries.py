"""The processor time that a plan of five stops takes, and what such plans are like."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Dataset
from ml.files.load import load_dataset
from ml.models.starter.launches import crowd_of
from ml.places.clock import DAY, HOUR
from ml.places.kinds import OUTING
from ml.recommend.explain import Item
from ml.recommend.itinerary.planner import plan
from ml.recommend.order import Ordering
from ml.recommend.select import Filters
from ml.serving.artifact import Artifact
from ml.serving.registry import load_scorer
from ml.serving.scorer import Request, Scorer
from ml.serving.starter.scorer import StarterScorer
from ml.serving.starter.weights import load_starter

STOPS = 5
USERS = 100
START_HOURS = (9, 11, 13, 15, 18)
# The second is what `surface=outing` asks for.
QUESTIONS = {
    "everything": (Filters(open=True), Ordering(STOPS)),
    "outings": (Filters(kinds=OUTING, errands=False, open=True), Ordering(STOPS, new_share=0.5, suggest=True)),
}
Model = Annotated[Path | None, typer.Option(help="A model file that was trained on this data, to measure too.")]


def requests(scorer: Scorer, data: Dataset) -> list[Request]:
    """Have some users set off at various hours, on the day after their last check-in."""
    found = []
    for at, user in enumerate(np.random.default_rng(0).permutation(np.unique(data.user))[:USERS].tolist()):
        visits = data.visits[data.bounds[user] : data.bounds[user + 1]]
        state = scorer.advance(scorer.empty_state(), visits)
        offset = int(visits["offset"][-1])
        midnight = ((state.last_time + offset) // DAY + 1) * DAY - offset
        found.append(Request(None, state, midnight + START_HOURS[at % len(START_HOURS)] * HOUR, offset))
    return found


def describe(plans: Sequence[list[Item]]) -> str:
    full = np.mean([len(stops) == STOPS for stops in plans])
    repeats = sum(one["category"] == two["category"] for stops in plans for one, two in pairwise(stops))
    eating = [stop["departure"] - stop["arrival"] for stops in plans for stop in stops if stop["kind"] == "food"]
    minutes = np.median([stay.total_seconds() / 60 for stay in eating] or [np.nan])
    return f"{full:.0%} have all stops; {repeats} repeat a category; the median stop for food is {minutes:.0f} minutes"


def main(
    data: Path, model: Model = None, show: Annotated[int, typer.Option(help="Print this many plans.")] = 0
) -> None:
    rows = load_dataset([data])
    catalogue = Catalogue.of(rows.venues)
    starter = load_starter()
    crowd = crowd_of(catalogue, rows.user, rows.visits, starter.lifts)
    scorers: dict[str, Scorer] = {"untrained": StarterScorer(starter, crowd)}
    if model:
        scorers["trained"] = load_scorer(Artifact.from_bytes(model.read_bytes()), catalogue)
    for name, scorer in scorers.items():
        asked = requests(scorer, rows)
        for among, (filters, ordering) in QUESTIONS.items():
            plan(scorer, replace(asked[0], time=asked[0].time + DAY), filters, ordering)
            plans, milliseconds = [], []
            for request in asked:
                began = time.process_time()
                plans.append(plan(scorer, request, filters, ordering))
                milliseconds.append(1_000 * (time.process_time() - began))
            median, slow = np.percentile(milliseconds, [50, 95])
            print(f"{name}, {among}: median {median:.1f} ms, 95th percentile {slow:.1f} ms; {describe(plans)}")
            for stops in plans[:show]:
                print("  " + "; ".join(f"{s['arrival']:%H:%M}-{s['departure']:%H:%M} {s['category']}" for s in stops))


if __name__ == "__main__":
    typer.run(main)
