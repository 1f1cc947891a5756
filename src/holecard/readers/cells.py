"""What one cell of a chart's file means, in its row and by the chart's own key."""

import re

from holecard._util.errors import InputError, short_repr
from holecard.game.hands import card_name
from holecard.readers.by_cards import ANY_SIZE, code_in, has_bonus_mark
from holecard.readers.entries import Entry
from holecard.strategy.cells import Row, total_of

_YES, _NOTHING = ("y", "yes"), ("", "-")


def _rescue(text: str, letters: str | None, holds: str) -> str:
    if letters in ("R", "RS") or text in (*_YES, "rescue", "forfeit", "f"):
        return "Rs"
    if letters in ("S", "N") or text in _NOTHING:
        return "S"
    raise InputError(
        f"{holds}, but a doubled hand can only stand or be given up. "
        "Use S or R, or head this block Hard, Soft or Pairs."
    )


def _surrender(text: str, letters: str, holds: str) -> str:
    if "R" in letters or text in _YES:
        return "R"
    if letters in ("N", "H", "S"):
        return "N"
    raise InputError(f"{holds}, under the heading Surrender. Head this block Hard, Soft or Pairs.")


def code_of_entry(entry: Entry, row: Row, legend: dict[str, str]) -> str:
    """A code such as `Dh`. A digit after it is the number of cards from which to hit instead."""
    cell, text = f"{entry.where}: {row} against {card_name(entry.upcard)}", entry.text.lower()
    holds = f"{cell} holds {short_repr(entry.text)}"
    letters = legend.get(text) or code_in(text)
    if entry.sizes != ANY_SIZE and (row.kind == "doubled" or entry.surrender_table):
        raise InputError(f"{cell} cannot go by the number of cards here. Leave that out.")
    if row.kind == "pair" and 2 not in entry.sizes:
        raise InputError(f"{cell} is a pair, which has two cards. Label the row by its total.")
    if row.kind == "doubled":
        return _rescue(text, letters, holds)
    if entry.surrender_table and text in _NOTHING:
        return "N"
    if has_bonus_mark(text):
        raise InputError(
            f"{holds}, whose mark makes the play depend on suits or on a possible 6-7-8. "
            "A chart here goes by the total and the number of cards: remove the mark."
        )
    if not letters:
        found = f"{holds}, which is no action" if text else f"{cell} is empty"
        raise InputError(f"{found}. Use H, S, D, P, R, or two of them such as Dh.")
    if entry.surrender_table:
        return _surrender(text, letters, holds)
    if row.kind != "pair" and set(letters) & set("PN"):
        raise InputError(
            f"{holds}, but only a pair can be split. "
            "Label a pair like 8,8, or put it under the heading Pairs."
        )
    letters, hit_from, _ = re.split(r"(\d?)$", letters, maxsplit=1)
    if letters[-1] in "DR" and "P" not in letters:
        total = total_of(row) if row.kind == "pair" else row
        letters += "S" if total.value >= 17 + (total.kind == "soft") else "H"
    return letters.capitalize() + hit_from * (row.kind != "pair")
