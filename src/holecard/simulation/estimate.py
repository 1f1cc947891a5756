"""What a round is worth at each point in it, if every card had its chance in a full shoe.

This is the fixed estimate against which luck is measured. It need not be right: a poor one leaves
more noise, but no bias. It is made from the rules' tables alone, and not by the solver.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, allocating_kernel, kernel
from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.cards import ACE, TEN
from holecard.game.hands import NEXT, PAIR, SIZE
from holecard.game.observations import distinct
from holecard.game.rules import Rules
from holecard.game.situations import UP, situation, situations
from holecard.game.tabulated import HANDS, House, house_of
from holecard.strategy.table import Strategy

# A hand is valued as unsplit, as split from aces, or as split from any other card.
UNSPLIT, FROM_ACES, FROM_OTHERS = range(3)
_SPLIT_CARD = np.array([0, ACE, TEN])
_NUDGE = 1e-4  # Of a card's share, to find the slope of a round's worth.


class Estimate(NamedTuple):
    """Each table's last axis is by hand, so that `NEXT` finds its worth after any card."""

    first_card: Array  # [hand]
    upcard: Array  # [first card, upcard]
    dealt: Array  # [upcard, hand], before any peek
    player: Array  # [upcard, origin, room for a split, doubled, hand], once a peek has found none
    action: Array  # [situation, upcard - 1, action]
    dealer: Array  # [pay, the dealer's hand]
    pay: Array  # [surrendered, doubled, from a split, hand]: a row of `dealer`
    slope: Array  # [card]: what a round gains as that card's share grows


@kernel
def origin_of(split_card: int) -> int:
    return min(split_card, FROM_OTHERS)


@kernel
def _mean_after(worth: Array, hand: int, shares: Array) -> float:
    mean = 0.0
    for card in range(1, 11):
        mean += shares[card - 1] * worth[NEXT[hand, card]]
    return mean


@allocating_kernel
def _back_up(legal: Array, stopping: Array, policy: Array, shares: Array, q: Array) -> Array:
    """`Estimate.player`. Hands with no room come first, since a split is worth two of those."""
    worth = np.zeros((11, 3, 2, 2, HANDS))
    for up, room, origin in np.ndindex(10, 2, 3):
        origin = FROM_OTHERS - origin
        own, split = worth[up + 1, origin, room], min(origin, 1)
        if room and origin:  # Only two cards can be split.
            own[:] = worth[up + 1, origin, 0]
        elif not (room or origin):
            continue
        for hand in range(HANDS - 1, 10, -1):
            if room and origin and SIZE[hand] != 2:
                continue
            for doubled in range(2):
                offered = legal[doubled, _SPLIT_CARD[origin], room, hand, up]
                own[doubled, hand] = stopping[0, doubled, split, hand, up]
                if offered == ONLY_STAND or (doubled and SIZE[hand] == 2):
                    continue
                at = situation(hand, split, offered)
                values = q[at, up]
                values[STAND] = own[doubled, hand]
                values[SURRENDER] = stopping[1, doubled, split, hand, up]
                if offered >> HIT & 1:
                    values[HIT] = _mean_after(own[0], hand, shares)
                if offered >> DOUBLE & 1:
                    values[DOUBLE] = _mean_after(own[1], hand, shares)
                if offered >> SPLIT:
                    after = worth[up + 1, origin_of(PAIR[hand]), 1 - split, 0]
                    values[SPLIT] = 2 * _mean_after(after, PAIR[hand], shares)
                own[doubled, hand] = 0.0
                for action in range(len(values)):
                    own[doubled, hand] += policy[at, up, action] * values[action]
    return worth


def _endings_from(house: House, shares: Array) -> Array:
    """[the dealer's hand, ending]"""
    endings = np.eye(house.endings)[house.ending]
    for size in range(SIZE[house.dealer_draws].max(), 0, -1):
        hands = np.flatnonzero(house.dealer_draws & (size == SIZE))
        endings[hands] = shares @ endings[NEXT[hands, 1:]]
    return endings


def round_values(house: House, policy: Array, shares: Array) -> tuple[Array, Array, Array]:
    """`dealt`, `player` and `action`."""
    endings = _endings_from(house, shares)[1:11]
    natural = endings[:, -1] * house.peek
    endings[:, -1] -= natural
    endings /= np.maximum(1 - natural, 1e-300)[:, None]
    q = np.zeros(policy.shape)
    legal = house.legal if house.max_hands > 1 else house.legal[:, :, [0, 0]].copy()
    player = _back_up(legal, house.winnings @ endings.T, policy, shares, q)

    first = np.flatnonzero(SIZE == 2)[:, None]
    gives_up = policy[situations(first, 0, house.offered()[first, UP]), UP, SURRENDER]
    stands, surrenders = (house.paid(surrendered=way)[first, -1] for way in (False, True))
    to_natural = stands + gives_up * house.peek_waits * (surrenders - stands)
    dealt = player[:, UNSPLIT, 1, 0].copy()
    dealt[UP + 1, first] += natural * (to_natural - dealt[UP + 1, first])
    return dealt, player, q


def estimate_of(strategy: Strategy, rules: Rules) -> Estimate:
    house, policy = house_of(rules), strategy.covering(rules).probabilities
    shares = rules.shoe / rules.shoe.sum()

    def before_the_deal(dealt: Array, shares: Array) -> tuple[Array, Array]:
        upcard = (dealt[:, NEXT[:11, 1:]] @ shares).T.copy()
        return upcard[:, 1:] @ shares, upcard

    dealt, player, q = round_values(house, policy, shares)
    first_card, upcard = before_the_deal(dealt, shares)
    slope = np.zeros(11)
    for card in range(1, 11) if rules.cut else ():
        nudged = shares + _NUDGE * ((np.arange(1, 11) == card) - shares)
        worth, _ = before_the_deal(round_values(house, policy, nudged)[0], nudged)
        slope[card] = (worth[1:] @ nudged - first_card[1:] @ shares) / _NUDGE
    paid = house.winnings.reshape(-1, house.endings)
    first, pay = distinct(paid)
    dealer = paid[first] @ _endings_from(house, shares).T
    pay = pay.reshape(house.winnings.shape[:-1]).astype(np.uint32)
    return Estimate(first_card, upcard, dealt, player, q, dealer, pay, slope)
