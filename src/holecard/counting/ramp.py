"""Results by count, and how much to bet at each."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, SkipValidation, model_validator

from holecard.counting.read_counts import LOWEST
from holecard.counting.read_ramp import Bet, read_ramp
from holecard.game.count import COUNTS
from holecard.support.checks import Checked, Real, Whole, checked_as, given
from holecard.support.compiled import Array
from holecard.support.errors import InputError

# Counts beyond these shares of rounds are pooled. Few high counts are worth telling apart.
_LOW_TAIL, _HIGH_TAIL = 0.01, 0.0006

Count = Annotated[Whole, Field(ge=-64, le=63)]


def _spread(value: Any) -> Any:
    return re.sub(r"^1 ?(-|:|to) ?", "", value) if isinstance(value, str) else value


Spread = Annotated[Real, Field(ge=1, le=1000), BeforeValidator(_spread)]
SpreadLike = Annotated[float | str, checked_as(Spread)]
RampLike = SkipValidation[str | Path | Mapping[int, float] | None]  # `Betting` checks these two.
SitOut = SkipValidation[int | Literal["none"] | None]


class Betting(Checked):
    """Money is in minimum bets. Without a `ramp`, the one with the highest SCORE is found."""

    spread: Spread = 12
    ramp: Annotated[dict[Count, Bet] | None, BeforeValidator(read_ramp)] = None
    sit_out_below: Count | None = None
    bankroll: Annotated[Real, Field(gt=0, le=1e12)] = 1000

    @model_validator(mode="after")
    def _bets_something(self) -> Self:
        if self.ramp is not None and not any(self.ramp.values()):
            raise InputError("The ramp never bets anything. Give count and bet, like 1:2,2:4,3:8.")
        return self


def changed_betting(betting: Betting, changes: dict[str, Any]) -> Betting:
    """A change of None is no change, and the word none takes away a ramp or a sitting out."""
    changes = given(changes)
    for name in ("ramp", "sit_out_below"):
        if str(changes.get(name, "")).lower() == "none":
            changes[name] = None
    if "spread" in changes:
        if changes.get("ramp") is not None:
            raise InputError("Give a spread, to have the best ramp found, or a ramp, but not both.")
        changes["ramp"] = None
    changed = Betting(**dict(betting) | changes)
    if changes.keys() & {"ramp", "sit_out_below"}:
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
            f"that. If it is in money, as the bankroll then is, begin with {LOWEST}:{bet:g} or "
            f"your table's minimum. If it is in minimum bets, begin with {LOWEST}:1."
        )


def ends_of(sums: Array, steps: list[int]) -> tuple[int, int]:
    """The counts from which the rare ends are pooled. No pool straddles a step of the ramp."""
    rounds, _, _ = sums.T
    share = rounds / rounds.sum()
    low = COUNTS[np.argmax(np.cumsum(share) >= _LOW_TAIL)]
    high = COUNTS[::-1][np.argmax(np.cumsum(share[::-1]) >= _HIGH_TAIL)]
    below_steps = [step - 1 for step in steps if step > LOWEST]
    return int(min([low, *below_steps])), int(max([high, *steps]))


def folded(sums: Array, ends: tuple[int, int]) -> Array:
    """The sums, with each count beyond the ends moved to the nearer one."""
    rows = np.zeros_like(sums)
    np.add.at(rows, np.clip(COUNTS, *ends) - LOWEST, sums)
    return rows


def pooled(sums: Array, steps: list[int]) -> tuple[Array, Array]:
    """The counts that came up, and their sums with the rare ends folded into one row each."""
    rows = folded(sums, ends_of(sums, steps))
    rounds, _, _ = rows.T
    return COUNTS[rounds > 0], rows[rounds > 0]


def moments(rows: Array, bets: Array) -> tuple[Array, Array]:
    """Mean and variance of a round's winnings. `bets` may hold many ramps."""
    rounds, totals, squares = rows.T
    mean = bets @ totals / rounds.sum()
    return mean, np.maximum(bets**2 @ squares / rounds.sum() - mean**2, 0)


def best_ramp(rows: Array, spread: float, plays: Array) -> tuple[Array, float]:
    """Bets of K times EV over mean square, clipped to the spread, and the K with the best SCORE.

    The ratio is first made monotonic in the count, so that luck at a rare count buys no big bet.
    """
    from scipy.optimize import isotonic_regression

    _, totals, squares = rows.T
    weights = np.maximum(squares, 1e-9)
    places = np.arange(len(rows))
    centred = places - np.average(places, weights=weights)
    rises = centred @ totals >= 0  # Tags may be upside down.
    ratio = isotonic_regression(totals / weights, weights=weights, increasing=rises).x
    scales = np.geomspace(1, 1e7, 8000)
    ramps = np.clip(scales[:, None] * ratio, 1, spread) * plays
    mean, variance = moments(rows, ramps)
    best = np.argmax(mean / np.sqrt(np.maximum(variance, 1e-12)))
    return ramps[best], float(scales[best])


def bets_by_count(betting: Betting, evidence: Array) -> Array:
    """A bet for each of COUNTS. Without a ramp they are the best on the sums in `evidence`."""
    floor = LOWEST if betting.sit_out_below is None else betting.sit_out_below
    if betting.ramp:
        steps = sorted(betting.ramp)
        bets = np.array([betting.ramp[step] for step in steps])
        below = min(bets[0], 1)
    else:
        counts, rows = pooled(evidence, [floor])
        steps = counts.tolist()
        best, _ = best_ramp(rows, betting.spread, counts >= floor)
        bets = np.maximum(best, 1)
        below = bets[0]
    by_step = np.array([below, *bets], float)
    return np.where(floor <= COUNTS, by_step[np.searchsorted(steps, COUNTS, "right")], 0)


def ramp_of(bets: Array) -> dict[int, float]:
    """{count: bet from that count up}, from the lowest count and wherever the bet changes."""
    changes = np.diff(bets, prepend=-1) != 0
    return dict(zip(COUNTS[changes].tolist(), bets[changes].tolist(), strict=True))
