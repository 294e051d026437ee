"""Models that the service can serve. They are evaluated through the very code that answers its requests."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import Dataset, Queries, Split
from ml.datasets.shards import Shards
from ml.models.base import Recommender
from ml.places.clock import hour_of
from ml.recommend import pipeline
from ml.serving.artifact import NEWEST_TIMES, Artifact
from ml.serving.fallback import FallbackScorer, Popularity
from ml.serving.registry import load_scorer, with_probe
from ml.serving.scorer import Candidates, Request, Scorer, WithFallback
from ml.serving.weeks import CountingWeeksScorer
from ml.settings import Run, TrainingSettings


class Servable(Recommender):
    # Its name in both registries.
    name: ClassVar[str]
    settings: TrainingSettings
    device: Any
    artifact: Artifact

    @abstractmethod
    def learn(self, split: Split, settings: TrainingSettings, run: Run) -> None:
        """Continue training from the current weights, and then `freeze` them. `fit` itself ends with this."""

    def freeze(self, shards: Shards, weights: dict[str, Array], users: list[str], features: Sequence[str] = ()) -> None:
        """Pack the weights into `self.artifact`.

        In a group of processes only the leader calls this, so `shards` must cover every user.
        """
        newest = np.empty(0)
        for past in shards.pasts():
            newest = np.sort(np.append(newest, past.time))[-NEWEST_TIMES:]
        sample = next(shards.pasts())
        artifact = Artifact.of(self.name, self.settings, sample, weights, users, features)
        self.artifact = with_probe(
            replace(artifact, trained_until=float(newest[-1]), newest_times=newest.tolist()), sample
        )

    def add_weeks(self, train: Dataset, run: Run, held_out: Array | None = None) -> None:
        """Give `artifact` a coming-weeks part, if this model has one. Otherwise counting answers for it."""

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        return score_artifact(self.artifact, data, queries)


class Fallback(Recommender):
    """What the service answers with no model, though with popularity frozen at the end of training."""

    def fit(self, split: Split, run: Run) -> None:
        self.popularity = popularity_of(Shards(split))

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        fallback = FallbackScorer(Catalogue.of(data.venues), self.popularity)
        return vectors(fallback, data, queries)

    def score_weeks(self, data: Dataset, queries: Queries, days: float) -> Iterator[Array]:
        return vectors(CountingWeeksScorer(Catalogue.of(data.venues), self.popularity, days), data, queries)


def popularity_of(shards: Shards) -> Popularity:
    """Compute `Popularity.of` the training rows, one shard at a time."""
    size = len(shards.venues)
    by_hour = sparse.csr_array((size, 24))
    visitors = np.zeros(size, np.int64)
    for past in shards.pasts():
        hour = hour_of(past.time + past.visits["offset"]).astype(int)
        by_hour += sparse.csr_array((np.ones(len(past)), (past.venue, hour)), shape=by_hour.shape)
        visitors += np.bincount(past.venue[past.first_visit], minlength=size)
    cells = by_hour.tocoo()
    return Popularity.counted(cells.row, cells.col, cells.data, visitors)


def score_artifact(artifact: Artifact, data: Dataset, queries: Queries, days: float | None = None) -> Iterator[Array]:
    """Score with a stored model: for the next visit or, given `days`, for any visit within them."""
    scorer = load_scorer(artifact, Catalogue.of(data.venues))
    popularity = Popularity.of(data.select(data.time <= artifact.trained_until))
    if days is None:
        return vectors(WithFallback(scorer, FallbackScorer(scorer.catalogue, popularity)), data, queries)
    counting = CountingWeeksScorer(scorer.catalogue, popularity, days)
    return vectors(WithFallback(scorer.for_weeks(days) or counting, counting), data, queries)


def vectors(scorer: Scorer, data: Dataset, queries: Queries) -> Iterator[Array]:
    return (_vector(scorer, request) for request in requests(scorer, data, queries))


def requests(scorer: Scorer, data: Dataset, queries: Queries) -> Iterator[Request]:
    """Turn queries into the service's requests. A user's state is reused while their queries move forward in time."""
    state = scorer.empty_state()
    walked_user = -1
    walked_to = 0
    for user, start, stop, time, offset in zip(*(column.tolist() for column in vars(queries).values()), strict=True):
        if user != walked_user or stop < walked_to:
            state = scorer.empty_state()
            walked_user = user
            walked_to = start
        state = scorer.advance(state, data.visits[walked_to:stop])
        walked_to = stop
        yield Request(data.users.ids[user], state, time, offset)


def _vector(scorer: Scorer, request: Request) -> Array:
    scored, kept = pipeline.score(scorer, request, Candidates(scorer.catalogue.active))
    vector = np.full(len(scorer.catalogue), -np.inf)
    vector[scored.venues[kept]] = scored.logits[kept]
    return vector
