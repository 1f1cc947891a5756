"""Basic strategy, derived: the best single answer for all the hands of a row."""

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
from holecard.game.actions import ACTIONS, DOUBLE, HIT, MASKS, SPLIT, STAND, SURRENDER
from holecard.game.hands import TOTAL
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import EACH_UPCARD
from holecard.strategy.cells import Row, code_of, finest_rows, merge_rows
from holecard.strategy.chart import Chart

_TRICKLE = 1e-9  # Of hands through actions that the chart does not take, so every row has weight.


def _code(gain: Array, fallback: int) -> str:
    """The actions that beat the fallback, best first."""
    better = [action for action in (DOUBLE, SURRENDER, SPLIT) if gain[action] > 0]
    return code_of([*sorted(better, key=lambda action: -gain[action]), fallback])


class _Iteration:
    """Policy iteration on whole rows, without splits.

    A row's hit or stand is for when nothing else is offered, so first hands are followed there.
    """

    def __init__(self, rules: Rules, lattice: Lattice) -> None:
        graph, self.house = lattice.graph, house_of(rules)
        joint = {
            name: getattr(lattice, name)[..., :1].copy() for name in ("mass", "stand", "surrender")
        }
        self.lattice = lattice._replace(**joint)
        self.nodes = np.flatnonzero(graph.origin == UNSPLIT)  # The first hands come first.
        self.place = np.cumsum(graph.origin == UNSPLIT) - 1  # [node]: among those
        hand, doubled = graph.hand[self.nodes], graph.doubled[self.nodes]
        self.rows, self.line = finest_rows(hand, doubled, self.house.relevant_cards)
        self.legal = MASKS[graph.legal[self.nodes], :SPLIT] > 0
        self.in_doubt = np.zeros((len(self.rows), 1), bool)  # Where nothing tells, hit below 17.
        self.in_doubt[self.line] = (TOTAL[hand, None] < 17) & (doubled[:, None] == 0)
        self.dealt = np.zeros((OPENING.stop, 10, 1))
        self.dealt[FIRST] = DEAL_ORDERS[:, None, None]
        if rules.max_hands > 1:
            self.dealt[PAIRS] = _TRICKLE  # Pairs have rows of their own.

    def _by_row(self, values: Array) -> Array:
        cells = (self.line[:, None] * 10 + EACH_UPCARD).ravel()
        return np.bincount(cells, values.ravel(), 10 * len(self.rows)).reshape(-1, 10)

    def _evaluate(self, choice: Array) -> tuple[Array, Array]:
        """By node and upcard: each action's gain over standing, and the weight."""
        everywhere = np.zeros(self.lattice.graph.legal.shape, np.uint8)
        everywhere[self.nodes] = choice
        play = backward_pass(self.lattice, everywhere, self.nodes)
        policy = np.where(np.arange(SPLIT) == choice[..., None], 1, _TRICKLE)
        policy[FIRST, :, DOUBLE] = 1  # That leads only to rows of their own.
        rows = np.broadcast_to(self.place[:, None], everywhere.shape)
        standing = ActionReturns(play.returns, 0 * everywhere)
        found = forward_pass(self.lattice, standing, self.dealt, policy, rows)
        gain, met = np.zeros(self.legal.shape), np.zeros(choice.shape)
        at = self.place[found["node"]], found["up"]
        gain[*at, found["action"]], met[at] = -found["shortfall"], found["met"]
        first = Openings(self.house, self.lattice, play).first[..., :SPLIT]
        gain[FIRST] = self.dealt[FIRST] * (first - first[..., [STAND]]) * self.legal[FIRST]
        return gain, met

    def improve(self, choice: Array) -> tuple[Array, Array, Array]:
        """By row and upcard: whether to hit, and what each action gains over that. And the play."""
        gain, met = self._evaluate(choice)
        by_hitting = self._by_row(gain[..., HIT])
        may_hit = self._by_row(self.legal[..., HIT]) > 0
        hits = np.where(by_hitting == 0, self.in_doubt & may_hit, by_hitting > 0)
        fallback = (hits[self.line] & self.legal[..., HIT]).astype(np.uint8)
        gains = np.zeros((*hits.shape, len(ACTIONS)))
        choice, most = fallback.copy(), np.zeros(fallback.shape)
        for action in (DOUBLE, SURRENDER):
            legal = self.legal[..., action]
            over = self._by_row(legal * (gain[..., action] - fallback * gain[..., HIT]))
            gains[..., action] = over / np.maximum(self._by_row(legal * met), 1e-300)
            own = legal * gains[self.line, :, action]
            choice[own > most], most = action, np.maximum(own, most)
        choice[FIRST] = fallback[FIRST]
        return hits, gains, choice


def basic_chart(rules: Rules, lattice: Lattice, best: ActionReturns) -> Chart:
    iteration = _Iteration(rules, lattice)
    choice = best.choice[iteration.nodes]
    choice[FIRST] = (best.returns[HIT] > best.returns[STAND])[FIRST, :, 0]
    for _ in range(20):
        before, (hits, gains, choice) = choice, iteration.improve(choice)
        if (choice == before).all():
            break
    cells = {
        row: tuple(map(_code, gains[line], hits[line].astype(int)))
        for line, row in enumerate(iteration.rows)
    }

    actions = Chart(cells).strategy(rules).actions
    graph = lattice.graph
    choice = np.where(graph.legal > 1, actions[graph.situation, EACH_UPCARD], STAND)
    openings = Openings(
        iteration.house,
        lattice,
        backward_pass(lattice, choice, np.flatnonzero(graph.origin != GUIDE)),
    )
    first = openings.with_splits(openings.may_resplit)
    for card, pair in enumerate(PAIRS, 1):
        fallback = np.where(first[pair, :, HIT] > first[pair, :, STAND], HIT, STAND)
        gain = (first[pair] - first[pair, EACH_UPCARD, fallback, None]) * openings.legal[pair]
        cells[Row("pair", card)] = tuple(map(_code, gain, fallback))
    return Chart(merge_rows(cells, rules))
