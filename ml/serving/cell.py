"""The CARA cell in NumPy, which costs a fraction of torch's overhead on a single user."""

from collections.abc import Collection, Mapping

import numpy as np
from scipy.special import expit

from ml.arrays import Array
from ml.data.clock import HOUR

# Equation 15 can multiply the state by more than 1 at every step.
STATE_LIMIT = 4.0


def transition_inputs(gap_s: Array, distance_km: Array) -> tuple[Array, Array]:
    return np.log1p(gap_s / HOUR).astype(np.float32), np.log1p(distance_km).astype(np.float32)


class Cell:
    """Mirrors `ml.models.cell.CaraCell`, from its weights."""

    def __init__(self, weights: Mapping[str, Array], without: Collection[str] = ()) -> None:
        def matrix(name: str) -> Array:
            return np.ascontiguousarray(weights[f"cell.{name}.weight"].T)

        self.from_venue = matrix("from_venue")
        self.venue_bias = weights["cell.from_venue.bias"]
        self.from_time = matrix("from_time")
        self.time_bias = weights["cell.from_time.bias"]
        self.from_state = matrix("from_state")
        self.from_context = matrix("from_context")
        self.from_kept = matrix("from_kept")
        self.gap_weight = weights["cell.gap_weight"]
        self.distance_weight = weights["cell.distance_weight"]
        self.size = len(self.gap_weight)
        self.without = without

    def prepare(self, venue: Array, time: Array, gap: Array, distance: Array) -> tuple[Array, ...]:
        d = self.size
        drive = venue @ self.from_venue + self.venue_bias
        carry = np.ones_like(venue)
        if "time" not in self.without:
            carry *= expit(drive[..., 3 * d : 4 * d] + expit(gap[..., None] * self.gap_weight))
        if "distance" not in self.without:
            carry *= expit(drive[..., 4 * d :] + expit(distance[..., None] * self.distance_weight))
        return time @ self.from_time + self.time_bias, drive[..., : 3 * d], carry, time

    def step(self, state: Array, attention_in: Array, drive: Array, carry: Array, time: Array) -> Array:
        d = self.size
        recurrent = state @ self.from_state
        attended = time * (0.5 if "attention" in self.without else expit(attention_in + recurrent[..., :d]))
        drive = drive + attended @ self.from_context
        gates = expit(drive[..., : 2 * d] + recurrent[..., d:])
        candidate = np.tanh(drive[..., 2 * d :] + (gates[..., d:] * carry * state) @ self.from_kept)
        state = (1 + time - attended) * (state + gates[..., :d] * (candidate - state))
        return np.minimum(np.maximum(state, -STATE_LIMIT), STATE_LIMIT)

    def run(self, state: Array, venue: Array, time: Array, gap: Array, distance: Array) -> Array:
        """The state after a sequence, given as embeddings [n, d] and transitions [n]."""
        # As a stack of one-row matrices, a step has the same bits whether it comes alone or in a replay.
        inputs = self.prepare(venue[:, None], time[:, None], gap[:, None], distance[:, None])
        for step in zip(*(part[:, 0] for part in inputs), strict=True):
            state = self.step(state, *step)
        return state
