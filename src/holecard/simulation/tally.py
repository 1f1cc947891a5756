"""Sums of rewards, and the intervals that follow from them."""

import math
from typing import NamedTuple

from holecard._util.compiled import Array, kernel

Z95 = 1.959963984540054  # Standard errors either side of a mean in a 95% interval.


@kernel
def add(sums: Array, row: int, reward: float) -> None:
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
