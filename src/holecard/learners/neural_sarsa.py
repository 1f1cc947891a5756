"""Semi-gradient SARSA on a small network, after Pérez-Uribe and Sanchez, for any rules.

With `hidden=0` it is their network: one input for each state. With a hidden layer the input is
one-hot in each column of the observation, so states share what is learned.
Given: the state, what is legal, and each hand's reward.
"""

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS
from holecard.learners.interface import BatchLearner, Hidden, Seen, Steps, StepSize
from holecard.learners.network import Network, descend, forward, new_network
from holecard.learners.policies import as_bits, epsilon_greedy, greedy, new_dice, onward

# Step size and exploration fall linearly over the budget, from the first figure to the second.
STEP_SIZE, ONE_HOT_STEP_SIZE, EXPLORATION = (0.003, 0.00001), (0.02, 0.0001), (0.3, 0.02)


@kernel
def _act(
    network: Network, features: Array, legal: Array, dice: Array, epsilon: float, choices: Array
) -> None:
    """Each state in `choices` is replaced by its action."""
    for row, state in enumerate(choices):
        forward(network, features[state])
        best = greedy(network.output, legal[state])
        choices[row] = epsilon_greedy(dice[0], best, legal[state], epsilon)


@kernel
def _learn(
    network: Network,
    features: Array,
    steps: tuple[Array, ...],
    discount: float,
    step_size: float,
    worth: Array,
) -> None:
    seen, actions, rewards, following = steps
    for step in range(len(seen) - 1, -1, -1):
        target = rewards[step] + discount * onward(worth, following, step)
        forward(network, features[seen[step]])
        worth[step] = network.output[actions[step]]
        descend(network, features[seen[step]], actions[step], target, step_size)


@kernel
def _evaluate(network: Network, features: Array, values: Array) -> None:
    for state in range(len(features)):
        forward(network, features[state])
        for action in range(len(network.output)):
            values[state, action] = network.output[action]


class NeuralSarsa(BatchLearner):
    step_size: StepSize | None = None
    discount: Proportion = 1.0
    exploration: Proportion | None = None
    hidden: Hidden = 64

    default_rounds = 20_000_000

    def start(self) -> None:
        rows = self.states.rows.astype(np.int64)
        rows -= rows.min(axis=0)
        sizes = rows.max(axis=0) + 1
        features = rows + np.cumsum(sizes) - sizes if self.hidden else np.arange(len(rows))[:, None]
        self.features = np.ascontiguousarray(features, np.uint32)
        self.network = new_network(features.max() + 1, self.hidden, len(ACTIONS), self.rng)
        self.network.inner[:] /= np.sqrt(features.shape[1])
        self.legal, self.player_rng = as_bits(self.states.legal), new_dice(self.rng)

    def act(self, seen: Seen) -> Array:
        epsilon = self.falling(*EXPLORATION) if self.exploration is None else self.exploration
        choices = seen.state.copy()
        _act(self.network, self.features, self.legal, self.player_rng, epsilon, choices)
        return choices

    def learn(self, steps: Steps) -> None:
        step_size = self.step_size or self.falling(*STEP_SIZE if self.hidden else ONE_HOT_STEP_SIZE)
        arrays = steps.state, steps.action, steps.reward, steps.following
        worth = np.zeros(len(steps) + 1)
        _learn(self.network, self.features, arrays, self.discount, step_size, worth)

    def values(self, seen: Seen) -> Array:
        values = np.empty(seen.legal.shape)
        _evaluate(self.network, self.features[seen.state], values)
        return values
