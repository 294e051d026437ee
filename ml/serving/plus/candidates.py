"""The features of the venues being scored, a row each."""

from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.features import formulas
from ml.features.inputs import Pair
from ml.serving.plus.context import Context
from ml.serving.plus.weights import PlusWeights, chunks

_SEGMENT_ENDS = np.arange(1, formulas.KNOTS, dtype=np.float32)
# For anchors farther off than this, rounding can take a squared distance below zero.
_EXACT_KM2 = 60**2


class VenueColumns(NamedTuple):
    """What depends on the venues alone, [..., n]."""

    venue: Array
    in_model: Array
    category: Array
    point: Array
    statistics: Array
    hours: Array

    def find(self, venues: Array) -> tuple[Array, Array]:
        """Where these venues stand among the columns, and whether they do."""
        if self.venue[-1] == len(self.venue) - 1:
            return venues, venues < len(self.venue)
        column = self.venue.searchsorted(venues)
        return column, self.venue.take(column, mode="clip") == venues


class Linked(NamedTuple):
    """Venues of the catalogue, which may repeat, and how strongly the crowd points to each."""

    venue: Array
    weight: Array


class FeatureMatrix(NamedTuple):
    values: Array  # [the explore head's features and a row of ones, n]
    inputs: Pair
    # With the distance curve, this joins a score directly.
    taste: Array


def compute_features(
    weights: PlusWeights, context: Context, columns: VenueColumns, onward: Linked, covisited: Linked
) -> FeatureMatrix:
    features = weights.features
    intent = context.intent
    # Rows: x, y and z from the user's position, their squared length, and ones.
    place = np.empty((5, len(columns.venue)), np.float32)
    np.subtract(columns.point, context.origin[:, None], out=place[:3])
    place[3] = np.einsum("ij,ij->j", place[:3], place[:3])
    place[4] = 1
    knot = formulas.knot_position(np, np.sqrt(place[3]))
    hours_lift, hours_taste = np.array([context.clock, intent.hours_taste]) @ columns.hours
    by_category = np.vstack([context.by_category, weights.category_out @ intent.category_taste])
    category_venues, category_visits, category_taste = by_category.take(columns.category, 1)
    pair = Pair(
        np,
        located=context.located,
        knot=knot,
        curve=_curve(intent.slopes, knot) if context.located else np.zeros_like(knot),
        hours_lift=hours_lift,
        transitions=_summed(columns, onward),
        category_venues=category_venues,
        category_visits=category_visits,
        covisits=_summed(columns, covisited),
        nearness=_nearness(context, features.anchor_rows, place),
    )

    values = np.empty((len(features.exploring) + 1, len(columns.venue)), np.float32)
    values[: len(features.statistics)] = columns.statistics
    for row in range(len(features.statistics), len(features.exploring)):
        values[row] = features.exploring[row].formula(pair)
    values[-1] = 1
    return FeatureMatrix(values, pair, hours_taste + category_taste)


def _nearness(context: Context, habits: list[int], place: Array) -> Array:
    point = context.familiar.point[:, : formulas.ANCHORS]
    anchor = np.empty((5, point.shape[1]), np.float32)
    anchor[:3] = -2 * point
    anchor[3] = 1
    anchor[4] = np.einsum("ij,ij->j", point, point) + formulas.HOME_SOFTENING_KM2
    pull = np.sqrt(context.familiar.habits[habits, : formulas.ANCHORS])
    inexact = anchor[4].max(initial=0) > _EXACT_KM2
    nearness = np.empty((len(habits), place.shape[1]), np.float32)
    for part in chunks(place.shape[1]):
        softened = anchor.T @ place[:, part]
        if inexact:
            softened.clip(formulas.HOME_SOFTENING_KM2, np.inf, out=softened)
        nearness[:, part] = pull @ np.divide(1, softened, out=softened)
    return nearness


def _curve(slopes: Array, knot: Array) -> Array:
    fall = np.logaddexp(0, slopes)
    intercept = 2 - fall.cumsum() + fall * _SEGMENT_ENDS
    segment = knot.astype(np.intp)
    return intercept.take(segment) - fall.take(segment) * knot


def _summed(columns: VenueColumns, linked: Linked) -> Array:
    column, found = columns.find(linked.venue)
    total = np.zeros(len(columns.venue), np.float32)
    np.add.at(total, column[found], linked.weight[found])
    return total
