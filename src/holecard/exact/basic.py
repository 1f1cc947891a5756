"""Deriving basic strategy: the best chart, which has one answer for all the hands of a row.

Optimal play may stand on one 16 and hit another. A chart cannot, so a row's action is chosen by its
gain summed over the row's hands, each weighted by how often it occurs. Those weights and gains
depend on the other rows, so the chart is found by policy iteration, starting from optimal play.
The rows of pairs are filled in last.
"""

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.costs import forward_pass
from holecard.exact.lattice import (
    FIRST,
    GUIDE,
    OPENING,
    UNSPLIT,
    ActionReturns,
    Lattice,
    backward_pass,
)
from holecard.exact.openings import DEAL_ORDERS, PAIRS, Openings
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import TOTAL
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import EACH_UPCARD
from holecard.strategy.cells import Row, code_of, finest_rows, merge_rows
from holecard.strategy.chart import Chart

# The probability given to actions that the chart does not take, so that every row is reached.
_EPSILON = 1e-9
_MAX_ITERATIONS = 20


def _cell_code(gain: Array, fallback: int) -> str:
    """Return a chart cell's action code, such as `Dh` (double if allowed, otherwise hit).

    The code lists the actions that beat `fallback`, best first, and then `fallback`. It stops early
    at a split.

    Args:
        gain: For each action, how much its value exceeds that of `fallback`.
        fallback: The better of `HIT` and `STAND`.
    """
    better = [action for action in (DOUBLE, SURRENDER, SPLIT) if gain[action] > 0]
    return code_of([*sorted(better, key=lambda action: -gain[action]), fallback])


class _RowPolicyIteration:
    """Policy iteration that derives basic strategy's rows for totals, such as hard 16.

    All the hands of a chart row must take the same action, so each action's gain is summed over
    those hands, weighted by how often each occurs. Splits are left out.

    A cell such as `Dh` needs a hit-or-stand fallback for when doubling or surrender is not allowed.
    So when the frequencies of hands are computed, two-card hands take that fallback, even where the
    cell would first double or surrender.
    """

    def __init__(self, rules: Rules, lattice: Lattice) -> None:
        graph, self.house = lattice.graph, house_of(rules)
        joint = {
            name: getattr(lattice, name)[..., :1].copy() for name in ("mass", "stand", "surrender")
        }
        self.lattice = lattice._replace(**joint)
        self.nodes = np.flatnonzero(graph.origin == UNSPLIT)  # The first hands come first.
        self.position = np.cumsum(graph.origin == UNSPLIT) - 1  # [node]: its index in `nodes`
        hand, doubled = graph.hand[self.nodes], graph.doubled[self.nodes]
        self.rows, self.row_of = finest_rows(hand, doubled, self.house.relevant_cards)
        self.legal = MASKS[graph.legal[self.nodes], :SPLIT] > 0
        self.hits_by_default = np.zeros((len(self.rows), 1), bool)  # For a tie: hit below 17.
        self.hits_by_default[self.row_of] = (TOTAL[hand, None] < 17) & (doubled[:, None] == 0)
        self.dealt = np.zeros((OPENING.stop, 10, 1))  # The paths from which a forward pass starts.
        self.dealt[FIRST] = DEAL_ORDERS[:, None, None]
        if rules.max_hands > 1:
            self.dealt[PAIRS] = _EPSILON  # Pairs have rows of their own.

    def _sum_by_row(self, values: Array) -> Array:
        """Add up per-hand values into the chart's cells, so that all hard 16s, say, give one sum.

        `values` is indexed [hand in `self.nodes`, upcard - 1], and the result
        [chart row, upcard - 1].
        """
        cells = (self.row_of[:, None] * 10 + EACH_UPCARD).ravel()
        return np.bincount(cells, values.ravel(), 10 * len(self.rows)).reshape(-1, 10)

    def _evaluate(self, choice: Array) -> tuple[Array, Array]:
        """Do the evaluation step of policy iteration: find what each action gains on each hand.

        Args:
            choice: The current policy's action, indexed [hand in `self.nodes`, upcard - 1].

        Returns:
            Each action's gain over standing times how often the hand is reached, with a last axis
            for the action. Then how often each hand is reached. Both are indexed like `choice`.
        """
        everywhere = np.zeros(self.lattice.graph.legal.shape, np.uint8)
        everywhere[self.nodes] = choice
        play = backward_pass(self.lattice, everywhere, self.nodes)
        policy = np.where(np.arange(SPLIT) == choice[..., None], 1, _EPSILON)
        policy[FIRST, :, DOUBLE] = 1  # A double reaches only the rows of doubled hands.
        rows = np.broadcast_to(self.position[:, None], everywhere.shape)
        standing = ActionReturns(play.returns, 0 * everywhere)
        found = forward_pass(self.lattice, standing, self.dealt, policy, rows)
        gain, visits = np.zeros(self.legal.shape), np.zeros(choice.shape)
        at = self.position[found["node"]], found["up"]
        gain[*at, found["action"]], visits[at] = -found["shortfall"], found["visits"]
        first = Openings(self.house, self.lattice, play).first[..., :SPLIT]
        gain[FIRST] = self.dealt[FIRST] * (first - first[..., [STAND]]) * self.legal[FIRST]
        return gain, visits

    def improve(self, choice: Array) -> tuple[Array, Array, Array]:
        """Make one step of policy iteration: evaluate a policy, then pick each chart cell's action.

        Args:
            choice: The current policy's action, indexed [hand in `self.nodes`, upcard - 1].

        Returns:
            Three arrays. Whether hitting beats standing, indexed [chart row, upcard - 1]. What
            doubling and surrendering gain over the better of those two, indexed
            [chart row, upcard - 1, action]. The improved policy, shaped like `choice`.
        """
        gain, visits = self._evaluate(choice)
        by_hitting = self._sum_by_row(gain[..., HIT])
        may_hit = self._sum_by_row(self.legal[..., HIT]) > 0
        hits = np.where(by_hitting == 0, self.hits_by_default & may_hit, by_hitting > 0)
        fallback = (hits[self.row_of] & self.legal[..., HIT]).astype(np.uint8)
        gains = np.zeros((*hits.shape, len(ACTIONS)))
        choice, best_gain = fallback.copy(), np.zeros(fallback.shape)
        for action in (DOUBLE, SURRENDER):
            legal = self.legal[..., action]
            over = self._sum_by_row(legal * (gain[..., action] - fallback * gain[..., HIT]))
            gains[..., action] = over / np.maximum(self._sum_by_row(legal * visits), 1e-300)
            own = legal * gains[self.row_of, :, action]
            choice[own > best_gain], best_gain = action, np.maximum(own, best_gain)
        choice[FIRST] = fallback[FIRST]
        return hits, gains, choice


