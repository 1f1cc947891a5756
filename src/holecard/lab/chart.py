"""A strategy chart on the page, and the values of the cell that the user has clicked."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from nicegui import ui

from holecard._util.compiled import Array
from holecard.exact.cell_values import HandGroup, cell_groups
from holecard.game.actions import ACTIONS
from holecard.game.hands import UPCARDS, card_name
from holecard.game.rules import Rules
from holecard.lab.live_run import AgentValues
from holecard.lab.tab import Job, Tab, in_thread
from holecard.lab.widgets import PLEASE_WAIT, TemplateView, box, button
from holecard.report.blocks import Block, ChartCell, ChartGrid, Note, Section, Table, Text
from holecard.report.formats import decimal
from holecard.strategy.cells import Row, row_of_label


class _Cell(NamedTuple):
    """A place in a strategy chart, and the action and mark that are shown there."""

    row: Row
    upcard: int
    shown: ChartCell


class ChartView:
    """A strategy chart whose cells can be clicked, and the card that shows a cell's values.

    The chart is added to the current container. Call `add_card` inside the one for the card.

    Args:
        tab: The browser tab that the chart is in.
        show_problem: Shows a message to the user if a cell's values cannot be computed.
    """

    def __init__(self, tab: Tab, show_problem: Callable[[str], None]) -> None:
        self._chart = TemplateView().classes("chart-view card")
        self._chart.show_blocks([Note(PLEASE_WAIT)])
        self._chart.on("cell", lambda event: self._select(str(event.args)))
        self._cells: dict[str, _Cell] = {}  # By the name that live.js gives a cell.
        self._selected = ""
        self._rules = tab.setup.rules
        self._learned: AgentValues | None = None
        self._job = Job(tab, "", self._show_card, show_problem)

    def add_card(self, hint: str) -> None:
        """Add the card for the selected cell, and a hint to show while no cell is selected."""
        with box("cell-card card").props("role=region aria-label='Selected cell'") as self._card:
            close = button("", "close", lambda: self._select(""))
            close.classes("close").props("aria-label=Close aria-keyshortcuts=Escape")
            self._values = TemplateView()
        self._card.visible = False
        ui.label(hint).classes("hint invite")

    def show(
        self, grid: ChartGrid, rules: Rules, learned: AgentValues | None = None, title: str = ""
    ) -> None:
        """Show a strategy chart in place of the last, and update the selected cell's values.

        Args:
            grid: The chart.
            rules: The game for which a cell's exact values are computed.
            learned: The action values of the agent whose chart it is, to show beside them.
            title: A heading above the chart.
        """
        self._chart.show_blocks([replace(grid, reference=None)], title)
        self._rules, self._learned, self._cells = rules, learned, {}
        for panel, rows in grid.panels.items():
            for label, cells in rows:
                row = row_of_label(panel, label)
                for upcard, cell in zip(UPCARDS, cells, strict=True):
                    self._cells[f"{panel}|{label}|{card_name(upcard)}"] = _Cell(row, upcard, cell)
        if self._selected:
            self._job.request()

    def _select(self, name: str) -> None:
        self._selected = name if name in self._cells else ""
        self._chart.props["selected"] = self._selected
        self._job.request()

    async def _show_card(self) -> None:
        if cell := self._cells.get(self._selected):
            rows, learned = {one.row for one in self._cells.values()}, self._learned
            groups = await in_thread(cell_groups, self._rules, rows, cell.row, cell.upcard)
            title = f"{cell.row} against {card_name(cell.upcard)}"
            blocks = _cell_blocks(cell.shown, groups, learned)
            self._values.show_blocks(blocks, title[0].upper() + title[1:])
        self._card.visible = self._selected in self._cells


def _cell_blocks(
    cell: ChartCell, groups: list[HandGroup], learned: AgentValues | None
) -> list[Block]:
    """Describe a chart's cell: its cost if it is a mistake, and a table for each group of hands."""
    if not groups:
        return [Text("These rules never give the player a choice here.")]
    first, *others = [_values_table(group, learned) for group in groups]
    return [
        Text(cell.note),
        first,
        *(Section(table.title, [replace(table, title="")]) for table in others),
        Note("In bets, averaged over the cell's hands. ▸ is highest."),
    ]


def _values_table(group: HandGroup, learned: AgentValues | None) -> Table:
    """Tabulate each legal action's exact value on a group of hands, beside an agent's own."""
    legal = np.flatnonzero(~np.isnan(group.q))

    def formatted(values: Array) -> list[str]:
        highest = np.nan_to_num(values, nan=-np.inf).max()
        return [
            "none" if np.isnan(value) else "▸ " * bool(value == highest) + decimal(value, 4)
            for value in values
        ]

    columns = {"Action": [ACTIONS[action] for action in legal]}
    if learned:
        states = learned.state_of[group.decisions]
        values = np.where(states[:, None] < 0, np.nan, learned.values[states][:, legal])
        known = np.ma.average(np.ma.masked_invalid(values), axis=0, weights=group.weights)
        columns[learned.heading] = formatted(np.ma.filled(known, np.nan))
    columns["Exact Q" if learned else "Exact value"] = formatted(group.q[legal])
    if learned and learned.visits is not None:
        visits = learned.visits[np.unique(states)].sum(axis=0)[legal]
        columns["Visits"] = [f"{count:,.0f}" for count in visits]
    title = group.name.capitalize()
    return Table(list(columns), list(zip(*columns.values(), strict=True)), title=title)
