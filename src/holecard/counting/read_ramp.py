"""A ramp from text or from a file."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from holecard.counting.read_indices import count_in
from holecard.support.checks import Real, check
from holecard.support.errors import InputError, brief
from holecard.support.sheets import read_records

_COLUMNS = {"true_count": r"(true|running)?count|tc", "bet": r"bets?|units?"}


Bet = Annotated[Real, Field(ge=0, le=1e6)]


def read_ramp(ramp: Any) -> Any:
    """{count: bet from that count up}, from text such as `1:2,2:4,3:8` or from a file."""
    if isinstance(ramp, str) and re.fullmatch(r"[-+−\d\s.,;:=]+", ramp):
        steps = [
            ("The ramp", *re.split("[:=]", step, maxsplit=1), "")
            for step in re.findall(r"[^,;\s]+", ramp.replace("−", "-"))
        ]
    elif isinstance(ramp, str | Path):
        steps = [(where, *cells.values()) for where, cells in read_records(Path(ramp), _COLUMNS)]
    else:
        return ramp
    bets: dict[int, float] = {}
    for where, count, text, *_ in steps:
        if not re.fullmatch(r"\d+(\.\d+|,\d{1,2}|,\d{4,})?([eE][-+]?\d+)?", text):
            raise InputError(
                f"{where}: {brief(text)} is no bet. Give count and bet, like 1:2,2:4,3:8."
            )
        bet = check(f"{where}: the bet", text.replace(",", "."), Bet)
        if bets.setdefault(count_in(count, where), bet) != bet:
            raise InputError(f"{where}: the count {count} has two bets. Keep one.")
    return bets
