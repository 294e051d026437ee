"""An ordered plan: the pipeline's steps for each stop, in a beam search that rolls the user's state forward."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from ml.arrays import Array, log_sum_exp
from ml.budget import budgeted_rounds
from ml.catalogue.catalogue import Catalogue
from ml.datasets.dataset import VISIT
from ml.places.clock import HOUR, utc_offset, zone_rules
from ml.places.geo import haversine_km, travel_seconds
from ml.recommend.explain import Item, explain
from ml.recommend.itinerary import rules
from ml.recommend.itinerary.profiles import profiles_of
from ml.recommend.itinerary.timetable import Timetable
from ml.recommend.order import ROUNDING, Ordering, best
from ml.recommend.pipeline import score
from ml.recommend.select import Filters, select
from ml.recommend.suggest import as_suggestions, unnamed
from ml.serving.scorer import Request, Scored, Scorer

# Each plan in the beam costs one scoring of the catalogue for each stop.
BEAM = 2
# The next stop is scored before it is known how far it is.
USUAL_TRAVEL_S = 900.0
# Venues that can be visited within this long of the soonest one compete with it. Later ones are a last resort.
PATIENCE_S = 1.0 * HOUR
# Journeys are worked out for this many of the best venues, and for the rest only if too few of these can be reached.
FIRST_TRIED = 32
# Each level of the ordering costs this many logits, more than a plan's scores and penalties can add up to.
LEVEL = 1e6


@dataclass(frozen=True)
class Stop:
    venue: int
    arrival: float
    departure: float
    # This is the earliest time for the plan's next meal.
    hungry_from: float
    # How it was chosen: the request, its scores, this venue's position in them, its probability and its merit.
    request: Request
    scored: Scored
    chosen: int
    probability: float
    merit: float


def plan(scorer: Scorer, start: Request, filters: Filters, ordering: Ordering, with_reasons: bool = True) -> list[Item]:
    """Plan `ordering.k` stops from `start.time`, or fewer if the venues or the day run out."""
    planner = _Planner(scorer, start, filters, ordering, keeps_mealtimes=True)
    stops = planner.search()
    if len(stops) < ordering.k and rules.asks_for_one_type(filters) and planner.timetable.is_meal.any():
        # Someone who asks for more pizzerias than there are mealtimes wants a tasting tour.
        stops = max(stops, _Planner(scorer, start, filters, ordering, keeps_mealtimes=False).search(), key=len)
    return [planner.describe(stop, with_reasons) for stop in stops]


def why_short(catalogue: Catalogue, start: Request, filters: Filters, planned: int, wanted: int) -> str | None:
    """Say why a plan has fewer stops than were wanted, unless the filters leave no venue at all."""
    if planned == wanted:
        return None
    qualifying = np.count_nonzero(select(catalogue, start, replace(filters, open=False)))
    if not qualifying:
        return None
    opening = f"The plan has {planned} of {wanted} stops"
    if qualifying == planned:
        return f"{opening}: no other venue qualifies."
    hours = "opening hours, " if filters.open else ""
    return (
        f"{opening}: no {'further ' if planned else ''}stay fits in before the day ends at 04:00, "
        f"given travel, {hours}mealtimes and no two stops of one type running."
    )


class _Planner:
    def __init__(
        self, scorer: Scorer, start: Request, filters: Filters, ordering: Ordering, keeps_mealtimes: bool
    ) -> None:
        self.scorer = scorer
        self.catalogue = catalogue = scorer.catalogue
        self.start = start
        # Eligibility follows the real history and the starting position. Opening hours are the timetable's job.
        self.eligible = select(catalogue, start, replace(filters, open=False))
        if ordering.suggest and ((nameless := unnamed(catalogue, start)) & self.eligible).any():
            ordering = replace(ordering, behind=[nameless])
        self.ordering = ordering
        self.variety = rules.Variety(catalogue, self.eligible, start.state.visited, filters)
        profiles = profiles_of(catalogue)
        is_used = np.bincount(profiles.number[self.eligible], minlength=len(profiles.distinct)) > 0
        used = [profiles.distinct[number] for number in is_used.nonzero()[0].tolist()]
        self.timetable = Timetable(used, start.time, filters.open, keeps_mealtimes)
        # This is each venue's row in the timetable. It means nothing for a venue that is not eligible.
        self.row = (is_used.cumsum() - 1).take(profiles.number)

    def search(self) -> list[Stop]:
        beam: list[list[Stop]] = [[]]
        for _ in budgeted_rounds(self.ordering.k if self.timetable.profiles else 0):
            longer = [[*stops, stop] for stops in beam for stop in self._next_stops(stops)]
            if not longer:
                break
            beam = sorted(longer, key=lambda stops: -sum(stop.merit for stop in stops))[:BEAM]
        return beam[0]

    def _next_stops(self, earlier: list[Stop]) -> list[Stop]:
        """Find the best few stops that could follow the earlier ones.

        The rules act before the scorer does, so that its shortlist holds venues that can be visited.
        """
        timetable = self.timetable
        leaves, hungry_from = self._free_from(earlier)
        soonest = timetable.earliest(np.arange(len(timetable.profiles)), leaves, hungry_from)
        left = self.eligible & np.isfinite(soonest).take(self.row)
        left[[stop.venue for stop in earlier]] = False
        choices = [left]
        if earlier:
            choices = [left & self.variety.may_follow(earlier[-1].venue)]
            if timetable.is_meal[self.row[earlier[-1].venue]]:
                # Dinner may follow lunch only where there is nothing to do in between.
                is_meal = timetable.is_meal.take(self.row)
                choices = [choices[0] & ~is_meal, left & is_meal]
        if len(earlier) + 1 < self.ordering.k:
            # Going home, or back to a hotel, ends a day. It comes sooner only if there is nothing else.
            for_the_night = self.variety.is_for_the_night
            choices = [choices[0] & ~for_the_night, *choices[1:], choices[0] & for_the_night]
        begins = soonest.take(self.row)
        for resort, allowed in enumerate(choices):
            soon = allowed & (begins <= begins[allowed].min(initial=np.inf) + PATIENCE_S)
            for part in (soon, allowed & ~soon):
                if part.any() and (stops := self._best_among(part, earlier, float(begins[part].min()))):
                    return [replace(stop, merit=stop.merit - resort * LEVEL) for stop in stops]
        return []

    def _best_among(self, allowed: Array, earlier: list[Stop], not_before: float) -> list[Stop]:
        catalogue = self.catalogue
        ordering = self.ordering
        request = self._after(earlier[-1]) if earlier else self.start
        request = replace(request, time=max(request.time, not_before))
        scored, kept = score(self.scorer, request, ordering.candidates(allowed))
        if not len(kept):
            return []
        if ordering.suggest:
            # Each stop is drawn towards the one before, as the first is towards a stated position.
            here = replace(request, given_position=request.position) if earlier else request
            scored = as_suggestions(catalogue, here, scored)
        venues = scored.venues[kept]
        been = [stop.venue for stop in earlier]
        # The shares are of all that pass the filters. Otherwise a plan would gain by leaving itself little choice.
        could_be = self.eligible.copy()
        could_be[been] = False
        log_probability = scored.logits[kept] - log_sum_exp(scored.logits[could_be.take(scored.venues)])
        merit = ordering.with_boosts(venues, log_probability) - self.variety.costs(been, venues)
        merit += (rules.MEAL_DUE * self.timetable.is_meal).take(self.row.take(venues))
        if ordering.has_levels:
            merit -= LEVEL * ordering.levels(venues)
        if ordering.repeat_penalty:
            merit -= ordering.repeat_penalty * (catalogue.variety[been][:, None] == catalogue.variety[venues]).sum(0)
        if self._owes_a_new_venue(been):
            merit -= LEVEL * self.start.state.has_visited(venues)

        tried = best(catalogue, venues, merit, FIRST_TRIED)
        arrival, wait = self._arrivals(request, earlier, venues[tried])
        if np.count_nonzero(wait <= PATIENCE_S) < BEAM and len(tried) < len(venues):
            tried = np.arange(len(venues))
            arrival, wait = self._arrivals(request, earlier, venues)
        reached = np.isfinite(arrival)
        tried, arrival = tried[reached], arrival[reached]
        merit = merit[tried] - rules.AN_HOURS_WAIT * wait[reached] / HOUR

        stops = []
        gain = np.inf
        for place in best(catalogue, venues[tried], merit, BEAM).tolist():
            # Near ties are ordered by id. Merit is kept from rising, or rounding would undo that in the beam.
            gain = min(gain, float(merit[place]))
            at = tried[place]
            venue = int(venues[at])
            probability = min(1.0, float(np.exp(log_probability[at])))
            times = self._stay(venue, float(arrival[place]), earlier)
            stops.append(Stop(venue, *times, request, scored, int(kept[at]), probability, gain))
        return stops

    def _owes_a_new_venue(self, been: list[int]) -> bool:
        new = np.count_nonzero(~self.start.state.has_visited(np.array(been, int)))
        return bool(new < int((len(been) + 1) * self.ordering.new_share + ROUNDING))

    def _free_from(self, earlier: list[Stop]) -> tuple[float, float]:
        """Give the time of leaving for the next stop, and the earliest time for a meal."""
        return (earlier[-1].departure, earlier[-1].hungry_from) if earlier else (self.start.time, self.start.time)

    def _arrivals(self, request: Request, earlier: list[Stop], venues: Array) -> tuple[Array, Array]:
        """Work out when a stay at each venue would begin, and how long the user would have to wait for that."""
        leaves, hungry_from = self._free_from(earlier)
        ready = np.full(len(venues), float(leaves))
        if position := request.position:
            km = haversine_km(*position, self.catalogue.lat[venues], self.catalogue.lon[venues])
            ready += np.ceil(travel_seconds(km))
        arrival = self.timetable.earliest(self.row[venues], ready, hungry_from)
        return arrival, arrival - ready

    def _stay(self, venue: int, arrival: float, earlier: list[Stop]) -> tuple[float, float, float]:
        """Give a stop's `arrival`, `departure` and `hungry_from`."""
        timetable = self.timetable
        row = int(self.row[venue])
        until_closing = timetable.closes(row, arrival) - arrival
        stay = rules.stay_seconds(timetable.profiles[row].stay_s, self.scorer.stay_seconds(venue), until_closing)
        hungry_from = timetable.hungry_again(row, arrival) if timetable.is_meal[row] else self._free_from(earlier)[1]
        return arrival, arrival + stay, hungry_from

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
