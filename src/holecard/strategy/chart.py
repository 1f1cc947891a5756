"""The printed kind of strategy: one cell for each total or pair against each upcard.

A cell lists actions in order of preference and the first legal one is played. In a row of pairs,
`N` plays the total, and a letter after `P` is what to do if doubling after a split is not allowed.
A total may have further rows, each for hands of so many cards or more.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from holecard._util.compiled import Array
from holecard._util.files import as_csv
from holecard._util.shown import shown
from holecard.game.actions import (
    DOUBLE,
    HIT,
    HIT_OR_STAND,
    MASKS,
    ONLY_STAND,
    RESCUE,
    SPLIT,
    STAND,
    SURRENDER,
)
from holecard.game.hands import CARDS, PAIR, SIZE, UPCARDS, card_name
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import (
    EACH_UPCARD,
    HAND,
    LEGAL,
    reachable,
    situation_count,
    situations,
)
from holecard.strategy.cells import (
    OPTIONAL_ROWS,
    RARE_ROWS,
    ROW,
    ROWS,
    TOTAL_ROW,
    Row,
    finest_rows,
    in_print_order,
    total_of,
)
from holecard.strategy.strategy import Strategy

LETTERS = "SHDRP"  # By action.


@shown
@dataclass(frozen=True)
class Chart:
    """`cells[row][upcard - 1]` is a code such as `Dh`. Missing pairs play their total,
    and a doubled hand with no row stands.
    """

    cells: dict[Row, tuple[str, ...]]

    def __repr__(self) -> str:
        kinds = Counter(row.kind for row in self.rows())
        return f"Chart({', '.join(f'{rows} {kind}' for kind, rows in kinds.items())} rows)"

    def preferences(self, row: Row, upcard: int, rules: Rules) -> list[int]:
        """A cell's actions, best first. Standing is always among them."""
        code = self.cells[row][upcard - 1].upper() if row in self.cells else ""
        if row.kind != "pair":
            return [*map(LETTERS.index, code or "H"), STAND]
        if not rules.double_after_split and "P" in code[:-1]:
            code = code.replace("P", "")
        own = [LETTERS.index(letter) for letter in code if letter != "N"]
        return own + self.preferences(total_of(row), upcard, rules)

    def row_for(self, row: Row, cards: int) -> Row:
        """The row that rules a hand of that total and so many cards."""
        finer = (row._replace(cards=fewer) for fewer in range(cards, 0, -1))
        return next((found for found in finer if found in self.cells), row._replace(cards=0))

    def codes(self, row: Row) -> tuple[str, ...]:
        """Of a row that the chart leaves out too."""
        ruling = self.row_for(row, row.cards)
        if ruling in self.cells:
            return self.cells[ruling]
        if row.kind == "pair":
            return self.codes(total_of(row))
        return ("S" if row.kind == "doubled" else "H",) * len(UPCARDS)

    def strategy(self, rules: Rules) -> Strategy:
        rows = [*ROWS, *(row for row in self.cells if row.cards)]
        rank = np.zeros((len(rows), 10, len(LETTERS)), np.int8)
        line = np.arange(len(ROWS))[:, None].repeat(SIZE.max() + 1, axis=1)  # [row, cards]
        for index, row in sorted(enumerate(rows), key=lambda item: item[1].cards):
            line[ROWS.index(row._replace(cards=0)), row.cards :] = index
            for upcard in range(1, 11):
                for place, action in enumerate(reversed(self.preferences(row, upcard, rules))):
                    rank[index, upcard - 1, action] = place + 1
        by_legal = np.where(MASKS[:, None, None], rank, -1).argmax(axis=-1)
        at = np.arange(situation_count(rules))
        return Strategy.from_actions(by_legal[LEGAL[at], line[ROW[at], SIZE[HAND[at]]]])

    def rows(self) -> list[Row]:
        return in_print_order(self.cells)

    def to_csv(self) -> str:
        """Only a chart that tells hands apart by their number of cards has the column for it.

        Hands that the deck cannot deal get rows too, since a file with gaps is refused.
        """
        by_cards = any(row.cards for row in self.cells)
        kinds = {"hard", "soft"} | {row.kind for row in self.cells} - {"doubled"}
        needed = {row for row in ROWS if row.kind in kinds and row not in OPTIONAL_ROWS}

        def line(row: Row) -> list[str]:
            cards = [f"{row.cards}+" if row.cards else ""] if by_cards else []
            codes = self.codes(row)
            if row.kind == "pair" and row not in self.cells:
                codes = ("N",) * len(UPCARDS)
            return [row.kind, card_name(row.value), *cards, *(codes[up - 1] for up in UPCARDS)]

        header = ["kind", "player", *["cards"] * by_cards, *map(card_name, UPCARDS)]
        return as_csv(header, map(line, in_print_order(self.cells.keys() | needed)))


def rows_in_play(rules: Rules) -> list[Row]:
    """The rows that a chart for these rules shows."""
    met = {ROWS[index] for index in np.unique(ROW[np.flatnonzero(reachable(rules).any(axis=1))])}
    return [
        row for row in ROWS if row in met or (row.kind in ("hard", "soft") and row not in RARE_ROWS)
    ]


