"""Every index worth learning for a strategy, a game and a system, and what any index is worth."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.indices.search import gains_of, indices_of, ranked
from holecard.counting.indices.solved_counts import SolvedCounts, solved_counts
from holecard.game.count import System
from holecard.game.rules import Rules
from holecard.strategy.index_plays import Indices
from holecard.strategy.strategy import Strategy

LEAST = 4e-7  # Standard deviations a round. At a SCORE of 35 this gain adds 0.005 to it.


def _worths(solved: SolvedCounts, gains: Iterable[float]) -> Array:
    """The SCORE that each adds to those before it. A game that cannot be beaten has none."""
    win_rates = np.cumsum([solved.win_rate, *gains])
    return np.diff(1e6 * (np.maximum(win_rates, 0) / solved.sd) ** 2)


@lru_cache(maxsize=16)
def best_indices(strategy: Strategy, rules: Rules, system: System, spread: float = 12) -> Indices:
    """Best first, with their worths."""
    from scipy.optimize import isotonic_regression

    solved = solved_counts(strategy, rules, system, spread)
    found = ranked(solved.looks, LEAST * solved.sd)
    if not found:
        return Indices(spread=spread)
    # An index that adds more than the one before it does so thanks to that one, and they share.
    worths = isotonic_regression(_worths(solved, (each.gain for each in found)), increasing=False)
    return indices_of(found)._replace(worths=tuple(worths.x.tolist()), spread=spread)


def with_worths(
    indices: Indices, strategy: Strategy, rules: Rules, system: System, spread: float
) -> Indices:
    """Any indices, in their own order. One that does harm has a worth below 0."""
    solved = solved_counts(strategy, rules, system, spread)
    worths = _worths(solved, gains_of(solved.looks, indices))
    return indices._replace(worths=tuple(worths.tolist()), spread=spread)
