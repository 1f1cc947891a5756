"""What DQN and PPO share: a network on the features, improved after each batch of choices."""

from abc import abstractmethod
from itertools import pairwise
from typing import Any, ClassVar, TypeAlias

import jax
import numpy as np
import optax

from holecard._util.compiled import Array
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS
from holecard.learners.interface import BatchLearner, Hidden, Seen, Steps, StepSize, every_state
from holecard.learners.policies import new_dice, sampled

Weights: TypeAlias = list[tuple[Any, Any]]

UPDATES = 32  # Gradient steps after each batch.
ADAM = optax.scale_by_adam()


@jax.jit
def forward(weights: Weights, inputs: Any) -> Any:
    for matrix, bias in weights[:-1]:
        inputs = jax.nn.relu(inputs @ matrix + bias)
    matrix, bias = weights[-1]
    return inputs @ matrix + bias


def descend(loss: Any, weights: Weights, moments: Any, batch: Any, step_size: float) -> Any:
    """One Adam step on `loss(weights, minibatch)` for each of the batch's UPDATES parts."""

    def step(carried: Any, minibatch: Any) -> Any:
        weights, moments = carried
        direction, moments = ADAM.update(jax.grad(loss)(weights, minibatch), moments)
        return (jax.tree.map(lambda w, d: w - step_size * d, weights, direction), moments), None

    minibatches = [array.reshape(UPDATES, -1, *array.shape[1:]) for array in batch]
    return jax.lax.scan(step, (weights, moments), minibatches)[0]


class Deep(BatchLearner):
    step_size: StepSize | None = None
    discount: Proportion = 1.0
    hidden: Hidden = 64  # Units in each of two layers; 0 is no layer.

    observes: ClassVar[tuple[str, ...]] = ("total", "composition", "count", "shoe")
    default_rounds = 60_000_000
    outputs: ClassVar[int] = len(ACTIONS)
    minibatch: ClassVar[int] = 1024  # The most choices to a gradient step.

    @abstractmethod
    def behaviour(self, outputs: Array, legal: Array) -> Array:
        """The chances with which to play."""

    @abstractmethod
    def keep(self, steps: Steps) -> None: ...

    @abstractmethod
    def improved(self) -> Any:
        """New weights and moments, from a batch of `self.size` choices."""

    def start(self) -> None:
        sizes = [self.states.features, *[self.hidden] * (2 if self.hidden else 0), self.outputs]
        self.weights: Weights = []
        for rows, columns in pairwise(sizes):
            matrix = self.rng.normal(0, np.sqrt(2 / rows), (rows, columns)).astype("f4")
            self.weights.append((matrix, np.zeros(columns, "f4")))
        matrix *= 0.01  # Every output starts near zero.
        self.moments, self.player_rng = ADAM.init(self.weights), new_dice(self.rng)
        minibatch = int(np.clip(self.budget // 4000, 4, self.minibatch))  # Short runs need many.
        self.size, self.fresh = UPDATES * minibatch, 0
        self.tabulates = self.states.watched <= 1  # A shoe is never the same twice.
        self.every = every_state(self.states)
        self.table = np.zeros(self.states.legal.shape, "f4")
        self.policy = np.zeros(self.states.legal.shape)
        self.listed = np.zeros(len(self.states), bool)
        if not self.states.watched:
            self._tabulate(self.every.state)

    def _forward(self, seen: Seen) -> Array:
        """Rows are padded to a power of two, since JAX compiles for each shape."""
        features, rows = seen.features, len(seen.state)
        padded = np.pad(features, ((0, (1 << rows.bit_length()) - rows), (0, 0)))
        return np.asarray(forward(self.weights, padded))[:rows, : len(ACTIONS)]

    def seen_in(self, state: Array) -> Seen:
        """For states that say all there is to see."""
        return Seen(self.states, state, self.every.shoe[state])

    def _tabulate(self, state: Array) -> None:
        """Asking once for each state is quicker than for each choice. Most counts never come up."""
        seen = self.seen_in(state)
        self.table[state] = outputs = self._forward(seen)
        self.policy[state] = self.behaviour(outputs, seen.legal)
        self.listed[state] = True

    def values(self, seen: Seen) -> Array:
        if self.listed.take(seen.state).all():
            return self.table.take(seen.state, axis=0)
        return self._forward(seen)

    def batch_size(self) -> int:
        return 8 + (self.size - self.fresh) * 2 // 3  # A round has about one and a half choices.

    def act(self, seen: Seen) -> Array:
        if not self.tabulates:
            policy = self.behaviour(self._forward(seen), seen.legal)
            return sampled(self.player_rng, policy, np.arange(len(policy)))
        if not (listed := self.listed.take(seen.state)).all():
            self._tabulate(seen.state[~listed])
        return sampled(self.player_rng, self.policy, seen.state)

    def learn(self, steps: Steps) -> None:
        self.keep(steps)
        self.fresh += len(steps)
        if self.fresh >= self.size:
            (self.weights, self.moments), self.fresh = self.improved(), 0
            if self.tabulates:
                self._tabulate(np.flatnonzero(self.listed))
