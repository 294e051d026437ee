"""Reckon a list's work before it starts, to choose its lane or to refuse it."""

from app.recommendations.lanes import Lane
from app.recommendations.queries import ItineraryQuery, ListQuery
from app.surfaces.cost import require_affordable
from app.surfaces.schemas import SurfaceDefinition
from ml.catalogue.catalogue import Catalogue
from ml.catalogue.conditions import Condition, attributes_in

# Up to this many venues a list is made on the event loop: it takes a millisecond or two, and threads that all compute
# only fight over the interpreter.
MOST_VENUES_ON_THE_LOOP = 25_000
# The names of attributes and categories are gathered anew after an edit, and compared with a mistyped one.
MOST_NAMES_ON_THE_LOOP = 5_000
# These are steps of filters, each of about a microsecond.
MOST_STEPS_ON_THE_LOOP = 2_000
MOST_LIGHT_STEPS = 50_000
# A plan scores the venues for each person at each stop.
MOST_LIGHT_PERSON_STOPS = 36


def lane_of(catalogue: Catalogue, query: ListQuery, surface: SurfaceDefinition) -> Lane:
    """Choose where a list starts. Raise `InvalidError` if its filters are over the limit."""
    conditions = require_affordable(catalogue, surface, query.filter)
    steps = sum(_steps_left(catalogue, condition) for condition in conditions)
    stops = query.stops if isinstance(query, ItineraryQuery) else 0
    if steps > MOST_LIGHT_STEPS or stops * (1 + len(query.companions)) > MOST_LIGHT_PERSON_STOPS:
        return Lane.HEAVY
    names = len(catalogue.terms.fields) if conditions else 0
    if conditions or query.category or query.exclude_category:
        names += len(catalogue.category_lists.values)
    is_large = len(catalogue) > MOST_VENUES_ON_THE_LOOP or names > MOST_NAMES_ON_THE_LOOP
    is_slow = stops or query.q or query.include or query.companions or surface.rest_days
    return Lane.THREAD if is_large or is_slow or steps > MOST_STEPS_ON_THE_LOOP else Lane.LOOP


def _steps_left(catalogue: Catalogue, condition: Condition) -> float:
    """Count the steps of a mask that is not kept, and one for each name that a mistyped attribute is compared with."""
    terms = catalogue.terms
    steps = 0.0 if catalogue.where.is_kept(condition) else catalogue.where.steps(condition)
    if len(terms.fields) > MOST_NAMES_ON_THE_LOOP:
        steps += len(terms.fields) * sum(not terms.has_attribute(name) for name in attributes_in(condition))
    return steps
