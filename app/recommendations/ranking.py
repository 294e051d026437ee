"""From scores to a list: filter, normalise, diversify, cut."""

from typing import Any

import numpy as np

from app.recommendations.reasons import give_reasons
from app.recommendations.schemas import Filters
from app.venues.catalogue import Catalogue
from ml.arrays import Array, place_in_run, softmax, top
from ml.data.geo import haversine_km
from ml.serving.scorer import Question, Scored


def passing(catalogue: Catalogue, question: Question, filters: Filters, venues: Array) -> Array:
    """Which venues pass every filter that does not depend on the time."""
    passes = np.ones(len(venues), bool)
    if filters.mode != "all":
        passes &= np.isin(venues, question.state.visited, invert=filters.mode == "new")
    if filters.category:
        passes &= np.isin(catalogue.category[venues], question.categories)
    if filters.exclude:
        passes &= np.isin(venues, catalogue.keys(filters.exclude), invert=True)
    if (radius := filters.radius()) and (position := question.position):
        passes &= catalogue.within(position, radius, venues)
    return passes


def repeat_penalty(diversity: float) -> float:
    """Logits taken off for each better venue of the same category. At 1, categories simply take turns."""
    return 2 * diversity / (1.001 - diversity)


def rank(catalogue: Catalogue, question: Question, filters: Filters, scored: Scored, k: int) -> tuple[Array, Array]:
    """The best `k`, as positions in `scored`, and their probabilities among the venues that pass the filters."""
    kept = passing(catalogue, question, filters, scored.venues).nonzero()[0]
    if filters.open:
        schedules, of_venue = np.unique(catalogue.schedule[scored.venues[kept]], return_inverse=True)
        kept = kept[
            np.array([state is not False for state in catalogue.is_open(schedules, question.time)], bool)[of_venue]
        ]
    if not len(kept):
        return kept, np.empty(0)
    logits = merit = scored.logits[kept]
    if filters.diversity:
        category = catalogue.category[scored.venues[kept]]
        order = np.lexsort((-logits, category))
        merit = logits.astype(float)
        merit[order] -= repeat_penalty(filters.diversity) * place_in_run(category[order])
    best = top(merit, k)
    return kept[best], softmax(logits, best)


def describe(
    catalogue: Catalogue, question: Question, filters: Filters, scored: Scored, chosen: Array, scores: Array
) -> list[dict[str, Any]]:
    """`Item`s, as plain data: validating what was just built would cost a tenth of the request."""
    if not len(chosen):
        return []
    venues = scored.venues[chosen]
    position = question.position
    lat = catalogue.lat[venues]
    lon = catalogue.lon[venues]
    visited = question.state.has_visited(venues)
    distances = haversine_km(*position, lat, lon).round(3).tolist() if position else [None] * len(venues)
    columns = {
        "venue": catalogue.ids[venues].tolist(),
        "name": catalogue.name[venues].tolist(),
        "category": catalogue.category_name[venues].tolist(),
        "lat": lat.tolist(),
        "lon": lon.tolist(),
        "distance_km": distances,
        "score": scores.tolist(),
        "visited": visited.tolist(),
        "open": catalogue.is_open(catalogue.schedule[venues].tolist(), question.time),
        "reasons": give_reasons(
            catalogue, question, venues, distances, visited, scored.explain(chosen) if filters.reasons else {}
        ),
    }
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
