"""Why a venue scored as it did: how far its score falls when some features are set to an ordinary venue's."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.features.formulas import ANCHORS
from ml.serving.plus.candidates import FeatureMatrix, VenueColumns
from ml.serving.plus.context import Context
from ml.serving.plus.weights import PlusWeights
from ml.serving.scorer import Contribution

# An ordinary venue is the mean of this many that were scored, with no tie to the user or the hour.
ORDINARY_SAMPLE = 64


class Returns(NamedTuple):
    """The familiar venues that are being scored."""

    entry: Array  # among the familiar
    column: Array  # among the scored
    values: Array  # [the return head's features and a row of ones, n]


class Explainer(NamedTuple):
    """What one request's scores were computed from."""

    weights: PlusWeights
    context: Context
    columns: VenueColumns
    matrix: FeatureMatrix
    returns: Returns
    # Venues that people went on to from the last one, and how many did.
    onward: Array
    movers: Array

    def explain(self, chosen: Array) -> Mapping[str, Contribution]:
        returning, slot = (self.returns.column == chosen[:, None]).nonzero()
        lift = self._lifts(chosen, returning, slot)
        support = self._support(chosen, returning, slot)
        return {code: Contribution(lift[code], support[code]) for code in lift}

    def _lifts(self, chosen: Array, returning: Array, slot: Array) -> dict[str, Array]:
        weights = self.weights
        intent = self.context.intent
        values = self.matrix.values
        curve = self.matrix.inputs.curve
        sample = slice(None, None, len(curve) // ORDINARY_SAMPLE + 1)
        size = len(curve[sample])
        mean = values[:, sample].sum(1) / size
        lifts = weights.exploring.lifts(values.take(chosen, 1), intent.explore_context, mean)

        common = len(weights.features.common)
        mean = np.concatenate([mean[:common], np.zeros(len(self.returns.values) - common, np.float32)])
        lifts[:, returning] = weights.returning.lifts(self.returns.values.take(slot, 1), intent.return_context, mean)
        lift = dict(zip(weights.features.reasons, lifts, strict=True))
        lift["near"] += curve[chosen] - curve[sample].sum() / size
        return lift

    def _support(self, chosen: Array, returning: Array, slot: Array) -> dict[str, Array]:
        familiar = self.context.familiar
        pair = self.matrix.inputs
        row = self.weights.features.habit_row
        habits = np.zeros((len(row), len(chosen)), np.float32)
        habits[:, returning] = familiar.habits.take(self.returns.entry[slot], 1)
        point = self.columns.point.take(chosen, 1) - self.context.origin[:, None]
        apart = point[..., None] - familiar.point[:, None, :ANCHORS]
        visitors = self.weights.visitors[self.columns.in_model[chosen]]
        return {
            "visits": habits[row["visits"]],
            "routine": habits[row["hour"]],
            "sequence": habits[row["followed"]],
            "near": pair.curve[chosen],
            "after": (self.onward == self.columns.venue[chosen, None]) @ self.movers,
            "taste": pair.category_venues[chosen],
            "home": np.sqrt(np.einsum("ijk,ijk->jk", apart, apart).min(1, initial=np.inf)),
            "popular": visitors,
            "busy": visitors * (pair.hours_lift[chosen] > 0),
        }
