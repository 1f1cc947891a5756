"""Parsing that is shared by the readers of a counter's index plays and bet ramps (bets by count).

People write a count in many ways: `3`, `+3`, `3+`, `TC ≥ 3`, `three or more`, `2 to 3`. A grammar
of regular expressions rewrites the words as symbols such as `>=`, and a phrase is understood only
if nothing but symbols and numbers is left.

`TableFormat.records` walks down a grid of cells and yields each row that holds data, with what each
of its columns means. Titles and notes are passed over, but data never is: a line of data outside
any table is yielded whole, to be read as a sentence or refused.
"""

import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from holecard._util.errors import InputError, short_repr
from holecard.game.count import HIGHEST, LOWEST
from holecard.readers.containers import grid_of_values, read_data
from holecard.readers.grid import Faults, Grid, quoted, read_grids
from holecard.readers.workbooks import MAX_TEXT

_log = logging.getLogger(__name__)

COUNT_HEADING = r"count|\b[tr]c\b|^true$|threshold|trigger|^when$|^from$|^at$"
UNUSED_HEADING = (
    r"^(no|nr|num(ber)?|#|id|rank|order|priority|step|level)$"  # The number of the row.
    r"|%|\b(gain|worth|ev|edge|adv(antage)?|freq\w*|prob\w*|cost|percent\w*|win|sd|risk|source)\b"
)

