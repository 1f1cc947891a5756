"""Reading a strategy chart: find its cells in a grid, then assemble them into a `Chart`.

A run of upcards is a header, and the columns under it are a *block*. Each row of a block has a
label and one action for each upcard. Headings give the *kind* of hand: whether a bare number is a
hard total, a soft total or a pair. All other text is kept as remarks, which may hold a legend.
`columns.py` finds the cells of charts that have a row per cell.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.exact.solution import solution_of
from holecard.game.hands import card_name
from holecard.game.rules import Rules
from holecard.readers.containers import NotAStrategy
from holecard.readers.grid import Faults, Grid, quoted
from holecard.readers.labels import (
    ANY_SIZE,
    SURRENDER_LABEL,
    as_sizes,
    code_in,
    definitions,
    hand_in,
    has_bonus_mark,
    kind_by_flag,
    kind_in,
    number_in,
    rows_in,
    sizes_in,
    upcard_in,
)
from holecard.readers.layout import Layout
from holecard.strategy.cells import OPTIONAL_ROWS, ROWS, Row, total_of
from holecard.strategy.chart import Chart, tidy_chart

_FULL_ROW = 8  # A line with this many actions is a row of the chart.
_FEWEST_CELLS = 50  # Fewer cells are something else, such as a list of index plays.
_SHIFTS = (0, 1, 2, 3, -1, -2)  # An unquoted A,7, or a header with no corner, moves a row along.
_SPARSE_KINDS = ("surrender", "doubled")  # Such a block may show only the upcards that matter.
_CARDS_HEADING = r"(?i)((number|num|no\.?|n|#)[ _]?(of[ _])?)?cards"
_OTHER_LABELS = {  # Some charts label soft hands by the card beside the ace, and pairs by total.
    "soft": {str(card): f"A,{card}" for card in range(1, 11)} | {"A": "A,A", "T": "A,T"},
    "pair": {str(2 * card): f"{card},{card}" for card in range(1, 12)},
}
_BARE_LABEL = r"1?\d|2[01]|[AT]"  # It does not show its kind of hand.
_USE_LABELS = "Use labels such as 16, 13-16, A7 or 88."


class Cell(NamedTuple):
    """One cell of a user's chart, with its row label and upcard, before its text is interpreted."""

    where: str  # The location of its line, for error messages.
    label: str
    kind: str | None  # The kind of hand, such as soft or pair, if a heading gives it.
    upcard: int
    text: str
    block: str  # Identifies the header that the cell is under.

    @property
    def surrenders(self) -> bool:
        """Whether the cell is in a surrender section or row, which overlays the chart's main cells.

        Such a cell says only whether to surrender. The main cell says what to do otherwise.
        """
        return self.kind == "surrender" or bool(re.search(SURRENDER_LABEL, self.label))

    @property
    def splits(self) -> bool:
        """Whether the cell says to split."""
        return "P" in (code_in(self.text) or "")

    @property
    def rows(self) -> tuple[Row, ...] | None:
        """The chart rows that the cell's label covers (four for `13-16`), or None if invalid."""
        return hand_in(self.label, None if self.surrenders else self.kind)


