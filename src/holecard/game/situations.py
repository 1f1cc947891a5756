"""Every choice a player can face, whatever the rules.

A situation is a hand, whether it came from a split, and its legal actions. A decision is a
situation against an upcard. In most games a hand of three cards or more only hits or stands, so
those situations come first, and a table for such a game ends there: its `extent` is USUAL.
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

EACH_UPCARD = np.arange(10)  # Each upcard's column.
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
SITUATION_COUNTS = range(len(HAND) - _BLOCK * (len(_LATER_SETS) - 1), len(HAND) + 1, _BLOCK)
BASE_SITUATIONS = SITUATION_COUNTS[0]

_UNSPLIT = np.zeros((len(SIZE), 32), np.uint16)  # [hand, legal]
_UNSPLIT[HAND[::2], LEGAL[::2]] = np.arange(0, len(HAND), 2)
_UNSPLIT[SIZE > 2, ONLY_STAND] = _UNSPLIT[SIZE > 2, HIT_OR_STAND]


def situations(hand: Array | int, from_split: Array | int, legal: Array | int) -> Array:
    found: Array = _UNSPLIT[hand, legal] + from_split
    return found


situation = kernel(situations)

# [situation]: itself or, past USUAL, the same hand with only hit or stand.
BASE_SITUATION_OF = situations(HAND, FROM_SPLIT, np.where(SIZE[HAND] > 2, HIT_OR_STAND, LEGAL))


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
    return met[: situation_count(rules)].copy()


@lru_cache(maxsize=16)
def situation_count(rules: Rules) -> int:
    """How many situations a table for these rules has."""
    offered = np.bincount(house_of(rules).legal[..., SIZE > 2, :].ravel(), minlength=32)
    return max(
        size for size, legal in zip(SITUATION_COUNTS, _LATER_SETS, strict=True) if offered[legal]
    )


Observe = Literal["total", "composition"]
_OF_THE_TABLE = ("upcard", "from_split", *(f"may_{action}" for action in ACTIONS))


class ObservationLayout(NamedTuple):
    """The first `leading` of a hand's own numbers stand before those of the table."""

    own: Array  # [hand, column]
    leading: int
    names: tuple[str, ...]

    def rows(self, hand: Any, upcard: Any, from_split: Any, mask: Array) -> Array:
        own, table = self.own[hand], np.stack([upcard, from_split], axis=-1)
        before, after = own[..., : self.leading], own[..., self.leading :]
        return np.concatenate([before, table, mask, after], axis=-1)

    @property
    def sizes(self) -> Array:
        highest = self.own.max(axis=0)
        return 1 + np.insert(highest, self.leading, [10] + [1] * (len(_OF_THE_TABLE) - 1))


@lru_cache(maxsize=16)
def observation_layout(rules: Rules, observe: Observe) -> ObservationLayout:
    before: dict[str, Array] = {"total": TOTAL}
    if observe == "composition":
        before = {f"n_{card_name(card)}": CARDS[:, card - 1] for card in range(1, 11)}
    before["soft"] = SOFT
    telling = house_of(rules).relevant_cards
    after = {"cards": np.minimum(SIZE, telling)} if telling and observe == "total" else {}
    own = np.column_stack([*before.values(), *after.values()]).astype(np.int64)
    return ObservationLayout(own, len(before), (*before, *_OF_THE_TABLE, *after))


@lru_cache(maxsize=4)
def observations(rules: Rules, observe: Observe) -> Array:
    """[situation, upcard - 1, column]"""
    layout, at = observation_layout(rules, observe), np.arange(situation_count(rules))
    rows = layout.rows(HAND[at], 0 * at, FROM_SPLIT[at], MASK[at])
    table = rows.astype(np.int8)[:, None].repeat(10, axis=1)
    table[..., layout.names.index("upcard")] = np.arange(1, 11)
    return table


def unique_rows(rows: Array) -> tuple[Array, Array]:
    """Where each different row first stands, and which of them every row is."""
    whole = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, which = np.unique(whole, return_index=True, return_inverse=True)
    return first, which
