"""Amounts and risks as people type them, and the pace of a table."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from holecard._util.validation import Real

CURRENCY = r"[$€£¥]"
_HANDS_AN_HOUR = 420  # A rule of thumb. The dealer's hands count too.


def _amount(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = re.sub(rf"^{CURRENCY} ?| ?{CURRENCY}$", "", value.strip().lower())
    if re.fullmatch(r"[1-9]\d{0,2}\.\d00", text):
        raise ValueError("could have a decimal point or mark thousands. Write it like 20000")
    if re.fullmatch(r"[1-9]\d{0,2}([, ']\d{3})+(\.\d+)?", text):
        return re.sub("[, ']", "", text)
    if short := re.fullmatch(r"(\d+\.?\d*) ?([km])", text):
        return f"{short[1]}e{3 if short[2] == 'k' else 6}"
    return text


def _risk(value: Any) -> Any:
    percent = str(value).strip().endswith("%")
    try:
        share = float(str(value).strip().removesuffix("%")) / (100 if percent else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ValueError("should lie between 0% and 100%, written like 5% or 0.05")
    return share


Money = Annotated[Real, BeforeValidator(_amount)]
Amount = Annotated[Money, Field(gt=0, le=1e12)]
Stake = Annotated[Money, Field(ge=0.01, le=1e6)]
Risk = Annotated[float, BeforeValidator(_risk)]


def usual_pace(others: int, spots: int = 1) -> float:
    """Rounds an hour."""
    return _HANDS_AN_HOUR / (others + spots + 1)


def figure(amount: float) -> str:
    return f"{round(amount, 2) or amount:,.12g}"


def rounded(amount: float) -> str:
    """To three digits, for a figure that is no more certain than that."""
    return figure(float(f"{amount:.3g}"))
