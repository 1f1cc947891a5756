"""From the cells found in a file to a whole chart, or a message that names what is wrong."""

import re
from pathlib import Path

from holecard.game.cards import card_name
from holecard.strategy.chart import Chart, tidy_chart
from holecard.strategy.entries import Entry, Note
from holecard.strategy.labels import letters_in
from holecard.strategy.layout import entries_in
from holecard.strategy.legend import definitions
from holecard.strategy.rows import RARE_ROWS, ROWS, Row, total_of
from holecard.support.errors import InputError, brief
from holecard.support.sheets import read_sheets

_OPTIONAL = (*RARE_ROWS, Row("pair", 5), Row("pair", 10))


def _legend(notes: list[Note], used: set[str]) -> dict[str, str]:
    """The letters for each code in use that the chart's own key defines."""
    legend: dict[str, str] = {}
    for note in notes:
        for code, letters in definitions(note.cells):
            if code not in used:
                continue
            usual = letters_in(code) or ""
            if letters and usual.startswith(letters):  # `Ds = double` only says less.
                letters = usual
            if not letters or legend.setdefault(code, letters) != letters:
                raise InputError(
                    f"{note.where}: what the legend says of {code.upper()} is not clear. "
                    "Define it once, like D = double, otherwise hit."
                )
    return legend


def _without_workings(entries: list[Entry]) -> list[Entry]:
    """A grid of fractions and no actions holds values, such as those behind the chart."""
    fractions = {e.header for e in entries if re.fullmatch(r"[-+]?\d*[.,]\d\S*|\S+%", e.text)}
    workings = fractions - {entry.header for entry in entries if letters_in(entry.text)}
    return [entry for entry in entries if entry.header not in workings]


def _code(entry: Entry, row: Row, legend: dict[str, str]) -> str:
    cell = f"{entry.where}: {row} against {card_name(entry.upcard)}"
    letters = legend.get(entry.text.lower()) or letters_in(entry.text)
    if entry.surrender_table and entry.text in ("", "-"):
        return "N"
    if not letters:
        found = f"holds {brief(entry.text)}, which is no action" if entry.text else "is empty"
        raise InputError(f"{cell} {found}. Use H, S, D, P, R, or two of them such as Dh.")
    if entry.surrender_table:
        if "R" in letters or entry.text.lower() in ("y", "yes"):
            return "R"
        if letters in ("N", "H", "S"):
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


def _answers(entries: list[Entry], legend: dict[str, str]) -> dict[tuple[Row, int], str]:
    answers: dict[tuple[Row, int], str] = {}
    sources: dict[tuple[Row, int], str] = {}
    for entry in entries:
        for row in entry.rows:
            cell, code = (row, entry.upcard), _code(entry, row, legend)
            source = sources.setdefault(cell, entry.where.split(", ")[-1])
            if answers.setdefault(cell, code) != code:
                raise InputError(
                    f"{entry.where}: {row} against {card_name(entry.upcard)} has two answers: "
                    f"{code} here and {answers[cell]} at {source}. Keep one."
                )
    return answers


def _check_surrender_notes(notes: list[Note]) -> None:
    """Some charts give their surrenders in words below the grid."""
    for note in notes:
        line = " ".join(filter(None, note.cells))
        if re.search(r"(?i)surrender\D{1,12}\d.{0,20}\b(vs?|against)\b", line) and not note.comment:
            raise InputError(
                f"{note.where}: {brief(line)} is a play that the chart lacks. "
                "Write R in those cells, or put # before the note."
            )


def read_chart(path: Path) -> Chart:
    found = list(entries_in(read_sheets(path)))
    notes = [note for note in found if isinstance(note, Note)]
    entries = _without_workings([entry for entry in found if isinstance(entry, Entry)])
    legend = _legend(notes, used={entry.text.lower() for entry in entries})
    answers = _answers([entry for entry in entries if not entry.surrender_table], legend)
    surrenders = _answers([entry for entry in entries if entry.surrender_table], legend)
    given = {row for row, _ in answers}
    if not given:
        raise InputError(
            f"{path} holds no chart. It needs a header row of upcards, 2 to 10 and A, "
            "and below it rows of actions, labelled like 16, A7 or 88."
        )
    if not any("R" in code.upper() for code in (*answers.values(), *surrenders.values())):
        _check_surrender_notes(notes)

    def code_at(row: Row, upcard: int) -> str:
        unlisted = "N" if row.kind == "pair" else _obvious(row, given)
        code = answers.get((row, upcard)) if row in given else unlisted
        if code is None:
            raise InputError(f"{path}: {row} against {card_name(upcard)} is missing.")
        if surrenders.get((row, upcard)) == "R":
            return "R" + code.lower().replace("r", "")
        return code

    cells = {}
    has_pairs = any(row.kind == "pair" for row in given)
    surrendered = {row for (row, _), code in surrenders.items() if code == "R"}
    for row in (row for row in ROWS if row.kind != "doubled"):
        optional = row in _OPTIONAL or (row.kind == "pair" and not has_pairs)
        if row in given or _obvious(row, given) or (optional and row in surrendered):
            cells[row] = tuple(code_at(row, upcard) for upcard in range(1, 11))
        elif not optional:
            raise InputError(f"{path}: the row for {row} is missing. Add it.")
    return tidy_chart(cells)
