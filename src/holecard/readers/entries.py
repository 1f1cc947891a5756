"""What is found in a chart's file, and the layout that lists it: one row for each cell."""

from collections.abc import Iterator
from typing import NamedTuple

from holecard._util.errors import InputError
from holecard.readers.by_cards import ANY_SIZE, as_sizes, sizes_in
from holecard.readers.grid import Grid, quoted
from holecard.readers.labels import (
    HAND_HEADING,
    UPCARD_HEADING,
    kind_from,
    kind_in,
    rows_in,
    upcard_in,
)
from holecard.readers.records import Schema, records
from holecard.strategy.cells import Row

LONG = Schema(
    columns={
        "hand": HAND_HEADING,
        "upcard": UPCARD_HEADING,
        "action": r"(best|optimal|correct|recommended)?(action|play|move|decision)",
        "cards": r"(number|num|no|n)(of)?cards|cardcount",
        "kind": r"(hand)?(kind|type|category)",
        "hard": r"(is)?hard",
        "soft": r"(is)?soft|(has)?usable(ace)?",
        "pair": r"(is)?pair",
    },
    needed=[{"hand", "upcard", "action"}],
    data=r"^(?:(?:hard|soft|pair)\W)?[\dat]{1,4}[,; ]+[\dat]{1,2}[,; ]",
)
_SHORT_KINDS = {"h": "hard", "s": "soft", "p": "pair"}


class Entry(NamedTuple):
    where: str
    rows: tuple[Row, ...]
    upcard: int
    text: str
    surrender_table: bool = False  # Such a table only adds surrender to the other cells.
    header: str = ""  # Where its grid starts.
    sizes: range = ANY_SIZE  # The numbers of cards that it is for.


class Note(NamedTuple):
    """Cells outside the chart, which may hold its legend."""

    where: str
    cells: list[str]
    comment: bool = False


def read_long(sheet: Grid, named: str | None) -> Iterator[Entry | Note]:
    unread = {sheet.where(index): row for index, row in enumerate(sheet.rows)}
    for record in records(sheet, LONG):
        where, cells = record.where, record.cells
        titled = [kind for text in (*record.titles, *record.others) if (kind := kind_in(text))]
        kind = titled[-1] if titled else named
        if text := cells.get("kind"):
            kind = _SHORT_KINDS.get(text.lower()) or kind_in(text) or "?"
        kind = kind_from(record, kind)
        surrenders = kind == "surrender"
        hand, sizes = sizes_in(f"{cells.get('hand', '')} {as_sizes(cells.get('cards', ''))}")
        rows = rows_in(hand, None if surrenders else kind)
        upcard = upcard_in(cells.get("upcard", ""))
        if rows is None or not upcard or kind == "?":
            line = quoted(sheet.text(unread[where]))
            raise InputError(f"{where}: {line} is not a hand, an upcard and an action.")
        del unread[where]
        yield Entry(where, rows, upcard, cells["action"], surrenders, sizes=sizes)
    yield from (Note(where, row) for where, row in unread.items())
