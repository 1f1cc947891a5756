"""Any file of rows and columns, as rows of text."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from holecard.support.errors import InputError
from holecard.support.reading import MAX_BYTES, read_bytes, read_text

WORKBOOKS = (".xlsx", ".xlsm", ".ods", ".xls")
TEXTS = (".csv", ".tsv", ".txt", ".md")
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 10_000, 702, 200_000  # Column 702 is ZZ.


class Sheet(NamedTuple):
    name: str  # The file's stem or the worksheet's name.
    source: str  # How a message refers to it.
    rows: list[list[str]]  # Padded to one width.


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path} is past the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS} columns, {MAX_CELLS:,} "
        f"cells or {MAX_BYTES // 10**6} MB unpacked. Copy the table into a file of its own."
    )


def _sheet(path: Path, name: str, source: str, rows: list[list[object]]) -> Sheet:
    width = max(map(len, rows), default=0)
    if len(rows) > MAX_ROWS or width > MAX_COLUMNS or len(rows) * width > MAX_CELLS:
        raise _too_large(path)

    def text(cell: object) -> str:
        words = re.sub("[\u200b\ufeff]", "", str(cell)).replace("−", "-").split()
        return re.sub(r"^'|(?<=\d)\.0+$", "", " ".join(words))

    return Sheet(name, source, [[*map(text, row), *[""] * (width - len(row))] for row in rows])


def _from_text(path: Path) -> Sheet:
    lines = read_text(path).splitlines()
    if len(lines) > MAX_ROWS or max(map(len, lines)) > 20_000:
        raise _too_large(path)
    # Titles and labels such as A,7 hold stray separators, but the true one is the commonest.
    text = "\n".join(lines)
    separator = max(",;\t|", key=lambda mark: text.count(mark) + text.count(f'"{mark}"'))
    if text.count(separator) * 4 < len(text.split()) - len(lines):
        lines, separator = [" ".join(line.split()) for line in lines], " "
    try:
        rows = list(
            csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
        )
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table: {error}.") from None
    return _sheet(path, path.stem, str(path), [list(row) for row in rows])


def _check_unpacked(path: Path, packed: io.BytesIO) -> None:
    """The reader lays a sheet out in full, so one far-off cell would cost gigabytes."""
    far_off = rb"""\br=["'](?:[A-Z]{3}|[A-Z]*\d{6})|-repeated=["']\d{4,}["'][^>]*value-type"""
    with zipfile.ZipFile(packed) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise _too_large(path)
        if any(re.search(far_off, archive.read(member)) for member in archive.infolist()):
            raise _too_large(path)


def _from_workbook(path: Path) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook

    packed = io.BytesIO(read_bytes(path))
    try:
        if zipfile.is_zipfile(packed):
            _check_unpacked(path, packed)
        packed.seek(0)
        workbook = CalamineWorkbook.from_filelike(packed)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(
                name, load_merged_cells=path.suffix.lower() != ".ods"
            )
            if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
                raise _too_large(path)
            rows: list[list[object]] = [list(row) for row in sheet.to_python(skip_empty_area=False)]
            for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
                for row in rows[top : bottom + 1]:
                    for column in range(left, min(right + 1, len(row))):
                        row[column] = rows[top][left]
            yield _sheet(path, name, f"{path}, sheet {name}", rows)
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in the reader is no `Exception`.
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from None


def read_sheets(path: Path) -> list[Sheet]:
    """A text file, a workbook's sheets, or all of those in a folder."""
    if not path.is_dir():
        return (
            list(_from_workbook(path)) if path.suffix.lower() in WORKBOOKS else [_from_text(path)]
        )
    files = sorted(
        file
        for file in path.iterdir()
        if file.suffix.lower() in WORKBOOKS + TEXTS and file.is_file() and file.name[0] not in ".~"
    )
    if len(files) > 20 or sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise InputError(f"{path} holds more than 20 tables or 5 MB. Name the file itself.")
    return [sheet for file in files for sheet in read_sheets(file)]


def _is_note(row: list[str]) -> bool:
    words = sum(map(bool, row)) == 1 and re.search(r"[^\W\d]{3}", "".join(row))
    return (
        bool(words and not re.match(r"(?i)(hard|soft|pair|ins)\w* ?\w*$", "".join(row)))
        or row[0][:1] == "#"
    )


def records(
    sheet: Sheet, needed: Mapping[str, str], optional: Mapping[str, str] | None = None
) -> list[tuple[str, dict[str, str]]] | None:
    """(where, cells by column) for each row under the header. None if there is no such header.

    Columns are found by a pattern for their heading, written in lower case without spaces.
    """
    patterns, columns, found = {**needed, **(optional or {})}, None, []
    for number, row in enumerate(sheet.rows, 1):
        where = f"{sheet.source}, line {number}"
        headings = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in row]
        named = {
            name: [column for column, text in enumerate(headings) if re.fullmatch(pattern, text)]
            for name, pattern in patterns.items()
        }
        if all(named[name] for name in needed):
            for name in (name for name, matches in named.items() if len(matches) > 1):
                raise InputError(f"{where}: two columns could be the {name}. Remove one.")
            columns = {name: matches[0] for name, matches in named.items() if matches}
        elif columns and any(row) and not _is_note(row):
            found.append((where, {name: row[column] for name, column in columns.items()}))
    return found if columns else None


def read_records(path: Path, columns: Mapping[str, str]) -> list[tuple[str, dict[str, str]]]:
    tables = [records(sheet, columns) for sheet in read_sheets(path)]
    if not any(tables):
        raise InputError(f"{path} needs rows under a header with the columns {', '.join(columns)}.")
    return [record for table in tables for record in table or ()]
