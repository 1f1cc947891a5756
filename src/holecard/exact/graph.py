"""Every hand that a player can come to hold, and where each action leads.

A node is a hand with the card that it was split from, and whether it was doubled. A split hand
plays by its guide: the same cards, dealt as if there had been no split but offered and paid as
after one. So no hand's play depends on the cards of another. Parents come before their children.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import DOUBLE, HIT
from holecard.game.hands import BUST, NEXT, SIZE
from holecard.game.rules import Rules
from holecard.game.situations import situations
from holecard.game.tabulated import HANDS, house_of

# The nodes of two cards: the first hands, ten split cards with ten second cards each and no room to
# split again, the ten pairs with room, and the guides.
FIRST, AFTER_SPLIT, RESPLIT, OPENING = slice(55), slice(55, 155), slice(155, 165), slice(220)
UNSPLIT, GUIDE = 0, 11  # Origins, beside the split cards 1 to 10.
NO_NODE = -1  # After a bust, or after an action that is not offered.


class Graph(NamedTuple):
    hand: Array  # [node], like the next four
    origin: Array
    doubled: Array
    guide: Array  # The node whose values decide its play.
    weighed: Array  # The actions whose values are needed, as bits.
    legal: Array  # [node, upcard - 1]
    situation: Array  # [node, upcard - 1]
    child: Array  # [node, 0 for a hit or 1 for a double, card - 1]
    node: Array  # [doubled, origin, hand]

    @property
    def split_card(self) -> Array:
        """The card that went to the other hand, or 0."""
        return self.origin % GUIDE


def _two_cards() -> tuple[Array, Array]:
    first, cards = np.flatnonzero(SIZE == 2), np.arange(1, 11)
    after_split = NEXT[1:11, 1:]
    hand = np.concatenate([first, after_split.ravel(), after_split.diagonal(), first])
    origin = np.concatenate([0 * first, cards.repeat(10), cards, 0 * first + GUIDE])
    return hand.astype(int), origin


def _weighed(legal: Array) -> Array:
    """[origin, hand]: all that is legal against any upcard. Two cards that guide others weigh
    every action, so that best play has an answer under other rules too.
    """
    weighed = np.bitwise_or.reduce(legal, axis=-1)
    weighed[GUIDE] = np.bitwise_or.reduce(weighed[1:], axis=0)
    weighed[np.ix_([UNSPLIT, GUIDE], SIZE == 2)] = 0b1111
    return weighed


def _held(weighed: Array, splits: bool) -> Array:
    """[doubled, origin, hand]: whether there is such a node."""
    held = np.zeros((2, GUIDE + 1, HANDS), bool)
    live, doubled = held
    live[[UNSPLIT, GUIDE]] = SIZE >= 2
    hand, origin = _two_cards()
    live[origin, hand] |= splits
    for size in range(2, SIZE.max()):
        level = np.flatnonzero(size == SIZE)
        for action, reached in ((HIT, live), (DOUBLE, doubled)):
            origin, nth = np.nonzero(live[:, level] & (weighed[:, level] >> action & 1 > 0))
            reached[origin[:, None], NEXT[level[nth], 1:]] = True
    held[..., BUST:] = False
    return held


@lru_cache(maxsize=8)
def graph_of(rules: Rules) -> Graph:
    house = house_of(rules)
    as_split_from = np.append(np.arange(11), 10)  # [origin]
    legal = house.legal[:, as_split_from, 0]  # [doubled, origin, hand, upcard - 1]
    weighed = np.array([_weighed(by_origin) for by_origin in legal])
    held = _held(weighed[0], rules.max_hands > 1) & (SIZE > 2)
    doubled, hand, origin = np.nonzero(held.transpose(0, 2, 1))  # A guide follows its hands.
    first_hand, first_origin = _two_cards()
    hand, origin = np.append(first_hand, hand), np.append(first_origin, origin)
    doubled = np.append(0 * first_hand, doubled)

    node = np.full(held.shape, NO_NODE, np.int32)
    node[doubled, origin, hand] = np.arange(len(hand))
    offered = legal[doubled, origin, hand]
    offered[FIRST] = house.offered()[hand[FIRST]]
    offered[RESPLIT] = house.legal[0, origin[RESPLIT], int(rules.max_hands > 2), hand[RESPLIT]]
    return Graph(
        hand=hand,
        origin=origin,
        doubled=doubled,
        guide=node[doubled, np.where(origin == UNSPLIT, UNSPLIT, GUIDE), hand],
        weighed=weighed[doubled, origin, hand],
        legal=offered,
        situation=situations(hand[:, None], origin[:, None] > 0, offered).astype(np.int32),
        child=node[np.arange(2)[:, None], origin[:, None, None], NEXT[hand, None, 1:]].copy(),
        node=node,
    )
