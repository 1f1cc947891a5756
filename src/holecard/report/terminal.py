"""Render a `Report` as text on standard output, with Rich."""

from collections.abc import Iterable

import rich.table
import rich.text
from rich import box
from rich.columns import Columns
from rich.console import Console

from holecard._util.process import discard
from holecard.report.blocks import Block, ChartGrid, Facts, Note, Section, Table, Text, Verdict

# The same colours as in style.css.
_ACTION_COLOURS = {"S": "#f6dd8f", "H": "#e9eef1", "D": "#9fd4f0", "P": "#a9dfc0", "R": "#e7bcd6"}
_MARK_SIGNS = {"": "", "better": "+", "slight": "·", "costly": "*", "grave": "!"}
_TONE_STYLES = {"neutral": "", "good": "green", "warning": "yellow", "bad": "red"}


class PipeSafeConsole(Console):
    """A console that carries on when its output pipe is closed, where Rich would exit."""

    def on_broken_pipe(self) -> None:
        """Discard all further output once the pipe's reader, such as `head`, has closed it."""
        discard(self.file)


def print_report(blocks: Iterable[Block]) -> None:
    """Print a report's blocks in the terminal.

    Plots are skipped, and so are sections that are not marked `in_terminal`. A `Verdict`, the main
    finding, is printed last so that it stays on the screen.
    """
    for block in sorted(blocks, key=lambda block: isinstance(block, Verdict)):
        match block:
            case Verdict(text, tone):
                print_text(text, f"bold {_TONE_STYLES[tone]}")
            case Text(text) if text:
                print_text(text)
            case Note(text) if text:
                print_text(text, "dim")
            case Facts(items):
                for label, value in items.items():
                    print_text(f"{label}: {value}")
            case Table() if block.rows:
                _print_table(block)
            case ChartGrid():
                _print_chart(block)
            case Section(title, in_terminal=True) if content := list(block):
                print_text(f"\n{title}", "bold")
                print_report(content)


def print_text(text: str = "", style: str = "") -> None:
    """Print a line or a paragraph in a Rich style, such as `bold`."""
    console = PipeSafeConsole()
    console.print(_plain(text, style), soft_wrap=not console.is_terminal)


def _plain(text: object, style: str = "") -> rich.text.Text:
    """Wrap a user's `text` for printing, so that it is not read as Rich markup or control codes."""
    printable = "".join(c if c.isprintable() or c == "\n" else "?" for c in str(text))
    return rich.text.Text(printable, style)


def _print_table(table: Table) -> None:
    if table.title:
        print_text(table.title, "bold")
    grid = rich.table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column, heading in enumerate(table.header):
        is_text = column < table.text_columns
        grid.add_column(_plain(heading), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_plain, row))
    PipeSafeConsole().print(grid)


def _print_chart(chart: ChartGrid) -> None:
    names = {title: title.split()[0] for title in chart.panels}
    labels = [label for rows in chart.panels.values() for label, _ in rows]
    width = max(map(len, [*names.values(), *labels]))
    cell_width = max(3, *(len(cell.code + _MARK_SIGNS[cell.mark]) for cell in chart.cells))
    upcards = "".join(f"{upcard:<{cell_width}}" for upcard in chart.columns)
    panels = []
    for title, rows in chart.panels.items():
        panel = rich.text.Text(f"{names[title]:<{width}} {upcards}")
        for label, cells in rows:
            panel.append(f"\n{label:>{width}} ")
            for code, mark, _ in cells:
                colours = f"#000000 on {_ACTION_COLOURS.get(code[:1], 'white')}"
                text = (code + _MARK_SIGNS[mark]).ljust(cell_width)
                panel.append(text, f"bold {colours}" if mark else colours)
        panels.append(panel)
    if len(panels) > 2:  # The hard totals are about as tall as all the other panels together.
        panels[1:] = [rich.text.Text("\n").join(panels[1:])]
    PipeSafeConsole().print(Columns(panels, padding=(0, 3)))
    key = ", ".join(f"{letter} {action}" for letter, action in chart.actions.items())
    print_text(" ".join([f"{key}.", *chart.key_notes]), "dim")
    if chart.marked:
        print_text(
            "Differences from basic strategy: + is better; "
            "· costs under 0.001 points, * under 0.01, ! 0.01 or more.",
            "dim",
        )
