"""What a player sees at a decision, as a row of small whole numbers.

The row is the total (or, for `composition`, how many of each card), whether the hand is soft, the
upcard, whether the hand came from a split, and a 0 or 1 for each action that may be legal. Where
the number of cards matters, that follows the row of a total.
"""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import ACTIONS
from holecard.game.cards import card_name
from holecard.game.hands import CARDS, SIZE, SOFT, TOTAL
from holecard.game.rules import Rules
from holecard.game.situations import FROM_SPLIT, HAND, MASK, extent
from holecard.game.tabulated import house_of

Observe = Literal["total", "composition"]
_OF_THE_TABLE = ("upcard", "from_split", *(f"may_{action}" for action in ACTIONS))


class Layout(NamedTuple):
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
def layout_of(rules: Rules, observe: Observe) -> Layout:
    before: dict[str, Array] = {"total": TOTAL}
    if observe == "composition":
        before = {f"n_{card_name(card)}": CARDS[:, card - 1] for card in range(1, 11)}
    before["soft"] = SOFT
    telling = house_of(rules).telling_cards
    after = {"cards": np.minimum(SIZE, telling)} if telling and observe == "total" else {}
    own = np.column_stack([*before.values(), *after.values()]).astype(np.int64)
    return Layout(own, len(before), (*before, *_OF_THE_TABLE, *after))


@lru_cache(maxsize=4)
def observations(rules: Rules, observe: Observe) -> Array:
    """[situation, upcard - 1, column]"""
    layout, at = layout_of(rules, observe), np.arange(extent(rules))
    rows = layout.rows(HAND[at], 0 * at, FROM_SPLIT[at], MASK[at])
    table = rows.astype(np.int8)[:, None].repeat(10, axis=1)
    table[..., layout.names.index("upcard")] = np.arange(1, 11)
    return table


def distinct(rows: Array) -> tuple[Array, Array]:
    """Where each different row first stands, and which of them every row is."""
    whole = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, which = np.unique(whole, return_index=True, return_inverse=True)
    return first, which
