"""Index plays from a file."""

import re
from pathlib import Path

from holecard.game.actions import SPLIT
from holecard.game.count import COUNTS
from holecard.strategy.chart import LETTERS
from holecard.strategy.counter import Index, Indices
from holecard.strategy.labels import letters_in, rows_in, upcard_in
from holecard.strategy.layout import HAND_HEADING, UPCARD_HEADING
from holecard.support.errors import InputError, brief
from holecard.support.sheets import read_records

# Don Schlesinger's Illustrious 18 and Fab 4, for Hi-Lo.
WELL_KNOWN = Path(__file__).with_name("well_known_indices.csv")
_COLUMNS = {
    "hand": HAND_HEADING,
    "upcard": UPCARD_HEADING,
    "index": r"index|(true)?count|tc",
    "at_or_above": r"(ator)?above|action|play",
    "below": r"below|otherwise|else",
}


def count_in(text: str, where: str) -> int:
    whole = re.fullmatch(r"([+-]?) ?(\d{1,2})(?:[.,]0+)?", text.replace("–", "-"))
    if not whole or int(whole[1] + whole[2]) not in COUNTS:
        raise InputError(f"{where}: the count {brief(text)} is not a whole number from -64 to 63.")
    return int(whole[1] + whole[2])


def _action(text: str, where: str) -> int:
    letters = letters_in(text)
    if not letters or letters[0] == "N":
        raise InputError(f"{where}: {brief(text)} is not stand, hit, double, surrender or split.")
    return LETTERS.index(letters[0])


def read_indices(path: Path) -> Indices:
    return indices_from(read_records(path, _COLUMNS))


def indices_from(records: list[tuple[str, dict[str, str]]]) -> Indices:
    plays: dict[tuple[object, ...], Index] = {}
    insurance = None
    for where, cells in records:
        count = count_in(cells["index"], where)
        if cells["hand"].lower().startswith("ins"):
            if insurance not in (None, count):
                raise InputError(f"{where}: insurance has two indices. Keep one.")
            if not re.match(r"ins|take|y|$", cells["at_or_above"].lower()):
                raise InputError(
                    f"{where}: insurance is taken at or above its index: write insure."
                )
            insurance = count
            continue
        rows, upcard = rows_in(cells["hand"]), upcard_in(cells["upcard"])
        if not rows or not upcard:
            raise InputError(
                f"{where}: {brief(cells['hand'])} against {brief(cells['upcard'])} is not a hand "
                "such as 16, A8 or TT against an upcard."
            )
        above, below = _action(cells["at_or_above"], where), _action(cells["below"], where)
        if above == below:
            raise InputError(f"{where}: the actions above and below the index are the same.")
        if SPLIT in (above, below) and rows[0].kind != "pair":
            raise InputError(f"{where}: {rows[0]} cannot be split. Write a pair like 8,8 or TT.")
        for index in (Index(row, upcard, count, above, below) for row in rows):
            if plays.setdefault((index.row, upcard, index.question), index) != index:
                raise InputError(f"{where}: {index.row} already has another index for that play.")
    return Indices(tuple(plays.values()), insurance)
