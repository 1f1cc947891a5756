"""Every choice a player can face, whatever the rules.

A situation is a hand, whether it came from a split, and its legal actions. A decision is a
situation against an upcard. In most games a hand of three cards or more only hits or stands, so
those situations come first, and a table for such a game ends there: its `extent` is USUAL.
"""

from functools import lru_cache

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard.game.actions import DOUBLE, HIT_OR_STAND, MASKS, ONLY_STAND, RESCUE, SURRENDER
from holecard.game.hands import CARDS, NEXT, SIZE
from holecard.game.rules import Rules
from holecard.game.tabulated import house_of

UP = np.arange(10)  # Each upcard's column.
_DOUBLE, _SURRENDER = 1 << DOUBLE, 1 << SURRENDER
_LATER_SETS = (  # What a hand of three cards or more may be offered, commonest first.
    *(HIT_OR_STAND, HIT_OR_STAND | _DOUBLE, RESCUE),
    *(HIT_OR_STAND | _SURRENDER, HIT_OR_STAND | _DOUBLE | _SURRENDER),
    *(ONLY_STAND | _DOUBLE, RESCUE | _DOUBLE),
)


def _enumerate() -> tuple[Array, Array]:
    """Two cards may come with any actions beside standing."""
    first, later = np.flatnonzero(SIZE == 2), np.flatnonzero(SIZE > 2)
    any_set = np.arange(ONLY_STAND, 32, 2)
    hand = np.append(first.repeat(len(any_set)), np.tile(later, len(_LATER_SETS)))
    legal = np.append(np.tile(any_set, len(first)), np.repeat(_LATER_SETS, len(later)))
    return hand.repeat(2), legal.repeat(2)  # Unsplit, and then from a split.


HAND, LEGAL = _enumerate()  # [situation], like the three below
FROM_SPLIT = np.arange(len(HAND)) & 1
DOUBLED = ((SIZE[HAND] > 2) & (LEGAL == RESCUE)).astype(int)
MASK = MASKS[LEGAL].astype(bool)

_BLOCK = 2 * np.count_nonzero(SIZE > 2)
EXTENTS = range(len(HAND) - _BLOCK * (len(_LATER_SETS) - 1), len(HAND) + 1, _BLOCK)
USUAL = EXTENTS[0]

_UNSPLIT = np.zeros((len(SIZE), 32), np.uint16)  # [hand, legal]
_UNSPLIT[HAND[::2], LEGAL[::2]] = np.arange(0, len(HAND), 2)
_UNSPLIT[SIZE > 2, ONLY_STAND] = _UNSPLIT[SIZE > 2, HIT_OR_STAND]


def situations(hand: Array | int, from_split: Array | int, legal: Array | int) -> Array:
    found: Array = _UNSPLIT[hand, legal] + from_split
    return found


situation = kernel(situations)

# [situation]: itself or, past USUAL, the same hand with only hit or stand.
NEAREST_USUAL = situations(HAND, FROM_SPLIT, np.where(SIZE[HAND] > 2, HIT_OR_STAND, LEGAL))


def _held(rules: Rules, split_card: int) -> tuple[Array, Array]:
    """The hands that can come of this split card, and [hand, upcard - 1]: if the shoe has both."""
    other = np.arange(1, 11) == split_card  # The card that went to the other hand.
    hands = np.flatnonzero((SIZE >= 2) & (other <= CARDS).all(axis=1))
    taken = CARDS[hands].astype(int) + other
    shoe = rules.shoe * 100 if rules.infinite else rules.shoe  # No hand can use that up.
    left = shoe - taken
    return hands, (left >= 0).all(axis=1, keepdims=True) & (left > 0)


@lru_cache(maxsize=16)
def reachable(rules: Rules) -> Array:
    """[situation, upcard - 1]: the real choices that some way of playing these rules can meet."""
    house, met = house_of(rules), np.zeros((len(HAND), 10), bool)
    for split_card in range(11 if rules.max_hands > 1 else 1):
        hands, dealable = _held(rules, split_card)
        doubles = house.offered(split_card)[hands] >> DOUBLE & 1
        after_double = np.isin(hands, NEXT[hands[doubles.any(axis=1)], 1:])[:, None]
        for room, doubled in ((False, False), (rules.max_hands > 2, False), (False, True)):
            legal = house.offered(split_card, room or not split_card, doubled)[hands]
            row, up = np.nonzero(dealable & (legal != ONLY_STAND) & (after_double | (not doubled)))
            met[situations(hands[row], split_card > 0, legal[row, up]), up] = True
    return met[: extent(rules)].copy()


@lru_cache(maxsize=16)
def extent(rules: Rules) -> int:
    """How many situations a table for these rules has."""
    offered = np.bincount(house_of(rules).legal[..., SIZE > 2, :].ravel(), minlength=32)
    return max(size for size, legal in zip(EXTENTS, _LATER_SETS, strict=True) if offered[legal])
