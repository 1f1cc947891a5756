"""Strategies that need no solver and no learning."""

import numpy as np

from holecard.game.hands import SOFT, TOTAL
from holecard.game.situations import HAND
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array


def hitting_below(hard: int | Array, soft: int | Array) -> Strategy:
    """Hit below these totals (one for each upcard, or one for all) and stand otherwise."""
    hits = TOTAL[HAND, None] < np.where(SOFT[HAND, None], soft, hard)
    return Strategy.greedy(hits[..., None] * np.array([0, 1, 0, 0, 0]))


FIXED = {
    "mimic-the-dealer": lambda: hitting_below(17, 17),
    "never-bust": lambda: hitting_below(12, 17),
    "random": lambda: Strategy.weighted(np.ones(1)),
}
