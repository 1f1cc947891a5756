"""The rows and cells of a printed chart, and how a strategy is summarised in them.

A chart has a row for each hard total, soft total and pair, and a column for each upcard. Some games
need more rows: for doubled hands that may be surrendered, or for a total made of many cards.

A cell holds a code: the letters of actions in order of preference, of which the first legal one is
played. `Dh` means double if that is allowed, and otherwise hit.

`Strategy` and `Chart` both display themselves through this module, so it works on plain `Cells` and
imports neither.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from holecard._util.compiled import Array
from holecard.game.actions import (
    DOUBLE,
    HIT,
    HIT_OR_STAND,
    ONLY_STAND,
    RESCUE,
    SPLIT,
    STAND,
    SURRENDER,
)
from holecard.game.hands import ACE, CARDS, PAIR, SIZE, SOFT, TOTAL, UPCARDS, card_name
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import DOUBLED, EACH_UPCARD, HAND, MASK, reachable, situations
from holecard.report.blocks import ChartCell, ChartGrid

LETTERS = "SHDRP"  # The letter of each action.
PANEL_TITLES = {
    "hard": "Hard totals",
    "soft": "Soft totals",
    "pair": "Pairs",
    "doubled": "Doubled hands",
}


class Row(NamedTuple):
    """A row of a chart, such as hard 16 or the pair 8,8."""

    kind: str  # hard, soft, pair or doubled
    value: int  # The total, or the paired card.
    cards: int = 0  # If not 0, the row is for hands of at least this many cards.

    def __str__(self) -> str:
        card = card_name(self.value)
        name = f"{card},{card}" if self.kind == "pair" else f"{self.kind} {self.value}"
        return f"{name}, {self.cards}+ cards" if self.cards else name

    @property
    def base(self) -> "Row":
        """The row of the same total or pair for any number of cards, which is one of `ROWS`."""
        return Row(self.kind, self.value)


Cells: TypeAlias = dict[Row, tuple[str, ...]]  # Each row's ten codes, indexed by upcard - 1.

ROWS = (
    *(Row("hard", total) for total in range(4, 22)),
    *(Row("soft", total) for total in range(12, 22)),
    *(Row("pair", card) for card in UPCARDS),
    *(Row("doubled", total) for total in range(6, 22)),  # For double rescue.
)
# These totals occur only as a 2,2 or an A,A that is not split. A chart without them means to hit.
RARE_ROWS = (Row("hard", 4), Row("soft", 12))
OPTIONAL_ROWS = (*RARE_ROWS, Row("pair", 5), Row("pair", 10))  # A chart's file may leave these out.

# For each kind of row, the position in ROWS minus the row's value.
_HARD, _SOFT, _PAIR, _DOUBLED = (
    ROWS.index(row) - row.value for row in (*RARE_ROWS, Row("pair", 2), Row("doubled", 6))
)
# [hand]: the position in ROWS of its total, of its pair, and of its total after a double.
TOTAL_ROW = np.where(SOFT, _SOFT, _HARD) + np.clip(TOTAL, 4, 21).astype(int)
PAIR_ROW = _PAIR + np.where(PAIR == ACE, 11, PAIR).astype(int)
DOUBLED_ROW = _DOUBLED + np.clip(TOTAL, 6, 21).astype(int)
# [situation]: the position in ROWS of the row that applies. A pair's row needs a legal split.
ROW = np.select(
    [DOUBLED > 0, MASK[:, SPLIT] & (PAIR[HAND] > 0)],
    [DOUBLED_ROW[HAND], PAIR_ROW[HAND]],
    TOTAL_ROW[HAND],
)


def total_of(pair: Row) -> Row:
    """Return the row of a pair's total, which applies when the pair is not split."""
    return Row("soft", 12) if pair.value == ACE else Row("hard", 2 * pair.value)


def in_print_order(rows: Iterable[Row]) -> list[Row]:
    """Sort rows as a chart prints them."""
    return sorted(rows, key=lambda row: (ROWS.index(row.base), row.cards))


def applicable_row(cells: Cells, row: Row, cards: int) -> Row:
    """Return the row of these cells that applies to a hand of `row`'s total with `cards` cards."""
    candidates = (row._replace(cards=fewer) for fewer in range(cards, 0, -1))
    return next((found for found in candidates if found in cells), row.base)


def rows_by_situation(cells: Cells) -> tuple[list[Row], Array]:
    """Find the row that applies to every situation in a chart with these cells.

    Returns:
        All of `ROWS` and the cells' rows for many cards, in print order. Then, by situation, the
        index among them of the row that applies.
    """
    return _rows_by_situation(frozenset(row for row in cells if row.cards))


