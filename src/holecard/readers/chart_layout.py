"""Finding a chart's cells, however it is laid out.

A run of upcards is a header. Under it, each row is a label and then one action for each column.
Headings say what a bare number means. A table with one row for each cell is read by its columns.
Whatever is left over is a note, and a note that looks like a row is refused.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from holecard._util.errors import InputError
from holecard.game.hands import UPCARDS, card_name
from holecard.readers.by_cards import code_in
from holecard.readers.entries import LONG, Entry, Note, read_long
from holecard.readers.grid import Grid
from holecard.readers.grid_row import MOST, Block, read_row
from holecard.readers.labels import kind_in, kind_in_name, rows_in, upcard_in
from holecard.readers.legend import definitions
from holecard.readers.records import has_header

_SPARSE = ("surrender", "doubled")  # Such a table may show only the upcards that matter.
_CARDS_HEADING = r"(?i)((number|num|no\.?|n|#)[ _]?(of[ _])?)?cards"
_OTHER_LABELS = {
    "soft": {str(card): f"A,{card}" for card in range(1, 11)},
    "pair": {str(2 * card): f"{card},{card}" for card in range(1, 12)},
}


def _headers(row: list[str], fewest: int = 5) -> list[Block]:
    runs: list[list[int]] = [[]]
    for column, text in enumerate(row):
        if upcard_in(text) and text not in (row[earlier] for earlier in runs[-1]):
            runs[-1].append(column)
        elif runs[-1] and text and rows_in(text):
            return []  # The numbers go on past 11: these are totals, on a chart turned sideways.
        elif text:
            runs.append([column] if upcard_in(text) else [])
    blocks, left = [], 0
    for run in (run for run in runs if len(run) >= fewest):
        upcards = [upcard_in(row[column]) or 0 for column in run]
        cards = (at for at in range(left, run[0]) if re.fullmatch(_CARDS_HEADING, row[at]))
        blocks.append(Block(left, run, upcards, cards=next(cards, None)))
        left = run[-1] + 1
    return [block._replace(right=after.left) for block, after in pairwise(blocks)] + blocks[-1:]


def _headings(row: list[str]) -> dict[int, str]:
    """Kinds by column. `Split` and `Surrender` are headings only alone or leading their row."""
    actions = sum(bool(code_in(text)) for text in row)
    alone = len({*row} - {""}) == 1
    in_legend = 1 < actions < MOST and any(definitions(row))
    return {
        column: kind
        for column, text in enumerate(row)
        if (kind := kind_in(text))
        and (not code_in(text) or alone or not (any(row[:column]) or in_legend))
    }


def _relabelled(sheet: Grid, lines: list[tuple[int, Block, str | None]]) -> Grid:
    """Some charts label pairs by their total, and soft hands by the card beside the ace."""
    rows = [list(row) for row in sheet.rows]
    for wanted, instead in _OTHER_LABELS.items():
        places = [(index, block.columns[0] - 1) for index, block, kind in lines if kind == wanted]
        labels = {rows[index][column] for index, column in places}
        numbers = set(filter(str.isdecimal, labels))
        if len(numbers) >= 6 and numbers <= set(instead):
            for index, column in places:
                rows[index][column] = instead.get(rows[index][column], rows[index][column])
    return sheet._replace(rows=rows)


def _read_grid(sheet: Grid, named: str | None) -> Iterator[Entry | Note]:
    blocks: list[Block] = []
    headings: dict[int, tuple[int, str]] = {}  # The latest in each column, with its row.

    lines: list[tuple[int, Block, str | None]] = []

    def kind_of(block: Block) -> str | None:
        over = (headings.get(column) for column in range(block.left, block.columns[-1] + 1))
        return max(filter(None, over), default=(0, named))[1]

    for index, row in enumerate(sheet.rows):
        where = sheet.where(index)
        if not any(row) or re.match(r"#+ ?[^\s,]", sheet.text(row)):
            if kind := kind_in(sheet.text(row)):  # A Markdown heading.
                headings[0] = index, kind
            yield Note(where, row, comment=True)
            continue
        headings |= {column: (index, kind) for column, kind in _headings(row).items()}
        actions = sum(bool(code_in(text)) and not kind_in(text) for text in row)
        narrow = [block for block in _headers(row, 2) if kind_of(block) in _SPARSE]
        narrow = [block for block in narrow if len(set(block.upcards)) > 1 and not actions]
        if found := _headers(row) or narrow:
            blocks = [block._replace(where=where) for block in found]
            for block in blocks:
                missing = [card for card in UPCARDS if card not in block.upcards]
                if missing and kind_of(block) not in _SPARSE:
                    card = card_name(missing[0])
                    raise InputError(f"{where}: there is no column for upcard {card}.")
            yield Note(where, row[blocks[-1].columns[-1] + 1 :])
        elif blocks:
            lines += [(index, block, kind_of(block)) for block in blocks]
        elif actions >= MOST and len({*row} - {""}) < MOST:
            raise InputError(
                f"{where}: these actions have no column labels above them. Add a header row of "
                "upcards, 2 to 10 and A, and a label such as 16, A7 or 88 before each row."
            )
        else:
            yield Note(where, row)

    sheet = _relabelled(sheet, lines)
    for index, block, kind in lines:
        yield from read_row(sheet, index, block, kind)


def _is_sideways(sheet: Grid) -> bool:
    if any(map(_headers, sheet.rows)):
        return False
    blocks = (block for column in sheet.sideways().rows for block in _headers(column))
    hands_across = any(
        len(row) > 11 and sum(bool(rows_in(text)) for text in row) >= MOST for row in sheet.rows
    )
    return hands_across and any(len(set(block.upcards)) == 10 for block in blocks)


def entries_in(sheets: list[Grid]) -> Iterator[Entry | Note]:
    long = [has_header(sheet, LONG) for sheet in sheets]
    # A table of pairs reads both ways, so one sheet that is sideways turns them all.
    sideways = any(_is_sideways(sheet) for sheet, it in zip(sheets, long, strict=True) if not it)
    for sheet, is_long in zip(sheets, long, strict=True):
        named = kind_in_name(sheet.name) if len(sheets) > 1 else None
        if is_long:
            yield from read_long(sheet, named)
        else:
            yield from _read_grid(sheet.sideways() if sideways else sheet, named)
