"""`sampled`: section 5.1 of the CARA paper. Each user's last check-in is ranked among 100 venues they never visited."""

import numpy as np

from ml.arrays import Array
from ml.datasets.dataset import Dataset, Queries, Split
from ml.errors import DataError
from ml.evaluation.metrics import Ranks, rank_counts
from ml.evaluation.protocol import Protocol, Sample, scores
from ml.models.base import Recommender
from ml.places.clock import DAY, HOUR
from ml.settings import Run

NORMAL_USER = 10
# Figure 4: by the gap since the last check-in, for targets within some distance of it.
GAPS = {"under 1 h": HOUR, "1 to 12 h": 12 * HOUR, "12 h to 2 d": 2 * DAY, "2 to 14 d": 14 * DAY, "over 14 d": np.inf}
DISTANCES = {"within 1 km": 1.0, "within 5 km": 5.0, "any distance": np.inf}
CURVE = "curve/"


class Sampled(Protocol):
    name = "sampled"

    def __init__(self, data: Dataset, negatives: int = 100, least_checkins: int = 10) -> None:
        self.data = data = data.at_venues(np.bincount(data.venue, minlength=len(data.venues)) >= least_checkins)
        self.negatives = negatives
        lengths = np.diff(data.bounds)
        self.targets = data.bounds[1:][lengths >= 2] - 1
        if not len(self.targets):
            raise DataError(f"no user has two check-ins at venues with {least_checkins} or more: lower --min-checkins")
        self.normal = lengths[lengths >= 2] >= NORMAL_USER
        self.candidates = self._draw(data, self.targets)

        # The epoch is chosen on the check-in before the last, of the users who can spare one.
        rest = np.delete(np.arange(len(data)), self.targets)
        held_out = np.isin(rest, self.targets[self.normal] - 1)
        self.split = Split(data.select(rest), held_out, np.flatnonzero(held_out))
        self.facts = {
            "venues kept": f"{len(data.venues):,} with {least_checkins} or more check-ins",
            "check-ins kept": len(data),
            "normal users": int(self.normal.sum()),
            "cold-start users": int((~self.normal).sum()),
            "users left out for having one check-in": int((lengths == 1).sum()),
            "negatives": negatives,
            "targets that are revisits": f"{1 - data.first_visit[self.targets].mean():.0%}",
        }

    def refits(self, model: Recommender) -> bool:
        return model.epoch is None

    def validate(self, model: Recommender, run: Run) -> dict[str, float]:
        data = self.split.data
        rows = self.split.validation
        if not len(rows):
            raise DataError(f"tuning needs users with {NORMAL_USER} or more check-ins: pass --no-tune")
        return {"": float(_rank(model, data, rows, self._draw(data, rows), run).values["ndcg@10"].mean())}

    def test(self, model: Recommender, run: Run) -> dict[str, Sample]:
        sample = _rank(model, self.data, self.targets, self.candidates, run)
        gap, km = (column[self.targets] for column in self.data.moves())
        gap_bin = np.searchsorted(list(GAPS.values()), gap, "right")
        curves = {
            f"{CURVE}{distance}/{name}": sample.where((km <= limit) & (gap_bin == at))
            for distance, limit in DISTANCES.items()
            for at, name in enumerate(GAPS)
        }
        return {"normal": sample.where(self.normal), "cold-start": sample.where(~self.normal), **curves}

    def _draw(self, data: Dataset, rows: Array) -> Array:
        """List each target's venue followed by its negatives, which are the same for every model and seed."""
        random = np.random.default_rng(0)
        candidates = []
        for row in rows:
            visited = np.unique(data.venue[data.bounds[data.user[row]] : row + 1])
            if (unvisited := len(data.venues) - len(visited)) < self.negatives:
                raise DataError(
                    f"too few venues for {self.negatives} negatives: "
                    f"of the {len(data.venues)} that have enough check-ins, user "
                    f"{data.users.ids[data.user[row]]!r} has only {unvisited} unvisited. "
                    "Lower --negatives or --min-checkins"
                )
            drawn = random.choice(len(data.venues), self.negatives + len(visited), replace=False)
            candidates.append([data.venue[row], *drawn[~np.isin(drawn, visited)][: self.negatives]])
        return np.array(candidates)


def _rank(model: Recommender, data: Dataset, rows: Array, candidates: Array, run: Run) -> Sample:
    vectors = scores(model, data, Queries.before(data, rows), run)
    ranks = Ranks.of(
        [rank_counts(vector[own], vector[own[0]]) for vector, own in zip(vectors, candidates, strict=True)]
    )
    return Sample(data.user[rows], {"hr@10": ranks.hit(10), "ndcg@10": ranks.ndcg(10)})
