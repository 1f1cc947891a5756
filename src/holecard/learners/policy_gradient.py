"""REINFORCE with a baseline (Sutton and Barto, section 13.4), on a table of action preferences.

The method learns a policy directly, with no action values. Each state has a preference h(s, a) for
each action, and the policy π(· | s) is their softmax. After a step with return G, every preference
of its state takes a step along the gradient of log π(A | S):

    h(S, a) ← h(S, a) + α [G − b(S)] [1(a = A) − π(a | S)]

An action that did better than the baseline b(S) becomes more probable, and one that did worse less.
The baseline is a running mean of the state's returns. It lowers the variance of the update without
changing its expectation.

The learned policy is stochastic, and is scored with its probabilities. The learner is model-free:
it gets the state, the legal actions and each hand's reward.
"""

import math

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.validation import Proportion
from holecard.learners.interface import BatchLearner, Seen, Steps, StepSize
from holecard.learners.policies import kernel_generator, sample_actions
from holecard.learners.schedules import ByBudget

STEP_SIZE = ByBudget(0.25, 0.04)
_MIN_BASELINE_STEP = 1e-3  # The baseline must keep up with a policy that changes.

_ENTRY = np.dtype(  # The table's entry for one state.
    [
        ("policy", "f8", 5),
        ("preferences", "f8", 5),  # Minus infinity for an illegal action.
        ("baseline", "f8"),
        ("updates", "f8", 5),
    ]
)


def uniform_policy_table(legal: Array) -> Array:
    """Create REINFORCE's table, in which every state starts with the uniformly random policy.

    Each state has a record of its action probabilities, preferences, baseline and update counts.
    `legal[state, action]` says which actions may be played.
    """
    table = np.zeros(len(legal), _ENTRY)
    table["policy"] = legal / legal.sum(axis=1, keepdims=True)
    table["preferences"] = np.where(legal, 0.0, -np.inf)
    return table


@kernel
def reinforce(entry: Record, action: int, sampled_return: float, step_size: float) -> None:
    """Apply one REINFORCE update to a state, after `action` earned `sampled_return` there.

    `entry` is the state's record. Its baseline, its action preferences and their softmax, the
    policy, are all changed in place.
    """
    advantage, highest, total = sampled_return - entry.baseline, -math.inf, 0.0
    entry.updates[action] += 1
    entry.baseline += advantage * max(1 / entry.updates.sum(), _MIN_BASELINE_STEP)
    for each in range(5):
        entry.preferences[each] += step_size * advantage * ((each == action) - entry.policy[each])
        highest = max(highest, entry.preferences[each])
    for each in range(5):  # The softmax. Subtracting the highest preference prevents overflow.
        if entry.preferences[each] > -math.inf:
            entry.policy[each] = math.exp(entry.preferences[each] - highest)
            total += entry.policy[each]
    for each in range(5):
        entry.policy[each] /= total


@kernel
def _learn(table: Array, states: Array, actions: Array, returns: Array, step_size: float) -> None:
    for step in range(len(states)):
        reinforce(table[states[step]], actions[step], returns[step], step_size)


class PolicyGradient(BatchLearner):
    """Tabular REINFORCE with a baseline.

    Attributes:
        step_size: The step size α of the preferences. By default it is larger in a short run.
        discount: The discount rate γ of the return.
    """

    step_size: StepSize | None = None
    discount: Proportion = 1.0

    stochastic, default_rounds = True, 100_000_000

    def start(self) -> None:
        """Begin with the uniformly random policy."""
        self.table = uniform_policy_table(self.states.legal)
        self.generator = kernel_generator(self.rng)

    def act(self, seen: Seen) -> Array:
        """Draw an action for each decision in `seen`, from the current softmax policy."""
        return sample_actions(self.generator, self.table["policy"], seen.state)

    def learn(self, steps: Steps) -> None:
        """Apply the REINFORCE update to each step."""
        step_size = self.step_size or STEP_SIZE.of(self)
        _learn(self.table, steps.state, steps.action, steps.returns(self.discount), step_size)

    def values(self, seen: Seen) -> Array:
        """Return each decision's action preferences: the logits whose softmax is the policy."""
        return self.table["preferences"][seen.state]
