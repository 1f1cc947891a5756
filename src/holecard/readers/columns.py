"""Reading a table that has a row for each state: tell what each column holds.

A column is recognised by its contents, with its heading as evidence. The result is either the cells
of a chart, or a `Listing` of numbers whose remaining conventions `conventions.py` infers.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.game.actions import ACTIONS
from holecard.readers.chart import Cell, Findings, is_comment
from holecard.readers.grid import Grid, quoted
from holecard.readers.labels import (
    as_sizes,
    code_in,
    flag_in,
    kind_in,
    letters_in,
    number_in,
    rows_in,
    sizes_in,
    upcard_in,
)
from holecard.readers.layout import CARD_COUNTS, LEGAL_FLAGS, Layout
from holecard.strategy.cells import total_of

_HAND_ROLES = ("total", "upcard", "kind", "hard", "soft", "pair")
_SHORT_KINDS = {"h": "hard", "s": "soft", "p": "pair"}
_ACTION_HEADING = re.compile(
    r"(?:q|ev|values?|actions?|a|probability|prob|pi|p|reward|of|if)*?"
    r"(\d|[hsdp]|hit|stand|stick|stay|double(?:down)?|surrender|split)"
    r"(?:q|ev|values?|val|prob|probability|reward)*"
)
_ROW_NUMBER_HEADING = r"|unnamed\d+|level\d+|index|id|row|no|stateid"
_NOISE = re.compile(  # What programs print around the parts of a key.
    r"\b(?:np|numpy)\.|\b\w+(?=\()|dtype=[\w.]+|\b[a-z_]+ ?=(?!=)"
    r"|(?<![a-z])(?:player|dealer|upcard|total|versus|against|vs?)(?![a-z])\.?",
    re.IGNORECASE,
)
_PIECE = re.compile(r"""'[^']+'|"[^"]+"|[^\s,;:|_()\[\]{}'">]+""")


class NotAStrategy(InputError):
    """The file or container holds no chart, Q table or policy at all."""


