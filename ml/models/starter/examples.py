"""The starter's training examples: each check-in of a launch, against venues that the person could have chosen."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ml.arrays import Array
from ml.kernels.starter_types import KNOWN_FEATURES
from ml.models.starter.launches import Moment
from ml.places.kinds import KINDS, OUTING
from ml.serving.starter.situation import Situation
from ml.serving.state import UserState

NEGATIVES = 95
# A person is set against this many of their own venues at most. Few have more in an app's first weeks.
MOST_KNOWN = 48
# These shares of first visits are also asked for the coming weeks, for a stranger, and for one with a position.
UNTIMED = 0.25
STRANGER = 0.08
LOCATED_STRANGER = 0.25
# Most lists are of outings, so this share of first visits is judged among those alone, or left out if it is none.
AMONG_OUTINGS = 0.7
_IS_OUTING = np.isin(KINDS, OUTING)
Columns = dict[str, list[Array]]


class Examples:
    """`new` holds first visits, with the chosen venue first. `known` holds the choice of returning or exploring."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.new: Columns = defaultdict(list)
        self.known: Columns = defaultdict(list)

    def add(self, moments: Iterable[Moment]) -> None:
        for crowd, request, went in moments:
            situation = Situation(crowd, request)
            if 0 < len(situation.visited) <= MOST_KNOWN or self.random.random() < 0.5 < len(situation.visited):
                self._add_choice(situation, went)
            if went in situation.visited or crowd.catalogue.private[went]:
                continue
            self._add_first_visit(situation, went)
            stranger = replace(request, state=UserState.empty(0))
            if self.random.random() < UNTIMED:
                self._add_first_visit(Situation(crowd, request, timed=False), went)
            if self.random.random() < STRANGER:
                self._add_first_visit(Situation(crowd, stranger, timed=self.random.random() < 0.7), went)
            # Where they were an hour or a few before stands in for a position that they state.
            if 1_800 < request.time - request.state.last_time < 4 * 3_600 and self.random.random() < LOCATED_STRANGER:
                self._add_first_visit(
                    Situation(crowd, replace(stranger, given_position=request.position), self.random.random() < 0.7),
                    went,
                )

    def _add_first_visit(self, situation: Situation, went: int) -> None:
        """Draw the rivals by nearness, by popularity and evenly, and correct their logits for how they were drawn."""
        crowd = situation.crowd
        catalogue = crowd.catalogue
        venues = catalogue.public_venues
        venues = venues[~situation.request.state.has_visited(venues) & (venues != went)]
        if _IS_OUTING[catalogue.kind[went]]:
            venues = venues[_IS_OUTING[catalogue.kind[venues]]] if self.random.random() < AMONG_OUTINGS else venues
        elif self.random.random() < AMONG_OUTINGS:
            return
        if not len(venues):
            return
        parts = [np.ones(len(venues)), crowd.visitors[venues] + 0.1]
        if position := situation.request.position:
            near = (0.1 + catalogue.chords_km(position, venues).astype(float)) ** -1.5
            parts += [near, near]
        chances = np.mean([part / part.sum() for part in parts], 0)
        drawn = np.searchsorted(np.cumsum(chances), self.random.random(NEGATIVES)).clip(max=len(venues) - 1)
        self.new["values"].append(situation.describe(np.append(went, venues[drawn])).T)
        self.new["shift"].append(np.append(0, -np.log(NEGATIVES * chances[drawn])).astype(np.float32))
        self.new["context"].append(situation.person.context)

    def _add_choice(self, situation: Situation, went: int) -> None:
        """Put the choice first: the venue that they went back to, or else an empty place that stands for exploring."""
        visited = situation.visited
        rivals = self.random.permutation(np.flatnonzero(visited != went))
        kept = np.concatenate([np.flatnonzero(visited == went), rivals[: MOST_KNOWN - 1]])
        values = np.zeros((MOST_KNOWN, len(KNOWN_FEATURES)), np.float32)
        values[: len(kept)] = situation.person.known[:, kept].T
        shift = np.full(MOST_KNOWN, -1e4, np.float32)
        # The rivals that are kept stand for those that are left out.
        shift[: len(kept)] = np.log(max(len(rivals) / (MOST_KNOWN - 1), 1)) * (visited[kept] != went)
        self.known["values"].append(values)
        self.known["shift"].append(shift)
        self.known["context"].append(situation.person.context)
        self.known["explored"].append(np.array(went not in visited))
