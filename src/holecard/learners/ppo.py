"""Proximal policy optimisation (Schulman et al., 2017), with action masks.

PPO is an actor-critic method. One network outputs a preference for each action, whose softmax is
the policy π, and an estimate v of the state's value. After playing a batch, it maximises

    min(r Â, clip(r, 1 − ε, 1 + ε) Â) − c (G − v(S))² + β entropy(π(· | S))

Here G is the return, Â = G − v(S) is the advantage, and r = π(A | S) / π_old(A | S) is how much
more probable the action has become since the batch was played. Clipping r removes the incentive to
move far from the policy that gathered the data.

Rounds are short, so this version uses whole returns, and makes one pass over each batch. The
entropy bonus β matters: without it the policy settles before it has sampled enough of the actions
with a large variance, such as doubling. Like DQN, it is scored on its greedy policy.

The learner is model-free: it gets the features, the legal actions and each hand's reward.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import softmax

from holecard._util.compiled import Array
from holecard._util.validation import Proportion
from holecard.game.actions import ACTIONS
from holecard.learners.deep import UPDATES, DeepLearner, Weights, adam_epoch, perceptron
from holecard.learners.interface import Seen, Steps
from holecard.learners.policies import mask_illegal
from holecard.learners.schedules import ByBudget

INITIAL_STEP_SIZE = ByBudget(0.004, 0.003)
STEP_SIZE_POWER = ByBudget(2, 1)  # The step size falls along a line raised to this power.
INITIAL_BONUS, FINAL_BONUS = ByBudget(0.2, 0.1), ByBudget(0.06, 0.01)  # β
CLIP = 0.2  # ε
VALUE_WEIGHT = 0.5  # c


@jax.jit
def _update(weights: Weights, moments: Any, batch: Any, step_size: float, bonus: float) -> Any:
    def loss(weights: Weights, minibatch: Any) -> Any:
        features, legal, action, old_preferences, returns, weight = minibatch
        outputs = perceptron(weights, features)
        preferences, value = outputs[:, :-1], outputs[:, -1]
        log_pi = jax.nn.log_softmax(jnp.where(legal, preferences, -1e9))
        old_log_pi = jax.nn.log_softmax(jnp.where(legal, old_preferences, -1e9))
        ratio = jnp.exp(((log_pi - old_log_pi) * jax.nn.one_hot(action, len(ACTIONS))).sum(axis=1))
        advantage = returns - jax.lax.stop_gradient(value)
        surrogate = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
        entropy = -(jnp.exp(log_pi) * log_pi).sum(axis=1)
        value_loss = VALUE_WEIGHT * (returns - value) ** 2
        return jnp.mean(weight * (value_loss - surrogate - bonus * entropy))

    return adam_epoch(loss, weights, moments, batch, step_size)


class _Examples(NamedTuple):
    """The training data for one PPO update: observations, actions, returns and loss weights.

    Each field has a row for each example. The weights have a mean of 1.
    """

    seen: Seen
    action: Array
    returns: Array
    weight: Array


class PPO(DeepLearner):
    """Proximal policy optimisation with a clipped objective.

    Attributes:
        exploration: A constant weight β for the entropy bonus. By default it falls during the run.
    """

    exploration: Proportion | None = None

    outputs = len(ACTIONS) + 1  # The last output is the state's value.

    def start(self) -> None:
        """Create the network and an empty rollout buffer."""
        super().start()
        self.rollouts: list[tuple[Array, ...]] = []

    def behaviour_policy(self, outputs: Array, legal: Array) -> Array:
        """Return action probabilities: the softmax of the network's logits over the legal actions.

        `outputs`, the booleans `legal` and the result are all indexed [decision, action].
        """
        return softmax(mask_illegal(outputs.astype(float), legal), axis=1)

    def store(self, steps: Steps) -> None:
        """Add the steps, with their returns, to the rollout buffer."""
        self.rollouts.append((steps.state, steps.shoe, steps.action, steps.returns(self.discount)))

    def schedule(self) -> tuple[float, float]:
        """Return the current learning rate and entropy bonus, which fall during the run."""
        first, power = INITIAL_STEP_SIZE.of(self), STEP_SIZE_POWER.of(self)
        return (
            self.falling(first ** (1 / power), (first / 100) ** (1 / power)) ** power,
            self.falling(INITIAL_BONUS.of(self), FINAL_BONUS.of(self)),
        )

    def examples(self, state: Array, shoe: Array, action: Array, returns: Array) -> _Examples:
        """Draw training examples for one PPO update, at random from the buffered transitions.

        There are `self.update_size` examples, all with the same weight in the loss. Each argument
        has a row for each transition in the rollout buffer. `shoe` holds what a card counter
        observed of the shoe, and has no columns for any other learner.
        """
        rows = self.rng.permutation(self.new_steps)[: self.update_size]
        seen = Seen(self.states, state[rows], shoe[rows])
        return _Examples(seen, action[rows], returns[rows], np.ones(self.update_size))

    def update(self) -> Any:
        """Train the network by one pass of PPO over the rollout buffer, and empty the buffer.

        Returns:
            The new weights, and the Adam optimiser's new state.
        """
        columns, self.rollouts = zip(*self.rollouts, strict=True), []
        seen, action, returns, weight = self.examples(*map(np.concatenate, columns))
        batch = seen.features, seen.legal, action, self.values(seen), returns, weight
        step_size, bonus = self.schedule()
        bonus = bonus if self.exploration is None else self.exploration
        return _update(self.weights, self.moments, batch, self.step_size or step_size, bonus)


class CountPPO(PPO):
    """PPO for a card counter, which needs very large batches because the count's effects are small.

    The steps of a batch that share a state and an action are merged into one weighted example, with
    their mean return. Clipping aside, that gives the same gradient from a tenth of the rows.
    """

    observes = ("count",)
    default_rounds = 600_000_000
    max_minibatch = 6000

    def schedule(self) -> tuple[float, float]:
        """Return the current learning rate and entropy bonus, which fall cubically during the run.

        The run thus ends with a long stretch of small updates, which averages out the noise of many
        rounds. A card counter needs that to find the counts at which the best action changes.
        """
        left = self.falling(1, 0)
        step_size = INITIAL_STEP_SIZE.long * (0.1 + 0.9 * left) ** 3
        return step_size, INITIAL_BONUS.long * (0.2 + 0.8 * left**3)

    def examples(self, state: Array, shoe: Array, action: Array, returns: Array) -> _Examples:
        """Merge the buffered steps into one training example for each state and action.

        An example has the mean return of its steps, and a weight proportional to their number.
        Examples of no weight pad the result to a power of two, since JAX compiles for each shape.

        Each argument has a row for each step. `shoe`, the observed card count, is not used, because
        the state number already includes the count.
        """
        pair = state * len(ACTIONS) + action
        visits, total = np.bincount(pair), np.bincount(pair, returns)
        visited = np.flatnonzero(visits)
        order = self.rng.permutation(max(1 << len(visited).bit_length(), UPDATES))
        pairs, is_real = visited[order % len(visited)], order < len(visited)
        states, actions = np.divmod(pairs, len(ACTIONS))
        weight = is_real * visits[pairs] * len(pairs) / len(pair)
        mean_return = total[pairs] / visits[pairs]
        return _Examples(self.observations_of(states), actions, mean_return, weight)
