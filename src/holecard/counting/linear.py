"""A player who tracks every card, and whose action values are linear in the shoe's composition.

There are ten features: how many more of each card a deck's worth of unseen cards holds than a
fresh deck does. Every vector of weights has a constant first, and then one weight for each feature.
"""

import math
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard.game.actions import ACTIONS
from holecard.game.count import CARD_TRACKER, bin_of, fill_unseen_shares
from holecard.game.hands import ACE
from holecard.game.house import insurance_payoff
from holecard.game.rules import Rules
from holecard.game.shoe import open_round
from holecard.game.situations import BASE_SITUATION_OF, situation_count
from holecard.game.table import act, begin, deal, new_tables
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

EDGE_STEP = 0.0025  # This player's count is its expected edge, in quarters of a point.
WEIGHTS = 11
_ACTIONS = len(ACTIONS)

_SCRATCH = np.dtype(
    [
        ("before_deal", "f8", 10),  # The features that decide the bet.
        ("features", "f8", 10),
        ("q", "f8", _ACTIONS),
        ("tracker", CARD_TRACKER),
        ("deck", "f8", 10),
        ("deck_size", "f8"),
    ],
    align=True,
)


class LinearPlayer(NamedTuple):
    """A player who tracks every card, with values that are linear in the cards left.

    Each vector of weights has an intercept, and then a slope for each of the ten card values. Its
    feature is how many more of that card a deck's worth of the unseen cards holds than a fresh deck
    does. A state is a hand against an upcard. The fields are saved as arrays under these names, so
    renaming one would break saved runs.
    """

    state_of: Array  # [situation, upcard - 1]: the state, which indexes the next two arrays.
    weights: Array  # [state, action, weight]: the action's value.
    mean_square: Array  # [state, action]: the second moment of the return.
    insurance: Array  # [weight]: the value of insuring.
    edge: Array  # [weight]: the value of a round before the deal.
    caution: Array  # [bin]: the risk penalty. Actions rank by value - caution * mean_square.

    def full_shoe_strategy(self) -> Strategy:
        """Return the fixed strategy that this card-tracking player follows when the shoe is full.

        It takes the action with the highest value, ignoring the terms for the cards already dealt.
        """
        return Strategy.greedy(self.weights[self.state_of, :, 0])


@kernel
def _fill_features(table: Record, scratch: Record, features: Array) -> None:
    fill_unseen_shares(scratch.tracker, table, features)
    for rank in range(10):
        features[rank] = features[rank] * scratch.deck_size - scratch.deck[rank]


@kernel
def _value(weights: Array, features: Array) -> float:
    total = weights[0]
    for rank in range(10):
        total += weights[1 + rank] * features[rank]
    return float(total)


@kernel
def _play_round(table: Record, scratch: Record, player: LinearPlayer) -> tuple[int, float, bool]:
    """Play one round with a bet of 1, choosing actions by values that are linear in the cards left.

    Args:
        table: The state of the game, with its shoe ready for the deal.
        scratch: Working arrays. `before_deal` is left holding the shoe's features before the deal.
        player: The weights of the linear functions.

    Returns:
        The edge that the player predicted before the deal, the winnings including insurance, and
        whether it insured. The edge serves as this player's count: it is rounded down to steps of
        `EDGE_STEP`, and returned as an index into `COUNTS`.
    """
    _fill_features(table, scratch, scratch.before_deal)
    count = bin_of(math.floor(_value(player.edge, scratch.before_deal) / EDGE_STEP))
    deal(table)
    insured = False
    if table.upcard == ACE:
        _fill_features(table, scratch, scratch.features)
        insured = _value(player.insurance, scratch.features) > 0
    side_bet = insured * insurance_payoff(table.dealer.hand)
    begin(table)
    while not table.over:
        state = player.state_of[table.situation, table.upcard - 1]
        _fill_features(table, scratch, scratch.features)
        for action in range(_ACTIONS):
            if table.legal >> action & 1:
                penalty = player.caution[count] * player.mean_square[state, action]
                value = _value(player.weights[state, action], scratch.features)
                scratch.q[action] = value - penalty
        act(table, greedy(scratch.q, table.legal))
    return count, table.reward + side_bet, insured


@kernel
def _play_rounds(
    game: tuple[Array, Array, Array, Array],
    player: LinearPlayer,
    baseline: ValueBaseline,
    rounds: int,
    reduce_variance: bool,
) -> None:
    table, scratch, shoe_sums, accumulator = game[0][0], game[1][0], game[2][0], game[3][0]
    for played in range(rounds):
        open_round(table.shoe)
        prepare_round(shoe_sums, accumulator, table, baseline, rounds - played)
        count, won, insured = _play_round(table, scratch, player)
        variate = drift = 0.0
        if reduce_variance:
            variate, drift = round_control_variates(shoe_sums, table, baseline, insured)
        record_round(shoe_sums, accumulator, count, won, variate, drift)
    close_shoe(shoe_sums, accumulator)


@kernel
def _add_products(
    tables: Array, scratches: Array, player: LinearPlayer, rounds: int, row: Array, products: Array
) -> None:
    for _ in range(rounds):
        open_round(tables[0].shoe)
        _, row[WEIGHTS], _ = _play_round(tables[0], scratches[0], player)
        for rank in range(10):
            row[1 + rank] = scratches[0].before_deal[rank]
        for first in range(WEIGHTS + 1):
            for second in range(WEIGHTS + 1):
                products[first, second] += row[first] * row[second]


def _new_game(rules: Rules, seed: int, job: int) -> tuple[Array, Array]:
    scratches = np.zeros(1, _SCRATCH)
    scratches["deck"], scratches["deck_size"] = rules.deck, rules.deck_size
    return new_tables(rules, seed, job), scratches


def regression_sums(player: LinearPlayer, rules: Rules, seed: int, job: int, rounds: int) -> Array:
    """Simulate rounds, and return the sums needed to regress their winnings on the cards left.

    Args:
        player: The player of the rounds.
        rules: The game.
        seed: The run's random seed.
        job: The number of this piece of the run. Each number gets different shuffles.
        rounds: How many rounds to play.

    Returns:
        The 12 × 12 sum over rounds of z zᵀ, for z = (1, ten features, winnings). The features are
        each card's surplus per deck among the unseen cards, before the deal.
    """
    row, products = np.ones(WEIGHTS + 1), np.zeros((WEIGHTS + 1, WEIGHTS + 1))
    _add_products(*_new_game(rules, seed, job), player, rounds, row, products)
    return products


def linear_runner(
    player: LinearPlayer, rules: Rules, seed: int, reduce_variance: bool
) -> JobRunner:
    """Return a function that simulates a batch of rounds for a player who tracks every card.

    The function takes a job number, which with `seed` determines the shuffles, and a number of
    rounds. It returns their results, summed by count, in an array that can be added to those of
    other jobs. With `reduce_variance`, it also records control variates.
    """
    # Situations that its own game did not offer are played as a choice between hit and stand.
    unknown = BASE_SITUATION_OF[len(player.state_of) : situation_count(rules)]
    player = player._replace(state_of=np.concatenate([player.state_of, player.state_of[unknown]]))
    baseline = value_baseline(player.full_shoe_strategy(), rules)

    def run_job(job: int, rounds: int) -> Array:
        accumulator = new_accumulator()
        sums = np.zeros(1, SHOE_ACCUMULATOR), accumulator.view(ACCUMULATOR)
        game = *_new_game(rules, seed, job), *sums
        _play_rounds(game, player, baseline, rounds, reduce_variance)
        return accumulator

    return run_job
