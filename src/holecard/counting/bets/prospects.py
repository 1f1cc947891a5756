"""What becomes of a bankroll that takes a random walk, with bets that are never resized."""

import math
from typing import NamedTuple

USUAL_RISK = 0.05
KELLY_RISK = math.exp(-2)  # Of the bets that make a bankroll grow fastest. Larger ones are folly.


class Prospects(NamedTuple):
    """For a round's mean and standard deviation. Without an edge there is no SCORE or N0."""

    win_rate: float
    sd: float
    bankroll: float

    @property
    def has_edge(self) -> bool:
        return self.win_rate > 0 and self.sd > 0

    @property
    def score(self) -> float | None:
        return 1e6 * (self.win_rate / self.sd) ** 2 if self.has_edge else None

    @property
    def n0(self) -> float | None:
        return (self.sd / self.win_rate) ** 2 if self.has_edge else None

    @property
    def risk_of_ruin(self) -> float:
        return math.exp(self._log_ruin) if self.has_edge else float(self.sd > 0)

    @property
    def _log_ruin(self) -> float:
        return -2 * self.win_rate * self.bankroll / self.sd**2

    def bankroll_for(self, risk: float) -> float | None:
        return self.bankroll * math.log(risk) / self._log_ruin if self.has_edge else None

    def chance_of_losing(self, loss: float, rounds: float) -> float:
        """Of being down by so much after these rounds, or ruined on the way."""
        from scipy.special import log_ndtr, ndtr

        if not self.sd:
            return 0.0
        expected, swing = self.win_rate * rounds, self.sd * math.sqrt(rounds)
        down = ndtr((-loss - expected) / swing)
        # By reflection, the walks that would have ended above that if ruin had not stopped them.
        stopped = self._log_ruin + log_ndtr((expected + loss - 2 * self.bankroll) / swing)
        return min(float(down + math.exp(min(stopped, 0))), 1.0)

    def trip_risk(self, rounds: float) -> float:
        return self.chance_of_losing(self.bankroll, rounds)
