"""Uncertainty, with the user as the unit: one user's targets are not independent of each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from ml.arrays import Array

# Means that differ by less differ only by rounding.
TIE = 1e-12
SIGNIFICANCE = 0.05


class Mean(NamedTuple):
    value: float
    error: float
    users: int

    @classmethod
    def of(cls, values: Array, user: Array) -> "Mean":
        """Compute a mean and its cluster-robust standard error, which is the ordinary one at one value a user."""
        _, cluster = np.unique(user, return_inverse=True)
        residuals = np.bincount(cluster, values - values.mean())
        users = len(residuals)
        return cls(
            float(values.mean()), float(np.sqrt((residuals**2).sum() * users / max(users - 1, 1)) / len(values)), users
        )

    def interval(self) -> tuple[float, float] | None:
        """Return the 95% confidence interval, or None with fewer than two users."""
        if self.users < 2:
            return None
        margin = float(stdtrit(self.users - 1, 0.975)) * self.error
        return self.value - margin, self.value + margin


def paired_p_value(one: Array, other: Array, user: Array) -> float:
    """Two-sided t-test of the same targets under two models."""
    difference = Mean.of(one - other, user)
    if difference.users < 2 or abs(difference.value) < TIE:
        return 1.0
    return (
        float(2 * stdtr(difference.users - 1, -abs(difference.value) / difference.error)) if difference.error else 0.0
    )


def difference_text(difference: float) -> str:
    """Format a difference, in scientific notation if it would otherwise round to zero."""
    if abs(difference) < TIE:
        return "tie"
    return f"{difference:+.4f}" if abs(difference) >= 5e-5 else f"{difference:+.0e}"


def margin_text(interval: Sequence[float] | None) -> str:
    """Format half the width of an interval. A figure of one user, or of a group as a whole, has none."""
    return f"±{(interval[1] - interval[0]) / 2:.4f}" if interval else ""


def p_text(p_value: float) -> str:
    return "p<0.001" if p_value < 0.001 else f"p={p_value:.3f}"


def mark(p_value: float | None) -> str:
    """Mark a significant difference as the CARA paper does: * under 0.01, - under 0.05."""
    if p_value is None or p_value >= SIGNIFICANCE:
        return ""
    return "-" if p_value >= 0.01 else "*"
