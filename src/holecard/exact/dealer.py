"""How the dealer's hand ends, for thousands of slightly different shoes at once.

All orders of the same cards are equally likely. So the chance of an ending is a sum over a fixed
list of some 1,700 final hands: the chance of one order, times the orders the dealer can draw.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, allocating_kernel
from holecard.game.hands import CARDS, KEY, NEXT, SIZE
from holecard.game.house import House

BLOCK = 128  # Shoes worked on side by side, so that the innermost loops become vector code.


class _Hands(NamedTuple):
    """Every hand the dealer can hold, each as a smaller one plus a card."""

    parent: Array  # A row of the work table. Row 0 is the empty hand.
    row: Array  # Its own. Final hands share the last one.
    card: Array  # card - 1
    repeats: Array  # How many of that card the parent holds.
    size: Array  # The parent's.
    ending: Array
    orders: Array  # [hand, upcard - 1]; zeros unless the hand is final.


@lru_cache(maxsize=4)
def _hands(house: House) -> _Hands:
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
    return _Hands._make(
        [*(c[first[order]].astype(np.uint32) for c in columns), final_orders[order]]
    )


@allocating_kernel
def _add_up(shoes: Array, depletes: bool, hands: _Hands, endings: Array) -> None:
    chance = np.ones((hands.row.max() + 1, BLOCK))
    left, per_card = np.empty((10, BLOCK)), np.empty((hands.size.max() + 1, BLOCK))
    sums, product = np.empty((10, endings.shape[2], BLOCK)), np.empty(BLOCK)
    for first in range(0, len(shoes), BLOCK):
        lanes = min(BLOCK, len(shoes) - first)
        for lane in range(lanes):
            cards = 0.0
            for card in range(10):
                left[card, lane] = shoes[first + lane, card]
                cards += left[card, lane]
            for size in range(len(per_card)):
                per_card[size, lane] = 1 / max(cards - size * depletes, 1.0)
        sums[:] = 0.0
        for hand in range(len(hands.row)):
            parent, row, card = hands.parent[hand], hands.row[hand], hands.card[hand]
            size, ending = hands.size[hand], hands.ending[hand]
            gone = hands.repeats[hand] * depletes
            for lane in range(lanes):
                share = max(left[card, lane] - gone, 0.0) * per_card[size, lane]
                product[lane] = chance[parent, lane] * share
            if row < len(chance) - 1:
                for lane in range(lanes):
                    chance[row, lane] = product[lane]
            for up in range(10):
                orders = hands.orders[hand, up]
                if orders:
                    for lane in range(lanes):
                        sums[up, ending, lane] += orders * product[lane]
        for lane in range(lanes):
            for up in range(10):
                for ending in range(endings.shape[2]):
                    endings[first + lane, up, ending] = sums[up, ending, lane]


def dealer_outcomes(shoes: Array, depletes: bool, house: House) -> Array:
    """[shoe, upcard - 1, ending]: the chance of that upcard and then that ending."""
    endings = np.empty((len(shoes), 10, house.outcome_count))
    _add_up(np.ascontiguousarray(shoes, float), depletes, _hands(house), endings)
    return endings
