"""The probability of each dealer outcome, for thousands of slightly different shoes at once.

Every hand of the player's removes different cards from the shoe, so the solver needs the dealer's
outcomes for about 26,000 shoes. A recursion over the dealer's draws for each would be slow.

Instead, note that every order of the same cards is equally likely. So the probability of a final
hand is that of one order of its cards, times the number of orders in which the dealer would draw
them all without standing sooner. That number depends only on the rules. The probability of an
outcome is then a sum over a fixed list of about 1,700 final hands. The list is the same for every
shoe, so the sum is computed for a block of shoes at a time.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, light_kernel
from holecard.game.hands import CARDS, KEY, NEXT, SIZE
from holecard.game.house import House

BLOCK = 128  # Shoes processed side by side, so that the inner loops compile to vector instructions.
_CACHE_LINE = 64  # In bytes.


class _DealerHands(NamedTuple):
    """Every hand that the dealer can hold, as parallel arrays with one entry per hand.

    A hand is stored as a smaller hand, its parent, plus one card. Parents come first, so one loop
    can compute each hand's probability from its parent's.
    """

    parent: Array  # The parent's row in the working table. Row 0 is the empty hand.
    row: Array  # The hand's own row. Final hands have no children, so they share the last.
    card: Array  # The card added, minus 1.
    repeats: Array  # How many of that card the parent holds.
    size: Array  # The parent's number of cards.
    outcome: Array  # The dealer outcome, if the hand is final.
    orders: Array  # [hand, upcard - 1]: the number of ways to draw a final hand, or else 0


@lru_cache(maxsize=4)
def _dealer_hands(house: House) -> _DealerHands:
    """List the hands that the dealer can hold under a game's rules.

    For each hand on which the dealer stops, also count the orders in which its cards can be drawn
    without stopping sooner. Multiplying that count by the probability of one order gives the hand's
    probability.
    """
    draws = house.dealer_draws
    orders = np.zeros((len(SIZE), 10))
    orders[1:11] = np.eye(10)
    for size in range(1, SIZE.max() + 1):
        level = np.flatnonzero(draws & (size == SIZE))
        np.add.at(orders, NEXT[level, 1:], orders[level, None])
    drawing = np.append(0, np.flatnonzero(draws & orders.any(axis=1)))
    parent, card = np.indices((len(drawing), 10)).reshape(2, -1)
    before = drawing[parent]
    after = NEXT[before, card + 1]
    _, first, same = np.unique(KEY[before] + KEY[card + 1], return_index=True, return_inverse=True)
    final_orders = np.zeros((len(first), 10))
    np.add.at(final_orders, same, orders[before] * ~draws[after, None])
    row = np.where(draws[after], np.searchsorted(drawing, after), len(drawing))
    columns = parent, row, card, CARDS[before, card], SIZE[before], house.outcome[after]
    order = np.argsort(first)
    return _DealerHands._make(
        [*(c[first[order]].astype(np.uint32) for c in columns), final_orders[order]]
    )


class _Block(NamedTuple):
    """Working arrays for one block of shoes, which lie side by side along each last axis."""

    left: Array  # [card - 1, shoe]: how many of that card the shoe holds
    per_card: Array  # [cards drawn, shoe]: 1 / the number of cards that then remain
    probability: Array  # [a hand's row, shoe]: that of drawing its cards in one given order
    product: Array  # [shoe]: the same for the hand being computed
    sums: Array  # [upcard - 1, dealer's result, shoe]: the results


@light_kernel
def _sum_outcomes(lanes: int, depletes: bool, hands: _DealerHands, block: _Block) -> None:
    """Add up the probability of each upcard and dealer's result for a block of shoes.

    Args:
        lanes: The number of shoes in the block.
        depletes: Whether drawn cards leave the shoe. It is false for an infinite deck.
        hands: Every hand that the dealer can hold, with the number of orders that reach it.
        block: The shoes, and the array `sums` to which the results are added.
    """
    left, per_card, probability, product, sums = block
    for hand in range(len(hands.row)):
        parent, row, card = hands.parent[hand], hands.row[hand], hands.card[hand]
        size, outcome = hands.size[hand], hands.outcome[hand]
        gone = hands.repeats[hand] * depletes
        for lane in range(lanes):
            held = left[card, lane] - gone
            share = (held if held > 0 else 0.0) * per_card[size, lane]
            product[lane] = probability[parent, lane] * share
        if row < len(probability) - 1:
            for lane in range(lanes):
                probability[row, lane] = product[lane]
        for up in range(len(sums)):
            orders = hands.orders[hand, up]
            if orders:
                for lane in range(lanes):
                    sums[up, outcome, lane] += orders * product[lane]


def _aligned_zeros(*shape: int) -> Array:
    """Return zeros of shape [*shape, BLOCK], aligned in memory to suit vector instructions."""
    size = math.prod(shape) * BLOCK
    spare = np.zeros(size + _CACHE_LINE)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + size].reshape(*shape, BLOCK)


def dealer_outcomes(shoes: Array, depletes: bool, house: House) -> Array:
    """Compute the joint probability of each upcard and dealer outcome.

    An outcome is how the dealer's hand ends. In most games it is 17 to 21, a bust or a natural.

    Args:
        shoes: Card counts, indexed [shoe, card - 1]. The upcard is drawn from these too.
        depletes: Whether drawn cards leave the shoe. It is false for an infinite deck.
        house: The rules of play.

    Returns:
        Probabilities indexed [shoe, upcard - 1, dealer outcome].
    """
    outcomes = np.empty((len(shoes), 10, house.outcome_count))
    hands = _dealer_hands(house)
    block = _Block(
        left=_aligned_zeros(10),
        per_card=_aligned_zeros(int(hands.size.max()) + 1),
        probability=_aligned_zeros(int(hands.row.max()) + 1),
        product=_aligned_zeros(),
        sums=_aligned_zeros(10, house.outcome_count),
    )
    block.probability[0] = 1  # That of the empty hand.
    drawn = depletes * np.arange(len(block.per_card))[:, None]
    for first in range(0, len(shoes), BLOCK):
        lanes = min(BLOCK, len(shoes) - first)
        block.left[:, :lanes] = shoes[first : first + lanes].T
        block.per_card[:] = 1 / np.maximum(block.left.sum(axis=0) - drawn, 1.0)
        block.sums[:] = 0
        _sum_outcomes(lanes, depletes, hands, block)
        outcomes[first : first + lanes] = block.sums[..., :lanes].transpose(2, 0, 1)
    return outcomes
