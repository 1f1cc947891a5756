"""Fitted Q-iteration with Gaussian process regression: a model-free learner for small budgets.

The learner keeps a count of every transition that it has seen. Fitted Q-iteration (Ernst, Geurts
and Wehenkel, 2005) then repeats two steps over all of them:

1. The target of each state and action is the mean of R + γ max Q(S', a') over its transitions.
   After a split, the maxima of both hands are added.
2. Each action's Q becomes the regression of its targets on the columns of the observation.

The regression is a Gaussian process, in which a target's noise is its variance over its number of
visits. A state with few visits takes its value from similar states, and a state with many keeps its
own mean. Which states are similar is learned from the targets too, so nothing about blackjack is
built in: no column is known by its name or position.

The learner explores as top-two Thompson sampling does (Russo, 2016). It plays the action that looks
best half of the time, and otherwise a challenger, which is more likely to be an action that the
posterior says could be better. Its rounds thus go to the comparisons that are still open.
"""

import numpy as np
from scipy.special import log_ndtr, softmax
from threadpoolctl import threadpool_limits

from holecard._util.compiled import Array
from holecard._util.validation import Proportion
from holecard.learners.gaussian_process import GaussianProcess, Posterior
from holecard.learners.interface import BatchLearner, Seen, Steps
from holecard.learners.policies import kernel_generator, mask_illegal, sample_actions

_FIRST_UPDATE = 1500  # The rounds of random play before the first update of the behaviour policy.
_UPDATE_GROWTH = 1.4  # The next update comes when the rounds have grown by this factor.
_UPDATES_PER_REFIT = 3  # The covariance functions are refitted at every third update.
_SWEEPS = 6  # Of fitted Q-iteration, which starts from the last update's values.

_POOLED_VISITS = 10  # A target's variance is shrunk towards its action's, with this weight.
_UNIFORM_SHARE = 0.05  # Of random actions, which correct a posterior that is wrongly confident.
_SD_INFLATION = 2  # The posterior leaves out the uncertainty of the next states' values.
_MAX_PENDING = 250_000  # Steps wait to be counted together, since each count needs a sort.


class TransitionCounts:
    """Everything that Q-learning's targets need from past steps, in memory that stays bounded.

    Steps with the same state, action and next states are merged. They keep their number, and the
    sum and the sum of squares of their rewards.

    Args:
        states: The number of states.
        actions: The number of actions.
    """

    def __init__(self, states: int, actions: int) -> None:
        # A step has two next states, and the number `states` stands for none.
        self._shape = states, actions, states + 1, states + 1
        self._keys = np.zeros(0, np.int64)  # Flat indices into an array of that shape.
        self._sums = np.zeros((3, 0))
        self._pending: list[tuple[Array, Array]] = []

    def add(self, steps: Steps) -> None:
        """Record a batch of transitions."""
        next_states = np.append(steps.state, self._shape[0])[steps.following]
        keys = np.ravel_multi_index((steps.state, steps.action, *next_states.T), self._shape)
        self._pending.append((keys, steps.reward))
        if sum(len(keys) for keys, _ in self._pending) > _MAX_PENDING:
            self._merge()

    def _merge(self) -> None:
        """Add the steps that are waiting to the counts.

        Rewards are added one at a time in the order of play. The rounding of the sums therefore
        does not depend on when merges happen, such as for a point on a learning curve.
        """
        if not self._pending:
            return
        keys, rewards = map(np.concatenate, zip(*self._pending, strict=True))
        terms = np.hstack([self._sums, [np.ones(len(rewards)), rewards, rewards**2]])
        self._keys, group = np.unique(np.append(self._keys, keys), return_inverse=True)
        self._sums = np.array([np.bincount(group, row) for row in terms])
        self._pending = []

    def targets(self, next_values: Array) -> tuple[Array, Array]:
        """Average the target, reward plus next-state values, over each state and action's steps.

        Args:
            next_values: [state]: the discounted value of arriving in each state.

        Returns:
            Two arrays [state, action]: the mean target, and the estimated variance of that mean.
            They are 0 and infinity for an action that has not been tried in the state.
        """
        self._merge()
        state, action, *next_states = np.unravel_index(self._keys, self._shape)
        later = np.append(next_values, 0)[next_states].sum(axis=0)
        count, reward, square = self._sums
        terms = count, reward + count * later, square + 2 * reward * later + count * later**2
        states, actions = self._shape[:2]
        visits, total, total_square = (
            np.bincount(state * actions + action, term, states * actions).reshape(states, actions)
            for term in terms
        )

        mean = total / visits.clip(min=1)
        deviations = (total_square - total * mean).clip(min=0)
        freedom = (visits - 1).clip(min=0)
        # One imagined deviation of 1 keeps the variance positive, even for a fixed reward.
        pooled = (deviations.sum(axis=0) + 1) / (freedom.sum(axis=0) + 1)
        variance = (deviations + _POOLED_VISITS * pooled) / (freedom + _POOLED_VISITS)
        return mean, np.where(visits > 0, variance / visits.clip(min=1), np.inf)


