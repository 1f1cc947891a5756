"""How well a system's tags suit a game, as Peter Griffin measures it in The Theory of Blackjack.

Each measure correlates the tags with effects of removal. Here a card's effect is the derivative of
a value with respect to that card's share of an infinite deck.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.exact.evaluation import evaluate
from holecard.exact.solution import solution_of
from holecard.game.actions import DOUBLE, HIT, STAND
from holecard.game.hands import ACE, SOFT, TEN, TOTAL
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import HAND, MASK
from holecard.simulation.control_variates import round_values, value_baseline
from holecard.strategy.cells import ROW, TOTAL_ROW

_SHARE_STEP = 1e-4  # For finite differences.
_SHARE_UNSEEN = 20 / 52  # Playing efficiency is defined with this share of one deck left.
# By hard total, the action that is compared with a hit.
_ALTERNATIVES = {10: DOUBLE, 11: DOUBLE} | dict.fromkeys(range(12, 17), STAND)
_IS_TEN = np.arange(1, 11) == TEN


class _Decisions(NamedTuple):
    """The decisions on which playing efficiency is measured: insurance, and hard 10 to 16."""

    visits: Array
    advantage: Array  # Of one action over the other, from a full shoe.
    effects: Array  # [decision, card - 1], on that advantage.


def _covariance(rules: Rules, first: Array, second: Array) -> Array:
    """Return the covariance over the cards of a deck, which are the last axis."""
    shares = rules.shoe / rules.shoe.sum()
    covariance: Array = (first - (first @ shares)[..., None]) * second @ shares
    return covariance


def _correlation(rules: Rules, tags: Sequence[float], effects: Array) -> Array:
    """It is positive if the cards with high tags are those that the player is better without."""
    values = np.array(tags, float)
    scale = np.sqrt(abs(_covariance(rules, values, values) * _covariance(rules, effects, effects)))
    return np.where(scale > 1e-7, -_covariance(rules, effects, values) / (scale + 1e-300), 0)


def betting_correlation(rules: Rules, tags: Sequence[float]) -> float:
    """Return the correlation of the tags with each card's effect on basic strategy's EV."""
    slope = value_baseline(solution_of(rules).basic, rules).slope
    return float(_correlation(rules, tags, slope[1:]))


def insurance_correlation(rules: Rules, tags: Sequence[float]) -> float:
    """Return the correlation of the tags with not being a ten."""
    return float(_correlation(rules, tags, 1.0 * _IS_TEN))


@lru_cache(maxsize=4)
def _decisions(rules: Rules) -> _Decisions:
    solution, shares = solution_of(rules), rules.shoe / rules.shoe.sum()
    policy, visits = solution.basic.probabilities, evaluate(solution, solution.basic).visits
    decks = np.array([shares, *(shares + _SHARE_STEP * (np.eye(10) - shares))])
    q = np.array([round_values(house_of(rules), policy, deck)[2] for deck in decks])
    hand, legal = HAND[: len(policy)], MASK[: len(policy)]
    hard = (SOFT[hand] == 0) & (ROW[: len(policy)] == TOTAL_ROW[hand]) & legal[:, HIT]
    frequencies, advantages = [shares[[ACE - 1]]], [1.5 * decks[:, [TEN - 1]] - 0.5]  # Insurance.
    for total, action in _ALTERNATIVES.items():
        selected = hard & (TOTAL[hand] == total) & legal[:, action]
        frequencies.append(visits[selected].sum(axis=0))
        weighted = (visits[selected] * (q[..., action] - q[..., HIT])[:, selected]).sum(axis=1)
        advantages.append(weighted / np.maximum(frequencies[-1], 1e-300))
    by_deck = np.hstack(advantages)
    effects = (by_deck[1:] - by_deck[0]).T / _SHARE_STEP
    return _Decisions(np.concatenate(frequencies), by_deck[0], effects)


def playing_efficiency(rules: Rules, tags: Sequence[float]) -> float:
    """Return the count's share of all that can be gained by changing plays with the cards left.

    Each decision's advantage is taken to be normal, and linear in the shares of the cards.
    """
    from scipy.special import ndtr

    visits, advantage, effects = _decisions(rules)
    unseen = _SHARE_UNSEEN * rules.deck_size
    sampling_variance = (rules.deck_size - unseen) / (rules.deck_size - 1) / unseen
    sd = np.sqrt(sampling_variance * abs(_covariance(rules, effects, effects)))

    def expected_gain(known_sd: Array) -> float:
        """The gain for a player who knows a part of the advantage with this standard deviation."""
        z = abs(advantage) / np.maximum(known_sd, 1e-9)
        normal_loss = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z)
        return float(visits @ (known_sd * normal_loss))

    return expected_gain(sd * abs(_correlation(rules, tags, effects))) / (expected_gain(sd) or 1)
