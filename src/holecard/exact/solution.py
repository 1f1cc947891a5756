"""Optimal play of one shoe under one set of rules."""

from functools import cached_property, lru_cache

import numpy as np

from holecard.exact import lattice as nodes
from holecard.exact.basic import basic_chart
from holecard.exact.costs import Costs, costs_of
from holecard.exact.openings import PAIRS, Openings
from holecard.exact.splits import hand_weights, split_values
from holecard.game.actions import HIT, SPLIT, STAND
from holecard.game.cards import DECK
from holecard.game.hands import BUST, TWO_CARDS
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, MASK
from holecard.strategy.chart import Chart
from holecard.strategy.table import SHAPE, Strategy, best_legal
from holecard.support.compiled import Array
from holecard.support.errors import InputError


class Solution:
    """Exact values for the first round from a shoe. Get one from `holecard.solve`."""

    def __init__(self, rules: Rules, shoe: tuple[int, ...]) -> None:
        self.rules, self.shoe = rules, shoe
        self.lattice = nodes.lattice_of(rules, np.array(shoe))
        self.may_hit = house_of(rules).legal[:, 0, 1] >> HIT & 1 > 0
        self.hits, self.hit = nodes.best_hits(self.lattice, self.may_hit)
        self.openings = openings = Openings(rules, self.lattice, self.hit)

        # Split hands rank their actions as unsplit ones do.
        ranking = np.zeros((BUST, *SHAPE[1:]))
        ranking[..., HIT] = self.hits - 0.5
        ranking[TWO_CARDS] = openings.first
        ranking[..., SPLIT] = -np.inf
        self._unsplit_actions = best_legal(ranking[HAND])
        self.split_hands = openings.split_hands(self._unsplit_actions)

        always = openings.may_resplit
        self._gain_by_resplitting = self.split_values(always) - self.split_values(0 * always)
        self.resplit = always * (self._gain_by_resplitting > 0)
        self._first_always = openings.with_splits(self.split_hands, always)
        self.first = openings.with_splits(self.split_hands, self.resplit)
        self.optimal_ev = openings.ev(self._first_always)
        self.best_ev = openings.ev(self.first)  # Resplitting only where that is better.
        self.best_actions = self._with_splits(self.first, self.resplit)

    def __repr__(self) -> str:
        return f"Solution(optimal_ev={self.optimal_ev:.10f}, basic_ev={self.basic_ev:.10f})"

    def split_values(self, resplit: Array) -> Array:
        return split_values(self.rules.max_hands, self.split_hands, resplit)

    def _with_splits(self, first: Array, resplit: Array) -> Array:
        actions: Array = self._unsplit_actions.copy()
        for card, pair in enumerate(PAIRS):
            for row in np.flatnonzero((nodes.HAND[pair] == HAND) & MASK[:, SPLIT]):
                other = first[pair, np.arange(10), actions[row]]
                splits = resplit[card] if FROM_SPLIT[row] else first[pair, :, SPLIT] > other
                actions[row, splits > 0] = SPLIT
        return actions

    @cached_property
    def optimal(self) -> Strategy:
        """Best play knowing the hand's cards and the upcard. It resplits whenever it may."""
        return Strategy.choosing(self._with_splits(self._first_always, self.openings.may_resplit))

    @cached_property
    def chart(self) -> Chart:
        """Basic strategy."""
        return basic_chart(self.rules, self.lattice, self.hits)

    @cached_property
    def basic(self) -> Strategy:
        return self.chart.strategy(self.rules)

    @cached_property
    def basic_ev(self) -> float:
        return self.ev(self.basic)

    def costs(self, strategy: Strategy) -> Costs:
        return costs_of(self, strategy.probabilities)

    def ev(self, strategy: Strategy) -> float:
        return self.best_ev - float(self.costs(strategy).cost.sum())

    def _conditional(self, first: Array, resplit_value: Array) -> Array:
        lattice, openings = self.lattice, self.openings
        joint, mass = np.zeros(SHAPE), np.zeros(SHAPE[:2])
        later = slice(nodes.OPENING.stop, None)
        rows, weight = nodes.SITUATION[later], lattice.mass[later, :, 0]
        np.add.at(mass, rows, weight)
        np.add.at(joint[..., STAND], rows, lattice.stand[later, :, 0] - weight)
        np.add.at(joint[..., HIT], rows, self.hit[later, :, 0] - weight)
        weight = lattice.mass[nodes.AFTER_SPLIT, :, 0].reshape(10, 10, 10)
        for rows in openings.split_situation:
            np.add.at(mass, rows, weight)
            np.add.at(joint, rows, openings.after_split[:, :, :, 0])
        joint[openings.first_situation] = first
        mass[openings.first_situation] = openings.first_mass
        with np.errstate(invalid="ignore", divide="ignore"):
            values: Array = np.where(MASK[:, None] & (mass > 0)[..., None], joint, np.nan)
            values /= mass[..., None]
        rows = openings.resplit_situation
        declined = np.take_along_axis(values[rows], self._unsplit_actions[rows, :, None], -1)
        values[rows, :, SPLIT] = np.where(
            openings.may_resplit, declined[..., 0] + resplit_value, np.nan
        )
        return values

    @cached_property
    def q(self) -> Array:
        """Q*[situation, upcard - 1, action]; NaN where that cannot arise or is not legal.

        A hand from a split is valued with the other pair card out of the shoe. A resplit is worth
        the best alternative plus the mean gain of a resplit.
        """
        pairs = self.lattice.mass[nodes.AFTER_SPLIT][::11]
        weights = hand_weights(self.rules.max_hands, self.openings.may_resplit)[1]
        chances = np.maximum((weights * pairs).sum(axis=-1), 1e-300)
        return self._conditional(self.first, self._gain_by_resplitting / chances)

    def first_hand_values(self) -> Array:
        """[first hand, upcard - 1, action], resplitting whenever allowed, as calculators do."""
        values = self._conditional(self._first_always, np.zeros((10, 10)))
        return values[self.openings.first_situation]


def full_shoe(rules: Rules) -> tuple[int, ...]:
    return tuple((rules.packs * DECK).tolist())


def _check_lasts(rules: Rules, shoe: tuple[int, ...]) -> None:
    """A shoe can only run dry if its cards fit in hands of 20 plus one card and a dealer's 16."""
    hands = max(1, min(rules.max_hands, max(shoe)))
    cards = np.repeat(np.arange(1, 11), shoe)
    if not len(cards) or (not rules.infinite and cards[:-hands].sum() <= 20 * hands + 16):
        remedy = "Add cards" + (", or lower max_hands." if hands > 1 else ".")
        raise InputError(
            f"A shoe of these {len(cards)} cards is too small to finish a round. {remedy}"
        )


@lru_cache(maxsize=4)
def _solved(rules: Rules, shoe: tuple[int, ...]) -> Solution:
    _check_lasts(rules, shoe)
    return Solution(rules, shoe)


def solution_of(rules: Rules, shoe: tuple[int, ...] | None = None) -> Solution:
    """The last few solutions are kept, so scoring another strategy does not solve again."""
    return _solved(rules, shoe or full_shoe(rules))
