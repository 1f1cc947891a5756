"""The positions that a hand can pass through, from how hands add up and what is legal.

A position knows its own cards, so that a plan can take them out of the shoe. Hands of four cards
or more are merged where the rules treat them alike, and hold the mean of their cards.
"""

from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import DOUBLE, HIT, MASKS, ONLY_STAND, SPLIT
from holecard.game.hands import CARDS, NEXT, PAIR, SIZE, SOFT, TOTAL
from holecard.game.situations import EACH_UPCARD, situations
from holecard.learners.interface import Game
from holecard.learners.states import NONE

DRAWING = HIT, DOUBLE, SPLIT  # The actions that lead on to other positions.
_TOLD_APART = 3  # Up to so many cards.


class Positions(NamedTuple):
    """Each comes after all those that it leads to."""

    cards: Array  # [position, card - 1]: its own, and the card that it was split from
    paid: Array  # [position, surrendered, ending]
    legal: Array  # [position, upcard - 1]
    state: Array  # [position, upcard - 1]: the learner's, or NONE
    leads_to: Array  # [position, place in DRAWING, card - 1]
    dealt: Array  # [first card - 1, second card - 1]: a position
    is_first: Array  # [position]: whether it is one of those


def _merged(telling_cards: int) -> tuple[Array, Array]:
    """[hand]: the hand that stands for it, and the mean cards of the smallest hands like it."""
    size = np.minimum(SIZE, max(telling_cards, _TOLD_APART + 1))
    own = np.where(SIZE > _TOLD_APART, 0, np.arange(len(SIZE)))
    looks = np.column_stack([own, TOTAL, SOFT, size])
    _, first, look = np.unique(looks, axis=0, return_index=True, return_inverse=True)
    smallest = SIZE[first][look] == SIZE
    cards = np.column_stack([np.bincount(look, smallest * held) for held in CARDS.T])
    return first[look], (cards / np.bincount(look, smallest)[:, None])[look]


def positions_of(game: Game) -> Positions:
    house = game.house
    stands_for, mean_cards = _merged(house.relevant_cards)
    numbers: dict[tuple[int, int, int, int], int] = {}
    leads_to: list[Array] = []

    def number(hand: int, split_card: int, room: bool, doubled: bool) -> int:
        key = int(doubled), split_card, int(room and PAIR[hand] > 0), int(stands_for[hand])
        if key not in numbers:
            offered, after = np.bitwise_or.reduce(house.legal[key]), NEXT[key[-1], 1:]
            onward = np.zeros((len(DRAWING), 10), np.uint32)
            for place, action in enumerate(DRAWING):
                if offered >> action & 1 and action == SPLIT:
                    # Each of two hands may be split once more, which makes four at the most.
                    pair, again = int(PAIR[hand]), not split_card and house.max_hands > 2
                    onward[place] = [number(each, pair, again, False) for each in NEXT[pair, 1:]]
                elif offered >> action & 1:
                    doubles = action == DOUBLE
                    onward[place] = [number(each, split_card, False, doubles) for each in after]
            numbers[key] = len(leads_to)
            leads_to.append(onward)
        return numbers[key]

    room = house.max_hands > 1
    dealt = np.array([[number(hand, 0, room, False) for hand in row] for row in NEXT[1:11, 1:]])
    doubled, split_card, has_room, hand = np.array(list(numbers)).T
    legal, from_split = house.legal[doubled, split_card, has_room, hand], np.sign(split_card)
    state = game.states.of[situations(hand[:, None], from_split[:, None], legal), EACH_UPCARD]
    is_own = (legal != ONLY_STAND) & (game.states.legal[state] == MASKS[legal]).all(axis=-1)
    return Positions(
        cards=mean_cards[hand] + np.eye(11)[split_card, 1:],
        paid=house.winnings[:, doubled, from_split, hand].swapaxes(0, 1).copy(),
        legal=legal,
        state=np.where(is_own, state, NONE),
        leads_to=np.array(leads_to),
        dealt=dealt,
        is_first=np.isin(np.arange(len(hand)), dealt),
    )
