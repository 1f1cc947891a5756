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
        """This chart row without its condition on the number of cards.

        For the row "hard 16, 4+ cards", that is hard 16.
        """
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
    """Return the chart row for a pair that is played as its total: hard 16 for 8,8, say."""
    return Row("soft", 12) if pair.value == ACE else Row("hard", 2 * pair.value)


def in_print_order(rows: Iterable[Row]) -> list[Row]:
    """Sort rows as a chart prints them."""
    return sorted(rows, key=lambda row: (ROWS.index(row.base), row.cards))


def applicable_row(cells: Cells, row: Row, cards: int) -> Row:
    """Find the chart row that decides a hand, given the hand's total and its number of cards.

    Besides a total's ordinary row, a chart may have extra rows for N or more cards, such as "hard
    16, 4+ cards". This returns the extra row with the largest N that the hand reaches, or else the
    ordinary row.

    Args:
        cells: The chart: for each row, its ten action codes (such as `Dh`), one for each upcard.
        row: A row that names the hand's total. Its own `cards` field is ignored.
        cards: The number of cards in the hand.
    """
    candidates = (row._replace(cards=fewer) for fewer in range(cards, 0, -1))
    return next((found for found in candidates if found in cells), row.base)


def rows_by_situation(cells: Cells) -> tuple[list[Row], Array]:
    """Map every situation to the row of a strategy chart that decides it.

    A situation is a hand's cards, whether it came from a split, and its legal actions.

    Args:
        cells: The chart. Only its extra rows for N or more cards, if any, affect the result.

    Returns:
        A list of the standard `ROWS` and those extra rows, in print order. Then an array that gives
        each situation's index in that list.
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
    """Assign hands to chart rows by their total and, where the rules care, their number of cards.

    This makes a row for every number of cards that could matter. `merge_rows` later drops those
    that turn out to play alike.

    Args:
        hand: An array of hand numbers. Pairs are treated as totals.
        doubled: Whether each hand has been doubled.
        relevant_cards: The largest number of cards that the rules treat specially, such as 5 under
            a five-card Charlie, or 0 for none. Larger hands share a row with hands of this size.

    Returns:
        The rows, and the index among them of each hand's row.
    """
    row = np.where(doubled, DOUBLED_ROW[hand], TOTAL_ROW[hand])
    cards = np.where(doubled, 0, np.minimum(SIZE[hand], relevant_cards))
    keys = np.ravel_multi_index((row, cards), (len(ROWS), 32))
    keys, index = np.unique(keys, return_inverse=True)
    return [ROWS[key // 32]._replace(cards=key % 32) for key in keys.tolist()], index


def rows_in_play(rules: Rules) -> list[Row]:
    """Return the rows that a strategy chart for these rules shows, in print order.

    Those are hard 5 to 21 and soft 13 to 21, and any other row, such as a pair, in which the rules
    can give the player a decision.
    """
    occurring = {ROWS[index] for index in ROW[np.flatnonzero(reachable(rules).any(axis=1))]}
    usual = {row for row in ROWS if row.kind in ("hard", "soft") and row not in RARE_ROWS}
    return in_print_order(occurring | usual)


def code_of(actions: list[int]) -> str:
    """Spell a list of actions, most preferred first, as a chart cell's code, such as `Dh`.

    Only a double (D) or a surrender (R) needs a fallback for when it is not allowed, so the code
    ends at the first action that is neither.
    """
    letters = ""
    for action in dict.fromkeys(actions):
        letters += LETTERS[action]
        if action not in (DOUBLE, SURRENDER):
            break
    return letters.capitalize()


def without_implied_rows(cells: Cells) -> Cells:
    """Drop the rows of a strategy chart that only spell out the default for a missing row.

    By default a total without a row hits, and a doubled hand without one stands. So hard 4 and soft
    12 (an unsplit 2,2 or A,A) are dropped if they always hit, and rows for doubled hands if they
    always stand. `cells` maps each row to its ten action codes, one for each upcard.
    """

    def is_implied(row: Row) -> bool:
        if row.kind == "doubled":
            return set(cells[row]) == {"S"}
        if any(other.cards and other.base == row for other in cells):
            return False
        return row in RARE_ROWS and set(cells[row]) == {"H"}

    return {row: codes for row, codes in cells.items() if not is_implied(row)}


def merge_rows(cells: Cells, rules: Rules) -> Cells:
    """Shorten a chart that has a row for each total and number of cards to the rows worth printing.

    A row for N or more cards is kept only if it plays differently from the same total's row for
    fewer cards. Rows that these rules do not use, or that only repeat a default, are dropped too.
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
    """Return the letter of the action that a chart row actually takes against each upcard.

    Args:
        codes: The row's ten codes, such as `Dh`. The first legal letter is played, or else `S`.
        offered: A bit mask of the legal actions against each upcard.
    """
    return [
        next((letter for letter in code.upper() if legal >> LETTERS.index(letter) & 1), "S")
        for code, legal in zip(codes, offered.tolist(), strict=True)
    ]


