"""A ramp from text or from a file."""

import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from holecard._util.errors import InputError, short_repr
from holecard._util.validation import Real, check
from holecard.counting.bets.money import CURRENCY, Money
from holecard.counting.read_counts import COUNT_HEADING, range_in
from holecard.game.count import LOWEST
from holecard.readers.grid import quoted, read_grids
from holecard.readers.records import Record, Schema, has_header, records
from holecard.readers.workbooks import MAX_TEXT

_BET_SIZE = Field(ge=0, le=1e6)
Bet = Annotated[Real, _BET_SIZE]

_BET = "(your|my|recommended|suggested|optimal)?(bets?|betting|wager|stake)(size|amount)?|amount"
_MONEY = rf"{CURRENCY}|dollars?|euros?|usd|eur|gbp"
_UNITS = r"(?:betting )?units?|u|x|×|times|(?:x |× )?(?:the )?min(?:imum)?(?: bets?)?"
_AMOUNT = r"\d+(?:\.\d+|,\d{1,2}|,\d{4,})?(?:e[-+]?\d+)?|\.\d+"
_MINIMUM = r"(?:table )?min(?:imum)?(?: bet)?"
_NO_BET = r"sit(?: out)?|wong(?: out)?|leave(?: (?:the )?table)?|no bet|don'?t (?:play|bet)"
_TABLE = Schema(
    columns={
        "count": COUNT_HEADING,
        "units": rf"({_BET})?(in)?(units?|multiplier|multiple)(bet|tobet)?",
        "bet": f"{_BET}|(bet)?(spread|ramp)",
        "money": rf"({_BET})?(in)?money({_BET})?",
        "hands": r"(numberof)?(hands|spots|boxes)",
    },
    needed=[{"count", "units"}, {"count", "bet"}, {"count", "money"}],
    # A count comes first, and then a bet.
    data=r"^\W*(?:(?:at|if|true|count|tc|rc|below|under|above|over|from|up to|\w+ than)\W*)*"
    r"(?:\d++|negative|zero|plus|minus)"
    r"(?![- ]?(?:decks?|d\b|spread)|-\d+ (?:bet )?spread|[-/.]\d+[-/.]\d)"
    rf".*(?:\d|{_NO_BET}|min)|^bet \W?\d",
)


class _Step(NamedTuple):
    low: int
    high: int | None  # None reaches up to the next step.
    bet: float
    where: str


def _bet(text: str, where: str, min_bet: float | None) -> float:
    """With a `min_bet` it is in money, unless it says that it is in units."""
    plain = re.sub(r"^bet ", "", text.lower()).strip(" .")
    parts = [part.strip() for part in re.split(r"[()=]", plain) if part.strip()]
    in_units = [part for part in parts if not re.search(_MONEY, part)]  # 2 units ($50)
    if money := [part for part in parts if part not in in_units]:
        if min_bet:
            stake = re.sub(_MONEY, "", money[0]).strip()
            return check(f"{where}: the bet", stake, Annotated[Money, _BET_SIZE])
        if not in_units:
            raise InputError(
                f"{where}: {short_repr(text)} is money, and bets are in minimum bets. Divide each bet "
                "by the table's minimum, or give that as the minimum bet."
            )
    if parts and all(re.fullmatch(_MINIMUM, part) for part in in_units):
        return min_bet or 1.0
    plain = " ".join(part for part in in_units if not re.fullmatch(_MINIMUM, part))
    if re.fullmatch(rf"(?:0 )?(?:{_NO_BET})", plain):
        return 0.0
    amount = re.fullmatch(rf"(?:([x×])|\+)? ?({_AMOUNT}) ?({_UNITS})?(?: min(?:imum)?)?", plain)
    if not amount:
        raise InputError(
            f"{where}: {quoted(text)} is no bet. Give count and bet, like 1:2,2:4,3:8."
        )
    times, number, units = amount.groups()
    bet = check(f"{where}: the bet", number.replace(",", "."), Bet)
    return bet * min_bet if min_bet and (times or units) else bet


