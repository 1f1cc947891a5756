"""What a simulation found, with an interval that holds for short runs too."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from holecard._util.compiled import Array, kernel
from holecard._util.shown import shown
from holecard.game.house import house_of
from holecard.game.rules import Rules

Z95 = 1.959963984540054  # Standard errors either side of a mean in a 95% interval.


@kernel
def add_reward(sums: Array, row: int, reward: float) -> None:
    """`sums[row]` holds the three fields of a `Tally`."""
    sums[row, 0] += 1
    sums[row, 1] += reward
    sums[row, 2] += reward * reward


class Tally(NamedTuple):
    rounds: float
    total: float
    squares: float

    @property
    def mean(self) -> float:
        return float(self.total / self.rounds)

    @property
    def sd(self) -> float:
        spread = max(self.squares - self.total * self.mean, 0.0)
        return math.sqrt(spread / max(self.rounds - 1, 1))

    @property
    def se(self) -> float:
        return self.sd / math.sqrt(self.rounds)


FEWEST_ROUNDS = 10  # For an interval. With fewer it would span all that a round can pay.
DOUBLED_BET = 2.0


@shown
@dataclass(frozen=True)
class Simulation:
    """The mean result per round, its standard error, and the standard deviation of one round.

    `ev` ± 1.96 `se` is a 95% interval, from `low` to `high`. What too few rounds cannot tell is
    NaN. `missing_states` counts the states in which a Q table had nothing to go by.
    """

    ev: float
    se: float
    sd: float
    rounds: int
    seconds: float
    missing_states: int = 0
    variance_reduced: bool = False

    @classmethod
    def of(cls, tally: Tally, seconds: float, largest_win: float = DOUBLED_BET) -> Self:
        sd = tally.sd if tally.rounds > 1 else math.nan
        se = _standard_error(tally, max(largest_win, DOUBLED_BET))
        return cls(tally.mean, se, sd, int(tally.rounds), seconds)

    @property
    def low(self) -> float:
        return self.ev - Z95 * self.se

    @property
    def high(self) -> float:
        return self.ev + Z95 * self.se


def largest_payout(rules: Rules) -> float:
    """The most that one bet can win: a natural's odds, or a bonus."""
    return float(house_of(rules).paid().max())


def _standard_error(tally: Tally, swing: float) -> float:
    """A short run may have missed the rare large results, and then looks steadier than it is.

    So its variance takes in z² imagined rounds, of which half win `swing` and half lose it, much as
    Agresti and Coull do for a proportion. They soon stop mattering.
    """
    if tally.rounds < FEWEST_ROUNDS:
        return math.nan
    imagined = Z95**2 * (swing**2 + tally.mean**2)
    variance = tally.sd**2 + imagined / (tally.rounds - 1)
    return math.sqrt(variance / tally.rounds)
