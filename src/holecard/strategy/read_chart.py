"""From the cells found in a file to a whole chart, or a message that names what is wrong."""

from pathlib import Path

from holecard.game.cards import card_name
from holecard.strategy.chart import Chart, tidy_chart
from holecard.strategy.labels import letters_in
from holecard.strategy.layout import Entry, entries_in
from holecard.strategy.rows import RARE_ROWS, ROWS, Row, total_of
from holecard.support.errors import InputError, brief
from holecard.support.sheets import read_sheets

_OPTIONAL = (*RARE_ROWS, Row("pair", 5), Row("pair", 10))


def _code(entry: Entry, row: Row) -> str:
    cell, letters = (
        f"{entry.where}: {row} against {card_name(entry.upcard)}",
        letters_in(entry.text),
    )
    if entry.surrender_table and entry.text in ("", "-"):
        return "N"
    if not letters:
        found = f"holds {brief(entry.text)}, which is no action" if entry.text else "is empty"
        raise InputError(f"{cell} {found}. Use H, S, D, P, R, or two of them such as Dh.")
    if entry.surrender_table:
        if "R" in letters or entry.text.lower() in ("y", "yes"):
            return "R"
        if letters in "NHS":
            return "N"
        raise InputError(
            f"{cell} holds {brief(entry.text)}, under the heading Surrender. "
            "Head this block Hard, Soft or Pairs."
        )
    if row.kind != "pair" and set(letters) & set("PN"):
        raise InputError(
            f"{cell} holds {brief(entry.text)}, but only a pair can be split. "
            "Label a pair like 8,8, or put it under the heading Pairs."
        )
    if letters[-1] in "DR" and "P" not in letters:
        total = total_of(row) if row.kind == "pair" else row
        letters += "S" if total.value >= 17 + (total.kind == "soft") else "H"
    return letters.capitalize()


def _obvious(row: Row, given: set[Row]) -> str | None:
    """What a total that the chart leaves out must mean, if anything."""
    totals = [other.value for other in given if other.kind == row.kind] or [0]
    if row.kind == "hard" and row.value < min(totals) <= 9:
        return "H"
    if row.kind != "pair" and row.value > max(totals) >= (16 if row.kind == "hard" else 18):
        return "S"
    return None


def read_chart(path: Path) -> Chart:
    found: dict[tuple[Row, int, bool], tuple[str, str]] = {}
    for entry in entries_in(read_sheets(path)):
        for row in entry.rows:
            code = _code(entry, row)
            earlier, where = found.setdefault(
                (row, entry.upcard, entry.surrender_table), (code, entry.where)
            )
            if earlier != code:
                raise InputError(
                    f"{entry.where}: {row} against {card_name(entry.upcard)} has two answers: "
                    f"{code} here and {earlier} at {where.split(', ')[-1]}. Keep one."
                )
    given = {row for row, _, overlay in found if not overlay}
    if not given:
        raise InputError(
            f"{path} holds no chart. It needs a header row of upcards, 2 to 10 and A, "
            "and below it rows labelled like 16, A7 or 88."
        )

    cells, pairs = {}, any(row.kind == "pair" for row in given)
    for row in ROWS:
        obvious = _obvious(row, given)
        if row in given or obvious:
            codes = [found.get((row, upcard, False), (obvious,))[0] for upcard in range(1, 11)]
            if None in codes:
                raise InputError(
                    f"{path}: {row} against {card_name(codes.index(None) + 1)} is missing."
                )
            for upcard in range(1, 11):
                if found.get((row, upcard, True), "N")[0] == "R":
                    codes[upcard - 1] = "R" + str(codes[upcard - 1]).lower().replace("r", "")
            cells[row] = tuple(map(str, codes))
        elif row not in _OPTIONAL and (pairs or row.kind != "pair"):
            raise InputError(f"{path}: the row for {row} is missing. Add it.")
    return tidy_chart(cells)
