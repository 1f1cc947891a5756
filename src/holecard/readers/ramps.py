"""Reading a counter's bet ramp: the bet at each count, typed as `1:2,2:4,3:8` or given in a file.

Each row of a table, or line of text, becomes a step: a range of counts and a bet. The steps must
then meet without a gap or an overlap. A bet is in money if the casino table's minimum bet is given,
and in units (minimum bets) otherwise, unless its cell or its heading says which it is.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from holecard._util.errors import InputError, short_repr
from holecard._util.files import read_text
from holecard._util.validation import Real, check
from holecard.game.count import HIGHEST, LOWEST
from holecard.readers.count_tables import (
    COUNT_HEADING,
    NUMBER_WORDS,
    UNUSED_HEADING,
    Entry,
    Record,
    TableFormat,
    parse_counts,
    rewrite,
    role_of,
    side_in,
    text_of,
)
from holecard.readers.grid import Faults, quoted
from holecard.readers.workbooks import MAX_TEXT

CURRENCY = r"[$€£¥]"


def _parse_money(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = re.sub(rf"^{CURRENCY} ?| ?{CURRENCY}$", "", value.strip().lower())
    if re.fullmatch(r"[1-9]\d{0,2}\.\d00", text):
        raise ValueError(
            "has a dot that could be a decimal point or a thousands separator. Write it like 20000"
        )
    if re.fullmatch(r"[1-9]\d{0,2}([, ']\d{3})+(\.\d+)?", text):
        return re.sub("[, ']", "", text)
    if short := re.fullmatch(r"(\d+\.?\d*) ?([km])", text):
        return f"{short[1]}e{3 if short[2] == 'k' else 6}"
    return text


Money = Annotated[Real, BeforeValidator(_parse_money)]  # Such as 20k, $25 or 1,000.
Bet = Annotated[Real, Field(ge=0, le=1e6)]

_AMOUNT = r"(?:\d+(?:[,']\d{3}\b)*(?:\.\d+)?|\.\d+)(?:k|e[-+]?\d+)?"
_MONEY = rf"{CURRENCY}|\b(?:dollars?|euros?|usd|eur|gbp|money)\b"
_SIT_OUT = (
    r"sit(?:ting)?[- ]?out|\bsit\b|wong(?:[- ]?out)?|walk(?: away)?|skip|back-?count(?:ing)?|watch"
    r"|(?:leave|exit|quit)(?: (?:the )?(?:table|shoe))?|(?:no|don'?t|do not) (?:play|bet)"
)
_BET_FIRST = rf"(?:bet|{_SIT_OUT}|\d+ units?|{CURRENCY}\d+(?= (?:at|if|when) ))\b"  # Starts a line.
_CONDITION = r"(?:at|if|when|below|under|for) "
_BET_GRAMMAR = {  # It leaves an amount marked with $ or u, a plain amount, `min` or `max`.
    # Words for an amount.
    rf"(?:0 )?(?:{_SIT_OUT})(?: ?(?:/|,|or) ?(?:{_SIT_OUT}))*": "0",
    "none|nothing": "0",
    **NUMBER_WORDS,
    _MONEY: "$",
    r"^ ?1 ?[x×] ?\$?(?=\d)": "$",  # 1x100 is one hand of $100.
    r"(?<=\d),(?=(?:\d\d?|\d{4,})\b)": ".",  # A decimal comma.
    r"(min|max)imum": r"\1",
    # Filler, and words for units.
    r"\b(?:bets?|betting|wager|the|your|table|base|flat|raise|to(?! \$?\d+\b.))\b|\.$|^\+": " ",
    r"(?<![a-z])(?:units?|u|x|×|times)(?![a-z])(?: *min\b)?": "u",
    r" ": "",
    # Beside an amount, min and max only describe it, as in `$200 max`. But `4 min` is four units.
    r"^(?:min|max)[,:-]?(?=\$?\d)|(?:(?<=[$u])|(?<=\$\d)|(?<=\$\d\d))min$|(?<=[\d$u])[,-]?max$": "",
    r"(?<=\d)min$": "u",
}
_SEVERAL_HANDS = r"(?!\b1\b|\b1x)\d ?[x×] ?\W?\d|(?:[2-7]|two|three) ?(?:hands|spots|boxes)"
_RANGE_OF_BETS = r"[$u]?[\d.]+[$u]?(-|to|or)[$u]?[\d.]+[$u]?"
_UNIT_NOTE = rf"\bunit(?: size)? ?(?:[=:,]|is|of) ?{CURRENCY}({_AMOUNT})"  # 1 unit = $25
_ROW_IN_MONEY = r"(?m)^-?\d+[, ][\d.]+[, ]money[, ](\d+\.?\d*)$"  # Of a run's ramp.csv.
_COUNT_REMARKS = {
    r"(?<=.)\([^()]*\)": "",
    # The bet at all other counts is the one from the lowest count up.
    r"(?i)otherwise|(all|any|every)\w* (other|else)( counts?)?|else|default": str(LOWEST),
}
_LINE_GRAMMAR = {  # It drops bullets and item numbers, and puts the count before the bet.
    r"(?i)^[-*•] |^\d+[.)] (?=\D)|(?<=count):|(?<=tc):": "",
    r"^[^:$€£]*,[^:$€£]*,[^:$€£]*$": r"\g<0>?",  # A third cell is not to be taken for decimals.
    rf"(?i)^({_BET_FIRST}.*?) ({_CONDITION}.+)": r"\2: \1",
}
_NEXT_STEP = r"[,;] ?(?=[^,;:]*\d[^,;:]*:)"  # Within a line such as `1: $50, 2: $100`.
_TYPED_GRAMMAR = {  # It leaves steps with semicolons between them.
    "−": "-",
    r"\s*([:=])\s*": r"\1",
    r",|(?<=\d)\s+(?=[-+<>]*=?\d+\+?[:=])": ";",
}

_DATA = (  # A line with a count and then a bet, or the reverse.
    # Words that lead up to a count, and the count.
    r"^[^\w$€£]*(?:(?:at|if|when|for|a|any|of|is|true|running|counts?|tc|rc|below|under|above"
    r"|over|from|between|up to|\w+ than)[^\w$€£]*)*"
    r"(?:\d\d?(?![\dk]|[,\d]* bank)|negative|positive|zero|plus|minus|otherwise|else|default)"
    # `6 decks`, `1-12 spread` and dates are not counts.
    r"(?![- ]?(?:decks?|d\b|spread|units?|%)|(?:-|:| to )\d+ (?:bet )?spread|[-/.]\d+[-/.]\d)"
    rf".*(?:\d|{_SIT_OUT}|\bmin|\bmax)"  # The bet.
    # Bet 8 units at 4 or more.
    rf"|^\W*{_BET_FIRST}.*\b{_CONDITION}.*(?:\d|negative)|^bet \W?\d"
)
_HEADINGS = {  # A column's role, by a pattern in its heading. The first that fits applies.
    "min_bet": r"^min bet$",
    "unit": r"^unit$",
    "unused": UNUSED_HEADING,
    "hands": r"^(number of |# of |no\.? of )?(hands|spots|boxes)$",
    "count": rf"{COUNT_HEADING}|^to$",
    "bet": rf"bet|wager|stake|unit|multipl|bankroll|spread|ramp|amount|size|chips|{_MONEY}",
}
_UNITS = {  # What a heading says that its bets are in. `$10,000 bankroll` does not say.
    "%": "%",
    "u": r"(?<!\d )unit|multipl|minimum bets",
    "$": rf"(?:{_MONEY})(?! ?\d)",
}


def _header_roles(headings: list[str]) -> list[str]:
    roles = [role_of(heading, _HEADINGS) for heading in headings]
    is_data = re.search(_DATA, " ".join(headings))
    return roles if {"count", "bet"} <= {*roles} and not is_data else []


_FORMAT = TableFormat(_header_roles, _DATA, ("count", "bet"))


def _amounts_in(text: str, plain_unit: str) -> list[tuple[str, float]]:
    """Parse the text of a bet into (unit, amount) pairs: `2 units ($50)` gives two.

    The units are `u` for betting units, `$` for money, and `min` and `max` for the words "minimum"
    and "maximum", which have an amount of 1. A remark after the bet is passed over.

    Args:
        text: A cell of a bet ramp.
        plain_unit: The unit to assume for a bare number.
    """
    if re.search(_SEVERAL_HANDS, text):
        raise InputError(
            f"{short_repr(text)} is no bet for one hand. For more hands, give --spots."
        )
    amounts: list[tuple[str, float]] = []
    for part in re.split(r"[()=;]| - (?!\W?\d)| / (?=[$€£]|\d+ ?u)", text.lower()):
        part = rewrite(part, _BET_GRAMMAR)
        amount = re.fullmatch(rf"([$u]?)({_AMOUNT})([$u]?)", part)
        unit = amount and (amount[1] or amount[3] or ("" if amounts else plain_unit))
        if part in ("min", "max"):
            amounts.append((part, 1.0))
        elif amount and unit and (unit == "$" or "," not in part):
            amounts.append((unit, check("the bet", check("the bet", amount[2], Money), Bet)))
        elif not amounts and re.fullmatch(_RANGE_OF_BETS, part):
            raise InputError(
                f"the bet {short_repr(text)} is a range. Give one amount for each count."
            )
        elif not amounts:
            raise InputError(f"{quoted(text)} is no bet. Give count and bet, like 1:2,2:4,3:8.")
    return amounts


def _bet(cells: list[Entry], plain_unit: str, values: dict[str, float | None]) -> float:
    """Return the bet that one row of a bet ramp states, converted to the unit of the whole ramp.

    Args:
        cells: The row's cells that hold a bet. There may be several, such as one in betting units
            and one in money. Those in the same unit must agree.
        plain_unit: The unit of a bare number whose heading names none: `u` (betting units) or `$`.
        values: For each unit, the factor that converts it to the ramp's, or None if that is
            unknown. The first unit that the row uses and that can be converted gives the result.
    """
    bet: dict[str, float] = {}
    for text, _, heading in [cell for cell in cells if cell.text] or cells[:1]:
        column_unit = role_of(heading.replace("(", ""), _UNITS) or plain_unit
        for unit, amount in _amounts_in(text, column_unit):
            if bet.setdefault(unit, amount) != amount:
                columns = " and ".join(short_repr(cell.heading or cell.text) for cell in cells)
                raise InputError(
                    f"{columns} give different bets. Keep one, or give the bankroll or the "
                    "minimum bet that heads its column."
                )
    for unit, value in values.items():
        if unit in bet and (value or not bet[unit]):
            return bet[unit] * (value or 0)
    if "%" in bet:
        raise InputError("the bet is a percentage. Give it in minimum bets, or in money.")
    if "$" in bet:
        raise InputError(
            f"the bet of {bet['$']:g} is money, and bets are in minimum bets. Divide each bet by "
            "the table's minimum, or give that as the minimum bet."
        )
    raise InputError("the maximum bet is not stated. Write its amount, or give --max-bet.")


def _split_line(line: str) -> list[Entry]:
    """Split a bet ramp's line, such as `TC 2 to 3: 4 units`, into a count cell and a bet cell.

    The split is at the first colon, or at any earlier space or separator that leaves a valid count
    on its left and a valid bet on its right.
    """
    line = rewrite(line, _LINE_GRAMMAR)
    for gap in re.finditer(r" ?(?::|->|→|(?<![<>])=>?|[,;]| - | ) ?", line):
        count, bet = line[: gap.start()], line[gap.end() :]
        with suppress(InputError):
            if ":" not in gap[0]:  # After a colon, a fault is named more exactly later.
                parse_counts(rewrite(count, _COUNT_REMARKS)), _amounts_in(bet, "u")
            return [Entry(count, "count"), Entry(bet, "bet")]
    raise InputError(
        f"{short_repr(line)} is not a count and a bet. Write them like 3:8, "
        "or under the headings true_count and bet, or put # before a note."
    )


def _with_lines_split(records: list[Record], faults: Faults) -> Iterator[Record]:
    """Yield a bet ramp's rows, with each line of free text split into count and bet cells.

    A line such as `1: $50, 2: $100` becomes two rows. Rows that came from a table already have
    their cells, and pass through. Text that cannot be split is recorded in `faults` and skipped.
    """
    for record in records:
        if not record.with_role("line"):
            yield record
            continue
        for step in re.split(_NEXT_STEP, record.cells[0].text):
            with faults.at(record.where):
                yield record._replace(cells=_split_line(step))


class _Step(NamedTuple):
    low: int
    high: int  # HIGHEST reaches only up to the next step.
    bet: float
    where: str


def _joined(steps: list[_Step]) -> dict[int, float]:
    """Merge a bet ramp's steps, each a range of counts and a bet, into {count: bet from there up}.

    Neighbouring ranges must meet. They may share an end: `1 to 2` may be followed by a step from 3,
    or by a step from 2, which then sets the bet at 2.

    Raises:
        InputError: If a count between two steps has no bet, or a count has two different bets.
    """
    bets: dict[int, float] = {}
    last, faults = None, Faults()
    for step in sorted(steps):
        low, overlaps = step.low, False
        with faults.at(step.where):
            if last and last.high < HIGHEST and step[:2] != last[:2]:
                if low == LOWEST:  # "-2 or less", and then "1 or less".
                    low = last.high + 1
                if low > last.high + 1:
                    raise InputError(f"the count {last.high + 1} has no bet. Add one.")
                overlaps = low < last.high + (last.low == LOWEST) and step.bet != last.bet
            if overlaps or bets.setdefault(low, step.bet) != step.bet:
                raise InputError(
                    f"the count {low} has two bets. Keep one: holecard bets by whole counts."
                )
        last = step
    faults.raise_faults()
    return bets


def _is_file(ramp: Any) -> bool:
    typed = r"(?i)[-+−\d\s.,;:=]+|\s*(tc)?[-+−<>≤≥=\s]*\d[^/\\:=]*[:=][^/\\]*"
    return isinstance(ramp, Path) or (isinstance(ramp, str) and not re.fullmatch(typed, ramp))


def stated_min_bet(ramp: Any) -> float | None:
    """Return the casino table's minimum bet that a saved bet ramp records, or None if it has none.

    A counting run whose bets are in money writes the minimum in its ramp.csv. Older runs state it
    only in the run.json beside that file.

    Args:
        ramp: The user's `ramp` option. Anything but the path of a file gives None.
    """
    if not _is_file(ramp):
        return None
    path = Path(ramp)
    if stated := re.search(_ROW_IN_MONEY, text_of(_FORMAT.read(path))):
        return float(stated[1])
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if path.name == "ramp.csv":
            return float(json.loads(read_text(path.with_name("run.json")))["betting"]["min_bet"])
    return None


def read_ramp(
    ramp: Any,
    min_bet: float | None = None,
    max_bet: float | None = None,
    bankroll: float | None = None,
) -> Any:
    """Read a counter's bet at each count from text such as `1:2,2:4,3:8` (count:bet), or a file.

    Args:
        ramp: The text or the path. Anything else is returned as it is.
        min_bet: The casino table's minimum. With one, the bets are returned in money, and otherwise
            in minimum bets.
        max_bet: The amount that the words `max bet` stand for.
        bankroll: The player's bankroll, which selects the bets if the file has a column for each of
            several bankrolls.

    Returns:
        {count: the bet from that count up}. A bet for a count "or less" starts at `LOWEST`.

    Raises:
        InputError: Listing every cell that cannot be read.
    """
    faults, unit_value = Faults(), min_bet
    if _is_file(ramp):
        grids = _FORMAT.read(Path(ramp))
        records = [record for grid in grids for record in _FORMAT.records(grid, faults)]
        if note := re.search(_UNIT_NOTE, text_of(grids)):
            unit_value = check("the unit", note[1], Money)
    elif isinstance(ramp, str):
        lines = filter(None, re.split(" ?; ?", rewrite(ramp, _TYPED_GRAMMAR)))
        records = [Record("The ramp", [Entry(line[:MAX_TEXT])], []) for line in lines]
    else:
        return ramp
    if not records and not faults.faults:
        raise InputError(f"{ramp} needs rows under a header with the columns true_count, bet.")
    # The factor that converts a bet in each unit to the result's. The first that is known is used.
    values: dict[str, float | None]
    values = {"$": 1, "u": unit_value} if min_bet else {"u": 1, "$": None}
    values |= {"min": min_bet or 1, "max": max_bet}
    usual_unit = "$" if min_bet or stated_min_bet(ramp) else "u"

    def suits(cell: Entry) -> bool:
        amounts = (check("a heading", text, Money) for text in re.findall(_AMOUNT, cell.heading))
        return not {bankroll, min_bet}.isdisjoint(amounts)

    steps = []
    for row in _with_lines_split(records, faults):
        counts = None
        with faults.at(row.where):
            if any(cell.text not in "01" for cell in row.with_role("hands")):
                raise InputError("a ramp is for each spot. Remove the hands, and give --spots.")
            with faults.at(row.where):  # Of `from` and `to`, the first that is filled in will do.
                count = max(row.with_role("count"), key=lambda cell: bool(cell.text))
                counts = parse_counts(rewrite(count.text, _COUNT_REMARKS), side_in(count.heading))
            unit = "".join(role_of(cell.text, _UNITS) for cell in row.with_role("unit"))
            bets = [
                cell
                for cell in row.cells
                if cell.role == "bet" or re.fullmatch(_SIT_OUT, cell.text.lower())
            ]
            bet = _bet([*filter(suits, bets)] or bets, unit or usual_unit, values)
            steps += [_Step(*counts, bet, row.where)] if counts else []
    faults.raise_faults()
    return _joined(steps)
