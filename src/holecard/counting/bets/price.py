"""The figures that a counter plans with."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.bets.betting import Betting
from holecard.counting.bets.money import usual_pace
from holecard.counting.bets.prospects import USUAL_RISK, Prospects
from holecard.counting.bets.ramp import choice_of_bets, ends_of, moments, ramp_of
from holecard.game.count import COUNTS
from holecard.simulation.accumulators import (
    ADJUSTED,
    ROUNDS,
    ROUNDS_DEALT,
    Mean,
    RunningSums,
    total_weights,
)
from holecard.simulation.result import Z95

# The variance of a squared result over its mean squared. It is not kept; this is rather high.
_SCATTER_OF_SQUARES = 3


class CountRow(NamedTuple):
    true_count: int
    frequency: float
    ev: float
    se: float
    bet: float


@dataclass(frozen=True)
class Price:
    """Amounts are in the ramp's units, per round dealt, whether it was played or sat out."""

    flat_ev: float
    flat_ev_se: float
    win_rate: float
    win_rate_se: float
    sd: float
    sd_se: float
    score: float | None
    n0: float | None
    risk_of_ruin: float
    bankroll: float
    rounds: int
    rounds_per_hour: float
    per_hour: float
    sd_per_hour: float
    hours: float
    trip_risk: float  # Of losing the bankroll within those hours.
    risk: float  # As asked, or else the usual one.
    bankroll_needed: float | None  # For that risk.
    average_bet: float  # On all spots together, in a round that is played.
    average_bet_se: float | None  # Not known for an agent.
    share_played: float
    share_played_se: float
    outcomes: dict[str, float] | None  # The shares of rounds played: won, pushed and lost.
    table: list[CountRow] = field(repr=False)
    frequency_se: list[float] = field(repr=False)  # For each row of the table.
    ramp: dict[int, float] = field(repr=False)  # The bet from each count up. 0 is sitting out.
    ends: tuple[int, int] = field(repr=False)  # These rows take in the counts beyond them.

    def prospects(self, standard_errors: float = 0) -> Prospects:
        """If the win rate is off by so many standard errors."""
        return Prospects(self.win_rate + standard_errors * self.win_rate_se, self.sd, self.bankroll)

    @property
    def interval(self) -> tuple[Prospects, Prospects]:
        """The prospects at the two ends of the win rate's 95% interval, worse first."""
        return self.prospects(-Z95), self.prospects(Z95)

    @property
    def trip_risk_interval(self) -> tuple[float, float]:
        """On a short trip the error of the standard deviation counts as much as the win rate's."""
        (worse, better), margin = self.interval, Z95 * self.sd_se
        ends = better._replace(sd=max(self.sd - margin, 0)), worse._replace(sd=self.sd + margin)
        low, high = (end.trip_risk(self.hours * self.rounds_per_hour) for end in ends)
        return min(low, self.trip_risk), max(high, self.trip_risk)


def _rows(
    ledger: RunningSums, spread: RunningSums, bets: Array, ends: tuple[int, int]
) -> tuple[list[CountRow], list[float]]:
    table, frequency_se = [], []
    for count in range(ends[0], ends[1] + 1):
        in_row = np.clip(COUNTS, *ends) == count
        rounds = total_weights(ROUNDS, in_row)
        if rounds @ ledger.totals:
            frequency = ledger.mean(rounds, ROUNDS_DEALT, spread)
            edge = ledger.mean(total_weights(ADJUSTED, in_row), rounds, spread)
            table.append(CountRow(count, frequency.value, *edge, float(bets[count - COUNTS[0]])))
            frequency_se.append(frequency.se)
    return table, frequency_se


def _variance_se(ledger: RunningSums, bets: Array) -> float:
    """It is off by how often the big bets came up, and by how large their results were."""
    rounds, _, squares = ledger.sums.T
    mean_squares = bets**2 * squares / np.where(rounds, rounds, 1)
    by_counts = ledger.mean(total_weights(ROUNDS, mean_squares), ROUNDS_DEALT, ledger).se
    by_results = math.sqrt(_SCATTER_OF_SQUARES * rounds @ mean_squares**2) / ledger.dealt
    return math.hypot(by_counts, by_results)


def _outcomes(ledger: RunningSums, bets: Array) -> dict[str, float] | None:
    if ledger.outcomes is None or not (rounds := ledger.outcomes[bets > 0].sum(axis=0)).any():
        return None
    return dict(zip(("won", "pushed", "lost"), (rounds / rounds.sum()).tolist(), strict=True))


def price_of(
    ledger: RunningSums,
    betting: Betting,
    pilot: RunningSums | None = None,
    others: int = 0,
    spots: int = 1,
) -> Price:
    """Means come from `ledger` alone. The bets, and the drift's weight, are chosen on the `pilot`.

    Deviations come from both, since a short run can miss the big bets that make most of them.
    With no pilot the bets are chosen on the rounds that price them, which flatters them.
    """
    played = ledger if pilot is None else ledger + pilot
    spread = ledger if ledger.plain else played

    def per_round(stakes: Array | float) -> Mean:
        won = total_weights(ADJUSTED, stakes)
        return ledger.mean(pilot.drift_adjusted(won) if pilot else won, ROUNDS_DEALT, spread)

    def priced(bets: Array) -> tuple[Mean, Prospects]:
        won, (_, variance) = per_round(bets), moments(played.adjusted_sums, bets, played.watched)
        return won, Prospects(won.value, math.sqrt(variance), betting.bankroll)

    def risk_of(bets: Array) -> float:
        _, outlook = priced(bets)
        return outlook.risk_of_ruin

    choice, risk = (
        choice_of_bets(betting, (pilot or ledger).adjusted_sums),
        betting.risk or USUAL_RISK,
    )
    # The pilot ranks the ramps. How far to go among them is measured, so that the risk is kept to.
    borne = bisect_right(list(choice), risk, key=risk_of) if len(choice) > 1 else 0
    bets = choice[max(borne - 1, 0)]

    won, outlook = priced(bets)
    flat, ramp = per_round(1), ramp_of(bets)
    ends = ends_of(played.sums, list(ramp))
    table, frequency_se = _rows(ledger, spread, bets, ends)
    staked = total_weights(ROUNDS, bets > 0)
    share = ledger.mean(staked, ROUNDS_DEALT, spread)
    bet = (
        ledger.mean(total_weights(ROUNDS, spots * bets), staked, spread)
        if share.value
        else Mean(0, 0)
    )
    pace = betting.rounds_per_hour or usual_pace(others, spots)
    return Price(
        flat_ev=flat.value,
        flat_ev_se=flat.se,
        win_rate=outlook.win_rate,
        win_rate_se=outlook.sd / math.sqrt(ledger.rounds) if ledger.plain else won.se,
        sd=outlook.sd,
        sd_se=_variance_se(spread, bets) / (2 * outlook.sd or 1),
        score=outlook.score,
        n0=outlook.n0,
        risk_of_ruin=outlook.risk_of_ruin,
        bankroll=betting.bankroll,
        rounds=ledger.dealt,
        rounds_per_hour=pace,
        per_hour=outlook.win_rate * pace,
        sd_per_hour=outlook.sd * math.sqrt(pace),
        hours=betting.hours,
        trip_risk=outlook.trip_risk(betting.hours * pace),
        risk=risk,
        bankroll_needed=outlook.bankroll_for(risk),
        average_bet=bet.value,
        average_bet_se=bet.se,
        share_played=share.value,
        share_played_se=share.se,
        outcomes=_outcomes(ledger, bets),
        table=table,
        frequency_se=frequency_se,
        ramp=ramp,
        ends=ends,
    )
