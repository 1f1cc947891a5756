"""The network and optimiser that DQN and PPO share."""

from itertools import pairwise
from typing import Any, TypeAlias

import jax
import numpy as np
import optax

Weights: TypeAlias = list[tuple[Any, Any]]

HIDDEN = 64
UPDATES = 32  # Gradient steps after each batch.
ADAM = optax.scale_by_adam()


def new_weights(inputs: int, hidden: int | None, outputs: int, rng: np.random.Generator) -> Weights:
    """Two hidden layers, or none for `hidden=0`. Every output starts near zero."""
    sizes = [inputs, *[HIDDEN if hidden is None else hidden] * 2 * (hidden != 0), outputs]
    weights = [
        (rng.normal(0, np.sqrt(2 / rows), (rows, columns)).astype("f4"), np.zeros(columns, "f4"))
        for rows, columns in pairwise(sizes)
    ]
    weights[-1][0][:] *= 0.01
    return weights


@jax.jit
def forward(weights: Weights, inputs: Any) -> Any:
    for matrix, bias in weights[:-1]:
        inputs = jax.nn.relu(inputs @ matrix + bias)
    return inputs @ weights[-1][0] + weights[-1][1]


def descend(loss: Any, weights: Weights, moments: Any, minibatches: Any, step_size: float) -> Any:
    """One Adam step on `loss(weights, minibatch)` for each minibatch."""

    def step(carried: Any, minibatch: Any) -> Any:
        weights, moments = carried
        direction, moments = ADAM.update(jax.grad(loss)(weights, minibatch), moments)
        return (jax.tree.map(lambda w, d: w - step_size * d, weights, direction), moments), None

    return jax.lax.scan(step, (weights, moments), minibatches)[0]


def falling(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress
