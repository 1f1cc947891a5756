"""A counter's betting options: table limits, a ramp or a target risk, the bankroll and the trip.

A ramp maps each count to the bet from that count up. `pricing.py` finds and prices ramps.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypedDict

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.validation import (
    Checked,
    Integer,
    Real,
    Rounds,
    check,
    checked_as,
    without_none,
)
from holecard.game.count import LOWEST, System
from holecard.readers.ramps import Bet, Money, read_ramp, stated_min_bet

SPREAD, BANKROLL = 12, 1000  # The defaults, in minimum bets.
MAX_SPREAD = 1000
MAX_BANKROLL = 1e12
_USUAL_CHIPS = 25, 5, 1

# Rounds an hour at a table with one to seven hands, from Kilby's Casino Operations Management.
_PACE = 209, 139, 105, 84, 70, 60, 52

# The word "none" removes these settings from a saved run.
REMOVABLE = (
    "ramp",
    "sit_out_below",
    "min_bet",
    "max_bet",
    "chip",
    "risk",
    "max_steps",
    "rounds_per_hour",
)


def usual_pace(others: int, spots: int = 1) -> float:
    """Return a casino's typical rounds an hour, given the other players and the counter's hands.

    Args:
        others: The number of other players at the table.
        spots: The number of hands that the counter plays at once.
    """
    return float(_PACE[others + spots - 1])


def _parse_spread(value: Any) -> Any:
    """Reduce a bet spread written as a range from 1, such as "1-8" or "1 to 8", to its top, "8".

    Any other value is returned unchanged, for the field's own validation.
    """
    return re.sub(r"^1 ?(-|:|to) ?", "", value) if isinstance(value, str) else value


def _parse_risk(value: Any) -> float:
    text = str(value).strip()
    try:
        risk = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        risk = 0
    if not 0 < risk < 1:
        raise ValueError("should lie between 0% and 100%, written like 5% or 0.05")
    return risk


def _parse_ramp(ramp: Any, earlier_fields: ValidationInfo) -> Any:
    return read_ramp(ramp, *map(earlier_fields.data.get, ("min_bet", "max_bet", "bankroll")))


def _is_multiple(amount: float, chip: float) -> bool:
    return abs(amount / chip - round(amount / chip)) < 1e-6


Count = Annotated[Integer, Field(ge=-64, le=63)]
Amount = Annotated[Money, Field(gt=0, le=MAX_BANKROLL)]
Stake = Annotated[Money, Field(ge=0.01, le=1e6)]
Pace = Annotated[Real, Field(ge=1, le=10_000)]
Spread = Annotated[Real, Field(ge=1, le=MAX_SPREAD), BeforeValidator(_parse_spread)]
SpreadLike = Annotated[float | str, checked_as(Spread)]

CountRounds = Annotated[Rounds, Field(ge=100)]  # The length of a counter's simulation.
TEST_ROUNDS = 100_000_000  # The default length.


class Betting(Checked):
    """A card counter's betting options: the table's limits, the bets, the bankroll and the trip.

    Amounts are money if there is a `min_bet`, and otherwise multiples of the minimum bet.

    `ramp` gives the bet at each count. Without it, a search finds the ramp with the highest SCORE
    (the best ratio of win rate to standard deviation) or, if there is a `risk`, the ramp that wins
    most without exceeding that risk of ruin.
    """

    # The ramp is read with the limits and the bankroll, so those fields come before it.
    min_bet: Stake | None = Field(
        default=None, description="The table's minimum. With it, all amounts are money."
    )
    max_bet: Stake | None = Field(
        default=None, description="The table's maximum, or your own if lower."
    )
    chip: Stake | None = Field(
        default=None, description="Bets are whole chips. Default: 25, 5 or 1, to fit the minimum."
    )
    bankroll: Amount = Field(
        default=BANKROLL, description="Such as 20000 or 20k. Default: 1000 minimum bets."
    )
    spread: Spread | None = Field(
        default=SPREAD, description="The largest bet, as a multiple of the smallest. Default: 12."
    )
    risk: Annotated[float, BeforeValidator(_parse_risk)] | None = Field(
        default=None, description="Size the bets for this risk of ruin, such as 5%."
    )
    ramp: Annotated[dict[Count, Bet] | None, BeforeValidator(_parse_ramp)] = Field(
        default=None,
        description="Your own bets as count:bet, such as 1:2,2:4,3:8, or a file. "
        "Default: none, which finds the best ramp.",
    )
    max_steps: Annotated[Integer, Field(ge=1, le=128)] | None = Field(
        default=None, description="The most bet sizes in a ramp that is found. Default: 6."
    )
    sit_out_below: Count | None = Field(default=None, description="Bet nothing below this count.")
    rounds_per_hour: Pace | None = Field(
        default=None,
        description="Default: 209 alone, 139 beside one player or when sitting out, "
        "and down to 52 at a full table.",
    )
    hours: Annotated[Real, Field(gt=0, le=1e6)] = Field(
        default=20, description="The length of a trip, for its risk. Default: 20."
    )

    @property
    def unit(self) -> float:
        """The table's minimum bet in money, or 1 if none was given and bets are abstract units."""
        return self.min_bet or 1

    @property
    def chip_size(self) -> float | None:
        """The value of the smallest casino chip to bet with. Computed bets are multiples of it.

        It is the option `chip` if the user gave that. Otherwise it is the largest of 25, 5 and 1
        that divides the table's minimum bet or, failing those, the minimum bet itself. With neither
        `chip` nor `min_bet` it is None: bets are then abstract units, and not money.
        """
        if self.chip or not self.min_bet:
            return self.chip
        return next((chip for chip in _USUAL_CHIPS if _is_multiple(self.unit, chip)), self.unit)

    @property
    def table_maximum(self) -> float:
        """The largest bet that the table accepts in whole chips. It is infinite without a limit."""
        return self.round_down(np.inf)

    @property
    def lowest_played(self) -> int:
        """The lowest count at which the counter does not sit out."""
        return LOWEST if self.sit_out_below is None else self.sit_out_below

    @property
    def index_spread(self) -> float:
        """The bet spread (largest bet over smallest) to assume when choosing index plays.

        An index play is a deviation from the chart at certain counts. Its value depends on the
        bets, but it is chosen before the best bets are known. So this is the spread of the bets
        that the user gave or, without those, the widest that the options allow. If the bets are to
        be sized for a risk of ruin, it is at most the default spread.
        """
        if not self.ramp:
            widest = self.top_bet(self.unit) / self.unit
            return min(widest, SPREAD if self.risk else MAX_SPREAD)
        bets = [bet for bet in self.ramp.values() if bet]
        if min(self.ramp) > self.lowest_played:
            bets.append(self.unit)
        return min(max(bets) / min(bets), MAX_SPREAD)

    def round_down(self, bet: float) -> float:
        """Return the largest bet that the table accepts and that does not exceed `bet`."""
        bet, chip = min(bet, self.max_bet or np.inf), self.chip_size
        return round(float(np.floor(bet / chip + 1e-6)) * chip, 2) if chip else bet

    def round_to_chips(self, bets: Array) -> Array:
        """Round each bet to a whole number of chips, within the table's minimum and maximum.

        This applies only to bets in money, and not to those in abstract betting units.
        """
        if not (chip := self.chip_size):
            return bets
        rounded = (np.rint(bets / chip) * chip).round(2)
        return np.clip(rounded, self.unit, self.table_maximum)

    def top_bet(self, lowest_bet: float) -> float:
        """Return the largest bet allowed to a counter whose smallest bet is `lowest_bet`.

        The limits are the table's maximum and the bet spread, the ratio of largest to smallest bet.
        """
        return self.round_down(lowest_bet * (self.spread or np.inf))

    def as_json(self) -> dict[str, Any]:
        """Return the options as JSON data, for a saved run.

        `spread`, `ramp`, `sit_out_below` and `bankroll` are always written. Other options are left
        out if they are at their defaults. So an option added in a later release does not make an
        older folder's settings look different.
        """
        always = {"spread", "ramp", "sit_out_below", "bankroll"}
        return self.model_dump(exclude_defaults=True) | self.model_dump(include=always)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.ramp is not None and not any(self.ramp.values()):
            raise InputError("The ramp never bets anything. Give count and bet, like 1:2,2:4,3:8.")
        if not (self.spread or self.max_bet):
            raise InputError("Give a spread or a maximum bet.")
        if self.min_bet:
            self._check_limits(self.min_bet)
        elif self.max_bet or self.chip:
            raise InputError("Bets in money need the table's minimum. Give a minimum bet too.")
        return self

    def _check_limits(self, min_bet: float) -> None:
        minimum = f"the minimum bet of {format_amount(min_bet)}"
        maximum = f"maximum bet of {format_amount(self.max_bet or 0)}"
        chips = f"chips of {format_amount(self.chip or 0)}"
        if self.max_bet and self.max_bet < min_bet:
            raise InputError(f"The {maximum} is below {minimum}.")
        if self.chip and not (self.chip <= min_bet and _is_multiple(min_bet, self.chip)):
            raise InputError(f"{chips.capitalize()} cannot make {minimum}. Give a smaller chip.")
        if self.bankroll < min_bet:
            raise InputError(
                f"A bankroll of {format_amount(self.bankroll)} is below {minimum}. "
                "Give both in money."
            )
        for count, bet in (self.ramp or {}).items():
            step = f"The ramp bets {format_amount(bet)} from a count of {count}"
            if 0 < bet < min_bet:
                raise InputError(
                    f"{step}, below {minimum}. With table limits a ramp is in money, such as "
                    f"1:{2 * min_bet:g},2:{4 * min_bet:g}. Give none to find the best ramp."
                )
            if self.max_bet and bet > self.max_bet:
                raise InputError(
                    f"{step}, above the {maximum}. Give another ramp, or none to find the best."
                )
            if self.chip and not _is_multiple(bet, self.chip):
                raise InputError(f"{step}, which {chips} cannot make.")


