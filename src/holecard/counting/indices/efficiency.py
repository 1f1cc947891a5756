"""How well tags suit a game, as Peter Griffin measures it in The Theory of Blackjack.

A card's effect is what a larger share of it does to a value, here in an infinite deck.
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

_NUDGE = 1e-4
_LEFT = 20 / 52  # Playing efficiency is taken with this share of one deck unseen.
_RIVALS = {10: DOUBLE, 11: DOUBLE} | dict.fromkeys(range(12, 17), STAND)  # Of a hit, by hard total.
_IS_TEN = np.arange(1, 11) == TEN


class _Choices(NamedTuple):
    """The choices on which playing efficiency is measured."""

    visits: Array
    lead: Array  # Of one action over the other, from a full shoe.
    effects: Array  # [choice, card - 1]


def _covariance(rules: Rules, one: Array, other: Array) -> Array:
    shares = rules.shoe / rules.shoe.sum()
    covariance: Array = (one - (one @ shares)[..., None]) * other @ shares
    return covariance


def _correlation(rules: Rules, tags: Sequence[float], effects: Array) -> Array:
    """Positive if the cards that are counted up are those that the player is better without."""
    counted = np.array(tags, float)
    scale = np.sqrt(
        abs(_covariance(rules, counted, counted) * _covariance(rules, effects, effects))
    )
    return np.where(scale > 1e-7, -_covariance(rules, effects, counted) / (scale + 1e-300), 0)


def betting_correlation(rules: Rules, tags: Sequence[float]) -> float:
    slope = value_baseline(solution_of(rules).basic, rules).slope
    return float(_correlation(rules, tags, slope[1:]))


def insurance_correlation(rules: Rules, tags: Sequence[float]) -> float:
    return float(_correlation(rules, tags, 1.0 * _IS_TEN))


@lru_cache(maxsize=4)
def _choices(rules: Rules) -> _Choices:
    solution, shares = solution_of(rules), rules.shoe / rules.shoe.sum()
    policy, visits = solution.basic.probabilities, evaluate(solution, solution.basic).visits
    nudged = [shares, *(shares + _NUDGE * (np.eye(10) - shares))]
    q = np.array([round_values(house_of(rules), policy, each)[2] for each in nudged])
    hand, legal = HAND[: len(policy)], MASK[: len(policy)]
    hard = (SOFT[hand] == 0) & (ROW[: len(policy)] == TOTAL_ROW[hand]) & legal[:, HIT]
    met, leads = [shares[[ACE - 1]]], [1.5 * np.array(nudged)[:, [TEN - 1]] - 0.5]  # Insurance.
    for total, rival in _RIVALS.items():
        mine = hard & (TOTAL[hand] == total) & legal[:, rival]
        met.append(visits[mine].sum(axis=0))
        lead = (visits[mine] * (q[..., rival] - q[..., HIT])[:, mine]).sum(axis=1)
        leads.append(lead / np.maximum(met[-1], 1e-300))
    by_shoe = np.hstack(leads)
    return _Choices(np.concatenate(met), by_shoe[0], (by_shoe[1:] - by_shoe[0]).T / _NUDGE)


def playing_efficiency(rules: Rules, tags: Sequence[float]) -> float:
    """The share that the count gets of all there is to gain by changing plays: insurance, and hard
    totals of 10 to 16. Each choice's lead is taken to be normal and linear in the cards left.
    """
    from scipy.special import ndtr

    visits, lead, effects = _choices(rules)
    left = _LEFT * rules.deck_size
    scatter = (rules.deck_size - left) / (rules.deck_size - 1) / left
    sd = np.sqrt(scatter * abs(_covariance(rules, effects, effects)))

    def gain(known_sd: Array) -> float:
        z = abs(lead) / np.maximum(known_sd, 1e-9)
        beyond = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z)
        return float(visits @ (known_sd * beyond))

    return gain(sd * abs(_correlation(rules, tags, effects))) / (gain(sd) or 1)
