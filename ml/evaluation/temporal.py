"""`temporal`: Sánchez and Bellogín (2018). One list a user, against all that they visit in the test period."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ml.arrays import Array, top
from ml.datasets.dataset import TEST, VALIDATION, Dataset, Queries, Split, sample_rows
from ml.errors import DataError
from ml.evaluation.metrics import list_metrics
from ml.evaluation.protocol import Dates, Protocol, Sample, reported, split_facts, time_split
from ml.models.base import Recommender
from ml.places.clock import DAY
from ml.places.geo import haversine_km
from ml.serving.weeks_model import LONGEST_DAYS
from ml.settings import Run

CORE = 2
TUNING_CUTOFF = 5
# A user whose check-ins before the test span no longer than this is a tourist.
TOURIST_SPAN_S = 21 * DAY
GROUPS = ("new", "known")
ScoreWeeks = Callable[[Dataset, Queries, float], Iterator[Array]]


class Area(NamedTuple):
    lat: float
    lon: float
    radius_km: float


class Temporal(Protocol):
    name = "temporal"
    tunes_by_default = True
    asks_for_weeks = True

    def __init__(self, data: Dataset, dates: Dates, cutoff: int = 10, area: Area | None = None) -> None:
        data = _core(data)
        if area:
            data = data.at_venues(haversine_km(area.lat, area.lon, data.venues.lat, data.venues.lon) <= area.radius_km)
        if not len(data):
            raise DataError(
                f"no check-in is left: users and venues need {CORE} each{', within --area' if area else ''}"
            )
        part = time_split(data, dates)
        self.data = data.select(part <= TEST)
        part = part[part <= TEST]
        self.tested = part == TEST
        self.cutoff = cutoff
        held_out = part[~self.tested] == VALIDATION
        self.split = Split(self.data.select(~self.tested), held_out, np.flatnonzero(held_out))
        users = np.unique(self.data.user[self.tested])
        known = np.unique(self.split.data.user)
        if not np.isin(users, known).any():
            raise DataError("no user has check-ins both before and in the test period: move --test-from")
        self.facts = {
            **split_facts(self.data, part),
            "area": list(area) if area else "everywhere",
            "cutoff": cutoff,
            "test users left out for having no earlier check-in": int((~np.isin(users, known)).sum()),
            "test check-ins at venues that cannot be recommended": int(
                (~np.isin(self.data.venue[self.tested], self.split.data.venue)).sum()
            ),
        }

    def refits(self, model: Recommender) -> bool:
        return True

    def validate(self, model: Recommender, run: Run) -> dict[str, float]:
        samples = judge(model.score_weeks, self.split.data, self.split.held_out, TUNING_CUTOFF, run)
        return {
            group: float(samples[group].values[f"precision@{TUNING_CUTOFF}"].mean()) if group in samples else 0.0
            for group in GROUPS
        }

    def test(self, model: Recommender, run: Run) -> dict[str, Sample]:
        samples = judge(model.score_weeks, self.data, self.tested, self.cutoff, run)
        past = self.split.data
        for group, sample in list(samples.items()):
            tourist = (
                past.time[past.bounds[sample.user + 1] - 1] - past.time[past.bounds[sample.user]] <= TOURIST_SPAN_S
            )
            samples |= {f"{group}-tourists": sample.where(tourist), f"{group}-locals": sample.where(~tourist)}
        return samples


def _core(data: Dataset) -> Dataset:
    """Drop users and venues with fewer than CORE check-ins, again and again until none is left to drop."""
    while True:
        kept = (np.bincount(data.user)[data.user] >= CORE) & (np.bincount(data.venue)[data.venue] >= CORE)
        if kept.all():
            break
        data = data.select(kept)
    return data.at_venues(np.bincount(data.venue, minlength=len(data.venues)) > 0)


def judge(
    score: ScoreWeeks, data: Dataset, future: Array, cutoff: int, run: Run, most_users: int | None = None
) -> dict[str, Sample]:
    """Measure one list for each user, made at the start of the `future` rows, against their visits in those.

    Only venues that someone visited before then are candidates.
    """
    first_rows = np.flatnonzero(future & ~np.roll(future, 1) & ~data.opens_history)
    first_rows = sample_rows(first_rows, most_users or len(first_rows))
    days = float(np.clip(np.ptp(data.time[future]) / DAY, 1, LONGEST_DAYS))
    start_time = np.maximum(data.time[future].min(), data.time[first_rows - 1])
    queries = Queries.of(data, data.user[first_rows], first_rows, start_time)
    visitors = np.bincount(data.venue[data.first_visit & ~future], minlength=len(data.venues))
    # Candidates are shuffled, or ties would follow the catalogue's order, which often reflects popularity or time.
    candidates = np.random.default_rng(0).permutation(np.flatnonzero(visitors))
    surprise = np.log2(len(np.unique(data.user[~future])) / np.maximum(visitors, 1))

    judged: dict[str, list[tuple[int, dict[str, float], Array]]] = {group: [] for group in GROUPS}
    for user, start, stop, vector in zip(
        queries.user, queries.start, queries.stop, reported(score(data, queries, days), len(queries), run), strict=True
    ):
        went = np.array(list(dict.fromkeys(data.venue[stop : data.bounds[user + 1]])))
        for group, barred in zip(GROUPS, (data.venue[start:stop], data.venue[:0]), strict=True):
            if len(relevant := went[~np.isin(went, barred)]):
                allowed = candidates[(vector[candidates] > -np.inf) & ~np.isin(candidates, barred)]
                listed = allowed[top(vector[allowed], cutoff)]
                figures = list_metrics(listed.tolist(), relevant.tolist(), cutoff) | {
                    "novelty": surprise[listed].sum() / max(len(listed), 1)
                }
                judged[group].append((user, figures, listed))
    return {group: _sample(rows, cutoff, len(candidates)) for group, rows in judged.items() if rows}


def _sample(rows: list[tuple[int, dict[str, float], Array]], cutoff: int, candidates: int) -> Sample:
    users, figures, lists = zip(*rows, strict=True)
    values = {f"{name}@{cutoff}": np.array([row[name] for row in figures]) for name in figures[0]}
    shown = np.sort(np.unique(np.concatenate(lists), return_counts=True)[1])
    totals = {
        f"coverage@{cutoff}": len(shown) / candidates,
        f"concentration@{cutoff}": float(shown[-cutoff:].sum() / max(shown.sum(), 1)),
    }
    return Sample(np.array(users), values, totals)
