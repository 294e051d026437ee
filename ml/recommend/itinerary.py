"""An ordered plan: the pipeline's steps for each stop, in a beam search that rolls the user's state forward."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

import numpy as np

from ml.arrays import Array, log_sum_exp
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import VISIT
from ml.places.clock import utc_offset, zone_rules
from ml.places.geo import haversine_km, travel_seconds
from ml.recommend.explain import Item, explain
from ml.recommend.order import Ordering, best
from ml.recommend.pipeline import score
from ml.recommend.select import Filters, select
from ml.serving.scorer import Request, Scored, Scorer

BEAM = 3
# The next stop is scored before it is known how far it is.
USUAL_TRAVEL_S = 900.0
# Each level of the ordering costs this many logits, more than a plan's scores and penalties can add up to.
LEVEL = 1e6


@dataclass(frozen=True)
class Stop:
    venue: int
    arrival: float
    departure: float
    # How it was chosen: the request, its scores, this venue's position in them, its probability and its merit.
    request: Request
    scored: Scored
    chosen: int
    probability: float
    merit: float


def plan(scorer: Scorer, start: Request, filters: Filters, ordering: Ordering, with_reasons: bool = True) -> list[Item]:
    """Plan the likeliest `ordering.k` stops from `start.time`, or fewer if venues run out."""
    planner = _Planner(scorer, start, filters, ordering)
    beam: list[list[Stop]] = [[]]
    for _ in range(ordering.k):
        longer = [[*stops, stop] for stops in beam for stop in islice(planner.next_stops(stops), BEAM)]
        if not longer:
            break
        beam = sorted(longer, key=lambda stops: -sum(stop.merit for stop in stops))[:BEAM]
    return [planner.describe(stop, with_reasons) for stop in beam[0]]


def _best_first(catalogue: Catalogue, venues: Array, merit: Array) -> Iterator[int]:
    """Yield positions by falling merit, sorting only as far as the caller reads, which is usually a few places."""
    done = 0
    while done < len(venues):
        ranked = best(catalogue, venues, merit, 8 * (done + BEAM))
        yield from ranked[done:].tolist()
        done = len(ranked)


class _Planner:
    def __init__(self, scorer: Scorer, start: Request, filters: Filters, ordering: Ordering) -> None:
        self.scorer = scorer
        self.catalogue = scorer.catalogue
        self.start = start
        self.must_be_open = filters.open
        self.ordering = ordering
        # Eligibility follows the real history and the starting position. Opening hours are checked on arrival.
        self.eligible = select(self.catalogue, start, replace(filters, open=False))

    def next_stops(self, earlier: list[Stop]) -> Iterator[Stop]:
        """Yield the stops that could follow the earlier ones, best first."""
        catalogue = self.catalogue
        request = self._after(earlier[-1]) if earlier else self.start
        leaves = earlier[-1].departure if earlier else self.start.time
        been = [stop.venue for stop in earlier]
        eligible = self.eligible.copy()
        eligible[been] = False
        scored, kept = score(self.scorer, request, self.ordering.candidates(eligible))
        if not len(kept):
            return
        venues = scored.venues[kept]
        log_probability = scored.logits[kept] - log_sum_exp(scored.logits[kept])
        repeats = np.bincount(catalogue.category[been], minlength=len(catalogue.categories) + 1)
        merit = self.ordering.with_boosts(venues, log_probability) - LEVEL * self.ordering.levels(venues)
        merit -= self.ordering.repeat_penalty * repeats[catalogue.category[venues]]

        position = request.position
        gain = np.inf
        for at in _best_first(catalogue, venues, merit):
            venue = int(venues[at])
            km = haversine_km(*position, catalogue.lat[venue], catalogue.lon[venue]) if position else 0.0
            arrival = leaves + float(np.ceil(travel_seconds(km)))
            if not self.must_be_open or catalogue.is_open([catalogue.schedule[venue]], arrival) != [False]:
                # Near ties are ordered by id. Merit is kept from rising, or rounding would undo that in the beam.
                gain = min(gain, float(merit[at]))
                departure = arrival + self.scorer.stay_seconds(venue)
                probability = min(1.0, float(np.exp(log_probability[at])))
                yield Stop(venue, arrival, departure, request, scored, int(kept[at]), probability, gain)

    def describe(self, stop: Stop, with_reasons: bool) -> Item:
        on_arrival = replace(stop.request, time=stop.arrival)
        chosen = np.array([stop.chosen])
        boosted = self.ordering.boosted(np.array([stop.venue]))
        [item] = explain(
            self.catalogue, on_arrival, stop.scored, chosen, np.array([stop.probability]), boosted, with_reasons
        )
        zone = zone_rules(self.catalogue.zone[stop.venue])
        return item | {
            "arrival": datetime.fromtimestamp(stop.arrival, zone),
            "departure": datetime.fromtimestamp(stop.departure, zone),
        }

    def _after(self, stop: Stop) -> Request:
        offset = utc_offset(self.catalogue.zone[stop.venue], stop.arrival)
        visit = np.array([(stop.arrival, *self.catalogue.position_of(stop.venue), stop.venue, offset)], VISIT)
        return replace(
            stop.request,
            state=self.scorer.advance(stop.request.state, visit),
            time=stop.departure + USUAL_TRAVEL_S,
            offset=offset,
            given_position=None,
            planned=stop.request.planned + 1,
        )
