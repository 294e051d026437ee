"""What the scorers of trained models share: the cell, and the way from the catalogue's venues to the model's."""

import copy
from abc import abstractmethod
from typing import Self

import numpy as np

from ml.arrays import Array
from ml.catalogue.catalogue import Catalogue
from ml.data.dataset import moves_between
from ml.data.vocabulary import Vocabulary
from ml.serving.artifact import Artifact
from ml.serving.cell import Cell, transition_inputs
from ml.serving.preferences import DEFAULT_WORTH, Worth
from ml.serving.scorer import Scorer
from ml.serving.state import UserState
from ml.serving.weeks import WeeksScorer
from ml.serving.weeks_model import WeeksModel

REPLAY_CHUNK = 256


class ModelScorer(Scorer):
    """A model version, bound to one edition of the catalogue."""

    def __init__(self, artifact: Artifact, catalogue: Catalogue) -> None:
        self.cell = Cell(artifact.weights, artifact.settings.without)
        self.venues = Vocabulary(artifact.venues)
        self.categories = Vocabulary(artifact.categories)
        self.worth = DEFAULT_WORTH | {name: Worth(*values) for name, values in artifact.event_worth.items()}
        self.weeks = WeeksModel(artifact.weights, artifact.weeks_features) if artifact.weeks_features else None
        self.catalogue = catalogue
        self.index = self.venues.indices(catalogue.ids)
        self.category_index = self.categories.indices([*catalogue.categories.ids, None])
        self._bind(None)

    def rebound(self, catalogue: Catalogue) -> Self:
        scorer = copy.copy(self)
        scorer.catalogue = catalogue
        scorer.category_index = self.categories.indices([*catalogue.categories.ids, None])
        related = catalogue.lineage is self.catalogue.lineage
        if not related:
            scorer.index = self.venues.indices(catalogue.ids)
        elif len(catalogue) > len(self.index):
            scorer.index = np.concatenate([self.index, self.venues.indices(catalogue.ids[len(self.index) :])])
        scorer._bind(self.catalogue if related else None)
        return scorer

    def for_weeks(self, days: float) -> WeeksScorer | None:
        if self.weeks is None:
            return None
        return WeeksScorer(self.weeks, self.catalogue, self.index, self.category_index, days, self)

    def empty_state(self) -> UserState:
        return UserState.empty(self.cell.size)

    def advance(self, state: UserState, visits: Array) -> UserState:
        if not len(visits):
            return state
        before = np.empty_like(visits)
        before[0] = state.recent[-1] if len(state.recent) else visits[0]
        before[1:] = visits[:-1]
        gap, distance = transition_inputs(*moves_between(before, visits))
        venue = self.index[visits["venue"]]
        local = visits["time"] + visits["offset"]
        hidden = state.hidden
        for start in range(0, len(visits), REPLAY_CHUNK):
            chunk = slice(start, start + REPLAY_CHUNK)
            hidden = self.cell.run(hidden, *self._embed(venue[chunk], local[chunk]), gap[chunk], distance[chunk])
        return state.after(visits, hidden)

    @abstractmethod
    def _embed(self, venue: Array, local: Array) -> tuple[Array, Array]:
        """The cell's venue and time inputs, for venues by the model's index."""

    @abstractmethod
    def _bind(self, earlier: Catalogue | None) -> None:
        """Derive what depends on the catalogue, which may be an edit of an `earlier` one that was bound last.

        It replaces attributes and changes none in place: readers share them.
        """
