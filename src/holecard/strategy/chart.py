"""The printed kind of strategy: one cell for each total or pair against each upcard.

A cell lists actions in order of preference and the first legal one is played. In a row of pairs,
`N` plays the total, and a letter after `P` is what to do if doubling after a split is not allowed.
"""

from dataclasses import dataclass
from math import factorial

import numpy as np

from holecard.game.actions import DOUBLE, HIT, HIT_OR_STAND, MASKS, SPLIT, STAND, SURRENDER
from holecard.game.cards import DECK, UPCARDS, card_name
from holecard.game.hands import BUST, CARDS, SIZE
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import LEGAL, reachable, situations
from holecard.strategy.rows import RARE_ROWS, ROW, ROWS, TOTAL_ROW, Row, total_of
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array
from holecard.support.files import as_csv

LETTERS = "SHDRP"  # By action.


@dataclass(frozen=True)
class Chart:
    """`cells[row][upcard - 1]` is a code such as `Dh`. Missing pairs play their total."""

    cells: dict[Row, tuple[str, ...]]

    def preferences(self, row: Row, upcard: int, rules: Rules) -> list[int]:
        """A cell's actions, best first. Standing is always among them."""
        code = self.cells[row][upcard - 1].upper() if row in self.cells else ""
        if row.kind != "pair":
            return [*map(LETTERS.index, code or "H"), STAND]
        if not rules.double_after_split and "P" in code[:-1]:
            code = code.replace("P", "")
        own = [LETTERS.index(letter) for letter in code if letter != "N"]
        return own + self.preferences(total_of(row), upcard, rules)

    def strategy(self, rules: Rules) -> Strategy:
        rank = np.zeros((len(ROWS), 10, len(LETTERS)), np.int8)
        for index, row in enumerate(ROWS):
            for upcard in range(1, 11):
                for place, action in enumerate(reversed(self.preferences(row, upcard, rules))):
                    rank[index, upcard - 1, action] = place + 1
        by_legal = np.where(MASKS[:, None, None], rank, -1).argmax(axis=-1)
        return Strategy.choosing(by_legal[LEGAL, ROW])

    def to_csv(self) -> str:
        return as_csv(
            ["kind", "player", *map(card_name, UPCARDS)],
            (
                [row.kind, card_name(row.value), *(self.cells[row][up - 1] for up in UPCARDS)]
                for row in ROWS
                if row in self.cells
            ),
        )


def rows_in_play(rules: Rules) -> list[Row]:
    """The rows that a chart for these rules shows."""
    met = {ROWS[index] for index in np.unique(ROW[reachable(rules).any(axis=1)])}
    return [row for row in ROWS if row in met or (row.kind != "pair" and row not in RARE_ROWS)]


def code_of(actions: list[int]) -> str:
    """The shortest code for actions in order of preference: nothing follows H, S or P."""
    letters = ""
    for action in dict.fromkeys(actions):
        letters += LETTERS[action]
        if action not in (DOUBLE, SURRENDER):
            break
    return letters.capitalize()


def tidy_chart(cells: dict[Row, tuple[str, ...]]) -> Chart:
    plain = {row for row in RARE_ROWS if set(cells.get(row, "H")) == {"H"}}
    return Chart({row: codes for row, codes in cells.items() if row not in plain})


def chart_of(strategy: Strategy, rules: Rules) -> Chart:
    """The nearest chart: in each cell, what the strategy does with the commonest such hands."""
    factorials = np.array([float(factorial(count)) for count in range(22)])
    hands = np.flatnonzero(SIZE[:BUST] >= 2)
    cards = CARDS[hands]
    chance = factorials[SIZE[hands]] * ((DECK / 52) ** cards / factorials[cards]).prod(axis=1)
    legal = house_of(rules).legal[hands, 0, 1]
    index = situations(hands, 0, legal)
    opening = (SIZE[hands] == 2) & (legal >> HIT > 0)

    def vote(voters: Array, offered: int) -> Array:
        asked = situations(hands[voters], 0, LEGAL[index[voters]] & offered)
        votes: Array = np.tensordot(chance[voters], strategy.probabilities[asked], 1)
        return votes.argmax(axis=-1)

    cells = {}
    for row in rows_in_play(rules):
        members = (ROW[index] == ROWS.index(row)) & (legal >> HIT > 0)
        first = members & opening
        if not first.any():  # Three cards or more, or a pair that is played by its own row.
            first = (TOTAL_ROW[hands] == ROWS.index(row)) & (legal >> HIT > 0)
        later = members & ~opening if (members & ~opening).any() else first
        offered = 31 if row.kind == "pair" else 31 - (1 << SPLIT)
        choices = [vote(first, offered), vote(first, offered - (1 << SURRENDER))]
        choices.append(vote(later, HIT_OR_STAND))
        cells[row] = tuple(
            code_of([best, *([second] * (second > HIT)), last])
            for best, second, last in np.transpose(choices).tolist()
        )
    return tidy_chart(cells)
