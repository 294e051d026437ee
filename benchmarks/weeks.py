"""What `cara evaluate` does not show of the coming weeks: calibration, the price of novelty, and stated likes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import typer
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks.quality import reliability
from ml.arrays import Array, top
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import TEST, Dataset, Queries, Split, sample_rows
from ml.evaluation.metrics import list_metrics
from ml.evaluation.protocol import Dates, time_split
from ml.evaluation.statistics import paired_p_value
from ml.files.load import load_dataset
from ml.models.plus.model import CaraPlus
from ml.models.served import Fallback, requests
from ml.places.clock import DAY
from ml.recommend.order import Ordering
from ml.recommend.pipeline import recommend
from ml.recommend.select import Filters
from ml.serving.preferences import Preferences
from ml.serving.registry import load_scorer
from ml.serving.scorer import Candidates, Request, Scorer, WithFallback
from ml.settings import SERVABLE, Run

K, DAYS, USERS, LIKED = 10, 42, 1_000, 3


class Bench:
    """Measurements of lists that are made for each user at the start of the test split."""

    def __init__(self, data: Dataset) -> None:
        self.cut = float(data.time[time_split(data, Dates()) == TEST].min())
        self.past = data.select(data.time < self.cut)
        self.future = data.select(data.time >= self.cut)
        self.days = min(DAYS, int((self.future.time.max() - self.cut) / DAY))
        self.catalogue = Catalogue.of(data.venues)
        self.active = np.intersect1d(self.past.user, self.future.user)

    @cached_property
    def model(self) -> CaraPlus:
        model = CaraPlus(SERVABLE["cara-plus"])
        model.fit_weeks(Split.whole(self.past), Run())
        return model

    def asked(self, scorer: Scorer, users: Array) -> Iterable[tuple[int, Request]]:
        queries = Queries.of(self.past, users, self.past.bounds[users + 1], np.full(len(users), self.cut))
        return zip(users.tolist(), requests(scorer, self.past, queries), strict=True)

    def went(self, user: int, days: int) -> Array:
        rows = slice(self.future.bounds[user], self.future.bounds[user + 1])
        return np.unique(self.future.venue[rows][self.future.time[rows] < self.cut + days * DAY])

    def listed(self, scorer: Scorer, request: Request, filters: Filters, diversity: float = 0) -> list[int]:
        items = recommend(scorer, request, filters, Ordering(K, diversity=diversity), with_reasons=False)
        return self.catalogue.indices(item["venue"] for item in items)

    def calibration(self, days: int) -> None:
        """Print the calibration over a sample of all users, whether or not they ever came back."""
        scorer = self.model.weeks_scorer(self.catalogue, days)
        found: dict[str, list[tuple[Array, Array]]] = defaultdict(list)
        for user, request in self.asked(scorer, sample_rows(np.unique(self.past.user), USERS)):
            scored = scorer.score(request, Candidates(self.catalogue.active))
            is_new = ~request.state.has_visited(scored.venues)
            for mode, logits in (("all", scored.logits), ("new", np.where(is_new, scored.logits, -np.inf))):
                best = top(logits, K)
                found[mode].append((expit(logits[best]), np.isin(scored.venues[best], self.went(user, days))))
        for mode, pairs in found.items():
            reliability(f"{days} days, mode={mode}, top ten", *map(np.concatenate, zip(*pairs, strict=True)))

    def novelty(self, diversity: float) -> None:
        scorer = self.model.weeks_scorer(self.catalogue, self.days)
        visitors = np.bincount(self.past.venue[self.past.first_visit], minlength=len(self.catalogue))
        gains = []
        shown = []
        for user, request in self.asked(scorer, self.active):
            if len(wanted := np.setdiff1d(self.went(user, self.days), request.state.visited)):
                listed = self.listed(scorer, request, Filters(mode="new"), diversity)
                gains.append(list_metrics(listed, wanted.tolist(), K)["ndcg"])
                shown += listed
        counts = np.sort(np.bincount(shown))
        surprise = np.log2(len(np.unique(self.past.user)) / visitors[shown].clip(1))
        print(
            f"mode=new, diversity={diversity}: NDCG@10 {np.mean(gains):.4f}, "
            f"ten commonest {counts[-K:].sum() / len(shown):.0%}, "
            f"novelty {surprise.mean():.1f}, coverage {np.count_nonzero(counts) / np.count_nonzero(visitors):.1%}"
        )

    def likes(self) -> None:
        """Measure what three stated likes do for a new user.

        A third of the users are hidden, from the model's counts too. Each gives three of their venues as likes.
        """
        hidden = sample_rows(self.active, len(self.active) // 3)
        others = self.past.select(~np.isin(self.past.user, hidden))
        model = CaraPlus(replace(SERVABLE["cara-plus"], epochs=2))
        model.fit(Split.whole(others), Run())
        model.add_weeks(others, Run())
        scorer = load_scorer(model.artifact, self.catalogue)
        fallback = Fallback()
        fallback.fit(Split.whole(others), Run())
        counting = fallback.weeks_scorer(self.catalogue, self.days)
        self._compare_likes("within_days", WithFallback(scorer.for_weeks(self.days) or counting, counting), hidden)
        self._compare_likes("the next visit", scorer, hidden)

    def _compare_likes(self, name: str, scorer: Scorer, users: Array) -> None:
        random = np.random.default_rng(0)
        figures: dict[str, list[list[float]]] = defaultdict(list)
        for user, request in self.asked(scorer, users):
            own = request.state.visited[~self.catalogue.private[request.state.visited]]
            if len(own) < LIKED:
                continue
            liked = random.choice(own, LIKED, replace=False).tolist()
            stranger = Request(None, scorer.empty_state(), self.cut, request.offset)
            told = replace(stranger, preferences=Preferences({"like": dict.fromkeys(liked, 1)}))
            went = self.went(user, self.days)
            for group, left_out in (("all later visits", []), ("leaving out the three", liked)):
                if len(wanted := np.setdiff1d(went, left_out)):
                    filters = Filters(exclude=self.catalogue.ids[left_out].tolist())
                    lists = (self.listed(scorer, each, filters) for each in (told, stranger))
                    figures[group].append([list_metrics(each, wanted.tolist(), K)["ndcg"] for each in lists])
        for group, rows in figures.items():
            told_us, strangers = np.array(rows).T
            print(
                f"Three likes, {name}, {group}: NDCG@10 {told_us.mean():.4f} "
                f"against a stranger's {strangers.mean():.4f} "
                f"({len(rows):,} users, p = {paired_p_value(told_us, strangers, np.arange(len(rows))):.2g})"
            )


def main(data: Path, only_likes: bool = False) -> None:
    bench = Bench(load_dataset([data]))
    with threadpool_limits(1):
        if not only_likes:
            for days in (7, bench.days):
                bench.calibration(days)
            for diversity in (0, 0.2, 0.5):
                bench.novelty(diversity)
        bench.likes()


if __name__ == "__main__":
    typer.run(main)