class BettingChanges(TypedDict, total=False):
    """The fields of `Betting` as a caller may write them, for type checkers and editors."""

    min_bet: float | str | None
    max_bet: float | str | None
    chip: float | str | None
    bankroll: float | str | None
    spread: float | str
    risk: float | str | None
    ramp: str | Path | Mapping[int, float] | None
    max_steps: int | None
    sit_out_below: int | Literal["none"] | None
    rounds_per_hour: float | str | None
    hours: float | str | None


def changed_betting(betting: Betting, changes: Mapping[str, Any]) -> Betting:
    """Return `betting` with a user's changes applied, and with dependent options adjusted.

    Adding a `min_bet` converts the bankroll and the ramp (the bet at each count) from minimum bets
    to money, and removing it converts them back. A new `spread`, `risk` or `max_steps` discards the
    old ramp, so that the best one for the new limits is found later.

    Args:
        betting: The options so far, such as those of a saved run.
        changes: New values by field. None changes nothing, and "none" removes a setting.
    """
    changes = without_none(dict(changes))
    for name in REMOVABLE:
        if str(changes.get(name, "")).lower() == "none":
            changes[name] = None
    if "spread" in changes and changes.get("ramp") is not None:
        raise InputError("Give a spread, to have the best ramp found, or a ramp, but not both.")
    if "spread" in changes or changes.get("risk") or changes.get("max_steps"):
        changes.setdefault("ramp", None)
    if not betting.min_bet:
        # A ramp file in money states its table's minimum. Failing that, a chip is the minimum.
        if stated := stated_min_bet(changes.get("ramp")):
            changes.setdefault("min_bet", stated)
        elif changes.get("chip") is not None:
            changes.setdefault("min_bet", check("chip", changes["chip"], Stake))

    fields, min_bet = dict(betting), changes.get("min_bet", betting.min_bet)
    if min_bet and not betting.min_bet:
        fields |= _in_money(betting, changes)
    elif betting.min_bet and not min_bet:
        fields |= _in_minimum_bets(betting)
    if "max_bet" in changes:  # A maximum bet replaces the default spread.
        fields["spread"] = None if changes["max_bet"] else fields["spread"] or SPREAD
    changed = Betting(**fields | changes)
    if changed.ramp and not changed.min_bet and changes.keys() & {"ramp", "sit_out_below"}:
        _check_first_step(*min(changed.ramp.items()), changed.lowest_played)
    return changed


