"""The visible sheets of an Excel or OpenDocument workbook, with merged cells filled in.

A workbook of a few kilobytes can expand to gigabytes: through one far-off cell, a long string that
many cells share, or a repeat count. The parser, calamine, lays a sheet out before its size can be
seen, and aborts the process if memory runs out. So this file also runs as a script, in a child
process with limits on memory and time, and for that reason it imports holecard only in the parent.
"""

import contextlib
import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

MAX_TEXT = 500  # Characters kept of a cell. Longer text is prose, and its start is enough.
_MAX_SHEETS, _MAX_CELLS, _MAX_BYTES = 100, 500_000, 5_000_000  # For the whole workbook.
_MAX_MEMORY, _MAX_CPU_SECONDS, _MAX_SECONDS = 128 * 2**20, 5, 60  # For the child process.

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_XLSX_CELL = rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d+)["'][^<>]*(?<!/)>(?!</)"""

_Merge = tuple[tuple[int, int], tuple[int, int]]  # The top left and the bottom right cell.


def _check_limit(amount: int, limit: int) -> None:
    if amount > limit:
        raise MemoryError


def _check_xlsx_extent(xml: bytes) -> None:
    """Raise `MemoryError` if the cells in an .xlsx sheet's XML span too large a rectangle.

    One stray cell far from the table would make the parser allocate the whole area in between. This
    check prevents that even on systems where a process's memory cannot be limited.
    """
    height = width = 0
    for letters, row in re.findall(_XLSX_CELL, xml):
        column = 0
        for letter in letters:
            column = 26 * column + letter - ord("A") + 1
        height, width = max(height, int(row)), max(width, column)
    _check_limit(height * width, _MAX_CELLS)


def _ods_merges(xml: bytes) -> dict[str, list[_Merge]]:
    """Return the ranges of merged cells in an .ods workbook's `content.xml`, by sheet name.

    Each range is the (row, column) of its top left and its bottom right cell. The parser, calamine,
    does not report them for this format.
    """
    from xml.etree import ElementTree

    def number(element: ElementTree.Element, name: str) -> int:
        return int(element.get(f"{_ODS}number-{name}", 1))

    def merges_in(table: ElementTree.Element) -> Iterator[_Merge]:
        top = width = 0
        for row in table.iter(f"{_ODS}table-row"):
            left, next_top = 0, top + number(row, "rows-repeated")
            for cell in row:
                next_left = left + number(cell, "columns-repeated")
                if any(name.endswith("value-type") for name in cell.attrib):
                    width = max(width, next_left)
                    _check_limit(next_top * width, _MAX_CELLS)
                    down, across = number(cell, "rows-spanned"), number(cell, "columns-spanned")
                    if down * across > 1:
                        yield (top, left), (next_top + down - 2, left + across - 1)
                left = next_left
            top = next_top

    tables = ElementTree.fromstring(xml).iter(f"{_ODS}table")
    return {table.get(f"{_ODS}name", ""): list(merges_in(table)) for table in tables}


def _inspect_archive(content: bytes) -> dict[str, list[_Merge]] | None:
    """Check that a zipped workbook is small enough to parse, and find an .ods file's merged cells.

    Returns:
        The merged ranges by sheet name for an .ods file, and None for any other format.

    Raises:
        MemoryError: If the unpacked files or a sheet's area are past a limit.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_limit(sum(member.file_size for member in archive.infolist()), _MAX_BYTES)
        if "content.xml" in archive.namelist():
            return _ods_merges(archive.read("content.xml"))
        for member in archive.infolist():
            if not member.filename.endswith("calcChain.xml"):
                _check_xlsx_extent(archive.read(member))
    return None


def _fill_merges(rows: list[list[str]], merges: list[_Merge]) -> None:
    filled = 0
    for (top, left), (bottom, right) in merges:
        for row in rows[top : bottom + 1]:
            for column in range(left, min(right + 1, len(row))):
                row[column] = rows[top][left]
                filled += 1
        _check_limit(filled, _MAX_CELLS)  # Only ranges that overlap can exceed this.


def _visible_sheets(content: bytes) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    ods_merges = _inspect_archive(content) if content.startswith(b"PK") else None
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    _check_limit(len(workbook.sheet_names), _MAX_SHEETS)
    sheets, cells, characters = {}, 0, 0
    for about in workbook.sheets_metadata:
        if about.visible != SheetVisibleEnum.Visible or about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=ods_merges is None)
        last_row, last_column = sheet.end or (0, 0)
        cells += (last_row + 1) * (last_column + 1)
        _check_limit(cells, _MAX_CELLS)
        values = sheet.to_python(skip_empty_area=False)
        rows = [[str(value).strip()[:MAX_TEXT] for value in row] for row in values]
        merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges[about.name]
        _fill_merges(rows, merges)
        characters += sum(len(cell) for row in rows for cell in row)
        _check_limit(characters, _MAX_BYTES)
        sheets[about.name] = rows
    return sheets


def _limit_this_process() -> None:
    """Cap this process's memory and CPU time, so that parsing a huge workbook fails quickly.

    Core dumps are turned off too. Windows has no such limits, and macOS ignores the one on memory.
    """
    if sys.platform == "win32":
        return
    import resource

    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_CPU: _MAX_CPU_SECONDS,
        resource.RLIMIT_DATA: _MAX_MEMORY,
    }
    for kind, limit in limits.items():
        with contextlib.suppress(ValueError, OSError):  # A lower limit is already in force.
            resource.setrlimit(kind, (limit, limit))


def _run_as_child() -> None:
    """Parse a workbook from standard input, as the child process that `read_workbook` starts.

    It prints JSON: the rows of each visible sheet by name, or a string that says why the workbook
    is unreadable. If the workbook is too large, it exits with status 1.
    """
    _limit_this_process()
    try:
        result: object = _visible_sheets(sys.stdin.buffer.read())
    except MemoryError:
        sys.exit(1)
    except BaseException as error:  # A panic in calamine is not an `Exception`.
        result = str(error)[:MAX_TEXT]
    sys.stdout.write(json.dumps(result))


def read_workbook(path: Path) -> dict[str, list[list[str]]]:
    """Read an Excel or OpenDocument workbook as {name of a visible sheet: its rows of text}.

    Raises:
        InputError: If the file is not a workbook, or is too large.
    """
    import subprocess

    import python_calamine

    from holecard._util.errors import InputError
    from holecard._util.files import read_bytes

    too_large = InputError(
        f"{path} is past the limit of {_MAX_SHEETS} sheets, {_MAX_CELLS:,} cells or "
        f"{_MAX_BYTES // 10**6} MB unpacked, or is damaged. Copy the table into a file of its own."
    )
    # Isolated mode keeps start-up hooks, which may print, out of the child.
    packages = Path(python_calamine.__file__).parents[1]
    command = [sys.executable, "-I", "-S", __file__, str(packages)]
    try:
        child = subprocess.run(
            command, input=read_bytes(path), capture_output=True, timeout=_MAX_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        raise too_large from None
    result = json.loads(child.stdout)
    if isinstance(result, str):
        raise InputError(f"{path} is not a readable workbook ({result}). Save it again.")
    return dict(result)


if __name__ == "__main__":
    sys.path.append(sys.argv[1])
    _run_as_child()
