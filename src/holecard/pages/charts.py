"""A chart laid out for the eye, with its differences from another marked by cost."""

import math
from collections import defaultdict
from collections.abc import Callable, Container
from typing import NamedTuple

from holecard.exact.solution import Solution
from holecard.game.cards import UPCARDS, card_name
from holecard.pages.words import points
from holecard.strategy.chart import Chart, rows_in_play
from holecard.strategy.rows import ROW, ROWS, Row, total_of
from holecard.strategy.table import Strategy

HEADER = [*map(card_name, UPCARDS)]
TITLES = {"hard": "Hard totals", "soft": "Soft totals", "pair": "Pairs"}
_COSTS_UNDER = {"better": -1e-12, "slight": 1e-5, "costly": 1e-4, "grave": math.inf}


class Cell(NamedTuple):
    code: str
    mark: str = ""  # better, slight, costly or grave
    note: str = ""


Sections = dict[str, list[tuple[str, list[Cell]]]]  # By title: each row's label and cells.


def extra_costs(
    solution: Solution, ours: Strategy, theirs: Strategy
) -> dict[tuple[Row, int], float]:
    """By cell: how much more our mistakes there cost than theirs."""
    extra: dict[tuple[Row, int], float] = defaultdict(float)
    for sign, strategy in ((1, ours), (-1, theirs)):
        costs = solution.costs(strategy)
        rows = ROW[costs.situation].tolist()
        for row, up, cost in zip(rows, costs.up.tolist(), costs.cost.tolist(), strict=True):
            extra[ROWS[row], up + 1] += sign * cost
    return extra


def _codes(chart: Chart, row: Row) -> tuple[str, ...]:
    """Of a row that the chart leaves out too: a pair plays its total, and a total is hit."""
    if row in chart.cells:
        return chart.cells[row]
    return _codes(chart, total_of(row)) if row.kind == "pair" else ("H",) * len(UPCARDS)


def _marked(code: str, basic: str, cost: float) -> Cell:
    if code == basic:
        return Cell(code)
    mark = next(mark for mark, limit in _COSTS_UNDER.items() if cost < limit)
    effect = "gains" if mark == "better" else "costs"
    note = f"Basic strategy has {basic}. This {effect} {points(abs(cost))} points."
    return Cell(code, mark, note)


def _sections(rows: Container[Row], cell: Callable[[Row, int], Cell]) -> Sections:
    sections: Sections = {}
    for row in ROWS:
        if row in rows:
            label = str(row).split()[-1]
            cells = [cell(row, upcard) for upcard in UPCARDS]
            sections.setdefault(TITLES[row.kind], []).append((label, cells))
    return sections


def laid_out(chart: Chart, rows: Container[Row] | None = None) -> Sections:
    return _sections(rows or chart.cells, lambda row, up: Cell(_codes(chart, row)[up - 1]))


def beside_basic(
    solution: Solution, chart: Chart, strategy: Strategy, basic: Chart | None = None
) -> tuple[Sections, Sections]:
    """The chart with its marks, and basic strategy. Both have the same rows."""
    basic = basic or solution.chart
    extra = extra_costs(solution, strategy, basic.strategy(solution.rules))
    in_play = set(rows_in_play(solution.rules))

    def cell(row: Row, upcard: int) -> Cell:
        ours, theirs = _codes(chart, row)[upcard - 1], _codes(basic, row)[upcard - 1]
        return _marked(ours, theirs, extra[row, upcard]) if row in in_play else Cell(ours)

    rows = chart.cells.keys() | basic.cells.keys()
    return _sections(rows, cell), laid_out(basic, rows)
