"""Serving the paper's model: each candidate is one more step of the cell."""

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.data.clock import calendar_ids
from ml.data.geo import haversine_km
from ml.data.vocabulary import Vocabulary
from ml.errors import ModelFormatError
from ml.serving.artifact import Artifact
from ml.serving.cell import transition_inputs
from ml.serving.model_scorer import ModelScorer
from ml.serving.scorer import Candidates, Request, Scored


class CaraScorer(ModelScorer):
    def __init__(self, artifact: Artifact, catalogue: Catalogue) -> None:
        self.users = Vocabulary(artifact.users)
        self.user, self.venue, self.calendar = (
            artifact.weights[f"{name}.weight"] for name in ("user", "venue", "calendar")
        )
        if (len(self.user), len(self.venue)) != (len(artifact.users) + 1, len(artifact.venues) + 1):
            raise ModelFormatError("its embeddings do not match its users and venues: retrain")
        super().__init__(artifact, catalogue)

    def can_answer(self, request: Request) -> bool:
        # The model has no notion of popularity, which is all there is to go on for a stranger.
        return len(request.state.recent) > 0

    def score(self, request: Request, candidates: Candidates) -> Scored:
        venues = candidates.eligible.nonzero()[0]
        position = request.position
        assert position is not None
        distance_km = haversine_km(*position, self.catalogue.lat[venues], self.catalogue.lon[venues])
        gap, distance = transition_inputs(np.array([request.time - request.state.last_time]), distance_km)
        time = self.calendar[calendar_ids(np.array([request.time + request.offset]))].sum(1)
        states = self.cell.step(
            request.state.hidden, *self.cell.prepare(self.venue[self.index[venues]], time, gap, distance)
        )
        return Scored(venues, states @ self.user[self.users.index(request.user)])  # equation 10

    def _embed(self, venue: Array, local: Array) -> tuple[Array, Array]:
        return self.venue[venue], self.calendar[calendar_ids(local)].sum(1)

    def _bind(self, earlier: Catalogue | None) -> None:
        """Nothing depends on the catalogue but `index`."""
