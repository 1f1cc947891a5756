"""Reading a strategy chart: find its cells in a grid, then assemble them into a `Chart`.

A run of upcards is a header. Each row under it has a label and one action for each upcard, and
headings say whether a bare number is a hard total, a soft total or a pair. All other text is kept
as notes, which may hold a legend. `columns.py` finds the cells of charts that have a row per cell.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.exact.solution import solution_of
from holecard.game.hands import card_name
from holecard.game.rules import Rules
from holecard.readers.containers import NotAStrategy
from holecard.readers.grid import Grid, quoted
from holecard.readers.labels import (
    ANY_SIZE,
    SURRENDER_LABEL,
    as_sizes,
    code_in,
    definitions,
    flag_in,
    hand_in,
    has_bonus_mark,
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
_SHIFTS = (0, 1, 2, 3, -1, -2)  # An unquoted A,7, or a header with no corner, moves a row along.
_SPARSE_KINDS = ("surrender", "doubled")  # Such a block may show only the upcards that matter.
_CARDS_HEADING = r"(?i)((number|num|no\.?|n|#)[ _]?(of[ _])?)?cards"
_OTHER_LABELS = {  # Some charts label soft hands by the card beside the ace, and pairs by total.
    "soft": {str(card): f"A,{card}" for card in range(1, 11)} | {"A": "A,A", "T": "A,T"},
    "pair": {str(2 * card): f"{card},{card}" for card in range(1, 12)},
}
_MAX_FAULTS_SHOWN = 100


class Cell(NamedTuple):
    """One cell of a chart, as it is written."""

    where: str
    label: str
    kind: str | None  # What a heading says that the label is.
    upcard: int
    text: str
    block: str  # Identifies the header that the cell is under.

    @property
    def surrenders(self) -> bool:
        """Whether the cell only adds surrender to another cell."""
        return self.kind == "surrender" or bool(re.search(SURRENDER_LABEL, self.label))

    @property
    def rows(self) -> tuple[Row, ...] | None:
        """The rows that the label covers, or None if it is not understood."""
        return hand_in(self.label, None if self.surrenders else self.kind)


@dataclass
class Findings:
    """Everything that has been found while reading one strategy.

    Attributes:
        cells: The cells of a chart.
        remarks: The place and cells of each line outside the table. They may hold a legend.
        notes: Sentences for the user about what was inferred.
        faults: Each problem, with the upcards that have it. `{}` in a problem stands for them.
    """

    cells: list[Cell] = field(default_factory=list)
    remarks: list[tuple[str, list[str]]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    faults: dict[str, list[str]] = field(default_factory=dict)

    def fault(self, problem: str, upcard: int = 0) -> None:
        """Record a problem. Cells of one row that have the same problem share a line."""
        self.faults.setdefault(problem, []).append(card_name(upcard) if upcard else "")

    def raise_faults(self) -> None:
        """Raise an `InputError` that lists every fault, if there is any."""
        lines = [
            problem.replace("against {}", f"against {', '.join(dict.fromkeys(upcards))}")
            for problem, upcards in self.faults.items()
        ]
        if len(lines) > _MAX_FAULTS_SHOWN:
            lines[_MAX_FAULTS_SHOWN:] = [f"... and {len(lines) - _MAX_FAULTS_SHOWN:,} more."]
        if lines:
            is_fragment = 0 < len(self.cells) < 50  # Such as a list of index plays.
            raise (NotAStrategy if is_fragment else InputError)("\n".join(lines))

    def legend(self, used: set[str], layout: Layout) -> dict[str, str]:
        """Return the letters of each code in use that the layout or the file itself defines.

        Args:
            used: The codes in the table, in lower case.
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
    """The columns under one header of upcards."""

    left: int  # Labels and headings may stand from this column on.
    columns: list[int]
    upcards: list[int]
    cards: int | None = None  # The column that may hold a number of cards.
    where: str = ""
    right: int | None = None  # Where the next block starts.


def is_comment(row: list[str]) -> bool:
    """Whether a row starts with `#` and some text."""
    return bool(re.match(r"#+ ?[^\s,]", row[0] if len(row[0]) > 1 else " ".join(row[:2])))


