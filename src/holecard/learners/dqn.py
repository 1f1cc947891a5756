"""Deep Q-learning (Mnih et al., 2015; Sutton and Barto, section 16.5), with action masks.

DQN is Q-learning with a network q(s, a, w) in place of the table. It minimises

    [R + γ max over legal a of q(S', a, w⁻) − q(S, A, w)]²

and two devices keep that stable. Steps are drawn at random from a replay buffer, so that one
minibatch mixes old and new experience. Targets come from a frozen target network w⁻, which here is
the network as it was before the update. After a split, the target sums over both hands.

The loss is the squared error, and not the usual Huber loss. A reward in blackjack is almost all
noise, and only the squared error estimates its mean.

The learner is model-free: it gets the features, the legal actions and each hand's reward.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from holecard._util.compiled import Array
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS
from holecard.learners.deep import DeepLearner, Weights, adam_epoch, perceptron
from holecard.learners.interface import Seen, Steps
from holecard.learners.policies import epsilon_greedy_policy, mask_illegal
from holecard.learners.schedules import ByBudget
from holecard.learners.states import NONE

INITIAL_STEP_SIZE = ByBudget(0.004, 0.002)
EXPLORATION = ByBudget(0.2, 0.5)
REPLAY_SIZE = 1_000_000  # In steps.


@jax.jit
def _update(weights: Weights, moments: Any, batch: Any, step_size: float) -> Any:
    def loss(weights: Weights, minibatch: Any) -> Any:
        features, action, target = minibatch
        q = (perceptron(weights, features) * jax.nn.one_hot(action, len(ACTIONS))).sum(axis=1)
        return jnp.mean((q - target) ** 2)

    return adam_epoch(loss, weights, moments, batch, step_size)


class DQN(DeepLearner):
    """Deep Q-learning with experience replay and a target network.

    Attributes:
        exploration: The constant ε of the ε-greedy behaviour policy. By default it is smaller in a
            short run.
    """

    exploration: Proportion | None = None

    reuse = ByBudget(2, 1)

    def start(self) -> None:
        """Create the network and the replay buffer, a ring that overwrites its oldest steps."""
        super().start()
        seen = [("state", "i4"), ("shoe", "f4", (self.states.shoe_width,))]
        step = [*seen, ("action", "i4"), ("reward", "f4"), ("following", "i4", (2,))]
        self.replay, self.stored = np.zeros(REPLAY_SIZE, step), 0

    def behaviour_policy(self, outputs: Array, legal: Array) -> Array:
        """Return ε-greedy action probabilities, given the network's Q-values in `outputs`.

        `outputs`, the booleans `legal` and the result are all indexed [decision, action].
        """
        epsilon = EXPLORATION.of(self) if self.exploration is None else self.exploration
        return epsilon_greedy_policy(outputs, legal, epsilon)

    def store(self, steps: Steps) -> None:
        """Append transitions to the replay buffer, overwriting the oldest ones once it is full.

        Each transition points to the rows that hold its next states. Those rows are written after
        it, so they are never overwritten while it remains.
        """
        records = np.empty(len(steps), self.replay.dtype)
        for name in ("state", "shoe", "action", "reward"):
            records[name] = getattr(steps, name)
        places = (self.stored + steps.following) % REPLAY_SIZE
        records["following"] = np.where(steps.following == NONE, NONE, places)
        self.replay.put(np.arange(len(steps)) + self.stored, records, mode="wrap")
        self.stored += len(steps)

    def update(self) -> Any:
        """Train the network on Q-learning targets for a random sample of the replay buffer.

        The targets are computed once, with the weights as they were before this update.

        Returns:
            The new weights, and the Adam optimiser's new state.
        """
        drawn = self.rng.integers(min(self.stored, REPLAY_SIZE), size=self.update_size)
        sample = self.replay.take(drawn)
        row, side = np.nonzero(sample["following"] != NONE)
        successors = self.replay.take(sample["following"][row, side])
        later = Seen(self.states, successors["state"], successors["shoe"])
        later_value = mask_illegal(self.values(later), later.legal).max(axis=1)
        target = sample["reward"] + self.discount * np.bincount(row, later_value, self.update_size)
        features = Seen(self.states, sample["state"], sample["shoe"]).features
        # A long final stretch of small steps averages out the noise of many buffers of rounds.
        step_size = self.step_size or INITIAL_STEP_SIZE.of(self) * self.falling(1, 0.1) ** 3
        return _update(self.weights, self.moments, (features, sample["action"], target), step_size)
