"""The figures that a counter plans with."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from holecard.counting.ramp import Betting, bets_by_count, ends_of, folded, moments, ramp_of
from holecard.game.count import COUNTS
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


def _se(priced: Tally, played: Array) -> float:
    return Tally(*played.tolist()).sd / math.sqrt(priced.rounds)


def price_of(sums: Array, betting: Betting, pilot: Array | None = None) -> Price:
    """Means come from `sums` alone, and the best bets from the other rounds in `pilot`.

    Deviations come from both, since a short run can miss the big bets that make most of them.
    With no pilot the bets are chosen on `sums`, which flatters them.
    """
    played = sums if pilot is None else sums + pilot
    bets = bets_by_count(betting, sums if pilot is None else pilot)
    ramp = ramp_of(bets)
    flat = Tally(*sums.sum(axis=0).tolist())
    mean, _ = moments(sums, bets)
    _, variance = moments(played, bets)
    win_rate, sd = float(mean), math.sqrt(variance)

    ends = ends_of(played, list(ramp))
    rows = zip(COUNTS.tolist(), folded(sums, ends), folded(played, ends), bets, strict=True)
    table = []
    for count, priced_there, played_there, bet in rows:
        tally = Tally(*priced_there.tolist())
        if tally.rounds:
            se = _se(tally, played_there)
            table.append(CountRow(count, tally.rounds / flat.rounds, tally.mean, se, float(bet)))
    return Price(
        flat_ev=flat.mean,
        flat_ev_se=_se(flat, played.sum(axis=0)),
        win_rate=win_rate,
        win_rate_se=sd / math.sqrt(flat.rounds),
        sd=sd,
        **prospects(win_rate, sd, betting.bankroll)._asdict(),
        bankroll=betting.bankroll,
        rounds=int(flat.rounds),
        table=table,
        ramp=ramp,
        ends=ends,
    )