_BLANKS = ("-", "--", "*", ".", "n/a")
_PROSE = r"(?:[a-z]+ ){7}"  # Too many words for a heading.
_REMARK = (  # The start of a line that is never data.
    r"(?i)#(?!\d+\W)|//"  # A comment, but not `#1`.
    r"|\W*(?:source|credit|example|e\.g|for example|tip)s?\b|\W*note\D*$"
)
_SIGNED_NUMBER = r"(?<![^\s,;])(?:[-+]\d+|\d+\+)(?![\w%]|\.\d+%)"  # +3 or 3+, but no percentage.
_NUMBER_AS_FIELD = r"(?:^|[,;|:=])\W*\d[^a-zA-Z,;|:=]*(?:$|[,;|:=])"  # Alone between separators.
_LOOSE_NUMBER = f"{_SIGNED_NUMBER}|{_NUMBER_AS_FIELD}"
_TWO_CARDS = r"(?i)(?:^| )(a|(10|[2-9t])(?=,\2)),(10|[2-9at])\b"  # A,7 or 8,8
_DATA_KEY = (  # A key in JSON that names a count, a hand or a play, and not a part of the file.
    r"(?i)ins(?!t)|[at]{1,2}$|.*[\W_\dat]vs?[\W_\dat]"  # insurance, TT, 16_vs_10
    r"|\W*(?:tc|hard|soft|pair|a|t(?=,t)|[lg][te]|under|below|over|above|minus|plus|neg)?"
    r"[\W_]*(?:\d+|t$)(?!\d|[\W_]?deck)"  # <= 1, soft 19
)
_MAX_CELLS = 20_000
_NO_LIMIT = (99, 100, 999, 1000, 9999)  # Programs write these, or their negatives, for no limit.

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBER_WORDS = {rf"\b{word}\b": str(number) for number, word in enumerate(_WORDS.split())}
NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)"
_SIDE = "[<>]=?"
_RANGE = re.compile(  # 2 to 3, 2 or 3, >=2 <4
    rf"({_SIDE}|)({NUMBER}) (?:to |or |(?=[<>]))({_SIDE}|)({NUMBER})"
)
_MORE = "(?:more|higher|greater|above|over|up(?:wards?)?|better|beyond|exceeds)"
_LESS = "(?:less|lower|fewer|below|under|down|worse)"
_COUNT_NAME = r"(?:(?:true|running) )?counts?|\b[tr]c(?![a-z])"
COUNT_GRAMMAR = {  # Patterns and their replacements, in the order in which they apply.
    # Signs and numbers.
    r"\d ?[<>]=?(?= ;|$)|^\(\d+\)$": "?",  # 3> may be either side, and (3) may be negative.
    r"≥|⩾|=>|\bgt?e\b": ">=",
    r"≤|⩽|=<|\blt?e\b": "<=",
    r"\bgt\b": ">",
    r"\blt\b": "<",
    r"_": " ",
    **NUMBER_WORDS,
    r"(?<!\w)(?:minus ?|negative |(?<!\d )- )(?=\d)": "-",
    r"(?<![\d\w])(?:plus ?|positive |\+ )(?=\d)": "+",
    r"∞|\binf(?:inity)?\b": "99",
    r" ?1[⁄/]2\b|(?<=\d)(?<!4),50?\b": ".5",  # noqa: RUF001 - Unicode splits ½ at this slash.
    r"(?<=\d),0+\b": "",
    # Words that stand for both a side and a number.
    r"\b0 ?(?:or|and|/|,) ?(?:any )?negatives?|negatives? ?(?:or|and|/|,|to) ?0": "<=0",
    r"\b0 ?(?:or|and|/|,) ?(?:any )?positives?|non-?negative": ">=0",
    r"negatives? (?:to|through)": "<=",
    r"\bnegatives?\b": "<0",
    r"\bpositives?\b": ">0",
    r"\bnever\b": f">{HIGHEST}",
    r"\balways\b|^(?:at )?(?:any|all|every)(?: true)?(?: counts?| tc)?$": f">={LOWEST}",
    # The count's own name, which is dropped once `2 <= TC` has been turned round.
    rf"({NUMBER}) ?<(=?) ?(?:{_COUNT_NAME})": r">\2\1 ",
    rf"({NUMBER}) ?>(=?) ?(?:{_COUNT_NAME})": r"<\2\1 ",
    rf"{_COUNT_NAME}|\b(?:the )?index\b|\b(?:true|running|a|any|all|the|of|is|only|hi-?lo)\b": " ",
    r"(?<![<>])=+|[():@*~]| +": " ",
    # Sides, the longer phrases first.
    rf"{_MORE} than or equal(?: to)?|equals? (?:to )?or {_MORE}(?: than)?|at least|\bfrom\b": ">=",
    rf"{_LESS} than or equal(?: to)?|equals? (?:to )?or {_LESS}(?: than)?|at most|up to": "<=",
    rf"({NUMBER}) *(?:(?:or|and|&) {_MORE}\b|\+(?! ?\d)|plus)": r">=\1",
    rf"({NUMBER})(?: *(?:or|and|&) {_LESS}\b|-(?! ?[-+<\d]))": r"<=\1",
    rf"(?:or|and|&) {_MORE}\b": ">=",
    rf"(?:or|and|&) {_LESS}\b": "<=",
    rf"\b{_MORE}(?: than)?\b": ">",
    rf"\b{_LESS}(?: than)?\b": "<",
    # Ranges, and the remaining filler.
    r"between(.+)\band\b": r"\1 to ",
    r"(?<=\d)(?: *(?:\.\.+|\bthr(?:u|ough)\b|to)|-| - ) *(?=[-+<\d])": " to ",
    r"(?<=\d) *(?:\bor\b|\band\b|&|/|, ) *(?=[-+\d])": " or ",
    r"\b(?:at|if|when|whenever|once|on|with|for|reaches|exactly|equals?|and|but)\b": " ",
    r"[&,;]|\.(?!\d)": " ",
    r"(?<=[<>=]) +(?=[-+.\d])": "",
}
_HEADING_SIDES = {r"\bmin\b": ">=", r"\bmax\b|(?<!equal )\bto$": "<=", r"double down|up ?card": ""}


def rewrite(text: str, grammar: Mapping[str, str]) -> str:
    """Apply a series of regex substitutions to `text`, and collapse its runs of whitespace.

    Args:
        text: The text to rewrite.
        grammar: {pattern: replacement}, in the order in which they are to be applied.
    """
    for pattern, replacement in grammar.items():
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


def count_condition(text: str) -> str | None:
    """Rewrite a phrase about the count in symbols, so that `TC 3 or more` becomes `>=3`.

    Returns:
        A number, a comparison, both, a range such as `2 to 3`, or an empty string if the phrase has
        only filler words. None if any word is not understood.
    """
    condition = rewrite(text.lower(), COUNT_GRAMMAR)
    return condition if re.fullmatch(rf"(?:(?>{NUMBER})|[<>]=?|to|or| )*", condition) else None