def _headers(row: list[str], fewest: int = 7) -> list[_Block]:
    """Find the runs of at least `fewest` upcards in a row."""
    if sum(bool(rows_in(text)) and not upcard_in(text) for text in row) > 2:
        return []  # These are the hands of a transposed chart.
    runs: list[list[int]] = [[]]
    for column, text in enumerate(row):
        if upcard_in(text) and text not in (row[earlier] for earlier in runs[-1]):
            runs[-1].append(column)
        elif text:
            runs.append([column] if upcard_in(text) else [])
    blocks, left = [], 0
    for run in (run for run in runs if len(run) >= fewest):
        cards = (at for at in range(left, run[0]) if re.fullmatch(_CARDS_HEADING, row[at]))
        upcards = [upcard_in(row[column]) or 0 for column in run]
        blocks.append(_Block(left, run, upcards, next(cards, None)))
        left = run[-1] + 1
    return [block._replace(right=after.left) for block, after in pairwise(blocks)] + blocks[-1:]


def has_upcard_header(grid: Grid, kind: str | None = None) -> bool:
    """Whether some row is a header of upcards. A sheet of surrenders may show only a few."""
    is_sparse = kind in _SPARSE_KINDS and any(_narrow_headers(row) for row in grid.rows[:3])
    return is_sparse or any(map(_headers, grid.rows))


def _narrow_headers(row: list[str]) -> list[_Block]:
    has_actions = any(code_in(text) and not kind_in(text) for text in row)
    return [] if has_actions else [block for block in _headers(row, 2) if len({*block.upcards}) > 1]


def is_transposed(grid: Grid) -> bool:
    """Whether the grid is a chart with hands across and upcards down."""
    hands_across = any(len({*map(rows_in, row)}) > _FULL_ROW for row in grid.rows[:100])
    return hands_across and len(grid.rows) < 100 and has_upcard_header(grid.sideways())


def _headings(row: list[str]) -> dict[int, str]:
    """Return kinds by column. `Split` and `Surrender` are headings only alone or leading a row."""
    alone = len({*row} - {""}) == 1
    in_legend = 1 < sum(bool(code_in(text)) for text in row) < _FULL_ROW and any(definitions(row))
    return {
        column: kind
        for column, text in enumerate(row)
        if (kind := kind_in(text))
        and (not code_in(text) or alone or not (any(row[:column]) or in_legend))
    }


def _label(cells: list[str]) -> str | None:
    """Join the cells before the actions into a label, dropping words such as `Your hand`."""
    cells = [cell for cell in cells if cell]
    while cells:
        label = " ".join(cells)
        if hand_in(label) is not None:
            return label
        is_row_number = len(cells) > 1 and kind_in(cells[1])
        if len(cells[0]) < 4 and not is_row_number:
            break
        cells = cells[1:]
    return None


def _check_remark(grid: Grid, cells: list[str], name: str, actions: int, sparse: bool) -> str:
    """Return the problem with a line that has no label, if it looks like a row of the chart."""
    words = re.findall(r"[^\s,;|]+", " ".join(cells))
    if actions >= (1 if sparse or re.search(r"\d", name) else _FULL_ROW):
        problem = (
            f"the row label {quoted(name)} is not understood" if name else "a row has no label"
        )
        return f"{problem}. Use labels such as 16, 13-16, A7 or 88."
    crowded = sum(bool(code_in(word)) for word in words) >= max(_FULL_ROW, 0.7 * len(words))
    if crowded and not all(map(kind_in, words)):
        line = short_repr(grid.text(cells))
        return f"{line} does not line up with the header. Separate its cells as in the other rows."
    return ""


def _read_row(grid: Grid, index: int, block: _Block, kind: str | None, found: Findings) -> None:
    """Add one line under a header to the findings, as cells, as a remark or as a fault."""
    where, row = grid.where(index), [*grid.rows[index], *[""] * 6]
    first, last = block.columns[0], block.columns[-1]
    if block.cards is not None:  # The column counts cards only if another one holds the total.
        others = [*row[block.left : block.cards], *row[block.cards + 1 : first]]
        if re.search(r"\d", "".join(others)):
            row[block.left : first] = [*others, as_sizes(row[block.cards])]

    def texts_at(shift: int) -> list[str]:
        return [row[column + shift] for column in block.columns]

    def label_at(shift: int) -> str | None:
        return _label(row[block.left : max(first + shift, 0)])

    fitting = (shift for shift in _SHIFTS if all(map(code_in, texts_at(shift))) and label_at(shift))
    shift = next(fitting, int(first == 0))
    overlong = grid.lengths[index] > last + shift + 1
    if (
        overlong
        and row[first + shift]
        and re.fullmatch(r".+ (\d+|[AT])", label_at(shift + 1) or "")
    ):
        shift += not code_in(row[first + shift])  # An unquoted 8,8 before cells that may be empty.
    label, texts, beside = label_at(shift), texts_at(shift), row[last + shift + 1 :]
    actions = sum(bool(code_in(text)) and not kind_in(text) for text in texts)
    cells, name = row[block.left : block.right], grid.text(row[block.left : first + shift])
    if sum(map(bool, texts)) < _FULL_ROW and any(definitions(cells)):
        found.remarks.append((where, cells))
        return
    is_rule = name.upper() in ("H17", "S17") and not actions
    if not label or is_rule or not (any(texts) or label == name):
        found.remarks.append((where, cells))
        if problem := _check_remark(grid, cells, name, actions, kind in _SPARSE_KINDS):
            found.fault(f"{where}: {problem}")
        return
    if code_in(beside[0]) and not beside[1]:
        found.fault(f"{where}: row {label} has more actions than the header has upcards.")
    if grid.separator == " " and not all(texts):
        found.fault(f"{where}: row {label} lacks a cell. Write - or N where there is nothing.")
    for upcard, text in zip(block.upcards, texts, strict=True):
        found.cells.append(Cell(where, label, kind, upcard, text, block.where))
    if block.right is None:
        found.remarks.append((where, beside))


