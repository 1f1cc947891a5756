"""Reading a user's text file or spreadsheet as grids of text cells, for other readers to interpret.

A text file becomes one grid, whatever its separator, and a workbook becomes one for each visible
sheet. Cells are normalised here, so that readers never see typographic dashes, Markdown emphasis or
the `.0` that spreadsheets add to whole numbers. `Faults` collects what a reader finds wrong.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from holecard._util.errors import InputError, short_repr
from holecard._util.files import read_text
from holecard.readers.workbooks import MAX_TEXT, read_workbook

WORKBOOKS = (".xlsx", ".xlsm", ".ods", ".xls")
TEXTS = (".csv", ".tsv", ".txt", ".md")

# The largest table that holecard writes, Spanish 21's Q table by composition, has about 48,000 rows
# and 1.3 million cells in up to 7 MB.
MAX_TEXT_BYTES, MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 20_000_000, 200_000, 702, 3_000_000
_MAX_LINE = 20_000
_MAX_FOLDER_FILES, _MAX_FOLDER_BYTES = 20, 5_000_000
_MAX_FAULTS_SHOWN = 100
_SAMPLE_LINES = 2000  # The separator is inferred from this many lines.

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)\d{4}-\d\d-\d\d|\d+[/.]\d+[/.]\d+"  # 2026-08-08, 8/8/26
    rf"|\d[-. ]+{_MONTH}|{_MONTH}[- ]\d"  # 8-Aug, Aug 8
)
_TO_ASCII = str.maketrans("−–—\u2010\u2019│", "----'|", "\u200b\ufeff`¹²³⁴")
_EMPHASIS = r"\*\*|\x1b\[[\d;]*m|</?(?:b|i|em|strong)>"  # Of Markdown, terminals and HTML.
_RULED_LINE = re.compile(r"^[-=+|:\s\u2500-\u257f]+$")  # As under a Markdown header.


class Grid(NamedTuple):
    """The cells of a text file or a worksheet, as a rectangle of strings.

    Attributes:
        name: The file's stem or the worksheet's name.
        source: How error messages refer to the grid, such as `book.xlsx, sheet Hard`.
        rows: The cells, padded with empty ones to a single width.
        lengths: The length of each row before it was padded.
        separator: What separated the cells. If it is a space, empty cells could not be detected, so
            the cells after one have moved left.
        line: What error messages call a row: "line", or "column" in a transposed grid.
    """

    name: str
    source: str
    rows: list[list[str]]
    lengths: list[int]
    separator: str = "\t"
    line: str = "line"

    def where(self, index: int) -> str:
        """Name the row with this index for a message, as in `chart.csv, line 3`."""
        return f"{self.source}, {self.line} {index + 1}"

    def text(self, cells: Sequence[str]) -> str:
        """Join the non-empty `cells` of a row into one line of text, roughly as the user typed it.

        They are joined by commas if the file was comma-separated, and otherwise by spaces.
        """
        return ("," if self.separator == "," else " ").join(filter(None, cells))[:MAX_TEXT]

    def sideways(self) -> Self:
        """Return the transposed grid."""
        columns = [list(column) for column in zip(*self.rows, strict=True)]
        return self._replace(rows=columns, lengths=[len(self.rows)] * len(columns), line="column")


@dataclass
class Faults:
    """A collector of the problems in a user's file, so that one error message can list them all.

    Attributes:
        faults: Each problem's message, with the dealer's upcards in whose columns of a chart it
            occurred. When a message is shown, its `against {}` is filled in with those upcards.
    """

    faults: dict[str, list[str]] = field(default_factory=dict)

    def fault(self, problem: str, upcard: str = "") -> None:
        """Record a problem in the user's file, to be reported later together with any others.

        Args:
            problem: The message. One that is recorded several times is shown once.
            upcard: For a cell of a chart, the upcard of its column. All the upcards that have the
                same message are listed where that message says `against {}`.
        """
        self.faults.setdefault(problem, []).append(upcard)

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Catch an `InputError` from a `with` block, and record it so that reading can carry on.

        Args:
            where: The place in the file, such as `chart.csv, line 3`, with which the message
                starts.
        """
        try:
            yield
        except InputError as error:
            self.fault(f"{where}: {error}")

    def raise_faults(self, error: type[InputError] = InputError) -> None:
        """Raise one `error` that lists all the problems recorded so far, if there are any."""
        lines = [
            problem.replace("against {}", f"against {', '.join(dict.fromkeys(upcards))}")
            for problem, upcards in self.faults.items()
        ]
        if hidden := lines[_MAX_FAULTS_SHOWN:]:
            lines[_MAX_FAULTS_SHOWN:] = [f"There are {len(hidden):,} more faults."]
        if lines:
            raise error("\n".join(lines))


def quoted(cell: str) -> str:
    """Quote a cell for a message, with a hint if a spreadsheet has turned it into a date."""
    hint = " (a spreadsheet made a date of it: format it as text and retype it)"
    return short_repr(cell) + (hint if re.search(_DATE, cell) else "")


@lru_cache(maxsize=4096)
def _normalised(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell.translate(_TO_ASCII))
    text = " ".join(re.sub(_EMPHASIS, "", text).split())
    if re.fullmatch(r"(?i)-?\d(\.\d+)?e\+0?[01]", text):  # As np.savetxt writes 16.
        text = str(float(text))
    return re.sub(r"^'|(?<=\d)\.0+$", "", text)


