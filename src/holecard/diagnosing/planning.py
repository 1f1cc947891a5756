"""Planning on an agent's own experience, to find how good a policy that experience allows.

Value iteration on the recorded transition counts gives the certainty-equivalent policy: the best
one if the observed frequencies were the true probabilities. It knows nothing else of the game.
"""

from collections import Counter
from collections.abc import Container, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.agents.homemade import HomeMade
from holecard.agents.state_space import StateSpace
from holecard.checking.transitions import Key, Transition, key_of
from holecard.exact.score import Mistake, Score, score_strategy
from holecard.exact.solution import solution_of
from holecard.game.actions import ACTIONS, DOUBLE, HIT, SPLIT

LOW_EPSILON = 0.035  # Of ε-greedy exploration: clearly below 0.05, the least that is usual.
_SWEEPS = 60  # More than the steps of any likely round, splits included.
_FEWEST_VISITS = 20  # With fewer, an action may go untried by chance.


class Untried(NamedTuple):
    """A mistake of the planned policy in a state where the best action was hardly ever tried.

    Attributes:
        mistake: The mistake and its exact cost.
        visits: How often the agent was in the state.
        tries: How often it took the best action there.
    """

    mistake: Mistake
    visits: int
    tries: int


def value_iteration(
    steps: Mapping[Transition, int], states: Mapping[Key, int], first_only: Container[int] = ()
) -> tuple[Array, Array]:
    """Find the optimal action values of the game that some transition counts describe.

    Args:
        steps: How often each (state, action, reward, next state, ended) occurred. An action is its
            number in holecard.
        states: The row of each state, for all the states of `steps`.
        first_only: Actions that cannot follow a hit, even if the next state's counts have them.

    Returns:
        The values, which are minus infinity for an untried action, and the number of tries. Both
        are indexed [state, action].
    """
    shape = len(states) + 1, len(ACTIONS)  # The last row is the end of a round.
    state = np.array([states[step[0]] for step in steps], int)
    action = np.array([step[1] for step in steps], int)
    reward = np.array([step[2] for step in steps])
    following = np.array([states.get(step[3], -1) for step in steps], int)
    pair = state * len(ACTIONS) + action
    counts = np.array([*steps.values()])

    def summed(weights: Array) -> Array:
        return np.bincount(pair, counts * weights, shape[0] * shape[1]).reshape(shape)

    tries = summed(np.ones(len(counts)))
    may_follow_hit = np.array([one not in first_only for one in range(len(ACTIONS))])
    q = np.zeros(shape)
    for _ in range(_SWEEPS):
        best = np.nan_to_num(q.max(axis=1), neginf=0)
        after_hit = np.nan_to_num(q[:, may_follow_hit].max(axis=1), neginf=0)
        targets = reward + np.where(action == HIT, after_hit[following], best[following])
        q = np.where(tries > 0, summed(targets) / tries.clip(1), -np.inf)
    return q, tries.astype(int)


def plan_on(steps: Mapping[Transition, int], space: StateSpace) -> tuple[Score, list[Untried]]:
    """Find a policy by value iteration on a training's transition counts, and score it exactly.

    The policy plays the best legal action that was tried, and stands in a state that never came up.

    Args:
        steps: The counts, with the environment's own observations, actions and rewards.
        space: Every state of that environment.

    Returns:
        The score, and its mistakes whose best action was hardly ever tried, costliest first.
    """
    home = space.base if isinstance(space.base, HomeMade) else None
    names = home.layout.action_names if home else dict(enumerate(ACTIONS))
    numbers = {key_of(own): ACTIONS.index(name) for own, name in names.items()}

    @cache
    def state_of(key: Key) -> Key:
        """Leave out the parts of a home-made observation that do not matter, such as a bankroll."""
        parts = home.parts(key) if home and not space.wrappers else {}
        return tuple(sorted(parts.items())) or key

    merged: Counter[Transition] = Counter()
    for (key, action, reward, next_key, ended), count in steps.items():
        state, following = state_of(key), None if ended else state_of(next_key)
        # An illegal action that is ignored would seem a way to put off a loss for ever.
        if action in numbers and key is not None and state != following:
            merged[state, numbers[action], reward, following, ended] += count
    asked = [state_of(key_of(observation)) for observation in space.observations]
    every = dict.fromkeys([*asked, *(step[0] for step in merged)])
    states = {state: row for row, state in enumerate(every)}
    # A home-made observation seldom says whether the hand may still double or surrender.
    first_only = range(DOUBLE, SPLIT) if home and not space.rules.double_after_hit else ()
    q, tries = value_iteration(merged, states, first_only)

    rows, actions = [states[state] for state in asked], space.masks.shape[1]
    q, tries = q[rows, :actions], tries[rows]
    chosen = np.where(space.masks, q, -np.inf).argmax(axis=1)
    score = score_strategy(space.strategy(np.eye(actions)[chosen]), solution_of(space.rules))
    untried = []
    for mistake in score.mistakes:
        at = space.state_of[mistake.decision]
        visits, taken = int(tries[at].sum()), int(tries[at, ACTIONS.index(mistake.best)])
        is_rare = taken < visits * LOW_EPSILON / space.masks[at].sum()
        if at >= 0 and visits >= _FEWEST_VISITS and is_rare:
            untried.append(Untried(mistake, visits, taken))
    return score, untried
