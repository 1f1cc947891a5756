"""`Chart`: a printed strategy chart, with one cell for each total or pair against each upcard."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from holecard._util.files import as_csv
from holecard.game.actions import MASKS, STAND
from holecard.game.hands import UPCARDS, card_name
from holecard.game.rules import Rules
from holecard.game.situations import LEGAL, situation_count
from holecard.report.blocks import ChartGrid, Report
from holecard.report.html import Reportable
from holecard.strategy.cells import (
    LETTERS,
    OPTIONAL_ROWS,
    ROWS,
    Cells,
    Row,
    applicable_row,
    grid_of_cells,
    in_print_order,
    nearest_cells,
    rows_by_situation,
    total_of,
    without_implied_rows,
)
from holecard.strategy.strategy import Strategy


@dataclass(frozen=True)
class Chart(Reportable):
    """A strategy chart, such as the basic strategy in `holecard.solve().chart`.

    A cell's code lists actions in order of preference, and the first legal one is played: `Dh` is
    double if allowed, and otherwise hit. A pair's row has two more conventions. `N` means play the
    pair as its total. A letter after `P` is the action if doubling after a split is not allowed.

    A pair without a row is played as its total, and a doubled hand without a row stands.

    Attributes:
        cells: Each row's ten codes, indexed by upcard - 1.

    Example:
        >>> import holecard
        >>> holecard.solve().chart.cells["hard", 11, 0]
        ('H', 'Dh', 'Dh', 'Dh', 'Dh', 'Dh', 'Dh', 'Dh', 'Dh', 'Dh')
    """

    cells: Cells

    def __repr__(self) -> str:
        kinds = Counter(row.kind for row in self.rows())
        return f"Chart({', '.join(f'{rows} {kind}' for kind, rows in kinds.items())} rows)"

    def rows(self) -> list[Row]:
        """Return the chart's rows in the order in which they are printed."""
        return in_print_order(self.cells)

    def codes(self, row: Row) -> tuple[str, ...]:
        """Return a row's ten action codes, such as `Dh`, indexed by upcard - 1.

        If the chart lacks the row, a default applies. A row for N or more cards falls back on the
        row for fewer, and a pair on its total. A missing total hits, and a doubled hand stands.
        """
        applicable = applicable_row(self.cells, row, row.cards)
        if applicable in self.cells:
            return self.cells[applicable]
        if row.kind == "pair":
            return self.codes(total_of(row))
        return ("S" if row.kind == "doubled" else "H",) * len(UPCARDS)

    def _preferences(self, row: Row, upcard: int, rules: Rules) -> list[int]:
        """Return the actions that the chart names for a row and upcard, most preferred first.

        The player takes the first that is legal, so the list ends with standing. A pair's actions
        are followed by those for its total, and can depend on whether `rules` allow doubling after
        a split.
        """
        code = self.cells[row][upcard - 1].upper() if row in self.cells else ""
        if row.kind != "pair":
            return [*map(LETTERS.index, code or "H"), STAND]
        if not rules.double_after_split and "P" in code[:-1]:
            code = code.replace("P", "")
        own = [LETTERS.index(letter) for letter in code if letter != "N"]
        return own + self._preferences(total_of(row), upcard, rules)

    def strategy(self, rules: Rules) -> Strategy:
        """Convert the chart to a `Strategy`, the form that can be scored and simulated.

        Args:
            rules: The game. It decides, for example, the code `Ph`: split if doubling after a split
                is allowed, and otherwise hit.

        Returns:
            The strategy that takes the first legal action of each cell.
        """
        rows, row_of = rows_by_situation(self.cells)
        priority = np.zeros((len(rows), 10, len(LETTERS)), np.int8)  # [row, upcard - 1, action]
        for index, row in enumerate(rows):
            for upcard in range(1, 11):
                for rank, action in enumerate(reversed(self._preferences(row, upcard, rules))):
                    priority[index, upcard - 1, action] = rank + 1
        by_legal = np.where(MASKS[:, None, None], priority, -1).argmax(axis=-1)
        each = np.arange(situation_count(rules))
        return Strategy.from_actions(by_legal[LEGAL[each], row_of[each]])

    def to_csv(self) -> str:
        """Return the chart as CSV text, which `holecard.score` reads back from a file.

        There is a `cards` column only if some row depends on the number of cards. Hands that the
        deck cannot deal get rows too, because the reader refuses a chart with gaps.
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

    def grid(self) -> ChartGrid:
        """Return the chart laid out as a grid of labelled cells, for inclusion in a report."""
        return grid_of_cells(self.cells)

    def report(self) -> Report:
        """Return a report that shows the chart."""
        return Report("Strategy chart", [self.grid()])


def tidy_chart(cells: Cells) -> Chart:
    """Make a `Chart` from a map of rows to action codes, leaving out rows that need no printing.

    By default a total without a row hits, and a doubled hand without one stands. So hard 4 and soft
    12 are left out if they always hit, and rows for doubled hands if they always stand.
    """
    return Chart(without_implied_rows(cells))


def chart_of(strategy: Strategy, rules: Rules) -> Chart:
    """Summarise a strategy as a printed chart.

    A strategy may play 10,6 and 9,7 differently, but a chart has one cell for hard 16. So each cell
    shows what the strategy does with most of that cell's hands, weighted by their probability.
    """
    return Chart(nearest_cells(strategy.extended_to(rules).probabilities, rules))
