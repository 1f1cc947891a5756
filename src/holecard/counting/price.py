"""The figures that a counter plans with."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from holecard.counting.ramp import Betting, bets_by_count, moments
from holecard.simulation.tally import Z95, Tally
from holecard.support.compiled import Array


class CountRow(NamedTuple):
    true_count: int
    frequency: float
    ev: float
    se: float
    bet: float


class Prospects(NamedTuple):
    """Where the edge is not positive there is no SCORE or N0, and ruin is certain."""

    score: float | None
    n0: float | None
    risk_of_ruin: float


def prospects(win_rate: float, sd: float, bankroll: float) -> Prospects:
    if win_rate <= 0 or sd == 0:
        return Prospects(None, None, 1.0)
    edge = (win_rate / sd) ** 2
    return Prospects(1e6 * edge, 1 / edge, math.exp(-2 * win_rate * bankroll / sd**2))


@dataclass(frozen=True)
class Price:
    """Money is in minimum bets per round dealt, whether the round was played or sat out."""

    flat_ev: float
    flat_ev_se: float
    win_rate: float
    win_rate_se: float
    sd: float
    score: float | None
    n0: float | None
    risk_of_ruin: float
    bankroll: float
    rounds: int
    table: list[CountRow] = field(repr=False)

    @property
    def interval(self) -> tuple[Prospects, Prospects]:
        """The prospects at the two ends of the win rate's 95% interval, worse first."""
        margin = Z95 * self.win_rate_se
        low, high = (
            prospects(self.win_rate + d, self.sd, self.bankroll) for d in (-margin, margin)
        )
        return low, high

    def chance_behind(self, rounds: int, standard_errors: float = 0) -> float:
        """By the normal approximation, if the win rate is off by so many standard errors."""
        win_rate = self.win_rate + standard_errors * self.win_rate_se
        return math.erfc(win_rate * math.sqrt(rounds / 2) / self.sd) / 2 if self.sd else 0.0


def price_of(sums: Array, betting: Betting) -> Price:
    counts, rows, bets = bets_by_count(sums, betting)
    flat, (mean, variance) = Tally(*sums.sum(axis=0).tolist()), moments(rows, bets)
    win_rate, sd = float(mean), float(np.sqrt(variance))
    tallies = (Tally(*row) for row in rows.tolist())
    table = [
        CountRow(count, tally.rounds / flat.rounds, tally.mean, tally.se, bet)
        for count, tally, bet in zip(counts.tolist(), tallies, bets.tolist(), strict=True)
    ]
    outlook = prospects(win_rate, sd, betting.bankroll)
    figures = flat.mean, flat.se, win_rate, sd / math.sqrt(flat.rounds), sd
    return Price(*figures, *outlook, betting.bankroll, int(flat.rounds), table)
