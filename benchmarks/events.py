"""Learning signal weights, on simulated users for whom a save predicts a visit and a click means nothing."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import typer

from benchmarks.rig.world import simulate_world
from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Dataset, Queries, Split
from ml.evaluation.next_venue import rank_targets
from ml.evaluation.statistics import paired_p_value
from ml.models.served import requests
from ml.places.clock import DAY
from ml.recommend import pipeline
from ml.release.train import train_release
from ml.serving.artifact import Artifact
from ml.serving.preferences import DEFAULT_SIGNAL_WEIGHTS, Event, Preferences, signals_of
from ml.serving.registry import load_scorer
from ml.serving.scorer import Candidates
from ml.settings import SERVABLE, Run

# This share of first visits is saved some days before. For each of them, a random venue is saved too.
SAVED = 0.2
CLICKS_A_CHECKIN = 1


def simulate_events(data: Dataset, seed: int = 0) -> dict[int, list[Event]]:
    random = np.random.default_rng(seed)
    events = defaultdict(list)
    for user, venue, time, is_first in zip(
        data.user.tolist(), data.venue.tolist(), data.time, data.first_visit, strict=True
    ):
        if is_first and random.random() < SAVED:
            for saved in (venue, int(random.choice(data.venue))):
                events[user].append(Event(saved, "save", time - random.uniform(1, 20) * DAY, None))
        for clicked in random.choice(data.venue, CLICKS_A_CHECKIN).tolist():
            events[user].append(Event(clicked, "click", time - random.uniform(0, 5) * DAY, None))
    return {user: sorted(own, key=lambda event: event.time) for user, own in events.items()}


def ndcg_of(artifact: Artifact, data: Dataset, rows: Array, events: dict[int, list[Event]]) -> Array:
    scorer = load_scorer(artifact, Catalogue.of(data.venues))
    vectors = []
    for user, request in zip(data.user[rows].tolist(), requests(scorer, data, Queries.before(data, rows)), strict=True):
        earlier = [event for event in events.get(user, ()) if event.time < request.time]
        request = replace(request, preferences=Preferences(signals_of(earlier, request.state.recent, request.time)))
        vectors.append(pipeline.score(scorer, request, Candidates(scorer.catalogue.active))[0].logits)
    return rank_targets(vectors, data, rows)[0].values["ndcg@10"]


def main() -> None:
    data = simulate_world(24_000, 400, 1_000)
    events = simulate_events(data)
    split = Split.newest(data, 0.15)
    until = split.train.time.max()
    seen = {user: own for user, all_ in events.items() if (own := [event for event in all_ if event.time <= until])}
    artifact = train_release(
        split.train, "cara-plus", replace(SERVABLE["cara-plus"], epochs=4), Run(), events=seen
    ).artifact
    for name, worth in artifact.event_worth.items():
        print(f"{name}: learnt {worth}, by default {list(DEFAULT_SIGNAL_WEIGHTS[name])}")
    rows = split.sample_validation(3_000)
    is_first = data.first_visit[rows]
    gains = {
        "learnt worth": ndcg_of(artifact, data, rows, events),
        "default worth": ndcg_of(replace(artifact, event_worth={}), data, rows, events),
        "no events": ndcg_of(artifact, data, rows, {}),
    }
    for name, values in gains.items():
        p_value = paired_p_value(gains["learnt worth"], values, data.user[rows])
        print(
            f"{name:<14} NDCG@10 {values.mean():.4f} (p = {p_value:.2g}), on first visits {values[is_first].mean():.4f}"
        )


if __name__ == "__main__":
    typer.run(main)
