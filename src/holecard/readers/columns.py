"""Reading a table that has a row for each state, by telling what each column holds.

`read_columns` finds the rows of data and gives each column a role, such as total, upcard or action,
from its contents and its heading. A table of hands, upcards and codes such as `Dh` then gives the
cells of a chart. Any other is a Q table or a policy: `listing_of` parses it into numbers, and
`conventions.py` infers what those mean.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.game.actions import ACTIONS
from holecard.readers.chart import Cell, Collected, is_comment
from holecard.readers.containers import NotAStrategy
from holecard.readers.grid import Grid, quoted
from holecard.readers.labels import (
    as_sizes,
    code_in,
    count_data,
    flag_in,
    hand_in,
    kind_by_flag,
    kind_in,
    number_in,
    observation_key,
    pieces,
    upcard_in,
)
from holecard.readers.layout import CARD_COUNTS, LEGAL_FLAGS
from holecard.strategy.cells import total_of

ONE_VALUE = (
    "one value for each state does not say what to do. Give one for each state and action. If the "
    "last part of a key is the action, declare that: --state total,upcard,action"
)
_KIND_ROLES = ("title", "kind", "hard", "soft", "pair")
_HAND_ROLES = ("total", "upcard", *_KIND_ROLES)
_OUTCOME_ROLES = ("action", "value", "action values")
_KINDS = ("", "hard", "soft", "pair", "surrender", "doubled")  # A later one is more specific.
_SHORT_KINDS = {"h": "hard", "s": "soft", "p": "pair"}
_MOST_ACTIONS = 64

# Patterns for headings, which are matched in lower case and without spaces or punctuation.
_ACTION_HEADING = re.compile(  # Q_hit, Q(s, hit), action 0, stand_value
    r"(?:q|qs|ev|values?|actions?|a|probability|prob|pi|p|reward|of|if)*?"
    r"(\d\d?|[hsdp]|hit|stand|stick|stay|double(?:down)?|surrender|split)"
    r"(?:q|ev|values?|val|prob|probability|reward)*"
)
_NO_HEADING = r"|unnamed\d+|level\d+|index|(state|obs|s)\d"  # What programs call a nameless column.

# Patterns for the text of a row.
_SURE_HEADING = re.compile(  # A cell that shows its row to be a header.
    r"(?i)\D{0,9}(dealer|up.?card)(?!.(a|t|ace)$)\D{0,9}"  # Dealer's card, but not Dealer A.
    r"|q ?[(\[]s\b.*"  # Q(s, hit)
)
_TAB_OUTSIDE_BRACKETS = r"\t(?![^(\[]{0,200}[)\]])"
_NAMED_VALUE = re.compile(  # One field of a line such as `Player: 12, Dealer: 2 -> hit`.
    r"""
    (?: (?<![\w(])([A-Za-z][\w() ]{0,30}?)[ \t]?[:=] | -> ) \s*
    ( \([^()]*\) | \[[^\[\]]*\] | [-+.\w]+ ) (?:[\s,;|]+|$)
    """,
    re.VERBOSE,
)


class Column(NamedTuple):
    """One column of a user's table: its heading, its text cells and its role.

    The role says what the column holds, such as "total", "upcard" or "action". It is empty if that
    is not known.
    """

    heading: str
    cells: tuple[str, ...]
    role: str = ""

    @property
    def bare(self) -> str:
        """The heading in lower case, with spaces, punctuation and any final `(remark)` removed."""
        return re.sub(r"(?<=\w\w) \(.*\)$|[\W_]", "", self.heading[:60].lower())

    @property
    def has_labels(self) -> bool:
        """Whether any cell names a hand by more than a bare total, as `A,7` or `8,8` does."""
        return any(not cell.isdecimal() and hand_in(cell) for cell in {*self.cells})

    def mostly(self, parse: Callable[[str], Any]) -> bool:
        """Return whether `parse` recognises over 70% of a sample of the column's non-empty cells.

        `parse` returns None for a cell that it does not recognise. A few such cells are tolerated,
        so that a typo is later reported as a fault and does not hide what the column holds.
        """
        sample = [*filter(None, self.cells[:: len(self.cells) // 300 | 1])] or {*self.cells} - {""}
        return sum(parse(cell) is not None for cell in sample) > 0.7 * len(sample)


class Rows(NamedTuple):
    """A table that has a row for each state, held as columns of text that are not yet parsed."""

    columns: list[Column]
    places: Sequence[str]  # The location of each row, for error messages.
    had_labels: bool = False  # Whether `labelled_rows` made the state's columns.


@dataclass
class Listing:
    """A Q table or a policy parsed into numbers, but still in the user's conventions.

    Which number in a key is the total, and which action is hit, may not be known yet.

    Attributes:
        keys: [state, part]. A part is one field of a state, such as the total or the upcard.
        roles: The name of each part, or "" where it must be inferred from the numbers.
        values: [state, action]. A policy has 1 for the action that it takes.
        actions: What the table calls each action.
        is_policy: Whether each state has one action, and not a number for every action.
        may_be_values: Whether the axis or column that was taken for the action could be the
            usable-ace flag instead, which would make this a table of state values.
        is_array: Whether the table was an array. It then has every index, so zeros may be padding.
        has_state_values: Whether the table holds V and not Q. The values are then those of the
            first action, and a second action has zeros.
    """

    keys: Array
    roles: tuple[str, ...]
    values: Array
    actions: tuple[str, ...]
    is_policy: bool = False
    may_be_values: bool = False
    is_array: bool = False
    has_state_values: bool = False

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether the numbers are action probabilities, and not action values.

        They are if none is negative and every row that is not all zeros adds up to about 1.
        """
        filled = self.values[self.values.any(axis=1)]
        return bool(filled.size and filled.min() >= 0 and abs(filled.sum(1) - 1).max() < 0.011)

    @cached_property
    def informative(self) -> Array:
        """A boolean mask of the states in which the Q table or policy prefers some action.

        It leaves out rows that are probably padding or were never visited in training: those whose
        action values are all equal, or whose probabilities are all zero. For a policy stored as an
        array it also leaves out states with action 0, which looks the same as padding.
        """
        if self.is_policy and self.is_array:
            return self.values @ np.not_equal(self.actions, "0") > 0
        blank = 0 if self.has_probabilities else self.values[:, :1]
        return np.asarray((self.values != blank).any(axis=1))


@lru_cache(maxsize=4096)
def _whole_in(cell: str) -> float | None:
    """Parse a whole number, or a flag as 0 or 1."""
    number = flag_in(cell) if cell.isalpha() else number_in(cell.rstrip("+"))
    return None if number is None or number % 1 else number


def _kind_in(cell: str) -> str | None:
    return _SHORT_KINDS.get(cell.lower()) or kind_in(cell)


def _action_in(cell: str) -> str | None:
    """Return a cell's text if it could name an action, or None if it is a non-integer number."""
    return None if (number_in(cell) or 0) % 1 else cell


# Each role of a column, a pattern for its heading, and the parser of its cells. The first fit wins.
_ROLES: list[tuple[str, str, Callable[[str], Any]]] = [
    ("", r"[dp]", lambda cell: hand_in(cell) or None),  # Dealer and player, not double and split.
    ("action values", _ACTION_HEADING.pattern, re.compile(r"\d|nan|inf").search),
    ("pair", r"cansplit", flag_in),
    *((count, count.replace("_", "").lower(), _whole_in) for count in CARD_COUNTS),
    *((f"may_{a}", f"(may|can|allow){a}.*|{a}(allowed|able|possible)", flag_in) for a in ACTIONS),
    ("from_split", r"(from|after|is|was)split(hand)?", flag_in),
    ("has_hit", r"hashit", flag_in),
    ("natural", r"(is)?(natural|blackjack)", flag_in),
    ("cards", r"(n|no|num|number)?(of)?cards|cardcount|(hand)?size", re.compile(r"\d\+?$").match),
    ("soft", r".*(soft|usa?e?able|(?<![flr])ace|playerace).*", flag_in),
    ("hard", r".*hard.*", flag_in),
    ("pair", r".*(pair|splittable).*", flag_in),
    ("kind", r".*(kind|type|categ|table|section).*", _kind_in),
    ("upcard", r".*(dealer|upcard|show|house|bank|visible|faceup).*|up|vs?|against", upcard_in),
    (
        "action",
        r".*(action|policy|move|decision|strategy|advice|choice|play)|a|pi|best",
        _action_in,
    ),
    ("total", r".*(player|hand|total|sum|score|you|hard|soft|pair).*|cards", hand_in),
    ("value", r"q|q?(val|values?|table)|qsa|ev|actionvalues?|expected.*|prob.*|entry", number_in),
    ("", r".*", number_in),
    ("", r".*", flag_in),
    ("action", r".*", code_in),
    ("kind", r".*", kind_in),
]


def _with_role(column: Column) -> Column:
    for role, heading, parse in _ROLES:
        if re.fullmatch(heading, column.bare) and column.mostly(parse):
            return column._replace(role=role)
    return column


def _having(columns: list[Column], *roles: str) -> list[Column]:
    return [column for column in columns if column.role in roles]


def _split(column: Column, is_last: bool) -> list[Column]:
    """Split a column whose cells hold several items, such as `(12, 5, False)`, into one for each.

    A column of single numbers, hands or action codes is returned unsplit.

    Args:
        column: The column to split.
        is_last: Whether it is the table's last column. Several numbers there are taken for action
            values, and the new columns are headed 0, 1 and so on.
    """
    cells, text = column.cells, "".join(column.cells)
    # `solve --values` lists a state's legal actions in one cell, and its cards in another.
    if column.bare == "actions" and all(cell.startswith("stand ") for cell in cells):
        return [
            Column(flag, tuple(str(flag[4:] in cell) for cell in cells)) for flag in LEGAL_FLAGS
        ]
    if column.bare == "cards" and "," in text and ("" in cells or not column.mostly(hand_in)):
        return [Column(n, tuple(str(cell.count(n[2:])) for cell in cells)) for n in CARD_COUNTS]
    is_two_numbers = not is_last and column.mostly(re.compile(r"[1-9]\d?,\d\d?$").match)
    is_label = len({*cells}) < 100 and any(map(column.mostly, (code_in, hand_in, upcard_in)))
    if is_label or (column.mostly(number_in) and not is_two_numbers) or not re.search(r"\d", text):
        return [column]
    split = [*map(pieces, cells)]
    lengths = sorted(filter(None, map(len, split))) or [0]
    width = lengths[len(lengths) // 2]
    if lengths[0] == 2 and lengths[-1] in (3, 4):  # `16 vs 5` beside `A,7 vs 5`
        width, split = 2, [[" ".join(parts[:-1]), *parts[-1:]] for parts in split]
    if width < 2:
        return [column]
    # A cell with another number of parts is kept whole, so that its fault can quote it.
    rows = (p if len(p) == width else [cell] * width for cell, p in zip(cells, split, strict=True))
    parts = [*zip(*rows, strict=True)]
    are_values = Column("", parts[0]).mostly(number_in) and (is_last or "." in "".join(parts[0]))
    return [Column(str(action) if are_values else "", part) for action, part in enumerate(parts)]


def _is_data(filled: list[str], may_be_header: bool, fewest: int) -> bool:
    """Return whether a row holds a state with its action or values, and is no header or remark.

    Args:
        filled: The row's non-empty cells.
        may_be_header: Whether no data has come yet, so that a row 0, 1, 2... numbers the columns.
        fewest: About how many numbers, cards, flags and actions a row of data must have.
    """
    if may_be_header:  # Columns may be numbered from 0.
        data = [*filter(count_data, filled)]
        if data == [*map(str, range(len(data)))]:
            return False
    counts = [*map(count_data, filled[:5])]
    return (
        bool(re.search(r"(?i)\d|(?<![a-z])(a|t|ace)(?![a-z])", " ".join(filled[:5])))
        and sum(counts) + (len(filled) > 2) >= fewest
        and counts.count(0) < 2 + (len(filled) > 3)
        and not any(map(_SURE_HEADING.fullmatch, filled))
    )


def _unpacked(row: list[str]) -> tuple[tuple[str, ...], list[str]]:
    """Repair a row of printed output whose cells are not simply one value each.

    A line such as `Player: 12, Dealer: 2 -> hit` is split into names and values. A tuple such as
    (12, 5, False) that was cut at its commas, for lack of quotes, is joined into one cell again.

    Returns:
        The names of the values, if the line gives any, and the row's cells.
    """
    line = "\t".join(row)
    if not re.search(r"[(\[:=]", line):
        return (), row
    fields = _NAMED_VALUE.findall(words := " ".join(line.split()))
    if len(fields) > 1 and not _NAMED_VALUE.sub("", words):
        names, values = zip(*fields, strict=True)
        return names, [*values]
    cells = re.split(_TAB_OUTSIDE_BRACKETS, line)
    return (), [cell.replace("\t", ", ") for cell in cells] + [""] * (len(row) - len(cells))


def _data_rows(
    grid: Grid, title: str, fewest: int, found: Collected
) -> Iterator[tuple[tuple[str, ...], str, str, list[str]]]:
    """Yield each row of data in a grid, with the header and the section that it is under.

    Args:
        grid: The text cells of a table that has a row for each state.
        title: The kind of hand, such as "soft", that applies until a section title names another.
            It may be empty.
        fewest: About how many numbers, cards, flags and actions a row of data must have.
        found: Receives the lines that are not data, as remarks.

    Yields:
        The column headings, the section's kind of hand, the row's location for error messages, and
        its cells.
    """
    header = blank = [""] * len(grid.rows[0])
    has_data = False
    for index, (names, row) in enumerate(map(_unpacked, grid.rows)):
        filled = [*filter(None, row)]
        if not filled or row == header:
            continue
        if not is_comment(row) and _is_data(filled, not has_data, fewest):
            has_data = True
            yield names or tuple(header), title, grid.where(index), row
            continue
        row = grid.rows[index]
        found.remarks.append((grid.where(index), row))
        is_header = len(filled) > 2 and any(map(_SURE_HEADING.fullmatch, filled))
        if kind := kind_in(" ".join(dict.fromkeys(filled))):
            title = kind
        elif is_header and (has_data or is_comment(row)):
            header = [*row[1:], ""] if row[0] == "#" and grid.separator == " " else row
        elif not has_data:  # pandas writes the names of the index below those of the columns.
            merged = [new or old for new, old in zip(row, header, strict=True)]
            header = merged if any(row[1:]) and not is_comment(row) else blank


def _columns(header: Sequence[str], rows: Sequence[list[str]], keeps_index: bool) -> list[Column]:
    """Turn rows of text into columns that hold one item per cell, and guess what each column holds.

    Empty columns and a leading column of row numbers are dropped, and a column of tuples is split.

    Args:
        header: The heading of each column.
        rows: The rows of data.
        keeps_index: Whether to keep what look like row numbers, because a state is a single number.
    """
    columns = [c for c in map(Column, header, zip(*rows, strict=True)) if any(c.cells)]
    first = columns[0].cells
    is_index = len({*first}) == len(rows) and all(map(str.isdecimal, first)) and not keeps_index
    if is_index and (len(rows) > 40 or first[:3] == ("0", "1", "2")):
        columns = columns[1:] or columns
    if columns[0].heading == "0":  # The numbers are those of the columns, and not of actions.
        columns = [column._replace(heading="") for column in columns]
    last = columns[-1] if len(columns) > 1 else None
    return [_with_role(inner) for column in columns for inner in _split(column, column is last)]


def _side_by_side(columns: list[Column]) -> Iterator[list[Column]]:
    """Separate tables that stand side by side on one sheet, and yield the columns of each.

    They are recognised by each having an upcard column and an action column. A single table is
    yielded whole.
    """
    actions = [at for at, column in enumerate(columns) if column.role == "action"]
    cuts = []
    if len(_having(columns, "upcard")) == len(actions):  # Each list starts or ends with actions.
        cuts = actions[1:] if 0 in actions else [at + 1 for at in actions[:-1]]
    return (columns[start:stop] for start, stop in pairwise([0, *cuts, len(columns)]))


def _find_unheaded_hands(columns: list[Column]) -> None:
    """Find a table's upcard column and hand column by their contents, if no heading names them.

    The two are given the roles "upcard" and "total" in `columns`, which is changed in place. Bare
    numbers could be anything, so this is done only if something else shows that the table lists
    blackjack hands: another column's heading, or cells such as `A7`.
    """
    if not _having(columns, "total", "upcard", "kind", "title") and not any(
        column.has_labels for column in _having(columns[:-1], "")
    ):
        return
    for role, parse in (("upcard", upcard_in), ("total", hand_in)):
        for at, column in reversed([*enumerate(columns[:-1])]):
            is_free = not column.role and not _having(columns, role) and "0" not in column.cells
            if is_free and column.mostly(parse) and len({*column.cells}) > 2:
                columns[at] = column._replace(role=role)


def _by_role(columns: list[Column]) -> dict[str, Column]:
    """Return the columns that give the hand, the upcard and the action, keyed by their role.

    If two columns both give the hand, one with labels such as A7 is preferred to bare totals, and
    one that names a paired card is merged in as labels such as `8,8`.

    Raises:
        InputError: If a table with upcards has any other two differing columns of the same role.
    """
    named: dict[str, Column] = {}
    for column in sorted(_having(columns, *_HAND_ROLES, "action", "cards"), key=_names_pair):
        first = named.setdefault(column.role, column)
        if first.cells == column.cells:
            continue
        if column.role == "total" and _names_pair(column):
            hands = zip(first.cells, column.cells, strict=True)
            labels = tuple(f"{card},{card}" if upcard_in(card) else total for total, card in hands)
            named["total"] = first._replace(cells=labels)
        elif column.role == "total" and first.has_labels != column.has_labels:
            named["total"] = first if first.has_labels else column
        elif _having(columns, "upcard"):
            both = f"{short_repr(first.heading)} and {short_repr(column.heading)}"
            raise InputError(f"the columns {both} mean the same. Keep one.")
    return named


def _names_pair(column: Column) -> bool:
    return "pair" in column.bare


def _cells(named: dict[str, Column], places: Sequence[str], found: Collected) -> Iterator[Cell]:
    """Yield a chart cell for each row of a table that lists a hand, an upcard and an action.

    Whether the hand is hard, soft or a pair comes from flag columns, section titles or the heading.

    Args:
        named: The table's columns by role, such as "total" and "upcard".
        places: The location of each row, for error messages.
        found: Receives a fault for each row that is not understood.
    """
    heading = named["total"].heading
    for at, where in enumerate(places):
        row = defaultdict(str, {role: column.cells[at] for role, column in named.items()})
        kinds = [
            _kind_in(row[role]) or kind_by_flag(role, row[role])
            for role in _KIND_ROLES
            if row[role]
        ]
        if None not in kinds and (upcard := upcard_in(row["upcard"])):
            kind = max([kind_in(heading) or "", *filter(None, kinds)], key=_KINDS.index)
            label = f"{row['total']} {as_sizes(row['cards'])}".strip()
            label = "A,A" if (kind, label) == ("pair", "12") and "soft" in kinds else label
            yield Cell(where, label, kind or None, upcard, row["action"], heading)
        elif row["total"] or row["upcard"] or row["action"]:
            line = ",".join(map(row.__getitem__, named))
            found.fault(f"{where}: {quoted(line)} is not a hand, an upcard and an action.")


def labelled_rows(cells: list[Cell], others: list[Column], found: Collected) -> Rows:
    """Convert hands with labels such as A7 into numeric state columns, as a Q table has.

    Args:
        cells: The hand's label and the upcard for each row of the new table.
        others: Further columns to append, such as the actions or their values.
        found: Receives a fault for each label that is not exactly one hand. Faults are then raised.

    Returns:
        Columns for the total, the upcard, and the soft and pair flags if ever set, then `others`.
    """
    states = []
    for cell in cells:
        rows = cell.rows
        if rows is None or len(rows) > 1:
            found.fault(f"{cell.where}: {quoted(cell.label)} is not one hand, such as 16 or A7.")
        elif not rows:  # No hand has this total, so it is listed as bust.
            states.append((22, cell.upcard, False, False))
        else:
            row = total_of(rows[0]) if rows[0].kind == "pair" else rows[0]
            states.append((row.value, cell.upcard, row.kind == "soft", row != rows[0]))
    found.raise_faults()
    parts = zip(("total", "upcard", "soft", "pair"), zip(*states, strict=True), strict=True)
    columns = [Column(role, tuple(map(str, part)), role) for role, part in parts if any(part)]
    return Rows(columns + others, [cell.where for cell in cells], had_labels=True)


def _is_chart(columns: list[Column], named: dict[str, Column], has_labels: bool) -> bool:
    """Return whether a table of hand, upcard and action rows is a chart, and not an RL policy.

    The two are read differently, as a `Chart` or as a `QTable`. A table is taken for a policy if
    its states have further fields, if a heading mentions a usable ace or a legal action, or if it
    only hits and stands on totals that are bare numbers.

    Args:
        columns: All the table's columns.
        named: Its columns by role, which include "action".
        has_labels: Whether hands are marked as hard, soft or pairs, or have labels such as A7.
    """
    codes = {*map(code_in, named["action"].cells)}
    return not (
        any(re.search(r"use?able|^may|^can", column.bare) for column in columns)
        or any(column.mostly(flag_in) for column in _having(columns[:-1], ""))
        or (codes == {None} and len(columns) > 3 + len(_having(columns, "kind", "title")))
        or (codes <= {"H", "S", None} and not has_labels)
    )


def read_columns(
    grids: list[tuple[Grid, str | None]], foreign_parts: int, found: Collected
) -> Iterator[Rows]:
    """Find the tables that have a row for each state, and yield the Q tables and policies.

    A table that turns out to be a chart, with a row for each of the chart's cells, is not yielded.
    Its cells are added to `found` instead.

    Args:
        grids: Each grid, with the kind of hand (such as "soft") that its sheet or file is named
            for.
        foreign_parts: The length of an observation, if the keys are the observations of an
            environment that holecard does not know. Otherwise 0.
        found: Receives a chart's cells, the lines that are not data, and faults.
    """
    tables = defaultdict(list)
    for grid, kind in grids:
        for header, title, *row in _data_rows(grid, kind or "", 3 - (foreign_parts == 1), found):
            # Sections for hard and for soft hands are one table, even on separate sheets.
            tables[header, "" if title else grid.source].append((title, *row))
    for (header, _), table in tables.items():
        titles, places, rows = zip(*table, strict=True)
        for columns in _side_by_side(_columns(header, rows, foreign_parts == 1)):
            if any(titles):
                columns.insert(0, Column("", titles, "title"))
            _find_unheaded_hands(columns)
            named = _by_role(columns)
            if foreign_parts or not {"total", "upcard"} <= named.keys():
                yield Rows(columns, places)
                continue
            hands, last = named["total"], columns[-1]
            if last.bare in ("", "entry") and last.mostly(_action_in):
                named.setdefault("action", last)
            has_kinds = _having(columns, "kind", "title") or kind_in(hands.heading)
            has_labels = bool(has_kinds) or hands.has_labels
            if "action" in named and _is_chart(columns, named, has_labels):
                found.cells += _cells(named, places, found)
            elif has_labels:
                others = [column for column in columns if column.role not in _HAND_ROLES]
                yield labelled_rows([*_cells(named, places, found)], others, found)
            else:
                yield Rows(columns, places)


def _numbers(
    columns: list[Column], places: Sequence[str], found: Collected, are_keys: bool
) -> Array:
    """Parse columns of text into an array [row, column], with NaN for a cell that is not a number.

    Args:
        columns: The columns to parse. An empty cell is 0, except as a total or an upcard.
        places: The location of each row, for error messages.
        found: Receives a fault for each cell that cannot be parsed.
        are_keys: Whether the columns hold states, so that cells must be whole numbers or booleans.
    """
    numbers = np.empty((len(places), len(columns)))
    wanted = "a state or a part of one" if are_keys else "an action or a value"
    for at, column in enumerate(columns):
        parsed = {cell: (_whole_in if are_keys else number_in)(cell) for cell in {*column.cells}}
        if column.role == "upcard":
            parsed |= {cell: upcard_in(cell) for cell in parsed if not cell.isdecimal()}
        elif column.role != "total":
            parsed[""] = 0
        for where, cell in zip(places, column.cells, strict=True):
            if parsed[cell] is None:
                found.fault(f"{where}: {quoted(cell)} is not {wanted}.")
        numbers[:, at] = [*map(parsed.get, column.cells)]
    return numbers


def _is_distinct(keys: list[Column]) -> bool:
    """Return whether no two rows of a table have the same values in all the columns `keys`.

    If so, those columns are enough to identify a state. The result is False if `keys` is empty.
    """
    rows = [*zip(*(key.cells for key in keys), strict=True)]
    return 0 < len({*rows}) == len(rows)


def _keys(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.role not in ("", "title", *_OUTCOME_ROLES)]


def _with_keys(columns: list[Column], declared: Sequence[str]) -> list[Column]:
    """Decide which columns of a user's Q table or policy make up the state, and label them.

    Args:
        columns: The table's columns. Each has a role, such as "total", if its content is known.
        declared: The names of the state's fields, to assign to columns from left to right. If it is
            empty, columns of whole numbers are added to the state until it tells the rows apart.
            Those get the role "?", since what they hold is inferred later.

    Returns:
        All the columns, with the roles of the state's columns set.
    """
    if declared:
        parts, kept = iter(declared), ("title", *_OUTCOME_ROLES["action" in declared :])
        return [c if c.role in kept else c._replace(role=next(parts, "")) for c in columns]
    columns = [*columns]
    has_outcome, is_named = _having(columns, *_OUTCOME_ROLES), len(_keys(columns)) > 1
    for at, column in enumerate(columns if has_outcome else columns[:-1]):
        keys = _keys(columns)
        is_unnamed = re.fullmatch(_NO_HEADING, column.bare) and not is_named
        is_needed = len(keys) < 2 or (is_unnamed and (has_outcome or len(keys) < 3))
        if not column.role and column.mostly(_whole_in) and (is_needed or not _is_distinct(keys)):
            columns[at] = column._replace(role="?")
    return columns


def _outcome_columns(columns: list[Column]) -> tuple[Column | None, list[Column]]:
    """Find the columns that say what to do in a state: an action column, value columns, or both.

    Returns:
        The column that names each row's action, or None, and the columns of values. A policy has
        only the first, and a Q table with a column per action only the second. A Q table with a row
        per state and action has both.
    """
    keys, others = _keys(columns), _having(columns, "")
    values = _having(columns, "action values")
    if len(values) > 1:
        return None, values
    values = _having(columns, "value")[:1]
    if actions := _having(columns, "action"):  # Beside the best action, a value is only its own.
        return actions[0], [c for c in values if c.bare == "entry" or not _is_distinct(keys)]
    numbers = [c for c in _having(columns, "", "action values") if c.mostly(number_in)]
    values = values or numbers or others[:1]
    if len(values) != 1:
        return None, values
    if values[0].mostly(_action_in) and len({*values[0].cells}) <= _MOST_ACTIONS:
        return values[0], []
    # There is a row for each state and action, and the action is the last unnamed part.
    unnamed = [c for c in _having(keys[2:] + others, "", "?") if c is not values[0]]
    if not unnamed or not 1 < len({*unnamed[-1].cells}) <= len(ACTIONS):
        raise NotAStrategy(ONE_VALUE)
    return unnamed[-1], values


def _by_state(
    states: list[Any], values: Array, is_given: Array, default: float, averages: bool
) -> tuple[list[Any], Array]:
    """Merge a table's rows by state, and return the distinct states and values [state, action].

    Args:
        states: The state of each row.
        values: [row, action], or [row, 1] if each row has the value of a single action.
        is_given: [row, action]: whether the row has a value for the action.
        default: The value of an action that has no entry.
        averages: Whether different entries for a state and action are averaged, and not refused.
    """
    numbers: dict[Any, int] = {}
    rows = [numbers.setdefault(state, len(numbers)) for state in states]
    sums, counts = np.zeros((2, len(numbers), is_given.shape[1]))
    np.add.at(sums, rows, np.where(is_given, values, 0))
    np.add.at(counts, rows, is_given)
    means = np.where(counts, sums / counts.clip(1), default)
    differs, _ = np.nonzero(is_given & ~np.isclose(values, means[rows], equal_nan=True))
    if len(differs) and not averages:
        examples = dict.fromkeys(short_repr(states[row]) for row in differs[:200])
        raise InputError(
            f"these states have two different entries: {', '.join(examples)}. Keep one, or "
            "declare the part that tells them apart as other: --state total,upcard,soft,other"
        )
    return [*numbers], means


def _action_label(number: int, column: Column) -> str:
    """Return the action whose values a column holds: `hit` for the heading Q_hit.

    A column without a heading is called by `number`, its position among the columns of values.
    """
    named = _ACTION_HEADING.fullmatch(column.bare)
    return named[1] if named else column.heading or str(number)


def listing_of(table: Rows, declared: Sequence[str], default: float, found: Collected) -> Listing:
    """Parse the text columns of a Q table or a policy into arrays of keys and values.

    This decides which columns make up the state, and which hold the actions or their values.

    Args:
        table: The columns, with their roles where those are known.
        declared: The names of the state's fields, if they are known. Each is "foreign" if the keys
            are the observations of an environment that holecard does not know.
        default: The value of an action that has no entry.
        found: Receives faults and notes.

    Raises:
        NotAStrategy: If no columns hold states, or none say what to do.
    """
    columns, is_foreign = _with_keys(table.columns, declared), "foreign" in declared
    keys = _keys(columns)
    if is_foreign and len(keys) < len(declared):
        raise InputError(
            f"it has none of the states of this environment, whose observations have "
            f"{len(declared)} parts. Key it by tuple(observation)."
        )
    is_prose = len(table.places) < 20 and (
        len(found.remarks) > 20 or any(key.heading for key in _having(keys, "?"))
    )
    if is_prose or len(keys) < (len(declared) - ("action" in declared) or 2):
        raise NotAStrategy()
    action, valued = _outcome_columns(columns)
    used = {column.heading for column in (*keys, *valued, action) if column}
    if unused := [short_repr(c.heading) for c in columns if c.heading not in {"", *used}]:
        found.notes.append(f"Columns left out: {', '.join(unused[:10])}.")

    keys = [key for key in keys if key is not action and key.role != "other"]
    if is_foreign:
        states = [*map(observation_key, zip(*(key.cells for key in keys), strict=True))]
    else:
        numbers = np.nan_to_num(_numbers(keys, table.places, found, are_keys=True)).clip(-999, 999)
        states = [*map(tuple, numbers.astype(int).tolist())]
    values = _numbers(valued, table.places, found, are_keys=False)
    found.raise_faults()
    if action:
        names = [{"true": "1", "false": "0"}.get(cell.lower(), cell) for cell in action.cells]
        labels = sorted({*names} - {""})
        if len(labels) > _MOST_ACTIONS:
            raise NotAStrategy()
        is_given = np.array(names, object)[:, None] == np.array(labels, object)
    else:
        labels = [_action_label(*numbered) for numbered in enumerate(valued)]
        is_given = np.array([column.cells for column in valued], object).T != ""
        if len(keys) < 5 and not is_given.all():  # With more parts, blanks are illegal actions.
            found.notes.append(f"Blank values count as {default:g}.")
    if not is_given.any():
        raise NotAStrategy()
    if not valued:  # A policy's rows are 1 for its action and 0 for the others.
        values, is_given, default = is_given, is_given | is_given.any(axis=1, keepdims=True), 0
    states, values = _by_state(states, values, is_given, default, "other" in declared)
    return Listing(
        np.array(states, object if is_foreign else int),
        tuple(key.role.strip("?") for key in keys),
        values,
        tuple(labels),
        is_policy=not valued,
        may_be_values=bool(valued and action and action.role != "action") and len(keys) == 2,
    )
