"""Semi-gradient SARSA (Sutton and Barto, section 10.1) with a small neural network.

A network with weights w approximates the action values, q(s, a, w). The learner plays ε-greedily,
and after each step takes one step of gradient descent towards SARSA's target:

    w ← w + α [R + γ q(S', A', w) − q(S, A, w)] ∇q(S, A, w)

It is called semi-gradient because the target also depends on w, but is treated as a constant.

With `hidden=0` this is the network of Pérez-Uribe and Sanchez (1998): it has one input for each
state, and so is a table. With a hidden layer the input is one-hot in each column of the
observation, so that states with the same total or the same upcard share what is learned.

The learner is model-free: it gets the state, the legal actions and each hand's reward.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS
from holecard.learners.interface import BatchLearner, HiddenUnits, Seen, Steps, StepSize
from holecard.learners.policies import (
    epsilon_greedy,
    greedy,
    kernel_generator,
    legal_masks,
    next_state_value,
)
from holecard.learners.schedules import ByBudget

# The default schedules fall linearly over the budget, from the first value to the second.
STEP_SIZE = ByBudget(0.015, 0.003), 0.00001
LINEAR_STEP_SIZE = ByBudget(0.02, 0.02), 0.0001  # For a network without a hidden layer.
EXPLORATION = 0.3, 0.02


class Network(NamedTuple):
    """A network with binary inputs, at most one hidden ReLU layer, and an output for each action.

    An input vector is mostly zeros, so it is given as the indices of its ones: its active features.

    Attributes:
        direct: [feature, action]: the weights of a network without a hidden layer, or no rows.
        inner: [feature, hidden unit]: the weights into the hidden layer.
        outer: [action, hidden unit]: the weights out of the hidden layer.
        hidden: The hidden units' inputs in the last forward pass.
        output: The outputs of the last forward pass.
    """

    direct: Array
    inner: Array
    outer: Array
    hidden: Array
    output: Array


def new_network(features: int, hidden: int, actions: int, rng: np.random.Generator) -> Network:
    """Create a network with `features` inputs, `hidden` hidden units and `actions` outputs.

    The weights into the hidden layer are random and the rest are 0, so every output starts at 0.
    """
    return Network(
        np.zeros((0 if hidden else features, actions)),
        rng.normal(0, 0.5, (features, hidden)),
        np.zeros((actions, hidden)),
        np.zeros(hidden),
        np.zeros(actions),
    )


@kernel
def forward_pass(network: Network, features: Array) -> None:
    """Compute `network.output` for one input, given as the indices of its active `features`."""
    hidden, output = network.hidden, network.output
    for unit in range(len(hidden)):
        hidden[unit] = 0.0
    for feature in features:
        for unit in range(len(hidden)):
            hidden[unit] += network.inner[feature, unit]
    for action in range(len(output)):
        total = 0.0
        for unit in range(len(hidden)):
            total += network.outer[action, unit] * max(hidden[unit], 0.0)
        if len(network.direct):
            for feature in features:
                total += network.direct[feature, action]
        output[action] = total


@kernel
def backpropagate(
    network: Network, features: Array, action: int, target: float, step_size: float
) -> None:
    """Move the network's output for `action` towards `target`, by a step of gradient descent.

    The loss is the squared error. Call `forward_pass` on the same input first, since its
    activations are reused. `features` is that binary input, given as the indices of its ones.
    """
    hidden, change = network.hidden, step_size * (target - network.output[action])
    for feature in features:
        if len(network.direct):
            network.direct[feature, action] += change
        for unit in range(len(hidden)):
            network.inner[feature, unit] += (
                change * network.outer[action, unit] * (hidden[unit] > 0)
            )
    for unit in range(len(hidden)):
        network.outer[action, unit] += change * max(hidden[unit], 0.0)


@kernel
def _act(
    network: Network, features: Array, legal: Array, generator: Array, epsilon: float, rows: Array
) -> None:
    """Choose an ε-greedy action for each of a batch of states, by the network's action values.

    Args:
        network: The action-value network.
        features: [state]: the state's binary input to the network, as the indices of its ones.
        legal: [state]: the legal actions, as a bit mask.
        generator: An array that holds one random number generator.
        epsilon: The probability of a random action.
        rows: The state numbers on entry. Each is overwritten with the action chosen for it.
    """
    for row, state in enumerate(rows):
        forward_pass(network, features[state])
        best = greedy(network.output, legal[state])
        rows[row] = epsilon_greedy(generator[0], best, legal[state], epsilon)


@kernel
def _learn(
    network: Network,
    features: Array,
    steps: tuple[Array, ...],
    discount: float,
    step_size: float,
    q_taken: Array,
) -> None:
    """Apply the semi-gradient SARSA update to each transition of a batch, from last to first.

    Args:
        network: The action-value network, which is updated in place.
        features: [state]: the state's binary input to the network, as the indices of its ones.
        steps: Arrays of each step's state, action, reward, and the rows of its two successors (-1
            for none).
        discount: The discount rate γ.
        step_size: The learning rate α.
        q_taken: Zeros, one for each step and one extra. It receives the value of each step's
            action, from which the step before it bootstraps.
    """
    states, actions, rewards, following = steps
    for step in range(len(states) - 1, -1, -1):
        target = rewards[step] + discount * next_state_value(q_taken, following, step)
        forward_pass(network, features[states[step]])
        q_taken[step] = network.output[actions[step]]
        backpropagate(network, features[states[step]], actions[step], target, step_size)


@kernel
def _evaluate(network: Network, features: Array, values: Array) -> None:
    for state in range(len(features)):
        forward_pass(network, features[state])
        for action in range(len(network.output)):
            values[state, action] = network.output[action]


class NeuralSarsa(BatchLearner):
    """A learner that trains a small action-value network by semi-gradient SARSA.

    Attributes:
        step_size: A constant learning rate α. By default it falls linearly during the run.
        discount: The discount rate γ.
        exploration: A constant ε for ε-greedy play. By default it falls linearly during the run.
        hidden: The number of hidden units, or 0 for one weight for each state and action.
    """

    step_size: StepSize | None = None
    discount: Proportion = 1.0
    exploration: Proportion | None = None
    hidden: HiddenUnits = 64

    default_rounds = 20_000_000

    def start(self) -> None:
        """Encode each state as a sparse binary input for the network, and create the network."""
        rows = self.states.rows.astype(np.int64)
        rows -= rows.min(axis=0)
        sizes = rows.max(axis=0) + 1
        features = rows + np.cumsum(sizes) - sizes if self.hidden else np.arange(len(rows))[:, None]
        self.features = np.ascontiguousarray(features, np.uint32)
        self.network = new_network(features.max() + 1, self.hidden, len(ACTIONS), self.rng)
        self.network.inner[:] /= np.sqrt(features.shape[1])
        self.legal, self.generator = legal_masks(self.states.legal), kernel_generator(self.rng)

    def act(self, seen: Seen) -> Array:
        """Choose an action for each decision in `seen`, ε-greedily by the network's values."""
        epsilon = self.falling(*EXPLORATION) if self.exploration is None else self.exploration
        actions = seen.state.copy()
        _act(self.network, self.features, self.legal, self.generator, epsilon, actions)
        return actions

    def learn(self, steps: Steps) -> None:
        """Update the network by one SARSA gradient step for each transition in the batch."""
        first, last = STEP_SIZE if self.hidden else LINEAR_STEP_SIZE
        step_size = self.step_size or self.falling(first.of(self), last)
        arrays = steps.state, steps.action, steps.reward, steps.following
        q_taken = np.zeros(len(steps) + 1)
        _learn(self.network, self.features, arrays, self.discount, step_size, q_taken)

    def values(self, seen: Seen) -> Array:
        """Return the network's estimate of each action's value, at each decision in `seen`."""
        values = np.empty(seen.legal.shape)
        _evaluate(self.network, self.features[seen.state], values)
        return values
