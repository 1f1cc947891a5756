"""A Q table or a policy in a sheet: where its header and its rows are."""

import re

from holecard._util.errors import InputError
from holecard.readers.grid import Grid
from holecard.readers.table_cells import NO_STATES, SavedTable, numbers_of
from holecard.readers.table_columns import table_in_rows
from holecard.readers.table_files import reading
from holecard.readers.workbooks import MAX_TEXT


def _holds_numbers(row: list[str]) -> bool:
    cells = [*filter(None, row)]
    numbered = cells == [*map(str, range(len(cells)))]  # The header that pandas gives.
    starts_a_state = len(cells) > 1 and re.search(r"\d|True|False", " ".join(cells[:3]))
    return bool(starts_a_state) and not numbered and all(map(numbers_of, cells[:2]))


def _rejoined(row: list[str]) -> list[str]:
    """A state such as (12, 5, False) that was written without quotes has fallen into cells."""
    cells: list[str] = []
    for cell in row:
        if cells and len(re.findall(r"[(\[]", cells[-1])) > len(re.findall(r"[)\]]", cells[-1])):
            cells[-1] = f"{cells[-1]}, {cell}"[:MAX_TEXT]
        else:
            cells.append(cell)
    return cells + [""] * (len(row) - len(cells))


def _in_sheet(sheet: Grid) -> SavedTable | None:
    filled = {at: row for at, row in enumerate(sheet.rows) if any(row) and row[0][:1] != "#"}
    rows = {at: _rejoined(row) for at, row in filled.items()}
    start = next((at for at, row in rows.items() if _holds_numbers(row)), None)
    if start is None:
        return None
    above = [row for at, row in rows.items() if at < start and any(row[1:])]
    header = above[-1] if above else [""] * len(rows[start])
    body = [
        [re.sub(r"^(-?\d+),(\d+([eE][-+]?\d+)?)$", r"\1.\2", cell) for cell in row]
        for at, row in rows.items()
        if at >= start and row != header and (any(row[1:]) or numbers_of(row[0]))
    ]
    return table_in_rows(header, body)


def table_in_sheet(sheet: Grid) -> SavedTable | None:
    with reading(sheet.source):
        return _in_sheet(sheet) or _in_sheet(sheet.sideways())


def check_not_bare_numbers(sheet: Grid) -> None:
    """An array that was saved flat has lost its states."""
    rows = [[*filter(None, row)] for row in sheet.rows if any(row)][1:]
    if len(rows) > 100 and all(re.match(r"[-+.\d]", cell) for row in rows for cell in row):
        raise InputError(f"{sheet.source} {NO_STATES}")
