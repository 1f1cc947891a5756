"""Optimal play of one shoe under one set of rules."""

import math
from functools import cached_property, lru_cache

import numpy as np

from holecard._util.compiled import Array
from holecard._util.shown import shown
from holecard.exact.basic import basic_chart
from holecard.exact.costs import Costs, costs_of
from holecard.exact.lattice import FIRST, GUIDE, NO_NODE, RESPLIT, backward_pass, lattice_of
from holecard.exact.openings import PAIRS, Openings, hand_weights
from holecard.game.actions import ACTIONS, SPLIT
from holecard.game.hands import PAIR
from holecard.game.house import house_of
from holecard.game.rules import Rules, check_shoe_size
from holecard.game.situations import DOUBLED, FROM_SPLIT, HAND, MASK, situation_count
from holecard.strategy.chart import Chart
from holecard.strategy.strategy import Strategy, best_legal


@shown
class Solution:
    """Exact values for the first round from a shoe. Get one from `holecard.solve`."""

    def __init__(self, rules: Rules, shoe: tuple[int, ...]) -> None:
        self.rules, self.shoe = rules, shoe
        self.lattice = lattice_of(rules, np.array(shoe))
        self.play = backward_pass(self.lattice)
        self.openings = openings = Openings(house_of(rules), self.lattice, self.play)

        always = openings.may_resplit
        self._by_resplitting = openings.split_values(always) - openings.split_values(0 * always)
        self.resplit = always * (self._by_resplitting > 0)  # Only where that is better.
        self.optimal_ev = openings.ev(openings.with_splits(always))
        self.best_ev = openings.ev(openings.with_splits(self.resplit))

    def __repr__(self) -> str:
        return f"Solution(optimal_ev={self.optimal_ev:.10f}, basic_ev={self.basic_ev:.10f})"

    def _returns(self) -> Array:
        """[node, upcard - 1, action], with no further pair cards gone and 0 for a split."""
        unsplit = [returns[..., 0] for returns in self.play.returns]
        return np.stack([*unsplit, 0 * unsplit[0]], axis=-1)

    @cached_property
    def _without_splits(self) -> Array:
        """[situation, upcard - 1]: the best action but for a split."""
        at = np.arange(situation_count(self.rules))
        guide = self.lattice.graph.node[DOUBLED[at], GUIDE * FROM_SPLIT[at], HAND[at]]
        ranking = self._returns()[guide]
        first = (guide != NO_NODE) & (guide < FIRST.stop)
        ranking[first] = self.openings.first[guide[first]]
        ranking[guide == NO_NODE] = 0
        ranking[..., SPLIT] = -np.inf
        return best_legal(ranking)

    def _actions(self, resplit: Array) -> Array:
        actions, first = self._without_splits.copy(), self.openings.with_splits(resplit)
        rows = np.flatnonzero(MASK[:, SPLIT] & (PAIR[HAND] > 0))
        card = PAIR[HAND[rows]] - 1
        pair = first[PAIRS[card]]
        other = np.take_along_axis(pair, actions[rows, :, None], axis=-1)[..., 0]
        splits = np.where(FROM_SPLIT[rows, None], resplit[card], pair[..., SPLIT] > other)
        actions[rows] = np.where(splits, SPLIT, actions[rows])
        return actions

    @cached_property
    def best_actions(self) -> Array:
        return self._actions(self.resplit)

    @cached_property
    def optimal(self) -> Strategy:
        """Best play knowing the hand's cards and the upcard. It resplits whenever it may."""
        return Strategy.from_actions(self._actions(self.openings.may_resplit)).with_rules(
            self.rules
        )

    @cached_property
    def chart(self) -> Chart:
        """Basic strategy."""
        return basic_chart(self.rules, self.lattice, self.play)

    @cached_property
    def basic(self) -> Strategy:
        return self.chart.strategy(self.rules).with_rules(self.rules)

    @cached_property
    def basic_ev(self) -> float:
        return self.ev(self.basic)

    def costs(self, strategy: Strategy) -> Costs:
        policy = strategy.extended_to(self.rules).probabilities
        return costs_of(self.lattice, self.play, self.openings, self.resplit, policy)

    def ev(self, strategy: Strategy) -> float:
        return self.best_ev - float(self.costs(strategy).cost.sum())

    @cached_property
    def q(self) -> Array:
        """Q*[situation, upcard - 1, action]; NaN where that cannot arise or is not legal.

        A hand from a split is valued with the other pair card out of the shoe. A resplit is worth
        the best alternative plus the mean gain of a resplit.
        """
        graph, mass = self.lattice.graph, self.lattice.mass[..., 0].copy()
        stakes = (1 + graph.doubled[:, None]) * mass
        joint = self._returns() - stakes[..., None]
        joint[FIRST], mass[FIRST] = (
            self.openings.with_splits(self.resplit),
            self.openings.first_mass,
        )
        _, roomy = hand_weights(self.rules.max_hands, self.openings.may_resplit)
        resplits = np.maximum((roomy * self.lattice.mass[RESPLIT]).sum(axis=-1), 1e-300)
        declined = np.take_along_axis(joint[RESPLIT], self.play.choice[RESPLIT, :, None], -1)
        joint[RESPLIT, :, SPLIT] = (
            declined[..., 0] + mass[RESPLIT] * self._by_resplitting / resplits
        )

        # A doubled hand with no choice is no situation, and a guide is no hand that is dealt.
        real = (graph.origin[:, None] != GUIDE) & (
            DOUBLED[graph.situation] == graph.doubled[:, None]
        )
        node, up = np.nonzero(real)
        shape = situation_count(self.rules), 10
        cell = np.ravel_multi_index((graph.situation[node, up], up), shape)

        def summed(values: Array) -> Array:
            return np.bincount(cell, values[node, up], math.prod(shape)).reshape(shape)

        weight = summed(mass)[..., None]
        totals = np.stack([summed(joint[..., action]) for action in range(len(ACTIONS))], axis=-1)
        known = MASK[: len(weight), None] & (weight > 0)
        return np.divide(totals, weight, out=np.full(totals.shape, np.nan), where=known)

    def first_hand_values(self) -> Array:
        """[first hand, upcard - 1, action], resplitting whenever allowed, as calculators do."""
        openings = self.openings
        joint, mass = openings.with_splits(openings.may_resplit), openings.first_mass[..., None]
        known = openings.legal & (mass > 0)
        return np.divide(joint, mass, out=np.full(joint.shape, np.nan), where=known)


def full_shoe(rules: Rules) -> tuple[int, ...]:
    return tuple(rules.shoe.tolist())


@lru_cache(maxsize=4)
def _solved(rules: Rules, shoe: tuple[int, ...]) -> Solution:
    check_shoe_size(rules, shoe)
    return Solution(rules, shoe)


def solution_of(rules: Rules, shoe: tuple[int, ...] | None = None) -> Solution:
    """The last few solutions are kept, so scoring another strategy does not solve again."""
    return _solved(rules, shoe or full_shoe(rules))
