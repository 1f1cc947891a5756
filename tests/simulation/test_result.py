import math

import gymnasium as gym
import numpy as np
import pytest

import holecard
from holecard import Rules, Strategy
from holecard.simulation.result import Simulation, Tally
from holecard.simulation.simulator import session_winnings

RUNS = 4000
LEAST = 0.95 - 3 * math.sqrt(0.95 * 0.05 / RUNS)


def always(action):
    return Strategy.greedy(np.eye(5)[action])


@pytest.mark.parametrize(
    ("strategy", "pays"),
    [("basic", 1.5), ("basic", 10), (always(1), 1.5), (always(2), 1.5), (always(3), 1.5)],
    ids=["basic", "rich naturals", "hit", "double", "surrender"],
)
def test_the_interval_covers_in_short_runs(strategy, pays):
    rules = Rules(penetration=0, blackjack_pays=pays)
    truth = holecard.score(strategy, rules).ev
    played = holecard.solve(rules).basic if strategy == "basic" else strategy

    def covered(rounds):  # A plain average, as for an agent on a foreign environment.
        results = session_winnings(played, rules, rounds, 4000, 1)
        results = np.random.default_rng(0).choice(results - results.mean() + truth, (RUNS, rounds))
        runs = (Simulation.of(Tally(rounds, won.sum(), won @ won), 0, pays) for won in results)
        return np.mean([run.low <= truth <= run.high for run in runs])

    for rounds in (10, 30, 100):
        assert covered(rounds) > LEAST


def test_a_short_run_allows_for_a_rich_natural_that_it_did_not_meet():
    rich, plain = (Simulation.of(Tally(10, 0, 10), 0, pays) for pays in (10, 1))
    assert rich.sd == plain.sd and rich.se > 2 * plain.se


def test_a_long_run_has_the_usual_standard_error():
    run = Simulation.of(Tally(10**6, -3000, 1.3e6), 0)
    assert run.se == pytest.approx(run.sd / 1000, rel=1e-5)


@pytest.mark.parametrize("rounds", [1, 2, 9])
def test_very_few_rounds(cli, rounds):
    assert math.isnan(Simulation.of(Tally(rounds, 1, rounds), 0).se)
    figures = cli(f"simulate basic --rounds {rounds} --json").json
    assert figures["low"] < figures["ev"] < figures["high"]  # Its error comes from other rounds.
    assert (figures["sd"] is None) == (rounds == 1)
    shown = cli(f"simulate basic --rounds {rounds}").out
    assert "nan" not in shown


def test_only_a_variance_reduced_simulation_says_that_it_is():
    plain = holecard.simulate(lambda o: int(o[0] < 17), gym.make("Blackjack-v1"), rounds=200)
    assert not plain.variance_reduced
    assert "plain average" in plain._repr_html_() and "luck" not in plain._repr_html_()
    reduced = holecard.simulate("basic", rounds=200)
    assert reduced.variance_reduced and "Control variates" in reduced._repr_html_()
