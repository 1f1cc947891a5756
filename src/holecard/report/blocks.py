"""The structure of a report: a title and a list of typed blocks.

A result describes itself once, as a `Report`. The top-level blocks are its summary, and each
`Section` holds detail. The renderers then choose how much to show:

    view       summary                             sections
    terminal   all but plots, with verdicts last   only those marked `in_terminal`
    notebook   all                                 folded
    page       all                                 open

All text is plain text. The renderers escape it, so a user's text never becomes markup.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tone: TypeAlias = Literal["neutral", "good", "warning", "bad"]
Mark: TypeAlias = Literal["", "better", "slight", "costly", "grave"]


@dataclass(frozen=True)
class Verdict:
    """A report block with the main finding, in a sentence or two.

    `tone` says whether the finding is good news, and sets its colour.
    """

    text: str
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Text:
    """A report block that holds an ordinary paragraph of text."""

    text: str


@dataclass(frozen=True)
class Note:
    """A report block with a paragraph in smaller type, for a method, a definition or a caveat."""

    text: str


@dataclass(frozen=True)
class Facts:
    """A report block of labelled values, one to a line, such as `{"Seed": "0"}`."""

    items: Mapping[str, str]


class Link(NamedTuple):
    """A table cell that links to another file, by a `path` relative to the saved HTML report.

    The terminal and notebooks show only the `text`.
    """

    text: str
    path: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    """Rows of formatted cells. A table without rows is not shown.

    Attributes:
        header: The column headings, which should name their units.
        rows: The cells.
        text_columns: How many leading columns hold words. The rest hold numbers, aligned right.
        title: A caption, if the table needs one.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | Link]]
    text_columns: int = 1
    title: str = ""


class ChartCell(NamedTuple):
    """One cell of a strategy chart.

    Attributes:
        code: The action's letters, such as `Dh`. The first letter sets the colour.
        mark: How the cell compares with basic strategy, if it differs.
        note: The tooltip on a page.
    """

    code: str
    mark: Mark = ""
    note: str = ""


# A chart's panels by title, such as "Hard totals". Each row has a label and a cell per column.
ChartPanels: TypeAlias = Mapping[str, Sequence[tuple[str, Sequence[ChartCell]]]]


@dataclass(frozen=True)
class ChartGrid:
    """A report block that shows a strategy chart: an action for each hand and dealer's upcard.

    The renderers add a legend for its letters and marks.

    Attributes:
        columns: The dealer's upcards.
        panels: The chart's sub-tables by title, such as "Hard totals". Each is a list of rows, and
            a row is a label and a cell for each column.
        notes: Sentences to add to the legend.
        reference: Basic strategy in the same panels, which a page draws beside the chart.
        name: What to call the chart when it stands beside its reference.
    """

    columns: Sequence[str]
    panels: ChartPanels
    notes: Sequence[str] = ()
    reference: ChartPanels | None = None
    name: str = "learned"

    @property
    def cells(self) -> list[ChartCell]:
        """Every cell of the chart, and of the basic-strategy chart shown beside it, in one list."""
        panels = [*self.panels.values(), *(self.reference or {}).values()]
        return [cell for rows in panels for _, cells in rows for cell in cells]

    @property
    def _letters(self) -> str:
        return "".join(cell.code for cell in self.cells)

    @property
    def marked(self) -> bool:
        """Whether any cell is marked as differing from basic strategy."""
        return any(cell.mark for cell in self.cells)

    @property
    def actions(self) -> dict[str, str]:
        """The actions that appear in the chart, for its legend: a dict such as `{"S": "stand"}`."""
        names = {"S": "stand", "H": "hit", "D": "double", "P": "split", "R": "surrender"}
        letters = self._letters.upper()
        return {letter: name for letter, name in names.items() if letter in letters}

    @property
    def key_notes(self) -> list[str]:
        """The sentences to print under the chart's legend.

        They are the chart's own `notes`. If a cell has a two-letter code, such as `Dh` (double if
        allowed, otherwise hit), a sentence that explains such codes comes first.
        """
        if self._letters.isupper():
            return list(self.notes)
        return ["A small letter is the action to take when the first is not allowed.", *self.notes]


@dataclass(frozen=True)
class Plot:
    """A Matplotlib figure, drawn only when it is shown.

    Attributes:
        name: Its key in the result's `figures()`.
        draw: Returns the figure.
        description: The alternative text for screen readers.
    """

    name: str
    draw: Callable[[], "Figure"]
    description: str


@dataclass(frozen=True)
class Section:
    """A report block that groups further blocks under a heading, for detail beyond the summary.

    Attributes:
        title: The heading.
        content: A list of blocks, or a function that returns or yields them. Give a function if
            they are slow to build, since it is called only when the section is shown.
        in_terminal: Whether the terminal prints this section too.
    """

    title: str
    content: "Sequence[Block | None] | Callable[[], Iterable[Block | None]]"
    in_terminal: bool = False

    def __iter__(self) -> Iterator["Block"]:
        return filter(None, self.content() if callable(self.content) else self.content)


Block: TypeAlias = Verdict | Text | Note | Facts | Table | ChartGrid | Plot | Section


@dataclass(frozen=True)
class Report:
    """A result's description, which can be rendered for the terminal, a web page or a notebook.

    Attributes:
        title: The heading.
        blocks: The paragraphs, tables, charts, plots and sections, in order. Any None is skipped.
    """

    title: str
    blocks: Sequence[Block | None]

    def __iter__(self) -> Iterator[Block]:
        return filter(None, self.blocks)

    def figures(self) -> dict[str, "Figure"]:
        """Draw every plot in the report, and return the figures by name."""
        return {plot.name: plot.draw() for plot in _plots(self)}


def _plots(blocks: Iterable[Block]) -> Iterator[Plot]:
    for block in blocks:
        if isinstance(block, Plot):
            yield block
        elif isinstance(block, Section):
            yield from _plots(block)