def _spell_out_flags(row: list[str], block: _Block, headings: dict[int, tuple[int, str]]) -> None:
    """Replace true and false under a heading such as `usable_ace` by the kind that they mean."""
    labels = range(block.left, block.columns[0])
    for column in labels if sum(bool(row[column]) for column in labels) > 1 else ():
        flag, (_, kind) = flag_in(row[column]), headings.get(column, (0, ""))
        if flag is not None and kind in ("hard", "soft"):
            row[column] = "soft" if flag == (kind == "soft") else "hard"


def find_cells(grid: Grid, named_kind: str | None, implied: list[str], found: Findings) -> None:
    """Add the cells of every block in a grid to the findings.

    Args:
        grid: A grid with upcards across.
        named_kind: The kind of hand that the name of the sheet or file announces.
        implied: The header, if the grid has none of its own.
        found: What has been found so far.
    """
    blocks = _headers(implied)
    headings: dict[int, tuple[int, str]] = {}  # The latest row and kind in each column.

    def kind_of(block: _Block) -> str | None:
        above = (headings.get(column) for column in range(block.left, block.columns[-1] + 1))
        return max(filter(None, above), default=(0, named_kind))[1]

    for index, row in enumerate(grid.rows):
        where, header = grid.where(index), _headers(row)
        if not header and (not any(row) or is_comment(row)):
            if kind := kind_in(grid.text(row)):  # A Markdown heading.
                headings[0] = index, kind
            found.remarks.append((where, row))
            continue
        headings |= {column: (index, kind) for column, kind in _headings(row).items()}
        header = header or [b for b in _narrow_headers(row) if kind_of(b) in _SPARSE_KINDS]
        if header:
            blocks = [block._replace(where=f"{where}, {block.left}") for block in header]
            found.remarks.append((where, row[blocks[-1].columns[-1] + 1 :]))
        elif not blocks:
            found.remarks.append((where, row))
        for block in () if header else blocks:
            _spell_out_flags(row, block, headings)
            _read_row(grid, index, block, kind_of(block), found)


