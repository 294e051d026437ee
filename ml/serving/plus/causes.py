"""Why a venue scored as it did: how far its score falls when some features are set to an ordinary venue's."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.models.plus import features
from ml.serving.plus.candidates import ROW, Candidates, Table
from ml.serving.plus.context import Context
from ml.serving.plus.weights import Head, PlusWeights
from ml.serving.scorer import Cause

CAUSES = {
    "visits": features.HABITS,
    "routine": features.ROUTINE,
    "sequence": features.SEQUENCE[:4],
    "near": ("curve", "distance"),
    "after": ("transitions",),
    "taste": ("category_share", "category_hour"),
    "home": features.HOME,
    "popular": ("visitors", "crowd_visits", "trend"),
    "busy": ("own_hours",),
}
# [feature, 1 + cause, 1]: the features that each cause is made of, after a first column that takes nothing away.
_RETURNING, _EXPLORING = (
    np.array([[name in cause for cause in ((), *CAUSES.values())] for name in (*names, "ones")])[..., None]
    for names in (features.RETURN, features.EXPLORE)
)
# An ordinary venue is the mean of this many candidates, with no tie to the user or the hour.
ORDINARY_SAMPLE = 64


class Returns(NamedTuple):
    """The familiar venues that are candidates."""

    entry: Array  # among the familiar
    column: Array  # among the candidates
    values: Array  # [RETURN and a row of ones, n]


class Workings(NamedTuple):
    """What one question's scores were computed from."""

    weights: PlusWeights
    context: Context
    candidates: Candidates
    table: Table
    returns: Returns
    # Venues that people went on to from the last one, and how many did.
    onward: Array
    movers: Array

    def explain(self, chosen: Array) -> Mapping[str, Cause]:
        returning, slot = (self.returns.column == chosen[:, None]).nonzero()
        lift = self._lifts(chosen, returning, slot)
        support = self._support(chosen, returning, slot)
        return {code: Cause(lift[code], support[code]) for code in CAUSES}

    def _lifts(self, chosen: Array, returning: Array, slot: Array) -> dict[str, Array]:
        weights = self.weights
        intent = self.context.intent
        (values, curve, _) = self.table
        shared = len(features.SHARED)
        sample = slice(None, None, len(curve) // ORDINARY_SAMPLE + 1)
        size = len(curve[sample])
        ordinary = values[:, sample].sum(1) / size
        ordinary[ROW["own_hours"] : ROW["home"]] = 0
        lifts = _fall(weights.exploring, values.take(chosen, 1), intent.explore_context, _EXPLORING, ordinary)
        ordinary = np.concatenate([ordinary[:shared], np.zeros(len(self.returns.values) - shared, np.float32)])
        own = self.returns.values.take(slot, 1)
        lifts[:, returning] = _fall(weights.returning, own, intent.return_context, _RETURNING, ordinary)
        lift = dict(zip(CAUSES, lifts, strict=True))
        lift["near"] += curve[chosen] - curve[sample].sum() / size
        return lift

    def _support(self, chosen: Array, returning: Array, slot: Array) -> dict[str, Array]:
        familiar = self.context.familiar
        candidates = self.candidates
        habits = np.zeros((len(features.HABITS), len(chosen)), np.float32)
        habits[:, returning] = familiar.habits.take(self.returns.entry[slot], 1)
        point = candidates.point.take(chosen, 1) - self.context.origin[:, None]
        apart = point[..., None] - familiar.point[:, None, : features.ANCHORS]
        visitors = self.weights.visitors[candidates.in_model[chosen]]
        return {
            "visits": habits[features.VISITS],
            "routine": habits[features.HOUR],
            "sequence": habits[features.FOLLOWED],
            "near": self.table.curve[chosen],
            "after": (self.onward == candidates.venue[chosen, None]) @ self.movers,
            "taste": self.context.by_category[0, candidates.category[chosen]],
            "home": np.sqrt(np.einsum("ijk,ijk->jk", apart, apart).min(1, initial=np.inf)),
            "popular": visitors,
            "busy": visitors * (self.table.values[ROW["own_hours"], chosen] > 0),
        }


def _fall(head: Head, values: Array, context: Array, causes: Array, ordinary: Array) -> Array:
    """[causes, n]."""
    varied = np.where(causes, ordinary[:, None, None], values[:, None])
    scores = head.score(varied.reshape(len(varied), -1), context).reshape(varied.shape[1:])
    return scores[0] - scores[1:]
