"""The visible sheets of an Excel or OpenDocument workbook, with merged cells filled in."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from holecard._util.errors import InputError
from holecard._util.reading import MAX_BYTES, MAX_LINES, read_bytes

MAX_COLUMNS, MAX_CELLS = 702, 200_000  # Column 702 is ZZ.
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FILLED_CELL = rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d+)["'][^<>]*(?<!/)>(?!</)"""

Merge = tuple[tuple[int, int], tuple[int, int]]  # Top left and bottom right.


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path} is past the limit of {MAX_LINES:,} rows, {MAX_COLUMNS} columns, {MAX_CELLS:,} "
        f"cells or {MAX_BYTES // 10**6} MB unpacked. Copy the table into a file of its own."
    )


def check_size(path: Path, height: int, width: int) -> None:
    if height > MAX_LINES or width > MAX_COLUMNS or height * width > MAX_CELLS:
        raise _too_large(path)


def _check_xlsx_sheet(path: Path, xml: bytes) -> None:
    height = width = 0
    for letters, row in re.findall(_FILLED_CELL, xml):
        column = 0
        for letter in letters:
            column = 26 * column + letter - ord("A") + 1
        height, width = max(height, int(row)), max(width, column)
    check_size(path, height, width)


def _check_xls(path: Path, content: bytes) -> None:
    """A sheet's DIMENSIONS record. It counts empty cells that have a format, hence the margin."""
    for extent in re.findall(rb"(?s)\0\x02\x0e\0(.{12})\0\0", content):
        _, height, _, width = struct.unpack("<IIHH", extent)
        if height <= 65_536 and width <= 256 and height * width > 10 * MAX_CELLS:
            raise _too_large(path)


def _ods_merges(path: Path, table: ElementTree.Element) -> Iterator[Merge]:
    """Calamine does not report these. The sheet's size is checked on the way."""

    def number(element: ElementTree.Element, name: str) -> int:
        return int(element.get(f"{_TABLE}number-{name}", 1))

    top = width = 0
    for row in table.iter(f"{_TABLE}table-row"):
        left, next_top = 0, top + number(row, "rows-repeated")
        for cell in row:
            next_left = left + number(cell, "columns-repeated")
            if any(name.endswith("value-type") for name in cell.attrib):
                width = max(width, next_left)
                check_size(path, next_top, width)
                down, across = number(cell, "rows-spanned"), number(cell, "columns-spanned")
                if down * across > 1:
                    yield (top, left), (next_top + down - 2, left + across - 1)
            left = next_left
        top = next_top


def _survey(path: Path, archive: zipfile.ZipFile) -> dict[str, list[Merge]] | None:
    """Refuse a far-off cell, which would cost gigabytes to lay out. Gives an .ods's merges."""
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise _too_large(path)
    if "content.xml" not in archive.namelist():
        for member in archive.infolist():
            if not member.filename.endswith("calcChain.xml"):
                _check_xlsx_sheet(path, archive.read(member))
        return None
    tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_TABLE}table")
    return {table.get(f"{_TABLE}name", ""): list(_ods_merges(path, table)) for table in tables}


def _visible_sheets(path: Path) -> Iterator[tuple[str, list[list[object]]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content, ods_merges = read_bytes(path), None
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            ods_merges = _survey(path, archive)
    else:
        _check_xls(path, content)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for about in workbook.sheets_metadata:
        if about.visible != SheetVisibleEnum.Visible or about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=ods_merges is None)
        last_row, last_column = sheet.end or (0, 0)
        check_size(path, last_row + 1, last_column + 1)
        rows: list[list[object]] = [list(row) for row in sheet.to_python(skip_empty_area=False)]
        merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges[about.name]
        for (top, left), (bottom, right) in merges:
            for row in rows[top : bottom + 1]:
                for column in range(left, min(right + 1, len(row))):
                    row[column] = rows[top][left]
        yield about.name, rows


def read_workbook(path: Path) -> dict[str, list[list[object]]]:
    """Rows of cells, by the name of their sheet."""
    try:
        return dict(_visible_sheets(path))
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in the reader is no `Exception`.
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from None
