"""From the cells found in a file to a whole chart, or a message that names what is wrong."""

import re
from collections.abc import Iterator
from pathlib import Path

from holecard._util.errors import InputError, short_repr
from holecard.game.hands import card_name
from holecard.readers.by_cards import ANY_SIZE, code_for, code_in, has_bonus_mark
from holecard.readers.cells import code_of_entry
from holecard.readers.chart_layout import entries_in
from holecard.readers.entries import Entry, Note
from holecard.readers.grid import read_grids
from holecard.readers.legend import definitions
from holecard.strategy.cells import OPTIONAL_ROWS, ROWS, Row
from holecard.strategy.chart import Chart, tidy_chart

Answers = dict[tuple[Row, int], dict[range, str]]  # By row and upcard, then by sizes of hand.


def _legend(notes: list[Note], used: set[str]) -> dict[str, str]:
    """The letters for each code in use that the chart's own key defines."""
    legend: dict[str, str] = {}
    for note in notes:
        for code, letters in definitions(note.cells):
            if code not in used or has_bonus_mark(code):
                continue
            usual = code_in(code) or ""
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
    workings = fractions - {entry.header for entry in entries if code_in(entry.text)}
    return [entry for entry in entries if entry.header not in workings]


def _obvious(row: Row, given: set[Row]) -> str | None:
    """What a total that the chart leaves out must mean, if anything."""
    totals = [other.value for other in given if other.kind == row.kind] or [0]
    if row.kind == "hard" and row.value < min(totals) <= 9:
        return "H"
    stands_from = {"hard": 16, "soft": 18}.get(row.kind)
    if stands_from and row.value > max(totals) >= stands_from:
        return "S"
    return None


def _answers(entries: list[Entry], legend: dict[str, str]) -> Answers:
    answers: Answers = {}
    sources: dict[tuple[Row, int, range], str] = {}
    for entry in entries:
        for row in entry.rows:
            code = code_of_entry(entry, row, legend)
            sizes = ANY_SIZE if row.kind == "pair" else entry.sizes
            source = sources.setdefault((row, entry.upcard, sizes), entry.where.split(", ")[-1])
            earlier = answers.setdefault((row, entry.upcard), {}).setdefault(sizes, code)
            if earlier != code:
                raise InputError(
                    f"{entry.where}: {row} against {card_name(entry.upcard)} has two answers: "
                    f"{code} here and {earlier} at {source}. Keep one."
                )
    return answers


def _check_notes(notes: list[Note], play: str, remedy: str) -> None:
    """Some charts give their surrenders or rescues in words below the grid."""
    for note in notes:
        line = " ".join(filter(None, note.cells))
        in_words = re.search(rf"(?i)({play})\D{{1,12}}\d.{{0,20}}\b(vs?|against)\b", line)
        if in_words and not note.comment:
            raise InputError(
                f"{note.where}: {short_repr(line)} is a play that the chart lacks. "
                f"{remedy}, or put # before the note."
            )


def _gives_up(answers: Answers) -> set[Row]:
    """The rows in which some cell surrenders."""
    return {row for (row, _), codes in answers.items() if "R" in "".join(codes.values()).upper()}


def read_chart(path: Path) -> Chart:
    found = list(entries_in(read_grids(path)))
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
    surrendered = _gives_up(surrenders)
    if not surrendered and not _gives_up(answers):
        _check_notes(notes, "surrender", "Write R in those cells")
    if not any(row.kind == "doubled" for row in given):
        _check_notes(notes, "rescue|forfeit", "Give it a block headed Rescue")

    def code_at(row: Row, upcard: int, cards: int) -> str:
        code = code_for(answers.get((row, upcard), {}), cards)
        if row.kind == "doubled":
            return code or "S"
        if row not in given:
            code = "N" if row.kind == "pair" else _obvious(row, given)
        if code is None:
            hand = f"{row} with {cards} cards" if (row, upcard) in answers else row
            raise InputError(f"{path}: {hand} against {card_name(upcard)} is missing.")
        if surrenders.get((row, upcard)) == {ANY_SIZE: "R"}:
            return "R" + code.lower().replace("r", "")
        return code

    def by_cards(row: Row) -> Iterator[tuple[Row, tuple[str, ...]]]:
        """The row, and a further one for each number of cards at which it changes."""
        above = None
        for cards in ANY_SIZE:
            codes = tuple(code_at(row, upcard, cards) for upcard in range(1, 11))
            if codes != above:
                yield row._replace(cards=cards if above else 0), codes
            above = codes

    cells: dict[Row, tuple[str, ...]] = {}
    has_pairs = any(row.kind == "pair" for row in given)
    for row in ROWS:
        optional = row in OPTIONAL_ROWS or (row.kind == "pair" and not has_pairs)
        if row in given or _obvious(row, given) or (optional and row in surrendered):
            cells.update(by_cards(row))
        elif not optional and row.kind != "doubled":
            raise InputError(f"{path}: the row for {row} is missing. Add it.")
    return tidy_chart(cells)