class Column(NamedTuple):
    """A column's heading and cells, and what it is known to hold."""

    heading: str
    cells: Sequence[str]
    role: str = ""

    def mostly(self, parse: Callable[[str], Any]) -> bool:
        """Whether `parse` recognises most cells. The others are faults, to be reported later."""
        sample = [*filter(None, self.cells[:: len(self.cells) // 300 | 1])] or {*self.cells} - {""}
        return sum(parse(cell) is not None for cell in sample) > 0.7 * len(sample)


class Listing(NamedTuple):
    """A Q table or a policy as numbers, still in its owner's conventions.

    Attributes:
        keys: [row, column]: the parts of each state.
        roles: The name of each column of `keys`, or "" where only its contents can tell.
        values: [row, action]. NaN is a blank. A policy has 1 for the action that it takes.
        actions: What the table calls each column of `values`.
        is_policy: Whether each state has one action, and not a number for every action.
        may_be_values: Whether the actions were taken from a column that could be the usable ace.
        is_array: Whether it has a row for every index, so that zeros may be mere padding.
    """

    keys: Array
    roles: tuple[str, ...]
    values: Array
    actions: tuple[str, ...]
    is_policy: bool = False
    may_be_values: bool = False
    is_array: bool = False


def pieces(cell: str) -> list[str]:
    """Split a cell such as `(np.int64(12), 5, False)`, `[0.1 0.2]` or `soft 18 vs 5`."""
    text = re.sub(r"(?<=\d)-(?=\d)|->", " ", _NOISE.sub(" ", cell))
    return [piece.strip("'\"") for piece in _PIECE.findall(text)]


@lru_cache(maxsize=4096)
def whole_in(cell: str) -> float | None:
    """Parse a whole number, or true or false."""
    number = flag_in(cell) if cell.isalpha() and cell != "T" else number_in(cell)
    return number if number is not None and number % 1 == 0 else None


def _hand_in(cell: str) -> object:
    hand = sizes_in(re.sub(r"(?i)^surrender\W*", "", cell))[0]
    return rows_in(hand, "pair") or rows_in(hand)


def _kind_of(cell: str) -> str | None:
    return _SHORT_KINDS.get(cell.lower()) or kind_in(cell)


def _choice_in(cell: str) -> object:
    return cell if whole_in(cell) is not None or number_in(cell) is None else None


# Each role of a column: a pattern for its heading, and the parser of its cells. The first fit wins.
_ROLES: list[tuple[str, str, Callable[[str], Any]]] = [
    *((name, name.replace("_", "").lower(), whole_in) for name in CARD_COUNTS),
    *(
        (f"may_{action}", f"(may|can|allow){action}.*|{action}(allowed|able|possible)", flag_in)
        for action in ACTIONS
    ),
    ("from_split", r"(from|after|is|was)split(hand)?", flag_in),
    ("has_hit", r"hashit", flag_in),
    ("natural", r"(is)?(natural|blackjack)", flag_in),
    ("cards", r"(n|no|num|number)?(of)?cards|cardcount|(hand)?size", re.compile(r"1?\d\+?$").match),
    ("soft", r".*(soft|usa?e?able|(?<![flr])ace).*", flag_in),
    ("hard", r".*hard.*", flag_in),
    ("pair", r".*(pair|splittable).*", flag_in),
    ("kind", r".*(kind|type|categ|table|section).*", _kind_of),
    (
        "upcard",
        r".*(dealer|upcard|showing|house|bank|visible|faceup).*|up|vs?|against|d",
        upcard_in,
    ),
    (
        "choice",
        r".*(action|policy|move|decision|strateg|recommend|advice|choice)|.*play|a|pi|best",
        _choice_in,
    ),
    ("total", r".*(player|hand|total|sum|score|you|hard|soft|pair).*|cards", _hand_in),
    (
        "value",
        r"q?(val|values?|table)?(?<=.)|qsa|ev|actionvalues?|expected.*|prob.*|entry",
        number_in,
    ),
]


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading[:40].lower())


def _action_headed(heading: str) -> str | None:
    """Return the action whose values are under a heading such as `hit`, `Q(hit)` or `action 1`."""
    found = _ACTION_HEADING.fullmatch(_bare(heading))
    return found[1] if found else None


def _role(column: Column) -> str:
    heading = _bare(re.sub(r"(?<=\w) \(.*\)$", "", column.heading))
    if _action_headed(column.heading) and column.mostly(number_in) and heading not in "dp":
        return "values"
    for role, pattern, parse in _ROLES:
        if re.fullmatch(pattern, heading) and column.mostly(parse):
            return role
    words = {cell for cell in column.cells[:2000] if cell and number_in(cell) is None}
    if not words or column.mostly(flag_in):
        return ""
    contents = {"choice": code_in, "kind": kind_in, "upcard": upcard_in, "total": _hand_in}
    fits = (
        role for role, parse in contents.items() if column.mostly(parse) and any(map(parse, words))
    )
    return next(fits, "")


def _split(column: Column, is_last: bool) -> list[Column]:
    """Split a column whose cells each hold a whole state, or all the values of one."""
    filled = [*filter(None, column.cells[:2000])]
    heading = _bare(column.heading)
    if heading == "cards" and any(cell.count(",") > 0 for cell in column.cells) and not is_last:
        hands = [cell.split(",") for cell in column.cells]
        if any(len(hand) != 2 or _hand_in(",".join(hand)) is None for hand in hands):
            return [Column(n, [str(hand.count(n[2:])) for hand in hands]) for n in CARD_COUNTS]
    if heading in ("actions", "legalactions") and all("stand " in cell for cell in filled):
        return [Column(f, [str(f[4:] in cell) for cell in column.cells]) for f in LEGAL_FLAGS]
    has_decimal_comma = any(re.match(r"[-(]\d+,\d+(?!\d*[,)])|0,\d", cell) for cell in filled)
    if not filled or (column.mostly(number_in) and (has_decimal_comma or "," not in filled[0])):
        return [column]
    if any(map(column.mostly, (code_in, _hand_in, kind_in, upcard_in))):
        return [column]
    split = [pieces(cell) for cell in column.cells]
    lengths = sorted(len(parts) for parts in split if parts) or [0]
    width = lengths[len(lengths) // 2]
    if width < 2 or not re.search(r"\d", "".join(filled)):
        return [column]
    if width < 4 and lengths[0] == 2 < lengths[-1]:  # `16 vs 5` beside `A,7 vs 5`
        width, split = 2, [[" ".join(parts[:-1]), *parts[-1:]] for parts in split]
    rows = [
        parts if len(parts) == width else [cell] * width
        for cell, parts in zip(column.cells, split, strict=True)
    ]
    columns = [Column("", cells) for cells in zip(*rows, strict=True)]
    holds_values = any(c.mostly(number_in) and not c.mostly(whole_in) for c in columns[:1])
    if holds_values or (is_last and columns[0].mostly(number_in)):
        return [inner._replace(heading=str(action)) for action, inner in enumerate(columns)]
    return columns


@lru_cache(maxsize=4096)
def _count_data(cell: str) -> int:
    """Return how many numbers, cards, flags or actions a cell holds, or 0 if it holds words."""
    parsers = number_in, flag_in, code_in, kind_in, upcard_in, _hand_in
    if any(parse(cell) is not None for parse in parsers):
        return 1
    parts = pieces(cell)
    return len(parts) * (parts != [cell] and sum(map(_count_data, parts)) > len(parts) / 2)


def _rejoined(row: list[str]) -> list[str]:
    """Join the cells that a state such as (12, 5, False) fell into when it had no quotes."""
    if not re.search(r"[(\[]", "".join(row)):
        return row
    cells: list[str] = []
    for cell in row:
        if cells and len(re.findall(r"[(\[]", cells[-1])) > len(re.findall(r"[)\]]", cells[-1])):
            cells[-1] = f"{cells[-1]}, {cell}"
        else:
            cells.append(cell)
    return cells + [""] * (len(row) - len(cells))


def _is_record(filled: list[str], is_first: bool) -> bool:
    numbers = [cell for cell in filled if cell.isdecimal()]
    if (
        is_first
        and len(numbers) > 1
        and numbers == [*map(str, range(len(numbers)))] == filled[-len(numbers) :]
    ):
        if not any(map(_count_data, filled[: -len(numbers)])):
            return False  # The header of numbered columns.
    counts = [*map(_count_data, filled[:5])]
    has_card = any(re.search(r"(?<![a-z])\d|\b[AT]\b", cell, re.IGNORECASE) for cell in filled[:5])
    return has_card and sum(counts) > 2 - (len(filled) > 2) and counts.count(0) <= len(counts) / 2


def _sections(
    grid: Grid, kind: str | None, found: Findings
) -> dict[tuple[tuple[str, ...], str | None], dict[int, list[str]]]:
    """Group the rows of data by their header and by the kind of hand in their title."""
    sections: dict[Any, dict[int, list[str]]] = defaultdict(dict)
    header = [""] * len(grid.rows[0])
    for index, row in enumerate(map(_rejoined, grid.rows)):
        filled = [*filter(None, row)]
        if not is_comment(row) and _is_record(filled, not sections):
            if row != header:
                sections[(*header,), kind][index] = row
            continue
        found.remarks.append((grid.where(index), row))
        names_upcard = any(
            re.search(r"(?i)dealer|upcard", cell) and len(cell) < 20 for cell in filled
        )
        if title_kind := kind_in(" ".join(dict.fromkeys(filled))):
            kind = title_kind
        elif len({*filled}) > 1 and names_upcard and len(filled) > 2 and sections:
            header = row
        elif any(row[1:]) and not sections and (names_upcard or not is_comment(row)):
            row = [*row[1:], ""] if row[0] == "#" and grid.separator == " " else row
            header = [name or above for name, above in zip(row, header, strict=True)]
        elif filled and not sections:
            header = [""] * len(row)
    return sections


def _columns(header: Sequence[str], rows: list[list[str]], keeps_index: bool) -> list[Column]:
    """Return the columns that hold anything, each with one part of a state or one value."""
    columns = [
        Column(heading, cells)
        for heading, cells in zip(header, zip(*rows, strict=True), strict=True)
        if any(cells)
    ]
    first = columns[0]
    is_distinct = len({*first.cells}) == len(rows) and all(map(str.isdecimal, first.cells))
    if is_distinct and (len(rows) > 40 or first.cells[:3] == ("0", "1", "2")) and not keeps_index:
        columns = columns[1:] or columns  # It only numbers the rows.
    # Numbered columns are actions, unless pandas has numbered the state's columns too.
    if columns[0].heading == "0":
        columns = [column._replace(heading="") for column in columns]
    last = columns[-1] if len(columns) > 1 else None
    columns = [inner for column in columns for inner in _split(column, column is last)]
    return [column._replace(role=_role(column)) for column in columns]


def _with_hands_named(columns: list[Column], title: str | None) -> list[Column]:
    """Where hands have labels or kinds, name the hand and the upcard that have no headings."""
    roles = [column.role for column in columns]
    if roles.count("upcard") == 2 and "total" not in roles:  # A list of pairs.
        roles[roles.index("upcard")] = "total"
    if title or {"kind", "total", "upcard"} & {*roles}:
        for role, parse in (("upcard", upcard_in), ("total", _hand_in)):
            for at in reversed(range(len(columns) - 1)):
                is_free = not roles[at] and role not in roles and len({*columns[at].cells}) > 4
                if is_free and columns[at].mostly(parse) and "0" not in columns[at].cells:
                    roles[at] = role
    return [column._replace(role=role) for column, role in zip(columns, roles, strict=True)]


def _side_by_side(columns: list[Column]) -> Iterator[list[Column]]:
    """Split lists that stand beside each other, each with its own column of upcards."""
    upcards = [at for at, column in enumerate(columns) if column.role == "upcard"]
    choices = [at + 1 for at, column in enumerate(columns) if column.role == "choice"]
    edges = [0, *choices] if len(upcards) == len(choices) > 1 else [0, len(columns)]
    return (columns[start:stop] for start, stop in pairwise(edges))


def _by_role(columns: list[Column], where: str) -> dict[str, Column]:
    """Return the one column of each role. Of several columns of hands, the labels say the most."""
    named: dict[str, Column] = {}
    for column in columns:
        role = column.role
        if (
            role == "total"
            and role in named
            and kind_in(re.sub(r"(?i)card|rank|value", "", column.heading))
        ):
            cards = zip(named[role].cells, column.cells, strict=True)
            labels = [f"{card},{card}" if upcard_in(card) else total for total, card in cards]
            named[role] = named[role]._replace(cells=labels)
        elif role not in ("", "values") and named.setdefault(role, column).cells != column.cells:
            labelled = [c for c in (named[role], column) if not all(map(str.isdecimal, c.cells))]
            if role == "total" and len(labelled) == 1:
                named[role] = labelled[0]
            elif role != "value":
                both = f"{short_repr(named[role].heading)} and {short_repr(column.heading)}"
                raise InputError(f"{where}: the columns {both} mean the same. Keep one.")
    return named


def _kinds(named: dict[str, Column], title: str | None, count: int) -> list[str | None]:
    """Return each row's kind of hand, from a title, a heading, a column of kinds or flags."""
    kinds = [kind_in(named["total"].heading) or title] * count
    for role in ("kind", "hard", "soft", "pair"):
        for row, cell in enumerate(named[role].cells if role in named else ()):
            flag = None if role == "kind" else flag_in(cell)
            if flag is None and cell:
                kinds[row] = _kind_of(cell) or f"? {cell}"
            elif flag or (role == "hard" and cell):
                kinds[row] = role if flag else "soft"
    return kinds


def _chart_cells(
    named: dict[str, Column], title: str | None, places: list[str], found: Findings
) -> list[Cell]:
    """Return a chart cell for each row. A row whose hand or upcard is unclear is a fault."""
    blank = Column("", [""] * len(places))
    columns = (named.get(role, blank).cells for role in ("total", "cards", "upcard", "choice"))
    cells = []
    for where, kind, hand, cards, card, text in zip(
        places, _kinds(named, title, len(places)), *columns, strict=True
    ):
        upcard = upcard_in(card)
        if upcard and not (kind or "").startswith("?"):
            label = f"{hand} {as_sizes(cards)}".strip()
            cells.append(Cell(where, label, kind, upcard, text, named["total"].heading))
        elif hand or card or text:
            wrong = (
                f"{quoted(card)} is no upcard"
                if not upcard
                else f"{short_repr(str(kind)[2:])} is no kind of hand"
            )
            found.fault(f"{where}: {wrong}.")
    return cells


def state_columns(cells: list[Cell], found: Findings) -> list[Column]:
    """Convert the hands of chart cells to columns for the total, the upcard and the flags."""
    states = []
    for cell in cells:
        rows = () if cell.label == "22" and cell.kind in ("hard", "soft") else cell.rows
        if rows is None or len(rows) > 1:
            found.fault(f"{cell.where}: {quoted(cell.label)} is not one hand, such as 16 or A7.")
        is_pair = bool(rows) and rows[0].kind == "pair"
        row = (total_of(rows[0]) if is_pair else rows[0]) if rows else None
        states.append((row.value if row else 22, cell.upcard, row and row.kind == "soft", is_pair))
    found.raise_faults()
    columns = zip(("total", "upcard", "soft", "pair"), zip(*states, strict=True), strict=True)
    return [Column(role, [str(int(n or 0)) for n in cells], role) for role, cells in columns]


def _numbers(columns: list[Column], places: list[str], found: Findings, are_keys: bool) -> Array:
    """Parse columns into an array [row, column], recording each cell that is not a number."""
    numbers = np.empty((len(places), len(columns)))
    for at, column in enumerate(columns):
        parsed: dict[str, float | None] = {"": 0 if are_keys and column.role != "total" else np.nan}
        for cell in {*column.cells} - {""}:
            number = whole_in(cell.rstrip("+")) if are_keys else number_in(cell)
            if column.role == "upcard" and number is None:
                number = upcard_in(cell)
            parsed[cell] = np.inf if number != number else number  # A written NaN is no blank.
        numbers[:, at] = [parsed[cell] for cell in column.cells]
        for row in np.flatnonzero(np.isnan(numbers[:, at])):
            if (cell := column.cells[row]) or are_keys:
                kind = "a state or a part of one" if are_keys else "an action or a value"
                found.fault(f"{places[row]}: {quoted(cell)} is not {kind}.")
    return numbers


def _key_columns(columns: list[Column], has_outcome: bool) -> list[Column]:
    """Return the columns of the state: the named ones, and as many others as make rows distinct."""
    keys = [c for c in columns if c.role not in ("", "values", "value", "choice")]
    is_named = len(keys) > 1
    for column in columns if has_outcome else columns[:-1]:
        if column.role or not column.mostly(whole_in):
            continue
        is_distinct = len({*zip(*(key.cells for key in keys), strict=True)}) == len(column.cells)
        is_unnamed = re.fullmatch(_ROW_NUMBER_HEADING, _bare(column.heading)) and not is_named
        if not is_distinct or len(keys) < 2 or (is_unnamed and (has_outcome or len(keys) < 3)):
            keys.append(column)
    return [column for column in columns if any(column is key for key in keys)]


def listing_of(
    columns: list[Column], places: list[str], layout: Layout, own_parts: int, found: Findings
) -> Listing | None:
    """Decide which columns are the state and which say what to do. Return None if none do.

    Args:
        columns: The columns, with their roles where those are known.
        places: Where each row is, for messages.
        layout: Its `state` says how many columns the state has.
        own_parts: If not 0, the keys are an environment's own observations, of this many parts.
        found: Receives faults and notes.
    """
    declared = [] if callable(layout.state) or own_parts else list(layout.state or ())
    valued = [column for column in columns if column.role == "values"]
    choice, value = (next((c for c in columns if c.role == r), None) for r in ("choice", "value"))
    keys = _key_columns(columns, bool(valued or choice or value))
    if count := own_parts or len(declared) - declared.count("action"):
        others = [c for c in columns if c.role not in ("values", "value", "choice")]
        if "action" in declared and not choice and len(others) > count:
            choice = others.pop(declared.index("action"))
        keys = keys if len(keys) == count and "action" not in declared else others[:count]
    rest = [column for column in columns if not any(column is key for key in (*keys, choice))]
    if len(keys) < 2 - bool(own_parts) or not (rest or choice):
        return None
    if not (valued or choice or value):  # The columns after the state have no usual headings.
        valued = [column for column in rest if column.mostly(number_in)]
    if len(valued) == 1 and not (choice or value):
        heading = _action_headed(valued[0].heading) or ""
        if letters_in(heading) in ("H", "S") and valued[0].mostly(flag_in):
            other = "stand" if letters_in(heading) == "H" else "hit"
            cells = [heading if flag_in(cell) else other for cell in valued[0].cells]
            choice = valued[0]._replace(cells=cells)
        elif len(rest) > 1:
            valued = [column for column in rest if column.mostly(number_in)]
        else:
            value = valued[0]
    elif not (valued or choice or value):
        value = rest[0]

    may_be_values = False
    is_repeated = len({*zip(*(key.cells for key in keys), strict=True)}) < len(places)
    if len(valued) > 1:
        used, choice = valued, None
    elif choice and not (value and (is_repeated or value.heading == "entry")):
        used = []
    elif value and choice:
        used = [value]
    elif value and value.mostly(_choice_in) and len({*value.cells}) <= 12:
        used, choice = [], value
    elif (
        value
        and not count
        and not keys[-1].role
        and len({*keys[-1].cells}) <= len(ACTIONS)
        and len(keys) > 2
    ):
        used, choice, may_be_values = [value], keys.pop(), len(keys) == 2
    elif value and own_parts and len(rest) == 2:
        used, choice = [value], rest[0]
    elif value:
        raise NotAStrategy(f"{places[0]}: {ONE_VALUE}")
    else:
        return None
    unused = [c for c in rest if not any(c.heading == o.heading for o in (*used, choice) if o)]
    if unused:
        found.notes.append(
            f"Columns left out: {', '.join(short_repr(c.heading) for c in unused[:10])}."
        )

    if own_parts:
        states = np.fromiter(map(own_key, zip(*(key.cells for key in keys), strict=True)), object)
    else:
        states = _numbers(keys, places, found, are_keys=True)
    values = _numbers(used, places, found, are_keys=False)
    found.raise_faults()
    actions = [_action_headed(c.heading) or c.heading or str(at) for at, c in enumerate(used)]
    if choice:
        names = [{"true": "1", "false": "0"}.get(cell.lower(), cell) for cell in choice.cells]
        actions = sorted({*names} - {""})
        if len(actions) > 40:
            raise NotAStrategy(
                f"{places[0]}: the column {short_repr(choice.heading)} holds no actions."
            )
        is_taken = np.equal.outer(np.array(names, object), np.array(actions, object))
        values = np.where(is_taken, values if used else 1.0, np.nan)
    roles = tuple(part for part in declared if part != "action") or tuple(key.role for key in keys)
    return Listing(states, roles, values, tuple(actions), not used, may_be_values)


ONE_VALUE = (
    "one value for each state does not say what to do. Give one for each state and action. If the "
    "last part of a key is the action, declare that: --state total,upcard,action"
)


def own_key(parts: Sequence[Any]) -> tuple[Any, ...]:
    """Return an environment's observation, or a table's key for it, in one comparable form."""
    texts = [
        piece
        for part in parts
        for piece in ([part] if number_in(str(part)) is not None else pieces(str(part)))
    ]
    numbers = (number_in({"True": "1", "False": "0"}.get(str(t), str(t))) for t in texts)
    return tuple(text if n is None else round(n, 6) for text, n in zip(texts, numbers, strict=True))


def _is_chart(named: dict[str, Column], is_labelled: bool) -> bool:
    """Whether a list of actions is a chart. A learned policy has a usable ace, or no doubles."""
    if "choice" not in named or not named.keys() <= {*_HAND_ROLES, "cards", "choice", "value"}:
        return False
    codes = {*map(code_in, named["choice"].cells)} - {None}
    has_ace = "soft" in named and re.search("ace|able", _bare(named["soft"].heading))
    return bool(codes) if is_labelled else bool(codes - {"H", "S"}) and not has_ace


def read_columns(
    grid: Grid, kind: str | None, layout: Layout, own_parts: int, found: Findings
) -> Iterator[Listing]:
    """Read a grid with a row for each state. A chart's cells are added to the findings instead.

    Args:
        grid: The grid.
        kind: The kind of hand that the name of the sheet or file announces.
        layout: What the user has declared.
        own_parts: If not 0, the keys are an environment's own observations, of this many parts.
        found: What has been found so far.
    """
    for (header, title), rows in _sections(grid, kind, found).items():
        places = [*map(grid.where, rows)]
        for listed in _side_by_side(_columns(header, [*rows.values()], own_parts == 1)):
            columns, declared = _with_hands_named(listed, title), layout
            named = {} if own_parts else _by_role(columns, grid.source)
            if {"total", "upcard"} <= named.keys():
                hands = named["total"]
                has_kinds = title or "kind" in named or kind_in(hands.heading)
                has_labels = any(
                    number_in(cell) is None and _hand_in(cell) for cell in {*hands.cells}
                )
                if _is_chart(named, bool(has_kinds or has_labels)):
                    found.cells += _chart_cells(named, title, places, found)
                    continue
                if has_kinds or has_labels:
                    named.pop("cards", None)
                    states = state_columns(_chart_cells(named, title, places, found), found)
                    columns = states + [c for c in columns if c.role not in _HAND_ROLES]
                    declared = Layout()
            if listing := listing_of(columns, places, declared, own_parts, found):
                yield listing
