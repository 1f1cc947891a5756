"""A numbering of every choice that a player can face, and what the player observes of it.

A situation is a hand, whether it came from a split, and its set of legal actions. A decision is a
situation against an upcard. The numbering does not depend on the rules, so a strategy learned under
one set of rules can be scored under another.

In most games a hand of three or more cards can only hit or stand. The situations of those games,
the base situations, are numbered first. Rules such as double rescue add further blocks after them,
and `situation_count` is the number of rows that a table needs for given rules.

An observation is a row of small integers, with these columns:

1. the total or, when observing `composition`, the number of each card in the hand;
2. whether the hand is soft;
3. the upcard, and whether the hand came from a split;
4. a 0 or 1 for each action, saying whether it is legal;
5. the number of cards, only when observing `total` in a game where that number matters.
"""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from holecard._util.compiled import Array, kernel
from holecard.game.actions import (
    ACTIONS,
    DOUBLE,
    HIT_OR_STAND,
    MASKS,
    ONLY_STAND,
    RESCUE,
    SURRENDER,
)
from holecard.game.hands import CARDS, NEXT, SIZE, SOFT, TOTAL, card_name
from holecard.game.house import house_of
from holecard.game.rules import Rules

EACH_UPCARD = np.arange(10)  # An index array that selects each upcard's own column.
_DOUBLE, _SURRENDER = 1 << DOUBLE, 1 << SURRENDER
_LATER_LEGAL_SETS = (  # The legal actions that three or more cards can have, commonest first.
    *(HIT_OR_STAND, HIT_OR_STAND | _DOUBLE, RESCUE),
    *(HIT_OR_STAND | _SURRENDER, HIT_OR_STAND | _DOUBLE | _SURRENDER),
    *(ONLY_STAND | _DOUBLE, RESCUE | _DOUBLE),
)


def _enumerate_situations() -> tuple[Array, Array]:
    """List every situation: a hand's cards, whether it came from a split, and its legal actions.

    The list covers all rules. A two-card hand appears with every set of actions that includes
    standing, and a larger hand with each of `_LATER_LEGAL_SETS`. Each entry appears twice in a row:
    first unsplit, then from a split.

    Returns:
        Two arrays indexed by situation: the hand's number, and the bit mask of its legal actions.
    """
    first, later = np.flatnonzero(SIZE == 2), np.flatnonzero(SIZE > 2)
    any_set = np.arange(ONLY_STAND, 32, 2)
    hand = np.append(first.repeat(len(any_set)), np.tile(later, len(_LATER_LEGAL_SETS)))
    legal = np.append(np.tile(any_set, len(first)), np.repeat(_LATER_LEGAL_SETS, len(later)))
    return hand.repeat(2), legal.repeat(2)  # Each is listed unsplit, then from a split.


HAND, LEGAL = _enumerate_situations()  # Indexed by situation, as are the next three.
FROM_SPLIT = np.arange(len(HAND)) & 1
DOUBLED = ((SIZE[HAND] > 2) & (LEGAL == RESCUE)).astype(int)  # 1 for the choice of a double rescue
MASK = MASKS[LEGAL].astype(bool)  # [situation, action]: whether the action is legal

_BLOCK = 2 * np.count_nonzero(SIZE > 2)  # The situations that each later legal set adds.
# The possible lengths of a table: the base situations, and each further block.
SITUATION_COUNTS = range(len(HAND) - _BLOCK * (len(_LATER_LEGAL_SETS) - 1), len(HAND) + 1, _BLOCK)
BASE_SITUATIONS = SITUATION_COUNTS[0]

_UNSPLIT = np.zeros((len(SIZE), 32), np.uint16)  # [hand, legal]: the situation, if not split
_UNSPLIT[HAND[::2], LEGAL[::2]] = np.arange(0, len(HAND), 2)
_UNSPLIT[SIZE > 2, ONLY_STAND] = _UNSPLIT[SIZE > 2, HIT_OR_STAND]


def situations(hand: Array | int, from_split: Array | int, legal: Array | int) -> Array:
    """Look up situation numbers, which index the rows of every strategy and value table.

    A situation is a hand's cards, whether it came from a split, and its legal actions. The
    arguments may be single values or arrays that broadcast together.

    Args:
        hand: The hand's number, which identifies its cards.
        from_split: 1 if the hand came from a split, or else 0.
        legal: The legal actions as a bit mask, with bit `action` set for each.
    """
    found: Array = _UNSPLIT[hand, legal] + from_split
    return found


situation = kernel(situations)  # The same lookup for one hand, in compiled code.

# [situation]: itself if it is a base situation, or else the same hand with only hit and stand.
BASE_SITUATION_OF = situations(HAND, FROM_SPLIT, np.where(SIZE[HAND] > 2, HIT_OR_STAND, LEGAL))


def _dealable_hands(rules: Rules, split_card: int) -> tuple[Array, Array]:
    """List the hands that a player could hold, and say which of them the shoe has the cards for.

    If `split_card` is 0, every hand of two or more cards is listed. Otherwise a pair of that card
    was split, and only the hands that contain it are listed.

    Returns:
        The hands' numbers. Then, by [listed hand, upcard - 1], whether a full shoe holds the hand's
        cards, the upcard and the other card of the split pair.
    """
    other = np.arange(1, 11) == split_card  # The card that went to the other hand.
    hands = np.flatnonzero((SIZE >= 2) & (other <= CARDS).all(axis=1))
    taken = CARDS[hands].astype(int) + other
    shoe = rules.shoe * 100 if rules.infinite else rules.shoe  # No hand can use that up.
    left = shoe - taken
    return hands, (left >= 0).all(axis=1, keepdims=True) & (left > 0)


