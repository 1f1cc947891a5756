"""REINFORCE with a baseline (Sutton and Barto, section 13.4), on a table of softmax preferences.

Its strategy really is a probability for each action, and is scored as one.
Given: the state, what is legal, and each hand's reward.
"""

import math

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.validation import Proportion
from holecard.learners.interface import BatchLearner, Seen, Steps, StepSize
from holecard.learners.policies import new_dice, sampled

STATE = np.dtype(
    [
        ("policy", "f8", 5),
        ("preferences", "f8", 5),  # Minus infinity for an illegal action.
        ("baseline", "f8"),
        ("updates", "f8", 5),
    ]
)


@kernel
def reinforce(state: Record, action: int, outcome: float, step_size: float) -> None:
    advantage, highest, total = outcome - state.baseline, -math.inf, 0.0
    state.updates[action] += 1
    state.baseline += advantage * max(1 / state.updates.sum(), 1e-3)
    for other in range(5):
        state.preferences[other] += (
            step_size * advantage * ((other == action) - state.policy[other])
        )
        highest = max(highest, state.preferences[other])
    for other in range(5):
        if state.preferences[other] > -math.inf:
            state.policy[other] = math.exp(state.preferences[other] - highest)
            total += state.policy[other]
    for other in range(5):
        state.policy[other] /= total


@kernel
def _learn(memory: Array, seen: Array, actions: Array, returns: Array, step_size: float) -> None:
    for step in range(len(seen)):
        reinforce(memory[seen[step]], actions[step], returns[step], step_size)


def uniform_states(legal: Array) -> Array:
    states = np.zeros(len(legal), STATE)
    states["policy"] = legal / legal.sum(axis=1, keepdims=True)
    states["preferences"] = np.where(legal, 0.0, -np.inf)
    return states


class PolicyGradient(BatchLearner):
    step_size: StepSize = 0.04
    discount: Proportion = 1.0

    stochastic, default_rounds = True, 100_000_000

    def start(self) -> None:
        self.memory, self.player_rng = uniform_states(self.states.legal), new_dice(self.rng)

    def act(self, seen: Seen) -> Array:
        return sampled(self.player_rng, self.memory["policy"], seen.state)

    def learn(self, steps: Steps) -> None:
        _learn(self.memory, steps.state, steps.action, steps.returns(self.discount), self.step_size)

    def values(self, seen: Seen) -> Array:
        return self.memory["preferences"][seen.state]
