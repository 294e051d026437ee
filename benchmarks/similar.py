"""Whether the venues like one that a user has been to are among their later first visits."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from ml.arrays import Array, top
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import TEST, VALIDATION, Dataset
from ml.evaluation.metrics import list_metrics
from ml.evaluation.protocol import Dates, time_split
from ml.evaluation.statistics import paired_p_value
from ml.files.load import load_dataset
from ml.models.counting import visit_counts
from ml.places.kinds import OUTING
from ml.recommend.order import Ordering
from ml.recommend.pipeline import recommend
from ml.recommend.select import Filters, select
from ml.serving.popularity import Popularity
from ml.serving.scorer import Request
from ml.serving.similar import SharedVisitors, SimilarScorer
from ml.serving.state import UserState

K = 10
ORIGINS = 3
Until = Annotated[float | None, typer.Option(help="Score the validation rows up to this Unix time, and no test row.")]


def lists(past: Dataset, users: Array) -> Iterator[tuple[int, int, dict[str, Array]]]:
    """Yield each method's list of similar venues, with each of a user's latest public outings as the origin."""
    catalogue = Catalogue.of(past.venues)
    popularity = Popularity.of(past)
    been = (visit_counts(past) > 0).astype(int)
    by_venue = been.T.tocsr()
    everything = np.arange(len(catalogue))
    visitors = popularity.visitors(everything)
    may_start = ((catalogue.kind < len(OUTING)) | (len(catalogue.categories) == 0)) & ~catalogue.private
    for user in users.tolist():
        visits = past.visits[past.bounds[user] : past.bounds[user + 1]]
        state = UserState.empty(0).after(visits, np.empty(0))
        for origin in [venue for venue in dict.fromkeys(visits["venue"][::-1].tolist()) if may_start[venue]][:ORIGINS]:
            request = Request(None, state, state.last_time, 0, catalogue.position_of(origin), origin)
            people = (by_venue[[origin]] @ been).toarray()[0]
            scorer = SimilarScorer(catalogue, popularity, SharedVisitors(people[origin], everything, people), {})
            items = recommend(scorer, request, Filters(mode="new"), Ordering(K), with_reasons=False)
            # A rival's list is filled up from other categories, so that it is never the shorter.
            eligible = select(catalogue, request, Filters(mode="new"))
            ahead = np.where(eligible, 1e6 * (catalogue.category == catalogue.category[origin]), -np.inf)
            found = {
                "similar": np.array(catalogue.indices(item["venue"] for item in items)),
                "nearest of the category": top(
                    ahead - catalogue.chords_km(catalogue.position_of(origin), everything), K
                ),
                "most popular of the category": top(ahead + visitors, K),
            }
            yield user, origin, found


def main(data: Path, validation_until: Until = None) -> None:
    rows = load_dataset([data])
    part = time_split(rows, Dates())
    scored = VALIDATION if validation_until else TEST
    past = rows.select(part < scored)
    later = rows.select((part == scored) & rows.first_visit & (rows.time < (validation_until or np.inf)))
    category = rows.venues.category
    figures: dict[tuple[str, str], list[tuple[int, float]]] = defaultdict(list)
    alike = []
    for user, origin, found in lists(past, np.unique(later.user)):
        went = later.venue[later.bounds[user] : later.bounds[user + 1]]
        alike.append(np.mean(category[found["similar"]] == category[origin]))
        for group, wanted in (
            ("all first visits", went),
            ("those of its category", went[category[went] == category[origin]]),
        ):
            for name, listed in found.items() if len(wanted) else ():
                figures[group, name].append((user, list_metrics(listed.tolist(), wanted.tolist(), K)["ndcg"]))
    print(f"Of the venues listed as similar, {np.mean(alike):.0%} have the origin's category.")
    for (group, name), pairs in figures.items():
        users, values = np.array(pairs).T
        ours = np.array(figures[group, "similar"])[:, 1]
        against = "" if name == "similar" else f"  p = {paired_p_value(ours, values, users.astype(int)):.2g}"
        print(f"{group:<22} {name:<29} {len(values):>5,} lists  NDCG@10 {values.mean():.4f}{against}")


if __name__ == "__main__":
    typer.run(main)
