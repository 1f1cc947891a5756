"""Amounts and risks as people type them, and the pace of a table."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from holecard.readers.ramps import Money

_HANDS_AN_HOUR = 420  # A rule of thumb. The dealer's hands count too.


def _risk(value: Any) -> Any:
    percent = str(value).strip().endswith("%")
    try:
        share = float(str(value).strip().removesuffix("%")) / (100 if percent else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ValueError("should lie between 0% and 100%, written like 5% or 0.05")
    return share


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
