"""Serving the paper's model: each candidate is one more step of the cell."""

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.datasets.vocabulary import Vocabulary
from ml.errors import ModelFormatError
from ml.kernels.cell import score_steps
from ml.places.clock import CALENDAR_IDS, calendar_ids
from ml.places.geo import haversine_km
from ml.serving.artifact import Artifact
from ml.serving.cell import cell_weights
from ml.serving.model_scorer import ModelScorer
from ml.serving.scorer import Candidates, Request, Scored


class CaraScorer(ModelScorer):
    def __init__(self, artifact: Artifact, catalogue: Catalogue) -> None:
        self.users = Vocabulary(artifact.users)
        self.user, venue = (np.asarray(artifact.weights[f"{name}.weight"], np.float32) for name in ("user", "venue"))
        size = venue.shape[1]
        if (self.user.shape, venue.shape) != ((len(self.users) + 1, size), (len(artifact.venues) + 1, size)):
            raise ModelFormatError("its embeddings do not match its users and venues: retrain")
        embedding = venue, np.eye(size), np.zeros(len(venue)), np.zeros((1, size))
        self.cell = cell_weights(artifact.weights, artifact.settings.without, CALENDAR_IDS, *embedding)
        super().__init__(artifact, catalogue)

    def can_answer(self, request: Request) -> bool:
        # The model has no notion of popularity, which is all there is to go on for a stranger.
        return len(request.state.recent) > 0

    def score(self, request: Request, candidates: Candidates) -> Scored:
        self._require_own(request.state)
        venues = candidates.eligible.nonzero()[0]
        position = request.position
        assert position is not None
        km = haversine_km(*position, self.catalogue.lat[venues], self.catalogue.lon[venues])
        [rows] = calendar_ids(np.array([request.time + request.offset]))
        user = self.user[self.users.index(request.user)]
        gap_s = request.time - request.state.last_time
        return Scored(venues, score_steps(self.cell, request.state.hidden, user, self.index[venues], rows, gap_s, km))

    def _calendar_rows(self, local: Array) -> Array:
        return calendar_ids(local)

    def _bind(self, earlier: Catalogue | None) -> None:
        """Nothing depends on the catalogue but `index`."""
