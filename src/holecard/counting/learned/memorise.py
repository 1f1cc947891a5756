"""A learner's values by count, boiled down to what a person can learn: a chart and indices."""

import numpy as np

from holecard.counting.indices.search import Looks, indices_of, ranked
from holecard.game.actions import HIT, STAND
from holecard.game.cards import ACE
from holecard.game.rules import Rules
from holecard.learners.states import hand_states
from holecard.strategy.counter import Indices, open_to_indices
from holecard.strategy.nearest import chart_of
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array

MOST_INDICES = 50
_LEAST = 1e-7  # Of the money staked on all decisions. An index that gains less is left out.


def memorise(
    rules: Rules, q: Array, faced: Array, stakes: Array, usual: int, most: int | None = MOST_INDICES
) -> tuple[Strategy, Indices]:
    """Indices come most valuable first.

    `q` is [look, place in COUNTS, action], minus infinity where illegal, and `faced` how often each
    look came up. `stakes` is the money bet at each count, and `usual` the commonest one's place.
    The last look is the offer of insurance.
    """
    hands = hand_states(rules, "count")
    strategy = chart_of(hands.greedy(q[: len(hands), usual]), rules).strategy(rules)
    weights = np.outer(faced / faced.sum(), stakes / stakes.sum())
    values = weights[..., None] * np.where(q > -np.inf, q, 0)
    insuring = (values[-1, :, HIT] - values[-1, :, STAND]) * bool(rules.deck[ACE - 1])
    is_open = np.flatnonzero(open_to_indices(strategy, rules)[hands.situation])
    upcard = hands.up[is_open] + 1
    looks = Looks(strategy, hands.situation[is_open], upcard, values[is_open], insuring)
    return strategy, indices_of(ranked(looks, _LEAST)[:most])
