"""Tabular control, after Sutton and Barto. The five methods differ only in their target.

Given: the state, what is legal, and each hand's reward. Steps are learned one after another, the
last of each round first.
"""

from typing import ClassVar

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.validation import Proportion
from holecard.learners.interface import BatchLearner, Seen, Steps, StepSize
from holecard.learners.policies import (
    LEGAL_COUNT,
    as_bits,
    epsilon_greedy,
    greedy,
    new_dice,
    onward,
)

Q_LEARNING, DOUBLE_Q, SARSA, EXPECTED_SARSA, MONTE_CARLO = range(5)
SCHEDULED = -1.0
OPENING_EXPLORATION = 0.3

STATE = np.dtype(
    [
        ("q", "f8", 5),
        ("best", "u1"),  # The greedy action.
        ("legal", "u1"),
        ("epsilon", "f8"),
        ("updates", "f8", 5),
        ("twin_q", "f8", (2, 5)),  # Double Q-learning's two tables. `q` is their mean.
    ],
    align=True,
)
PLAN = np.dtype(
    [
        ("method", "i8"),
        ("discount", "f8"),
        ("step_size", "f8"),  # Or SCHEDULED: the nth update weighs recency / (n + recency - 1).
        ("recency", "f8"),
        ("exploration", "f8"),  # Or SCHEDULED: patience / (patience + visits), down to `least`.
        ("patience", "f8"),
        ("least", "f8"),
        ("opening", "f8"),  # Exploring a round's first choice biases no target, so it never fades.
    ]
)


@kernel
def bootstrap(method: int, state: Record, action: int, twin: int, sampled: float) -> float:
    """What reaching `state` is taken to be worth, given the action and return that came next."""
    if method == Q_LEARNING:  # Section 6.5
        return float(state.q[state.best])
    if method == DOUBLE_Q:  # Section 6.7
        return float(state.twin_q[1 - twin, greedy(state.twin_q[twin], state.legal)])
    if method == SARSA:  # Section 6.4
        return float(state.q[action])
    if method == EXPECTED_SARSA:  # Section 6.6. Illegal actions keep their value of 0.
        mean = state.q.sum() / LEGAL_COUNT[state.legal]
        return float(state.epsilon * mean + (1 - state.epsilon) * state.q[state.best])
    return sampled  # Monte Carlo, section 5.4


@kernel
def update(plan: Record, state: Record, action: int, twin: int, target: float) -> None:
    state.updates[action] += 1
    step_size, updates = plan.step_size, state.updates[action]
    if plan.method == DOUBLE_Q:
        updates = (updates + 1) / 2
    if step_size == SCHEDULED:
        step_size = plan.recency / (updates + plan.recency - 1)
    if plan.method == DOUBLE_Q:
        state.twin_q[twin, action] += step_size * (target - state.twin_q[twin, action])
        state.q[action] = (state.twin_q[0, action] + state.twin_q[1, action]) / 2
    else:
        state.q[action] += step_size * (target - state.q[action])
    state.best = greedy(state.q, state.legal)
    if plan.exploration == SCHEDULED and state.epsilon > plan.least:
        state.epsilon = max(plan.least, plan.patience / (plan.patience + state.updates.sum()))


@kernel
def _act(
    plans: Array, memory: Array, dice: Array, seen: Array, first: bool, actions: Array
) -> None:
    least = plans[0].opening * first
    for row in range(len(seen)):
        state = memory[seen[row]]
        actions[row] = epsilon_greedy(dice[0], state.best, state.legal, max(state.epsilon, least))


@kernel
def _learn(plans: Array, memory: Array, twin: int, steps: tuple[Array, ...], worth: Array) -> None:
    plan, (seen, actions, rewards, following) = plans[0], steps
    for step in range(len(seen) - 1, -1, -1):
        state, action = memory[seen[step]], actions[step]
        target = rewards[step] + plan.discount * onward(worth, following, step)
        worth[step] = bootstrap(plan.method, state, action, twin, target)
        update(plan, state, action, twin, target)


class Tabular(BatchLearner):
    step_size: StepSize | None = None
    discount: Proportion = 1.0
    exploration: Proportion | None = None

    default_rounds = 100_000_000
    method: ClassVar[int]
    recency: ClassVar[float] = 1.3
    patience: ClassVar[float] = 1000.0
    least_exploration: ClassVar[float] = 0.3

    def start(self) -> None:
        constant = self.exploration is not None
        self.plan = plan = np.zeros(1, PLAN)
        plan["method"], plan["discount"] = self.method, self.discount
        plan["step_size"], plan["recency"] = self.step_size or SCHEDULED, self.recency
        plan["exploration"] = self.exploration if constant else SCHEDULED
        plan["patience"], plan["least"] = self.patience, self.least_exploration
        plan["opening"] = 0.0 if constant else OPENING_EXPLORATION
        self.twin = 0  # Double Q-learning's tables take turns.
        self.player_rng = new_dice(self.rng)
        self.memory = np.zeros(len(self.states), STATE)
        self.memory["legal"] = as_bits(self.states.legal)
        self.memory["epsilon"] = self.exploration if constant else 1.0

    def act(self, seen: Seen) -> Array:
        actions = np.empty_like(seen.state)
        _act(self.plan, self.memory, self.player_rng, seen.state, seen.first, actions)
        return actions

    def learn(self, steps: Steps) -> None:
        self.twin = 1 - self.twin
        arrays = steps.state, steps.action, steps.reward, steps.following
        _learn(self.plan, self.memory, self.twin, arrays, np.zeros(len(steps) + 1))

    def values(self, seen: Seen) -> Array:
        return self.memory["q"][seen.state]


class QLearning(Tabular):
    method = Q_LEARNING


class DoubleQ(Tabular):
    method = DOUBLE_Q


class OnPolicy(Tabular):
    """These learn the value of their own exploring, so it must fade and old targets with it."""

    recency, patience, least_exploration = 2.0, 50.0, 0.02


class Sarsa(OnPolicy):
    method = SARSA


class ExpectedSarsa(OnPolicy):
    method = EXPECTED_SARSA


class MonteCarlo(OnPolicy):
    method = MONTE_CARLO
