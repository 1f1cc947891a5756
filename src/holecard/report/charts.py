"""A chart laid out for the eye, with its differences from another marked by cost."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from holecard.exact.solution import Solution
from holecard.game.actions import STAND
from holecard.game.hands import SIZE, UPCARDS, card_name
from holecard.game.house import house_of
from holecard.game.situations import HAND
from holecard.report.words import points
from holecard.strategy.cells import (
    LETTERS,
    ROW,
    ROWS,
    Row,
    applicable_row,
    code_of,
    in_print_order,
    rows_in_play,
)
from holecard.strategy.chart import Chart
from holecard.strategy.strategy import Strategy

HEADER = [*map(card_name, UPCARDS)]
TITLES = {"hard": "Hard totals", "soft": "Soft totals", "pair": "Pairs", "doubled": "Doubled hands"}
_COSTS_UNDER = {"better": -1e-12, "slight": 1e-5, "costly": 1e-4, "grave": math.inf}


class Cell(NamedTuple):
    code: str
    mark: str = ""  # better, slight, costly or grave
    note: str = ""


Sections = dict[str, list[tuple[str, list[Cell]]]]  # By title: each row's label and cells.


def _extra_costs(
    solution: Solution, ours: Strategy, theirs: Strategy, shown: Chart
) -> dict[tuple[Row, int], float]:
    """By cell of the chart shown: how much more our mistakes there cost than theirs."""
    extra: dict[tuple[Row, int], float] = defaultdict(float)
    row_for = cache(lambda row, cards: applicable_row(shown.cells, row, cards))
    for sign, strategy in ((1, ours), (-1, theirs)):
        costs = solution.costs(strategy)
        columns = ROW[costs.situation], SIZE[HAND[costs.situation]], costs.up, costs.cost
        for row, cards, up, cost in zip(*(column.tolist() for column in columns), strict=True):
            extra[row_for(ROWS[row], cards), up + 1] += sign * cost
    return extra


def _marked(code: str, basic: str, cost: float) -> Cell:
    if code == basic:
        return Cell(code)
    mark = next(mark for mark, limit in _COSTS_UNDER.items() if cost < limit)
    effect = "gains" if mark == "better" else "costs"
    note = f"Basic strategy has {basic}. This {effect} {points(abs(cost))} points."
    return Cell(code, mark, note)


def _label(row: Row) -> str:
    *_, hand = str(row._replace(cards=0)).split()
    return f"{hand} ({row.cards}+)" if row.cards else hand


def _sections(rows: Iterable[Row], cell: Callable[[Row, int], Cell]) -> Sections:
    sections: Sections = {}
    for row in in_print_order(rows):
        cells = [cell(row, upcard) for upcard in UPCARDS]
        sections.setdefault(TITLES[row.kind], []).append((_label(row), cells))
    return sections


def laid_out(chart: Chart) -> Sections:
    return _sections(chart.cells, lambda row, up: Cell(chart.codes(row)[up - 1]))


def row_notes(sections: Sections) -> list[str]:
    """What the rows mean that only some games have."""
    notes = []
    if any("+" in label for rows in sections.values() for label, _ in rows):
        notes.append("A row marked (4+) takes over from the one above with 4 or more cards.")
    if TITLES["doubled"] in sections:
        notes.append("Doubled hands go by the total after the double: R gives up the first bet.")
    return notes


def beside_basic(
    solution: Solution, chart: Chart, strategy: Strategy, basic: Chart | None = None
) -> tuple[Sections, Sections]:
    """The chart with its marks, and basic strategy. Both have the same rows."""
    basic = basic or solution.chart
    both = Chart(basic.cells | chart.cells)
    extra = _extra_costs(solution, strategy, basic.strategy(solution.rules), both)
    in_play = set(rows_in_play(solution.rules))

    after_a_hit = int(np.bitwise_or.reduce(house_of(solution.rules).offered()[SIZE > 2], axis=None))

    def code(of: Chart, row: Row, upcard: int) -> str:
        """A row for more cards drops what only two cards may do."""
        whole = of.codes(row)[upcard - 1]
        if not row.cards:
            return whole
        actions = map(LETTERS.index, whole.upper())
        return code_of([*(action for action in actions if after_a_hit >> action & 1), STAND])

    def cell(row: Row, upcard: int) -> Cell:
        ours, theirs = code(chart, row, upcard), code(basic, row, upcard)
        if row._replace(cards=0) not in in_play:
            return Cell(ours)
        return _marked(ours, theirs, extra[row, upcard])

    beside = _sections(both.cells, lambda row, upcard: Cell(code(basic, row, upcard)))
    return _sections(both.cells, cell), beside
