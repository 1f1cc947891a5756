"""Every index worth learning for a strategy, a game and a system, with its worth."""

from functools import lru_cache

import numpy as np

from holecard.counting.index_search import indices_of, ranked
from holecard.counting.solved_counts import solved_counts
from holecard.game.count import System
from holecard.game.rules import Rules
from holecard.strategy.counter import Indices
from holecard.strategy.table import Strategy

LEAST = 4e-7  # Standard deviations a round. At a SCORE of 35 this gain adds 0.005 to it.


@lru_cache(maxsize=16)
def best_indices(strategy: Strategy, rules: Rules, system: System, spread: float = 12) -> Indices:
    """Best first. A worth is the SCORE that an index adds to the chart and those before it, so it
    is 0 in a game that these bets cannot beat.
    """
    from scipy.optimize import isotonic_regression

    solved = solved_counts(strategy, rules, system, spread)
    found = ranked(solved.looks, LEAST * solved.sd)
    if not found:
        return Indices()
    win_rates = np.cumsum([solved.win_rate, *(each.gain for each in found)])
    scores = 1e6 * (np.maximum(win_rates, 0) / solved.sd) ** 2
    # An index that adds more than the one before it does so thanks to that one, and they share.
    worths = isotonic_regression(np.diff(scores), increasing=False).x
    return indices_of(found)._replace(worths=tuple(worths.tolist()))
