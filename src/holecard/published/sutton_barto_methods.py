"""The Monte Carlo methods of Sutton and Barto's chapter 5. Tables are [total, upcard, soft]."""

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard.game.actions import HIT, STAND
from holecard.game.hands import BUST, NATURAL, NEXT, SIZE, SOFT, TOTAL, hand_of
from holecard.game.rng import random_below
from holecard.game.rules import read_rules
from holecard.game.situations import HAND
from holecard.game.table import act, begin, deal, new_tables

RULES = read_rules("gymnasium")
STATES = (22, 11, 2)
STANDS_FROM = 20  # The policy of figures 5.1 and 5.3.
OFF_POLICY_HAND, OFF_POLICY_UPCARD = hand_of([1, 2]), 2

# One hand for each total, hard and soft. A natural is no state to learn about.
_playable = np.flatnonzero((SIZE[:BUST] >= 2) & (np.arange(BUST) != NATURAL))
STARTS = _playable[np.unique((2 * TOTAL + SOFT)[_playable], return_index=True)[1]]


@kernel
def _start_from(table: Record, hand: int, upcard: int) -> None:
    """With an infinite deck the cards that were dealt can simply be swapped for others."""
    deal(table)
    table.spots[0].hand, table.upcard = hand, upcard
    table.dealer.hand = NEXT[upcard, table.dealer.cards[1]]
    begin(table)


@kernel
def _target_policy(table: Record) -> int:
    return STAND if TOTAL[HAND[table.situation]] >= STANDS_FROM else HIT


@kernel
def _average_in(table: Record, q: Array, visits: Array) -> None:
    """No state comes twice in a round, so every visit is a first visit."""
    for index in range(table.moved):
        move = table.moves[index]
        hand = HAND[move.situation]
        pair = TOTAL[hand], table.upcard, np.int64(SOFT[hand]), move.action
        visits[pair] += 1
        q[pair] += (table.reward - q[pair]) / visits[pair]


@kernel
def _predict(tables: Array, rounds: int, q: Array, visits: Array) -> None:
    table = tables[0]
    for _ in range(rounds):
        deal(table)
        begin(table)
        while not table.over:
            act(table, _target_policy(table))
        _average_in(table, q, visits)


def prediction(rounds: int, seed: int) -> Array:
    """First-visit Monte Carlo prediction (section 5.1). A state never met is worth 0."""
    q, visits = np.zeros((2, *STATES, 2))
    _predict(new_tables(RULES, seed), rounds, q, visits)
    return q.sum(axis=-1)


@kernel
def _control(tables: Array, rounds: int, q: Array, visits: Array) -> None:
    table = tables[0]
    for _ in range(rounds):
        _start_from(
            table,
            STARTS[random_below(table.player_rng, len(STARTS))],
            1 + random_below(table.player_rng, 10),
        )
        act(table, random_below(table.player_rng, 2))
        while not table.over:
            hand = HAND[table.situation]
            values = q[TOTAL[hand], table.upcard, np.int64(SOFT[hand])]
            act(table, int(values[HIT] > values[STAND]))
        _average_in(table, q, visits)


def exploring_starts(rounds: int, seed: int) -> Array:
    """Monte Carlo control with exploring starts (section 5.3): action values."""
    q, visits = np.zeros((2, *STATES, 2))
    _control(new_tables(RULES, seed), rounds, q, visits)
    return q


@kernel
def _follow_a_coin(tables: Array, ratios: Array, returns: Array) -> None:
    table = tables[0]
    for episode in range(len(ratios)):
        _start_from(table, OFF_POLICY_HAND, OFF_POLICY_UPCARD)
        while not table.over:
            action = random_below(table.player_rng, 2)
            ratios[episode] *= 2 * (action == _target_policy(table))
            act(table, action)
        returns[episode] = table.reward


def importance_sampling(rounds: int, seed: int) -> Array:
    """The ordinary and the weighted estimate (section 5.5) after each round."""
    ratios, returns = np.ones(rounds), np.zeros(rounds)
    _follow_a_coin(new_tables(RULES, seed), ratios, returns)
    weights = np.array([np.arange(1, rounds + 1), np.maximum(np.cumsum(ratios), 1e-300)])
    return np.cumsum(ratios * returns) / weights
