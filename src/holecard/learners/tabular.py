"""Tabular control, after Sutton and Barto. The five methods differ only in their target.

Given: the state, what is legal, and each hand's reward. No state comes twice on one hand, so
updating when the round ends gives what updating after each step would.
"""

from typing import ClassVar

import numpy as np

from holecard.game.chance import uniform
from holecard.game.rules import MAX_HANDS
from holecard.game.situations import LEGAL
from holecard.game.table import act, begin, deal, new_tables
from holecard.learners.base import Learner
from holecard.learners.choices import (
    LEGAL_COUNT,
    epsilon_greedy,
    greedy,
    return_of,
    start_returns,
)
from holecard.simulation.tally import Tally, add
from holecard.support.compiled import Array, Record, kernel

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
def _learn(
    tables: Array, plans: Array, of: Array, states: Array, rounds: int, returns: Array, sums: Array
) -> None:
    table, plan = tables[0], plans[0]
    for _ in range(rounds):
        deal(table)
        begin(table)
        state_of = of[table.upcard - 1]
        while not table.over:
            state = states[state_of[table.situation]]
            epsilon = state.epsilon if table.moved else max(state.epsilon, plan.opening)
            act(table, epsilon_greedy(table.dice, state.best, table.legal, epsilon))
        add(sums, 0, table.reward)

        start_returns(table, returns)
        twin = int(uniform(table.dice) < 0.5) if plan.method == DOUBLE_Q else 0
        for index in range(table.moved - 1, -1, -1):
            move = table.moves[index]
            state, target = states[state_of[move.situation]], return_of(move, returns)
            worth = bootstrap(plan.method, state, move.action, twin, target)
            returns[move.spot] = plan.discount * worth
            update(plan, state, move.action, twin, target)


class Tabular(Learner):
    method: ClassVar[int]
    recency: ClassVar[float] = 1.3
    patience: ClassVar[float] = 1000.0
    least_exploration: ClassVar[float] = 0.3

    def start(self) -> None:
        step_size, exploration = self.settings.step_size, self.settings.exploration
        schedule = (
            SCHEDULED if step_size is None else step_size,
            self.recency,
            SCHEDULED if exploration is None else exploration,
            self.patience,
            self.least_exploration,
            OPENING_EXPLORATION if exploration is None else exploration,
        )
        self.plan = np.array([(self.method, self.discount, *schedule)], PLAN)
        self.tables = new_tables(self.rules, self.seed)
        self.state_of = np.ascontiguousarray(self.states.of.T, np.uint32)
        self.memory = np.zeros(len(self.states), STATE)
        self.memory["legal"] = LEGAL[self.states.situation]
        self.memory["epsilon"] = 1.0 if exploration is None else exploration
        self.visits = self.memory["updates"]

    def learn(self, rounds: int) -> Tally:
        returns, sums = np.zeros(MAX_HANDS), np.zeros((1, 3))
        _learn(self.tables, self.plan, self.state_of, self.memory, rounds, returns, sums)
        return Tally(*sums[0])

    def values(self) -> Array:
        return self.memory["q"]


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
