"""Whether the analysis of experiments keeps its promises: on simulated users, and on real check-ins in random arms."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy import stats

from app.experiments.entries import DAYS_BEFORE
from ml.arrays import Array
from ml.datasets.dataset import Dataset
from ml.evaluation.lift import ALPHA, Sums, against_control, fits_shares, leader
from ml.files.load import load_dataset
from ml.places.clock import DAY
from ml.simulation.outcomes import simulate_counts

DAYS = 30
WINDOW_DAYS = 3
LIFT = 0.1
# A run has one look at the results each day, and each look holds the sums of every arm.
Looks = list[list[Sums]]


def daily_looks(day: Array, arm: Array, before: Array, outcome: Array, arms: int) -> Looks:
    x, y = before.astype(float), outcome.astype(float)
    sums = [np.bincount(day * arms + arm, each, DAYS * arms) for each in (None, x, y, x * x, y * y, x * y)]
    return [[Sums(*own) for own in look] for look in np.stack(sums, 1).reshape(DAYS, arms, -1).cumsum(0).tolist()]


def simulated(random: np.random.Generator, users: int, shares: Sequence[float], lift: float = 0) -> Looks:
    arm = random.choice(len(shares), users, p=shares)
    counts = simulate_counts(random, lift * (arm == 1), DAYS_BEFORE, WINDOW_DAYS)
    return daily_looks(random.integers(DAYS, size=users), arm, *counts, len(shares))


def real(random: np.random.Generator, data: Dataset, lift: float = 0) -> Looks:
    """Split a random month of real check-ins into two random arms.

    Users enter at their first check-in of the month. A lift is planted by thinning the control's visits.
    """
    start = random.uniform(data.time.min() + DAYS_BEFORE * DAY, data.time.max() - (DAYS + WINDOW_DAYS) * DAY)
    inside = (data.time >= start) & (data.time < start + DAYS * DAY)
    entered = np.full(len(data.users), np.inf)
    np.minimum.at(entered, data.user[inside], data.time[inside])
    users = np.isfinite(entered)
    days = (data.time - entered[data.user]) / DAY
    before, outcome = (
        np.bincount(data.user[(days > low) & (days <= high)], minlength=len(users))[users]
        for low, high in ((-DAYS_BEFORE, 0), (0, WINDOW_DAYS))
    )
    arm = random.integers(2, size=len(before))
    outcome = random.binomial(outcome, np.where(arm, 1, 1 / (1 + lift)))
    return daily_looks(((entered[users] - start) // DAY).astype(int), arm, before, outcome, 2)


def names_a_winner(looks: Looks) -> bool:
    return any(leader(against_control(look)) is not None for look in looks)


def t_test_names_one(looks: Looks) -> bool:
    """Tell whether Welch's t-test, of each arm against the control, is significant at any look."""
    sums = np.array(looks)
    users = sums[..., 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = sums[..., 2] / users
        spread = np.sqrt((sums[..., 4] - users * mean**2) / (users - 1))
        described = [each[:, part] for part in (slice(1), slice(1, None)) for each in (mean, spread, users)]
        return bool((stats.ttest_ind_from_stats(*described, equal_var=False).pvalue < ALPHA).any())


def always_covers(looks: Looks) -> bool:
    intervals = [against_control(look)[0].interval for look in looks]
    return all(low <= LIFT <= high for low, high in filter(None, intervals))


def unadjusted(looks: Looks) -> Looks:
    return [[arm._replace(before=0, before_squared=0, product=0) for arm in look] for look in looks]


def rate(check: Callable[[Looks], bool], runs: Sequence[Looks]) -> str:
    return f"{sum(map(check, runs)) / len(runs):.1%}"


def report_no_effect(name: str, runs: Sequence[Looks]) -> None:
    users = np.mean([sum(arm.users for arm in looks[-1]) for looks in runs])
    print(
        f"No effect, {name}, {users:,.0f} users: a winner is ever named in {rate(names_a_winner, runs)}; "
        f"by a t-test, in {rate(t_test_names_one, runs)}"
    )


def users_for_power(random: np.random.Generator, view: Callable[[Looks], Looks], runs: int) -> float:
    """Find by bisection how many users over 30 days let 80% of experiments name the better arm at some look."""
    low, high = 2_000.0, 128_000.0
    for _ in range(7):
        users = (low * high) ** 0.5
        trials = (view(simulated(random, round(users), (0.5, 0.5), LIFT)) for _ in range(runs))
        found = sum(any(leader(against_control(look)) == 1 for look in looks) for looks in trials)
        low, high = (low, users) if found >= 0.8 * runs else (users, high)
    return round((low * high) ** 0.5, -2)


def report_sample_ratio(random: np.random.Generator, runs: int) -> None:
    for users, kept in ((30_000, 1.0), (3_000, 0.9), (10_000, 0.9), (30_000, 0.9)):
        daily = random.binomial(random.multinomial(users // DAYS, (0.5, 0.5), (runs, DAYS)), (1, kept)).cumsum(1)
        tripped = sum(not all(fits_shares(look, (0.5, 0.5)) for look in run) for run in daily.tolist())
        print(f"Sample ratio, {users:,} users, one arm losing {1 - kept:.0%}: trips in {tripped / runs:.1%}")


def main(
    data: Annotated[Path | None, typer.Argument(help="A folder of real check-ins, to try random arms on.")] = None,
    runs: int = 1_000,
) -> None:
    random = np.random.default_rng(0)
    for users, shares in ((600, (0.5, 0.5)), (6_000, (0.5, 0.5)), (60_000, (0.5, 0.5)), (6_000, (0.3, 0.3, 0.3, 0.1))):
        report_no_effect(f"simulated arms of {shares}", [simulated(random, users, shares) for _ in range(runs)])
    for users in (6_000, 60_000):
        planted = [simulated(random, users, (0.5, 0.5), LIFT) for _ in range(runs)]
        print(
            f"A lift of {LIFT:.0%}, {users:,} simulated users: covered at every look in {rate(always_covers, planted)}"
        )
    adjusted, plain = (users_for_power(random, view, runs // 2) for view in (lambda looks: looks, unadjusted))
    print(f"Users for 80% power: {adjusted:,.0f} with the adjustment, {plain:,.0f} without")
    report_sample_ratio(random, runs)
    if data:
        checkins = load_dataset([data])
        report_no_effect(data.name, [real(random, checkins) for _ in range(runs)])
        thinned = [real(random, checkins, LIFT) for _ in range(runs)]
        print(f"A lift of {LIFT:.0%} in {data.name}: covered at every look in {rate(always_covers, thinned)}")


if __name__ == "__main__":
    typer.run(main)
