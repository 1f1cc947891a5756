"""Policy evaluation agrees with the solver, and with the exact score of any strategy."""

import numpy as np
import pytest

import holecard
from holecard.exact.evaluation import evaluate
from holecard.exact.lattice import FIRST
from holecard.exact.openings import DEAL_ORDERS
from holecard.game.situations import EACH_UPCARD, FROM_SPLIT, MASK, reachable, situation_count
from tests.helpers import unusual_rules

GAMES = ["gymnasium", holecard.Rules(), unusual_rules(0), unusual_rules(1), unusual_rules(2)]


@pytest.mark.parametrize("rules", GAMES, ids=range(len(GAMES)))
def test_the_values_of_any_strategy_give_its_score_and_its_regret(rules):
    solution = holecard.solve(rules)
    weights = np.random.default_rng(0).random((situation_count(solution.rules), 10, 5)) ** 4
    strategy = holecard.Strategy.weighted(weights)
    own, openings = evaluate(solution, strategy), solution.openings

    first = solution.lattice.graph.situation[FIRST]
    forced = MASK[first].sum(axis=-1) == 1
    dealt = openings.first_mass * np.nan_to_num(own.v[first, EACH_UPCARD])
    joint = np.where(forced, openings.first[..., 0], dealt)
    assert openings.peeked_ev + DEAL_ORDERS @ joint.sum(axis=1) == pytest.approx(
        solution.ev(strategy), abs=1e-10
    )

    costs = solution.costs(strategy)
    unsplit = FROM_SPLIT[costs.situation] == 0
    where = costs.situation[unsplit], costs.up[unsplit]
    made = own.visits[where] * strategy.probabilities[(*where, costs.action[unsplit])]
    assert made == pytest.approx(costs.frequency[unsplit], abs=1e-10)


@pytest.mark.parametrize("rules", GAMES, ids=range(len(GAMES)))
def test_best_play_has_the_solvers_values(rules):
    solution = holecard.solve(rules)
    best = evaluate(solution, holecard.Strategy.from_actions(solution.best_actions))
    met = reachable(solution.rules) & (best.visits > 0)
    if not solution.rules.infinite:  # Else the solver leaves out the cards of other split hands.
        met &= FROM_SPLIT[: len(met), None] == 0
    assert met.sum() > 1000
    np.testing.assert_allclose(best.q[met], solution.q[met], atol=1e-9)
