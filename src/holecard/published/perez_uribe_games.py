"""The paper's players: one or two of them at a table, each with its own network.

A state is the hand alone: hard 4 to 20, and soft 12 to 20 numbered 22 to 30. A second player who
watches has a set of those states for each final total of the first, all busts as one.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard.game.actions import HIT, STAND
from holecard.game.hands import SOFT, TOTAL
from holecard.game.rng import random_uniform, sample_index
from holecard.game.rules import MAX_HANDS, read_rules
from holecard.game.situations import HAND
from holecard.game.table import act, begin, deal, new_tables
from holecard.learners.neural_sarsa import Network, backpropagate, forward_pass, new_network
from holecard.learners.policy_gradient import reinforce, uniform_policy_table

RULES = read_rules("perez-uribe")
TRIALS, GAMES = 1000, 100
ALPHA, GAMMA = 0.01, 0.9
POLICY_STEP = 0.1
STATE = (TOTAL + 10 * SOFT).astype(np.int64)  # [hand]
STATES, _BUSTED = 32, 22
_INPUTS = np.arange(STATES * (_BUSTED + 1))[:, None]  # One-hot: the state is its only feature.

SARSA, Q_LEARNING, POLICY_GRADIENT, FIXED = range(4)


class Setup(NamedTuple):
    method: int = SARSA
    epsilon: float = 0.01
    decay: float = 1.0  # Of epsilon, after each trial.
    other_action: bool = False  # Exploring takes the other action, and not either one.
    ties_lose: bool = True  # Rewards are +1 and -1. Otherwise a loss is -1 and the rest 0.
    hidden: int = 0
    seats: int = 1
    watching: bool = False
    contest: bool = False  # Only the best hand of the three wins.


@kernel
def _state(table: Record, setup: Setup, hand: int, spot: int) -> int:
    watched = min(TOTAL[table.spots[0].hand], _BUSTED) if setup.watching and spot else 0
    return int(STATE[hand] + STATES * watched)


@kernel
def _choose(dice: Record, setup: Setup, q: Array, epsilon: float) -> int:
    coin = int(random_uniform(dice) < 0.5)
    greedy = coin if q[HIT] == q[STAND] else int(q[HIT] > q[STAND])
    if random_uniform(dice) >= epsilon:
        return greedy
    return 1 - greedy if setup.other_action else coin


@kernel
def _result(table: Record, setup: Setup, seat: int) -> float:
    """Positive for a win, 0 for a tie."""
    mine = table.spots[seat * MAX_HANDS]
    if setup.contest:
        rival = TOTAL[table.spots[(1 - seat) * MAX_HANDS].hand]
        if TOTAL[mine.hand] <= rival <= 21:
            return -1.0
    return float(mine.reward)


@kernel
def _play(
    tables: Array,
    setup: Setup,
    networks: tuple[Network, Network],
    softmax: Array,
    inputs: Array,
    tally: Array,
) -> None:
    table, epsilon = tables[0], setup.epsilon
    for game in range(TRIALS * GAMES):
        deal(table)
        begin(table)
        while not table.over:
            state = _state(table, setup, HAND[table.situation], table.turn)
            if setup.method >= POLICY_GRADIENT:
                act(table, sample_index(table.player_rng, softmax[state].policy))
            else:
                network = networks[table.turn // MAX_HANDS]
                forward_pass(network, inputs[state])
                act(table, _choose(table.player_rng, setup, network.output, epsilon))

        for seat in range(setup.seats):
            network, result = networks[seat], _result(table, setup, seat)
            tally[seat, 0, game // GAMES] += result > 0
            tally[seat, 1, game // GAMES] += result >= 0
            target = 2.0 * (result > 0) - 1 if setup.ties_lose else -1.0 * (result < 0)
            for index in range(table.moved - 1, -1, -1):
                move = table.moves[index]
                if move.spot != seat * MAX_HANDS or setup.method == FIXED:
                    continue
                state = _state(table, setup, HAND[move.situation], move.spot)
                if setup.method == POLICY_GRADIENT:
                    reinforce(softmax[state], move.action, target, POLICY_STEP)
                    continue
                forward_pass(network, inputs[state])
                q = network.output
                worth = q[move.action] if setup.method == SARSA else max(q[STAND], q[HIT])
                backpropagate(network, inputs[state], move.action, target, ALPHA)
                target = GAMMA * worth
        if game % GAMES == GAMES - 1:
            epsilon *= setup.decay


class Trials(NamedTuple):
    won: Array  # [seat, trial], in percent of games
    not_lost: Array
    hits: Array  # [state]: the first seat's final chance of hitting


def play(setup: Setup, seed: int, hits: Array | None = None) -> Trials:
    """`hits[state]` is the strategy of the method FIXED."""
    rng, tally = np.random.default_rng(seed), np.zeros((2, 2, TRIALS))
    first, second = (new_network(len(_INPUTS), setup.hidden, 2, rng) for _ in range(2))
    softmax = uniform_policy_table(np.tile(np.arange(5) <= HIT, (STATES, 1)))
    if hits is not None:
        softmax["policy"][:, :2] = np.column_stack([1 - hits, hits])
    _play(
        new_tables(RULES, seed, seats=setup.seats), setup, (first, second), softmax, _INPUTS, tally
    )
    final = softmax["policy"][:, HIT].copy()
    for state in range(STATES if setup.method < POLICY_GRADIENT else 0):
        forward_pass(first, _INPUTS[state])
        final[state] = first.output[HIT] > first.output[STAND]
    won, not_lost = tally.swapaxes(0, 1) * 100 / GAMES
    return Trials(won, not_lost, final)
