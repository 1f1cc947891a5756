"""Choosing among legal actions, for learners that are compiled."""

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard.game.actions import ACTIONS, MASKS
from holecard.game.rng import COUNTER_STEP, GENERATOR, random_bits, random_uniform

_ACTIONS, _HALF = len(ACTIONS), np.uint64(32)
_UNLESS_LEGAL = np.where(MASKS, 0.0, -np.inf)
LEGAL_COUNT = MASKS.sum(axis=1).astype(np.uint8)
NTH_LEGAL = np.argsort(-MASKS, axis=1, kind="stable").astype(np.uint8)


def new_dice(rng: np.random.Generator) -> Array:
    return rng.integers(2**64, size=1, dtype=np.uint64).view(GENERATOR)


def as_bits(legal: Array) -> Array:
    return np.packbits(legal, axis=1, bitorder="little").ravel()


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
    dice.counter += COUNTER_STEP
    random = random_bits(dice.counter)  # Half of it says whether to explore, and half what to try.
    at_random = np.int64(NTH_LEGAL[legal, (random >> _HALF) * LEGAL_COUNT[legal] >> _HALF])
    explores = np.uint32(random) < epsilon * 2.0**32
    return int(best + explores * (at_random - best))


@kernel
def _sample_each(dice: Array, policy: Array, rows: Array, actions: Array) -> None:
    for nth in range(len(rows)):
        point, reached, action = random_uniform(dice[0]), 0.0, 0
        for later in range(_ACTIONS - 1, 0, -1):  # As in `sample`, but of a known length.
            reached += policy[np.uint64(rows[nth]), later]
            action += point < reached
        actions[nth] = action


def sampled(dice: Array, policy: Array, rows: Array) -> Array:
    """For each of `rows`, an action drawn by that row of `policy`."""
    actions = np.empty(len(rows), np.int64)
    _sample_each(dice, policy, rows, actions)
    return actions


@kernel
def onward(worth: Array, following: Array, step: int) -> float:
    """As `Steps.onward`. `worth` ends in a 0, which is what no step is worth."""
    return float(worth[following[step, 0]] + worth[following[step, 1]])
