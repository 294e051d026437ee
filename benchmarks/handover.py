"""The handover from the starter to a first trained version: NDCG@10 on the check-ins that follow a city's first ones.

The starter's crowd is recounted as check-ins arrive, as in the service. The trained versions' is frozen.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import TRAIN, Dataset, Queries, Split
from ml.evaluation.metrics import Ranks, rank_counts
from ml.files.load import load_dataset
from ml.models.served import Fallback, score_artifact
from ml.places.kinds import OUTING
from ml.release.significance import METRIC, measure_weeks
from ml.release.train import train_release
from ml.settings import SERVABLE, Run

RECOUNT_EVERY = 250
VERSIONS = {"cara-plus without the starter": ("starter",), "cara-plus": ()}


def main(
    data: Path,
    starter: Annotated[Path | None, typer.Option(help="A starter that this city did not teach.")] = None,
    checkins: Annotated[int, typer.Option(help="Train on this many, and ask about as many again.")] = 2_000,
    users: Annotated[int | None, typer.Option(help="Keep this many users, drawn at random.")] = None,
    seed: int = 0,
) -> None:
    city = load_dataset([data])
    kept = np.isin(city.user, np.random.default_rng(seed).permutation(len(city.users))[:users])
    rows = np.flatnonzero(kept if city.split is None else kept & (city.split == TRAIN))
    city = city.select(np.sort(rows[np.argsort(city.time[rows], kind="stable")[: 2 * checkins]]))
    arrival = np.argsort(np.argsort(city.time, kind="stable"))
    future = arrival >= checkins
    run = Run(seed, "cpu", starter=starter)
    parts = [np.flatnonzero(arrival // RECOUNT_EVERY == at) for at in np.unique(arrival[future] // RECOUNT_EVERY)]
    parts = [part[future[part]] for part in parts]

    def starter_before(first: int) -> Fallback:
        model = Fallback()
        model.fit(Split(city, arrival >= first, np.empty(0, np.int64)), run)
        return model

    def live_starter() -> Iterator[Array]:
        for part in parts:
            yield from starter_before(arrival[part].min()).score(city, Queries.before(city, part))

    weeks = {"starter": measure_weeks(starter_before(checkins).score_weeks, city, future, run, len(city.users))}
    figures = {"starter": _figures(live_starter(), city, np.concatenate(parts))}
    for name, without in VERSIONS.items():
        release = train_release(city.select(~future), "cara-plus", replace(SERVABLE["cara-plus"], without=without), run)
        score = partial(score_artifact, release.artifact)
        figures[name] = _figures(score(city, Queries.before(city, np.flatnonzero(future))), city, future.nonzero()[0])
        weeks[name] = measure_weeks(score, city, future, run, len(city.users))
        metrics = release.artifact.metrics
        print(f"{name}: shares {metrics.get('starter_shares')}, objection {release.objection}")
        if not release.artifact.weeks_features:
            # The shipped starter would answer, and not the one that was asked for.
            weeks[name] = weeks["starter"]
            print(f"{name}: no coming-weeks part ({metrics.get('weeks_objection')})")
    for name, found in figures.items():
        found |= {f"weeks, {group}": result.by_user.values[METRIC] for group, result in weeks[name].items()}
        print(f"{name:<30}", *(f"{group} {each.mean():.3f} ({len(each):,}) " for group, each in found.items()))


def _figures(vectors: Iterable[Array], data: Dataset, rows: Array) -> dict[str, Array]:
    """Give the NDCG of each check-in, and of each first visit to an outing among the outings new to its user."""
    is_outing = Catalogue.of(data.venues).kind < len(OUTING)
    among_all, among_new = [], []
    for row, vector in zip(rows.tolist(), vectors, strict=True):
        target = data.venue[row]
        among_all.append(rank_counts(vector, vector[target]))
        if data.first_visit[row] and is_outing[target]:
            is_offered = is_outing.copy()
            is_offered[data.venue[data.bounds[data.user[row]] : row]] = False
            among_new.append(rank_counts(vector[is_offered], vector[target]))
    return {"all": Ranks.of(among_all).ndcg(10), "new outings": Ranks.of(among_new).ndcg(10)}


if __name__ == "__main__":
    typer.run(main)
