"""The rows of a chart: hard totals, soft totals, pairs, and doubled hands."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import SPLIT
from holecard.game.hands import ACE, PAIR, SIZE, SOFT, TOTAL, UPCARDS, card_name
from holecard.game.situations import DOUBLED, HAND, MASK


class Row(NamedTuple):
    kind: str  # hard, soft, pair or doubled
    value: int  # The total, or the paired card.
    cards: int = 0  # If not 0, it is for hands of so many cards or more.

    def __str__(self) -> str:
        card = card_name(self.value)
        name = f"{card},{card}" if self.kind == "pair" else f"{self.kind} {self.value}"
        return f"{name}, {self.cards}+ cards" if self.cards else name


ROWS = (
    *(Row("hard", total) for total in range(4, 22)),
    *(Row("soft", total) for total in range(12, 22)),
    *(Row("pair", card) for card in UPCARDS),
    *(Row("doubled", total) for total in range(6, 22)),  # Whether to give a double up.
)
# Only a pair that may not be split gets to these, so a chart leaves them out and they are hit.
RARE_ROWS = (Row("hard", 4), Row("soft", 12))
OPTIONAL_ROWS = (*RARE_ROWS, Row("pair", 5), Row("pair", 10))  # A file may lack these.

# Positions in ROWS: by hand, of its total and of its pair; by situation, of the row that rules it.
_HARD, _SOFT, _PAIR, _DOUBLED = (
    ROWS.index(row) - row.value for row in (*RARE_ROWS, Row("pair", 2), Row("doubled", 6))
)
TOTAL_ROW = np.where(SOFT, _SOFT, _HARD) + np.clip(TOTAL, 4, 21).astype(int)
PAIR_ROW = _PAIR + np.where(PAIR == ACE, 11, PAIR).astype(int)
DOUBLED_ROW = _DOUBLED + np.clip(TOTAL, 6, 21).astype(int)
ROW = np.select(
    [DOUBLED > 0, MASK[:, SPLIT] & (PAIR[HAND] > 0)],
    [DOUBLED_ROW[HAND], PAIR_ROW[HAND]],
    TOTAL_ROW[HAND],
)


def finest_rows(hand: Array, doubled: Array, relevant_cards: int) -> tuple[list[Row], Array]:
    """The finest rows for these hands, pairs aside, and which of them each hand is in."""
    row = np.where(doubled, DOUBLED_ROW[hand], TOTAL_ROW[hand])
    cards = np.where(doubled, 0, np.minimum(SIZE[hand], relevant_cards))
    keys, line = np.unique(np.ravel_multi_index((row, cards), (len(ROWS), 32)), return_inverse=True)
    return [ROWS[key // 32]._replace(cards=key % 32) for key in keys.tolist()], line


def in_print_order(rows: Iterable[Row]) -> list[Row]:
    """As they are printed."""
    return sorted(rows, key=lambda row: (ROWS.index(row._replace(cards=0)), row.cards))


def total_of(pair: Row) -> Row:
    return Row("soft", 12) if pair.value == 1 else Row("hard", 2 * pair.value)
