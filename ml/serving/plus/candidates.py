"""The candidates' features, a row each."""

from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.models.plus import features
from ml.serving.plus.context import Context
from ml.serving.plus.weights import PlusWeights, chunks

ROW = {name: row for row, name in enumerate(features.EXPLORE)}
_HOME = slice(ROW["home"], ROW["home"] + len(features.HOME))
_CATEGORY = slice(ROW["category_share"], ROW["category_hour"] + 1)
_SEGMENT_ENDS = np.arange(1, features.KNOTS, dtype=np.float32)
# For anchors farther off than this, rounding can take a squared distance below zero.
_EXACT_KM2 = 60**2


class Candidates(NamedTuple):
    """What depends on the venues alone, [..., n]."""

    venue: Array
    in_model: Array
    category: Array
    point: Array
    statistics: Array
    hours: Array

    def columns(self, venues: Array) -> tuple[Array, Array]:
        """Where these venues stand among the candidates, and whether they do."""
        if self.venue[-1] == len(self.venue) - 1:
            return venues, venues < len(self.venue)
        column = self.venue.searchsorted(venues)
        return column, self.venue.take(column, mode="clip") == venues


class Linked(NamedTuple):
    """Venues of the catalogue, which may repeat, and how strongly the crowd points to each."""

    venue: Array
    weight: Array


class Table(NamedTuple):
    values: Array  # [EXPLORE and a row of ones, n]
    # The terms that join a score directly.
    curve: Array
    taste: Array


def tabulate(
    weights: PlusWeights, context: Context, candidates: Candidates, onward: Linked, covisited: Linked
) -> Table:
    values = np.empty((len(ROW) + 1, len(candidates.venue)), np.float32)
    intent = context.intent
    values[: len(features.STATISTICS)] = candidates.statistics
    values[-1] = 1
    # Rows: x, y and z from the user's position, their squared length, and ones.
    place = np.empty((5, len(candidates.venue)), np.float32)
    np.subtract(candidates.point, context.origin[:, None], out=place[:3])
    place[3] = np.einsum("ij,ij->j", place[:3], place[:3])
    place[4] = 1
    _fill_home(values[_HOME], context, place)
    curve = _fill_distance(values, context, place[3])

    lift, hours_taste = np.array([context.clock, intent.hours_taste]) @ candidates.hours
    values[ROW["own_hours"]] = features.own_hours(np, lift)
    values[_CATEGORY] = features.squash(np, context.by_category).take(candidates.category, 1)
    _fill_links(values[ROW["transitions"]], candidates, onward)
    _fill_links(values[ROW["covisits"]], candidates, covisited)
    return Table(values, curve, hours_taste + (weights.category_out @ intent.category_taste).take(candidates.category))


def _fill_home(rows: Array, context: Context, place: Array) -> None:
    point = context.familiar.point[:, : features.ANCHORS]
    anchor = np.empty((5, point.shape[1]), np.float32)
    anchor[:3] = -2 * point
    anchor[3] = 1
    anchor[4] = np.einsum("ij,ij->j", point, point) + features.HOME_SOFTENING_KM2
    pull = np.sqrt(context.familiar.habits[[features.VISITS, features.HOUR, features.WEEK], : features.ANCHORS])
    inexact = anchor[4].max(initial=0) > _EXACT_KM2
    for part in chunks(rows.shape[1]):
        softened = anchor.T @ place[:, part]
        if inexact:
            softened.clip(features.HOME_SOFTENING_KM2, np.inf, out=softened)
        rows[:, part] = pull @ np.divide(1, softened, out=softened)
    rows[:] = features.home(np, rows)


def _fill_distance(values: Array, context: Context, squared_km: Array) -> Array:
    if not context.located:
        values[ROW["curve"]] = values[ROW["distance"]] = 0
        return np.zeros_like(squared_km)
    knot = features.knot_position(np, np.sqrt(squared_km))
    fall = np.logaddexp(0, context.intent.slopes)
    segment = knot.astype(np.intp)
    intercept = 2 - fall.cumsum() + fall * _SEGMENT_ENDS
    curve = intercept.take(segment) - fall.take(segment) * knot
    values[ROW["curve"]] = features.curve_feature(curve)
    values[ROW["distance"]] = features.distance_feature(knot)
    return curve


def _fill_links(row: Array, candidates: Candidates, linked: Linked) -> None:
    column, found = candidates.columns(linked.venue)
    column = column[found]
    row[:] = 0
    np.add.at(row, column, linked.weight[found])
    row[column] = features.squash(np, row[column])