def code_of(actions: list[int]) -> str:
    """The shortest code for actions in order of preference: nothing follows H, S or P."""
    letters = ""
    for action in dict.fromkeys(actions):
        letters += LETTERS[action]
        if action not in (DOUBLE, SURRENDER):
            break
    return letters.capitalize()


def tidy_chart(cells: dict[Row, tuple[str, ...]]) -> Chart:
    """Without the rows that say only what is done where they are missing."""

    def implied(row: Row) -> bool:
        if row.kind == "doubled":
            return set(cells[row]) == {"S"}
        if any(other.cards and other._replace(cards=0) == row for other in cells):
            return False
        return row in RARE_ROWS and set(cells[row]) == {"H"}

    return Chart({row: codes for row, codes in cells.items() if not implied(row)})


def merged_chart(cells: dict[Row, tuple[str, ...]], rules: Rules) -> Chart:
    """From a row for each number of cards, as `lines_of` gives, to the rows that are needed."""
    house, shown = house_of(rules), rows_in_play(rules)
    merged = Chart({})
    for row in Chart(cells).rows():
        plain = row._replace(cards=0)
        if plain not in shown:
            continue
        if plain not in merged.cells:
            merged.cells[plain] = cells[row]
            continue
        hands = (ROWS.index(plain) == TOTAL_ROW) & (row.cards == SIZE)
        offered = np.bitwise_or.reduce(house.offered()[hands])
        above = merged.cells[merged.row_for(plain, row.cards)]
        if _played(above, offered) != _played(cells[row], offered):
            merged.cells[row] = cells[row]
    return tidy_chart(merged.cells)


def _played(codes: tuple[str, ...], offered: Array) -> list[str]:
    return [
        next((letter for letter in code.upper() if legal >> LETTERS.index(letter) & 1), "S")
        for code, legal in zip(codes, offered.tolist(), strict=True)
    ]


_ALL = 0b11111
_UNSPLIT = _ALL - (1 << SPLIT)


def _chances(rules: Rules) -> Array:
    """[hand]: of being dealt those cards in any order. One that the deck lacks still has a say."""
    factorials = np.cumprod([1.0, *range(1, SIZE.max() + 1)])
    shares = np.maximum(rules.shoe / rules.shoe.sum(), 1e-6)
    return factorials[SIZE] * (shares**CARDS / factorials[CARDS]).prod(axis=1)


def chart_of(strategy: Strategy, rules: Rules) -> Chart:
    """In each cell, what the strategy does with the commonest such hands."""
    house, chance = house_of(rules), _chances(rules)
    probabilities, legal = strategy.extended_to(rules).probabilities, house.offered()
    hands = np.flatnonzero(SIZE >= 2)

    def vote(voters: Array, allowed: int, offered: Array = legal) -> list[int]:
        choices = offered[voters] & allowed
        weights = chance[voters, None] * (choices != ONLY_STAND)
        votes = probabilities[situations(voters[:, None], 0, choices), EACH_UPCARD]
        return (weights[..., None] * votes).sum(axis=0).argmax(axis=-1).tolist()

    def total_codes(first: Array, later: Array) -> tuple[str, ...]:
        best, second = vote(first, _UNSPLIT), vote(first, _UNSPLIT - (1 << SURRENDER))
        choices = zip(best, second, vote(later, HIT_OR_STAND), strict=True)
        return tuple(code_of([one, *[two] * (two > HIT), last]) for one, two, last in choices)

    def pair_codes(pair: Array) -> tuple[str, ...]:
        """Its row only rules while it may be split, so that stays on offer."""
        offers = _ALL, _ALL - (1 << SURRENDER), HIT_OR_STAND | 1 << SPLIT
        choices = zip(*(vote(pair, allowed) for allowed in offers), strict=True)
        return tuple(code_of(list(actions)) for actions in choices)

    cells = {}
    splits = (legal[hands] >> SPLIT).any(axis=1)
    chooses = (legal[hands] != ONLY_STAND).any(axis=1)
    in_deck = ~CARDS[hands][:, rules.shoe == 0].any(axis=1)
    rows, line = finest_rows(hands, 0 * hands, house.relevant_cards)
    for number, row in enumerate(rows):
        members = (line == number) & chooses
        if (members & in_deck).any():  # A learner knows nothing of hands that never come.
            members &= in_deck
        dealt, later = members & (SIZE[hands] == 2), members & (SIZE[hands] > 2)
        first = next((some for some in (dealt & ~splits, dealt) if some.any()), members)
        later = later if later.any() else first
        cells[row] = total_codes(hands[first], hands[later])
    for pair in hands[splits, None]:
        cells[Row("pair", int(PAIR[pair].item()))] = pair_codes(pair)

    doubled = house.offered(doubled=True)
    hands = np.flatnonzero((SIZE == 3) & (doubled == RESCUE).any(axis=1))
    rows, line = finest_rows(hands, 1 + 0 * hands, 0)
    for number, row in enumerate(rows):
        cells[row] = tuple(
            code_of([action, STAND]) for action in vote(hands[line == number], _ALL, doubled)
        )
    return merged_chart(cells, rules)
