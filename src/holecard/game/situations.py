"""Every choice a player can face, whatever the rules.

A situation is a hand, whether it came from a split, and its legal actions. A decision is a
situation against an upcard, and indexes a table of shape `DECISIONS`.
"""

from functools import lru_cache

import numpy as np

from holecard.game.actions import HIT_OR_STAND, MASKS, ONLY_STAND
from holecard.game.cards import DECK
from holecard.game.hands import BUST, CARDS, PAIR, SIZE, TWO_CARDS
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.support.compiled import Array, kernel

# Two cards may come with any actions beside standing; more cards only ever hit or stand.
_variants = np.select([SIZE == 2, SIZE > 2], [32, 2])[:BUST]
_FIRST = (np.cumsum(_variants) - _variants).astype(np.uint16)
_STRIDE = (_variants == 32).astype(np.uint8)

HAND = np.repeat(np.arange(BUST), _variants)  # [situation], like the three below
_variant = np.arange(len(HAND)) - _FIRST[HAND]
FROM_SPLIT = _variant & 1
LEGAL = np.where(SIZE[HAND] == 2, _variant | ONLY_STAND, HIT_OR_STAND)
MASK = MASKS[LEGAL].astype(bool)

DECISIONS = (len(HAND), 10)  # [situation, upcard - 1]
OPENINGS = slice(0, 32 * (TWO_CARDS.stop - TWO_CARDS.start))  # The two-card situations.


def situations(hand: Array, from_split: Array | int, legal: Array | int) -> Array:
    found: Array = _FIRST[hand] + from_split + _STRIDE[hand] * (legal & ~np.uint8(ONLY_STAND))
    return found


situation = kernel(situations)


@lru_cache(maxsize=16)
def reachable(rules: Rules) -> Array:
    """[situation, upcard - 1]: the real choices that some way of playing these rules can meet."""
    legal = house_of(rules).legal
    met = np.zeros(DECISIONS, bool)
    for split_card in range(11 if rules.max_hands > 1 else 1):
        other = np.arange(1, 11) == split_card  # The card that went to the other hand.
        hands = np.flatnonzero((SIZE >= 2) & (other <= CARDS).all(axis=1))
        if split_card:
            hands = hands[np.isin(PAIR[hands], (0, split_card))]
        left = rules.packs * DECK - (not rules.infinite) * (CARDS[hands].astype(int) + other)
        dealable = (left >= 0).all(axis=1, keepdims=True) & (left > 0)
        for room in range(1 + (rules.max_hands > 2)):
            actions = legal[hands, split_card, room]
            found = situations(hands, split_card > 0, actions)
            met[found] |= dealable & (actions != ONLY_STAND)[:, None]
    return met