def top_two_policy(mean: Array, variance: Array, legal: Array) -> Array:
    """Compute exploring action probabilities that approximate top-two Thompson sampling.

    The action with the highest mean, the leader, gets half of the probability. The others share the
    rest in proportion to the probability that each is better than the leader.

    Args:
        mean: [state, action]: the posterior mean of the action's value.
        variance: [state, action]: its posterior variance, which must be positive.
        legal: [state, action]: whether the action is legal.

    Returns:
        [state, action]: the probability of playing the action.
    """
    mean = mask_illegal(mean, legal)
    leader = np.arange(legal.shape[1]) == mean.argmax(axis=1, keepdims=True)
    z_score = (mean - mean[leader, None]) / np.sqrt(variance + variance[leader, None])
    # An action that is the only legal one is its own challenger.
    challengers = np.where(legal.sum(axis=1, keepdims=True) > 1, legal & ~leader, leader)
    return (leader + softmax(mask_illegal(log_ndtr(z_score), challengers), axis=1)) / 2


class GPQ(BatchLearner):
    """Fitted Q-iteration with a Gaussian process for each action, and top-two exploration.

    Attributes:
        discount: The discount rate γ.
    """

    discount: Proportion = 1.0

    observes, default_rounds = ("total", "composition"), 10_000_000

    def start(self) -> None:
        """Begin with no transitions, action values of zero, and the uniformly random policy."""
        legal = self.states.legal
        self.transitions = TransitionCounts(*legal.shape)
        self.return_range = 0.0, 0.0
        # An action's process covers only the states in which the action is legal.
        self.processes = {
            action: GaussianProcess(self.states.rows[where], self.rng)
            for action, where in enumerate(legal.T)
            if where.any()
        }
        self.q, self.updates = np.zeros(legal.shape), 0
        self.policy = self.uniform = legal / legal.sum(axis=1, keepdims=True)
        self.generator = kernel_generator(self.rng)

    def batch_size(self) -> int:
        """Return the number of rounds until the behaviour policy is next updated."""
        return round(_FIRST_UPDATE * _UPDATE_GROWTH**self.updates) - self.played

    def act(self, seen: Seen) -> Array:
        """Draw an action for each decision in `seen`, from the last update's exploring policy."""
        return sample_actions(self.generator, self.policy, seen.state)

    def learn(self, steps: Steps) -> None:
        """Count a batch of transitions, and update the values and the policy if that is due."""
        self.transitions.add(steps)
        returns = np.append(steps.returns(self.discount), self.return_range)
        self.return_range = returns.min(), returns.max()
        if self.batch_size() <= 0:
            # One thread makes the rounding, and so the run, the same for any number of cores.
            with threadpool_limits(1, "blas"):
                self._update()

    def values(self, seen: Seen) -> Array:
        """Return each decision's action values, fitted to all the transitions so far.

        The fit is not kept, so asking for values does not change the rest of the run.
        """
        with threadpool_limits(1, "blas"):
            return self._fitted_q(self._posteriors())[seen.state]

    def _update(self) -> None:
        """Bring the action values and the behaviour policy up to date with the transitions."""
        legal = self.states.legal
        if self.updates % _UPDATES_PER_REFIT == 0:
            self.q = self._fitted_q(self._posteriors())
            targets, noise = self._targets(self.q)
            for action, process in self.processes.items():
                pairs = legal[:, action], action
                process.refit(targets[pairs], noise[pairs])

        posteriors, variance = self._posteriors(), np.ones(legal.shape)
        self.q = self._fitted_q(posteriors)
        for action, posterior in posteriors.items():
            variance[legal[:, action], action] = posterior.variance()
        top_two = top_two_policy(self.q, _SD_INFLATION**2 * variance, legal)
        self.policy = (1 - _UNIFORM_SHARE) * top_two + _UNIFORM_SHARE * self.uniform
        self.updates += 1

    def _targets(self, q: Array) -> tuple[Array, Array]:
        """Return Q-learning's mean targets under the values `q`, and the variances of the means.

        All three arrays are [state, action].
        """
        best = mask_illegal(q, self.states.legal).max(axis=1)
        # A state that seems to split into two copies of itself would double its value with each
        # sweep, so values are kept within the returns that have been seen.
        return self.transitions.targets(self.discount * best.clip(*self.return_range))

    def _posteriors(self) -> dict[int, Posterior]:
        """Prepare each action's regression, for the noise that its targets have now."""
        _, noise = self._targets(self.q)
        return {
            action: Posterior(process, noise[self.states.legal[:, action], action])
            for action, process in self.processes.items()
        }

    def _fitted_q(self, posteriors: dict[int, Posterior]) -> Array:
        """Run fitted Q-iteration with a regression for each action, and return Q[state, action]."""
        q, previous = self.q.copy(), np.full(self.q.shape, np.nan)
        for _ in range(_SWEEPS):
            targets, _ = self._targets(q)
            for action, posterior in posteriors.items():
                pairs = self.states.legal[:, action], action
                # The targets of an action that always ends the episode need only one regression.
                if (targets[pairs] != previous[pairs]).any():
                    q[pairs] = posterior.mean(targets[pairs])
            previous = targets
        return q
