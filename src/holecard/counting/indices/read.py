"""Index plays from a file."""

from collections.abc import Iterable
from pathlib import Path

from holecard._util.errors import InputError, short_repr
from holecard.counting.indices.read_tables import index_records
from holecard.counting.indices.read_words import DECLINE, INSURE, Said, said_in
from holecard.counting.read_counts import Bound
from holecard.game.hands import ACE, card_name
from holecard.readers.by_cards import ANY_SIZE, sizes_in
from holecard.readers.grid import quoted, read_grids
from holecard.readers.labels import kind_in_name, rows_in, upcard_in
from holecard.readers.records import Record
from holecard.strategy.cells import LETTERS, Row, total_of
from holecard.strategy.index_plays import INDEX_COLUMNS, Index, Indices

# Don Schlesinger's Illustrious 18 and Fab 4, for Hi-Lo.
WELL_KNOWN = Path(__file__).with_name("well_known_indices.csv")
_BOLDNESS = "HSDPR"  # As the count rises, plays move this way.
_STRONG = (8, 9, 10, ACE)
_LOWEST_STAND = {14: 6, 15: 3, 16: -1, 17: 63}  # Against 10 or ace. Surrender indices are lower.


def _hit_or_stand(row: Row, upcard: int) -> str:
    """What every chart does with a hand that it does not double, split or surrender."""
    kind, total, _ = total_of(row) if row.kind == "pair" else row
    if kind == "soft":
        return "S" if total > 18 or (total == 18 and 2 <= upcard <= 8) else "H"
    weak = (4 if total == 12 else 2) <= upcard <= 6
    return "S" if total >= 17 or (total >= 12 and weak) else "H"


def _usual_question(row: Row, upcard: int) -> str:
    """The action that a published index for this hand is about, if it names none."""
    if row.kind == "pair":
        return "D" if row.value == 5 else "P"
    if row.kind == "soft":
        return "S" if row.value == 18 and upcard in _STRONG else "D"
    return "D" if row.value <= 11 else "S"


def _check_unnamed(said: Said, play: Index) -> None:
    """Refuse a play whose action was left unsaid, if the usual one makes no sense."""
    kind, total, _ = play.row
    if said.kind == "surrender":
        doubtful = kind == "soft" or 2 <= play.upcard <= 6
    elif kind == "hard" and total in _LOWEST_STAND and play.upcard in _STRONG:
        weaker = 0 if play.upcard == ACE else 10 - play.upcard
        doubtful = play.threshold < _LOWEST_STAND[total] + 3 * weaker
    else:
        doubtful = kind == "hard" and total > 17
    if doubtful:
        raise InputError(
            f"{said.where}: is the index of {play.row} against {card_name(play.upcard)} "
            "to stand or to surrender? Name the action."
        )


def _actions(said: Said, row: Row, upcard: int) -> tuple[str, str]:
    """The action at or above the index, and the one below it."""
    question = "R" if said.kind == "surrender" else _usual_question(row, upcard)
    plain = _hit_or_stand(row, upcard)

    def opposite(action: str) -> str:
        if action == "R" and row == Row("pair", 8):
            return "P"
        if action in "DPR":
            return plain
        return "H" if action == question else question

    action, other = (plain if each == "N" else each for each in (said.action, said.otherwise))
    downwards = Bound(said.count, said.side).downwards
    if action is None and other is None:
        return question, opposite(question)
    action = action or opposite(str(other))
    other = other or opposite(action)
    if action == other:
        raise InputError(f"{said.where}: the actions above and below the index are the same.")
    if {action, other} - set(_BOLDNESS):
        raise InputError(f"{said.where}: insurance is no play for {row}. Give it its own row.")
    if said.side is None and _BOLDNESS.index(action) < _BOLDNESS.index(other):
        raise InputError(
            f"{said.where}: which side of {said.count} is meant for {row} against "
            f"{card_name(upcard)}? Write the index as <= {said.count}, < {said.count} "
            f"or >= {said.count}."
        )
    return (other, action) if downwards else (action, other)


def _plays(said: Said, threshold: int) -> list[Index]:
    hand, dealer = said.hand or "", said.upcard or ""
    rows = rows_in(hand, None if said.kind == "surrender" else said.kind)
    if sizes_in(hand) != (hand, ANY_SIZE) or (rows and rows[0].kind == "doubled"):
        raise InputError(
            f"{said.where}: an index is for a total or a pair, and not for a number of cards or "
            "a doubled hand. Put that play in the chart."
        )
    if not rows and said.kind == "pair":  # 16 among the splits is 8,8.
        rows = tuple(Row("pair", card) for card in range(6, 11) if hand == str(2 * card))
    upcard = upcard_in(dealer)
    if not rows or not upcard:
        raise InputError(
            f"{said.where}: {quoted(hand)} against {short_repr(dealer)} is not a hand "
            "such as 16, A8 or TT against an upcard."
        )
    plays = []
    for row in rows:
        above, below = _actions(said, row, upcard)
        if "P" in (above, below) and row.kind != "pair":
            raise InputError(f"{said.where}: {row} cannot be split. Write a pair like 8,8 or TT.")
        plays.append(Index(row, upcard, threshold, LETTERS.index(above), LETTERS.index(below)))
    return plays


def _check_insurance(said: Said) -> None:
    declines = said.action in (DECLINE, "N")
    downwards = Bound(said.count, said.side).downwards
    if said.action not in (None, INSURE, DECLINE, "N", "P") or declines != downwards:  # P is yes.
        raise InputError(f"{said.where}: insurance is taken at or above its index: write insure.")


def _indices(records: Iterable[Record]) -> Indices:
    plays: dict[tuple[Row, int, int], Index] = {}
    insurance, place = None, 0
    for said in map(said_in, records):
        if said.count is None:
            raise InputError(f"{said.where} has no index. Add it, or put # before a note.")
        threshold = Bound(said.count, said.side).edge
        if said.hand == "insurance" or said.action in (INSURE, DECLINE):
            _check_insurance(said)
            if insurance not in (None, threshold):
                raise InputError(f"{said.where}: insurance has two indices. Keep one.")
            insurance, place = threshold, len(plays)
            continue
        for play in _plays(said, threshold):
            if plays.setdefault((play.row, play.upcard, play.question), play) != play:
                raise InputError(
                    f"{said.where}: {play.row} already has another index for that play. "
                    "Keep one, or name the action of each."
                )
            if {said.action, said.otherwise} <= {None, "H"}:
                _check_unnamed(said, play)
    return Indices(tuple(plays.values()), insurance, place)


def indices_from(rows: Iterable[tuple[str, dict[str, str]]]) -> Indices:
    """From (where, cells) for each row, with the columns that holecard writes."""
    return _indices(Record(where, cells) for where, cells in rows)


def read_indices(path: Path) -> Indices:
    sheets, found = read_grids(path), []
    for sheet in sheets:
        named = (kind_in_name(sheet.name) or sheet.name) if len(sheets) > 1 else ""
        found += [row._replace(titles=[named, *row.titles]) for row in index_records(sheet)]
    if not found and [sheet.rows for sheet in sheets] != [[[*INDEX_COLUMNS]]]:  # A card with none.
        raise InputError(
            f"{path} needs rows under a header with the columns hand, upcard, index, action."
        )
    return _indices(found)