@lru_cache(maxsize=256)
def side_in(text: str) -> str:
    """Return the comparison with the count that a heading or a note expresses: `>=` for `at least`.

    The result is `<`, `<=`, `>` or `>=`, whichever the text expresses first, or "" if it has none.
    """
    return "".join(re.findall(_SIDE, rewrite(text, _HEADING_SIDES | COUNT_GRAMMAR))[:1])


def _bounds(condition: str, usual_side: str) -> list[tuple[float, str]]:
    """Split a condition on the count into its limits: `2 to 3` gives [(2, ">="), (3, "<=")].

    Args:
        condition: A condition in symbols, such as `3`, `<0` or `2 to 3`.
        usual_side: The comparison that a lone number implies. If it is empty, `>=` is used.

    Returns:
        One or two pairs of a number and a comparison, or an empty list if the condition is unclear.
    """
    numbers, sides = {*map(float, re.findall(NUMBER, condition))}, {*re.findall(_SIDE, condition)}
    if len(numbers) == 1 and len(sides) < 2:
        return [(numbers.pop(), max(sides, default=usual_side or ">="))]
    if not (ends := _RANGE.fullmatch(condition)):
        return []
    (low, above), (high, below) = sorted([(float(ends[2]), ends[1]), (float(ends[4]), ends[3])])
    if "<" in above or ">" in below or ("or" in condition and high != low + 1):
        return []
    return [(low, above or ">="), (high, below or "<=")]


def parse_counts(text: str, usual_side: str = "") -> tuple[int, int]:
    """Return the lowest and the highest whole count that a phrase such as `2 to 3` covers.

    A player's count is a whole number, so `>= 2.5` holds from 3 up. An open end is returned as
    `LOWEST` or `HIGHEST`. For `never`, the lowest count is above the highest.

    Args:
        text: A count such as `3`, an open range such as `3 or more`, or a closed range.
        usual_side: The comparison that a lone number implies. The default is `>=`.
    """
    bounds = _bounds(count_condition(text) or "", usual_side)
    if not bounds or any(abs(n) > -LOWEST and abs(n) not in _NO_LIMIT for n, _ in bounds):
        raise InputError(
            f"{quoted(text)} is not a count from {LOWEST} to {HIGHEST}. "
            "Write it like 3, -1, 4+, <= 0 or 2 to 3."
        )
    lowest, highest = LOWEST, HIGHEST
    for number, side in bounds:
        if ">" in side:
            lowest = max(math.ceil(number) if "=" in side else math.floor(number) + 1, LOWEST)
        else:
            highest = min(math.floor(number) if "=" in side else math.ceil(number) - 1, HIGHEST)
    return lowest, highest


class Entry(NamedTuple):
    """One cell of a user's table, with its column's heading and role.

    The role is what the column holds, such as `count` or `bet`. A line of data that stands outside
    any table is kept whole as one entry, with the role `line`.
    """

    text: str
    role: str = "line"
    heading: str = ""  # In lower case, with spaces between its words.

    def with_text(self, text: str) -> "Entry":
        """Return a cell that has this cell's heading and role, but holds `text`.

        A placeholder such as a dash or `n/a` becomes the empty string.
        """
        return self._replace(text="" if text.lower() in _BLANKS else text)


class Record(NamedTuple):
    """One row of data from a user's table of index plays or bets.

    Attributes:
        where: The row's place for error messages, such as `ramp.csv, line 3`.
        cells: Its cells, each with its column's heading and meaning.
        titles: The lines of titles and notes that stand above it, the nearest last.
    """

    where: str
    cells: list[Entry]
    titles: list[str]

    def with_role(self, *roles: str) -> list[Entry]:
        """Return this row's cells whose columns have one of `roles`, such as `count` or `bet`."""
        return [cell for cell in self.cells if cell.role in roles]


def role_of(text: str, patterns: Mapping[str, str]) -> str:
    """Classify a table's heading or cell by the first regex that is found in it, ignoring case.

    Args:
        text: The heading or the cell. Any remark in parentheses is ignored.
        patterns: {role: regex}, where a role is a label for the contents, such as `count` or `bet`.

    Returns:
        The role of the first regex that matches, or an empty string if none does.
    """
    words = re.sub(r"\(.*\)", "", text.lower()).strip(" .:?") or text
    return next((role for role, pattern in patterns.items() if re.search(pattern, words)), "")


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\W*\d[\W\d]*", cell))


