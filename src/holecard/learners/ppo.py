"""Proximal policy optimisation (Schulman et al., 2017) with action masks.

One pass over each batch, on full returns. The entropy bonus matters: without it the policy settles
before it has seen enough of the actions with a large variance. Like DQN it is scored greedily.
Given: the observation, which hand is to act, and each hand's reward.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from holecard.learners.mlp import ADAM, UPDATES, Weights, descend, falling, forward, new_weights
from holecard.learners.rollouts import BatchLearner
from holecard.support.compiled import Array

STEP_SIZE, ENTROPY, CLIP, VALUE_WEIGHT = 0.003, 0.1, 0.2, 0.5


@jax.jit
def _heads(weights: Weights, features: Any, legal: Any) -> tuple[Any, Any]:
    """Each action's log-probability, and the state's value."""
    outputs = forward(weights, features)
    return jax.nn.log_softmax(jnp.where(legal, outputs[:, :5], -1e9)), outputs[:, 5]


@jax.jit
def _update(
    weights: Weights, moments: Any, inputs: Any, batch: Any, step_size: float, bonus: float
) -> Any:
    def loss(weights: Weights, minibatch: Any) -> Any:
        state, action, old_chance, outcome = minibatch
        logs, value = _heads(weights, inputs[0][state], inputs[1][state])
        advantage = outcome - jax.lax.stop_gradient(value)
        ratio = jnp.exp((logs * jax.nn.one_hot(action, 5)).sum(axis=1)) / old_chance
        gain = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
        entropy = -(jnp.exp(logs) * logs).sum(axis=1)
        return jnp.mean(VALUE_WEIGHT * (outcome - value) ** 2 - gain - bonus * entropy)

    return descend(loss, weights, moments, batch, step_size)


class PPO(BatchLearner):
    """`exploration` sets a constant entropy bonus."""

    def build(self) -> None:
        self.weights = new_weights(self.features.shape[1], self.settings.hidden, 6, self.rng)
        self.moments = ADAM.init(self.weights)
        self.inputs = jnp.asarray(self.features), jnp.asarray(self.states.legal)

    def behaviour(self) -> Array:
        return np.exp(self.values())

    def improve(self, choices: Array) -> None:
        sample = choices.take(self.rng.permutation(len(choices))[: self.batch])
        fields = "state", "action", "chance", "outcome"
        batch = [sample[field].reshape(UPDATES, -1) for field in fields]
        step_size = self.settings.step_size or falling(STEP_SIZE, STEP_SIZE / 100, self.progress)
        if (bonus := self.settings.exploration) is None:
            bonus = falling(ENTROPY, ENTROPY / 10, self.progress)
        self.weights, self.moments = _update(
            self.weights, self.moments, self.inputs, batch, step_size, bonus
        )

    def values(self) -> Array:
        return np.asarray(_heads(self.weights, *self.inputs)[0])