def _check_size(source: str, height: int, width: int, line_length: int = 0) -> None:
    too_many_cells = height > MAX_ROWS or width > MAX_COLUMNS or height * width > MAX_CELLS
    if too_many_cells or line_length > _MAX_LINE:
        raise InputError(
            f"{source} is past the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS} columns, "
            f"{MAX_CELLS:,} cells or {_MAX_LINE:,} characters in a line. "
            "Copy the table into a file of its own."
        )


def grid_of(
    rows: Sequence[Sequence[object]], name: str, source: str, separator: str = "\t"
) -> Grid:
    """Make a `Grid` by converting each value to normalised text and padding rows to one width.

    Args:
        rows: Rows of any values, which may differ in length.
        name: The file's stem or the worksheet's name.
        source: How error messages should refer to the grid.
        separator: What separated the cells in the file.
    """
    lengths = [len(row) for row in rows]
    width = max(lengths, default=0)
    _check_size(source, len(rows), width)
    padded = [
        [_normalised(str(cell).strip()[:MAX_TEXT]) for cell in row] + [""] * (width - len(row))
        for row in rows
    ]
    return Grid(name, source, padded, lengths, separator)


def _is_spaced_chart(lines: list[str]) -> bool:
    """Return whether text looks like a strategy chart with only spaces between its cells.

    It does if at least four lines have ten short cells in a row, as in `16 S S S S S H H R R R`.
    """
    return sum(bool(re.search(r"(?: ++[\w/]{1,3}\b){10}", line[:MAX_TEXT])) for line in lines) > 3


def _infer_separator(lines: list[str]) -> str:
    """Guess what separates the cells of a text table: a tab, `|`, `;`, a comma or spaces.

    The commonest of the first four wins, because titles and labels such as A,7 hold stray ones. A
    space is returned if none occurs, or if the table is mainly laid out with spaces.
    """
    text = "\n".join(lines)
    unquoted = re.sub(r'"[^"\n]*"|[(\[][^()\[\]\n;|\t]*[)\]]', "x", text)
    separator = max("\t|;,", key=unquoted.count)
    separated = [line for line in lines if separator in line]
    separators = sum(line.count(separator) for line in separated)
    spaces = sum(len(line.split()) - 1 for line in separated)
    wide_gaps = len(re.findall(r"[^\s,;|]  +(?=[^\s,;|])", text))
    mostly_spaces = spaces > 4 * separators and _is_spaced_chart(lines)
    return " " if not separators or wide_gaps > separators or mostly_spaces else separator


def _split_at_spaces(lines: list[str]) -> Iterator[list[str]]:
    """Split each line of a table that is laid out with spaces into its cells.

    If the columns are lined up with gaps of two or more spaces, only those gaps separate cells, so
    that `hard 16` stays whole. Otherwise, and in a chart of short codes, every space does.
    """
    sample = lines[:_SAMPLE_LINES]
    wide_gap = re.compile(r"\s{2,}|\t")
    aligned = sum(bool(wide_gap.search(line.strip())) for line in sample) > 1
    split = wide_gap.split if aligned and not _is_spaced_chart(sample) else str.split
    return map(split, map(str.strip, lines))


def _split_at_separator(lines: list[str], source: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any("\n" in cell and cell.count(separator) > 2 for cell in row):
                raise csv.Error("a quotation mark is not closed")
            # Empty rows follow a cell of several lines, so that rows keep their line numbers.
            yield from [row, *[[]] * (reader.line_num - line)]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line} cannot be read: {error}.") from None


def parse_grid(text: str, name: str, source: str) -> Grid:
    """Split delimited text, a Markdown table or text lined up with spaces into a grid of cells.

    Args:
        text: The contents of a file.
        name: The file's stem.
        source: How error messages should refer to the file.
    """
    _check_size(source, max(text.count("\n"), text.count("\r")), 0)
    lines = text.replace("│", "|").splitlines()
    _check_size(source, len(lines), 0, max(map(len, lines), default=0))
    lines = [_RULED_LINE.sub("", line) for line in lines]
    separator = _infer_separator(lines[:_SAMPLE_LINES])
    rows = []
    for row in (
        _split_at_spaces(lines)
        if separator == " "
        else _split_at_separator(lines, source, separator)
    ):
        _check_size(source, len(lines), len(row))
        rows.append(row)
    return grid_of(rows, name, source, separator)


def _tables_in(folder: Path) -> list[Path]:
    files = sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in WORKBOOKS + TEXTS and file.is_file() and file.name[0] not in ".~"
    )
    total_bytes = sum(file.stat().st_size for file in files)
    if len(files) > _MAX_FOLDER_FILES or total_bytes > _MAX_FOLDER_BYTES:
        raise InputError(f"{folder} holds more than 20 tables or 5 MB. Name the file itself.")
    return files


def read_grids(path: Path) -> list[Grid]:
    """Read a text file, the visible sheets of a workbook, or all such files in a folder.

    Raises:
        InputError: If a file is missing, unreadable or past a size limit.
    """
    if not path.is_dir():
        if path.suffix.lower() not in WORKBOOKS:
            return [parse_grid(read_text(path, MAX_TEXT_BYTES), path.stem, str(path))]
        sheets = read_workbook(path).items()
        return [grid_of(rows, name, f"{path}, sheet {name}") for name, rows in sheets]
    grids: list[Grid] = []
    for file in _tables_in(path):
        grids += read_grids(file)
        _check_size(str(path), sum(len(grid.rows) for grid in grids), 0)
    return grids
