"""Choosing among legal actions, and handing each choice the rewards that followed from it."""

import numpy as np

from holecard.game.actions import ACTIONS
from holecard.game.chance import uniform
from holecard.support.compiled import Array, Record, kernel

_ACTIONS = len(ACTIONS)
LEGAL_COUNT = np.array([legal.bit_count() for legal in range(32)], np.uint8)
NTH_LEGAL = np.array(
    [sorted(range(_ACTIONS), key=lambda action: ~legal >> action & 1) for legal in range(32)],
    np.uint8,
)


@kernel
def greedy(values: Array, legal: int) -> int:
    best, highest = 0, values[0]  # Standing is always legal.
    for action in range(1, _ACTIONS):
        better = (legal >> action & 1 != 0) & (values[action] > highest)
        best, highest = (action, values[action]) if better else (best, highest)
    return best


@kernel
def epsilon_greedy(dice: Record, best: int, legal: int, epsilon: float) -> int:
    point = uniform(dice)
    at_random = NTH_LEGAL[legal, int(uniform(dice) * LEGAL_COUNT[legal])]
    return int(at_random) if point < epsilon else best


@kernel
def start_returns(table: Record, returns: Array) -> None:
    """`returns[spot]` is what follows on that spot. Going back over the moves, it begins as the
    hand's reward.
    """
    for spot in range(table.held[0]):
        returns[spot] = table.spots[spot].reward


@kernel
def return_of(move: Record, returns: Array) -> float:
    """Each split hand is credited with its own result, and a split with both of theirs."""
    return float(returns[move.spot] + (returns[move.branch] if move.branch else 0.0))
