"""An ordered plan, by beam search that rolls the user's state forward through each stop."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ml.arrays import Array, log_sum_exp
from ml.data.dataset import VISIT
from ml.data.geo import haversine_km, travel_seconds
from ml.serving.places import Places
from ml.serving.scorer import USUAL_STAY_S, Question, Scored, Scorer

BEAM = 3
# The next stop is scored before it is known how far it is.
USUAL_TRAVEL_S = 900.0


@dataclass(frozen=True)
class Stop:
    venue: int
    arrival: float
    departure: float
    # How it was chosen: the question, its scores, this venue's position in them, and its probability.
    question: Question
    scored: Scored
    chosen: int
    probability: float


@dataclass(frozen=True)
class Planner:
    places: Places
    scorer: Scorer | None
    score: Callable[[Question], Scored]
    utc_offset: Callable[[int, float], int]
    allowed: Callable[[Array], Array] = lambda venues: np.ones(len(venues), bool)
    is_open: Callable[[int, float], bool] = lambda venue, time: True
    # Logits taken off for each earlier stop of the same category.
    repeat_penalty: float = 0.0

    def plan(self, start: Question, stops: int) -> list[Stop]:
        """The likeliest plan for a user who sets off at `start.time`. It is shorter if venues run out."""
        beam: list[tuple[float, list[Stop]]] = [(0.0, [])]
        for _ in range(stops):
            longer = [
                (merit + gain, [*plan, stop]) for merit, plan in beam for gain, stop in self._next_stops(start, plan)
            ]
            if not longer:
                break
            beam = sorted(longer, key=lambda entry: -entry[0])[:BEAM]
        return beam[0][1]

    def _next_stops(self, start: Question, plan: list[Stop]) -> list[tuple[float, Stop]]:
        question, leaves = (self._after(plan[-1]), plan[-1].departure) if plan else (start, start.time)
        scored = self.score(question)
        position = question.position
        earlier = [stop.venue for stop in plan]
        kept = (self.allowed(scored.venues) & np.isin(scored.venues, earlier, invert=True)).nonzero()[0]
        if not len(kept):
            return []
        log_probability = scored.logits[kept] - log_sum_exp(scored.logits[kept])
        repeats = np.bincount(self.places.category[earlier], minlength=len(self.places.categories) + 1)
        merit = log_probability - self.repeat_penalty * repeats[self.places.category[scored.venues[kept]]]

        found: list[tuple[float, Stop]] = []
        for best in np.argsort(-merit):
            venue = int(scored.venues[kept[best]])
            km = haversine_km(*position, self.places.lat[venue], self.places.lon[venue]) if position else 0.0
            arrival = leaves + float(np.ceil(travel_seconds(km)))
            if self.is_open(venue, arrival):
                stay = self.scorer.stay_seconds(venue) if self.scorer else USUAL_STAY_S
                stop = Stop(
                    venue,
                    arrival,
                    arrival + stay,
                    question,
                    scored,
                    int(kept[best]),
                    min(1.0, float(np.exp(log_probability[best]))),
                )
                found.append((float(merit[best]), stop))
                if len(found) == BEAM:
                    break
        return found

    def _after(self, stop: Stop) -> Question:
        state = stop.question.state
        offset = self.utc_offset(stop.venue, stop.arrival)
        visit = np.array(
            [(stop.arrival, self.places.lat[stop.venue], self.places.lon[stop.venue], stop.venue, offset)], VISIT
        )
        state = self.scorer.advance(state, visit) if self.scorer else state.after(visit, state.hidden)
        return replace(
            stop.question, state=state, time=stop.departure + USUAL_TRAVEL_S, offset=offset, given_position=None
        )
