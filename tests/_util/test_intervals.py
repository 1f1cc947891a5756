import numpy as np
import pytest
from scipy import stats

from holecard._util.intervals import (
    mean_interval,
    probability_lower,
    proportion_interval,
    shortfall_interval,
)

_RNG, MANY = np.random.default_rng(0), 100_000
REGRETS = {
    "even": _RNG.normal(1, 0.1, MANY),
    "skewed": _RNG.lognormal(0, 1, MANY),
    "often none": _RNG.poisson(0.7, MANY).astype(float),
}
TRIALS, ENOUGH = 600, 0.93  # Two standard errors below 95%.


def coverage(truth, interval):
    rng = np.random.default_rng(1)
    intervals = [interval(rng) for _ in range(TRIALS)]
    return np.mean([low <= truth <= high for _, low, high in intervals])


@pytest.mark.parametrize("seeds", [2, 3, 4, 5, 10, 30])
@pytest.mark.parametrize("shape", REGRETS)
def test_the_interquartile_mean_is_covered(shape, seeds):
    runs = REGRETS[shape]
    truth = stats.trim_mean(runs, 0.25)
    assert coverage(truth, lambda rng: mean_interval(rng.choice(runs, seeds), 0, 99, 0.25)) > ENOUGH


def test_runs_that_often_fail_are_covered_by_the_usual_seeds():
    runs = REGRETS["even"] + 5 * (np.arange(MANY) % 10 < 3)
    truth = stats.trim_mean(runs, 0.25)
    assert coverage(truth, lambda rng: mean_interval(rng.choice(runs, 10), 0, 99, 0.25)) > ENOUGH


@pytest.mark.parametrize(("seeds", "nonzero"), [(10, 3), (10, 4), (12, 3), (12, 4), (12, 5)])
def test_near_zero_the_top_is_no_more_than_the_worst_seed(seeds, nonzero):
    regrets = 0.0022 * (np.arange(seeds) < nonzero)
    assert mean_interval(regrets, 0, 99, 0.25).high == pytest.approx(0.0022)


@pytest.mark.parametrize("seeds", [2, 3, 4, 5])
def test_with_few_seeds_the_top_stays_in_proportion_to_the_values(seeds):
    for regrets in REGRETS["skewed"][: 100 * seeds].reshape(100, seeds):
        assert mean_interval(regrets, 0, 1e9, 0.25).high < 12 * regrets.max()


def test_many_seeds_give_no_wider_an_interval_than_they_must():
    values = REGRETS["even"][:200]
    _, low, high = mean_interval(values, 0, 99, 0.25)
    expected = stats.mstats.trimmed_mean_ci(values, (0.25, 0.25))
    assert (low, high) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("seeds", [2, 5, 10, 100])
def test_a_mean_squared_error_is_covered(seeds):
    assert coverage(1, lambda rng: shortfall_interval(rng.normal(size=seeds) ** 2, 0, 99)) > ENOUGH


def test_a_limit_above_is_the_mirror_of_one_below():
    value, low, high = mean_interval(REGRETS["skewed"][:5], 0, 99)
    assert mean_interval(-REGRETS["skewed"][:5], 0, -99) == (-value, -high, -low)


@pytest.mark.parametrize("seeds", [2, 3, 5, 20])
@pytest.mark.parametrize(("lead", "spread"), [(0, 1), (1, 1), (3, 1), (1, 0.01)])
def test_the_probability_of_winning_is_covered(seeds, lead, spread):
    def interval(rng):
        return probability_lower(rng.normal(0, 1, seeds), rng.normal(lead, spread, seeds))

    assert coverage(stats.norm.cdf(lead / np.hypot(1, spread)), interval) > ENOUGH


def test_probabilities_against_scipy():
    ours, theirs = REGRETS["often none"][:41], REGRETS["often none"][41:71]
    wins = stats.mannwhitneyu(theirs, ours).statistic
    assert probability_lower(ours, theirs).value == pytest.approx(wins / (41 * 30))
    assert proportion_interval(0.3, 10)[1:] == pytest.approx(stats.binomtest(3, 10).proportion_ci())
