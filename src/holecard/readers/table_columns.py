"""A Q table or a policy in rows and columns: which column is what."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.game.actions import ACTIONS
from holecard.game.hands import ACE, card_name
from holecard.readers.table_cells import (
    FEWEST_PARTS,
    Key,
    SavedTable,
    action_headed,
    bare,
    by_action,
    by_state,
    entry_in,
    gathered,
    key_in,
    numbers_of,
)

# What a part of the state may be headed, without spaces and marks. In the order of a key.
_PARTS = {
    "total": r"(players?)?(current|hand)?(sum|total|hand)(value)?|player(value|score)?",
    **{f"n_{card_name(card)}": f"n{card_name(card).lower()}" for card in range(1, 11)},
    "upcard": r"(dealers?(showing|show|visible|open|up|faceup)?|up|showing)(card|value)?(showing)?",
    "soft": r"(is|has|player)?(soft(hand)?|use?able(ace)?|ace)",
    "from_split": r"(from|after)split",
    **{f"may_{action}": f"(may|can){action}" for action in ACTIONS},
    "cards": r"(n|num|numberof)?cards|cardcount",
}
_UNNAMED = r"|unnamed\d+|level\d+|index"
_CHOICE = r"(best|greedy|optimal|chosen)?(action|policy|move|decision|play)|a|pi|best"
_VALUE = r"q?(val|values?)?|qsa|actionvalues?"
_HIGH_ACE = 11


class Column(NamedTuple):
    heading: str
    cells: Sequence[Any]

    def is_headed(self, pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, bare(self.heading))

    @property
    def action(self) -> int | None:
        """The one that it holds the values of."""
        return action_headed(self.heading)

    def is_whole(self) -> bool:
        return all(len(key_in(cell)) == 1 for cell in self.cells)

    def counts_rows(self) -> bool:
        numbers = [(row,) for row in range(len(self.cells))]
        return bool(self.is_headed(_UNNAMED)) and [*map(key_in, self.cells)] == numbers


def _named_parts(columns: list[Column]) -> dict[str, Column]:
    headed = {name: [c for c in columns if c.is_headed(form)] for name, form in _PARTS.items()}
    if not (headed["upcard"] and headed["soft"] and (headed["total"] or headed["n_A"])):
        return {}
    for found in headed.values():
        if len(found) > 1:
            headings = " and ".join(short_repr(column.heading) for column in found[:2])
            raise InputError(f"the columns {headings} mean the same. Keep one.")
    return {name: found[0] for name, found in headed.items() if found}


def _unnamed_parts(columns: list[Column]) -> list[Column]:
    """One column of whole states, or else the leading ones that have no names."""
    for column in columns[:-1]:
        if column.cells and len(key_in(column.cells[0])) >= FEWEST_PARTS:
            return [column]
    leading = [*takewhile(lambda column: column.is_headed(_UNNAMED), columns)]
    if len(leading) == len(columns) or all(column.heading.isdecimal() for column in columns):
        leading = [*takewhile(Column.is_whole, columns[:-1])]
    if len(leading) < FEWEST_PARTS or len(leading[0].cells) <= len(ACTIONS):
        return []
    only_actions = max(map(key_in, leading[0].cells)) < (len(ACTIONS),)
    return [] if only_actions else leading


def _keys(parts: list[Column]) -> list[Key]:
    keys = []
    for cells in zip(*(column.cells for column in parts), strict=True):
        pieces = [*map(key_in, cells)]
        if not all(pieces):
            raise InputError(
                f"{short_repr(cells)} is not a state. Write whole numbers, true or false."
            )
        keys.append(sum(pieces, ()))
    return keys


def _with_low_aces(upcards: Column) -> Column:
    cards = [*map(key_in, upcards.cells)]
    if (ACE,) in cards:
        return upcards
    cells = zip(upcards.cells, cards, strict=True)
    return upcards._replace(cells=[ACE if card == (_HIGH_ACE,) else cell for cell, card in cells])


def _values_by_action(columns: list[Column]) -> list[dict[Any, Any]]:
    actions = [column.action for column in columns]
    if len(set(actions)) < len(actions):
        raise InputError("two columns hold the values of one action. Keep one.")
    rows = (zip(actions, row, strict=True) for row in zip(*(c.cells for c in columns), strict=True))
    return [{at: entry_in(cell) for at, cell in row if cell not in ("", None)} for row in rows]


def _entries(keys: list[Key], columns: list[Column]) -> tuple[dict[Key, Any], list[Column]]:
    """What the table says of each state, and the columns that say it."""
    valued = [column for column in columns if column.action is not None]
    if len(valued) > 1:
        return gathered(zip(keys, _values_by_action(valued), strict=True)), valued
    choices = [column for column in columns if column.is_headed(_CHOICE)]
    values = [column for column in columns if column.is_headed(_VALUE)]
    if len(choices) == len(values) == 1 and len(set(keys)) < len(keys):
        pairs = _keys([Column("", keys), *choices])
        entries = gathered(zip(pairs, map(entry_in, values[0].cells), strict=True))
        return by_action(entries), choices + values
    if len(used := choices or values or columns) == 1:
        return by_state(gathered(zip(keys, map(entry_in, used[0].cells), strict=True))), used
    if columns and all(column.is_headed(_UNNAMED) for column in columns):
        rows = zip(*(map(entry_in, column.cells) for column in columns), strict=True)
        return gathered(zip(keys, map(list, rows), strict=True)), columns
    raise InputError(
        "it is not clear which columns say what to do. Head them stand, hit and so on for values, "
        "or give one headed action."
    )


def _is_chart(parts: dict[str, Column], others: list[Column]) -> bool:
    """A chart may have a row for each cell too. It has letters, and does not speak of aces."""
    if any(name.startswith("may_") for name in parts) or parts["soft"].is_headed(r".*(ace|able).*"):
        return False
    numeric = [c for c in others if re.match(r"[-\[\d]|true|false", str(c.cells[0]).lower())]
    choices = [column for column in others if column.is_headed(_CHOICE)]
    in_codes = any(None in map(numbers_of, column.cells) for column in choices)
    return in_codes or all(column.is_headed("pair|hard") for column in numeric)


def table_in_columns(columns: list[Column]) -> SavedTable | None:
    """None if no columns hold states."""
    columns = [column for column in columns if any(c not in ("", None) for c in column.cells)]
    columns = [column for column in columns if not column.counts_rows()]
    named = _named_parts(columns)
    parts = [*named.values()] or _unnamed_parts(columns)
    others = [column for column in columns if not any(column is part for part in parts)]
    if not parts or (named and _is_chart(named, others)):
        return None
    if named:
        parts = [*(named | {"upcard": _with_low_aces(named["upcard"])}).values()]
    elif all(column.heading.isdecimal() for column in columns):
        others = [column._replace(heading="") for column in others]  # They number columns.
    entries, used = _entries(_keys(parts), others)
    if named and any(len(key) != len(named) for key in entries):
        raise InputError("one value for each state does not say what to do. Give one per action.")
    unused = [short_repr(column.heading) for column in others if column not in used]
    notes = (f"Columns left out: {', '.join(unused[:10])}.",) if unused else ()
    return SavedTable(entries, tuple(named), notes)


def table_in_rows(header: Sequence[object], rows: Sequence[Sequence[Any]]) -> SavedTable | None:
    if not rows or any(len(row) != len(header) for row in rows):
        return None
    return table_in_columns([*map(Column, map(str, header), zip(*rows, strict=True))])
