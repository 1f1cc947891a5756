"""Choosing among legal actions, and handing each choice the rewards that followed from it."""

import numpy as np

from holecard.game.actions import ACTIONS, MASKS
from holecard.game.chance import STEP, bits
from holecard.support.compiled import Array, Record, kernel

_ACTIONS, _HALF = len(ACTIONS), np.uint64(32)
_UNLESS_LEGAL = np.where(MASKS, 0.0, -np.inf)
LEGAL_COUNT = np.array([legal.bit_count() for legal in range(32)], np.uint8)
NTH_LEGAL = np.array(
    [sorted(range(_ACTIONS), key=lambda action: ~legal >> action & 1) for legal in range(32)],
    np.uint8,
)


@kernel
def greedy(values: Array, legal: int) -> int:
    """Written without a branch, since which actions are legal is a toss-up."""
    best, highest = 0, values[0]  # Standing is always legal.
    for action in range(1, _ACTIONS):
        value = values[action] + _UNLESS_LEGAL[legal, action]
        best, highest = max(best, action * (value > highest)), max(highest, value)
    return best


@kernel
def epsilon_greedy(dice: Record, best: int, legal: int, epsilon: float) -> int:
    dice.counter += STEP
    random = bits(dice.counter)  # Half of it says whether to explore, and half what to try.
    at_random = NTH_LEGAL[legal, (random >> _HALF) * LEGAL_COUNT[legal] >> _HALF]
    return int(at_random) if np.uint32(random) < epsilon * 2.0**32 else best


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
