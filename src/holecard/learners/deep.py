"""What DQN and PPO share: a JAX network, and the cycle of playing and then updating it.

The network is a multilayer perceptron on `Seen.features`. The learner plays with fixed weights
until it has a batch of new steps, takes `UPDATES` steps of Adam, and plays again.

Calling the network for each decision would take most of the time. So, unless the learner observes
the whole shoe, the outputs are cached for each state that occurs, and refreshed after each update.
"""

from abc import abstractmethod
from itertools import pairwise
from typing import Any, ClassVar, TypeAlias

import jax
import numpy as np
import optax

from holecard._util.compiled import Array
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS
from holecard.learners.interface import (
    BatchLearner,
    HiddenUnits,
    Seen,
    Steps,
    StepSize,
    every_state,
)
from holecard.learners.policies import kernel_generator, sample_actions
from holecard.learners.schedules import ByBudget

Weights: TypeAlias = list[tuple[Any, Any]]  # Each layer's matrix and bias.

UPDATES = 32  # The number of gradient steps after each batch.
_ADAM = optax.scale_by_adam()


@jax.jit
def perceptron(weights: Weights, inputs: Any) -> Any:
    """Compute the network's outputs. The hidden layers are ReLU, and the last layer is linear."""
    for matrix, bias in weights[:-1]:
        inputs = jax.nn.relu(inputs @ matrix + bias)
    matrix, bias = weights[-1]
    return inputs @ matrix + bias


def adam_epoch(loss: Any, weights: Weights, moments: Any, batch: Any, step_size: float) -> Any:
    """Cut a batch into `UPDATES` minibatches, and take one step of Adam on each.

    Args:
        loss: A function of the weights and a minibatch.
        weights: The weights to start from.
        moments: Adam's running moments.
        batch: Arrays with a row for each example.
        step_size: Adam's learning rate.

    Returns:
        The new weights and moments.
    """

    def step(carried: Any, minibatch: Any) -> Any:
        weights, moments = carried
        direction, moments = _ADAM.update(jax.grad(loss)(weights, minibatch), moments)
        return (jax.tree.map(lambda w, d: w - step_size * d, weights, direction), moments), None

    minibatches = [array.reshape(UPDATES, -1, *array.shape[1:]) for array in batch]
    return jax.lax.scan(step, (weights, moments), minibatches)[0]


class DeepLearner(BatchLearner):
    """The base class of DQN and PPO, which alternate between playing and training a network.

    The learner plays with fixed weights until it has a batch of new transitions, then updates.

    Attributes:
        step_size: A constant learning rate for Adam. By default the rate falls during the run.
        discount: The discount rate γ.
        hidden: The number of units in each of two hidden layers, or 0 for a linear network.
    """

    step_size: StepSize | None = None
    discount: Proportion = 1.0
    hidden: HiddenUnits = 64

    observes: ClassVar[tuple[str, ...]] = ("total", "composition", "count", "shoe")
    default_rounds = 60_000_000
    outputs: ClassVar[int] = len(ACTIONS)
    max_minibatch: ClassVar[int] = 1024
    reuse: ClassVar[ByBudget] = ByBudget(1, 1)  # How often each step is trained on, on average.

    @abstractmethod
    def behaviour_policy(self, outputs: Array, legal: Array) -> Array:
        """Turn the network's outputs into the probability of playing each action in training.

        `outputs`, the booleans `legal` and the result are all indexed [decision, action].
        """

    @abstractmethod
    def store(self, steps: Steps) -> None:
        """Keep newly played transitions in a buffer, from which `update` will train the network."""

    @abstractmethod
    def update(self) -> Any:
        """Train on `self.update_size` stored transitions. Return the weights and Adam's moments."""

    def start(self) -> None:
        """Create the network, with He initialisation, and a cache of its outputs for each state."""
        sizes = [self.states.features, *[self.hidden] * (2 if self.hidden else 0), self.outputs]
        self.weights: Weights = []
        for rows, columns in pairwise(sizes):
            matrix = self.rng.normal(0, np.sqrt(2 / rows), (rows, columns)).astype("f4")
            self.weights.append((matrix, np.zeros(columns, "f4")))
        matrix *= 0.01  # Shrink the last layer, so that every output starts near zero.
        self.moments, self.generator = _ADAM.init(self.weights), kernel_generator(self.rng)

        # A short run needs small minibatches, to get enough gradient steps.
        minibatch = int(np.clip(self.budget // 4000, 4, self.max_minibatch))
        self.steps_per_update, self.new_steps = UPDATES * minibatch, 0
        self.update_size = UPDATES * round(minibatch * self.reuse.of(self))

        self.uses_cache = self.states.shoe_width <= 1  # A whole shoe is never the same twice.
        self.all_states = every_state(self.states)
        self.cached_outputs = np.zeros(self.states.legal.shape, "f4")
        self.cached_policy = np.zeros(self.states.legal.shape)
        self.is_cached = np.zeros(len(self.states), bool)
        if not self.states.shoe_width:  # With a count, most states never occur.
            self._cache(self.all_states.state)

    def _forward(self, seen: Seen) -> Array:
        """Run the network on a batch of observations, and return its outputs, [decision, action].

        The batch is padded to a power of two, since JAX compiles anew for each shape of input.
        """
        features, rows = seen.features, len(seen.state)
        padded = np.pad(features, ((0, (1 << rows.bit_length()) - rows), (0, 0)))
        return np.asarray(perceptron(self.weights, padded))[:rows, : len(ACTIONS)]

    def observations_of(self, state: Array) -> Seen:
        """Rebuild the batch of observations that belongs to an array of state numbers.

        This is not valid for a learner that observes the composition of the shoe, because a state
        number does not record that.
        """
        return Seen(self.states, state, self.all_states.shoe[state])

    def _cache(self, state: Array) -> None:
        seen = self.observations_of(state)
        self.cached_outputs[state] = outputs = self._forward(seen)
        self.cached_policy[state] = self.behaviour_policy(outputs, seen.legal)
        self.is_cached[state] = True

    def values(self, seen: Seen) -> Array:
        """Return the network's output for each action at each decision in the batch `seen`."""
        if self.is_cached.take(seen.state).all():
            return self.cached_outputs.take(seen.state, axis=0)
        return self._forward(seen)

    def batch_size(self) -> int:
        """Return how many rounds to play to gather the transitions that the next update needs.

        A round is assumed to give about 1.5 transitions.
        """
        return 8 + (self.steps_per_update - self.new_steps) * 2 // 3

    def act(self, seen: Seen) -> Array:
        """Draw an action for each decision in `seen`, from the network's exploring policy."""
        if not self.uses_cache:
            policy = self.behaviour_policy(self._forward(seen), seen.legal)
            return sample_actions(self.generator, policy, np.arange(len(policy)))
        if not (is_cached := self.is_cached.take(seen.state)).all():
            self._cache(seen.state[~is_cached])
        return sample_actions(self.generator, self.cached_policy, seen.state)

    def learn(self, steps: Steps) -> None:
        """Store the steps, and update the network once there are enough new ones."""
        self.store(steps)
        self.new_steps += len(steps)
        if self.new_steps >= self.steps_per_update:
            (self.weights, self.moments), self.new_steps = self.update(), 0
            if self.uses_cache:
                self._cache(np.flatnonzero(self.is_cached))