def _in_minimum_bets(betting: Betting) -> dict[str, Any]:
    """Convert betting options from money to multiples of the minimum bet.

    This is for a user who removes `min_bet`. The result holds only the fields that change.
    """
    unit = betting.unit
    return {
        "max_bet": None,
        "chip": None,
        "ramp": betting.ramp and {count: bet / unit for count, bet in betting.ramp.items()},
        "spread": min(betting.top_bet(unit) / unit, MAX_SPREAD),
        "bankroll": betting.bankroll / unit,
    }


def _in_money(betting: Betting, changes: dict[str, Any]) -> dict[str, Any]:
    """Convert the bankroll and the bet ramp from multiples of the minimum bet to money.

    This is for a user who adds a table minimum. The result holds only the fields that change. It is
    empty if the ramp (the bet at each count) never bets 1, and so seems to be in money already.

    Args:
        betting: The options so far, which have no `min_bet`.
        changes: The user's new options, which have `min_bet`, and perhaps `max_bet` and `chip`.
    """
    limits: dict[str, Any] = {name: changes.get(name) for name in ("min_bet", "max_bet", "chip")}
    table = Betting(**limits, bankroll=MAX_BANKROLL)
    fields: dict[str, Any] = {"bankroll": min(betting.bankroll * table.unit, MAX_BANKROLL)}
    if betting.ramp:
        bets = np.array(list(betting.ramp.values()))
        starts_from_one = min(betting.ramp) > LOWEST and not betting.sit_out_below
        if bets[bets > 0].min() > 1 and not starts_from_one:
            return {}  # A ramp that never bets 1 was in money already.
        in_chips = table.round_to_chips(bets * table.unit) * (bets > 0)
        fields["ramp"] = dict(zip(betting.ramp, in_chips, strict=True))
    return fields


