"""Results by count, and how much to bet at each."""

import re
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from holecard.counting.read_ramp import Bet, read_ramp
from holecard.game.count import COUNTS
from holecard.support.checks import Checked, Real, Whole
from holecard.support.compiled import Array
from holecard.support.errors import InputError

# Counts beyond these shares of rounds are pooled. Few high counts are worth telling apart.
_LOW_TAIL, _HIGH_TAIL = 0.01, 0.0006

Count = Annotated[Whole, Field(ge=-64, le=63)]


def _spread(value: Any) -> Any:
    return re.sub(r"^1 ?(-|:|to) ?", "", value) if isinstance(value, str) else value


Spread = Annotated[Real, Field(ge=1, le=1000), BeforeValidator(_spread)]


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


def pooled(sums: Array, steps: list[int]) -> tuple[Array, Array]:
    """The counts that came up, and their sums with the rare ends folded into one row each.

    No row straddles one of `steps`, the counts at which a user's bet changes.
    """
    share = sums[:, 0] / sums[:, 0].sum()
    low = COUNTS[np.argmax(np.cumsum(share) >= _LOW_TAIL)]
    high = COUNTS[::-1][np.argmax(np.cumsum(share[::-1]) >= _HIGH_TAIL)]
    rows = np.zeros_like(sums)
    edges = min([low, *(step - 1 for step in steps)]), max([high, *steps])
    np.add.at(rows, np.clip(COUNTS, *edges) - COUNTS[0], sums)
    return COUNTS[rows[:, 0] > 0], rows[rows[:, 0] > 0]


def moments(rows: Array, bets: Array) -> tuple[Array, Array]:
    """Mean and variance of a round's winnings. `bets` may hold many ramps."""
    rounds = rows[:, 0].sum()
    mean = bets @ rows[:, 1] / rounds
    return mean, np.maximum(bets**2 @ rows[:, 2] / rounds - mean**2, 0)


def best_ramp(rows: Array, spread: float, plays: Array) -> tuple[Array, float]:
    """Bets of K times EV over mean square, clipped to the spread, and the K with the best SCORE.

    The ratio is first made monotonic in the count, so that luck at a rare count buys no big bet.
    """
    from scipy.optimize import isotonic_regression

    weights = np.maximum(rows[:, 2], 1e-9)
    places = np.arange(len(rows))
    rises = (places - np.average(places, weights=weights)) @ rows[
        :, 1
    ] >= 0  # Tags may be upside down.
    ratio = isotonic_regression(rows[:, 1] / weights, weights=weights, increasing=rises).x
    scales = np.geomspace(1, 1e7, 8000)
    ramps = np.clip(scales[:, None] * ratio, 1, spread) * plays
    mean, variance = moments(rows, ramps)
    best = np.argmax(mean / np.sqrt(np.maximum(variance, 1e-12)))
    return ramps[best], float(scales[best])


def bets_by_count(sums: Array, betting: Betting) -> tuple[Array, Array, Array]:
    """The table's counts, their sums and their bets."""
    ramp, floor = dict(sorted((betting.ramp or {}).items())), betting.sit_out_below
    # Below a ramp's first count the bet is the minimum, or the first bet if that is less.
    amounts = np.array([min(1.0, *list(ramp.values())[:1], 1.0), *ramp.values()])
    steps = [count for count, change in zip(ramp, np.diff(amounts), strict=True) if change]
    counts, rows = pooled(sums, steps + [floor] * (floor is not None))  # type: ignore[list-item]
    plays = counts >= (COUNTS[0] if floor is None else floor)
    if not ramp:
        return counts, rows, best_ramp(rows, betting.spread, plays)[0]
    return counts, rows, amounts[np.searchsorted(list(ramp), counts, "right")] * plays
