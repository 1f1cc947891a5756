"""A linear player boiled down to what a person can learn: one chart and a short index table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from holecard.game.actions import DOUBLE, HIT, MASKS, SPLIT, STAND, SURRENDER
from holecard.game.count import COUNTS
from holecard.game.rules import Rules
from holecard.learners.linear import TOTALS, LinearPlayer, states_for
from holecard.strategy.counter import Index, Indices
from holecard.strategy.rows import ROWS, Row, total_of
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array

MOST_INDICES = 50
_PAIR_OF = {total_of(row): row for row in ROWS if row.kind == "pair"}


def strategy_at(player: LinearPlayer, rules: Rules, features: Array) -> Strategy:
    return Strategy.greedy((player.weights @ features)[states_for(rules)])


def _candidates(
    row: Row, upcard: int, q: Array, faced: Array, stakes: Array, usual: int
) -> Iterator[tuple[float, Index]]:
    """Each index that one cell could have, with its gain. `q` is [count, action]."""
    offered: Any = MASKS[faced > 0].any(axis=0)
    plain = [action for action in (STAND, HIT, DOUBLE) if offered[action]]
    questions = [(row, HIT, [STAND]), (row, DOUBLE, [STAND, HIT]), (row, SURRENDER, plain)]
    if offered[SPLIT]:
        questions.append((_PAIR_OF[row], SPLIT, plain))
        if q[usual, SPLIT] > q[usual, plain].max():  # Otherwise the total's index covers the pair.
            questions.append((_PAIR_OF[row], SURRENDER, [SPLIT]))
    for hand, action, others in questions:
        advantage = q[:, action] - q[:, others].max(axis=1)
        differs = (advantage > 0) != (advantage[usual] > 0)
        # A question only comes up if no action that is settled before it is better.
        earlier = [a for a in (SURRENDER, SPLIT, DOUBLE) if a != action and a not in others]
        outranked = np.zeros((len(q), 32), bool)
        for other in earlier:
            outranked |= (q[:, other] > q[:, [action, *others]].max(axis=1))[:, None] & (
                MASKS[:, other] > 0
            )
        asked = MASKS[:, action] * (MASKS[:, SPLIT] if hand.kind == "pair" else 1)
        gain = stakes * np.abs(advantage) * differs * (~outranked @ (faced * asked))
        above, below = gain[usual:].sum(), gain[:usual].sum()
        if max(above, below) <= 0:
            continue
        changes = np.flatnonzero(differs)
        edge = changes[changes > usual][0] if above > below else changes[changes < usual][-1] + 1
        other = others[int(q[usual, others].argmax())]
        high, low = (action, other) if advantage[edge] > 0 else (other, action)
        yield float(max(above, below)), Index(hand, upcard, int(COUNTS[edge]), high, low)


def memorise(
    player: LinearPlayer, rules: Rules, faced: Array, stakes: Array, usual: int
) -> tuple[Strategy, Indices]:
    """`stakes[place in COUNTS]` is the money bet at each count and `usual` the commonest count.

    Indices come most valuable first.
    """
    features = np.column_stack([np.ones(len(COUNTS)), COUNTS])
    q = np.einsum("saf,cf->sca", player.weights, features)
    q -= player.caution[:, None] * player.mean_square[:, None]
    best: dict[tuple[Row, int, int], tuple[float, Index]] = {}
    for state in np.flatnonzero(faced.any(axis=1)).tolist():
        row, upcard = ROWS[state // 10 % TOTALS], state % 10 + 1
        for gain, index in _candidates(row, upcard, q[state], faced[state], stakes, usual):
            key = index.row, upcard, index.question
            best[key] = max(best.get(key, (0.0, index)), (gain, index))
    plays = [index for _, index in sorted(best.values(), reverse=True)[:MOST_INDICES]]
    insures = COUNTS[features @ player.insurance > 0]
    rises = player.insurance[1] > 0 and len(insures)
    strategy = Strategy.greedy(q[:, usual][states_for(rules)])
    return strategy, Indices(plays, int(insures[0]) if rises else None)
