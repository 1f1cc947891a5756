"""A table whose columns are found by their headings. Every row that holds data is a record."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.readers.grid import Grid
from holecard.readers.labels import kind_in

# Signs in a heading change its meaning, so they are spelled out before the rest is dropped.
_SIGNS = {
    "≥|>=": "atorabove",
    "≤|<=": "atorbelow",
    ">": "over",
    "<": "below",
    "[$€£¥]|dollars?|euros?|usd": "money",
}


class Schema(NamedTuple):
    """What one kind of table looks like."""

    columns: Mapping[str, str]  # A pattern for each heading, in lower case without spaces.
    needed: Sequence[set[str]]  # A header has all the columns of one of these.
    data: str  # A pattern for a line that holds data, wherever it stands.


class Record(NamedTuple):
    where: str
    cells: dict[str, str]  # By column. A line of data outside the columns is one cell, `line`.
    others: Sequence[str] = ()  # The cells under other headings.
    titles: Sequence[str] = ()  # The lines without data since the table before this one.


def _heading(cell: str) -> str:
    text = cell.lower()
    for sign, word in _SIGNS.items():
        text = re.sub(sign, word, text)
    return re.sub(r"\((?![^()]*(above|below|over|money))[^()]*\)|[\W_]", "", text)


def _columns(sheet: Grid, index: int, table: Schema) -> dict[str, int] | None:
    """The place of each column, if this row is a header."""
    row, where = sheet.rows[index], sheet.where(index)
    if not any(row) or re.search(table.data, sheet.text(row).lower()):
        return None
    named = []
    for place, cell in enumerate(row):
        heading = _heading(cell) if 0 < len(cell) < 100 else "?"
        names = [name for name, pattern in table.columns.items() if re.fullmatch(pattern, heading)]
        named += [(name, place) for name in names[:1]]
    columns = dict(named)
    if not any(needed <= set(columns) for needed in table.needed):
        return None
    for name, place in named:
        if place != columns[name]:
            both = f"{short_repr(row[place])} and {short_repr(row[columns[name]])}"
            raise InputError(f"{where}: {both} could both be the {name}. Remove one column.")
    return columns


def has_header(sheet: Grid, table: Schema) -> bool:
    return any(_columns(sheet, index, table) for index in range(len(sheet.rows)))


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\W*\d[\W\d]*", cell))


def _rejoined(row: list[str], header: list[str], hand: int | None, where: str) -> list[str]:
    """A comma inside a cell, as in A,7 or 1,000, pushes the row past its header."""
    width = max(place for place, heading in enumerate(header) if heading) + 1
    beyond = [cell for cell in row[width:] if cell]
    if beyond and hand is not None:
        two_cards = ",".join(row[hand : hand + 2])
        if re.match(r"(?i)(a|(10|[2-9t])(?=,\2)),(10|[2-9at])\b", two_cards):
            row = [*row[:hand], two_cards, *row[hand + 2 :], ""]
            beyond = [cell for cell in row[width:] if cell]
    for cell in filter(_is_number, beyond):
        raise InputError(
            f"{where}: {short_repr(cell)} is under no heading. "
            "Head its column, or remove a comma from inside a cell."
        )
    return row


def _holds_a_number(line: str) -> bool:
    """One that stands alone between separators, or has a sign."""
    signed = re.search(r"(?<!\S)([-+]\d+|\d+\+)(?!\w)", line)
    return bool(signed) or any(map(_is_number, re.split("[,;|:=]", line)))


def records(sheet: Grid, table: Schema) -> Iterator[Record]:
    """Only headers, comments, and titles or notes without data are passed over."""
    header: list[str] = []
    columns: dict[str, int] = {}
    titles: list[str] = []
    since_data: list[str] = []
    in_table = after_record = False  # A blank line after a record may end the table.
    for index, row in enumerate(sheet.rows):
        where, line = sheet.where(index), sheet.text(row)
        if not line:
            in_table = in_table and not after_record
            continue
        if found := _columns(sheet, index, table):
            header, columns, in_table, after_record = row, found, True, False
            titles = since_data or titles
            continue

        alone = len({*row} - {""}) == 1 and not _is_number(max(row))  # Perhaps merged.
        filled = [] if alone else [row[place] for place in columns.values() if row[place]]
        data = any(map(_is_number, filled)) or re.search(table.data, line.lower())
        remark = re.match(r"(?i)(source|note|credit)s?:", line)
        in_columns = len(filled) > 1 and (data or (in_table and not remark))
        loose = data or (in_table and _holds_a_number(line))
        ranked = re.match(r"#\d+", line) and 0 not in columns.values()
        comment = line.startswith(("#", "//")) and not ranked
        if comment or not (in_columns or loose):
            title = max(row) if alone else line
            titles, since_data = [*titles[-9:], title], [*since_data[-9:], title]
            continue

        since_data, in_table, after_record = [], True, True
        if not in_columns:
            yield Record(where, {"line": line}, (), titles)
            continue
        row = _rejoined(row, header, columns.get("hand", columns.get("play")), where)
        others = [cell for place, cell in enumerate(row) if cell and place not in columns.values()]
        yield Record(where, {name: row[place] for name, place in columns.items()}, others, titles)


_FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", ""), False),
}


def kind_from(record: Record, kind: str | None) -> str | None:
    """The kind of hand that a record's true-or-false columns give, or else `kind`."""
    for column in ("hard", "soft", "pair"):
        if (text := record.cells.get(column)) is None:
            continue
        flag = _FLAGS.get(text.lower())
        if flag is None and not kind_in(text):
            raise InputError(
                f"{record.where}: {short_repr(text)} under {column} is not true or false."
            )
        if flag is None:
            kind = kind_in(text)
        elif flag or (column == "hard" and text):
            kind = column if flag else "soft"
    return kind
