"""The model-based learners, and their planner."""

import numpy as np
import pytest

import holecard
from holecard import Rules
from holecard.exact.solution import solution_of
from holecard.exact.values import estimates_of
from holecard.game.actions import HIT, STAND
from holecard.game.count import NO_COUNT, System
from holecard.game.rules import read_rules
from holecard.learners.loop import TrainingLoop
from holecard.learners.model import Model
from holecard.learners.model_counting import CountModel, ShoeModel
from tests.helpers import unusual_rules


def trained(rounds, rules=None, observe="total", seed=0, **settings):
    loop = TrainingLoop(Model, settings, read_rules(rules), observe, rounds, seed)
    loop.play(rounds)
    return loop


def regret_in_points(loop, values=None):
    solution = solution_of(loop.rules)
    strategy = loop.strategy(loop.values() if values is None else values)
    return 100 * (solution.optimal_ev - solution.ev(strategy))


def true_model(rules):
    """The probability of each card, and the depletion."""
    return rules.shoe / rules.shoe.sum(), 0.0 if rules.infinite else 1 / rules.shoe.sum()


@pytest.mark.parametrize("seed", range(6))
def test_a_plan_on_the_true_probabilities_agrees_with_the_solver(seed):
    rules = unusual_rules(seed).replace(decks=2)
    loop, (probabilities, depletion) = trained(1, rules, "composition"), true_model(rules)
    planner = loop.learner.planner
    values = planner.action_values(probabilities, depletion)
    assert regret_in_points(loop, values) < 0.001
    assert estimates_of(loop.hands.of, values, loop.hands.legal).error(rules) < 0.002
    plan = planner.plan(probabilities[None], depletion, planner.occupancy(probabilities, depletion))
    assert np.allclose(plan.values[0, :-1], values)
    if probabilities[-1] < 0.3:  # Or else insurance adds to the edge.
        assert plan.edge[0] == pytest.approx(solution_of(rules).optimal_ev, abs=0.001)


def test_shoes_that_are_planned_together_do_not_affect_each_other():
    planner, shoes = trained(1).learner.planner, np.random.default_rng(0).dirichlet([9] * 10, 20)
    occupancy = planner.occupancy(shoes[0], 0.01)
    together = planner.plan(shoes, 0.01, occupancy)
    for row in (3, 19):
        alone = planner.plan(shoes[[row]], 0.01, occupancy)
        assert all(np.allclose(a[0], b[row]) for a, b in zip(alone, together, strict=True))


def test_the_discount_applies_to_later_decisions_only():
    """A hit on hard 20 draws an ace, and then stands on 21, or else loses at once."""
    loop = trained(1, "gymnasium", discount=0.5)
    values = loop.learner.planner.action_values(*true_model(loop.rules))
    twenty, twenty_one = (
        (loop.states.rows[:, :3] == [total, 0, 6]).all(axis=1).argmax() for total in (20, 21)
    )
    assert values[twenty, HIT] == pytest.approx(0.5 * values[twenty_one, STAND] / 13 - 12 / 13)
    assert values[twenty, STAND] == pytest.approx(0.70396, abs=1e-5)  # As without a discount.


@pytest.mark.parametrize("seed", range(3))
def test_the_default_budget_beats_basic_strategy(seed):
    loop = trained(Model.default_rounds, seed=seed)
    assert regret_in_points(loop) < 100 * holecard.score("basic").regret


@pytest.mark.parametrize(
    ("rules", "observe", "most"),
    [
        ("single-deck", "composition", 0.002),
        ("spanish-21", "total", 0.016),
        (Rules(deck=[4] * 9 + [0]), "total", 0.01),
        (Rules(decks=1, deck=[1] * 9 + [4], max_hands=1, penetration=0), "composition", 0.1),
    ],
)
def test_the_regret_after_200_thousand_rounds(rules, observe, most):
    assert regret_in_points(trained(200_000, rules, observe)) < most


@pytest.mark.parametrize("seed", range(12))
def test_the_default_learner_on_any_rules(seed):
    rules, observe = unusual_rules(seed), "composition" if seed % 4 == 0 else "total"
    basic = 100 * holecard.score("basic", rules).regret
    assert regret_in_points(trained(300_000, rules, observe)) < basic + 0.003


def test_the_estimated_values_keep_improving():
    loops = [trained(rounds) for rounds in (300, 30_000, 3_000_000)]
    estimates = [estimates_of(each.hands.of, each.values(), each.hands.legal) for each in loops]
    errors = [each.error(loops[0].rules) for each in estimates]
    assert errors[0] > 3 * errors[1] > 9 * errors[2]


def test_exploration_takes_random_legal_actions():
    greedy, exploring = trained(20_000), trained(20_000, exploration=1)
    shares = exploring.visits[exploring.visits.sum(axis=1).argmax()]
    shares = shares[shares > 0] / shares.sum()
    assert len(shares) > 1 and np.allclose(shares, 1 / len(shares), atol=0.08)
    assert exploring.won.mean < -0.3 < -0.05 < greedy.won.mean
    assert regret_in_points(exploring) < 0.03


def test_asking_for_the_values_does_not_change_the_run():
    asked, quiet = (TrainingLoop(Model, {}, Rules(), "total", 5000, 0) for _ in range(2))
    for rounds in (100, 700, 5000):
        asked.play(rounds)
        asked.values()
        quiet.play(rounds)
    assert np.array_equal(asked.visits, quiet.visits)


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
