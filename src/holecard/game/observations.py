"""What a player sees at a decision, as a row of small whole numbers.

The row is the total (or, for `composition`, how many of each card), whether the hand is soft, the
upcard, whether the hand came from a split, and a 0 or 1 for each action that may be legal.
"""

from functools import lru_cache
from typing import Literal

import numpy as np

from holecard.game.actions import ACTIONS
from holecard.game.cards import card_name
from holecard.game.hands import CARDS, SOFT, TOTAL
from holecard.game.situations import DECISIONS, FROM_SPLIT, HAND, MASK
from holecard.support.compiled import Array

Observe = Literal["total", "composition"]

HAND_FEATURES = {  # [hand, column]
    "total": np.column_stack([TOTAL, SOFT]).astype(np.int64),
    "composition": np.column_stack([CARDS, SOFT]).astype(np.int64),
}
UPCARD_COLUMN, SPLIT_COLUMN = -7, -6


def column_names(observe: Observe) -> list[str]:
    hand = ["total"] if observe == "total" else [f"n_{card_name(card)}" for card in range(1, 11)]
    return [*hand, "soft", "upcard", "from_split", *(f"may_{action}" for action in ACTIONS)]


def column_sizes(observe: Observe) -> Array:
    return np.concatenate([HAND_FEATURES[observe].max(axis=0) + 1, [11], [2] * 6])


@lru_cache(maxsize=2)
def observations(observe: Observe) -> Array:
    """[situation, upcard - 1, column]"""
    rows = np.column_stack([HAND_FEATURES[observe][HAND], 0 * HAND, FROM_SPLIT, MASK])
    table = rows.astype(np.int8)[:, None].repeat(DECISIONS[1], axis=1)
    table[..., UPCARD_COLUMN] = np.arange(1, 11)
    return table


def distinct(rows: Array) -> tuple[Array, Array]:
    """Where each different row first stands, and which of them every row is."""
    whole = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, which = np.unique(whole, return_index=True, return_inverse=True)
    return first, which