def _check_first_step(count: int, bet: float, lowest_played: int) -> None:
    """Refuse a bet ramp that seems to be in money although no table minimum was given.

    Below a ramp's first step the bet is taken to be 1. A ramp such as "2:100" would then jump from
    1 to 100, which the user hardly meant, so a jump that steep raises `InputError`.

    Args:
        count: The lowest count that the ramp lists.
        bet: The bet from that count up.
        lowest_played: The lowest count at which the counter bets at all.
    """
    steepest_raise = min(max(4 * count, 2), 12)
    if count > lowest_played and bet > steepest_raise:
        raise InputError(
            f"The ramp bets {bet:g} from a count of {count} up, and does not say what to bet below "
            "that. If it is in money, give the table's minimum bet. "
            f"If it is in minimum bets, begin with {LOWEST}:1."
        )


# Amounts, counts and risks as text.


def format_amount(amount: float) -> str:
    """Format money or a number of bets, with at most two decimals."""
    return f"{round(amount, 2) or amount:,.12g}"


def signed(value: float, form: str = "g") -> str:
    """Format a number by the format spec `form`, with a leading + or − unless it is 0."""
    return format(value, f"+{form}").replace("-", "−") if value else format(0, form)


def format_bet(bet: float) -> str:
    """Format a bet as an amount, or as "sit out" if it is 0."""
    return format_amount(bet) if bet else "sit out"


def format_rough(amount: float) -> str:
    """Format an uncertain amount to three significant digits."""
    return format_amount(float(f"{amount:.3g}"))


def format_risk(risk: float) -> str:
    """Format a target risk, such as 5%."""
    return f"{100 * risk:.3g}%"


def format_probability(probability: float, places: int = 1) -> str:
    """Format a probability so that rounding never makes it look impossible or certain."""
    step = 10.0 ** -(places + 2)
    if probability < step:
        return f"<{step:.{places}%}"
    if probability > 1 - step:
        return f">{1 - step:.{places}%}"
    return f"{probability:.{places}%}"


class Counting(NamedTuple):
    """The extra options of a training run whose learner observes the count or the cards left.

    Attributes:
        system: The counting system.
        spread: The largest bet, in minimum bets.
        test_rounds: The number of rounds on which to measure the trained player.
    """

    system: System
    spread: float
    test_rounds: int

    def describe(self) -> dict[str, Any]:
        """Return the counting options as a dict for JSON, to be saved with a run's settings."""
        return self._asdict() | {"system": self.system.model_dump(mode="json")}
