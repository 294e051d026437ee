"""The starter's answer for the next visit: back to one of the user's own venues, or somewhere new."""

import math
from collections.abc import Mapping

import numpy as np

from ml.arrays import Array
from ml.kernels.starter_scores import lifts_of, log_total, score_described
from ml.kernels.starter_types import KNOWN_FEATURES
from ml.places.clock import hour_of
from ml.serving.hour_defaults import meal_logits, typically_shut
from ml.serving.scorer import Candidates, Contribution, Request, Scored, Scorer
from ml.serving.starter.candidates import worth_scoring
from ml.serving.starter.crowd import Crowd
from ml.serving.starter.situation import Situation
from ml.serving.starter.weights import Starter

# For a user with no check-ins, a venue loses this many logits at an hour when its type is shut.
SHUT = 3.0
_NO_CHANCE = -1e4
_ALL = np.ones(1, np.float32)
# A reason's lift is what a known venue would lose if these features were those of the user's mean venue.
_BEHIND = {"routine": ("at_this_hour", "on_such_days"), "sequence": ("after_the_last",), "near": ("distance",)}
_IS_BEHIND = np.array([[name in names for name in KNOWN_FEATURES] for names in _BEHIND.values()], np.float32)
# These are the counts that bear out the reasons `visits`, `routine` and `sequence`.
_COUNTS = np.array([[KNOWN_FEATURES.index(name)] for name in ("visits", "at_this_hour", "after_the_last")])
_STRANGE = np.array([1 if name == "distance" else -1 for name in KNOWN_FEATURES], np.float32)


class StarterScorer(Scorer):
    def __init__(self, starter: Starter, crowd: Crowd) -> None:
        self.starter = starter
        self.crowd = crowd
        self.catalogue = crowd.catalogue

    def score(self, request: Request, candidates: Candidates) -> Scored:
        situation = Situation(self.crowd, request)
        visited = situation.visited
        venues, sharing = worth_scoring(situation, request.position, candidates)
        if not len(venues):
            return Scored(venues, np.empty(0))
        starter = self.starter
        logits = situation.score(starter.new, venues)
        if not len(visited):
            # There is no habit to predict, so the hour speaks as it does in a suggestion, where this is added later.
            if not request.suggest:
                hour = int(hour_of(request.time + request.offset))
                logits += meal_logits(self.catalogue, hour, venues)
                logits -= SHUT * typically_shut(self.catalogue, hour, venues)
            return Scored(
                venues, logits, lambda chosen: situation.explain(starter.new, venues[chosen], _ALL), reads_places=True
            )

        context, known = situation.person.context, situation.person.known
        places = venues.searchsorted(visited)
        logits[places] = _NO_CHANCE
        exploring = situation.exploring(starter.exploring)
        logits += exploring - log_total(logits[sharing])
        returning = score_described(starter.known, context, known)
        logits[places] = returning

        def explain(chosen: Array) -> Mapping[str, Contribution]:
            own = np.minimum(places.searchsorted(chosen), len(places) - 1)
            is_known = places[own] == chosen
            found = {} if is_known.all() else situation.explain(starter.new, venues[chosen], ~is_known)
            if is_known.any():
                # A user with one or two venues has no real mean, so one more counts: far off, and never at this hour.
                ordinary = (known.sum(1) + _STRANGE) / np.float32(len(visited) + 1)
                routine, sequence, near = lifts_of(starter.known, context, known, own, ordinary, _IS_BEHIND) * is_known
                visits, at_this_hour, after_the_last = np.rint(np.exp(2 * known[_COUNTS, own]) - 0.1)
                # An ordinary new venue has an even share of the chance of exploring.
                found["visits"] = Contribution((returning[own] - exploring + math.log(len(venues))) * is_known, visits)
                found["routine"] = Contribution(routine, at_this_hour)
                found["sequence"] = Contribution(sequence, after_the_last)
                found["near"] = Contribution(near + found["near"].lift if "near" in found else near, near)
            return found

        return Scored(venues, logits, explain, reads_places=True)
