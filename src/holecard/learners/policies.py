"""Action selection for the built-in learners: greedy, ε-greedy, and sampling from a policy table.

The compiled functions run once for every decision, so they avoid branches, which a processor cannot
predict here. They take the legal actions as a bit mask, in which bit `a` stands for action `a`.
"""

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard.game.actions import ACTIONS, MASKS
from holecard.game.rng import COUNTER_STEP, GENERATOR, random_bits, random_uniform

_ACTIONS, _HALF_WORD = len(ACTIONS), np.uint64(32)
_PENALTY = np.where(MASKS, 0.0, -np.inf)  # [mask, action]: rules out the illegal actions
LEGAL_COUNT = MASKS.sum(axis=1).astype(np.uint8)  # [mask]: the number of legal actions
_NTH_LEGAL = np.argsort(-MASKS, axis=1, kind="stable").astype(np.uint8)  # [mask, n]: an action


def kernel_generator(rng: np.random.Generator) -> Array:
    """Return a random number generator for Numba-compiled functions to use, seeded from `rng`.

    The generator is an array of one record, which holds its state.
    """
    return rng.integers(2**64, size=1, dtype=np.uint64).view(GENERATOR)


def legal_masks(legal: Array) -> Array:
    """Pack the booleans `legal[state, action]` into one bit mask for each state."""
    return np.packbits(legal, axis=1, bitorder="little").ravel()


def mask_illegal(values: Array, legal: Array) -> Array:
    """Replace with minus infinity each value for which the boolean in `legal` is false."""
    return np.where(legal, values, -np.inf)


def epsilon_greedy_policy(values: Array, legal: Array, epsilon: float) -> Array:
    """Return the ε-greedy probabilities for `values[state, action]` and `legal[state, action]`."""
    best = np.eye(_ACTIONS)[mask_illegal(values, legal).argmax(axis=1)]
    return (1 - epsilon) * best + epsilon * legal / legal.sum(axis=1, keepdims=True)


@kernel
def greedy(values: Array, legal: int) -> int:
    """Return the legal action of highest value. A tie goes to the lowest-numbered action.

    `values` has an entry for each action. Bit `a` of `legal` is set if action `a` is legal.
    """
    best, highest = 0, values[0]  # Standing is always legal.
    for action in range(1, _ACTIONS):
        value = values[action] + _PENALTY[legal, action]
        best, highest = max(best, action * (value > highest)), max(highest, value)
    return best


@kernel
def epsilon_greedy(generator: Record, best: int, legal: int, epsilon: float) -> int:
    """Return a uniformly random legal action with probability `epsilon`, and otherwise `best`.

    `best` is the greedy action. Bit `a` of `legal` is set if action `a` is legal.
    """
    generator.counter += COUNTER_STEP
    # The low 32 bits decide whether to explore, and the high 32 bits choose the action.
    random = random_bits(generator.counter)
    nth = (random >> _HALF_WORD) * LEGAL_COUNT[legal] >> _HALF_WORD
    random_action = np.int64(_NTH_LEGAL[legal, nth])
    explores = np.uint32(random) < epsilon * 2.0**32
    return int(best + explores * (random_action - best))


@kernel
def _sample_actions(generator: Array, policy: Array, states: Array, actions: Array) -> None:
    for nth in range(len(states)):
        point, cumulative, action = random_uniform(generator[0]), 0.0, 0
        for candidate in range(_ACTIONS - 1, 0, -1):  # A constant length lets the loop unroll.
            cumulative += policy[np.uint64(states[nth]), candidate]
            action += point < cumulative
        actions[nth] = action


def sample_actions(generator: Array, policy: Array, states: Array) -> Array:
    """Draw an action for each of `states`, with the probabilities `policy[state, action]`."""
    actions = np.empty(len(states), np.int64)
    _sample_actions(generator, policy, states, actions)
    return actions


@kernel
def next_state_value(values: Array, following: Array, step: int) -> float:
    """Return the value of what followed one transition, for use in a bootstrapped target.

    That is the next step's value, the sum over both hands after a split, or 0 if the hand ended.

    Args:
        values: The value of each step in the batch, and then an extra 0 for the index -1 to read.
        following: [step, 2]: the rows of each step's successors, with -1 for none.
        step: The row of the step.
    """
    return float(values[following[step, 0]] + values[following[step, 1]])
