"""A learner's values by count, boiled down to what a person can learn: a chart and indices."""

from functools import partial

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.indices.search import Looks, indices_of, ranked
from holecard.counting.learned.evidence import Evidence
from holecard.game.actions import HIT, STAND
from holecard.game.hands import ACE
from holecard.game.rules import Rules
from holecard.learners.states import hand_states
from holecard.strategy.chart import chart_of
from holecard.strategy.index_plays import Indices, indexable_situations
from holecard.strategy.strategy import Strategy

MOST_INDICES = 75
_LEAST = 1e-7  # Of the money staked on all decisions. An index that gains less is left out.


def memorise(
    rules: Rules, q: Array, visits: Array, bets: Array, evidence: Evidence
) -> tuple[Strategy, Indices]:
    """The indices that the evidence supports, most valuable first, and a chart for the rest.

    `q` is [look, place in COUNTS, action], with 0 where illegal, and `visits` how often each look
    came up at each count. The last look is the offer of insurance.
    """
    hands = hand_states(rules, "count")
    faced, often = visits.sum(axis=1) + 1e-9, visits.sum(axis=0) + 1e-9
    # The chart has what is best when the count is not known, which also evens out noise.
    on_average = np.einsum("lc,lca->la", visits + often / often.sum(), q)[: len(hands)]
    strategy = chart_of(hands.greedy(on_average), rules).strategy(rules)
    stakes = often * bets
    weights = np.outer(faced / faced.sum(), stakes / stakes.sum())
    values = weights[..., None] * q
    insuring = (values[-1, :, HIT] - values[-1, :, STAND]) * bool(rules.deck[ACE - 1])
    is_open = np.flatnonzero(indexable_situations(strategy, rules)[hands.situation])
    upcard = hands.up[is_open] + 1
    looks = Looks(strategy, hands.situation[is_open], upcard, values[is_open], insuring)
    found = ranked(looks, _LEAST, partial(evidence.supports, stakes))
    return strategy, indices_of(found[:MOST_INDICES])