@lru_cache(maxsize=8)
def _rows_by_situation(extra_rows: frozenset[Row]) -> tuple[list[Row], Array]:
    rows = in_print_order([*ROWS, *extra_rows])
    by_size = np.empty((len(ROWS), SIZE.max() + 1), int)  # [position in ROWS, number of cards]
    for index, row in enumerate(rows):
        by_size[ROWS.index(row.base), row.cards :] = index
    return rows, by_size[ROW, SIZE[HAND]]


def finest_rows(hand: Array, doubled: Array, relevant_cards: int) -> tuple[list[Row], Array]:
    """Sort hands into rows by their total and, where it matters, their number of cards.

    Args:
        hand: An array of hands. Pairs are treated as totals.
        doubled: Whether each hand has been doubled.
        relevant_cards: `House.relevant_cards`. Larger hands share a row with hands of this size.

    Returns:
        The rows, and the index among them of each hand's row.
    """
    row = np.where(doubled, DOUBLED_ROW[hand], TOTAL_ROW[hand])
    cards = np.where(doubled, 0, np.minimum(SIZE[hand], relevant_cards))
    keys = np.ravel_multi_index((row, cards), (len(ROWS), 32))
    keys, index = np.unique(keys, return_inverse=True)
    return [ROWS[key // 32]._replace(cards=key % 32) for key in keys.tolist()], index


def rows_in_play(rules: Rules) -> list[Row]:
    """Return the rows that a chart for these rules shows: the usual totals, and any that occur."""
    occurring = {ROWS[index] for index in ROW[np.flatnonzero(reachable(rules).any(axis=1))]}
    usual = {row for row in ROWS if row.kind in ("hard", "soft") and row not in RARE_ROWS}
    return in_print_order(occurring | usual)


def code_of(actions: list[int]) -> str:
    """Return the code for actions in order of preference. Only D and R need a second choice."""
    letters = ""
    for action in dict.fromkeys(actions):
        letters += LETTERS[action]
        if action not in (DOUBLE, SURRENDER):
            break
    return letters.capitalize()


def without_implied_rows(cells: Cells) -> Cells:
    """Drop the rows that only repeat the default: hit a rare total, and stand after a double."""

    def is_implied(row: Row) -> bool:
        if row.kind == "doubled":
            return set(cells[row]) == {"S"}
        if any(other.cards and other.base == row for other in cells):
            return False
        return row in RARE_ROWS and set(cells[row]) == {"H"}

    return {row: codes for row, codes in cells.items() if not is_implied(row)}


def merge_rows(cells: Cells, rules: Rules) -> Cells:
    """Reduce the rows that `finest_rows` makes to those that a chart needs.

    A row for more cards is kept only if it plays differently from the row above it.
    """
    house, shown = house_of(rules), rows_in_play(rules)
    merged: Cells = {}
    for row in in_print_order(cells):
        if row.base not in shown:
            continue
        if row.base not in merged:
            merged[row.base] = cells[row]
            continue
        hands = (ROWS.index(row.base) == TOTAL_ROW) & (row.cards == SIZE)
        offered = np.bitwise_or.reduce(house.offered()[hands])
        above = merged[applicable_row(merged, row, row.cards)]
        if _letters_played(above, offered) != _letters_played(cells[row], offered):
            merged[row] = cells[row]
    return without_implied_rows(merged)


def _letters_played(codes: tuple[str, ...], offered: Array) -> list[str]:
    """Return the first legal letter of each code, given the legal actions against each upcard."""
    return [
        next((letter for letter in code.upper() if legal >> LETTERS.index(letter) & 1), "S")
        for code, legal in zip(codes, offered.tolist(), strict=True)
    ]


_ANY_ACTION = 0b11111
_NO_SPLIT = _ANY_ACTION - (1 << SPLIT)


def _hand_weights(rules: Rules) -> Array:
    """Return each hand's multinomial probability. A card that the deck lacks gets a tiny share."""
    factorials = np.cumprod([1.0, *range(1, SIZE.max() + 1)])
    shares = np.maximum(rules.shoe / rules.shoe.sum(), 1e-6)
    return factorials[SIZE] * (shares**CARDS / factorials[CARDS]).prod(axis=1)


def nearest_cells(probabilities: Array, rules: Rules) -> Cells:
    """Summarise a strategy as a chart.

    A strategy can play two hands of one total differently, and a chart cannot. So the hands of a
    row vote, each weighted by its probability. A code's second choice comes from a second vote, in
    which the first choice is not offered.

    Args:
        probabilities: `Strategy.probabilities`, with a row for every situation of these rules.
        rules: The game.
    """
    house, weight = house_of(rules), _hand_weights(rules)
    legal, hands = house.offered(), np.flatnonzero(SIZE >= 2)

    def vote(voters: Array, allowed: int, offered: Array = legal) -> list[int]:
        """Return the winning action against each upcard, among the `allowed` ones."""
        choices = offered[voters] & allowed
        weights = weight[voters, None] * (choices != ONLY_STAND)
        votes = probabilities[situations(voters[:, None], 0, choices), EACH_UPCARD]
        return (weights[..., None] * votes).sum(axis=0).argmax(axis=-1).tolist()

    def total_codes(first: Array, later: Array) -> tuple[str, ...]:
        """Two-card hands decide on surrender and doubling, and larger ones on hit or stand."""
        best, second = vote(first, _NO_SPLIT), vote(first, _NO_SPLIT - (1 << SURRENDER))
        choices = zip(best, second, vote(later, HIT_OR_STAND), strict=True)
        return tuple(code_of([one, *[two] * (two > HIT), last]) for one, two, last in choices)

    def pair_codes(pair: Array) -> tuple[str, ...]:
        """A pair's row applies only while a split is legal, so every vote offers one."""
        offers = _ANY_ACTION, _ANY_ACTION - (1 << SURRENDER), HIT_OR_STAND | 1 << SPLIT
        choices = zip(*(vote(pair, allowed) for allowed in offers), strict=True)
        return tuple(code_of(list(actions)) for actions in choices)

    cells = {}
    can_split = (legal[hands] >> SPLIT).any(axis=1)
    has_choice = (legal[hands] != ONLY_STAND).any(axis=1)
    in_deck = ~CARDS[hands][:, rules.shoe == 0].any(axis=1)
    rows, row_index = finest_rows(hands, 0 * hands, house.relevant_cards)
    for number, row in enumerate(rows):
        members = (row_index == number) & has_choice
        if (members & in_deck).any():  # A learner knows nothing about hands that are never dealt.
            members &= in_deck
        dealt, later = members & (SIZE[hands] == 2), members & (SIZE[hands] > 2)
        first = next((some for some in (dealt & ~can_split, dealt) if some.any()), members)
        later = later if later.any() else first
        cells[row] = total_codes(hands[first], hands[later])
    for pair in hands[can_split, None]:
        cells[Row("pair", int(PAIR[pair].item()))] = pair_codes(pair)

    after_double = house.offered(doubled=True)
    hands = np.flatnonzero((SIZE == 3) & (after_double == RESCUE).any(axis=1))
    rows, row_index = finest_rows(hands, np.ones_like(hands), 0)
    for number, row in enumerate(rows):
        actions = vote(hands[row_index == number], _ANY_ACTION, after_double)
        cells[row] = tuple(code_of([action, STAND]) for action in actions)
    return merge_rows(cells, rules)


def grid_of_rows(
    rows: Iterable[Row], cell: Callable[[Row, int], ChartCell], shoe: Iterable[int] = ()
) -> ChartGrid:
    """Lay out a chart for a report.

    Args:
        rows: The rows to show, in any order.
        cell: Returns the cell of a row against an upcard.
        shoe: The number of each card, aces first, so that a note can name any that are missing.
    """
    rows = in_print_order(rows)
    panels: dict[str, list[tuple[str, list[ChartCell]]]] = {}
    for row in rows:
        hand = str(row.base).split()[-1]
        label = f"{hand} ({row.cards}+)" if row.cards else hand
        cells = [cell(row, upcard) for upcard in UPCARDS]
        panels.setdefault(PANEL_TITLES[row.kind], []).append((label, cells))
    return ChartGrid([card_name(upcard) for upcard in UPCARDS], panels, _key_notes(rows, shoe))


def grid_of_cells(cells: Cells, shoe: Iterable[int] = ()) -> ChartGrid:
    """Lay out a chart for a report, with no marks. `shoe` is as for `grid_of_rows`."""
    return grid_of_rows(cells, lambda row, upcard: ChartCell(cells[row][upcard - 1]), shoe)


def _key_notes(rows: Sequence[Row], shoe: Iterable[int]) -> list[str]:
    """Explain the rows and columns that are unusual."""
    notes = []
    if cards := next((row.cards for row in rows if row.cards), 0):
        notes.append(f"A row marked ({cards}+) replaces the one above for {cards} or more cards.")
    if any(row.kind == "doubled" for row in rows):
        notes.append("A doubled hand is listed by its final total, and R gives up the first bet.")
    if missing := [card_name(card) for card, count in enumerate(shoe, 1) if not count]:
        names = " or ".join(missing)
        notes.append(f"The shoe has no {names}, so the cells that need one are never played.")
    return notes
