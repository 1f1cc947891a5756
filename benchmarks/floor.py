"""The dealing floor: how fast one core shuffles and deals six-deck shoes while playing no game.

Other timings are divided by it, so that they can be compared between machines. Four shoes are dealt
side by side to the cut card by a lazy Fisher-Yates shuffle, two cards from each SplitMix64 number.
"""

import numba
import numpy as np

from holecard.game.rng import COUNTER_STEP, random_bits

SIZE, CUT, PASSES = 312, 234, 200_000
SUIT = np.array([*range(1, 10), 10, 10, 10, 10], np.uint8)
CARDS = 4 * CUT * PASSES


@numba.njit(inline="always")
def _swap(cards, shoe, top, fraction):
    pick = np.uint64(top) + (fraction * np.uint64(SIZE - top) >> np.uint64(32))
    card = cards[shoe, pick]
    cards[shoe, pick], cards[shoe, top] = cards[shoe, top], card
    return card


@numba.njit
def deal() -> int:
    """Deal `CARDS` cards, and return their sum so that the work cannot be optimised away."""
    cards, counter, pips = np.empty((4, SIZE), np.uint8), np.uint64(0), np.uint64(0)
    for place in range(SIZE):
        cards[:, place] = SUIT[place % len(SUIT)]
    for _ in range(PASSES):
        for top in range(CUT):
            for shoe in range(0, 4, 2):
                counter += COUNTER_STEP
                random = random_bits(counter)
                pips += _swap(cards, shoe, top, random >> np.uint64(32))
                pips += _swap(cards, shoe + 1, top, random & np.uint64(0xFFFFFFFF))
    return int(pips)
