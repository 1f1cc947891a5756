"""What a counter asks of the bets: limits, a ramp or a risk, the bankroll and the trip."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict

import numpy as np
from pydantic import BeforeValidator, Field, SkipValidation, ValidationInfo, model_validator

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.validation import Checked, Integer, Real, check, checked_as, without_none
from holecard.counting.bets.money import Amount, Risk, Stake, figure
from holecard.game.count import LOWEST
from holecard.readers.ramps import Bet, read_ramp

SPREAD, BANKROLL = 12, 1000  # By default, in minimum bets.
HOURS = 20
_CHIPS = 25, 5, 1
REMOVABLE = "ramp", "sit_out_below", "min_bet", "max_bet", "chip", "risk", "rounds_per_hour"

Count = Annotated[Integer, Field(ge=-64, le=63)]


def _spread(value: Any) -> Any:
    return re.sub(r"^1 ?(-|:|to) ?", "", value) if isinstance(value, str) else value


def _ramp(ramp: Any, so_far: ValidationInfo) -> Any:
    return read_ramp(ramp, so_far.data.get("min_bet"))


Spread = Annotated[Real, Field(ge=1, le=1000), BeforeValidator(_spread)]
SpreadLike = Annotated[float | str, checked_as(Spread)]
RampLike = SkipValidation[str | Path | Mapping[int, float] | None]  # `Betting` checks these.
Threshold = SkipValidation[int | Literal["none"] | None]
Figure = SkipValidation[float | str | None]


class Bets(TypedDict, total=False):
    """Whatever can be changed without playing again."""

    spread: SpreadLike
    ramp: RampLike
    sit_out_below: Threshold
    bankroll: Figure
    min_bet: Figure
    max_bet: Figure
    chip: Figure
    risk: Figure
    rounds_per_hour: Figure
    hours: Figure


def _divides(chip: float, amount: float) -> bool:
    return abs(amount / chip - round(amount / chip)) < 1e-6


class Betting(Checked):
    """Amounts are money if there is a `min_bet`, and otherwise minimum bets.

    Without a `ramp` one is found: that with the highest SCORE, or that wins most at the `risk`.
    """

    min_bet: Stake | None = None
    max_bet: Stake | None = None
    chip: Stake | None = None
    spread: Spread | None = SPREAD  # None leaves it to the `max_bet`.
    ramp: Annotated[dict[Count, Bet] | None, BeforeValidator(_ramp)] = None
    sit_out_below: Count | None = None
    bankroll: Amount = BANKROLL
    risk: Risk | None = None
    rounds_per_hour: Annotated[Real, Field(ge=1, le=10_000)] | None = None
    hours: Annotated[Real, Field(gt=0, le=1e6)] = HOURS

    @property
    def step(self) -> float | None:
        """The chip in which a ramp is found."""
        if self.chip or not (least := self.min_bet):
            return self.chip
        return next((chip for chip in _CHIPS if _divides(chip, least)), least)

    @property
    def least(self) -> float:
        return self.min_bet or 1

    def in_chips(self, bets: Array) -> Array:
        """The nearest bets that the table takes."""
        if not self.step:
            return bets
        chips = np.maximum(np.rint(bets / self.step), 1)
        return np.clip((chips * self.step).round(2), self.least, self.at_most(np.inf))

    def at_most(self, bet: float) -> float:
        """The largest bet up to this one that the table takes."""
        bet = min(bet, self.max_bet or np.inf)
        return round(float(np.floor(bet / self.step + 1e-6)) * self.step, 2) if self.step else bet

    def top(self, least: float) -> float:
        """The largest bet of a ramp that starts from `least`."""
        return self.at_most(least * (self.spread or np.inf))

    def as_json(self) -> dict[str, Any]:
        """Settings that were not made are left out, so that a request is known by what it asks."""
        always = {"spread", "ramp", "sit_out_below", "bankroll"}
        return self.model_dump(exclude_defaults=True) | self.model_dump(include=always)

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if self.ramp is not None and not any(self.ramp.values()):
            raise InputError("The ramp never bets anything. Give count and bet, like 1:2,2:4,3:8.")
        if not (self.spread or self.max_bet):
            raise InputError("Give a spread or a maximum bet.")
        if self.min_bet:
            self._check_limits(self.min_bet)
            self._check_ramp(self.min_bet)
        elif self.max_bet or self.chip:
            raise InputError("Bets in money need the table's minimum. Give a minimum bet too.")
        return self

    def _check_limits(self, least: float) -> None:
        minimum = f"the minimum bet of {figure(least)}"
        if self.max_bet and self.max_bet < least:
            raise InputError(f"The maximum bet of {figure(self.max_bet)} is below {minimum}.")
        if self.chip and not (self.chip <= least and _divides(self.chip, least)):
            raise InputError(
                f"Chips of {figure(self.chip)} cannot make {minimum}. Give a smaller chip."
            )
        if self.bankroll < least:
            raise InputError(
                f"A bankroll of {figure(self.bankroll)} is below {minimum}. Give both in money."
            )

    def _check_ramp(self, least: float) -> None:
        for count, bet in (self.ramp or {}).items():
            bets = f"The ramp bets {figure(bet)} from a count of {count}"
            if 0 < bet < least:
                raise InputError(
                    f"{bets}, below the minimum bet of {figure(least)}. With table limits a ramp "
                    f"is in money, such as 1:{2 * least:g},2:{4 * least:g}; none finds the best."
                )
            if self.max_bet and bet > self.max_bet:
                raise InputError(
                    f"{bets}, above the maximum bet of {figure(self.max_bet)}. "
                    "Give another ramp, or none to have the best found."
                )
            if self.chip and not _divides(self.chip, bet):
                raise InputError(f"{bets}, which chips of {figure(self.chip)} cannot make.")


def _converted(betting: Betting, changes: dict[str, Any]) -> dict[str, Any]:
    """The old settings, in money if the changes bring a minimum bet, or back out of it."""
    fields, least = dict(betting), changes.get("min_bet", betting.min_bet)
    if bool(least) == bool(betting.min_bet):
        return fields
    if not least:
        ramp = betting.ramp and {count: bet / betting.least for count, bet in betting.ramp.items()}
        unlimited = {"max_bet": None, "chip": None}
        spread = min(betting.top(betting.least) / betting.least, 1000)
        bankroll = betting.bankroll / betting.least
        return fields | unlimited | {"ramp": ramp, "spread": spread, "bankroll": bankroll}
    limits: dict[str, Any] = {name: changes.get(name) for name in ("min_bet", "max_bet", "chip")}
    table = Betting(**limits, bankroll=1e12)
    if betting.ramp:
        below_first_step = 1 if min(betting.ramp) > LOWEST and not betting.sit_out_below else np.inf
        if min(below_first_step, *filter(None, betting.ramp.values())) > 1:
            return fields  # A ramp that never bets 1 was in money already.
        bets = np.array(list(betting.ramp.values())) * table.least
        fields["ramp"] = dict(zip(betting.ramp, table.in_chips(bets) * (bets > 0), strict=True))
    return fields | {"bankroll": min(betting.bankroll * table.least, 1e12)}


def changed_betting(betting: Betting, changes: Mapping[str, Any]) -> Betting:
    """A change of None is no change, and the word none takes a setting away."""
    changes = without_none(dict(changes))
    for name in REMOVABLE:
        if str(changes.get(name, "")).lower() == "none":
            changes[name] = None
    if changes.get("chip") is not None and not betting.min_bet:
        changes.setdefault("min_bet", check("chip", changes["chip"], Stake))
    if "spread" in changes and changes.get("ramp") is not None:
        raise InputError("Give a spread, to have the best ramp found, or a ramp, but not both.")
    if "spread" in changes or changes.get("risk") is not None:
        changes.setdefault("ramp", None)
    fields = _converted(betting, changes)
    if "max_bet" in changes:
        fields["spread"] = None if changes["max_bet"] else fields["spread"] or SPREAD
    changed = Betting(**fields | changes)
    if changes.keys() & {"ramp", "sit_out_below"} and not changed.min_bet:
        _check_first_step(changed)
    return changed


def _check_first_step(betting: Betting) -> None:
    """A ramp may leave out its bet of 1 only if its first step is plainly a raise from that."""
    if not betting.ramp:
        return
    count, bet = min(betting.ramp.items())
    lowest_played = LOWEST if betting.sit_out_below is None else betting.sit_out_below
    steepest_raise = min(max(4 * count, 2), 12)
    if count > lowest_played and bet > steepest_raise:
        raise InputError(
            f"The ramp bets {bet:g} from a count of {count} up, and does not say what to bet below "
            "that. If it is in money, give the table's minimum bet. "
            f"If it is in minimum bets, begin with {LOWEST}:1."
        )
