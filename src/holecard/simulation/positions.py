"""The count as a table lookup, for the fast path."""

from typing import NamedTuple

import numpy as np

from holecard.game.count import ZERO, count_place
from holecard.game.rules import Rules
from holecard.support.compiled import Array, kernel

STRIDE = 1024  # More than the cards in any shoe.


class Positions(NamedTuple):
    """A position is one number for both things that a count depends on:
    (running count - the lowest possible) * STRIDE + cards seen.
    """

    step: Array  # [card]: what seeing it adds to a position
    place: Array  # [position]: the place in COUNTS
    fresh: int  # The position after a shuffle.


@kernel
def _fill(watches: Array, size: int, lowest: int, unit: int, count: Array) -> None:
    for row in range(len(count)):
        for seen in range(size + 1):
            count[row, seen] = count_place(watches[0], (lowest + row) * unit, size - seen)


def positions_of(watches: Array, rules: Rules) -> Positions | None:
    """None for tags so fine that the table would be huge."""
    unit = int(np.gcd.reduce(watches[0]["tags"])) or 1
    tags = watches[0]["tags"] // unit
    whole_shoe = rules.shoe * tags[1:]
    lowest, highest = int(whole_shoe[whole_shoe < 0].sum()), int(whole_shoe[whole_shoe > 0].sum())
    if highest - lowest > 8192:
        return None
    count = np.full((highest - lowest + 1, STRIDE), ZERO, np.uint8)
    _fill(watches, rules.shoe.sum(), lowest, unit, count)
    return Positions((tags * STRIDE + 1).astype(np.uint32), count.ravel(), -lowest * STRIDE)
