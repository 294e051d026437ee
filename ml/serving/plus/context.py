"""What `cara-plus` makes of a request before any candidate is named."""

from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.data.clock import hour_of, weekday_of
from ml.data.geo import haversine_km, to_points
from ml.features import formulas
from ml.serving.plus.familiar import Familiar, familiar_venues
from ml.serving.plus.weights import Intent, PlusWeights
from ml.serving.scorer import Request

# A user who gives a position is taken to be about to set off from it, however long ago they last checked in.
TRAVEL_GAP_S = 1_800.0
# Given a position farther than this from their last venue, what follows that venue says nothing.
STILL_THERE_KM = 0.3
_GAP_BINS = np.arange(formulas.GAP_BINS, dtype=np.float32)
_WEEKDAYS = np.eye(7, dtype=np.float32)


class Context(NamedTuple):
    familiar: Familiar
    # These two by the model's venue index.
    anchors: Array
    last_venue: int
    origin: Array
    located: bool
    clock: Array
    # [2, categories]: the user's familiar venues, and their visits near this hour.
    by_category: Array
    intent: Intent


def read_context(weights: PlusWeights, index: Array, request: Request) -> Context:
    """`index` takes a catalogue's venue to the model's."""
    recent = request.state.recent
    position = request.position
    history = index[recent["venue"]]
    at_last_venue = _is_at_last_venue(request)
    last_venue = history[-1] if at_last_venue else len(weights.category) - 1
    origin = to_points(*(position or (0.0, 0.0)))
    familiar = familiar_venues(weights.features, request, origin, weights.category[history], at_last_venue)
    known = index[familiar.venue]
    venues = len(familiar.venue)

    category = weights.category[known]
    by_category = np.zeros((2, len(weights.category_in)), np.float32)
    by_category[0] = np.bincount(category, minlength=by_category.shape[1])
    by_category[1] = np.bincount(
        category, np.sqrt(familiar.habits[weights.features.habit_row["hour"]]), by_category.shape[1]
    )
    by_category[:, -1] = 0
    profile = by_category[0] @ weights.category_in + weights.description[known].sum(0) @ weights.describe

    local = np.float64(request.time + request.offset)
    clock = np.array(formulas.clock_basis(np, hour_of(local), weekday_of(local)), np.float32)
    gap = (
        TRAVEL_GAP_S
        if request.given_position or (position and not venues)
        else request.time - request.state.last_time
        if venues
        else 0.0
    )
    inputs = (
        request.state.hidden,
        weights.embed_venues(np.array([last_venue]))[0],
        profile * (2 / (venues + 2)),
        clock,
        _WEEKDAYS[int(weekday_of(local))],
        formulas.gap_bins(formulas.gap_level(np, gap), _GAP_BINS),
        0.5 * formulas.squash(np, np.concatenate([[venues], familiar.habits.sum(1)])),
    )
    intent = weights.intent(np.concatenate(inputs, dtype=np.float32))
    return Context(familiar, known[: formulas.ANCHORS], last_venue, origin, bool(position), clock, by_category, intent)


def _is_at_last_venue(request: Request) -> bool:
    recent = request.state.recent
    given = request.given_position
    if not len(recent):
        return False
    return given is None or haversine_km(*given, recent["lat"][-1], recent["lon"][-1]) <= STILL_THERE_KM