def _count_and_bet(line: str, where: str) -> tuple[str, str]:
    line = re.sub(r"^[-*•] ", "", line)
    if backwards := re.fullmatch(r"(?i)bet (.+?) (?:at|if|when) (.+)", line):
        return backwards[2], backwards[1]
    for gap in (r":|->|→|(?<![<>])=(?![<>])(?!.*=)", r"(?i)\bbet\b", "[,;]", " - ", " "):
        if len(halves := re.split(gap, line)) == 2 and line.count(",") < 2:
            return halves[0].strip(), halves[1].strip()
    if worded := re.fullmatch(rf"(?i)([^,]*[^-+<>= ]|[^,]*\d\+) (\W?[\d.]+ ?(?:{_UNITS})?)", line):
        return worded[1], worded[2]
    raise InputError(
        f"{where}: {short_repr(line)} is not a count and a bet. Write them like 3:8, "
        "or under the headings true_count and bet, or put # before a note."
    )


def _written_bet(cells: dict[str, str], in_money: bool) -> str:
    """A column's heading says what its plain numbers are."""
    if "money" in cells and (in_money or not cells.keys() & {"units", "bet"}):
        return re.sub(r"^(?=\d)", "$", cells["money"])
    return re.sub(r"(?<=\d)$", "u" * in_money, cells["units"]) if "units" in cells else cells["bet"]


def _step(record: Record, min_bet: float | None) -> _Step:
    where, cells = record.where, record.cells
    if "line" in cells:
        count, bet = _count_and_bet(cells["line"], where)
    else:
        count, bet = cells["count"], _written_bet(cells, bool(min_bet))
    if cells.get("hands", "") not in ("", "0", "1"):
        raise InputError(f"{where}: a ramp is for each spot. Remove the hands, and give --spots.")
    return _Step(*range_in(count, where), _bet(bet, where, min_bet), where)


def _bets(steps: list[_Step]) -> dict[int, float]:
    """Ranges must meet: 1-2 may be followed by 3, or by 2 if that is where it ends."""
    bets: dict[int, float] = {}
    last = None
    for step in sorted(steps, key=lambda step: (step.low, step.high or 0)):
        low = step.low
        if last and last.high is not None and (step.low, step.high) != (last.low, last.high):
            if low == LOWEST and step.high is not None:  # "-2 or less", and then "1 or less".
                low = last.high + 1
            if low > last.high + 1:
                raise InputError(f"{step.where}: the count {last.high + 1} has no bet. Add one.")
            if low < last.high + (last.low == LOWEST) and step.bet != last.bet:
                raise InputError(f"{step.where}: the count {low} has two bets. Keep one.")
        if bets.setdefault(low, step.bet) != step.bet:
            raise InputError(f"{step.where}: the count {low} has two bets. Keep one.")
        last = step
    return bets


def _from_text(text: str) -> list[Record]:
    text = re.sub(r" ?([:=]) ?", r"\1", " ".join(text.replace("−", "-").split()))
    steps = [step.strip() for step in re.split(r"[,;]|(?<=\d) (?=[-+<>]*=?\d+\+?[:=])", text)]
    return [Record("The ramp", {"line": step[:MAX_TEXT]}) for step in steps if step]


def _from_file(path: Path) -> list[Record]:
    found: list[Record] = []
    for sheet in read_grids(path):
        across = not has_header(sheet, _TABLE) and has_header(sheet.sideways(), _TABLE)
        found += records(sheet.sideways() if across else sheet, _TABLE)
    if not found:
        raise InputError(f"{path} needs rows under a header with the columns true_count, bet.")
    return found


def read_ramp(ramp: Any, min_bet: float | None = None) -> Any:
    """{count: bet from that count up}, from text such as `1:2,2:4,3:8` or from a file.

    A bet for a count "or less" starts at the lowest count. Anything else is passed on as it is.
    """
    typed = r"(?i)[-+−\d\s.,;:=]+|\s*(tc)?[-+−<>≤≥=\s]*\d[^/\\:=]*[:=][^/\\]*"
    if isinstance(ramp, str) and re.fullmatch(typed, ramp):
        found = _from_text(ramp)
    elif isinstance(ramp, str | Path):
        found = _from_file(Path(ramp))
    else:
        return ramp
    return _bets([_step(record, min_bet) for record in found])
