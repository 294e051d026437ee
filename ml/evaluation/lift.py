"""Comparing the arms of a randomised experiment, with intervals that hold however often they are read.

The intervals are asymptotic confidence sequences (Waudby-Smith and others, 2021, Theorem 2.2), around means that are
adjusted by each user's own earlier count (CUPED: Deng and others, 2013). Fieller's theorem turns them into lifts.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.arrays import Array

ALPHA = 0.05
# The sequence is tightest at this many users, and within a tenth of its best from 400 to 50,000.
TIGHTEST_AT = 2_000
FEWEST_USERS = 20
SAMPLE_RATIO_ALPHA = 0.01
# The sample-ratio check mixes Dirichlet priors, each a concentration with its weight. The first looks for shares that
# are off by about a twentieth of themselves. The others see a gross loss while there are only tens of users.
SAMPLE_RATIO_PRIORS = {400: 0.8, 20: 0.1, 2: 0.1}
# Past this multiple of today's users, no forecast is worth giving.
FARTHEST_FORECAST = 1_000


class Sums(NamedTuple):
    """Sums over one arm's users, of their count before entry and their outcome. Two groups' sums can be added."""

    users: float = 0
    before: float = 0
    outcome: float = 0
    before_squared: float = 0
    outcome_squared: float = 0
    product: float = 0

    @classmethod
    def of(cls, before: Array, outcome: Array) -> "Sums":
        x, y = before.astype(float), outcome.astype(float)
        return cls(len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y)

    def spread(self) -> tuple[float, float, float]:
        """The centred sums: of `before` squared, of `outcome` squared, and of their product."""
        users = max(self.users, 1)
        return (
            self.before_squared - self.before**2 / users,
            self.outcome_squared - self.outcome**2 / users,
            self.product - self.before * self.outcome / users,
        )


class Comparison(NamedTuple):
    """One arm against the control."""

    lift: float | None = None
    interval: tuple[float, float] | None = None
    # 1 if it is surely ahead of the control, -1 if surely behind.
    sign: int = 0


def compare(control: Sums, arm: Sums, alpha: float = ALPHA) -> Comparison:
    if not control.users or not arm.users:
        return Comparison()
    users = control.users + arm.users
    spread_before, _, together = (own + other for own, other in zip(control.spread(), arm.spread(), strict=True))
    slope = together / spread_before if spread_before > 1e-9 else 0.0
    usual = (control.before + arm.before) / users
    base, mean = (
        max(0.0, each.outcome / each.users - slope * (each.before / each.users - usual)) for each in (control, arm)
    )
    lift = mean / base - 1 if base else None
    if min(control.users, arm.users) < FEWEST_USERS:
        return Comparison(lift)

    residuals = [_unexplained(each, slope) for each in (control, arm)]
    # An arm that has not met its rare heavy users yet looks steadier than it is, so it gets at least the pooled spread.
    pooled = sum(residuals) / (users - 3)
    base_variance, variance = (
        max(own / (each.users - 1), pooled) / each.users for own, each in zip(residuals, (control, arm), strict=True)
    )
    squared = boundary(4 * control.users * arm.users / users, alpha) ** 2
    differs = (mean - base) ** 2 > squared * (base_variance + variance)
    # Both means lean on `usual`, which is itself an estimate.
    shared = slope**2 * spread_before / users**2
    interval = _fieller(base, mean, *(squared * each for each in (base_variance + shared, variance + shared, shared)))
    if not differs:
        return Comparison(lift, interval)
    return Comparison(lift, interval, 1 if mean > base else -1)


def boundary(users: float, alpha: float) -> float:
    """How many standard errors make a difference sure. A single look at a fixed size would take 1.96."""
    tuning = -2 * math.log(alpha) + math.log(1 - 2 * math.log(alpha))
    grown = users * tuning / TIGHTEST_AT
    return math.sqrt(2 * (grown + 1) / grown * math.log(math.sqrt(grown + 1) / alpha))


def against_control(arms: Sequence[Sums]) -> list[Comparison]:
    """Compare each later arm with the first. They share ALPHA, so that more arms bring no more false winners."""
    return [compare(arms[0], arm, ALPHA / (len(arms) - 1)) for arm in arms[1:]]


def leader(comparisons: Sequence[Comparison]) -> int | None:
    """The best of the arms that surely beat the control; or the control, 0, once it surely beats them all."""
    ahead = {at: each.lift or math.inf for at, each in enumerate(comparisons, 1) if each.sign > 0}
    if ahead:
        return max(ahead, key=ahead.__getitem__)
    return 0 if all(each.sign < 0 for each in comparisons) else None


def users_needed(arms: Sequence[Sums]) -> int | None:
    """How many more users would bring a leader, if the arms went on as they have."""
    if min(arm.users for arm in arms) < FEWEST_USERS:
        return None
    for growth in np.geomspace(1, FARTHEST_FORECAST, 140).tolist():
        if leader(against_control([Sums(*(growth * value for value in arm)) for arm in arms])) is not None:
            return math.ceil((growth - 1) * sum(arm.users for arm in arms))
    return None


def fits_shares(users: Sequence[int], shares: Sequence[float]) -> bool:
    """Whether the arms have the sizes that they should, by the sequential test of Lindon and Malek (2022)."""
    odds = [math.log(weight) + _log_odds(users, shares, prior) for prior, weight in SAMPLE_RATIO_PRIORS.items()]
    return bool(np.logaddexp.reduce(odds) < -math.log(SAMPLE_RATIO_ALPHA))


def _log_odds(users: Sequence[int], shares: Sequence[float], concentration: float) -> float:
    """Give the log Bayes factor for the arms' true shares being drawn around these, against being exactly these."""
    log_odds = math.lgamma(concentration) - math.lgamma(concentration + sum(users))
    for count, share in zip(users, shares, strict=True):
        prior = concentration * share
        log_odds += math.lgamma(prior + count) - math.lgamma(prior) - count * math.log(share)
    return log_odds


def _unexplained(arm: Sums, slope: float) -> float:
    """Sum an arm's squared residuals, plus 1 so that equal counts never give certainty."""
    before, outcome, together = arm.spread()
    return max(0.0, outcome - 2 * slope * together + slope**2 * before) + 1


def _fieller(base: float, mean: float, base_room: float, room: float, shared: float) -> tuple[float, float] | None:
    """Find the interval of lifts r - 1 at which `mean - r * base` may be 0, or None if `base` may itself be 0."""
    curve = base**2 - base_room
    if curve <= 0:
        return None
    middle = base * mean - shared
    reach = math.sqrt(max(0.0, middle**2 - curve * (mean**2 - room)))
    return max(-1.0, (middle - reach) / curve - 1), (middle + reach) / curve - 1
