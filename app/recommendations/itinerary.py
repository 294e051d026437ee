"""The planner, under a request's filters."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from app.recommendations.asking import Asking
from app.recommendations.ranking import describe, passing, repeat_penalty
from app.recommendations.schemas import ItineraryQuery
from ml.data.clock import utc_offset, zone_rules
from ml.serving.itinerary import Planner


def plan_stops(asking: Asking, query: ItineraryQuery) -> list[dict[str, Any]]:
    catalogue = asking.catalogue
    start = asking.question

    def is_open(venue: int, time: float) -> bool:
        return not query.open or catalogue.is_open([catalogue.schedule[venue]], time) != [False]

    planner = Planner(
        catalogue,
        asking.standing.view.scorer,
        asking.score,
        utc_offset=lambda venue, time: utc_offset(catalogue.zone[venue], time),
        # By the real history and the starting position, not the imagined ones.
        allowed=lambda venues: passing(catalogue, start, query, venues),
        is_open=is_open,
        repeat_penalty=repeat_penalty(query.diversity),
    )
    stops = []
    for stop in planner.plan(start, query.stops):
        on_arrival = replace(stop.question, time=stop.arrival)
        [item] = describe(
            catalogue, on_arrival, query, stop.scored, np.array([stop.chosen]), np.array([stop.probability])
        )
        zone = zone_rules(catalogue.zone[stop.venue])
        stops.append(
            {
                **item,
                "arrival": datetime.fromtimestamp(stop.arrival, zone),
                "departure": datetime.fromtimestamp(stop.departure, zone),
            }
        )
    return stops
