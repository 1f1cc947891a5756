import math

import numpy as np
import pytest

import holecard
from holecard import Rules, Strategy
from holecard.game.count import COUNTS, NO_COUNT, new_watches
from holecard.game.table import new_tables
from holecard.simulation.plain import play_rounds
from holecard.simulation.result import Simulation
from holecard.simulation.tally import Tally
from holecard.strategy.counter import counter_of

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
    player = counter_of(holecard.solve(rules).basic if strategy == "basic" else strategy)
    tables, watches = new_tables(rules, 0), new_watches(NO_COUNT, rules)

    def covers(rounds):  # As `simulate` plays, without setting the table again for each run.
        sums = np.zeros((len(COUNTS), 3))
        play_rounds(tables, watches, player, player.policy, np.array([rounds]), sums)
        run = Simulation.of(Tally(*sums.sum(axis=0)), 0, pays)
        return run.low <= truth <= run.high

    for rounds in (10, 30, 100):
        assert np.mean([covers(rounds) for _ in range(RUNS)]) > LEAST


def test_a_short_run_allows_for_a_rich_natural_that_it_did_not_meet():
    runs = (
        [holecard.simulate("basic", {"blackjack_pays": p}, 10, seed) for p in (10, 1)]
        for seed in range(9)
    )
    rich, plain = next((rich, plain) for rich, plain in runs if rich.ev == plain.ev)
    assert rich.sd == plain.sd and rich.se > 2 * plain.se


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
