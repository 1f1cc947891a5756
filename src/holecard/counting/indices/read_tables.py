"""Finding the index plays in a file: rows under a header, lines of words, or a grid."""

import re
from collections.abc import Iterator

from holecard._util.errors import InputError, short_repr
from holecard.counting.read_counts import COUNT_HEADING
from holecard.readers.grid import Grid
from holecard.readers.labels import (
    HAND_HEADING,
    UPCARD_HEADING,
    kind_in,
    letters_in,
    rows_in,
    upcard_in,
)
from holecard.readers.records import Record, Schema, has_header, records

VERSUS = r"(?:(?<![a-z])|(?<=\b[at])|(?<=tt|aa|\ds))(?:versus|against|vs?\.?)(?![b-su-z])"

_IF = "(action|play|decision)?(if|when)?(tc|truecount|count)?(is)?"
_TABLE = Schema(
    columns={
        "hand": rf"({HAND_HEADING})((vs?|versus)({UPCARD_HEADING}))?|situation|scenario|matchup",
        "upcard": UPCARD_HEADING,
        "index": rf"(hilo|tc|truecount|count)?(index|threshold|trigger)(number|value|tc)?"
        rf"|{COUNT_HEADING}",
        "at_or_above": rf"{_IF}(ator|at)?above(the)?(index)?(action|play)?",
        "below": rf"{_IF}below(the)?(index)?(action|play)?",
        "otherwise": r"otherwise|else|insteadof"
        r"|(usual|normal|default|basic|bs)(strategy)?(action|play)?",
        "action": r"action|deviation(action|play)?|deviateto|departure|indexplay|changeto|move",
        "play": r"play",  # This and the next are the hand or the action, as the cells show.
        "decision": r"(playing)?decision",
        "soft": r"(is)?soft",
        "pair": r"(is)?pair",
    },
    needed=[
        *({column, "index"} for column in ("hand", "play", "decision", "action")),
        *({"hand", column} for column in ("play", "decision", "action")),
    ],
    data=rf"(?:\ds?|\b[at]{{1,2}}|aces|tens) ?(?:{VERSUS})"
    r" ?(?:dealer\S* |an? )?(?:\d|[at]\b|ace|ten)"
    r"|^\W*(?:\d+\W+)?(?:take )?ins(?:ur\w*)?\b.*\d"
    r"|^\W*(?:hard |soft )?[\dat]{1,4}[,; ]+[\dat]{1,2}[,; ]+[-+<>≥≤\d]",
)


def _upcards(row: list[str]) -> dict[int, str]:
    """The upcards by column, if this row is the header of a grid."""
    upcards = {place: cell for place, cell in enumerate(row) if upcard_in(cell)}
    cards = [upcard_in(cell) or 0 for cell in upcards.values()]
    no_ace = [card for card in cards if card > 1]
    in_order = len(cards) > 2 and no_ace == list(range(min(no_ace, default=0), 11))[: len(no_ace)]
    if not in_order:
        return {}
    corner, after = row[: min(upcards)], row[min(upcards) :]
    alone = sum(map(bool, after)) == len(upcards)
    return upcards if alone and not any(rows_in(cell) for cell in corner) else {}


def _from_grid(sheet: Grid) -> Iterator[Record]:
    """Hands down and upcards across. A cell without an index is left to the chart."""
    upcards: dict[int, str] = {}
    titles: list[str] = []
    length, after_data = 0, False
    for index, row in enumerate(sheet.rows):
        where, line = sheet.where(index), sheet.text(row)
        if found := _upcards(row):
            upcards, length = found, sheet.lengths[index]
            titles, after_data = [*([] if after_data else titles), *row[: min(found)]], False
            continue
        label = [cell for cell in row[: min(upcards, default=0)] if cell]
        cells = {upcard: row[place] for place, upcard in upcards.items()}
        if line.startswith("#") or not any(re.match(r"\W*\w{0,9}\W*\d", c) for c in cells.values()):
            if re.search(_TABLE.data, line.lower()) and not line.startswith("#"):
                yield Record(where, {"line": line})
            if line and not any(map(letters_in, cells.values())):
                titles, after_data = [*titles[-9:], line], False
            continue
        if re.match(r"(?i)(take )?ins", line):
            yield Record(where, {"line": re.sub(r"^(\D+?),", r"\1 ", line)})
            continue
        lost = sheet.separator == " " and sheet.lengths[index] != length
        if sheet.lengths[index] > length or lost or 0 in upcards:
            raise InputError(
                f"{where}: {short_repr(line)} does not line up with the header. "
                "Give it one cell for each column, with - in an empty one and A,7 in quotes."
            )
        titles, after_data = [*titles, *filter(kind_in, label)][-20:], True
        hand = " ".join(cell for cell in label if not kind_in(cell))
        for upcard, cell in cells.items():
            if cell.strip("-*.") and not letters_in(cell):
                yield Record(where, {"hand": hand, "upcard": upcard, "index": cell}, (), titles)


def index_records(sheet: Grid) -> Iterator[Record]:
    if not has_header(sheet, _TABLE) and any(map(_upcards, sheet.rows)):
        return _from_grid(sheet)
    return records(sheet, _TABLE)
