"""Finding a chart's cells, however it is laid out.

A run of upcards is a header. Under it, each row is a label and then one action for each column.
Headings say what a bare number means. A table with one row for each cell is read by its columns.
"""

from collections.abc import Iterator
from typing import NamedTuple

from holecard.game.cards import UPCARDS, card_name
from holecard.strategy.labels import kind_in, kind_in_name, letters_in, rows_in, upcard_in
from holecard.strategy.rows import Row
from holecard.support.errors import InputError, brief
from holecard.support.sheets import Sheet, records

UPCARD_HEADING = r"dealers?(up|showing|shows)?(card)?(value)?|up(card)?|vs?"
HAND_HEADING = r"(players?|your)?(hand|total|sum|cards|handtotal|handvalue)|player"
_LONG = {
    "hand": HAND_HEADING,
    "upcard": UPCARD_HEADING,
    "action": r"(best)?(action|play|move|decision)",
}
_LONG_KINDS = {
    "kind": r"(hand)?(kind|type|category)",
    "soft": r"(is)?soft|usableace",
    "pair": r"(is)?pair",
}
_TRUE, _FALSE = ("1", "true", "yes", "y"), ("0", "false", "no", "n", "")


class Entry(NamedTuple):
    where: str
    rows: tuple[Row, ...]
    upcard: int
    text: str
    surrender_table: bool = False  # Such a table only adds surrender to the other cells.


class _Block(NamedTuple):
    left: int  # Labels and headings may stand from this column on.
    columns: list[int]
    upcards: list[int]


def _headers(row: list[str]) -> list[_Block]:
    runs: list[list[int]] = [[]]
    for column, text in enumerate(row):
        if upcard_in(text) and text not in (row[earlier] for earlier in runs[-1]):
            runs[-1].append(column)
        elif runs[-1] and text and rows_in(text):
            return []  # The numbers go on past 11: these are totals, on a chart turned sideways.
        elif text:
            runs.append([column] if upcard_in(text) else [])
    blocks, left = [], 0
    for run in (run for run in runs if len(run) >= 5):
        blocks.append(_Block(left, run, [upcard_in(row[column]) or 0 for column in run]))
        left = run[-1] + 1
    return blocks


def _label(cells: list[str], kind: str | None) -> tuple[Row, ...] | None:
    """Words to the left of the label proper, such as `Your hand`, are passed over."""
    cells = [cell for cell in cells if cell]
    while cells and not (rows := rows_in(" ".join(cells), kind)):
        numbered = len(cells) > 1 and kind_in(cells[1])
        if len(cells[0]) < 4 and not numbered:
            return None
        cells = cells[1:]
    return rows if cells else None


def _read_row(where: str, row: list[str], block: _Block, kind: str | None) -> Iterator[Entry]:
    surrenders, first = kind == "surrender", block.columns[0]
    row, kind = [*row, *[""] * 4], None if surrenders else kind

    def answers(shift: int) -> list[str]:
        return [row[column + shift] for column in block.columns]

    def label(shift: int) -> tuple[Row, ...] | None:
        return _label(row[block.left : max(first + shift, 0)], kind)

    # An unquoted A,7 or a header without a corner cell moves the whole row along.
    fits = (s for s in (0, 1, 2, 3, -1, -2) if all(map(letters_in, answers(s))) and label(s))
    shift = next(fits, int(first == 0))
    rows, texts = label(shift), answers(shift)
    name = " ".join(filter(None, row[block.left : first + shift]))
    if not any(texts) and (name.upper() in ("H17", "S17") or not rows_in(name, kind)):
        return  # A note on the rules, which would pass for hard or soft 17.
    if not rows:
        if sum(bool(letters_in(text)) for text in texts) >= 8:
            problem = (
                f"the row label {brief(name)} is not understood" if name else "a row has no label"
            )
            raise InputError(f"{where}: {problem}. Use labels such as 16, 13-16, A7 or 88.")
        return
    if letters_in(row[block.columns[-1] + shift + 1]) and not row[block.columns[-1] + shift + 2]:
        raise InputError(f"{where}: row {name} has more actions than the header has upcards.")
    if rows == (Row("pair", 1),) and kind == "soft" and "P" not in map(letters_in, texts):
        rows = (Row("soft", 12),)
    for upcard, text in zip(block.upcards, texts, strict=True):
        yield Entry(where, rows, upcard, text, surrenders)


