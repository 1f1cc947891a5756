"""One line under a chart's header: a label and its actions, or a note that holds none."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.readers.by_cards import as_sizes, code_in, sizes_in
from holecard.readers.entries import Entry, Note
from holecard.readers.grid import Grid, quoted
from holecard.readers.labels import kind_in, rows_in
from holecard.readers.legend import definitions
from holecard.strategy.cells import Row

MOST = 8  # A line with this many actions is a row of the chart.
_SHIFTS = (0, 1, 2, 3, -1, -2)  # An unquoted A,7, or a header with no corner, moves a row along.


class Block(NamedTuple):
    left: int  # Labels and headings may stand from this column on.
    columns: list[int]
    upcards: list[int]
    where: str = ""
    right: int | None = None  # Where the next block starts.
    cards: int | None = None  # The column that may hold a number of cards.


def _label(cells: list[str], kind: str | None) -> tuple[Row, ...] | None:
    """Words to the left of the label proper, such as `Your hand`, are passed over."""
    cells = [cell for cell in cells if cell]
    while cells:
        hand, _ = sizes_in(" ".join(cells))
        if (rows := rows_in(hand, kind)) is not None:
            return rows
        numbered = len(cells) > 1 and kind_in(cells[1])
        if len(cells[0]) < 4 and not numbered:
            return None
        cells = cells[1:]
    return None


def _with_cards_named(row: list[str], left: int, cards: int, first: int) -> list[str]:
    """A column headed Cards counts them if another holds the total. Its cell ends the label."""
    others = [*row[left:cards], *row[cards + 1 : first]]
    if not re.search(r"\d", "".join(others)) or as_sizes(row[cards]) == row[cards]:
        return row
    return [*row[:left], *others, as_sizes(row[cards]), *row[first:]]


def _check_note(note: Note, name: str, texts: list[str], sparse: bool) -> None:
    """Refuse a line that holds actions which no label accounts for."""
    actions = [text for text in texts if code_in(text) and not kind_in(text)]
    words = re.findall(r"[^\s,;|]+", " ".join(note.cells))
    crowded = sum(bool(code_in(word)) for word in words) >= max(MOST, 0.7 * len(words))
    labelled = re.search(r"\d", name) and any(map(code_in, texts))
    if any(definitions(note.cells)) and len(actions) < MOST:
        return
    if labelled or len(actions) >= (1 if sparse else MOST):
        problem = (
            f"the row label {quoted(name)} is not understood" if name else "a row has no label"
        )
        raise InputError(f"{note.where}: {problem}. Use labels such as 16, 13-16, A7 or 88.")
    if crowded and not all(kind_in(word) for word in words):
        raise InputError(
            f"{note.where}: {short_repr(' '.join(words))} does not line up with the header. "
            "Separate its cells as in the other rows."
        )


def read_row(sheet: Grid, index: int, block: Block, kind: str | None) -> Iterator[Entry | Note]:
    where, row = sheet.where(index), [*sheet.rows[index], *[""] * 6]
    first, last = block.columns[0], block.columns[-1]
    if block.cards is not None:
        row = _with_cards_named(row, block.left, block.cards, first)
    before = [re.sub(r"(?i)^surr(ender)?\b[ :_-]*|[ (]+surrender\)?$", "", cell) for cell in row]
    surrenders = kind == "surrender" or before[block.left : first] != row[block.left : first]
    kind = None if surrenders else kind

    def answers(shift: int) -> list[str]:
        return [row[column + shift] for column in block.columns]

    def label(shift: int) -> tuple[Row, ...] | None:
        return _label(before[block.left : max(first + shift, 0)], kind)

    fits = (s for s in _SHIFTS if all(map(code_in, answers(s))) and label(s) is not None)
    shift = next(fits, int(first == 0))
    two_cards = label(shift + 1) if sheet.lengths[index] > last + shift + 1 else None
    if surrenders and two_cards and row[first + shift] and not code_in(row[first + shift]):
        shift += 1
    rows, texts = label(shift), answers(shift)
    name = " ".join(filter(None, row[block.left : first + shift]))
    splits = any("P" in (code_in(text) or "") for text in texts)
    if name == "22" and kind == "hard" and set(map(code_in, texts)) <= {"S", None}:
        rows = ()  # Bust.
    if rows == () and (not splits or surrenders) and sum(map(bool, texts)) >= MOST:
        return
    on_the_rules = name.upper() in ("H17", "S17") and not any(map(code_in, texts))
    if not rows or on_the_rules or not (any(texts) or rows_in(name, kind)):
        note = Note(where, row[block.left : block.right])
        _check_note(note, "" if on_the_rules else name, texts, surrenders or kind == "doubled")
        yield note
        return

    beside = row[last + shift + 1 :]
    if code_in(beside[0]) and not beside[1]:
        raise InputError(f"{where}: row {name} has more actions than the header has upcards.")
    if sheet.separator == " " and not all(texts):
        raise InputError(f"{where}: row {name} lacks a cell. Write - or N where there is nothing.")
    if rows == (Row("pair", 1),) and kind == "soft" and not splits:
        rows = (Row("soft", 12),)
    _, sizes = sizes_in(name)
    for upcard, text in zip(block.upcards, texts, strict=True):
        yield Entry(where, rows, upcard, text, surrenders, block.where, sizes)
    if block.right is None:
        yield Note(where, beside)
