"""Proximal policy optimisation (Schulman et al., 2017) with action masks.

One pass over each batch, on full returns. The entropy bonus matters: without it the policy settles
before it has seen enough of the actions with a large variance. Like DQN it is scored greedily.
Given: the features, and each hand's reward.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import softmax

from holecard._util.compiled import Array
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS
from holecard.learners.deep import UPDATES, Deep, Weights, descend, forward
from holecard.learners.interface import Seen, Steps

STEP_SIZE, ENTROPY, CLIP, VALUE_WEIGHT = 0.003, 0.1, 0.2, 0.5


@jax.jit
def _update(weights: Weights, moments: Any, batch: Any, step_size: float, bonus: float) -> Any:
    def loss(weights: Weights, minibatch: Any) -> Any:
        features, legal, action, old_preferences, outcome, weight = minibatch
        outputs = forward(weights, features)
        preferences, value = outputs[:, :-1], outputs[:, -1]
        logs = jax.nn.log_softmax(jnp.where(legal, preferences, -1e9))
        old_logs = jax.nn.log_softmax(jnp.where(legal, old_preferences, -1e9))
        ratio = jnp.exp(((logs - old_logs) * jax.nn.one_hot(action, len(ACTIONS))).sum(axis=1))
        advantage = outcome - jax.lax.stop_gradient(value)
        gain = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
        entropy = -(jnp.exp(logs) * logs).sum(axis=1)
        return jnp.mean(weight * (VALUE_WEIGHT * (outcome - value) ** 2 - gain - bonus * entropy))

    return descend(loss, weights, moments, batch, step_size)


class _Rows(NamedTuple):
    seen: Seen
    action: Array
    outcome: Array
    weight: Array  # Their mean is 1.


class PPO(Deep):
    exploration: Proportion | None = None  # A constant entropy bonus.

    outputs = len(ACTIONS) + 1  # The last is the state's value.

    def start(self) -> None:
        super().start()
        self.kept: list[tuple[Array, ...]] = []

    def behaviour(self, outputs: Array, legal: Array) -> Array:
        return softmax(np.where(legal, outputs.astype(float), -np.inf), axis=1)

    def keep(self, steps: Steps) -> None:
        self.kept.append((steps.state, steps.shoe, steps.action, steps.returns(self.discount)))

    def schedule(self) -> tuple[float, float]:
        """The step size and the entropy bonus, for now."""
        return self.falling(STEP_SIZE, STEP_SIZE / 100), self.falling(ENTROPY, ENTROPY / 10)

    def rows_of(self, state: Array, shoe: Array, action: Array, outcome: Array) -> _Rows:
        rows = self.rng.permutation(self.fresh)[: self.size]
        seen = Seen(self.states, state[rows], shoe[rows])
        return _Rows(seen, action[rows], outcome[rows], np.ones(self.size))

    def improved(self) -> Any:
        columns, self.kept = zip(*self.kept, strict=True), []
        seen, action, outcome, weight = self.rows_of(*map(np.concatenate, columns))
        batch = seen.features, seen.legal, action, self.values(seen), outcome, weight
        step_size, bonus = self.schedule()
        step_size = self.step_size or step_size
        bonus = bonus if self.exploration is None else self.exploration
        return _update(self.weights, self.moments, batch, step_size, bonus)


class CountPPO(PPO):
    """For a count, whose small effects take many rounds to see.

    The choices of a batch that share a state and an action make one weighted row, with their mean
    return. But for the clipping the gradient is the same, from a tenth of the rows.
    """

    observes = ("count",)
    default_rounds = 600_000_000
    minibatch = 6000

    def schedule(self) -> tuple[float, float]:
        """A long stretch of small steps lets each index rest on many rounds."""
        left = self.falling(1, 0)
        return STEP_SIZE * (0.1 + 0.9 * left) ** 3, ENTROPY * (0.2 + 0.8 * left**3)

    def rows_of(self, state: Array, shoe: Array, action: Array, outcome: Array) -> _Rows:
        """Rows of no weight pad it to a power of two, since JAX compiles for each shape."""
        pair = state * len(ACTIONS) + action
        times, total = np.bincount(pair), np.bincount(pair, outcome)
        met = np.flatnonzero(times)
        order = self.rng.permutation(max(1 << len(met).bit_length(), UPDATES))
        pairs, is_real = met[order % len(met)], order < len(met)
        states, actions = np.divmod(pairs, len(ACTIONS))
        weight = is_real * times[pairs] * len(pairs) / len(pair)
        return _Rows(self.seen_in(states), actions, total[pairs] / times[pairs], weight)
