"""Models that the service can serve. They are evaluated through the very code that answers its requests."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ml.arrays import Array
from ml.data.dataset import Dataset, Queries, Split
from ml.models.base import Recommender
from ml.serving.artifact import Artifact
from ml.serving.fallback import Popularity, score_fallback
from ml.serving.loading import load_scorer
from ml.serving.places import Places
from ml.serving.scorer import Question, Scored, Scorer
from ml.serving.state import UserState
from ml.settings import Run, TrainingSettings


class Servable(Recommender):
    artifact: Artifact

    @abstractmethod
    def learn(self, split: Split, settings: TrainingSettings, run: Run) -> None:
        """Go on from the weights that `fit` left, and set `artifact`. `fit` itself ends with this."""

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        return score_artifact(self.artifact, data, queries)


class Fallback(Recommender):
    """What the service answers with no model, though with popularity frozen at the end of training."""

    def fit(self, split: Split, run: Run) -> None:
        self.popularity = Popularity.of(split.learnt)

    def score(self, data: Dataset, queries: Queries) -> Iterator[Array]:
        return _vectors(partial(score_fallback, Places.of(data.venues), self.popularity), None, data, queries)


def score_artifact(artifact: Artifact, data: Dataset, queries: Queries) -> Iterator[Array]:
    scorer = load_scorer(artifact, Places.of(data.venues))
    strangers = partial(score_fallback, scorer.places, Popularity.of(data.select(data.time <= artifact.trained_until)))
    return _vectors(
        lambda question: scorer.score(question) if scorer.can_answer(question) else strangers(question),
        scorer,
        data,
        queries,
    )


def questions(scorer: Scorer | None, data: Dataset, queries: Queries) -> Iterator[Question]:
    """A state is carried on while one user's queries move forward in time."""
    empty = state = UserState.empty(scorer.cell.size if scorer else 0)
    walked_user = -1
    walked_to = 0
    for user, start, stop, time, offset in zip(*(column.tolist() for column in vars(queries).values()), strict=True):
        if user != walked_user or stop < walked_to:
            state = empty
            walked_user = user
            walked_to = start
        visits = data.visits[walked_to:stop]
        walked_to = stop
        state = scorer.advance(state, visits) if scorer else state.after(visits, state.hidden)
        yield Question(data.users.ids[user], state, time, offset)


def _vectors(
    score: Callable[[Question], Scored], scorer: Scorer | None, data: Dataset, queries: Queries
) -> Iterator[Array]:
    for question in questions(scorer, data, queries):
        scored = score(question)
        vector = np.full(len(data.venues), -np.inf)
        vector[scored.venues] = scored.logits
        yield vector
