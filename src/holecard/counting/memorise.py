"""A learner's values by count, boiled down to what a person can learn: a chart and indices."""

from collections.abc import Iterator

import numpy as np

from holecard.game.actions import DOUBLE, HIT, SPLIT, STAND, SURRENDER
from holecard.game.cards import ACE
from holecard.game.count import COUNTS
from holecard.game.rules import Rules
from holecard.game.situations import HAND
from holecard.learners.states import hand_states
from holecard.strategy.counter import Index, Indices, open_to_indices
from holecard.strategy.nearest import chart_of
from holecard.strategy.rows import ROW, ROWS, TOTAL_ROW, Row
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array

MOST_INDICES = 50


def _questions(situation: int, usual: Array) -> Iterator[tuple[Row, int, list[int]]]:
    """What a player asks there: a row of the chart, an action, and its rivals."""
    total, legal = ROWS[TOTAL_ROW[HAND[situation]]], usual > -np.inf
    plain = [action for action in (STAND, HIT, DOUBLE) if legal[action]]
    asked = [(total, HIT, [STAND]), (total, DOUBLE, [STAND, HIT]), (total, SURRENDER, plain)]
    if legal[SPLIT]:
        asked.append((ROWS[ROW[situation]], SPLIT, plain))
        if usual[SPLIT] > usual[plain].max():  # Otherwise the total's index covers the pair.
            asked.append((ROWS[ROW[situation]], SURRENDER, [SPLIT]))
    return ((row, action, rivals) for row, action, rivals in asked if legal[action])


def _best_switch(gain: Array, usual: int) -> tuple[float, int]:
    """The most that leaving the usual play gains, and the place of the count where it flips."""
    from_here_up = np.cumsum(gain[::-1])[::-1]
    worth = np.where(np.arange(len(gain)) > usual, from_here_up, gain.sum() - from_here_up)
    return float(worth.max()), int(worth.argmax())


def memorise(
    rules: Rules, q: Array, faced: Array, stakes: Array, usual: int, most: int | None = MOST_INDICES
) -> tuple[Strategy, Indices]:
    """Indices come most valuable first.

    `q` is [look, place in COUNTS, action], minus infinity where illegal, and `faced` how often each
    look came up. `stakes` is the money bet at each count, and `usual` the commonest one's place.
    """
    hands = hand_states(rules, "count")
    strategy = chart_of(hands.greedy(q[: len(hands), usual]), rules).strategy(rules)
    is_open = open_to_indices(strategy, rules)[hands.situation]
    commonest_first = np.argsort(-faced[: len(hands)], kind="stable")
    gains: dict[tuple[Row, int, int], Array] = {}
    plays: dict[tuple[Row, int, int], tuple[int, int]] = {}  # The usual action, and the other.
    for look in commonest_first[is_open[commonest_first]].tolist():
        values = q[look]
        for row, action, rivals in _questions(hands.situation[look], values[usual]):
            key = row, int(hands.up[look]) + 1, action
            advantage = values[:, action] - values[:, rivals].max(axis=1)
            rival = rivals[values[usual, rivals].argmax()]
            plays.setdefault(key, (action, rival) if advantage[usual] > 0 else (rival, action))
            # A question only comes up if no action outside it is better.
            comes_up = values[:, [action, *rivals]].max(axis=1) == values.max(axis=1)
            departing = -advantage if plays[key][0] == action else advantage
            gains[key] = gains.get(key, 0) + faced[look] * stakes * departing * comes_up

    ranked = []
    for key, (habit, departure) in plays.items():
        worth, place = _best_switch(gains[key], usual)
        above, below = (departure, habit) if place > usual else (habit, departure)
        row, upcard, _ = key
        if worth > 1e-9 * np.abs(gains[key]).sum():
            ranked.append((worth, Index(row, upcard, int(COUNTS[place]), above, below)))
    worth, place = _best_switch(stakes * (q[-1, :, HIT] - q[-1, :, STAND]), -1)
    insurance = int(COUNTS[place]) if worth > 0 and rules.deck[ACE - 1] else None
    indices = Indices([index for _, index in sorted(ranked, reverse=True)[:most]], insurance)
    return strategy, indices
