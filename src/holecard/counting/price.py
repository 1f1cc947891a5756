"""The figures that a counter plans with."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from holecard.counting.ramp import Betting, bets_by_count, ends_of, moments, ramp_of
from holecard.game.count import COUNTS
from holecard.simulation.books import FAIR, ROUNDS
from holecard.simulation.ledger import Ledger, Mean, weights
from holecard.simulation.tally import Z95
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
    if sd == 0:  # Nothing was ever staked.
        return Prospects(None, None, 0.0)
    if win_rate <= 0:
        return Prospects(None, None, 1.0)
    edge = (win_rate / sd) ** 2
    return Prospects(1e6 * edge, 1 / edge, math.exp(-2 * win_rate * bankroll / sd**2))


@dataclass(frozen=True)
class Price:
    """Money is in the ramp's units, per round dealt, whether the round was played or sat out."""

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
    frequency_se: list[float] = field(repr=False)  # For each row of the table.
    ramp: dict[int, float] = field(repr=False)  # The bet from each count up. 0 is sitting out.
    ends: tuple[int, int] = field(repr=False)  # These rows take in the counts beyond them.

    @property
    def win_rate_interval(self) -> tuple[float, float]:
        margin = Z95 * self.win_rate_se
        return self.win_rate - margin, self.win_rate + margin

    @property
    def interval(self) -> tuple[Prospects, Prospects]:
        """The prospects at the two ends of the win rate's 95% interval, worse first."""
        worse, better = (prospects(end, self.sd, self.bankroll) for end in self.win_rate_interval)
        return worse, better

    def chance_behind(self, rounds: int, standard_errors: float = 0) -> float:
        """Of being down or ruined by then, if the win rate is off by so many standard errors."""
        from scipy.special import log_ndtr, ndtr

        if not self.sd:
            return 0.0
        win_rate = self.win_rate + standard_errors * self.win_rate_se
        expected = win_rate * rounds
        swing = self.sd * math.sqrt(rounds)
        down = ndtr(-expected / swing)
        # By reflection, the walks that would have ended ahead if ruin had not stopped them.
        log_ruin = -2 * win_rate * self.bankroll / self.sd**2
        stopped = math.exp(log_ruin + log_ndtr((expected - 2 * self.bankroll) / swing))
        return min(float(down + stopped), 1.0)


def _rows(
    ledger: Ledger, spread: Ledger, bets: Array, ends: tuple[int, int]
) -> tuple[list[CountRow], list[float]]:
    table, frequency_se = [], []
    for count in range(ends[0], ends[1] + 1):
        in_row = np.clip(COUNTS, *ends) == count
        rounds = weights(ROUNDS, in_row)
        if rounds @ ledger.totals:
            frequency = ledger.mean(rounds, weights(ROUNDS, 1), spread)
            edge = ledger.mean(weights(FAIR, in_row), rounds, spread)
            table.append(CountRow(count, frequency.value, *edge, float(bets[count - COUNTS[0]])))
            frequency_se.append(frequency.se)
    return table, frequency_se


def price_of(ledger: Ledger, betting: Betting, pilot: Ledger | None = None) -> Price:
    """Means come from `ledger` alone. The bets, and the drift's weight, are chosen on the `pilot`.

    Deviations come from both, since a short run can miss the big bets that make most of them.
    With no pilot the bets are chosen on the rounds that price them, which flatters them.
    """
    played = ledger if pilot is None else ledger + pilot
    spread = ledger if ledger.plain else played
    bets = bets_by_count(betting, (pilot or ledger).fair_sums)

    def per_round(stakes: Array | float) -> Mean:
        won = weights(FAIR, stakes)
        return ledger.mean(pilot.less_drift(won) if pilot else won, weights(ROUNDS, 1), spread)

    flat, (win_rate, win_rate_se) = per_round(1), per_round(bets)
    _, variance = moments(played.fair_sums, bets)
    sd, ramp = math.sqrt(variance), ramp_of(bets)
    ends = ends_of(played.sums, list(ramp))
    table, frequency_se = _rows(ledger, spread, bets, ends)
    return Price(
        flat_ev=flat.value,
        flat_ev_se=flat.se,
        win_rate=win_rate,
        win_rate_se=sd / math.sqrt(ledger.rounds) if ledger.plain else win_rate_se,
        sd=sd,
        **prospects(win_rate, sd, betting.bankroll)._asdict(),
        bankroll=betting.bankroll,
        rounds=ledger.rounds,
        table=table,
        frequency_se=frequency_se,
        ramp=ramp,
        ends=ends,
    )
