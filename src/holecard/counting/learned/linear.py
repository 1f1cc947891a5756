"""A player who tracks every card: each action's value is linear in what is left in the shoe.

Its features are each card's excess in a deck of unseen ones. Weights have a constant first.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard.counting.learned.least_squares import note
from holecard.game.actions import ACTIONS, HIT, STAND
from holecard.game.count import CARD_TRACKER, COUNTS, bin_of, fill_unseen_shares
from holecard.game.hands import ACE
from holecard.game.house import insurance_payoff
from holecard.game.rules import Rules
from holecard.game.shoe import open_round
from holecard.game.situations import BASE_SITUATION_OF, situation_count
from holecard.game.table import act, begin, deal, new_tables
from holecard.learners.interface import every_state
from holecard.learners.loop import TrainingLoop
from holecard.learners.policies import greedy
from holecard.simulation.accumulators import (
    ACCUMULATOR,
    SHOE_ACCUMULATOR,
    close_shoe,
    new_accumulator,
    prepare_round,
    record_round,
    round_control_variates,
)
from holecard.simulation.control_variates import ValueBaseline, value_baseline
from holecard.simulation.simulator import JobRunner
from holecard.strategy.strategy import Strategy

EDGE_STEP = 0.0025  # Its "count" is the expected edge in quarters of a point.
WEIGHTS, _ACTIONS = 11, len(ACTIONS)
_NEVER = -1e9  # The value of an action that was not legal where the player learned.
_MIND = np.dtype(
    [
        ("before", "f8", 10),
        ("now", "f8", 10),
        ("q", "f8", _ACTIONS),
        ("tracker", CARD_TRACKER),
        ("deck", "f8", 10),
        ("deck_size", "f8"),
    ],
    align=True,
)


class LinearPlayer(NamedTuple):
    state_of: Array  # [situation, upcard - 1]
    weights: Array  # [state, action, weight]
    mean_square: Array  # [state, action] of the return
    insurance: Array  # [weight]
    edge: Array  # [weight]: the value of a round before the deal
    caution: Array  # [place in COUNTS]: what a unit of mean square costs, at that count's bet

    def from_a_full_shoe(self) -> Strategy:
        return Strategy.greedy(self.weights[self.state_of, :, 0])


def linear_player(loop: TrainingLoop) -> LinearPlayer:
    """The learner's values for a fresh shoe, and their slope towards more of each card."""
    fresh = every_state(loop.learner.states)

    def values(excess: Array) -> Array:
        shoe = np.tile(excess.astype(np.float32), (len(fresh.state), 1))
        return np.where(fresh.legal, loop.values(replace(fresh, shoe=shoe)), _NEVER)

    towards = np.eye(10) - 0.1  # Excesses add up to 0.
    slopes = ((values(excess) - values(-excess)) / 2 for excess in towards)
    weights = np.stack([values(np.zeros(10)), *slopes], axis=-1)
    insurance = weights[-1, HIT] - weights[-1, STAND]
    weights[-1] = 0  # From here on this is the state of a decision never met, which stands.
    state_of = loop.hands.of % len(weights)
    no_edge, no_caution = np.zeros(WEIGHTS), np.zeros(len(COUNTS))
    return LinearPlayer(state_of, weights, loop.mean_squares(), insurance, no_edge, no_caution)


@kernel
def _look(table: Record, mind: Record, features: Array) -> None:
    fill_unseen_shares(mind.tracker, table, features)
    for rank in range(10):
        features[rank] = features[rank] * mind.deck_size - mind.deck[rank]


@kernel
def _value(weights: Array, features: Array) -> float:
    total = weights[0]
    for rank in range(10):
        total += weights[1 + rank] * features[rank]
    return float(total)


@kernel
def _play_round(table: Record, mind: Record, player: LinearPlayer) -> tuple[int, float, bool]:
    """The place of its count, what it won, and whether it insured."""
    _look(table, mind, mind.before)
    place = bin_of(math.floor(_value(player.edge, mind.before) / EDGE_STEP))
    deal(table)
    insured = False
    if table.upcard == ACE:
        _look(table, mind, mind.now)
        insured = _value(player.insurance, mind.now) > 0
    side_bet = insured * insurance_payoff(table.dealer.hand)
    begin(table)
    while not table.over:
        state = player.state_of[table.situation, table.upcard - 1]
        _look(table, mind, mind.now)
        for action in range(_ACTIONS):
            if table.legal >> action & 1:
                risk = player.caution[place] * player.mean_square[state, action]
                mind.q[action] = _value(player.weights[state, action], mind.now) - risk
        act(table, greedy(mind.q, table.legal))
    return place, table.reward + side_bet, insured


@kernel
def _play(
    game: tuple[Array, Array, Array, Array],
    player: LinearPlayer,
    estimate: ValueBaseline,
    rounds: int,
    fair: bool,
) -> None:
    table, mind, account, books = game[0][0], game[1][0], game[2][0], game[3][0]
    for played in range(rounds):
        open_round(table.shoe)
        prepare_round(account, books, table, estimate, rounds - played)
        place, won, insured = _play_round(table, mind, player)
        luck, drift = (
            round_control_variates(account, table, estimate, insured) if fair else (0.0, 0.0)
        )
        record_round(account, books, place, won, luck, drift)
    close_shoe(account, books)


@kernel
def _weigh(tables: Array, minds: Array, player: LinearPlayer, rounds: int, evidence: Array) -> None:
    for _ in range(rounds):
        open_round(tables[0].shoe)
        _, won, _ = _play_round(tables[0], minds[0], player)
        note(evidence, minds[0].before, won)


def _seated(rules: Rules, seed: int, job: int) -> tuple[Array, Array]:
    minds = np.zeros(1, _MIND)
    minds["deck"], minds["deck_size"] = rules.deck, rules.deck_size
    return new_tables(rules, seed, job), minds


def weigh_edge(player: LinearPlayer, rules: Rules, seed: int, job: int, rounds: int) -> Array:
    """What least squares needs of the shoe before each deal, and of the real winnings."""
    evidence = np.zeros((WEIGHTS + 1, WEIGHTS + 1))
    _weigh(*_seated(rules, seed, job), player, rounds, evidence)
    return evidence


def linear_dealer(player: LinearPlayer, rules: Rules, seed: int, fair: bool) -> JobRunner:
    # One that was learned in a game with fewer choices meets the rest as a hit or stand.
    unmet = BASE_SITUATION_OF[len(player.state_of) : situation_count(rules)]
    player = player._replace(state_of=np.concatenate([player.state_of, player.state_of[unmet]]))
    estimate = value_baseline(player.from_a_full_shoe(), rules)

    def play(job: int, rounds: int) -> Array:
        books = new_accumulator()
        game = *_seated(rules, seed, job), np.zeros(1, SHOE_ACCUMULATOR), books.view(ACCUMULATOR)
        _play(game, player, estimate, rounds, fair)
        return books

    return play