def _read_grid(sheet: Sheet, named: str | None, line: str) -> Iterator[Entry]:
    blocks: list[_Block] = []
    headings: dict[int, tuple[int, str]] = {}  # The latest in each column.
    for number, row in enumerate(sheet.rows, 1):
        where = f"{sheet.source}, {line} {number}"
        actions = sum(bool(letters_in(text)) for text in row)
        for column, text in enumerate(row):
            # `Split` and `Surrender` are headings only in a row of no other actions, or leading it.
            heading = not letters_in(text) or not any(row[:column]) or len({*row} - {""}) == 1
            legend = letters_in(text) and 1 < actions < 8 and len({*row} - {""}) > 1
            if heading and not legend and (kind := kind_in(text)):
                headings[column] = number, kind
        if found := _headers(row):
            blocks = found
            for block in blocks:
                for upcard in (card for card in UPCARDS if card not in block.upcards):
                    raise InputError(f"{where}: there is no column for upcard {card_name(upcard)}.")
            continue
        if not blocks and actions >= 8 and len({*row} - {""}) < 8:
            raise InputError(
                f"{where}: these actions have no column labels above them. Add a header row of "
                "upcards, 2 to 10 and A, and a label such as 16, A7 or 88 before each row."
            )
        for block in blocks:
            over = (headings.get(column) for column in range(block.left, block.columns[-1] + 1))
            kind = max(filter(None, over), default=(0, named))[1]
            yield from _read_row(where, row, block, kind)


def _read_long(table: list[tuple[str, dict[str, str]]], named: str | None) -> Iterator[Entry]:
    for where, cells in table:
        kind = named
        if text := cells.get("kind"):
            kind = {"h": "hard", "s": "soft", "p": "pair"}.get(text.lower()) or kind_in(text) or "?"
        for flag in ("soft", "pair"):
            text = cells.get(flag, "").lower()
            kind = flag if text in _TRUE else kind if text in _FALSE else "?"
        rows, upcard = rows_in(cells["hand"], kind), upcard_in(cells["upcard"])
        if not rows or not upcard or kind in ("?", "surrender"):
            raise InputError(f"{where}: {brief(list(cells.values()))} is not a hand and an upcard.")
        yield Entry(where, rows, upcard, cells["action"])


def _sideways(sheet: Sheet) -> Sheet:
    return sheet._replace(rows=[list(column) for column in zip(*sheet.rows, strict=True)])


def entries_in(sheets: list[Sheet]) -> Iterator[Entry]:
    def has_header(sheet: Sheet) -> bool:
        return any(len(set(block.upcards)) == 10 for row in sheet.rows for block in _headers(row))

    tables = [records(sheet, _LONG, _LONG_KINDS) for sheet in sheets]
    # A table of pairs reads both ways, so one sheet that is sideways turns them all.
    sideways = any(
        table is None
        and not any(map(_headers, sheet.rows))
        and has_header(_sideways(sheet))
        and any(
            len(row) > 11 and sum(bool(rows_in(text)) for text in row) > 7 for row in sheet.rows
        )
        for sheet, table in zip(sheets, tables, strict=True)
    )
    for sheet, table in zip(sheets, tables, strict=True):
        named = kind_in_name(sheet.name) if len(sheets) > 1 else None
        if table is not None:
            yield from _read_long(table, named)
        elif sideways:
            yield from _read_grid(_sideways(sheet), named, "column")
        else:
            yield from _read_grid(sheet, named, "line")
