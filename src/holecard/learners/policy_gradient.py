"""REINFORCE with a baseline (Sutton and Barto, section 13.4), on a table of softmax preferences.

Its strategy really is a probability for each action, and is scored as one.
Given: the state, what is legal, and each hand's reward.
"""

import math

import numpy as np

from holecard.game.chance import sample
from holecard.game.rules import MAX_HANDS
from holecard.game.table import act, begin, deal, new_tables
from holecard.learners.base import Learner
from holecard.learners.choices import return_of, start_returns
from holecard.simulation.tally import Tally, add
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array, Record, kernel

STEP_SIZE = 0.03

STATE = np.dtype(
    [
        ("policy", "f8", 5),
        ("preferences", "f8", 5),  # Minus infinity for an illegal action.
        ("baseline", "f8"),
        ("updates", "f8", 5),
    ]
)


@kernel
def reinforce(state: Record, action: int, sampled: float, step_size: float) -> None:
    advantage, highest, total = sampled - state.baseline, -math.inf, 0.0
    state.updates[action] += 1
    state.baseline += advantage * max(1 / state.updates.sum(), 1e-3)
    for other in range(5):
        state.preferences[other] += (
            step_size * advantage * ((other == action) - state.policy[other])
        )
        highest = max(highest, state.preferences[other])
    for other in range(5):
        if state.preferences[other] > -math.inf:
            state.policy[other] = math.exp(state.preferences[other] - highest)
            total += state.policy[other]
    for other in range(5):
        state.policy[other] /= total


@kernel
def _learn(
    tables: Array,
    of: Array,
    states: Array,
    step_size: float,
    discount: float,
    rounds: int,
    returns: Array,
    sums: Array,
) -> None:
    table = tables[0]
    for _ in range(rounds):
        deal(table)
        begin(table)
        up = table.upcard - 1
        while not table.over:
            act(table, sample(table.dice, states[of[table.situation, up]].policy))
        add(sums, 0, table.reward)

        start_returns(table, returns)
        for index in range(table.moved - 1, -1, -1):
            move = table.moves[index]
            sampled = return_of(move, returns)
            returns[move.spot] = discount * sampled
            reinforce(states[of[move.situation, up]], move.action, sampled, step_size)


def uniform_states(legal: Array) -> Array:
    states = np.zeros(len(legal), STATE)
    states["policy"] = legal / legal.sum(axis=1, keepdims=True)
    states["preferences"] = np.where(legal, 0.0, -np.inf)
    return states


class PolicyGradient(Learner):
    takes = ("step_size", "discount")

    def start(self) -> None:
        self.tables = new_tables(self.rules, self.seed)
        self.memory = uniform_states(self.states.legal)
        self.visits = self.memory["updates"]

    def learn(self, rounds: int) -> Tally:
        returns, sums = np.zeros(MAX_HANDS), np.zeros((1, 3))
        rates = self.settings.step_size or STEP_SIZE, self.discount
        _learn(self.tables, self.states.of, self.memory, *rates, rounds, returns, sums)
        return Tally(*sums[0])

    def values(self) -> Array:
        return self.memory["preferences"]

    def strategy(self) -> Strategy:
        return self.states.weighted(self.memory["policy"])