@dataclass
class Collected(Faults):
    """What has been collected so far while reading one strategy: cells, other text and faults.

    The reading functions all add to one of these, so that a single error can list every fault.

    Attributes:
        cells: The cells of a chart.
        remarks: The location and cells of each line outside the table. They may hold a legend.
        notes: Sentences for the user about what was inferred.
    """

    cells: list[Cell] = field(default_factory=list)
    remarks: list[tuple[str, list[str]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def legend(self, used: set[str], layout: Layout) -> dict[str, str]:
        """Return the user's definitions of action codes, as in `{"k": "H"}` for K = hit.

        They come from legend lines in the file, and from the layout.

        Args:
            used: The codes in the table, in lower case. Legend lines for other codes are ignored.
            layout: Its actions overrule the file's legend.
        """
        names = layout.action_names if layout.actions else {}
        declared = {str(own).lower(): code_in(name) or "" for own, name in names.items()}
        legend: dict[str, str] = {}
        for where, cells in self.remarks:
            for code, letters in definitions(cells):
                if code not in used or code in declared or has_bonus_mark(code):
                    continue
                usual = code_in(code) or ""
                if letters and usual.startswith(letters):  # `Ds = double` only says less.
                    letters = usual
                if not letters or legend.setdefault(code, letters) != letters:
                    raise InputError(
                        f"{where}: what the legend says of {code.upper()} is not clear. "
                        "Define it once, like D = double, otherwise hit."
                    )
        return legend | declared


class _Block(NamedTuple):
    """The columns of a chart under one header of upcards. A sheet may have several side by side."""

    header: list[str]
    columns: list[int]  # Those of the upcards.
    left: int  # Labels and headings may stand from this column on.
    right: int | None  # Where the next block starts.
    name: str  # Tells this block from the others.


def is_comment(row: list[str]) -> bool:
    """Whether a row starts with `#` and some text."""
    return bool(re.match(r"#+ ?[^\s,]", row[0] if len(row[0]) > 1 else " ".join(row[:2])))


def _blocks(row: list[str], is_sparse: bool = False, where: str = "") -> list[_Block]:
    """Find the runs of dealer upcards (2, 3, ... A) that make a row the header of a strategy chart.

    Each run gives a `_Block`: the columns of one chart. There are several if charts stand side by
    side, and none if the row is not a header.

    Args:
        row: The row's cells.
        is_sparse: Whether two upcards are enough, as in a surrender section that shows only those
            that matter. Otherwise a run needs seven.
        where: The row's location, from which each block gets a unique name.
    """
    if sum(bool(rows_in(text)) and not upcard_in(text) for text in row) > 2:
        return []  # These are the hands of a transposed chart.
    runs: list[list[int]] = [[]]
    for column, text in enumerate(row):
        if upcard_in(text) and text not in (row[earlier] for earlier in runs[-1]):
            runs[-1].append(column)
        elif text:
            runs.append([column] if upcard_in(text) else [])
    fewest = 2 if is_sparse and not any(map(_is_action, row)) else 7
    runs = [run for run in runs if len({upcard_in(row[column]) for column in run}) >= fewest]
    lefts = [0, *(run[-1] + 1 for run in runs[:-1])]
    return [
        _Block(row, run, left, right, f"{where}, {left}")
        for run, left, right in zip(runs, lefts, [*lefts[1:], None], strict=False)
    ]


def _is_action(text: str) -> bool:
    """Return whether a cell's text is surely an action, such as `H` or `Double`.

    The words `Split` and `Surrender` do not count, because they may be section headings.
    """
    return bool(code_in(text)) and not kind_in(text)


def has_upcard_header(rows: list[list[str]], kind: str | None = None) -> bool:
    """Return whether some row lists the dealer's upcards, as the header of a chart does.

    `kind` is the kind of hand that the sheet is named for. A sheet for surrender or for doubled
    hands needs only two upcards in a header near its top, where others need seven.
    """
    return any(_blocks(row, kind in _SPARSE_KINDS and at < 3) for at, row in enumerate(rows))


def is_transposed(grid: Grid) -> bool:
    """Whether the grid is a chart with hands across and upcards down."""
    return (
        len(grid.rows) < 100
        and any(len({*map(rows_in, row)}) > _FULL_ROW for row in grid.rows)
        and has_upcard_header(grid.sideways().rows)
        and not has_upcard_header(grid.rows)
    )


def _headings(grid: Grid, row: list[str]) -> dict[int, str]:
    """Find section headings such as `Soft totals` in a row, and return each one's kind by column.

    `Split` and `Surrender` are also actions, so they count only as the row's first text, and not in
    a legend.
    """
    in_legend = 1 < sum(bool(code_in(text)) for text in row) < _FULL_ROW and any(definitions(row))
    kinds = {
        column: kind
        for column, text in enumerate(row)
        if (kind := kind_in(text))
        and not (is_comment(row) or (code_in(text) and ({*row[:column]} - {"", text} or in_legend)))
    }
    # A heading may also be a Markdown one, or have been cut at its spaces.
    whole = None if kinds else kind_in(grid.text(row))
    return {0: whole} if whole else kinds


def _label(cells: list[str]) -> str | None:
    """Join the cells to the left of a row's actions into a hand's label, such as `Soft 18`.

    Leading words such as `Your hand` are dropped. Return None if no label is understood.
    """
    cells = [*filter(None, cells)]
    while cells:
        label = " ".join(cells)
        if hand_in(label) is not None:
            return label
        is_row_number = len(cells) > 1 and kind_in(cells[1])
        if len(cells[0]) < 4 and not is_row_number:
            break
        cells = cells[1:]
    return None


def _spelled_out(row: list[str], block: _Block) -> list[str]:
    """Reword a chart row's extra hand columns, so that they can be joined into one hand label.

    Some charts describe a hand in several columns. True under the heading `soft` becomes `soft`,
    and 4 under `cards` becomes `4+ cards`.

    Args:
        row: The cells of one line of the chart.
        block: The chart's header, and the positions of its columns.

    Returns:
        A reworded copy of the row. Empty cells are appended, so that the caller can look to the
        right of the last column if the row is misaligned.
    """
    row, first = [*row, *[""] * len(_SHIFTS)], block.columns[0]
    for column in range(block.left, first):
        heading, text = block.header[column], row[column]
        if re.search(r"\d", "".join(row[block.left : column] + row[column + 1 : first])):
            sizes = as_sizes(text) if re.fullmatch(_CARDS_HEADING, heading) else text
            row[column] = kind_by_flag(kind_in(heading), text) or sizes
    return row


def _problem_with_remark(line: str, name: str, actions: int, is_sparse: bool) -> str:
    """Return an error message if a line with no valid hand label seems meant as a row of the chart.

    Return "" if the line can be taken for a harmless remark.

    Args:
        line: The line's text.
        name: The text that stands where the label should.
        actions: The number of actions under the upcards.
        is_sparse: Whether the line is in a section, such as surrender, whose cells are mostly
            empty.
    """
    if actions >= (1 if is_sparse or re.search(r"\d", name) else _FULL_ROW):
        problem = (
            f"the row label {quoted(name)} is not understood" if name else "a row has no label"
        )
        return f"{problem}. {_USE_LABELS}"
    words = re.findall(r"[^\s,;|]+", line)
    if sum(map(_is_action, words)) >= max(_FULL_ROW, 0.7 * len(words)):
        return (
            f"{short_repr(line)} does not line up with the header. "
            "Separate its cells as in the other rows."
        )
    return ""


def _read_row(grid: Grid, index: int, block: _Block, kind: str | None, found: Collected) -> None:
    """Read one line under a header of upcards, and record it as chart cells, a remark or a fault.

    Args:
        grid: The sheet.
        index: The line's row in the grid.
        block: The header and the columns to read.
        kind: The kind of hand, such as "soft", that a heading gives to this section, if one does.
        found: Receives the results.
    """
    where, row = grid.where(index), _spelled_out(grid.rows[index], block)
    first = block.columns[0]

    def cut(shift: int) -> tuple[list[str], list[str], list[str]]:
        """Split a chart's row into the cells before its actions, the actions, and the cells after.

        `shift` is how many columns to the right of the header's upcards to look for the actions. It
        allows for a row that is not lined up with the header.
        """
        texts = [row[column + shift] for column in block.columns]
        return row[block.left : max(first + shift, 0)], texts, row[block.columns[-1] + shift + 1 :]

    # The row is shifted to where it has a label, and as many actions as possible.
    fitting = [
        (before, texts, after)
        for before, texts, after in map(cut, _SHIFTS)
        if all(map(code_in, filter(None, texts))) and _label(before) and (all(texts) or before[-1])
    ]
    before, texts, after = min(fitting, key=lambda cut: cut[1].count(""), default=cut(first == 0))
    label, name, cells = _label(before), grid.text(before), row[block.left : block.right]
    actions, is_full = sum(map(_is_action, texts)), sum(map(bool, texts)) >= _FULL_ROW
    is_legend = not is_full and any(definitions(cells))
    is_rule = name.upper() in ("H17", "S17") and not (actions or is_full)
    if is_legend or is_rule or not label or not (any(texts) or label == name):
        found.remarks.append((where, cells))
        problem = _problem_with_remark(grid.text(cells), name, actions, kind in _SPARSE_KINDS)
        if problem and not is_legend:
            found.fault(f"{where}: {problem}")
        return
    if code_in(after[0]) and not after[1]:
        found.fault(f"{where}: row {label} has more actions than the header has upcards.")
    if grid.separator == " " and not all(texts):
        found.fault(f"{where}: row {label} lacks a cell. Write - or N where there is nothing.")
    for column, text in zip(block.columns, texts, strict=True):
        upcard = upcard_in(block.header[column]) or 0
        found.cells.append(Cell(where, label, kind, upcard, text, block.name))
    if block.right is None:
        found.remarks.append((where, after))


def find_cells(grid: Grid, named_kind: str | None, implied: list[str], found: Collected) -> None:
    """Scan a grid for headers of upcards, and collect the chart cells in the rows under them.

    Args:
        grid: A grid with upcards across.
        named_kind: The kind of hand, such as "soft", that the sheet or file is named for, if any.
        implied: A header row to assume if the grid has none, or an empty list.
        found: Receives the cells, the other lines as remarks, and any faults.
    """
    blocks = _blocks(implied)
    headings: dict[int, tuple[int, str]] = {}  # The latest row and kind in each column.

    def kind_of(block: _Block) -> str | None:
        above = map(headings.get, range(block.left, block.columns[-1] + 1))
        return max(filter(None, above), default=(0, named_kind))[1]

    for index, row in enumerate(grid.rows):
        where = grid.where(index)
        headings |= {column: (index, kind) for column, kind in _headings(grid, row).items()}
        sparse = [block for block in _blocks(row, True, where) if kind_of(block) in _SPARSE_KINDS]
        if header := _blocks(row, False, where) or sparse:
            blocks = header
            found.remarks.append((where, row[blocks[-1].columns[-1] + 1 :]))
        elif blocks and any(row) and not is_comment(row):
            for block in blocks:
                _read_row(grid, index, block, kind_of(block), found)
        else:
            found.remarks.append((where, row))


def implied_header(grid: Grid, grids: list[Grid], layout: Layout, found: Collected) -> list[str]:
    """Make up a header of upcards for a chart that has none, if its rows end in ten actions.

    Hard 13 and 14 stand against 2 to 6 and hit otherwise, so their rows show whether the ace's
    column is first or last.

    Args:
        grid: The grid without a header.
        grids: All the chart's grids, any of which may hold those rows.
        layout: Its `first_upcard`, if declared, settles the order of the columns.
        found: Receives a note on the order that was assumed.

    Returns:
        The header row, or an empty list if the grid does not look like a chart.
    """
    full = [row for row in grid.rows if sum(bool(code_in(text)) for text in row) >= 10]
    if len(full) < 3:
        return []
    columns = [at for at, text in enumerate(full[0]) if code_in(text)][-10:]
    rows = (row for other in grids for row in other.rows)
    plays = {"".join((code_in(text) or "")[:1] for text in row)[-10:] for row in rows}
    firsts = [first for first, play in ((1, "HSSSSSHHHH"), (2, "SSSSSHHHHH")) if play in plays]
    first = layout.first_upcard or (firsts[0] if len(firsts) == 1 else None)
    if not first or not any(_label(row[: columns[0]]) for row in full):
        raise InputError(
            f"{grid.where(grid.rows.index(full[0]))}: these actions have no column labels above "
            "them. Each row needs a label such as 16, A7 or 88. Add a header row of upcards, or "
            "give --first-upcard 2 if the ace's column is last and --first-upcard 1 if it is first."
        )
    found.notes.append(f"With no header, the columns were read as upcards {first} to {first + 9}.")
    return [str(first + columns.index(at)) if at in columns else "" for at in range(len(full[0]))]


def _unheaded_blocks(cells: list[Cell]) -> list[list[Cell]]:
    """Group into sections the chart cells that could be hard totals, soft totals or pairs.

    Those have a bare number or card as their label, and no heading that says which. A section ends
    at a new header of upcards, or where the totals stop rising or stop falling, as when hard 21 is
    followed by soft 13.
    """
    blocks: list[list[Cell]] = []
    bare = (cell for cell in cells if not cell.kind and re.fullmatch(_BARE_LABEL, cell.label))
    for _, under_header in groupby(bare, lambda cell: cell.block):
        blocks.append([])
        totals: list[int] = []
        for cell in under_header:
            totals += [int(cell.label)] if cell.label.isdecimal() else []
            if len({a < b for a, b in pairwise(totals[:1] + totals[-2:]) if a != b}) > 1:
                blocks.append([])
                totals = totals[-1:]
            blocks[-1].append(cell)
    return blocks


def _infer_kinds(found: Collected) -> None:
    """Work out which of a chart's untitled sections holds pairs and which soft totals.

    The section with splits holds pairs. Of two others whose totals overlap, the shorter is soft.
    The cells in `found` are updated, unless the sections do not fit this pattern.
    """
    blocks = sorted(_unheaded_blocks(found.cells), key=len)
    pairs = [block for block in blocks if any(cell.splits for cell in block)]
    totals = [block for block in blocks if block not in pairs]
    if len(blocks) < 2 or len(blocks[0]) < 60 or len(pairs) > 1 or len(totals) > 2:
        return
    labels = [{cell.label for cell in block} for block in totals]
    has_soft = len(labels[0]) < len(labels[-1]) and labels[0] & labels[-1]
    for kind, named in (("pair", pairs), ("soft", totals[:1] if has_soft else [])):
        for block in named:
            found.notes.append(f"The block at {block[0].where} was read as {kind} hands.")
            renamed = {cell: cell._replace(kind=kind) for cell in block}
            found.cells = [renamed.get(cell, cell) for cell in found.cells]


def resolve_labels(found: Collected) -> None:
    """Tidy the chart cells in `found`, using what only a whole section of the chart can show.

    Sections of numbers, such as expected values, are dropped, and untitled sections are recognised
    as soft totals or pairs. Soft hands labelled by the card beside the ace (7 for A,7) and pairs
    labelled by their total (16 for 8,8) get standard labels.
    """
    fractions = {cell.block for cell in found.cells if (number_in(cell.text) or 0) % 1}
    value_blocks = fractions - {cell.block for cell in found.cells if code_in(cell.text)}
    found.cells = [cell for cell in found.cells if cell.block not in value_blocks]
    _infer_kinds(found)
    for kind, instead in _OTHER_LABELS.items():
        names = {  # The labels of this kind, without the kind's name.
            at: re.sub(rf"(?i){kind}s? ?", "", cell.label)
            for at, cell in enumerate(found.cells)
            if cell.kind == kind or kind in cell.label.lower()
        }
        numbers = {*filter(str.isdecimal, names.values())}
        if len(numbers) >= 6 and numbers <= instead.keys():
            for at, name in names.items():
                cell = found.cells[at]
                found.cells[at] = cell._replace(label=instead.get(name, cell.label))


def _mark(cell: Cell, letters: str | None) -> str:
    """Interpret a chart cell that says only whether to give up the hand: R for yes, N for no.

    Such cells are in a section for surrender, or for Spanish 21's surrender after doubling.
    `letters` is the cell's text parsed as action letters, such as "RH", or None if it names no
    action.

    Raises:
        ValueError: If the cell says neither. The message can follow "the cell holds X,".
    """
    text = cell.text.lower()
    if "R" in (letters or "") or text in ("y", "yes", "true", "rescue", "forfeit", "f"):
        return "R"
    if text in ("", "-", "false") or letters in ("N", "S") or (letters == "H" and cell.surrenders):
        return "N"
    if not cell.surrenders:
        raise ValueError("but a doubled hand can only stand or be given up. Use S or R")
    if letters:
        raise ValueError("under the heading Surrender. Head its block Hard, Soft or Pairs")
    raise ValueError("which is no action. Use Y or N")


def _code(cell: Cell, row: Row, letters: str | None) -> str:
    """Convert a user's cell to a standard chart code, such as `Dh` for "double, otherwise hit".

    A bare double or surrender gains the action to take where it is not allowed. A cell of a
    surrender section gives just R or N, for yes or no.

    Args:
        cell: The cell as it was written.
        row: The chart row that it is being read for.
        letters: The cell's text parsed as actions, such as "DH", or None if it is not one.

    Raises:
        ValueError: If the cell is not valid there. The message can follow "the cell holds X,".
    """
    text, sizes = cell.text.lower(), sizes_in(cell.label)[1]
    if row.kind == "doubled" or cell.surrenders:
        if sizes != ANY_SIZE:
            raise ValueError("but cannot depend on the number of cards here. Leave that out")
        mark = _mark(cell, letters)
        return mark if cell.surrenders else {"R": "Rs", "N": "S"}[mark]
    if row.kind == "pair":
        letters = {"true": "P", "false": "N"}.get(text, letters)
        if 2 not in sizes:
            raise ValueError("but a pair has two cards. Label the row by its total")
    if has_bonus_mark(text):
        raise ValueError(
            "whose mark makes the play depend on suits or on a possible 6-7-8. "
            "A chart here uses only the total and the number of cards: remove the mark"
        )
    if not letters:
        raise ValueError("which is no action. Use H, S, D, P, R, or two of them such as Dh")
    if row.kind != "pair" and {*letters} & {*"PN"}:
        raise ValueError(
            "but only a pair can be split. Label a pair like 8,8, or head its block Pairs"
        )
    letters, hit_from, _ = re.split(r"(\d?)$", letters, maxsplit=1)
    if letters[-1] in "DR" and "P" not in letters:  # What to do where it is not allowed.
        total = total_of(row) if row.kind == "pair" else row
        letters += "S" if total.value >= 17 + (total.kind == "soft") else "H"
    return letters.capitalize() + hit_from * (row.kind != "pair")


def _check_codes(cells: list[Cell], legend: dict[str, str], source: str) -> None:
    """Refuse a chart that is written largely in the user's own action codes, with no legend.

    The error suggests a meaning for each code: what basic strategy most often does in its cells.

    Args:
        cells: The chart's cells.
        legend: The action letters of the codes that the user has defined.
        source: How the error refers to the chart.
    """
    unknown = [cell for cell in cells if not (legend.get(cell.text.lower()) or code_in(cell.text))]
    codes = {cell.text for cell in unknown}
    if len(unknown) < max(len(cells) / 3, 30) or len(codes) > 12 or "" in codes:
        return
    basic, votes = solution_of(Rules()).chart, defaultdict[str, Counter[str]](Counter)
    for cell in unknown:
        votes[cell.text].update(basic.codes(row)[cell.upcard - 1] for row in cell.rows or ())
    likeliest = {code: max(count, key=count.__getitem__) for code, count in votes.items() if count}
    raise InputError(
        f"{source}: its cells hold the private codes {', '.join(sorted(codes))}, and there is no "
        "legend. Add lines such as K = hit, or declare the codes. By basic strategy they "
        f"would be: {Layout(actions=likeliest).flags}"
    )


_Answers = dict[tuple[Row, int], dict[range, str]]  # By row and upcard, then by numbers of cards.


def _answers(cells: list[Cell], legend: dict[str, str], found: Collected) -> _Answers:
    """Convert a user's cells to standard chart codes such as `Dh`, and index them by hand.

    Args:
        cells: The cells as they were written.
        legend: The action letters of the codes that the user has defined.
        found: Receives a fault for each cell that is not understood or contradicts another.

    Returns:
        The codes by (row, upcard), and then by the range of numbers of cards that they apply to.
        The code of a cell that is not understood is "?".
    """
    answers: _Answers = {}
    places: dict[tuple[Row, int, range], str] = {}
    splitting = {cell.where for cell in cells if cell.splits}
    has_bust_totals = any(cell.label == "23" for cell in cells)
    for cell in cells:
        rows, line_splits = cell.rows, cell.where in splitting
        if cell.label == "22" and (line_splits or has_bust_totals):
            rows = rows_in("2,2") if line_splits else ()
        if rows == rows_in("A,A") and cell.kind == "soft" and not line_splits:
            rows = rows_in("soft 12")
        if rows is None or (not rows and line_splits and not cell.surrenders):
            label = quoted(cell.label)
            found.fault(f"{cell.where}: the row label {label} is not understood. {_USE_LABELS}")
        for row in rows or ():
            name, upcard = f"{cell.where}: {row} against {{}}", card_name(cell.upcard)
            try:
                code = _code(cell, row, legend.get(cell.text.lower()) or code_in(cell.text))
            except ValueError as problem:
                code, holds = "?", f"holds {short_repr(cell.text)}, {problem}"
                found.fault(f"{name} {holds if cell.text else 'is empty. Fill it in'}.", upcard)
            sizes = ANY_SIZE if row.kind == "pair" else sizes_in(cell.label)[1]
            place = places.setdefault((row, cell.upcard, sizes), cell.where.split(", ")[-1])
            earlier = answers.setdefault((row, cell.upcard), {}).setdefault(sizes, code)
            if earlier != code and "?" not in (earlier, code):
                both = f"{code} here and {earlier} at {place}"
                found.fault(f"{name} has two answers: {both}. Keep one.", upcard)
    return answers


def _omitted_code(row: Row, given: set[Row], hit_below: int) -> str | None:
    """Return H or S for a row that a chart leaves out as obvious, or None if it is not obvious.

    Hard totals below the chart's lowest are hit. Totals above its highest stand, if it reaches hard
    16 or soft 18.

    Args:
        row: The row that is left out.
        given: The rows that the chart has.
        hit_below: Low totals are filled in only if the chart starts at this hard total or lower.
    """
    totals = [other.value for other in given if other.kind == row.kind] or [0]
    if row.kind == "hard" and row.value < min(totals) <= hit_below:
        return "H"
    stands_from = {"hard": 16, "soft": 18}.get(row.kind)
    return "S" if stands_from and row.value > max(totals) >= stands_from else None


def _check_plays_in_words(found: Collected, play: str, remedy: str) -> None:
    """Report as errors any notes beside a chart that give a rule like `Surrender 16 against 10`.

    Only a chart's cells are played, so such a rule would silently be ignored. The caller runs this
    check when no cell of the chart has the action in question.

    Args:
        found: Holds the text around the chart, and receives the faults.
        play: A regular expression for the action's name.
        remedy: What the message tells the user to do.
    """
    for where, cells in found.remarks:
        line = " ".join(filter(None, cells))
        if re.match(rf"(?i)(?!#).*?({play})\D{{1,12}}\d.{{0,20}}\b(vs?|against)\b", line):
            found.fault(
                f"{where}: {short_repr(line)} is a play that the chart lacks. "
                f"{remedy}, or put # before the note."
            )


def assemble_chart(found: Collected, layout: Layout, source: str) -> Chart:
    """Build a `Chart` from the cells collected from a user's file, filling in obvious omitted rows.

    Args:
        found: The cells, and the text around them, which may hold a legend. It receives notes.
        layout: The user's declared action codes and first total, if any.
        source: How error messages refer to the chart.

    Raises:
        InputError: Listing every cell that is missing, contradictory or not understood.
    """
    legend = found.legend({cell.text.lower() for cell in found.cells}, layout)
    _check_codes(found.cells, legend, source)
    answers = _answers([cell for cell in found.cells if not cell.surrenders], legend, found)
    surrenders = _answers([cell for cell in found.cells if cell.surrenders], legend, found)
    surrendered = {cell for cell, codes in surrenders.items() if "R" in codes.values()}
    given, upcards = {row for row, _ in answers}, {upcard for _, upcard in answers}
    letters = set("".join(code for codes in answers.values() for code in codes.values()).upper())
    if not surrendered and "R" not in letters:
        _check_plays_in_words(found, "surrender", "Write R in those cells")
    if not any(row.kind == "doubled" for row in given):
        _check_plays_in_words(found, "rescue|forfeit", "Give it a block headed Rescue")
    # A chart that doubles cannot leave out 9 to 11. A textbook's, which does not, starts at 12.
    hit_below = layout.first_total or (9 if "D" in letters else 12)
    if (lowest := min((row.value for row in given if row.kind == "hard"), default=0)) > 9:
        found.notes.append(f"Hard totals below {lowest} are hit.")

    def code_at(row: Row, upcard: int, cards: int) -> str:
        codes = answers.get((row, upcard), {})
        if fitting := [sizes for sizes in codes if cards in sizes]:
            code = codes[min(fitting, key=len)]
        elif row not in given or row.kind == "doubled":
            code = _omitted_code(row, given, hit_below) or ("N" if row.kind == "pair" else "S")
        elif upcard in upcards:
            hand = f"{row} with {min({*ANY_SIZE}.difference(*codes))} cards" if codes else row
            found.fault(f"{source}: {hand} against {{}} is missing.", card_name(upcard))
            return "?"
        else:
            found.fault(f"{source}: there is no column for upcard {card_name(upcard)}.")
            return "?"
        if code[-1].isdecimal():  # As in S4.
            code = "H" if cards >= int(code[-1]) else code[:-1]
        return "R" + code.lower().replace("r", "") if (row, upcard) in surrendered else code

    if not (has_pairs := any(row.kind == "pair" for row in given)):
        found.notes.append("It has no rows for pairs, so it never splits.")
    cells: dict[Row, tuple[str, ...]] = {}
    for row in ROWS:
        optional = row in OPTIONAL_ROWS or (row.kind == "pair" and not has_pairs)
        gives_up = row.kind == "pair" and any(row == other for other, _ in surrendered)
        if row in given or _omitted_code(row, given, hit_below) or (optional and gives_up):
            above = None  # A further row starts at each number of cards that changes the play.
            for cards in ANY_SIZE:
                codes = tuple(code_at(row, upcard, cards) for upcard in range(1, 11))
                if codes != above:
                    cells[row._replace(cards=cards if above else 0)] = codes
                above = codes
        elif not optional and row.kind != "doubled":
            found.fault(f"{source}: the row for {row} is missing. Add it.")
    found.raise_faults(NotAStrategy if len(found.cells) < _FEWEST_CELLS else InputError)
    return tidy_chart(cells)
