"""Serving the paper's model: each candidate is one more step of the cell."""

import numpy as np

from ml.arrays import Array
from ml.data.clock import calendar_ids
from ml.data.geo import haversine_km
from ml.data.vocabulary import Vocabulary
from ml.serving.artifact import Artifact
from ml.serving.cell import transition_inputs
from ml.serving.places import Places
from ml.serving.scorer import Question, Scored, Scorer


class CaraScorer(Scorer):
    def __init__(self, artifact: Artifact, places: Places) -> None:
        self.users = Vocabulary(artifact.users)
        self.user, self.venue, self.calendar = (
            artifact.weights[f"{name}.weight"] for name in ("user", "venue", "calendar")
        )
        super().__init__(artifact, places)

    def can_answer(self, question: Question) -> bool:
        # The model has no notion of popularity, which is all there is to go on for a stranger.
        return len(question.state.recent) > 0

    def score(self, question: Question) -> Scored:
        venues = self.places.open_for_business
        position = question.position
        assert position is not None
        distance_km = haversine_km(*position, self.places.lat[venues], self.places.lon[venues])
        gap, distance = transition_inputs(np.array([question.time - question.state.last_time]), distance_km)
        time = self.calendar[calendar_ids(np.array([question.time + question.offset]))].sum(1)
        states = self.cell.step(question.state.hidden, *self.cell.prepare(self.candidates, time, gap, distance))
        return Scored(venues, states @ self.user[self.users.index(question.user)])  # equation 10

    def _embed(self, venue: Array, local: Array) -> tuple[Array, Array]:
        return self.venue[venue], self.calendar[calendar_ids(local)].sum(1)

    def _bind(self) -> None:
        self.candidates = self.venue[self.index[self.places.open_for_business]]
