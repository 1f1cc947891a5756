import math

import numpy as np
import pytest

import holecard
from holecard import Rules, Strategy

RUNS = 1000
LEAST = 0.95 - 3 * math.sqrt(0.95 * 0.05 / RUNS)


def always(action):
    return Strategy.greedy(np.eye(5)[action])


@pytest.mark.parametrize("rounds", [10, 30, 100])
@pytest.mark.parametrize(
    ("strategy", "pays"),
    [("basic", 1.5), ("basic", 10), (always(1), 1.5), (always(2), 1.5), (always(3), 1.5)],
    ids=["basic", "rich naturals", "hit", "double", "surrender"],
)
def test_the_interval_covers_in_short_runs(strategy, pays, rounds):
    rules = Rules(penetration=0, blackjack_pays=pays)
    truth = holecard.score(strategy, rules).ev
    strategy = holecard.solve(rules).basic if strategy == "basic" else strategy
    runs = [holecard.simulate(strategy, rules, rounds, seed, workers=1) for seed in range(RUNS)]
    assert np.mean([run.low <= truth <= run.high for run in runs]) > LEAST


def test_a_long_run_has_the_usual_standard_error():
    run = holecard.simulate("basic", rounds=10**6)
    assert run.se == pytest.approx(run.sd / 1000, rel=1e-5)


@pytest.mark.parametrize("rounds", [1, 2, 9])
def test_too_few_rounds_give_no_interval(cli, rounds):
    assert math.isnan(holecard.simulate("basic", rounds=rounds).se)
    figures = cli(f"simulate basic --rounds {rounds} --json").json
    assert figures["se"] is figures["low"] is figures["high"] is None
    assert (figures["sd"] is None) == (rounds == 1)
    shown = cli(f"simulate basic --rounds {rounds}").out
    assert "too few" in shown and "±" not in shown and "nan" not in shown
