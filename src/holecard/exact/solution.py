"""`Solution`: the exact optimal play of one shoe under one set of rules.

Solving builds the graph of every hand that the player can hold, and finds the best action on each
by backward induction. Everything else, such as basic strategy and Q*, is derived from that result
when it is first asked for.
"""

import math
from functools import cached_property, lru_cache

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.basic import basic_chart
from holecard.exact.costs import Costs, costs_of
from holecard.exact.lattice import (
    FIRST,
    GUIDE,
    NO_NODE,
    RESPLIT,
    backward_pass,
    lattice_of,
    ratio_or_nan,
)
from holecard.exact.openings import PAIRS, Openings, hand_weights
from holecard.game.actions import ACTIONS, SPLIT
from holecard.game.hands import PAIR
from holecard.game.house import house_of
from holecard.game.rules import Rules, check_shoe_size
from holecard.game.situations import DOUBLED, FROM_SPLIT, HAND, MASK, situation_count
from holecard.report.blocks import Note, Report, Verdict
from holecard.report.formats import percent
from holecard.report.html import Reportable
from holecard.strategy.cells import grid_of_cells
from holecard.strategy.chart import Chart
from holecard.strategy.strategy import Strategy, best_legal


class Solution(Reportable):
    """The exact solution of the first round from a shoe, which `holecard.solve` returns.

    Values are in initial bets per round.

    Attributes:
        rules: The game.
        shoe: The number of each card in the shoe, aces first.
        optimal_ev: The value of optimal play. As in published calculators, a pair that was split is
            resplit whenever that is allowed.
        best_ev: The value of optimal play if a pair is resplit only where that gains. It is never
            below `optimal_ev`, and the costs of mistakes are measured from it.
        notes: Sentences on how the rules were inferred, if a home-made environment was solved.

    Example:
        >>> import holecard
        >>> solution = holecard.solve()
        >>> round(solution.optimal_ev, 6), round(solution.basic_ev, 6)
        (-0.003303, -0.003332)
    """

    notes: tuple[str, ...] = ()

    def __init__(self, rules: Rules, shoe: tuple[int, ...], split_aware: bool = False) -> None:
        """Find the best action on every hand, and the value of a round, for one shoe.

        Args:
            rules: The game.
            shoe: The number of each card in the shoe, aces first.
            split_aware: Whether a split hand is played knowing that the other pair card has left
                the shoe. A `Strategy` cannot express that, so use only the action values of such a
                solution.
        """
        self.rules, self.shoe = rules, shoe
        self.lattice = lattice_of(rules, np.array(shoe))
        if split_aware:  # Every node is its own guide.
            graph = self.lattice.graph
            guide = np.arange(len(graph.guide), dtype=graph.guide.dtype)
            self.lattice = self.lattice._replace(graph=graph._replace(guide=guide))
        self.play = backward_pass(self.lattice)
        self.openings = openings = Openings(house_of(rules), self.lattice, self.play)

        always = openings.may_resplit
        self._resplit_gain = openings.split_values(always) - openings.split_values(0 * always)
        self.resplit = always * (self._resplit_gain > 0)  # [card - 1, upcard - 1]: 1 if it gains
        self.optimal_ev = openings.ev(openings.with_splits(always))
        self.best_ev = openings.ev(openings.with_splits(self.resplit))

    def __repr__(self) -> str:
        return f"Solution(optimal_ev={self.optimal_ev:.10f}, basic_ev={self.basic_ev:.10f})"

    def _returns(self) -> Array:
        """Stack the joint returns of best play into one array, indexed [node, upcard - 1, action].

        A node is a player's hand in the solver's graph of all hands. A joint return is the expected
        payout, stake included, times the probability of drawing the upcard and the hand's cards in
        one given order and, where the dealer peeks, of the dealer having no natural.
        Splits are valued elsewhere, so their column is 0.
        """
        unsplit = [returns[..., 0] for returns in self.play.returns]
        return np.stack([*unsplit, 0 * unsplit[0]], axis=-1)

    @cached_property
    def _best_without_splits(self) -> Array:
        """The best action other than a split in every decision, indexed [situation, upcard - 1].

        A situation is a hand's cards, whether it came from a split, and its legal actions.
        """
        each = np.arange(situation_count(self.rules))
        guide = self.lattice.graph.node[DOUBLED[each], GUIDE * FROM_SPLIT[each], HAND[each]]
        ranking = self._returns()[guide]
        first = (guide != NO_NODE) & (guide < FIRST.stop)
        ranking[first] = self.openings.first[guide[first]]
        ranking[guide == NO_NODE] = 0
        ranking[..., SPLIT] = -np.inf
        return best_legal(ranking)

    def _best_with_splits(self, resplit: Array) -> Array:
        """Return the best action in every decision, splits included, given where to resplit.

        Args:
            resplit: 1 where a pair made after a split is to be split again and 0 elsewhere, indexed
                [card - 1, upcard - 1].

        Returns:
            Actions indexed [situation, upcard - 1]. A situation is a hand's cards, whether it came
            from a split, and its legal actions.
        """
        actions, first = self._best_without_splits.copy(), self.openings.with_splits(resplit)
        rows = np.flatnonzero(MASK[:, SPLIT] & (PAIR[HAND] > 0))
        card = PAIR[HAND[rows]] - 1
        pair = first[PAIRS[card]]
        other = np.take_along_axis(pair, actions[rows, :, None], axis=-1)[..., 0]
        splits = np.where(FROM_SPLIT[rows, None], resplit[card], pair[..., SPLIT] > other)
        actions[rows] = np.where(splits, SPLIT, actions[rows])
        return actions

    @cached_property
    def best_actions(self) -> Array:
        """The best action in every decision, resplitting only where it gains. This earns `best_ev`.

        The array is indexed [situation, upcard - 1]. A situation is a hand's cards, whether it came
        from a split, and its legal actions.
        """
        return self._best_with_splits(self.resplit)

    @cached_property
    def optimal(self) -> Strategy:
        """The strategy that earns `optimal_ev`. It uses the hand's exact cards and the upcard."""
        actions = self._best_with_splits(self.openings.may_resplit)
        return Strategy.from_actions(actions).with_rules(self.rules)

    @cached_property
    def chart(self) -> Chart:
        """Basic strategy as a chart: the best play that depends only on the total or the pair."""
        return basic_chart(self.rules, self.lattice, self.play)

    @cached_property
    def basic(self) -> Strategy:
        """Basic strategy as a `Strategy`."""
        return self.chart.strategy(self.rules).with_rules(self.rules)

    @cached_property
    def basic_ev(self) -> float:
        """The exact value of basic strategy."""
        return self.ev(self.basic)

    def costs(self, strategy: Strategy) -> Costs:
        """Find what each of a strategy's mistakes costs. `holecard.score` lists them by chart cell.

        Args:
            strategy: The strategy to evaluate.

        Returns:
            An entry for each choice that differs from the best. The costs add up to `best_ev` minus
            the strategy's value.

        Example:
            >>> import holecard
            >>> solution = holecard.solve()
            >>> round(float(solution.costs(solution.basic).cost.sum()), 5)
            3e-05
        """
        policy = strategy.extended_to(self.rules).probabilities
        return costs_of(self.lattice, self.play, self.openings, self.resplit, policy)

    def ev(self, strategy: Strategy) -> float:
        """Evaluate a strategy exactly.

        Args:
            strategy: The strategy to evaluate.

        Returns:
            Its expected result for the first round from this shoe.

        Example:
            >>> import holecard
            >>> round(holecard.solve("single-deck").ev(holecard.solve().basic), 4)
            -0.0009
        """
        return self.best_ev - float(self.costs(strategy).cost.sum())

    @cached_property
    def q(self) -> Array:
        """The optimal action values Q*, in initial bets, indexed [situation, upcard - 1, action].

        A situation is a hand's cards, whether it came from a split, and its legal actions.

        A value is NaN if the decision cannot occur or the action is not legal. A split hand is
        valued with the other pair card out of the shoe. A resplit's value is that of the best
        alternative plus the mean gain of a resplit.
        """
        graph, mass = self.lattice.graph, self.lattice.mass[..., 0].copy()
        stakes = (1 + graph.doubled[:, None]) * mass
        joint = self._returns() - stakes[..., None]
        joint[FIRST] = self.openings.with_splits(self.resplit)
        mass[FIRST] = self.openings.first_mass
        _, with_room = hand_weights(self.rules.max_hands, self.openings.may_resplit)
        resplits = np.maximum((with_room * self.lattice.mass[RESPLIT]).sum(axis=-1), 1e-300)
        declined = np.take_along_axis(joint[RESPLIT], self.play.choice[RESPLIT, :, None], -1)
        joint[RESPLIT, :, SPLIT] = declined[..., 0] + mass[RESPLIT] * self._resplit_gain / resplits

        # Leave out guides, which are never dealt, and doubled hands that have no choice.
        is_decision = (graph.origin[:, None] != GUIDE) & (
            DOUBLED[graph.situation] == graph.doubled[:, None]
        )
        node, up = np.nonzero(is_decision)
        shape = situation_count(self.rules), 10
        cell = np.ravel_multi_index((graph.situation[node, up], up), shape)

        def summed(values: Array) -> Array:
            return np.bincount(cell, values[node, up], math.prod(shape)).reshape(shape)

        totals = np.stack([summed(joint[..., action]) for action in range(len(ACTIONS))], axis=-1)
        return ratio_or_nan(totals, summed(mass)[..., None] * MASK[: len(totals), None])

    def first_hand_values(self) -> Array:
        """Return the value, in bets, of each action on each two-card deal, with best play after.

        A split is valued as in published blackjack calculators: the pair is split again whenever
        the rules allow, even where that loses.

        Returns:
            An array indexed [two-card hand, upcard - 1, action], with hands in order from A,A to
            10,10. A value is NaN if the deal cannot occur or the action is not legal.

        Example:
            >>> import holecard
            >>> holecard.solve().first_hand_values().shape
            (55, 10, 5)
        """
        openings = self.openings
        mass = openings.first_mass[..., None] * openings.legal
        return ratio_or_nan(openings.with_splits(openings.may_resplit), mass)

    def report(self) -> Report:
        """Describe the solution for the terminal, a page or a notebook.

        Returns:
            A report of basic strategy, its value and that of optimal play.

        Example:
            >>> import holecard
            >>> holecard.solve().report().title
            'Basic strategy'
        """
        rules, optimal, basic = self.rules, percent(self.optimal_ev, 6), percent(self.basic_ev, 6)
        verdict = f"Optimal play earns exactly {optimal} of the bet per round. Basic strategy, "
        verdict += "the chart, " + ("earns the same." if basic == optimal else f"earns {basic}.")
        game = f"Rules: {rules.describe(cut_card=False)}."
        if self.shoe != full_shoe(rules):
            game = (
                f"Rules: {', '.join(rules.phrases())}. {describe_shoe(self.shoe, rules.infinite)}"
            )
        chart = grid_of_cells(self.chart.cells, self.shoe)
        return Report("Basic strategy", [Verdict(verdict), chart, *map(Note, [game, *self.notes])])


def describe_shoe(shoe: tuple[int, ...], infinite: bool) -> str:
    """Return a sentence that lists the number of each card in a shoe."""
    names = "aces twos threes fours fives sixes sevens eights nines tens"
    counts = ", ".join(f"{name} {count}" for name, count in zip(names.split(), shoe, strict=True))
    size = "an infinite deck in these shares" if infinite else f"{sum(shoe):,} cards"
    return f"Shoe: {size}: {counts}."


def full_shoe(rules: Rules) -> tuple[int, ...]:
    """Return the card counts of a full shoe, in the hashable form that `solution_of` takes."""
    return tuple(rules.shoe.tolist())


@lru_cache(maxsize=4)
def _solve(rules: Rules, shoe: tuple[int, ...]) -> Solution:
    check_shoe_size(rules, shoe)
    return Solution(rules, shoe)


def solution_of(rules: Rules, shoe: tuple[int, ...] | None = None) -> Solution:
    """Solve a shoe, by default a full one. The last few solutions are cached."""
    return _solve(rules, shoe or full_shoe(rules))
