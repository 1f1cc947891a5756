"""Tabular control: Q-learning, double Q-learning, SARSA, expected SARSA and Monte Carlo.

All five keep a table of action values Q(s, a), play ε-greedily, and after each step move the value
of the action taken towards a target:

    Q(S, A) ← Q(S, A) + α [R + γ V(S') − Q(S, A)]

They differ only in V(S'), their estimate of the next state's value:

    Q-learning         max over a of Q(S', a)                      Sutton and Barto, section 6.5
    double Q-learning  Q₂(S', argmax over a of Q₁(S', a))          section 6.7
    SARSA              Q(S', A'), for the action A' taken next     section 6.4
    expected SARSA     the mean of Q(S', ·) under the policy       section 6.6
    Monte Carlo        the return that actually followed S'        section 5.4

V(S') is 0 when the hand is over, and after a split it is the sum over both hands. The steps of a
batch are learned one at a time, from the last to the first. V(S') is read just before the
successor's own update, as an online learner would read it.

These learners are model-free: they get the state, the legal actions and each hand's reward.
"""

from typing import ClassVar

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.validation import Proportion
from holecard.learners.interface import BatchLearner, Seen, Steps, StepSize
from holecard.learners.policies import (
    LEGAL_COUNT,
    epsilon_greedy,
    greedy,
    kernel_generator,
    legal_masks,
    next_state_value,
)
from holecard.learners.schedules import ByBudget

Q_LEARNING, DOUBLE_Q, SARSA, EXPECTED_SARSA, MONTE_CARLO = range(5)
SCHEDULED = -1.0  # In place of a constant step size or exploration rate: follow the schedule.

# No step leads to a round's first decision, so exploring there biases no target, and need not
# fade. This plays the part of exploring starts (section 5.3).
FIRST_PLAY_EPSILON = ByBudget(0.5, 0.3)

ENTRY = np.dtype(  # The table's entry for one state.
    [
        ("q", "f8", 5),  # An illegal action keeps its initial value of 0.
        ("best", "u1"),  # The greedy action.
        ("legal", "u1"),  # The legal actions, as a bit mask.
        ("epsilon", "f8"),
        ("updates", "f8", 5),  # How often each action's value has been updated.
        ("double_q", "f8", (2, 5)),  # The two tables of double Q-learning. `q` is their mean.
    ],
    align=True,
)
_SETTINGS = np.dtype(  # The attributes of `Tabular`, in a form that kernels can read.
    [
        ("method", "i8"),
        ("discount", "f8"),
        ("step_size", "f8"),
        ("step_scale", "f8"),
        ("exploration", "f8"),
        ("epsilon_visits", "f8"),
        ("min_epsilon", "f8"),
        ("first_play_epsilon", "f8"),
    ]
)


@kernel
def state_value(method: int, entry: Record, action: int, half: int, sampled_return: float) -> float:
    """Estimate V(S'), the value of the next state, for the target R + γ V(S') of a tabular update.

    Args:
        method: Q_LEARNING, DOUBLE_Q, SARSA, EXPECTED_SARSA or MONTE_CARLO. These methods differ in
            how they make this estimate.
        entry: The record for the state S': its action values, greedy action, legal actions and ε.
        action: The action that was taken in S'.
        half: Which of double Q-learning's two tables is being updated.
        sampled_return: The return from S', for Monte Carlo.
    """
    if method == Q_LEARNING:
        return float(entry.q[entry.best])
    if method == DOUBLE_Q:
        return float(entry.double_q[1 - half, greedy(entry.double_q[half], entry.legal)])
    if method == SARSA:
        return float(entry.q[action])
    if method == EXPECTED_SARSA:
        mean = entry.q.sum() / LEGAL_COUNT[entry.legal]
        return float(entry.epsilon * mean + (1 - entry.epsilon) * entry.q[entry.best])
    return sampled_return


@kernel
def _update(settings: Record, entry: Record, action: int, half: int, target: float) -> None:
    """Move one action value towards its target, then refresh the state's greedy action and ε.

    Each state stores its own exploration rate ε, which by default falls as the state is visited.

    Args:
        settings: The learner's method, and its schedules for the step size and for ε.
        entry: The state's record in the Q table, which is changed in place.
        action: The action whose value to update.
        half: Which of double Q-learning's two tables to update, 0 or 1. Other methods ignore it.
        target: The reward plus the discounted value of the next state.
    """
    entry.updates[action] += 1
    step_size, updates = settings.step_size, entry.updates[action]
    if settings.method == DOUBLE_Q:
        updates = (updates + 1) / 2  # Each table gets half of them.
    if step_size == SCHEDULED:
        step_size = settings.step_scale / (updates + settings.step_scale - 1)
    if settings.method == DOUBLE_Q:
        entry.double_q[half, action] += step_size * (target - entry.double_q[half, action])
        entry.q[action] = (entry.double_q[0, action] + entry.double_q[1, action]) / 2
    else:
        entry.q[action] += step_size * (target - entry.q[action])
    entry.best = greedy(entry.q, entry.legal)
    if settings.exploration == SCHEDULED and entry.epsilon > settings.min_epsilon:
        decayed = settings.epsilon_visits / (settings.epsilon_visits + entry.updates.sum())
        entry.epsilon = max(settings.min_epsilon, decayed)


@kernel
def _act(
    packed: Array, table: Array, generator: Array, states: Array, first: bool, actions: Array
) -> None:
    floor = packed[0].first_play_epsilon * first
    for row in range(len(states)):
        entry = table[states[row]]
        epsilon = max(entry.epsilon, floor)
        actions[row] = epsilon_greedy(generator[0], entry.best, entry.legal, epsilon)


