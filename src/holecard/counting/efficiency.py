"""Betting correlation, playing efficiency and insurance correlation of a card counting system.

These are Peter Griffin's measures, from The Theory of Blackjack, of how well a system's tags suit a
game. Each correlates the tags with effects of removal: how much taking a card out of the shoe
changes an EV. Here an effect is the derivative with respect to the card's share of an infinite
deck.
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
    """The decisions on which a counting system's playing efficiency is measured.

    They are insurance, doubling or hitting hard 10 and 11, and standing or hitting on hard 12 to
    16, against each upcard.

    Attributes:
        visits: How often each decision occurs in a round.
        advantage: The EV of insuring, doubling or standing less that of the alternative, from a
            full shoe.
        effects: The derivative of that advantage by each card's share, indexed [decision, card -
            1].
    """

    visits: Array
    advantage: Array
    effects: Array


def _covariance(rules: Rules, first: Array, second: Array) -> Array:
    """Return the covariance of two properties of a card that is drawn at random from a full shoe.

    The last axis of `first` and `second` has a value for each card from ace to ten, such as its
    tag.
    """
    shares = rules.shoe / rules.shoe.sum()
    covariance: Array = (first - (first @ shares)[..., None]) * second @ shares
    return covariance


def _correlation(rules: Rules, tags: Sequence[float], effects: Array) -> Array:
    """Return the correlation of a counting system's tags with the gain from removing each card.

    It is positive if the cards with high tags are those that the player is better off without.

    Args:
        rules: The game, whose shoe gives the weight of each card.
        tags: The tag of each card, from ace to ten.
        effects: How a value grows with each card's share of the shoe, with the cards on the last
            axis.
    """
    values = np.array(tags, float)
    scale = np.sqrt(abs(_covariance(rules, values, values) * _covariance(rules, effects, effects)))
    return np.where(scale > 1e-7, -_covariance(rules, effects, values) / (scale + 1e-300), 0)


def betting_correlation(rules: Rules, tags: Sequence[float]) -> float:
    """Return how well a count predicts the player's edge, as a correlation of at most 1.

    The counting `tags`, from ace to ten, are correlated with the change in basic strategy's EV when
    each card is removed from the shoe.
    """
    slope = value_baseline(solution_of(rules).basic, rules).slope
    return float(_correlation(rules, tags, slope[1:]))


def insurance_correlation(rules: Rules, tags: Sequence[float]) -> float:
    """Return how well a count tells when to take insurance, as a correlation of at most 1.

    Insurance pays only if the dealer's hole card is a ten, so the counting `tags`, from ace to ten,
    are correlated with whether each card is not a ten.
    """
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
    """Return how well a count with these `tags` guides deviations from basic strategy, from 0 to 1.

    It is the gain from deviating by the count, as a share of the gain from deviating with knowledge
    of exactly which cards are left. The EV difference between a decision's two actions is taken to
    be normally distributed, and linear in the shares of the cards.
    """
    from scipy.special import ndtr

    visits, advantage, effects = _decisions(rules)
    unseen = _SHARE_UNSEEN * rules.deck_size
    sampling_variance = (rules.deck_size - unseen) / (rules.deck_size - 1) / unseen
    sd = np.sqrt(sampling_variance * abs(_covariance(rules, effects, effects)))

    def expected_gain(known_sd: Array) -> float:
        """Return the expected gain a round from switching action whenever the other looks better.

        Args:
            known_sd: For each decision, the standard deviation from shoe to shoe of the player's
                estimate of the EV difference between its two actions. Better information raises it.
        """
        z = abs(advantage) / np.maximum(known_sd, 1e-9)
        normal_loss = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z)
        return float(visits @ (known_sd * normal_loss))

    return expected_gain(sd * abs(_correlation(rules, tags, effects))) / (expected_gain(sd) or 1)
