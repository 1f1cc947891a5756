"""Semi-gradient SARSA on a small network, after Pérez-Uribe and Sanchez, for any rules.

With `hidden=0` it is their network: one input for each state. With a hidden layer the input is
one-hot in each column of the observation, so states share what is learned.
Given: the state, what is legal, and each hand's reward.
"""

import numpy as np

from holecard.game.rules import MAX_HANDS
from holecard.game.table import act, begin, deal, new_tables
from holecard.learners.base import Learner
from holecard.learners.choices import epsilon_greedy, greedy, return_of, start_returns
from holecard.learners.network import Network, descend, forward, new_network
from holecard.simulation.tally import Tally, add
from holecard.support.compiled import Array, kernel

HIDDEN = 64
# Step size and exploration fall linearly over the budget, from the first figure to the second.
STEP_SIZE, ONE_HOT_STEP_SIZE, EXPLORATION = (0.003, 0.00001), (0.02, 0.0001), (0.3, 0.02)


@kernel
def _learn(
    tables: Array,
    of: Array,
    features: Array,
    network: Network,
    schedule: Array,
    discount: float,
    rounds: tuple[int, int],
    visits: Array,
    returns: Array,
    sums: Array,
) -> None:
    table = tables[0]
    for played in range(rounds[0], rounds[1]):
        step_size = schedule[0, 0] + schedule[0, 1] * played
        epsilon = schedule[1, 0] + schedule[1, 1] * played
        deal(table)
        begin(table)
        up = table.upcard - 1
        while not table.over:
            forward(network, features[of[table.situation, up]])
            best = greedy(network.output, table.legal)
            act(table, epsilon_greedy(table.dice, best, table.legal, epsilon))
        add(sums, 0, table.reward)

        start_returns(table, returns)
        for index in range(table.moved - 1, -1, -1):
            move = table.moves[index]
            state, target = of[move.situation, up], return_of(move, returns)
            forward(network, features[state])
            returns[move.spot] = discount * network.output[move.action]
            descend(network, features[state], move.action, target, step_size)
            visits[state, move.action] += 1


@kernel
def _evaluate(network: Network, features: Array, values: Array) -> None:
    for state in range(len(features)):
        forward(network, features[state])
        for action in range(len(network.output)):
            values[state, action] = network.output[action]


class NeuralSarsa(Learner):
    default_rounds = 20_000_000
    takes = (*Learner.takes, "hidden")

    def start(self) -> None:
        settings, rows = self.settings, self.states.rows.astype(np.int64)
        hidden = HIDDEN if settings.hidden is None else settings.hidden
        sizes = rows.max(axis=0) + 1
        features = rows + np.cumsum(sizes) - sizes if hidden else np.arange(len(rows))[:, None]
        self.features = np.ascontiguousarray(features, np.uint32)
        rng = np.random.default_rng(self.seed)
        self.network = new_network(features.max() + 1, hidden, 5, rng)
        self.network.inner[:] /= np.sqrt(features.shape[1])
        self.tables, self.played = new_tables(self.rules, self.seed), 0

        def falling(given: float | None, span: tuple[float, float]) -> tuple[float, float]:
            return (span[0], (span[1] - span[0]) / self.budget) if given is None else (given, 0.0)

        step_size = falling(settings.step_size, STEP_SIZE if hidden else ONE_HOT_STEP_SIZE)
        self.schedule = np.array([step_size, falling(settings.exploration, EXPLORATION)])

    def learn(self, rounds: int) -> Tally:
        returns, sums = np.zeros(MAX_HANDS), np.zeros((1, 3))
        span, self.played = (self.played, self.played + rounds), self.played + rounds
        model = self.states.of, self.features, self.network, self.schedule, self.discount
        _learn(self.tables, *model, span, self.visits, returns, sums)
        return Tally(*sums[0])

    def values(self) -> Array:
        values = np.empty(self.states.legal.shape)
        _evaluate(self.network, self.features, values)
        return values
