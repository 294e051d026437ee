"""Simulated users for experiments: each has a steady rate of visits, and a few have many times the usual one."""

from typing import NamedTuple

import numpy as np

from ml.arrays import Array

# The median user's visits a day, and the spread of its logarithm. The busiest hundredth make about a tenth of all.
USUAL_RATE = 0.3
RATE_SPREAD = 1.1
# The shape of the gamma by which any one period is busier or quieter than a user's own rate.
STEADINESS = 6


class Counts(NamedTuple):
    before: Array
    outcome: Array


def simulate_counts(random: np.random.Generator, lifts: Array, days_before: float, window_days: float) -> Counts:
    """Simulate one user for each of `lifts`, which raises their visits in the window by that share."""
    rate = USUAL_RATE * random.lognormal(0, RATE_SPREAD, len(lifts))
    earlier, later = rate * random.gamma(STEADINESS, 1 / STEADINESS, (2, len(lifts)))
    return Counts(random.poisson(earlier * days_before), random.poisson(later * window_days * (1 + lifts)))
