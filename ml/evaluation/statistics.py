"""Uncertainty, with the user as the unit: one user's targets are not independent of each other."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from ml.arrays import Array


class Mean(NamedTuple):
    value: float
    error: float
    users: int

    @classmethod
    def of(cls, values: Array, user: Array) -> "Mean":
        """With the cluster-robust standard error, which is the ordinary one where each user has one value."""
        _, cluster = np.unique(user, return_inverse=True)
        residuals = np.bincount(cluster, values - values.mean())
        users = len(residuals)
        return cls(
            float(values.mean()), float(np.sqrt((residuals**2).sum() * users / max(users - 1, 1)) / len(values)), users
        )

    def interval(self) -> tuple[float, float] | None:
        """95%. One user gives none."""
        if self.users < 2:
            return None
        margin = float(stdtrit(self.users - 1, 0.975)) * self.error
        return self.value - margin, self.value + margin


def paired_p_value(one: Array, other: Array, user: Array) -> float:
    """Two-sided t-test of the same targets under two models."""
    difference = Mean.of(one - other, user)
    if difference.users < 2 or abs(difference.value) < 1e-12:
        return 1.0
    return (
        float(2 * stdtr(difference.users - 1, -abs(difference.value) / difference.error)) if difference.error else 0.0
    )


def mark(p_value: float | None) -> str:
    """The CARA paper's."""
    return "" if p_value is None or p_value >= 0.05 else "-" if p_value >= 0.01 else "*"
