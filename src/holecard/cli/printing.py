"""Printing: progress to standard error, results to standard output. Users' text is never markup."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box, table
from rich.columns import Columns
from rich.text import Text

from holecard._util.errors import Interrupted, Unsaved
from holecard._util.process import print_error
from holecard.cli.output import print_json as _print_json
from holecard.report.progress import progress_bar as working
from holecard.report.terminal import PipeSafeConsole as _Console
from holecard.report.terminal import _plain
from holecard.report.terminal import print_text as say

if TYPE_CHECKING:
    from holecard.report.charts import Sections
    from holecard.report.words import Table

_STYLES = {
    "S": "#f6dd8f",
    "H": "#e9eef1",
    "D": "#9fd4f0",
    "P": "#a9dfc0",
    "R": "#e7bcd6",
    "N": "white",
}
_MARKS = {"": " ", "better": "+", "slight": "·", "costly": "*", "grave": "!"}


print_json = _print_json


def print_table(data: "Table") -> None:
    grid = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for place, heading in enumerate(data.header):
        grid.add_column(
            _plain(heading),
            justify="left"
            if place < getattr(data, "words", None) or getattr(data, "text_columns", 0)
            else "right",
            overflow="fold",
        )
    for row in data.rows:
        grid.add_row(*map(_plain, row))
    _Console().print(grid)


def print_chart(sections: "Sections") -> None:
    from holecard.report.charts import HEADER, row_notes

    blocks, marked = [], False
    names = {title: title.split()[0] for title in sections}
    labels = [label for rows in sections.values() for label, _ in rows]
    width = max(map(len, [*names.values(), *labels]))
    upcards = "".join(f"{upcard:<3}" for upcard in HEADER)
    for title, rows in sections.items():
        block = Text(f"{names[title]:<{width}} {upcards}")
        for label, cells in rows:
            block.append(f"\n{label:>{width}} ")
            for code, mark, _ in cells:
                style = f"{'bold ' * bool(mark)}#000000 on {_STYLES[code[0]]}"
                block.append(f"{code + _MARKS[mark].strip():<3}", style)
                marked |= bool(mark)
        blocks.append(block)
    if len(blocks) > 2:
        blocks[1:] = [Text("\n").join(blocks[1:])]
    _Console().print(Columns(blocks, padding=(0, 3)))
    say(
        "S stand, H hit, D double, P split, R surrender; a small letter if that is not allowed.",
        "dim",
    )
    for note in row_notes(sections):
        say(note, "dim")
    if marked:
        say(
            "Unlike basic strategy: + better; · costs under 0.001 points, * under 0.01, ! more.",
            "dim",
        )


def finished(label: str, work: Callable[..., Any], **options: Any) -> tuple[Any, Path | None, int]:
    """What the call gave, where that is saved, and the exit status. A stop gives what there is."""
    out = options.get("out")
    try:
        with working(label) as show:
            return work(progress=show, **options), out, 0
    except Interrupted as stop:
        if out and stop.folder != out:
            print_error(
                f"{out} holds more work, and is left as it was. This run is in {stop.folder}."
            )
        return stop.run, stop.folder, 130
    except Unsaved as error:
        print_error(f"Error: {error}")
        return error.run, error.folder, 1


def say_where(folder: Path | None) -> None:
    if folder:
        say(f"Report: {folder / 'report.html'}")