_ANY_ACTION = 0b11111
_NO_SPLIT = _ANY_ACTION - (1 << SPLIT)


def _hand_weights(rules: Rules) -> Array:
    """Return a weight for every hand, by hand number: the multinomial probability of its cards.

    The weights say how much a hand counts when a strategy is summarised as a chart. A card that the
    deck lacks is given a tiny probability, so that no weight is 0.
    """
    factorials = np.cumprod([1.0, *range(1, SIZE.max() + 1)])
    shares = np.maximum(rules.shoe / rules.shoe.sum(), 1e-6)
    return factorials[SIZE] * (shares**CARDS / factorials[CARDS]).prod(axis=1)


def nearest_cells(probabilities: Array, rules: Rules) -> Cells:
    """Summarise a strategy as a chart.

    A strategy can play two hands of one total differently, and a chart cannot. So the hands of a
    row vote, each weighted by its probability. A code's second choice comes from a second vote, in
    which the first choice is not offered.

    Args:
        probabilities: The strategy's action probabilities, as in `Strategy.probabilities`, covering
            every decision of these rules.
        rules: The game.
    """
    house, weight = house_of(rules), _hand_weights(rules)
    legal, hands = house.offered(), np.flatnonzero(SIZE >= 2)

    def vote(voters: Array, allowed: int, offered: Array = legal) -> list[int]:
        """Return, for each upcard, the action that the strategy takes most on a group of hands.

        Args:
            voters: The hands' numbers. Each hand is weighted by its probability.
            allowed: A bit mask of the actions that the strategy may choose from in this vote.
            offered: Bit masks of the actions that the rules allow, indexed [hand, upcard - 1].
        """
        choices = offered[voters] & allowed
        weights = weight[voters, None] * (choices != ONLY_STAND)
        votes = probabilities[situations(voters[:, None], 0, choices), EACH_UPCARD]
        return (weights[..., None] * votes).sum(axis=0).argmax(axis=-1).tolist()

    def total_codes(first: Array, later: Array) -> tuple[str, ...]:
        """Summarise how the strategy plays one total, as a chart row of ten codes, by upcard.

        A code, such as `Dh` (double if allowed, otherwise hit), lists actions in order of
        preference. Hands of one total may be played differently, so the action taken most often is
        shown.

        Args:
            first: The numbers of the hands, normally of two cards, that decide whether the row
                shows a surrender or a double.
            later: The numbers of the hands, normally of more cards, that decide between hit and
                stand.
        """
        best, second = vote(first, _NO_SPLIT), vote(first, _NO_SPLIT - (1 << SURRENDER))
        choices = zip(best, second, vote(later, HIT_OR_STAND), strict=True)
        return tuple(code_of([one, *[two] * (two > HIT), last]) for one, two, last in choices)

    def pair_codes(pair: Array) -> tuple[str, ...]:
        """Summarise how the strategy plays a pair, as a chart row of ten codes, by upcard.

        A code, such as `Rp` (surrender if allowed, otherwise split), lists actions in order of
        preference. That order is found by asking the strategy three times: with every action
        offered, without surrender, and without doubling too. A split is always offered.

        Args:
            pair: An array with one element, the number that identifies the pair's hand.
        """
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
    """Lay out a strategy chart as a grid for a report, with a function supplying each cell.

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


def row_of_label(title: str, label: str) -> Row:
    """Return the chart row that `grid_of_rows` shows under this panel title and with this label."""
    hand, _, cards = label.partition(" ")
    rows = (row for row in ROWS if PANEL_TITLES[row.kind] == title)
    row = next(row for row in rows if str(row).split()[-1] == hand)
    return row._replace(cards=int(cards.strip("(+)") or 0))


def grid_of_cells(cells: Cells, shoe: Iterable[int] = ()) -> ChartGrid:
    """Lay out a strategy chart as a grid for a report, with no cell highlighted.

    Args:
        cells: The chart: for each row, its ten action codes (such as `Dh`), one for each upcard.
        shoe: The number of each card in the shoe, aces first, so that a note can name any that are
            missing.
    """
    return grid_of_rows(cells, lambda row, upcard: ChartCell(cells[row][upcard - 1]), shoe)


def _key_notes(rows: Sequence[Row], shoe: Iterable[int]) -> list[str]:
    """Write the footnotes that a printed chart needs, if any.

    They explain rows for N or more cards, rows for doubled hands, and cards that the shoe lacks.
    `shoe` is the number of each card, aces first.
    """
    notes = []
    if cards := next((row.cards for row in rows if row.cards), 0):
        notes.append(f"A row marked ({cards}+) replaces the one above for {cards} or more cards.")
    if any(row.kind == "doubled" for row in rows):
        notes.append("A doubled hand is listed by its final total, and R gives up the first bet.")
    if missing := [card_name(card) for card, count in enumerate(shoe, 1) if not count]:
        names = " or ".join(missing)
        notes.append(f"The shoe has no {names}, so the cells that need one are never played.")
    return notes
