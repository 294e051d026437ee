"""The starter's answer for the next visit: back to one of the user's own venues, or somewhere new."""

from collections.abc import Mapping

import numpy as np

from ml.arrays import Array, log_sum_exp
from ml.kernels.starter import KNOWN_FEATURES
from ml.serving.scorer import Candidates, Contribution, Request, Scored, Scorer
from ml.serving.starter.candidates import worth_scoring
from ml.serving.starter.crowd import Crowd
from ml.serving.starter.first_visits import FirstVisits
from ml.serving.starter.situation import Situation
from ml.serving.starter.weights import Starter

_NO_CHANCE = -1e4
# A reason's lift is what a known venue would lose if these features were those of the user's mean venue.
_BEHIND = {"routine": ("at_this_hour", "on_such_days"), "sequence": ("after_the_last",), "near": ("distance",)}
_IS_BEHIND = np.array([[name in names for names in _BEHIND.values()] for name in KNOWN_FEATURES])[..., None]
# These are the counts that bear out the reasons `visits`, `routine` and `sequence`.
_COUNTS = [KNOWN_FEATURES.index(name) for name in ("visits", "at_this_hour", "after_the_last")]
_STRANGE = np.array([1 if name == "distance" else -1 for name in KNOWN_FEATURES], np.float32)


class StarterScorer(Scorer):
    def __init__(self, starter: Starter, crowd: Crowd) -> None:
        self.starter = starter
        self.crowd = crowd
        self.catalogue = crowd.catalogue

    def score(self, request: Request, candidates: Candidates) -> Scored:
        situation = Situation(self.crowd, request)
        visited = situation.visited
        venues, sharing = worth_scoring(self.crowd, visited, request.position, candidates)
        if not len(venues):
            return Scored(venues, np.empty(0))
        first_visits = FirstVisits(self.starter.new, situation, venues)
        logits = first_visits.logits
        if not len(visited):
            return Scored(venues, logits, first_visits.explain, counts_ratings=True)

        places = venues.searchsorted(visited)
        logits[places] = _NO_CHANCE
        exploring = float(situation.context @ self.starter.exploring)
        logits += exploring - log_sum_exp(logits[sharing])
        returning = self.starter.known.score(situation.known, situation.context)
        logits[places] = returning

        def explain(chosen: Array) -> Mapping[str, Contribution]:
            own = places.searchsorted(chosen).clip(max=len(places) - 1)
            is_known = places[own] == chosen
            found = {}
            if not is_known.all():
                as_new = first_visits.explain(chosen)
                found = {code: Contribution(lift * ~is_known, support) for code, (lift, support) in as_new.items()}
            if is_known.any():
                routine, sequence, near = self._lifts(situation, returning, own) * is_known
                visits, at_this_hour, after_the_last = np.exp(2 * situation.known[_COUNTS][:, own]) - 0.1
                # An ordinary new venue has an even share of the chance of exploring.
                found["visits"] = Contribution(
                    (returning[own] - exploring + np.log(len(venues))) * is_known, visits.round()
                )
                found["routine"] = Contribution(routine, at_this_hour)
                found["sequence"] = Contribution(sequence, after_the_last.round())
                found["near"] = Contribution(near + (found["near"].lift if "near" in found else 0), near)
            return found

        return Scored(venues, logits, explain, counts_ratings=True)

    def _lifts(self, situation: Situation, returning: Array, own: Array) -> Array:
        """Return [`_BEHIND`, own] for these of the user's venues."""
        values = situation.known
        # A user with one or two venues has no real mean, so one more is counted: far off, and never at this hour.
        ordinary = (values.sum(1) + _STRANGE) / (values.shape[1] + 1)
        varied = np.where(_IS_BEHIND, ordinary[:, None, None], values[:, None, own]).reshape(len(values), -1)
        return returning[own] - self.starter.known.score(varied, situation.context).reshape(len(_BEHIND), -1)
