"""Reading a table that has a row for each state, by telling what each column holds.

A column is recognised by its contents, with its heading as evidence. The result is either the cells
of a chart, or a `Listing` of numbers whose remaining conventions `conventions.py` infers.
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
from holecard.readers.chart import Cell, Findings, is_comment
from holecard.readers.containers import NotAStrategy
from holecard.readers.grid import Grid, quoted
from holecard.readers.labels import (
    as_sizes,
    code_in,
    count_data,
    flag_in,
    hand_in,
    kind_in,
    number_in,
    own_key,
    pieces,
    upcard_in,
)
from holecard.readers.layout import CARD_COUNTS, LEGAL_FLAGS
from holecard.strategy.cells import total_of

ONE_VALUE = (
    "one value for each state does not say what to do. Give one for each state and action. If the "
    "last part of a key is the action, declare that: --state total,upcard,action"
)
_HAND_ROLES = ("total", "upcard", "kind", "hard", "soft", "pair")
_OUTCOME_ROLES = ("action", "value", "action values")
_SHORT_KINDS = {"h": "hard", "s": "soft", "p": "pair"}
_ACTION_HEADING = re.compile(
    r"(?:q|ev|values?|actions?|a|probability|prob|pi|p|reward|of|if)*?"
    r"(\d\d?|[hsdp]|hit|stand|stick|stay|double(?:down)?|surrender|split)"
    r"(?:q|ev|values?|val|prob|probability|reward)*"
)
_NO_HEADING = r"|unnamed\d+|level\d+|index|(state|obs|s)\d"
_UPCARD_HEADING = re.compile(r"(?i)\D{0,9}(dealer|up.?card)(?!.(a|t|ace)$)\D{0,9}")
_MOST_ACTIONS = 64


class Column(NamedTuple):
    """A column's heading and cells, and what it is known to hold."""

    heading: str
    cells: tuple[str, ...]
    role: str = ""

    @property
    def bare(self) -> str:
        """The heading in lower case, without a remark in brackets, spaces or punctuation."""
        return re.sub(r"(?<=\w\w) \(.*\)$|[\W_]", "", self.heading[:60].lower())

    def mostly(self, parse: Callable[[str], Any]) -> bool:
        """Whether `parse` recognises most cells. The others are faults, to be reported later."""
        sample = [*filter(None, self.cells[:: len(self.cells) // 300 | 1])] or {*self.cells} - {""}
        return sum(parse(cell) is not None for cell in sample) > 0.7 * len(sample)


class Rows(NamedTuple):
    """The columns of one table."""

    columns: list[Column]
    places: list[str]  # Where each row is.
    had_labels: bool = False  # Whether its first four columns come from `state_columns`.


@dataclass
class Listing:
    """A Q table or a policy as numbers, still in its owner's conventions.

    Attributes:
        keys: [state, part].
        roles: The name of each part, or "" where only its contents can tell.
        values: [state, action]. A policy has 1 for the action that it takes.
        actions: What the table calls each action.
        is_policy: Whether each state has one action, and not a number for every action.
        may_be_values: Whether the actions come from a part that could be the usable ace instead.
        is_array: Whether it has every index, so that zeros may be mere padding.
    """

    keys: Array
    roles: tuple[str, ...]
    values: Array
    actions: tuple[str, ...]
    is_policy: bool = False
    may_be_values: bool = False
    is_array: bool = False

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether every row that is filled in adds up to 1, as no game's action values do."""
        filled = self.values[self.values.any(axis=1)]
        return bool(filled.size and filled.min() >= 0 and abs(filled.sum(1) - 1).max() < 0.011)

    @cached_property
    def informative(self) -> Array:
        """The rows that say anything. Tables are often larger than they need be."""
        if self.is_policy and self.is_array:
            return self.values @ np.not_equal(self.actions, "0") > 0
        if self.has_probabilities:
            return np.count_nonzero(self.values, axis=1) > 0
        return np.asarray((self.values != self.values[:, :1]).any(axis=1))


@lru_cache(maxsize=4096)
def _whole_in(cell: str) -> float | None:
    number = flag_in(cell) if cell.isalpha() else number_in(cell.rstrip("+"))
    return None if number is None or number % 1 else number


def _kind_in(cell: str) -> str | None:
    return _SHORT_KINDS.get(cell.lower()) or kind_in(cell)


def _action_in(cell: str) -> str | None:
    """Anything but a fraction may name an action."""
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
    fits = (
        r for r, form, parse in _ROLES if re.fullmatch(form, column.bare) and column.mostly(parse)
    )
    return column._replace(role=next(fits, ""))


def _split(column: Column, is_last: bool) -> list[Column]:
    """Split a column whose cells each hold a whole state, or all the values of one."""
    cells = column.cells
    # `solve --values` lists a state's legal actions in one cell, and its cards in another.
    if column.bare == "actions" and all(cell.startswith("stand ") for cell in cells):
        return [
            Column(flag, tuple(str(flag[4:] in cell) for cell in cells)) for flag in LEGAL_FLAGS
        ]
    if (
        column.bare == "cards"
        and "," in "".join(cells)
        and ("" in cells or not column.mostly(hand_in))
    ):
        return [Column(n, tuple(str(cell.count(n[2:])) for cell in cells)) for n in CARD_COUNTS]
    is_pair_of_numbers = not is_last and column.mostly(re.compile(r"[1-9]\d?,\d\d?$").match)
    is_label = len({*cells}) < 100 and any(map(column.mostly, (code_in, hand_in, upcard_in)))
    is_number = column.mostly(number_in) and not is_pair_of_numbers
    if is_label or is_number or not re.search(r"\d", "".join(cells)):
        return [column]
    split = [*map(pieces, cells)]
    lengths = sorted(len(parts) for parts in split if parts) or [0]
    width = lengths[len(lengths) // 2]
    if lengths[0] == 2 and lengths[-1] in (3, 4):  # `16 vs 5` beside `A,7 vs 5`
        width, split = 2, [[" ".join(parts[:-1]), *parts[-1:]] for parts in split]
    if width < 2:
        return [column]
    rows = (p if len(p) == width else [cell] * width for cell, p in zip(cells, split, strict=True))
    columns = [Column("", parts) for parts in zip(*rows, strict=True)]
    if columns[0].mostly(number_in) and (is_last or "." in "".join(columns[0].cells)):
        return [inner._replace(heading=str(action)) for action, inner in enumerate(columns)]
    return columns


def _is_data(filled: list[str], may_be_header: bool, fewest: int) -> bool:
    """Whether a row's filled cells are a state and what to do, in at least `fewest` items."""
    if may_be_header:  # Columns may be numbered from 0.
        data = [cell for cell in filled if count_data(cell)]
        if data == [*map(str, range(len(data)))]:
            return False
    counts = [*map(count_data, filled[:5])]
    has_card = any(re.search(r"(?i)\d|(?<![a-z])(a|t|ace)(?![a-z])", cell) for cell in filled[:5])
    return (
        has_card
        and sum(counts) + (len(filled) > 2) >= fewest
        and counts.count(0) < 2 + (len(filled) > 3)
    )


def _rejoined(row: list[str]) -> list[str]:
    """Join the cells that a state such as (12, 5, False) fell into when it had no quotes."""
    if not re.search(r"[(\[]", "".join(row)):
        return row
    cells = row[:1]
    for cell in row[1:]:
        if len(re.findall(r"[(\[]", cells[-1])) > len(re.findall(r"[)\]]", cells[-1])):
            cells[-1] = f"{cells[-1]}, {cell}"[:1000]
        else:
            cells.append(cell)
    return cells + [""] * (len(row) - len(cells))


def _sections(
    grid: Grid, kind: str | None, fewest: int, found: Findings
) -> dict[Any, dict[int, list[str]]]:
    """Group the rows of data by their header, and by the kind of hand that their title names."""
    sections: dict[Any, dict[int, list[str]]] = defaultdict(dict)
    header = blank = [""] * len(grid.rows[0])
    for index, row in enumerate(map(_rejoined, grid.rows)):
        filled = [*filter(None, row)]
        if not filled or row == header:
            continue
        names_upcard = any(map(_UPCARD_HEADING.fullmatch, filled))
        if not (names_upcard or is_comment(row)) and _is_data(filled, not sections, fewest):
            sections[(*header,), kind][index] = row
            continue
        found.remarks.append((grid.where(index), row))
        if title := kind_in(" ".join(dict.fromkeys(filled))):
            kind = title
        elif names_upcard and len(filled) > 2 and (sections or is_comment(row)):
            header = [*row[1:], ""] if row[0] == "#" and grid.separator == " " else row
        elif not sections:  # pandas writes the names of the index below those of the columns.
            merged = [new or old for new, old in zip(row, header, strict=True)]
            header = merged if any(row[1:]) and not is_comment(row) else blank
    return sections


def _columns(header: Sequence[str], rows: list[list[str]], keeps_index: bool) -> list[Column]:
    """Return the columns that hold anything, each with one part of a state or one value."""
    columns = [c for c in map(Column, header, zip(*rows, strict=True)) if any(c.cells)]
    first = columns[0].cells
    is_index = len({*first}) == len(rows) and all(map(str.isdecimal, first)) and not keeps_index
    if is_index and (len(rows) > 40 or first[:3] == ("0", "1", "2")):
        columns = columns[1:] or columns
    if columns[0].heading == "0":  # The numbers are those of the columns, and not of actions.
        columns = [column._replace(heading="") for column in columns]
    last = columns[-1] if len(columns) > 1 else None
    return [_with_role(inner) for column in columns for inner in _split(column, column is last)]


def _with_hands_named(columns: list[Column], title: str | None) -> list[Column]:
    """Find the upcard and the hand without headings, if they have labels such as A or A7."""
    roles = [column.role for column in columns]
    free = [at for at, column in enumerate(columns[:-1]) if not column.role]
    if title or {*roles} & {*_HAND_ROLES[:3]} or any(_has_labels(columns[at]) for at in free):
        for role, parse in (("upcard", upcard_in), ("total", hand_in)):
            for at in reversed(free):
                cells = {*columns[at].cells}
                is_free = not roles[at] and role not in roles
                if is_free and columns[at].mostly(parse) and len(cells) > 2 and "0" not in cells:
                    roles[at] = role
    return [column._replace(role=role) for column, role in zip(columns, roles, strict=True)]


def _has_labels(column: Column) -> bool:
    """Whether some cell is a hand or a card that is no plain number, such as A or 8,8."""
    return any(not cell.isdecimal() and hand_in(cell) for cell in {*column.cells})


def _side_by_side(columns: list[Column]) -> Iterator[list[Column]]:
    """Split lists that stand beside each other, each with its own upcards and actions."""
    upcards = [column for column in columns if column.role == "upcard"]
    ends = [at + 1 for at, column in enumerate(columns) if column.role == "action"]
    if len(upcards) != len(ends) or len(ends) < 2:
        ends = [len(columns)]
    elif ends[0] == 1:  # Each list starts with its actions.
        ends = [*(end - 1 for end in ends[1:]), len(columns)]
    return (columns[start:stop] for start, stop in pairwise([0, *ends]))


def _by_role(columns: list[Column]) -> dict[str, Column]:
    """Return the one column of each role. A paired card, or a label, says more than a total."""
    named: dict[str, Column] = {}
    for column in sorted(columns, key=lambda column: "pair" in column.bare):
        first = named.setdefault(column.role, column)
        if column.role not in (*_HAND_ROLES, "action") or first.cells == column.cells:
            continue
        labelled = [one for one in (first, column) if not all(map(str.isdecimal, one.cells))]
        if column.role == "total" and "pair" in column.bare:
            hands = zip(first.cells, column.cells, strict=True)
            labels = tuple(f"{card},{card}" if upcard_in(card) else total for total, card in hands)
            named["total"] = first._replace(cells=labels)
        elif column.role == "total" and len(labelled) == 1:
            named["total"] = labelled[0]
        elif any(other.role == "upcard" for other in columns):
            both = f"{short_repr(first.heading)} and {short_repr(column.heading)}"
            raise InputError(f"the columns {both} mean the same. Keep one.")
    return named


def _cells(
    named: dict[str, Column], title: str | None, places: list[str], found: Findings
) -> list[Cell]:
    """Return a chart cell for each row, with the kind of hand that its title or flags give."""
    cells, heading = [], named["total"].heading
    for at, where in enumerate(places):
        row = defaultdict(str, {role: column.cells[at] for role, column in named.items()})
        kind = _kind_in(row["kind"]) if row["kind"] else kind_in(heading) or title or "hard"
        for flag in ("hard", "soft", "pair"):
            if row[flag] and flag_in(row[flag]) is None:
                kind = None
            elif flag_in(row[flag]) or (flag == "hard" and row[flag]):
                kind = flag if flag_in(row[flag]) else "soft"
        if kind and (upcard := upcard_in(row["upcard"])):
            label = f"{row['total']} {as_sizes(row['cards'])}".strip()
            label = "A,A" if (kind, label) == ("pair", "12") and flag_in(row["soft"]) else label
            is_stated = kind != "hard" or row["kind"] or row["soft"] or row["hard"]
            cells.append(
                Cell(where, label, kind if is_stated else None, upcard, row["action"], heading)
            )
        elif row["total"] or row["upcard"] or row["action"]:
            line = ",".join(row[role] for role in named if role in (*_HAND_ROLES, "action"))
            found.fault(f"{where}: {quoted(line)} is not a hand, an upcard and an action.")
    return cells


def state_columns(cells: list[Cell], found: Findings) -> list[Column]:
    """Convert the labels of chart cells to columns for the total, the upcard and two flags."""
    states = []
    for cell in cells:
        rows = cell.rows
        if rows is None or len(rows) > 1:
            found.fault(f"{cell.where}: {quoted(cell.label)} is not one hand, such as 16 or A7.")
        elif not rows:  # No hand has this total.
            states.append((22, cell.upcard, False, False))
        else:
            row = total_of(rows[0]) if rows[0].kind == "pair" else rows[0]
            states.append((row.value, cell.upcard, row.kind == "soft", row != rows[0]))
    found.raise_faults()
    parts = zip(("total", "upcard", "soft", "pair"), zip(*states, strict=True), strict=True)
    return [Column(role, tuple(map(str, numbers)), role) for role, numbers in parts]


def read_columns(grid: Grid, kind: str | None, own_parts: int, found: Findings) -> Iterator[Rows]:
    """Yield the tables in a grid with a row for each state. A chart's cells go to the findings.

    Args:
        grid: The grid.
        kind: The kind of hand that the name of the sheet or file announces.
        own_parts: If not 0, the keys are an environment's own observations, of this many parts.
        found: What has been found so far.
    """
    for (header, title), rows in _sections(grid, kind, 2 if own_parts == 1 else 3, found).items():
        places = [*map(grid.where, rows)]
        for listed in _side_by_side(_columns(header, [*rows.values()], own_parts == 1)):
            columns = _with_hands_named(listed, title)
            named = _by_role(columns)
            if own_parts or not {"total", "upcard"} <= named.keys():
                yield Rows(columns, places)
                continue
            hands, last = named["total"], columns[-1]
            if last.bare in ("", "entry") and last.mostly(_action_in):
                named.setdefault("action", last)
            has_labels = title or "kind" in named or kind_in(hands.heading) or _has_labels(hands)
            codes = {*map(code_in, named["action"].cells)} if "action" in named else set()
            # A learned policy has further parts, speaks of a usable ace, or only hits and stands.
            is_learned = any(re.search(r"use?able|^may|^can", column.bare) for column in columns)
            is_learned |= any(not c.role and c.mostly(flag_in) for c in columns[:-1])
            is_learned |= codes == {None} and len(columns) > 3 + ("kind" in named)
            if codes and not is_learned and (has_labels or codes - {"H", "S", None}):
                found.cells += _cells(named, title, places, found)
            elif has_labels:
                states = state_columns(_cells(named, title, places, found), found)
                yield Rows(states + [c for c in columns if c.role not in _HAND_ROLES], places, True)
            else:
                yield Rows(columns, places)


def _numbers(columns: list[Column], places: list[str], found: Findings, are_keys: bool) -> Array:
    """Parse columns as an array [row, column], and record each cell that is not a number."""
    numbers = np.empty((len(places), len(columns)))
    for at, column in enumerate(columns):
        parsed = {cell: (_whole_in if are_keys else number_in)(cell) for cell in {*column.cells}}
        if column.role == "upcard":
            parsed |= {cell: upcard_in(cell) for cell in parsed if not cell.isdecimal()}
        if column.role not in ("total", "upcard"):
            parsed[""] = 0
        if None in parsed.values():
            wanted = "a state or a part of one" if are_keys else "an action or a value"
            for where, cell in zip(places, column.cells, strict=True):
                if parsed[cell] is None:
                    found.fault(f"{where}: {quoted(cell)} is not {wanted}.")
        numbers[:, at] = [parsed[cell] for cell in column.cells]
    return numbers


def _is_distinct(keys: list[Column]) -> bool:
    return bool(keys) and len({*zip(*(key.cells for key in keys), strict=True)}) == len(
        keys[0].cells
    )


def _key_columns(columns: list[Column], declared: Sequence[str]) -> list[Column]:
    """Return the columns with the roles of the state's parts, and "?" for a part without a name."""
    if declared:
        has_action = "action" in declared
        parts = iter(declared)
        return [
            c if c.role in _OUTCOME_ROLES[has_action:] else c._replace(role=next(parts, ""))
            for c in columns
        ]
    columns = list(columns)
    keys = [column for column in columns if column.role not in ("", *_OUTCOME_ROLES)]
    has_outcome, is_named = any(c.role in _OUTCOME_ROLES for c in columns), len(keys) > 1
    for at, column in enumerate(columns if has_outcome else columns[:-1]):
        is_unnamed = re.fullmatch(_NO_HEADING, column.bare) and not is_named
        is_needed = len(keys) < 2 or (is_unnamed and (has_outcome or len(keys) < 3))
        if not column.role and column.mostly(_whole_in) and (is_needed or not _is_distinct(keys)):
            keys.append(column)
            columns[at] = column._replace(role="?")
    return columns


def _tabulate(
    states: list[Any], actions: Array, values: Array, default: float, averages: bool
) -> tuple[list[Any], Array]:
    """Arrange entries by state and action.

    Args:
        states: The state of each row.
        actions: [row, entry]: the number of each entry's action, or -1 for a blank cell.
        values: [row, entry].
        default: The value of an action that has no entry.
        averages: Whether different entries for a state and action are averaged, and not refused.

    Returns:
        The distinct states, and their values [state, action].
    """
    numbers: dict[Any, int] = {}
    rows = np.array([numbers.setdefault(state, len(numbers)) for state in states])
    row, entry = np.nonzero(actions >= 0)
    cells, given = (rows[row], actions[row, entry]), values[row, entry]
    sums, counts = np.zeros((2, len(numbers), actions.max() + 1))
    np.add.at(sums, cells, given)
    np.add.at(counts, cells, 1)
    means = np.where(counts, sums / counts.clip(1), default)
    differs = row[~np.isclose(given, means[cells], equal_nan=True)]
    if len(differs) and not averages:
        examples = [*dict.fromkeys(short_repr(states[at]) for at in differs[:1000])]
        raise InputError(
            f"these states have two different entries: {', '.join(examples[:100])}. Keep one, or "
            "declare the part that tells them apart as other: --state total,upcard,soft,other"
        )
    return [*numbers], means


def listing_of(table: Rows, declared: Sequence[str], default: float, found: Findings) -> Listing:
    """Decide which columns are the state and which say what to do, and parse them.

    Args:
        table: The columns, with their roles where those are known.
        declared: The parts of the state, if they are known. They are "own" for an observation.
        default: The value of an action that has no entry.
        found: Receives faults and notes.

    Raises:
        NotAStrategy: If no columns hold states, or none say what to do.
    """
    columns = _key_columns(table.columns, declared)
    keys = [column for column in columns if column.role not in ("", *_OUTCOME_ROLES)]
    chosen, value, valued, others = (
        [c for c in columns if c.role == r] for r in (*_OUTCOME_ROLES, "")
    )
    unheaded = [c for c in columns if c.role in ("", "action values") and c.mostly(number_in)]
    used = valued if len(valued) > 1 else value[:1] or ([] if chosen else unheaded or others[:1])
    is_prose = len(table.places) < 20 and any(key.heading and key.role == "?" for key in keys)
    if "own" in declared and len(keys) < len(declared):
        raise InputError(
            f"it has none of the states of this environment, whose observations have "
            f"{len(declared)} parts. Key it by tuple(observation)."
        )
    if (
        len(keys) < (len(declared) - ("action" in declared) or 2)
        or not (used or chosen)
        or is_prose
    ):
        raise NotAStrategy()
    may_be_values = False
    if len(used) > 1:
        chosen = []
    elif chosen:  # Beside the best action, a value is only that action's.
        used = [column for column in used if column.bare == "entry" or not _is_distinct(keys)]
    elif used[0].mostly(_action_in) and len({*used[0].cells}) <= _MOST_ACTIONS:
        chosen, used = used, []
    else:  # A row for each state and action.
        chosen = [c for c in (*keys[2:], *others) if c.role in "?" and c is not used[0]][-1:]
        if not chosen or not 1 < len({*chosen[0].cells}) <= len(ACTIONS):
            raise NotAStrategy(ONE_VALUE)
        keys = [key for key in keys if key is not chosen[0]]
        may_be_values = len(keys) == 2
    read = {column.heading for column in (*keys, *chosen[:1], *used)}
    if unused := [short_repr(column.heading) for column in columns if column.heading not in read]:
        found.notes.append(f"Columns left out: {', '.join(unused[:10])}.")

    has_other = "other" in declared
    keys = [key for key in keys if key.role != "other"]
    if "own" in declared:
        states = [*map(own_key, zip(*(key.cells for key in keys), strict=True))]
    else:
        numbers = np.nan_to_num(_numbers(keys, table.places, found, are_keys=True)).clip(-999, 999)
        states = [*map(tuple, numbers.astype(int).tolist())]
    values = _numbers(used, table.places, found, are_keys=False)
    found.raise_faults()
    if chosen:
        names = [{"true": "1", "false": "0"}.get(cell.lower(), cell) for cell in chosen[0].cells]
        labels = sorted({*names} - {""})
        if len(labels) > _MOST_ACTIONS:
            raise NotAStrategy()
        actions = np.array([[labels.index(name) if name else -1] for name in names])
    else:
        headed = (_ACTION_HEADING.fullmatch(column.bare) for column in used)
        labels = [
            m[1] if m else c.heading or str(at)
            for at, (m, c) in enumerate(zip(headed, used, strict=True))
        ]
        actions = np.where(np.array([c.cells for c in used], object).T == "", -1, range(len(used)))
    if (
        len(used) == 2
        and (blanks := np.count_nonzero((actions < 0).sum(axis=1) == 1))
        and len(keys) < 5
    ):
        found.notes.append(f"A blank value counts as {default:g}, in {blanks:,} of its rows.")
    if not used:  # A policy's rows are 1 for its action and 0 for the others.
        values = np.eye(len(labels))[actions[:, 0]]
        actions = np.where(actions < 0, -1, range(len(labels)))
    if actions.max() < 0:
        raise NotAStrategy()
    states, values = _tabulate(states, actions, values, default * bool(used), has_other)
    roles = tuple(key.role.strip("?") for key in keys)
    matrix = np.array(states, object if "own" in declared else int)
    return Listing(matrix, roles, values, tuple(labels), not used, may_be_values)