def implied_header(grid: Grid, grids: list[Grid], layout: Layout, found: Findings) -> list[str]:
    """Return the header of a grid that has none, if its rows end in ten actions.

    Hard 13 and 14 stand against 2 to 6 and hit otherwise, so their rows, in any of the chart's
    `grids`, show where the ace's column is.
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
    found.notes.append(
        f"With no header, the columns were read as {['A to 10', '2 to A'][first - 1]}."
    )
    upcards = dict(zip(columns, map(str, range(first, first + 10)), strict=True))
    return [upcards.get(column, "") for column in range(len(full[0]))]


def _infer_kinds(cells: list[Cell], notes: list[str]) -> list[Cell]:
    """Tell blocks without headings apart: pairs have splits, and soft totals are the fewer."""
    runs: list[list[Cell]] = []
    labels: list[int] = []
    for cell in cells:
        if cell.kind or not re.fullmatch(r"1?\d|2[01]|[AT]", cell.label):
            continue
        label = int(cell.label) if cell.label.isdecimal() else labels[-1] if labels else 0
        turns = len(labels) > 1 and (label - labels[-1]) * (labels[1] - labels[0]) < 0
        if not runs or turns or cell.block != runs[-1][0].block:
            runs.append([])
            labels = []
        runs[-1].append(cell)
        if cell.label.isdecimal() and label not in labels:
            labels.append(label)
    pairs = [run for run in runs if any("P" in (code_in(cell.text) or "") for cell in run)]
    totals = sorted((run for run in runs if run not in pairs), key=len)
    if not 1 < len(runs) < 4 or min(map(len, runs)) < 60 or len(pairs) > 1 or len(totals) > 2:
        return cells
    kinds = {cell: "pair" for run in pairs for cell in run}
    if len(totals) == 2 and len(totals[0]) < len(totals[1]):
        repeated = {cell.label for cell in totals[0]} & {cell.label for cell in totals[1]}
        kinds |= dict.fromkeys(totals[0] if repeated else (), "soft")
    for kind, cell in {kind: cell for cell, kind in reversed(kinds.items())}.items():
        notes.append(f"The block at {cell.where} has no heading, and was read as {kind} hands.")
    return [cell._replace(kind=kinds.get(cell, cell.kind)) for cell in cells]


def resolve_labels(found: Findings) -> None:
    """Drop blocks of values, and rewrite labels that only make sense with the rest of a block."""
    fractions = {cell.block for cell in found.cells if (number_in(cell.text) or 0) % 1}
    workings = fractions - {cell.block for cell in found.cells if code_in(cell.text)}
    cells = _infer_kinds([cell for cell in found.cells if cell.block not in workings], found.notes)
    for kind, instead in _OTHER_LABELS.items():
        names = {cell.label: re.sub(rf"(?i){kind}s? ?", "", cell.label) for cell in cells}
        ours = [cell.kind == kind or names[cell.label] != cell.label for cell in cells]
        numbers = {names[cell.label] for cell, is_ours in zip(cells, ours, strict=True) if is_ours}
        numbers = set(filter(str.isdecimal, numbers))
        if len(numbers) >= 6 and numbers <= instead.keys():
            cells = [
                cell._replace(label=instead.get(names[cell.label], cell.label)) if is_ours else cell
                for cell, is_ours in zip(cells, ours, strict=True)
            ]
    found.cells = cells


def _code(cell: Cell, row: Row, letters: str | None) -> str:
    """Return a cell's code, such as `Dh`, or raise a ValueError that says what is wrong with it."""
    text, sizes = cell.text.lower(), sizes_in(cell.label)[1]
    holds = f"holds {short_repr(cell.text)}"
    is_yes, is_blank = text in ("y", "yes", "true"), text in ("", "-", "false")
    if sizes != ANY_SIZE and (row.kind == "doubled" or cell.surrenders):
        raise ValueError("cannot go by the number of cards here. Leave that out")
    if row.kind == "pair" and 2 not in sizes:
        raise ValueError("is a pair, which has two cards. Label the row by its total")
    if row.kind == "doubled":
        if letters in ("R", "RS") or is_yes or text in ("rescue", "forfeit", "f"):
            return "Rs"
        if letters in ("S", "N") or is_blank:
            return "S"
        raise ValueError(f"{holds}, but a doubled hand can only stand or be given up. Use S or R")
    if cell.surrenders and (is_yes or is_blank):
        return "R" if is_yes else "N"
    if row.kind == "pair" and text in ("true", "false"):
        return "P" if is_yes else "N"
    if has_bonus_mark(text):
        raise ValueError(
            f"{holds}, whose mark makes the play depend on suits or on a possible 6-7-8. "
            "A chart here goes by the total and the number of cards: remove the mark"
        )
    if not letters:
        problem = f"{holds}, which is no action" if text else "is empty"
        raise ValueError(f"{problem}. Use H, S, D, P, R, or two of them such as Dh")
    if cell.surrenders:
        if "R" in letters or letters in ("N", "H", "S"):
            return "R" if "R" in letters else "N"
        raise ValueError(
            f"{holds}, under the heading Surrender. Head its block Hard, Soft or Pairs"
        )
    if row.kind != "pair" and set(letters) & set("PN"):
        raise ValueError(
            f"{holds}, but only a pair can be split. Label a pair like 8,8, or head its block Pairs"
        )
    letters, hit_from, _ = re.split(r"(\d?)$", letters, maxsplit=1)
    if letters[-1] in "DR" and "P" not in letters:
        total = total_of(row) if row.kind == "pair" else row
        letters += "S" if total.value >= 17 + (total.kind == "soft") else "H"
    return letters.capitalize() + hit_from * (row.kind != "pair")


def _check_codes(cells: list[Cell], legend: dict[str, str], source: str) -> None:
    """Refuse a chart that is written in private codes, and suggest what basic strategy implies."""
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


