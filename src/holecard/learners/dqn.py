"""Deep Q-learning (Mnih et al., 2015) with action masks.

The loss is the squared error: a Huber loss would not estimate a mean, and rewards here are almost
all noise. A split's target is the sum of both hands' values. The target network is the network as
it was before the batch. Given: the features, and each hand's reward.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from holecard._util.compiled import Array
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS
from holecard.learners.deep import Deep, Weights, descend, forward
from holecard.learners.interface import Seen, Steps
from holecard.learners.states import NONE

STEP_SIZE, REPLAY = 0.002, 1_000_000


@jax.jit
def _update(weights: Weights, moments: Any, batch: Any, step_size: float) -> Any:
    def loss(weights: Weights, minibatch: Any) -> Any:
        features, action, target = minibatch
        q = (forward(weights, features) * jax.nn.one_hot(action, len(ACTIONS))).sum(axis=1)
        return jnp.mean((q - target) ** 2)

    return descend(loss, weights, moments, batch, step_size)


class DQN(Deep):
    exploration: Proportion = 0.5

    def start(self) -> None:
        super().start()
        seen = [("state", "i4"), ("shoe", "f4", (self.states.watched,))]
        step = [*seen, ("action", "i4"), ("reward", "f4"), ("following", "i4", (2,))]
        self.replay, self.stored = np.zeros(REPLAY, step), 0

    def behaviour(self, outputs: Array, legal: Array) -> Array:
        greedy = np.eye(len(ACTIONS))[np.where(legal, outputs, -np.inf).argmax(axis=1)]
        at_random = legal / legal.sum(axis=1, keepdims=True)
        return (1 - self.exploration) * greedy + self.exploration * at_random

    def keep(self, steps: Steps) -> None:
        """What followed a step is stored after it, and so is overwritten after it."""
        kept = np.empty(len(steps), self.replay.dtype)
        for name in ("state", "shoe", "action", "reward"):
            kept[name] = getattr(steps, name)
        places = (self.stored + steps.following) % REPLAY
        kept["following"] = np.where(steps.following == NONE, NONE, places)
        self.replay.put(np.arange(len(steps)) + self.stored, kept, mode="wrap")
        self.stored += len(steps)

    def improved(self) -> Any:
        sample = self.replay.take(self.rng.integers(min(self.stored, REPLAY), size=self.size))
        row, side = np.nonzero(sample["following"] != NONE)
        following = self.replay.take(sample["following"][row, side])
        later = Seen(self.states, following["state"], following["shoe"])
        worth = np.where(later.legal, self.values(later), -np.inf).max(axis=1)
        target = sample["reward"] + self.discount * np.bincount(row, worth, self.size)
        features = Seen(self.states, sample["state"], sample["shoe"]).features
        # A long stretch of small steps averages the noise of many replays' worth of rounds.
        step_size = self.step_size or STEP_SIZE * self.falling(1, 0.1) ** 3
        return _update(self.weights, self.moments, (features, sample["action"], target), step_size)
