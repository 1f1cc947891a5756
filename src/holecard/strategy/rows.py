"""The rows of a chart: hard totals, soft totals and pairs."""

from typing import NamedTuple

import numpy as np

from holecard.game.actions import SPLIT
from holecard.game.cards import UPCARDS, card_name
from holecard.game.hands import PAIR, SOFT, TOTAL
from holecard.game.situations import HAND, MASK


class Row(NamedTuple):
    kind: str  # hard, soft or pair
    value: int  # The total, or the paired card.

    def __str__(self) -> str:
        card = card_name(self.value)
        return f"{card},{card}" if self.kind == "pair" else f"{self.kind} {self.value}"


ROWS = (
    *(Row("hard", total) for total in range(4, 22)),
    *(Row("soft", total) for total in range(12, 22)),
    *(Row("pair", card) for card in UPCARDS),
)
# Only a pair that may not be split gets to these, so a chart leaves them out and they are hit.
RARE_ROWS = (Row("hard", 4), Row("soft", 12))

# Positions in ROWS: by hand, of its total and of its pair; by situation, of the row that rules it.
TOTAL_ROW = np.where(SOFT, TOTAL + 6, np.clip(TOTAL, 4, 21) - 4).astype(int)
PAIR_ROW = 28 + (PAIR.astype(int) - 2) % 10
ROW = np.where(MASK[:, SPLIT] & (PAIR[HAND] > 0), PAIR_ROW[HAND], TOTAL_ROW[HAND])


def total_of(pair: Row) -> Row:
    return Row("soft", 12) if pair.value == 1 else Row("hard", 2 * pair.value)