def _answers(cells: list[Cell], legend: dict[str, str], found: Findings) -> _Answers:
    answers: _Answers = defaultdict(dict)
    places: dict[tuple[Row, int, range], str] = {}
    splitting = {cell.where for cell in cells if "P" in (code_in(cell.text) or "")}
    totals = {cell.label for cell in cells}
    for cell in cells:
        rows = cell.rows
        if cell.label == "22" and cell.where in splitting:
            rows = rows or rows_in("22")
        if rows == (Row("pair", 1),) and cell.kind == "soft" and cell.where not in splitting:
            rows = (Row("soft", 12),)
        is_bust = cell.label == "22" and "23" in totals
        if rows is None or (not rows and cell.where in splitting and not cell.surrenders):
            found.fault(
                f"{cell.where}: the row label {quoted(cell.label)} is not understood. "
                "Use labels such as 16, 13-16, A7 or 88."
            )
        for row in () if is_bust and cell.where not in splitting else rows or ():
            name = f"{cell.where}: {row} against {{}}"
            try:
                code = _code(cell, row, legend.get(cell.text.lower()) or code_in(cell.text))
            except ValueError as problem:
                found.fault(f"{name} {problem}.", cell.upcard)
                answers[row, cell.upcard].setdefault(ANY_SIZE, "?")
                continue
            sizes = ANY_SIZE if row.kind == "pair" else sizes_in(cell.label)[1]
            place = places.setdefault((row, cell.upcard, sizes), cell.where.split(", ")[-1])
            if (earlier := answers[row, cell.upcard].setdefault(sizes, code)) not in (code, "?"):
                problem_text = f"has two answers: {code} here and {earlier} at {place}. Keep one."
                found.fault(f"{name} {problem_text}", cell.upcard)
    return dict(answers)


def _omitted_code(row: Row, given: set[Row], hit_below: int) -> str | None:
    """Return what a row that the chart leaves out must mean, or None if that is not obvious."""
    totals = [other.value for other in given if other.kind == row.kind] or [0]
    if row.kind == "hard" and row.value < min(totals) <= hit_below:
        return "H"
    stands_from = {"hard": 16, "soft": 18}.get(row.kind)
    return "S" if stands_from and row.value > max(totals) >= stands_from else None


def _check_plays_in_words(found: Findings, play: str, remedy: str) -> None:
    """Some charts give their surrenders or rescues in words below the grid."""
    for where, cells in found.remarks:
        line = " ".join(filter(None, cells))
        in_words = re.search(rf"(?i)({play})\D{{1,12}}\d.{{0,20}}\b(vs?|against)\b", line)
        if in_words and not line.startswith("#"):
            found.fault(
                f"{where}: {short_repr(line)} is a play that the chart lacks. "
                f"{remedy}, or put # before the note."
            )


def assemble_chart(found: Findings, layout: Layout, source: str) -> Chart:
    """Build the chart from the cells that were found.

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
        fitting = sorted((sizes for sizes in codes if cards in sizes), key=len)
        if fitting:
            code = codes[fitting[0]]
        elif row not in given or row.kind == "doubled":
            default = "N" if row.kind == "pair" else "S"
            code = _omitted_code(row, given, hit_below) or default
        else:
            fewest = min({*ANY_SIZE}.difference(*codes))
            hand = f"{row} with {fewest} cards" if codes else row
            if upcard in upcards:
                found.fault(f"{source}: {hand} against {{}} is missing.", upcard)
            else:
                found.fault(f"{source}: there is no column for upcard {card_name(upcard)}.")
            return "?"
        if code[-1].isdecimal():
            code = "H" if cards >= int(code[-1]) else code[:-1]
        return "R" + code.lower().replace("r", "") if (row, upcard) in surrendered else code

    def rows_by_cards(row: Row) -> Iterator[tuple[Row, tuple[str, ...]]]:
        """Yield the row, and a further one for each number of cards at which it changes."""
        above = None
        for cards in ANY_SIZE:
            codes = tuple(code_at(row, upcard, cards) for upcard in range(1, 11))
            if codes != above:
                yield row._replace(cards=cards if above else 0), codes
            above = codes

    cells: dict[Row, tuple[str, ...]] = {}
    if not (has_pairs := any(row.kind == "pair" for row in given)):
        found.notes.append("It has no rows for pairs, so it never splits.")
    for row in ROWS:
        optional = row in OPTIONAL_ROWS or (row.kind == "pair" and not has_pairs)
        gives_up = row.kind == "pair" and any(row == other for other, _ in surrendered)
        if row in given or _omitted_code(row, given, hit_below) or (optional and gives_up):
            cells.update(rows_by_cards(row))
        elif not optional and row.kind != "doubled":
            found.fault(f"{source}: the row for {row} is missing. Add it.")
    found.raise_faults()
    return tidy_chart(cells)
