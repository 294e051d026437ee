"""The weights of `cara-plus`, laid out for scoring one query against many venues."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ml.arrays import Array
from ml.errors import ModelFormatError
from ml.features import formulas
from ml.features.crowd import Links
from ml.features.declared import Feature
from ml.features.feature_set import FeatureSet
from ml.serving.artifact import Artifact

CHUNK = 1_792


class ScoringHead:
    """Mirrors `ml.models.plus.network.ScoringHead`."""

    def __init__(
        self, weights: Mapping[str, Array], name: str, features: Sequence[Feature], reasons: Sequence[str]
    ) -> None:
        self.kept = weights[f"{name}.kept"]
        width, size = weights[f"{name}.hidden"].shape
        if size != len(features) or len(self.kept) != size:
            raise ModelFormatError(
                f"its {name} head has weights for {size} features, and needs them for these {len(features)}: "
                f"{', '.join(feature.name for feature in features)}. Retrain"
            )
        # [feature, 1 + reason, 1]: the features behind each reason, after a first column that has none.
        behind = [[False, *(reason in feature.reasons for reason in reasons)] for feature in features]
        self._behind = np.array([*behind, [False] * (1 + len(reasons))])[..., None]
        self._ordinary_is_mean = np.array([*(feature.ordinary_is_mean for feature in features), False])
        self.context_size = size + 2 * width
        # One product gives the hidden layer and, in a last row, the linear term. A last feature of ones carries the
        # bias.
        self.matrix = np.zeros((width + 1, size + 1), np.float32)
        self.matrix[:-1, :-1] = weights[f"{name}.hidden"] * self.kept

    def score(self, values: Array, context: Array) -> Array:
        """Features and a row of ones [f + 1, n] to scores [n]."""
        size = len(self.kept)
        width = len(self.matrix) - 1
        matrix = self.matrix.copy()
        matrix[-1, :-1] = context[:size] * self.kept
        matrix[:-1, -1] = context[size : size + width]
        output = context[size + width :]
        scores = np.empty(values.shape[1], np.float32)
        for part in chunks(len(scores)):
            layer = matrix @ values[:, part]
            # Three times as fast as np.maximum with a scalar.
            scores[part] = output @ layer[:-1].clip(0, np.inf, out=layer[:-1]) + layer[-1]
        return scores

    def lifts(self, values: Array, context: Array, mean: Array) -> Array:
        """[reasons, n]: how far each score falls when a reason's features are set to an ordinary venue's."""
        varied = np.where(self._behind, (mean * self._ordinary_is_mean)[:, None, None], values[:, None])
        scores = self.score(varied.reshape(len(varied), -1), context).reshape(varied.shape[1:])
        return scores[0] - scores[1:]


def chunks(venues: int) -> Iterator[slice]:
    """So that what is computed for them stays in the processor's cache."""
    return (slice(start, start + CHUNK) for start in range(0, venues, CHUNK))


class Intent(NamedTuple):
    category_taste: Array
    hours_taste: Array
    slopes: Array
    explore_logit: Array
    return_context: Array
    explore_context: Array


class PlusWeights:
    def __init__(self, artifact: Artifact) -> None:
        weights = artifact.weights
        self.features = features = FeatureSet.named(artifact.features)
        self.category_in = weights["category_in.weight"]
        self.category_out = weights["category_out.weight"]
        self.calendar = weights["calendar.weight"]
        self.describe = np.ascontiguousarray(weights["describe.weight"].T)
        self.describe_bias = weights["describe.bias"]
        self.returning = ScoringHead(weights, "returning", features.returning, features.reasons)
        self.exploring = ScoringHead(weights, "exploring", features.exploring, features.reasons)
        self._context = weights["context.weight"] * weights["kept"]
        self._context_bias = weights["context.bias"]
        self._to_intent = weights["to_intent.weight"]
        self._intent_bias = weights["to_intent.bias"]
        sizes = [
            self.category_out.shape[1],
            formulas.CLOCK_SIZE,
            formulas.KNOTS - 1,
            1,
            self.returning.context_size,
            self.exploring.context_size,
        ]
        self._parts = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]

        # By the model's venue index: see `ml.features.crowd`.
        self.description = weights["venues.description"]
        self.category = weights["venues.category"]
        self.transitions, self.covisits = (
            Links(*(weights[f"{kind}.{name}"] for name in Links._fields)) for kind in ("transitions", "covisits")
        )
        self.visitors = weights["venues.visitors"]
        self.stay = weights["venues.stay"]
        self.movers = weights["transitions.people"]
        links = [self.transitions.bounds[1:], self.covisits.bounds[1:]]
        by_venue = [self.description, self.category, self.visitors, self.stay, *links]
        if {len(table) for table in by_venue} != {len(artifact.venues) + 1}:
            raise ModelFormatError("its tables do not match its venues: retrain")

    def embed_venues(self, venue: Array) -> Array:
        # A stack of one-row products, so that a row has the same bits alone as among others.
        return (
            (self.description[venue, None] @ self.describe)[:, 0]
            + self.describe_bias
            + self.category_in[self.category[venue]]
        )

    def intent(self, inputs: Array) -> Intent:
        outputs = self._to_intent @ np.maximum(self._context @ inputs + self._context_bias, 0) + self._intent_bias
        return Intent(*(outputs[part] for part in self._parts))
