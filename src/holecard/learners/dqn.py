"""Deep Q-learning (Mnih et al., 2015) with action masks.

The loss is the squared error: a Huber loss would not estimate a mean, and rewards here are almost
all noise. A split's target is the sum of both hands' values.
Given: the observation, which hand is to act, and each hand's reward.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from holecard.learners.mlp import ADAM, UPDATES, Weights, descend, falling, forward, new_weights
from holecard.learners.rollouts import CHOICE, BatchLearner
from holecard.support.compiled import Array

STEP_SIZE, EXPLORATION, REPLAY = 0.002, 0.5, 1_000_000


@jax.jit
def _update(weights: Weights, moments: Any, features: Any, batch: Any, step_size: float) -> Any:
    def loss(weights: Weights, minibatch: Any) -> Any:
        state, action, target = minibatch
        q = (forward(weights, features[state]) * jax.nn.one_hot(action, 5)).sum(axis=1)
        return jnp.mean((q - target) ** 2)

    return descend(loss, weights, moments, batch, step_size)


class DQN(BatchLearner):
    def build(self) -> None:
        self.weights = new_weights(self.features.shape[1], self.settings.hidden, 5, self.rng)
        self.moments, self.inputs = ADAM.init(self.weights), jnp.asarray(self.features)
        self.replay, self.stored = np.zeros(REPLAY, CHOICE), 0
        self._evaluate()

    def _evaluate(self) -> None:
        """The network's values for every state: the target network until the next batch."""
        self.q = np.where(self.states.legal, forward(self.weights, self.inputs), -np.inf)

    def behaviour(self) -> Array:
        epsilon = EXPLORATION if self.settings.exploration is None else self.settings.exploration
        legal, greedy = self.states.legal, np.eye(5)[self.q.argmax(axis=1)]
        policy: Array = (1 - epsilon) * greedy + epsilon * legal / legal.sum(axis=1, keepdims=True)
        return policy

    def improve(self, choices: Array) -> None:
        self.replay.put(range(self.stored, self.stored + len(choices)), choices, mode="wrap")
        self.stored += len(choices)
        sample = self.replay.take(self.rng.integers(min(self.stored, REPLAY), size=self.batch))
        worth = np.append(self.q.max(axis=1), 0)  # No following state indexes the 0 at the end.
        onward = worth[sample["following"][:, 0]] + worth[sample["following"][:, 1]]
        target = (sample["reward"] + self.discount * onward).astype("f4")
        batch = [x.reshape(UPDATES, -1) for x in (sample["state"], sample["action"], target)]
        # A long stretch of small steps averages the noise of many replays' worth of rounds.
        step_size = self.settings.step_size or STEP_SIZE * falling(1, 0.1, self.progress) ** 3
        self.weights, self.moments = _update(
            self.weights, self.moments, self.inputs, batch, step_size
        )
        self._evaluate()

    def values(self) -> Array:
        return self.q
