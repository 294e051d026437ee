import numpy as np
import pytest
from scipy import stats

from ml.evaluation.lift import Sums, against_control, boundary, compare, fits_shares, leader, users_needed
from ml.simulation.outcomes import simulate_counts


def arm(random, users, lift=0.0):
    return Sums.of(*simulate_counts(random, np.full(users, lift), 28, 3))


def test_the_boundary_is_crossed_by_under_a_twentieth_of_random_walks():
    steps = np.arange(1, 1_001)
    walks = np.random.default_rng(0).normal(size=(2_000, len(steps))).cumsum(1) / np.sqrt(steps)
    crossed = (np.abs(walks) > [boundary(100 * step, 0.05) for step in steps]).any(1).mean()
    assert 0.02 < crossed < 0.05
    assert (np.abs(walks) > stats.norm.ppf(0.975)).any(1).mean() > 0.4


def test_the_adjustment_is_a_regression_on_the_earlier_count_and_narrows_the_interval():
    random = np.random.default_rng(1)
    counts = [simulate_counts(random, np.full(4_000, lift), 28, 3) for lift in (0, 0.1)]
    before, outcome = np.concatenate(counts, 1)
    design = np.stack([np.ones(8_000), np.repeat([0, 1], 4_000), before - before.mean()], 1)
    base, difference, _ = np.linalg.lstsq(design, outcome)[0]
    adjusted = compare(*(Sums.of(*each) for each in counts))
    plain = compare(*(Sums.of(0 * each.before, each.outcome) for each in counts))
    assert adjusted.lift == pytest.approx(difference / base)
    assert adjusted.interval[0] < 0.1 < adjusted.interval[1]
    assert np.ptp(adjusted.interval) < 0.85 * np.ptp(plain.interval)


def test_more_arms_widen_each_interval_and_the_control_leads_only_once_it_beats_all():
    random = np.random.default_rng(2)
    control, same, worse, better = (arm(random, 5_000, lift) for lift in (0, 0, -0.3, 0.3))
    [alone] = against_control([control, same])
    assert np.ptp(against_control([control, same, worse])[0].interval) > np.ptp(alone.interval)
    for others, expected in (([same], None), ([worse], 0), ([same, worse], None), ([worse, better], 2)):
        assert leader(against_control([control, *others])) == expected


def test_few_or_identical_users_give_no_certainty_and_a_control_of_zero_no_lift():
    def constant(users, outcome):
        return Sums.of(np.zeros(users), np.full(users, outcome))

    assert compare(constant(5, 1), constant(5, 9))[1:] == (None, 0)
    low, high = compare(constant(50, 1), constant(50, 1)).interval
    assert low < -0.05 < 0.05 < high
    assert compare(constant(50, 0), constant(50, 2)) == (None, None, 1)


def test_the_forecast_is_the_size_at_which_such_arms_are_decided():
    random = np.random.default_rng(3)
    arms = [Sums(*(value / 200 for value in arm(random, 200_000, lift))) for lift in (0, 0.1)]
    growth = 1 + users_needed(arms) / 2_000
    for share, expected in ((1.0, 1), (0.9, None)):
        assert leader(against_control([Sums(*(share * growth * value for value in each)) for each in arms])) == expected
    assert users_needed([arms[0], arms[0]]) is None


def test_the_sample_ratio_check_passes_chance_and_catches_a_lost_tenth():
    shares = [0.45, 0.45, 0.1]
    daily = np.random.default_rng(4).multinomial(1_000, shares, (100, 30)).cumsum(1)
    assert sum(not all(fits_shares(day, shares) for day in run) for run in daily) <= 2
    assert not any(fits_shares(run[-1] * [1, 0.9, 1], shares) for run in daily)
