"""Printing: progress to standard error, results to standard output. Users' text is never markup."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numba.core import event
from rich import box, progress, table
from rich.columns import Columns
from rich.console import Console
from rich.text import Text

from holecard._util.errors import Interrupted, Unsaved
from holecard._util.files import as_json
from holecard._util.threads import Progress
from holecard.cli.streams import complain, discard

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


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit. That nobody reads the output is no reason to drop the work."""
        discard(self.file)


def _plain(text: str, style: str = "") -> Text:
    return Text("".join(c if c.isprintable() or c == "\n" else "?" for c in text), style)


def say(text: str = "", style: str = "") -> None:
    console = _Console()
    console.print(_plain(text, style), soft_wrap=not console.is_terminal)


def print_json(results: object) -> None:
    sys.stdout.write(as_json(results))


def print_table(data: "Table") -> None:
    grid = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for place, heading in enumerate(data.header):
        grid.add_column(
            _plain(heading), justify="left" if place < data.words else "right", overflow="fold"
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


class _Compiling(event.Listener):  # type: ignore[misc]
    def __init__(self, console: Console) -> None:
        self.console, self.said = console, False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            self.console.print("Compiling for this machine. That takes up to 30 s, and is kept.")

    def on_end(self, _: Any) -> None:
        """Nothing to add."""


@contextmanager
def working(label: str) -> Iterator[Progress]:
    """A progress bar on a terminal, and elsewhere a line every few seconds."""
    console, said = _Console(stderr=True), time.monotonic()
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress(
        label, *columns, console=console, transient=True, disable=not console.is_terminal
    )
    task = bar.add_task(label, total=None)

    def show(done: int, total: int) -> None:
        nonlocal said
        bar.update(task, completed=done, total=total)
        if bar.disable and time.monotonic() > said + 2:
            said = time.monotonic()
            with suppress(OSError):  # A log on a full disk, or a terminal that has hung up.
                console.print(f"{label}: {done / total:.0%}")

    with event.install_listener("numba:compile", _Compiling(console)), bar:
        yield show


def finished(label: str, work: Callable[..., Any], **options: Any) -> tuple[Any, Path | None, int]:
    """What the call gave, where that is saved, and the exit status. A stop gives what there is."""
    out = options.get("out")
    try:
        with working(label) as show:
            return work(progress=show, **options), out, 0
    except Interrupted as stop:
        if out and stop.folder != out:
            complain(f"{out} holds more work, and is left as it was. This run is in {stop.folder}.")
        return stop.run, stop.folder, 130
    except Unsaved as error:
        complain(f"Error: {error}")
        return error.run, error.folder, 1


def say_where(folder: Path | None) -> None:
    if folder:
        say(f"Report: {folder / 'report.html'}")