def _rejoined(row: list[str], header: list[Entry], extra_cells: int) -> list[str]:
    """Return a row lined up with its header, by rejoining a hand such as A,7 that a comma split.

    Args:
        row: The row's cells.
        header: The table's columns, each with its heading and what it holds.
        extra_cells: How many more cells the row has than the header. It is negative for fewer.

    Raises:
        InputError: If a number is left beyond the last heading, or a chart's row still does not
            have one cell for each column.
    """
    for column, (_, role, _) in enumerate(header):
        cards = ",".join(row[column : column + 2])
        if extra_cells > 0 and role in ("hand", "action") and re.search(_TWO_CARDS, cards):
            row, extra_cells = [*row[:column], cards, *row[column + 2 :], ""], extra_cells - 1
    last_heading = max(column for column, cell in enumerate(header) if cell.heading)
    if stray := next(filter(_is_number, row[last_heading + 1 :]), None):
        raise InputError(
            f"{short_repr(stray)} is under no heading. Head its column, or remove a stray comma."
        )
    if extra_cells and header[last_heading].role == "chart":
        raise InputError(
            "the row does not line up with the header. "
            "Give it one cell for each column, with - in an empty one."
        )
    return row


class TableFormat(NamedTuple):
    """A description of one kind of table, such as a bet ramp, by which to find it in a user's file.

    Attributes:
        header_roles: A function from a row's lower-case cells to what each column holds, such as
            `count` or `bet`. It returns an empty list if the row is not a header.
        data: A regex that recognises a line of data, even outside any table.
        json_headings: The column headings to give to the keys and to the values of a JSON object,
            such as `count` and `bet`.
    """

    header_roles: Callable[[list[str]], list[str]]
    data: str
    json_headings: tuple[str, str]

    def _header(self, row: list[str]) -> list[Entry]:
        """Interpret `row` as a table's header, or return an empty list if it is not one.

        The result has an `Entry` for each column, with its heading and what the column holds.
        """
        headings = [re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", cell).lower() for cell in row]
        roles = [] if re.search(_PROSE, "|".join(row)) else self.header_roles(headings)
        return [*map(Entry, row, roles, headings)]

    def _records_under_one_another(self, grid: Grid, faults: Faults) -> Iterator[Record]:
        """Yield the rows of data in a grid whose tables, if several, are stacked vertically.

        Each line is classified as a header, a title or note, or data. A row of data is labelled by
        the latest header, or yielded as one cell if it does not fit that header's columns. A row
        that is misaligned is recorded in `faults` and skipped.
        """
        header: list[Entry] = []
        titles: list[str] = []
        header_length, in_table, after_record = 0, False, False
        for number, row in enumerate(grid.rows):
            texts = [*dict.fromkeys(filter(None, row))]  # A merged title fills its row.
            joiner = grid.separator if grid.separator in ", " else "; "
            line = joiner.join(filter(None, row if texts[1:] else texts))
            if not line:
                in_table = in_table and not after_record  # A blank line may end the table.
                continue
            # Directly after a record, a header must repeat a heading of the one before.
            may_head = not (in_table and after_record) or {*texts} & {cell.text for cell in header}
            if (may_head or not header) and (found := self._header(row)):
                header, header_length = found, grid.lengths[number]
                titles = titles[-1:] if after_record else titles
                in_table, after_record = True, False
                continue

            filled = [
                text for text, column in zip(row, header, strict=False) if text and column.role
            ]
            has_number = any(map(_is_number, filled))
            is_data = re.search(self.data, line.lower()[:MAX_TEXT])
            in_columns = has_number or (texts[1:] and filled[1:] and (is_data or in_table))
            is_loose = is_data or (in_table and re.search(_LOOSE_NUMBER, line))
            if re.match(_REMARK, line) or not (in_columns or is_loose):
                if re.search(_SIGNED_NUMBER, line) and not line.startswith("#"):
                    _log.warning("%s was taken as a note: %s", grid.where(number), quoted(line))
                titles = [line] if after_record and not in_table else [*titles[-9:], line]
                after_record = after_record and in_table
                continue
            in_table = after_record = True
            extra_cells = grid.lengths[number] - header_length
            with faults.at(grid.where(number)):
                cells = [Entry(line[:MAX_TEXT])]
                if in_columns:  # Between spaces, an empty cell leaves no trace.
                    shift = extra_cells if grid.separator == " " else max(extra_cells, 0)
                    cells = [*map(Entry.with_text, header, _rejoined(row, header, shift))]
                yield Record(grid.where(number), cells, titles)

    def records(self, grid: Grid, faults: Faults) -> Iterator[Record]:
        """Yield each row of data in `grid`, with its cells labelled by their columns' headings.

        The grid may hold several tables, stacked or side by side, or a transposed one. A row that
        does not line up with its header is recorded in `faults` and skipped.
        """
        if sum(grid.lengths) + len(grid.rows) > _MAX_CELLS:
            raise InputError(
                f"{grid.source} is past the limit of {_MAX_CELLS:,} cells for indices or a ramp. "
                "Copy the table into a file of its own."
            )
        transposed = grid.sideways()
        margin = next((number for number, column in enumerate(transposed.rows) if any(column)), 0)
        headers = [*filter(None, map(self._header, grid.rows))]
        if not headers and transposed.rows and self._header(transposed.rows[margin]):
            grid = transposed
        cuts = {0, max(grid.lengths, default=0)}
        for header in headers:  # Another table starts where the first headings are repeated.
            for first in [cell.text for cell in header if cell.role and cell.text][:2]:
                starts = [column for column, cell in enumerate(header) if cell.text == first]
                cuts |= {start - starts[0] + margin for start in starts if start > starts[0] + 1}
        for left, right in pairwise(sorted(cuts)):
            rows = [row[left:right] for row in grid.rows]
            lengths = [min(length, right) - left for length in grid.lengths]
            yield from self._records_under_one_another(
                grid._replace(rows=rows, lengths=lengths), faults
            )

    def _json_rows(self, data: Any, key: str = "") -> Iterator[list[Any]]:
        """Flatten parsed JSON into the rows of a table, so that it can be read like a CSV file.

        Each item of data gets a header row of its own. For a bet ramp, `{"2": 4}` becomes a blank
        row, the header `count, bet` and the row `2, 4`.

        Args:
            data: A JSON value.
            key: The count or the hand that the enclosing objects' keys name, such as `16 vs 10`, if
                any.
        """
        if isinstance(data, list):
            for item in data:
                if isinstance(item, dict) and not self._record(item, key):
                    raise InputError(
                        f"The record {short_repr(item)} needs fields with the names of a table's "
                        f"columns, such as {' and '.join(self.json_headings)}."
                    )
                is_row = isinstance(item, list) and not key
                yield from [item] if is_row else self._json_rows(item, key)
        elif not isinstance(data, dict):
            yield from self._record({self.json_headings[1]: data}, key) or [[data]]
        elif record := self._record(data, key):
            yield from record
        else:
            for name, inner in data.items():
                words = name.replace("_", " ")
                if key or re.match(_DATA_KEY, name):
                    yield from self._json_rows(inner, f"{key} vs {words}" if key else words)
                elif isinstance(inner, dict | list):  # Its name is a title.
                    yield from [[], [words], *self._json_rows(inner)]
                else:
                    if type(inner) in (int, float):  # It may be a play that was not recognised.
                        _log.warning("The entry %s: %s was taken as a note.", quoted(name), inner)
                    yield from [[], [f"{words}: {inner}"]]

    def _record(self, data: dict[str, Any], key: str) -> list[list[Any]]:
        """Convert a flat JSON object to a small table: a blank row, its keys, and its values.

        The result is empty if the object is nested, or its keys are not this kind of table's
        headings.

        Args:
            data: The object, such as `{"count": 2, "bet": 4}`.
            key: The count or the hand under which the object was stored, if any. It becomes the
                first column.
        """
        fields = {self.json_headings[0]: key} | data if key else data
        is_flat = not any(isinstance(value, dict | list) for value in data.values())
        return [[], [*fields], [*fields.values()]] if is_flat and self._header([*fields]) else []

    def read(self, path: Path) -> list[Grid]:
        """Read a text file, a workbook, a folder of those or a JSON file as grids of text cells."""
        if path.suffix.lower() != ".json":
            return read_grids(path)
        return [grid_of_values(read_data(path, self._json_rows), "", str(path))]


def text_of(grids: list[Grid]) -> str:
    """Return all the lines of these grids in lower case, to search for a legend or a note."""
    return "\n".join(grid.text(row) for grid in grids for row in grid.rows).lower()