def basic_chart(rules: Rules, lattice: Lattice, best: ActionReturns) -> Chart:
    """Derive basic strategy: the best chart whose actions depend only on the total or the pair.

    Args:
        rules: The game.
        lattice: The graph of all player hands (nodes), with their probabilities in one shoe.
        best: The best action on each exact hand, from `backward_pass`. Policy iteration starts
            there.
    """
    iteration = _RowPolicyIteration(rules, lattice)
    choice = best.choice[iteration.nodes]
    choice[FIRST] = (best.returns[HIT] > best.returns[STAND])[FIRST, :, 0]
    for _ in range(_MAX_ITERATIONS):
        before, (hits, gains, choice) = choice, iteration.improve(choice)
        if (choice == before).all():
            break
    cells = {
        row: tuple(map(_cell_code, gains[index], hits[index].astype(int)))
        for index, row in enumerate(iteration.rows)
    }

    # With the totals' rows fixed, value each pair's actions when later hands follow those rows.
    actions = Chart(cells).strategy(rules).actions
    graph = lattice.graph
    choice = np.where(graph.legal > ONLY_STAND, actions[graph.situation, EACH_UPCARD], STAND)
    play = backward_pass(lattice, choice, np.flatnonzero(graph.origin != GUIDE))
    openings = Openings(iteration.house, lattice, play)
    first = openings.with_splits(openings.may_resplit)
    for card, pair in enumerate(PAIRS, 1):
        fallback = np.where(first[pair, :, HIT] > first[pair, :, STAND], HIT, STAND)
        gain = (first[pair] - first[pair, EACH_UPCARD, fallback, None]) * openings.legal[pair]
        cells[Row("pair", card)] = tuple(map(_cell_code, gain, fallback))
    return Chart(merge_rows(cells, rules))
