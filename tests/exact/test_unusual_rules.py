import json

import numpy as np
import pytest

import holecard
from holecard import Rules
from holecard.strategy.chart import chart_of
from tests.helpers import random_strategy, reference, unusual_rules


@pytest.mark.parametrize("row", reference("variant_ev.csv"))
def test_optimal_play_matches_an_independent_solver(row):
    solution = holecard.solve(json.loads(row["rules"]))
    assert solution.optimal_ev == pytest.approx(float(row["ev"]), abs=1e-11)
    assert solution.ev(solution.optimal) == pytest.approx(solution.optimal_ev, abs=1e-13)
    assert -1e-13 < solution.optimal_ev - solution.basic_ev < 2e-4


@pytest.mark.parametrize(("hit_soft_17", "published"), [(False, -0.0037), (True, -0.0078)])
def test_spanish_21(hit_soft_17, published):
    solution = holecard.solve({"preset": "spanish-21", "hit_soft_17": hit_soft_17})
    assert solution.optimal_ev == pytest.approx(published, abs=1e-4)


@pytest.mark.parametrize("seed", range(16))
def test_value_iteration_on_the_transitions_finds_the_solvers_values(seed):
    rules = unusual_rules(seed, decks="inf", max_hands=1)
    (start, table), (v, _) = holecard.transitions(rules), holecard.values(rules)
    known = {None: 0.0}

    def value(state):
        if state not in known:
            actions = table[state].values()
            known[state] = max(sum(p * (r + value(s)) for p, s, r, _ in a) for a in actions)
        return known[state]

    ev = sum(probability * value(state) for state, probability in start.items())
    assert ev == pytest.approx(holecard.solve(rules).optimal_ev, abs=1e-12)
    choices = [state for state in table if len(state.actions) > 1]
    assert [value(state) for state in choices] == pytest.approx([v[state] for state in choices])


@pytest.mark.parametrize("seed", range(16))
def test_mistakes_add_up_and_basic_strategy_is_its_own_nearest_chart(seed):
    rules = unusual_rules(seed)
    solution, score = (
        holecard.solve(rules),
        holecard.score(random_strategy(seed, rules=rules), rules),
    )
    listed = sum(mistake.cost for mistake in score.mistakes)
    assert listed == pytest.approx(solution.best_ev - score.ev, abs=1e-4)
    nearest = chart_of(solution.basic, rules).strategy(rules)
    assert solution.ev(nearest) == pytest.approx(solution.basic_ev, abs=1e-12)
    assert solution.best_ev - solution.basic_ev < 0.004


def test_a_split_hand_knows_that_it_may_not_double_later():
    """With an infinite deck no strategy can do better than best play in any one decision."""
    rules = Rules(decks="inf", double_after_hit=True, double_after_split=False, double_rescue=True)
    solution = holecard.solve(rules)
    assert solution.costs(random_strategy(0, rules=rules)).cost.min() > -1e-15


def test_a_strategy_only_hits_or_stands_in_situations_that_it_lacks():
    usual, rules = holecard.solve().optimal, Rules(double_after_hit=True, double_rescue=True)
    assert holecard.score(usual, rules).ev == pytest.approx(holecard.score(usual).ev, abs=1e-14)
    assert np.array_equal(usual.extended_to(rules).actions[: len(usual.actions)], usual.actions)
