"""Finding a chart's cells, however it is laid out.

A run of upcards is a header. Under it, each row is a label and then one action for each column.
Headings say what a bare number means. A table with one row for each cell is read by its columns.
Whatever is left over is a note, and a note that looks like a row is refused.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from holecard.game.cards import UPCARDS, card_name
from holecard.strategy.entries import LONG, Entry, Note, read_long
from holecard.strategy.labels import kind_in, kind_in_name, letters_in, rows_in, upcard_in
from holecard.strategy.legend import definitions
from holecard.strategy.rows import Row
from holecard.support.errors import InputError, brief
from holecard.support.records import has_header
from holecard.support.sheets import Sheet, quoted

_MOST = 8  # A line with this many actions is a row of the chart.
_SHIFTS = (0, 1, 2, 3, -1, -2)  # An unquoted A,7, or a header with no corner, moves a row along.


class _Block(NamedTuple):
    left: int  # Labels and headings may stand from this column on.
    columns: list[int]
    upcards: list[int]
    where: str = ""
    right: int | None = None  # Where the next block starts.


def _headers(row: list[str], fewest: int = 5) -> list[_Block]:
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
        blocks.append(_Block(left, run, [upcard_in(row[column]) or 0 for column in run]))
        left = run[-1] + 1
    return [block._replace(right=after.left) for block, after in pairwise(blocks)] + blocks[-1:]


def _label(cells: list[str], kind: str | None) -> tuple[Row, ...] | None:
    """Words to the left of the label proper, such as `Your hand`, are passed over."""
    cells = [cell for cell in cells if cell]
    while cells:
        if (rows := rows_in(" ".join(cells), kind)) is not None:
            return rows
        numbered = len(cells) > 1 and kind_in(cells[1])
        if len(cells[0]) < 4 and not numbered:
            return None
        cells = cells[1:]
    return None


def _check_note(note: Note, name: str, texts: list[str], surrenders: bool) -> None:
    """Refuse a line that holds actions which no label accounts for."""
    actions = [text for text in texts if letters_in(text) and not kind_in(text)]
    words = re.findall(r"[^\s,;|]+", " ".join(note.cells))
    crowded = sum(bool(letters_in(word)) for word in words) >= max(_MOST, 0.7 * len(words))
    labelled = re.search(r"\d", name) and any(map(letters_in, texts))
    if any(definitions(note.cells)) and len(actions) < _MOST:
        return
    if labelled or len(actions) >= (1 if surrenders else _MOST):
        problem = (
            f"the row label {quoted(name)} is not understood" if name else "a row has no label"
        )
        raise InputError(f"{note.where}: {problem}. Use labels such as 16, 13-16, A7 or 88.")
    if crowded and not all(kind_in(word) for word in words):
        raise InputError(
            f"{note.where}: {brief(' '.join(words))} does not line up with the header. "
            "Separate its cells as in the other rows."
        )


def _read_row(sheet: Sheet, index: int, block: _Block, kind: str | None) -> Iterator[Entry | Note]:
    where, row = sheet.where(index), [*sheet.rows[index], *[""] * 6]
    first, last = block.columns[0], block.columns[-1]
    before = [re.sub(r"(?i)^surr(ender)?\b[ :_-]*|[ (]+surrender\)?$", "", cell) for cell in row]
    surrenders = kind == "surrender" or before[block.left : first] != row[block.left : first]
    kind = None if surrenders else kind

    def answers(shift: int) -> list[str]:
        return [row[column + shift] for column in block.columns]

    def label(shift: int) -> tuple[Row, ...] | None:
        return _label(before[block.left : max(first + shift, 0)], kind)

    fits = (s for s in _SHIFTS if all(map(letters_in, answers(s))) and label(s) is not None)
    shift = next(fits, int(first == 0))
    two_cards = label(shift + 1) if sheet.lengths[index] > last + shift + 1 else None
    if surrenders and two_cards and row[first + shift] and not letters_in(row[first + shift]):
        shift += 1
    rows, texts = label(shift), answers(shift)
    name = " ".join(filter(None, row[block.left : first + shift]))
    splits = any("P" in (letters_in(text) or "") for text in texts)
    if name == "22" and kind == "hard" and set(map(letters_in, texts)) <= {"S", None}:
        rows = ()  # Bust.
    if rows == () and (not splits or surrenders) and sum(map(bool, texts)) >= _MOST:
        return
    on_the_rules = name.upper() in ("H17", "S17") and not any(map(letters_in, texts))
    if not rows or on_the_rules or not (any(texts) or rows_in(name, kind)):
        note = Note(where, row[block.left : block.right])
        _check_note(note, "" if on_the_rules else name, texts, surrenders)
        yield note
        return

    beside = row[last + shift + 1 :]
    if letters_in(beside[0]) and not beside[1]:
        raise InputError(f"{where}: row {name} has more actions than the header has upcards.")
    if sheet.separator == " " and not all(texts):
        raise InputError(f"{where}: row {name} lacks a cell. Write - or N where there is nothing.")
    if rows == (Row("pair", 1),) and kind == "soft" and not splits:
        rows = (Row("soft", 12),)
    for upcard, text in zip(block.upcards, texts, strict=True):
        yield Entry(where, rows, upcard, text, surrenders, block.where)
    if block.right is None:
        yield Note(where, beside)


def _headings(row: list[str]) -> dict[int, str]:
    """Kinds by column. `Split` and `Surrender` are headings only alone or leading their row."""
    actions = sum(bool(letters_in(text)) for text in row)
    alone = len({*row} - {""}) == 1
    in_legend = 1 < actions < _MOST and any(definitions(row))
    return {
        column: kind
        for column, text in enumerate(row)
        if (kind := kind_in(text))
        and (not letters_in(text) or alone or not (any(row[:column]) or in_legend))
    }


def _read_grid(sheet: Sheet, named: str | None) -> Iterator[Entry | Note]:
    blocks: list[_Block] = []
    headings: dict[int, tuple[int, str]] = {}  # The latest in each column, with its row.

    def kind_of(block: _Block) -> str | None:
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
        actions = sum(bool(letters_in(text)) and not kind_in(text) for text in row)
        # A table of surrenders may show only the upcards that matter.
        narrow = [block for block in _headers(row, 2) if kind_of(block) == "surrender"]
        narrow = [block for block in narrow if len(set(block.upcards)) > 1 and not actions]
        if found := _headers(row) or narrow:
            blocks = [block._replace(where=where) for block in found]
            for block in blocks:
                missing = [card for card in UPCARDS if card not in block.upcards]
                if missing and kind_of(block) != "surrender":
                    card = card_name(missing[0])
                    raise InputError(f"{where}: there is no column for upcard {card}.")
            yield Note(where, row[blocks[-1].columns[-1] + 1 :])
        elif blocks:
            for block in blocks:
                yield from _read_row(sheet, index, block, kind_of(block))
        elif actions >= _MOST and len({*row} - {""}) < _MOST:
            raise InputError(
                f"{where}: these actions have no column labels above them. Add a header row of "
                "upcards, 2 to 10 and A, and a label such as 16, A7 or 88 before each row."
            )
        else:
            yield Note(where, row)


def _is_sideways(sheet: Sheet) -> bool:
    if any(map(_headers, sheet.rows)):
        return False
    blocks = (block for column in sheet.sideways().rows for block in _headers(column))
    hands_across = any(
        len(row) > 11 and sum(bool(rows_in(text)) for text in row) >= _MOST for row in sheet.rows
    )
    return hands_across and any(len(set(block.upcards)) == 10 for block in blocks)


def entries_in(sheets: list[Sheet]) -> Iterator[Entry | Note]:
    long = [has_header(sheet, LONG) for sheet in sheets]
    # A table of pairs reads both ways, so one sheet that is sideways turns them all.
    sideways = any(_is_sideways(sheet) for sheet, it in zip(sheets, long, strict=True) if not it)
    for sheet, is_long in zip(sheets, long, strict=True):
        named = kind_in_name(sheet.name) if len(sheets) > 1 else None
        if is_long:
            yield from read_long(sheet, named)
        else:
            yield from _read_grid(sheet.sideways() if sideways else sheet, named)