@lru_cache(maxsize=16)
def reachable(rules: Rules) -> Array:
    """Return a boolean mask of the decisions that can occur in a game, by [situation, upcard - 1].

    A situation is a hand's cards, whether it came from a split, and its legal actions. A hand that
    can only stand is not a decision.
    """
    house, occurs = house_of(rules), np.zeros((len(HAND), 10), bool)
    for split_card in range(11 if rules.max_hands > 1 else 1):
        hands, dealable = _dealable_hands(rules, split_card)
        doubles = house.offered(split_card)[hands] >> DOUBLE & 1
        after_double = np.isin(hands, NEXT[hands[doubles.any(axis=1)], 1:])[:, None]
        for room, doubled in ((False, False), (rules.max_hands > 2, False), (False, True)):
            legal = house.offered(split_card, room or not split_card, doubled)[hands]
            row, up = np.nonzero(dealable & (legal != ONLY_STAND) & (after_double | (not doubled)))
            occurs[situations(hands[row], split_card > 0, legal[row, up]), up] = True
    return occurs[: situation_count(rules)].copy()


@lru_cache(maxsize=16)
def situation_count(rules: Rules) -> int:
    """Return how many rows, one per situation, a strategy or value table needs for these rules.

    A situation is a hand's cards, whether it came from a split, and its legal actions. Rules that
    offer more than hit and stand on three or more cards need more rows.
    """
    offered = np.bincount(house_of(rules).legal[..., SIZE > 2, :].ravel(), minlength=32)
    return max(
        size
        for size, legal in zip(SITUATION_COUNTS, _LATER_LEGAL_SETS, strict=True)
        if offered[legal]
    )


Observe = Literal["total", "composition"]
_CONTEXT_COLUMNS = ("upcard", "from_split", *(f"may_{action}" for action in ACTIONS))


class ObservationLayout(NamedTuple):
    """The columns of the integer vector that an agent observes, and a way to build such vectors.

    The hand is shown by its total or by its count of each card. The other columns are the context:
    the upcard, whether the hand came from a split, and which actions are legal.
    """

    own: Array  # [hand, column]: the columns that describe the hand
    leading: int  # How many of those come before the context columns. The rest come last.
    names: tuple[str, ...]  # Of all the columns, in order.

    def rows(self, hand: Any, upcard: Any, from_split: Any, mask: Array) -> Array:
        """Build the observation vector of one hand, or one for each of an array of hands.

        Args:
            hand: The hand's number, which identifies its cards.
            upcard: The dealer's card, with the ace as 1.
            from_split: 1 if the hand came from a split, or else 0.
            mask: A 0 or 1 for each of the five actions, saying whether it is legal, on the last
                axis.
        """
        own, table = self.own[hand], np.stack([upcard, from_split], axis=-1)
        before, after = own[..., : self.leading], own[..., self.leading :]
        return np.concatenate([before, table, mask, after], axis=-1)

    @property
    def sizes(self) -> Array:
        """The number of values that each column of an observation can take, counting from 0.

        This is the argument of Gymnasium's `MultiDiscrete` observation space.
        """
        highest = self.own.max(axis=0)
        return 1 + np.insert(highest, self.leading, [10] + [1] * (len(_CONTEXT_COLUMNS) - 1))


@lru_cache(maxsize=16)
def observation_layout(rules: Rules, observe: Observe) -> ObservationLayout:
    """Describe the columns of the integer vector that an agent observes under these rules.

    `observe` is "total" to show the hand's total, or "composition" to show its count of each card.
    """
    before: dict[str, Array] = {"total": TOTAL}
    if observe == "composition":
        before = {f"n_{card_name(card)}": CARDS[:, card - 1] for card in range(1, 11)}
    before["soft"] = SOFT
    relevant = house_of(rules).relevant_cards
    after = {"cards": np.minimum(SIZE, relevant)} if relevant and observe == "total" else {}
    own = np.column_stack([*before.values(), *after.values()]).astype(np.int64)
    return ObservationLayout(own, len(before), (*before, *_CONTEXT_COLUMNS, *after))


@lru_cache(maxsize=4)
def observations(rules: Rules, observe: Observe) -> Array:
    """Return what an agent observes at every decision, indexed [situation, upcard - 1, column].

    A situation is a hand's cards, whether it came from a split, and its legal actions. `observe` is
    "total" to show the hand's total, or "composition" to show its count of each card.
    """
    layout, at = observation_layout(rules, observe), np.arange(situation_count(rules))
    rows = layout.rows(HAND[at], 0 * at, FROM_SPLIT[at], MASK[at])
    table = rows.astype(np.int8)[:, None].repeat(10, axis=1)
    table[..., layout.names.index("upcard")] = np.arange(1, 11)
    return table


def unique_rows(rows: Array) -> tuple[Array, Array]:
    """Find the distinct rows of a matrix, faster than `np.unique(axis=0)` does.

    Returns:
        The index of each distinct row's first occurrence, and which distinct row each row is.
    """
    whole = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, which = np.unique(whole, return_index=True, return_inverse=True)
    return first, which
