"""What the service asks of a model."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ml.arrays import Array
from ml.data.dataset import moves_between
from ml.data.vocabulary import Vocabulary
from ml.serving.artifact import Artifact
from ml.serving.cell import Cell, transition_inputs
from ml.serving.places import Places
from ml.serving.state import UserState

REPLAY_CHUNK = 256
USUAL_STAY_S = 3_600.0


@dataclass(frozen=True)
class Question:
    user: str | None
    state: UserState
    time: float
    offset: int
    # Where the user says they are. Without it, they are where they last checked in.
    given_position: tuple[float, float] | None = None
    # The venue that the user is leaving, if that is not their last check-in's.
    leaving: int | None = None
    # What the caller will filter by, so that a shortlist can hold enough of it.
    categories: tuple[int, ...] = ()

    @property
    def position(self) -> tuple[float, float] | None:
        recent = self.state.recent
        if self.given_position or not len(recent):
            return self.given_position
        return float(recent["lat"][-1]), float(recent["lon"][-1])


class Cause(NamedTuple):
    """For each of some venues: how many logits one kind of evidence added, and how much of that evidence there is."""

    lift: Array
    support: Array


@dataclass(frozen=True)
class Scored:
    """Active venues, in ascending order, and their unnormalised log-probabilities."""

    venues: Array
    logits: Array
    # Takes positions in `venues`.
    explain: Callable[[Array], Mapping[str, Cause]] = lambda chosen: {}


class Scorer(ABC):
    """A model version, bound to one edition of the catalogue."""

    def __init__(self, artifact: Artifact, places: Places) -> None:
        self.cell = Cell(artifact.weights, artifact.settings.without)
        self.venues = Vocabulary(artifact.venues)
        self.categories = Vocabulary(artifact.categories)
        self.places = places
        self.index = self.venues.indices(places.ids)
        self._bind()

    def rebound(self, places: Places) -> Self:
        scorer = copy.copy(self)
        carried = self.index if places.lineage is self.places.lineage else self.index[:0]
        scorer.places = places
        scorer.index = np.concatenate([carried, self.venues.indices(places.ids[len(carried) :])])
        scorer._bind()
        return scorer

    def advance(self, state: UserState, visits: Array) -> UserState:
        """The state after these further visits. It depends on nothing in the catalogue that an edit can change."""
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

    def stay_seconds(self, venue: int) -> float:
        return USUAL_STAY_S

    def can_answer(self, question: Question) -> bool:
        return True

    @abstractmethod
    def score(self, question: Question) -> Scored: ...

    @abstractmethod
    def _embed(self, venue: Array, local: Array) -> tuple[Array, Array]:
        """The cell's venue and time inputs, for venues by the model's index."""

    @abstractmethod
    def _bind(self) -> None:
        """Derive what depends on `places`. It replaces attributes and changes none in place: readers share them."""
