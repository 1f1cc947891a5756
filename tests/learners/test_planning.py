"""The planner of the model-based counter."""

import numpy as np
import pytest

import holecard
from holecard import Rules
from holecard.exact.solution import solution_of
from holecard.game.count import NO_COUNT, System
from holecard.learners.loop import TrainingLoop
from holecard.learners.model_counting import CountModel, ShoeModel
from tests.helpers import unusual_rules


@pytest.mark.parametrize("seed", range(6))
def test_a_plan_on_the_true_probabilities_agrees_with_the_solver(seed):
    rules = unusual_rules(seed).replace(decks=2)
    loop = TrainingLoop(ShoeModel, {}, rules, "shoe", 100, 0)
    planner, cards = loop.learner.planner, rules.shoe.sum()
    probabilities, depletion = rules.shoe / cards, 1 / cards
    plan = planner.plan(probabilities[None], depletion, planner.occupancy(probabilities, depletion))
    assert holecard.score(loop.hands.greedy(plan.values[0, :-1]), rules=rules).regret < 0.002
    if rules.deck[-1] < (cards / 2 - 3) / 3:  # Or else insurance adds to the edge.
        assert plan.edge[0] == pytest.approx(solution_of(rules).optimal_ev, abs=0.002)


@pytest.mark.parametrize(
    ("kind", "observe", "system"), [(CountModel, "count", System()), (ShoeModel, "shoe", NO_COUNT)]
)
def test_the_planned_edge_is_what_is_won(kind, observe, system):
    """One deck gains most from the cards that a round takes out."""
    loop = TrainingLoop(kind, {}, Rules(decks=1), observe, 1_000_000, 0, system)
    loop.play(loop.budget)
    edges, squares = loop.before_deal(np.concatenate(loop.shoes_met))
    won = {"count": 0.0078, "shoe": 0.016}[observe]  # By such a player in 10 million rounds.
    assert edges.mean() == pytest.approx(won, abs=0.003)
    assert squares.mean() == pytest.approx(loop.won.sd**2, rel=0.1)
