"""A player whose action values are linear in what is left in the shoe, and its rounds.

Its features are a constant and either one system's count or each card's excess per unseen deck.
"""

import math
from typing import NamedTuple

import numpy as np

from holecard.game.actions import SURRENDER
from holecard.game.cards import ACE, DECK
from holecard.game.chance import below
from holecard.game.count import (
    COUNTS,
    TRACKER,
    ZERO,
    System,
    current_count,
    new_watches,
    place_of,
    track,
)
from holecard.game.house import house_of, insurance_payoff
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.shoe import open_round
from holecard.game.situations import HAND, MASK
from holecard.game.table import act, begin, deal, new_tables
from holecard.learners.choices import LEGAL_COUNT, NTH_LEGAL, greedy, return_of, start_returns
from holecard.simulation.tally import add
from holecard.strategy.rows import TOTAL_ROW
from holecard.support.compiled import Array, Record, kernel

TOTALS = int(TOTAL_ROW.max()) + 1
STATES = 2 * TOTALS * 10
EDGE_STEP = 0.0025  # Without a system, the "count" is the expected edge in quarters of a point.


def states_for(rules: Rules) -> Array:
    """[situation, upcard - 1]: total and upcard. A pair's total tells which pair it is.

    A first choice made before the peek risks a natural, so it has states of its own.
    """
    before_peek = MASK[:, SURRENDER, None] & house_of(rules).peek_waits
    row = TOTAL_ROW[HAND, None] + TOTALS * before_peek
    return (row * 10 + np.arange(10)).astype(np.uint32)


class LinearPlayer(NamedTuple):
    weights: Array  # [state, action, feature]
    mean_square: Array  # [state, action] of the return
    insurance: Array  # [feature]
    edge: Array  # [feature]: the value of a round before the deal
    caution: Array  # [place in COUNTS]: what a unit of mean square costs, at that count's bet


def new_player(features: int) -> LinearPlayer:
    shapes = (STATES, 5, features), (STATES, 5), (features,), (features,), COUNTS.shape
    return LinearPlayer(*map(np.zeros, shapes))


class Evidence(NamedTuple):
    """Sums of z z' for z = (features, return): all that least squares needs. Lower triangles."""

    plays: Array  # [state, action, z, z]
    insurance: Array
    edge: Array
    faced: Array  # [state, legal actions]: how often
    sums: Array  # [place in COUNTS, 3]


def no_evidence(features: int) -> Evidence:
    square = features + 1, features + 1
    shapes = (STATES, 5, *square), square, square, (STATES, 32), (len(COUNTS), 3)
    return Evidence(*map(np.zeros, shapes))


_MIND = np.dtype(
    [(name, "f8", 12) for name in ("before", "now", "tried")]
    + [("q", "f8", 5), ("returns", "f8", MAX_HANDS), ("tracker", TRACKER)],
    align=True,
)
EXPLORE, WEIGH_EDGE, PLAY = range(3)


@kernel
def _look(table: Record, watch: Record, tracker: Record, features: Array) -> None:
    features[0] = 1.0
    if watch.counting:
        features[1] = current_count(watch, table) - ZERO
    else:
        track(tracker, table, features[1:])
        for card in range(10):
            features[1 + card] -= DECK[card]


@kernel
def _dot(weights: Array, features: Array) -> float:
    total = 0.0
    for feature in range(len(weights)):
        total += weights[feature] * features[feature]
    return total


@kernel
def _note(sums: Array, z: Array, result: float) -> None:
    z[len(sums) - 1] = result
    for row in range(len(sums)):
        for column in range(row + 1):
            sums[row, column] += z[row] * z[column]


@kernel
def _play(
    tables: Array,
    watches: Array,
    minds: Array,
    of: Array,
    player: LinearPlayer,
    mode: int,
    reach: Array,
    rounds: int,
    evidence: Evidence,
) -> None:
    table, watch, mind = tables[0], watches[0], minds[0]
    for _ in range(rounds):
        open_round(table.shoe)
        _look(table, watch, mind.tracker, mind.before)
        count = mind.before[1] if watch.counting else _dot(player.edge, mind.before) / EDGE_STEP
        place = place_of(math.floor(count))

        deal(table)
        side_bet, explored = 0.0, -1
        if table.upcard == ACE:
            _look(table, watch, mind.tracker, mind.now)
            insured = _dot(player.insurance, mind.now) > 0
            # Everyone sees at the end of the round whether insurance would have paid.
            side_bet = insured * insurance_payoff(table.dealer.hand)
            if mode == EXPLORE:
                _note(evidence.insurance, mind.now, insurance_payoff(table.dealer.hand))
        begin(table)
        while not table.over:
            state, legal = of[table.situation, table.upcard - 1], table.legal
            _look(table, watch, mind.tracker, mind.now)
            for action in range(5):
                if legal >> action & 1:
                    risk = player.caution[place] * player.mean_square[state, action]
                    mind.q[action] = _dot(player.weights[state, action], mind.now) - risk
            choice = greedy(mind.q, legal)
            if mode == WEIGH_EDGE:
                evidence.faced[state, legal] += 1
            elif mode == EXPLORE and explored < 0:  # Once a round, so the rest of it is greedy.
                near = 0
                for action in range(5):
                    gap = mind.q[choice] - mind.q[action]
                    near |= (gap <= reach[state, action] + reach[state, choice]) << action
                near &= legal
                if LEGAL_COUNT[near] > 1:
                    choice, explored = (
                        NTH_LEGAL[near, below(table.dice, LEGAL_COUNT[near])],
                        table.moved,
                    )
                    for feature in range(len(mind.now)):
                        mind.tried[feature] = mind.now[feature]
            act(table, choice)

        add(evidence.sums, place, table.reward + side_bet)
        if mode == WEIGH_EDGE:
            _note(evidence.edge, mind.before, table.reward + side_bet)
        if explored >= 0:
            start_returns(table, mind.returns)
            for index in range(table.moved - 1, explored - 1, -1):
                mind.returns[table.moves[index].spot] = return_of(table.moves[index], mind.returns)
            move = table.moves[explored]
            state = of[move.situation, table.upcard - 1]
            _note(evidence.plays[state, move.action], mind.tried, mind.returns[move.spot])


def play_linear(
    rules: Rules,
    system: System,
    player: LinearPlayer,
    seed: tuple[int, ...],
    rounds: int,
    mode: int = PLAY,
    reach: Array | None = None,
) -> Evidence:
    """`system` has no tags for a player who tracks every card. With EXPLORE, an action is tried
    if it is behind the best by no more than the two's `reach[state, action]`.
    """
    evidence, minds = no_evidence(len(player.edge)), np.zeros(1, _MIND)
    game = new_tables(rules, *seed), new_watches(system, rules), minds, states_for(rules)
    _play(*game, player, mode, player.mean_square if reach is None else reach, rounds, evidence)
    return evidence
