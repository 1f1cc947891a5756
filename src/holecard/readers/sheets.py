"""Any file of rows and columns, as rows of text."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from holecard._util.errors import InputError, brief
from holecard._util.reading import MAX_BYTES, read_lines
from holecard.readers.workbooks import check_size, read_workbook

WORKBOOKS = (".xlsx", ".xlsm", ".ods", ".xls")
TEXTS = (".csv", ".tsv", ".txt", ".md")
MAX_TEXT = 500  # Of a cell or a line. Longer text is prose, and its start is enough.

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"(?i)\d{{4}}-\d\d-\d\d|\d+[/.]\d+[/.]\d+|\d[-. ]+{_MONTH}|{_MONTH}[- ]\d"
_PLAIN = str.maketrans("−–—\u2010\u2019│", "----'|", "\u200b\ufeff`¹²³⁴")


class Sheet(NamedTuple):
    name: str  # The file's stem or the worksheet's name.
    source: str  # How a message refers to it.
    rows: list[list[str]]  # Padded to one width.
    lengths: list[int]  # Of the rows before they were padded.
    separator: str = "\t"  # With a space, an empty cell leaves no trace.
    line: str = "line"  # What a message calls a row.

    def where(self, index: int) -> str:
        return f"{self.source}, {self.line} {index + 1}"

    def text(self, cells: Sequence[str]) -> str:
        """Cells as the one line that they were typed as."""
        return ("," if self.separator == "," else " ").join(filter(None, cells))[:MAX_TEXT]

    def sideways(self) -> Self:
        columns = [list(column) for column in zip(*self.rows, strict=True)]
        return self._replace(rows=columns, lengths=[len(self.rows)] * len(columns), line="column")


def quoted(cell: str) -> str:
    """A cell for a message. Spreadsheets make dates of 8-8 and 12-16 unasked."""
    if re.search(_DATE, cell):
        return f"{brief(cell)} (a spreadsheet made a date of it: format it as text and retype it)"
    return brief(cell)


def _text(cell: object) -> str:
    text = unicodedata.normalize("NFKC", str(cell).strip()[:MAX_TEXT].translate(_PLAIN))
    text = " ".join(text.replace("**", "").split())
    return re.sub(r"^'|(?<=\d)\.0+$", "", text)


def _sheet(
    path: Path, name: str, source: str, rows: Sequence[Sequence[object]], separator: str = "\t"
) -> Sheet:
    lengths = [len(row) for row in rows]
    width = max(lengths, default=0)
    check_size(path, len(rows), width)
    padded = [[*map(_text, row), *[""] * (width - len(row))] for row in rows]
    return Sheet(name, source, padded, lengths, separator)


def _is_grid(lines: list[str]) -> bool:
    """Whether some lines are many short cells with spaces between them."""
    return sum(bool(re.search(r"(?: ++[\w/]{1,3}\b){10}", line[:MAX_TEXT])) for line in lines) > 3


def _separator(lines: list[str]) -> str:
    """Titles and labels such as A,7 hold stray separators, but the true one is the commonest."""
    text = "\n".join(lines)
    unquoted = re.sub(r'"[^"\n]*"|[(\[][^()\[\]\n;|\t]*[)\]]', "x", text)
    mark = max("\t|;,", key=unquoted.count)
    marked = [line for line in lines if mark in line]
    marks = sum(line.count(mark) for line in marked)
    spaces = sum(len(line.split()) - 1 for line in marked)
    wide_gaps = len(re.findall(r"[^\s,;|]  +(?=[^\s,;|])", text))
    spaced = not marks or wide_gaps > marks or (spaces > 4 * marks and _is_grid(lines))
    return " " if spaced else mark


def _split_at_spaces(lines: list[str]) -> list[list[str]]:
    """Cells may hold single spaces if wider gaps line up the whole table."""
    rows = [re.split(r"\s{2,}|\t", line.strip()) for line in lines]
    if _is_grid(lines) or sum(len(row) > 1 for row in rows) < 2:
        return [line.split() for line in lines]
    return rows


def _from_text(path: Path) -> Sheet:
    # Lines that only draw, as under a Markdown header, are blanked: the rest keep their numbers.
    lines = [re.sub(r"^[-=+|:\s\u2500-\u257f]+$", "", line) for line in read_lines(path)]
    lines = [line.replace("│", "|") for line in lines]
    separator = _separator(lines)
    if separator == " ":
        return _sheet(path, path.stem, str(path), _split_at_spaces(lines), separator)
    text = io.StringIO("\n".join(lines))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    try:
        for row in reader:
            if any(cell.count("\n") and cell.count(separator) > 2 for cell in row):
                raise csv.Error("a quotation mark is not closed")
            rows += [row, *[[]] * (reader.line_num - len(rows) - 1)]
    except csv.Error as error:
        raise InputError(f"{path}, line {len(rows) + 1} cannot be read: {error}.") from None
    return _sheet(path, path.stem, str(path), rows, separator)


def read_sheets(path: Path) -> list[Sheet]:
    """A text file, a workbook's visible sheets, or all of those in a folder."""
    if path.is_dir():
        return [sheet for file in _tables_in(path) for sheet in read_sheets(file)]
    if path.suffix.lower() not in WORKBOOKS:
        return [_from_text(path)]
    sheets = read_workbook(path).items()
    return [_sheet(path, name, f"{path}, sheet {name}", rows) for name, rows in sheets]


def _tables_in(folder: Path) -> list[Path]:
    files = sorted(
        file
        for file in folder.iterdir()
        if file.suffix.lower() in WORKBOOKS + TEXTS and file.is_file() and file.name[0] not in ".~"
    )
    if len(files) > 20 or sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise InputError(f"{folder} holds more than 20 tables or 5 MB. Name the file itself.")
    return files
