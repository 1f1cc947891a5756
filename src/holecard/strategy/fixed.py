"""Strategies that need no solver and no learning."""

from collections.abc import Callable

import numpy as np

from holecard._util.compiled import Array
from holecard.game.hands import SOFT, TOTAL
from holecard.game.rules import Rules
from holecard.game.situations import HAND, USUAL, extent
from holecard.strategy.table import Strategy


def hitting_below(hard: int | Array, soft: int | Array) -> Strategy:
    """Hit below these totals (one for each upcard, or one for all) and stand otherwise."""
    hand = HAND[:USUAL, None]
    hits = TOTAL[hand] < np.where(SOFT[hand], soft, hard)
    return Strategy.greedy(hits[..., None] * np.array([0, 1, 0, 0, 0]))


FIXED: dict[str, Callable[[Rules], Strategy]] = {
    "mimic-the-dealer": lambda rules: hitting_below(17, 17),
    "never-bust": lambda rules: hitting_below(12, 17),
    "random": lambda rules: Strategy.weighted(np.ones((extent(rules), 1, 1))),
}
