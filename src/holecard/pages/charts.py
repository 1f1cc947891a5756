"""A chart laid out for the eye, with its differences from another marked by cost."""

from collections import Counter
from typing import NamedTuple

from holecard.exact.solution import Solution
from holecard.game.cards import UPCARDS, card_name
from holecard.pages.words import points
from holecard.strategy.chart import Chart
from holecard.strategy.rows import ROW, ROWS, Row
from holecard.strategy.table import Strategy

HEADER = [*map(card_name, UPCARDS)]
TITLES = {"hard": "Hard totals", "soft": "Soft totals", "pair": "Pairs"}


class Cell(NamedTuple):
    code: str
    mark: str = ""  # better, slight, costly or grave
    note: str = ""


Sections = dict[str, list[tuple[str, list[Cell]]]]  # By title: each row's label and cells.


def extra_costs(
    solution: Solution, ours: Strategy, theirs: Strategy
) -> dict[tuple[Row, int], float]:
    """By cell: how much more our mistakes there cost than theirs."""
    extra: Counter[tuple[Row, int]] = Counter()
    for sign, strategy in ((1, ours), (-1, theirs)):
        costs = solution.costs(strategy)
        for row, up, cost in zip(
            ROW[costs.situation].tolist(), costs.up.tolist(), costs.cost.tolist(), strict=True
        ):
            extra[ROWS[row], up + 1] += sign * cost
    return extra  # type: ignore[return-value]


def laid_out(
    chart: Chart, other: Chart | None = None, extra: dict[tuple[Row, int], float] | None = None
) -> Sections:
    def cell(row: Row, upcard: int) -> Cell:
        code = chart.cells[row][upcard - 1]
        if (
            not other
            or extra is None
            or row not in other.cells
            or code == other.cells[row][upcard - 1]
        ):
            return Cell(code)
        cost = extra[row, upcard]
        mark = (
            "better"
            if cost < -1e-12
            else "slight"
            if cost < 1e-5
            else "costly"
            if cost < 1e-4
            else "grave"
        )
        effect = f"{'gains' if mark == 'better' else 'costs'} {points(abs(cost))} points"
        return Cell(
            code, mark, f"Basic strategy has {other.cells[row][upcard - 1]}. This {effect}."
        )

    sections: Sections = {}
    for row in (row for row in ROWS if row in chart.cells):
        label = str(row).split()[-1]
        sections.setdefault(TITLES[row.kind], []).append((label, [cell(row, up) for up in UPCARDS]))
    return sections


def beside_basic(
    solution: Solution, chart: Chart, strategy: Strategy, basic: Chart | None = None
) -> tuple[Sections, Sections]:
    basic = basic or solution.chart
    extra = extra_costs(solution, strategy, basic.strategy(solution.rules))
    return laid_out(chart, basic, extra), laid_out(basic)