@kernel
def _learn(packed: Array, table: Array, half: int, steps: tuple[Array, ...], v: Array) -> None:
    """Update the Q table from each transition of a batch, from the last to the first.

    Args:
        packed: An array of one record that holds the learner's settings.
        table: The Q table, with a record for each state.
        half: Which of double Q-learning's two tables to update, 0 or 1. Other methods ignore it.
        steps: Arrays of each step's state, action, reward, and the rows of its two successors (-1
            for none).
        v: Zeros, one for each step and one extra. It receives the value of each step's state, from
            which the step before it bootstraps.
    """
    settings, (states, actions, rewards, following) = packed[0], steps
    for step in range(len(states) - 1, -1, -1):
        entry, action = table[states[step]], actions[step]
        target = rewards[step] + settings.discount * next_state_value(v, following, step)
        v[step] = state_value(settings.method, entry, action, half, target)
        _update(settings, entry, action, half, target)


class Tabular(BatchLearner):
    """A learner that keeps a table of action values Q(s, a), and explores ε-greedily.

    Each subclass sets `method` to choose the update rule, such as Q-learning or SARSA.

    Attributes:
        step_size: A constant α. By default the nth update of an action has α = c / (n + c − 1),
            where c is `step_scale`. With c = 1 that is the sample average. A larger c gives less
            weight to early targets, which came from poor estimates and a poor policy.
        discount: The discount rate γ.
        exploration: A constant ε. By default a state that has had n visits has ε = k / (k + n),
            where k is `epsilon_visits`, down to `min_epsilon`. Those constants and `step_scale`
            depend on the length of the run.
    """

    step_size: StepSize | None = None
    discount: Proportion = 1.0
    exploration: Proportion | None = None

    default_rounds = 100_000_000
    method: ClassVar[int]
    step_scale: ClassVar[ByBudget] = ByBudget(1.3, 1.3)
    epsilon_visits: ClassVar[ByBudget] = ByBudget(3.0, 1000.0)
    min_epsilon: ClassVar[ByBudget] = ByBudget(0.3, 0.3)

    def start(self) -> None:
        """Create a Q table of zeros, and pack the settings in a record for compiled code."""
        scheduled = self.exploration is None
        settings = (
            self.method,
            self.discount,
            self.step_size or SCHEDULED,
            self._default(self.step_scale),
            SCHEDULED if scheduled else self.exploration,
            self._default(self.epsilon_visits),
            self._default(self.min_epsilon),
            self._default(FIRST_PLAY_EPSILON) * scheduled,
        )
        self.packed = np.array([settings], _SETTINGS)
        self.half = 0
        self.generator = kernel_generator(self.rng)
        self.table = np.zeros(len(self.states), ENTRY)
        self.table["legal"] = legal_masks(self.states.legal)
        self.table["epsilon"] = 1.0 if scheduled else self.exploration

    def _default(self, setting: ByBudget) -> float:
        """Return a default setting's value for the length of this run.

        A card counter learns each count separately, so its rounds are first divided among the
        counts.
        """
        return setting.at(self.budget / self.states.per_hand)

    def act(self, seen: Seen) -> Array:
        """Choose an action for each decision in `seen`, ε-greedily by the Q table."""
        actions = np.empty_like(seen.state)
        _act(self.packed, self.table, self.generator, seen.state, seen.first, actions)
        return actions

    def learn(self, steps: Steps) -> None:
        """Update the Q table from each transition in the batch.

        Double Q-learning updates one of its two tables in one batch, and the other in the next.
        """
        self.half = 1 - self.half
        arrays = steps.state, steps.action, steps.reward, steps.following
        _learn(self.packed, self.table, self.half, arrays, np.zeros(len(steps) + 1))

    def values(self, seen: Seen) -> Array:
        """Return the Q table's value of each action, at each decision in `seen`."""
        return self.table["q"][seen.state]


class QLearning(Tabular):
    """Q-learning. It is off-policy: it learns the greedy policy's values while it explores."""

    method = Q_LEARNING


class DoubleQ(Tabular):
    """Double Q-learning. One table picks the best next action and the other one values it.

    The maximum of noisy estimates is biased upwards, and this removes that maximisation bias.
    """

    method = DOUBLE_Q
    epsilon_visits = ByBudget(30.0, 1000.0)
    min_epsilon = ByBudget(0.5, 0.3)

    def _default(self, setting: ByBudget) -> float:
        """Return a default setting's value for the length of this run.

        As a card counter, double Q-learning does best with the value for long runs.
        """
        return setting.of(self)


class OnPolicy(Tabular):
    """The base class of SARSA, expected SARSA and Monte Carlo control, the on-policy methods.

    They learn the values of their own ε-greedy policy, exploration included. To approach the
    optimal policy, they let ε fall further than Q-learning does. In a long run they also forget
    early targets sooner.
    """

    step_scale = ByBudget(1.3, 2.0)
    epsilon_visits = ByBudget(3.0, 50.0)
    min_epsilon = ByBudget(0.1, 0.02)


class Sarsa(OnPolicy):
    """SARSA, which bootstraps from the value of the action that was taken next."""

    method = SARSA


class ExpectedSarsa(OnPolicy):
    """Expected SARSA, which averages over the next action and so has less variance than SARSA."""

    method = EXPECTED_SARSA


class MonteCarlo(OnPolicy):
    """On-policy Monte Carlo control, whose target is the whole return. It does not bootstrap."""

    method = MONTE_CARLO
