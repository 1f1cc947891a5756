import numpy as np
import pytest

import holecard
from holecard import Rules
from holecard.game.count import System
from holecard.simulation.accumulators import (
    ADJUSTED,
    DRIFT,
    ROUNDS,
    ROUNDS_DEALT,
    RunningSums,
    total_weights,
)
from holecard.simulation.control_variates import value_baseline
from holecard.simulation.habits import Habits
from holecard.simulation.simulator import PILOT_JOB, job_runner, simulation_of
from holecard.strategy.index_plays import Indices
from tests.helpers import random_strategy, unusual_rules


def assert_mean_zero(seed, others, habits, rounds, **fixed):
    """The baseline is noise, far larger than any winnings, so a wrong probability would show."""
    rules, rng = unusual_rules(seed, **fixed), np.random.default_rng(seed)
    strategy = random_strategy(seed, seed % 3 == 0, rules)
    good = value_baseline(strategy, rules)
    noise = {name: 1e4 * rng.normal(size=table.shape) for name, table in good._asdict().items()}
    run_job = job_runner(
        strategy,
        rules,
        seed,
        habits=habits,
        others=(others, random_strategy(seed + 1, rules=rules)),
        system=System(),
        indices=Indices(insurance=0),
        baseline=good._replace(**noise | {"pay": good.pay}),
    )
    sums = RunningSums(run_job(0, rounds))
    for total in (ADJUSTED, DRIFT):
        mean, se = sums.mean(total_weights(total, 1), total_weights(ROUNDS, 1), sums)
        assert abs(mean - sums.rewards.mean * (total == ADJUSTED)) < 3.7 * se


@pytest.mark.parametrize("seed", range(32))
def test_control_variates_have_mean_zero_whatever_the_baseline(seed):
    assert_mean_zero(seed, (0, 0, 1, 6)[seed % 4], Habits(), 500_000)


@pytest.mark.parametrize("seed", range(12))
def test_they_have_mean_zero_on_several_spots(seed):
    assert_mean_zero(seed, (0, 1, 4)[seed % 3], Habits(spots=2 + seed % 2), 200_000)


@pytest.mark.parametrize("seed", range(6))
def test_they_have_mean_zero_for_a_back_counter(seed):
    moves = ({"leave_below": -1}, {"enter_at": 2, "leave_below": 0}, {"fresh_shoe_below": -1})
    habits = Habits(spots=1 + seed % 2, **moves[seed % 3])
    assert_mean_zero(seed, 0, habits, 200_000, decks=2, deck="standard")


@pytest.mark.parametrize("seed", range(8))
def test_an_exact_baseline_removes_all_variance_on_several_spots(seed):
    rules = unusual_rules(seed, decks="inf", max_hands=1)
    strategy = random_strategy(seed, True, rules)
    sums = RunningSums(job_runner(strategy, rules, seed, habits=Habits(spots=3))(0, 2000))
    ev, _ = sums.mean(total_weights(ADJUSTED, 1), ROUNDS_DEALT, sums)
    assert ev == pytest.approx(3 * holecard.score(strategy, rules).ev, abs=1e-9)


def test_an_exact_baseline_leaves_no_noise():
    played = holecard.simulate("random", "gymnasium", rounds=100)
    assert played.ev == pytest.approx(holecard.score("random", "gymnasium").ev, abs=1e-12)
    assert played.se < 1e-6 and played.sd > 0.5


@pytest.mark.parametrize(
    ("rules", "rounds"),
    [(Rules(), 10_000), (Rules(), 100), (Rules(penetration=0), 10), (Rules(decks=1), 1000)],
)
def test_stated_errors_match_the_spread_over_seeds(rules, rounds):
    run_job = job_runner(holecard.solve(rules).basic, rules, 0)
    pilot = run_job(PILOT_JOB, 2**16)
    runs = [simulation_of(run_job(job, rounds), pilot, 0) for job in range(400)]
    truth = simulation_of(run_job(PILOT_JOB + 1, 4_000_000), pilot, 0).ev
    assert 0.92 < np.mean([run.low < truth < run.high for run in runs]) < 0.995
    stated = np.mean([run.se for run in runs])
    assert 0.75 < np.std([run.ev for run in runs]) / stated < 1.12
