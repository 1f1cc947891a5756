"""Grids of text cells, which every reader of a user's table starts from.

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
    """A rectangle of text cells, and where it came from.

    Attributes:
        name: The file's stem or the worksheet's name.
        source: How a message refers to the grid.
        rows: The cells, padded with empty ones to a single width.
        lengths: The length of each row before it was padded.
        separator: What separated the cells. If it is a space, empty cells have left no trace.
        line: What a message calls a row: "line", or "column" in a transposed grid.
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
        """Join cells into the line that they were typed as."""
        return ("," if self.separator == "," else " ").join(filter(None, cells))[:MAX_TEXT]

    def sideways(self) -> Self:
        """Return the transposed grid."""
        columns = [list(column) for column in zip(*self.rows, strict=True)]
        return self._replace(rows=columns, lengths=[len(self.rows)] * len(columns), line="column")


@dataclass
class Faults:
    """Everything that is wrong with a file, so that one refusal can list it all.

    Attributes:
        faults: Each problem, with the upcards that have it. `against {}` stands for those.
    """

    faults: dict[str, list[str]] = field(default_factory=dict)

    def fault(self, problem: str, upcard: str = "") -> None:
        """Record a problem. Cells of one row that have the same problem share a line."""
        self.faults.setdefault(problem, []).append(upcard)

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Record an `InputError` from the block as a fault at this place, and carry on."""
        try:
            yield
        except InputError as error:
            self.fault(f"{where}: {error}")

    def raise_faults(self, error: type[InputError] = InputError) -> None:
        """Raise an error that lists every fault, if there is any."""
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
    """Make a grid from rows of any values, which may differ in length."""
    lengths = [len(row) for row in rows]
    width = max(lengths, default=0)
    _check_size(source, len(rows), width)
    padded = [
        [_normalised(str(cell).strip()[:MAX_TEXT]) for cell in row] + [""] * (width - len(row))
        for row in rows
    ]
    return Grid(name, source, padded, lengths, separator)


def _is_spaced_chart(lines: list[str]) -> bool:
    """Whether several lines consist of many short cells with spaces between them."""
    return sum(bool(re.search(r"(?: ++[\w/]{1,3}\b){10}", line[:MAX_TEXT])) for line in lines) > 3


def _infer_separator(lines: list[str]) -> str:
    """Return the commonest separator: titles, and labels such as A,7, hold stray ones."""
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
    """Cells may hold single spaces if wider gaps line up the whole table."""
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
    """Split delimited text, a Markdown table or text lined up with spaces into a grid."""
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
