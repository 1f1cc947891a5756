"""Choose a bet ramp from results by count, and compute its win rate, SCORE and risk of ruin.

To *price* a ramp is to compute those results for it. A counter's play does not depend on the bet,
so one simulation with a bet of 1 prices every ramp.

Two kinds of array recur here, both indexed by a count's bin, its position in COUNTS:

- `sums[bin]` holds the number of rounds, their total winnings and their total squared winnings.
- `bets[bin]` holds the bet, which is 0 where the counter sits out.
"""

import math
from bisect import bisect_right
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.betting import Betting, usual_pace
from holecard.game.count import COUNTS, HIGHEST, LOWEST
from holecard.simulation.accumulators import (
    ADJUSTED,
    ROUNDS,
    ROUNDS_DEALT,
    Mean,
    RunningSums,
    total_weights,
)
from holecard.simulation.habits import NO_HABITS, Habits
from holecard.simulation.result import Z95

DEFAULT_RISK = 0.05
KELLY_RISK = math.exp(-2)  # The risk of ruin of the bets that make a bankroll grow fastest.
MAX_STEPS = 6  # A person can remember about this many bet sizes.

# The rarest counts are pooled, up to these shares of rounds. High counts carry the big bets.
_LOW_TAIL, _HIGH_TAIL = 0.01, 0.0006
_KELLY_SCALES = np.geomspace(1, 1e7, 8000)  # The values of K to try, in lowest bets.
_LOWEST_BET_FACTORS = 1.1 ** np.arange(-8, 5)  # The lowest bets to try, around an estimate.
_THINNING = 4  # With each of those, only every fourth value of K is tried, to save time.
# Var(X²) / E[X²]² for a round's result X. Fourth moments are not recorded, so this errs high.
_RELATIVE_VARIANCE_OF_SQUARES = 3


class Prospects(NamedTuple):
    """A bankroll as a random walk with a round's mean and standard deviation.

    The bets are never resized. Without an edge there is no SCORE or N0, and ruin is certain.
    """

    win_rate: float
    sd: float
    bankroll: float

    @property
    def has_edge(self) -> bool:
        """Whether the player wins in the long run."""
        return self.win_rate > 0 and self.sd > 0

    @property
    def score(self) -> float | None:
        """The win per 100 rounds of a bankroll of 10,000 that is bet to grow fastest."""
        return 1e6 * (self.win_rate / self.sd) ** 2 if self.has_edge else None

    @property
    def n0(self) -> float | None:
        """The number of rounds after which the expected win equals one standard deviation."""
        return (self.sd / self.win_rate) ** 2 if self.has_edge else None

    @property
    def risk_of_ruin(self) -> float:
        """The probability of ever losing the whole bankroll."""
        return math.exp(self._log_ruin) if self.has_edge else float(self.sd > 0)

    @property
    def _log_ruin(self) -> float:
        return -2 * self.win_rate * self.bankroll / self.sd**2

    def bankroll_for(self, risk: float) -> float | None:
        """Return the bankroll that has this risk of ruin."""
        return self.bankroll * math.log(risk) / self._log_ruin if self.has_edge else None

    def probability_of_losing(self, loss: float, rounds: float) -> float:
        """Return the probability of being `loss` behind after `rounds`, or ruined before then."""
        from scipy.special import log_ndtr, ndtr

        if not self.sd:
            return 0.0
        mean, sd = self.win_rate * rounds, self.sd * math.sqrt(rounds)
        behind = ndtr((-loss - mean) / sd)
        # By the reflection principle: the walks that were ruined but would have ended higher.
        log_stopped = self._log_ruin + log_ndtr((mean + loss - 2 * self.bankroll) / sd)
        return min(float(behind + math.exp(min(log_stopped, 0))), 1.0)

    def trip_risk(self, rounds: float) -> float:
        """Return the probability of losing the whole bankroll within `rounds`."""
        return self.probability_of_losing(self.bankroll, rounds)


def sums_by_count(counts: Array, *columns: Array | None) -> Array:
    """Add up each column by the whole `counts` of its entries. A column of None counts them."""
    bins = (np.clip(counts, LOWEST, HIGHEST) - LOWEST).astype(int)
    return np.column_stack([np.bincount(bins, column, len(COUNTS)) for column in columns])


def tail_counts(sums: Array, steps: list[int]) -> tuple[int, int]:
    """Return the lowest and highest count to keep apart. No tail spans one of the `steps`."""
    frequency = sums[:, 0] / sums[:, 0].sum()
    low = COUNTS[np.argmax(np.cumsum(frequency) >= _LOW_TAIL)]
    high = COUNTS[::-1][np.argmax(np.cumsum(frequency[::-1]) >= _HIGH_TAIL)]
    below_steps = [step - 1 for step in steps if step > LOWEST]
    return int(min([low, *below_steps])), int(max([high, *steps]))


def fold_tails(sums: Array, ends: tuple[int, int]) -> Array:
    """Return `sums` with each count beyond the `ends` added to the nearer end."""
    folded = np.zeros_like(sums)
    np.add.at(folded, np.clip(COUNTS, *ends) - LOWEST, sums)
    return folded


def pooled(sums: Array, steps: list[int]) -> tuple[Array, Array]:
    """Return the counts that occurred and their rows of `sums`, with each rare tail as one row."""
    rows = fold_tails(sums, tail_counts(sums, steps))
    occurred = rows[:, 0] > 0
    return COUNTS[occurred], rows[occurred]


def moments(rows: Array, bets: Array, unplayed: int = 0) -> tuple[Array, Array]:
    """Return the mean and variance of a round's winnings.

    Args:
        rows: Sums, with one row for each bet.
        bets: One ramp, or many along the first axis.
        unplayed: Further rounds that took time but were not played.
    """
    rounds, totals, squares = rows.T
    dealt = rounds.sum() + unplayed
    mean = bets @ totals / dealt
    return mean, np.maximum(bets**2 @ squares / dealt - mean**2, 0)


def _kelly_fractions(rows: Array) -> Array:
    """Return each row's EV over its mean square, made monotonic so that noise buys no big bet."""
    from scipy.optimize import isotonic_regression

    _, totals, squares = rows.T
    weights = np.maximum(squares, 1e-9)
    places = np.arange(len(rows))
    # The edge falls with the count if the tags have their signs reversed.
    rises = (places - np.average(places, weights=weights)) @ totals >= 0
    return isotonic_regression(totals / weights, weights=weights, increasing=rises).x


def _highest_score(rows: Array, ramps: Array) -> int:
    mean, variance = moments(rows, ramps)
    return int(np.argmax(mean / np.sqrt(np.maximum(variance, 1e-12))))


def _kelly_ramps(rows: Array, lowest_bet: float, top_bet: float) -> Array:
    """Return ramps[K, row]: K times the Kelly fraction, clipped to the two bets."""
    ramps = lowest_bet * _KELLY_SCALES[:, None] * _kelly_fractions(rows)
    return np.clip(ramps, lowest_bet, top_bet)


def best_ramp(rows: Array, spread: float, plays: Array | float = 1) -> tuple[Array, float]:
    """Return the bets from 1 to `spread` that have the highest SCORE, and their Kelly scale K.

    Args:
        rows: Sums, as `pooled` returns them.
        spread: The largest bet.
        plays: Whether each row is played, or sat out.
    """
    ramps = _kelly_ramps(rows, 1, spread) * plays
    best = _highest_score(rows, ramps)
    return ramps[best], float(_KELLY_SCALES[best])


def _candidate_ramps(betting: Betting, rows: Array, plays: Array) -> Array:
    """Return ramps[ramp, row] in whole chips: the one with the highest SCORE or, for a risk, many.

    Those for a risk form the efficient frontier, from the safest to the one that wins most.
    """

    def ramps_from(lowest_bet: float) -> Array:
        ramps = _kelly_ramps(rows, lowest_bet, betting.top_bet(lowest_bet))
        return betting.round_to_chips(ramps) * plays

    ramps = ramps_from(betting.unit)
    best = ramps[_highest_score(rows, ramps)]
    mean, variance = moments(rows, best)
    if not betting.risk or mean <= 0:
        return best[None]
    if betting.spread:  # A large bankroll can afford a lowest bet above the table's minimum.
        # The risk of ruin is exp(-2 mean bankroll / variance). With all bets multiplied by `scale`,
        # the best ramp has exactly the risk that was asked for.
        scale = float(2 * mean * betting.bankroll / (variance * -math.log(betting.risk)))
        affordable = min(betting.unit * scale, betting.table_maximum / betting.spread)
        lowest_bets = np.unique(betting.round_to_chips(affordable * _LOWEST_BET_FACTORS))
        raised = [ramps_from(bet)[::_THINNING] for bet in lowest_bets[lowest_bets > betting.unit]]
        ramps = np.concatenate([ramps, *raised])
    mean, variance = moments(rows, ramps)
    safest_first = np.argsort(-mean / variance, kind="stable")
    most_so_far = np.maximum.accumulate(mean[safest_first])
    return ramps[safest_first[np.diff(most_so_far, prepend=0) > 0]]


def candidate_bets(betting: Betting, sums: Array) -> Array:
    """Return bets[ramp, bin]: the user's ramp, or else the candidates found on `sums`."""
    if betting.ramp:
        steps = sorted(betting.ramp)
        ramps = np.array([[betting.ramp[step] for step in steps]], float)
        below_first_step = np.minimum(ramps[:, :1], betting.unit)
    else:
        counts, rows = pooled(sums, [betting.lowest_played])
        steps, plays = counts.tolist(), counts >= betting.lowest_played
        ramps = np.where(plays, _candidate_ramps(betting, rows, plays), betting.unit)
        below_first_step = ramps[:, :1]
    bets = np.hstack([below_first_step, ramps])[:, np.searchsorted(steps, COUNTS, "right")]
    return np.where(betting.lowest_played <= COUNTS, bets, 0)


def ramp_of(bets: Array) -> dict[int, float]:
    """Return {count: bet from that count up}, for the lowest count and wherever the bet changes."""
    changes = np.diff(bets, prepend=-1) != 0
    return dict(zip(COUNTS[changes].tolist(), bets[changes].tolist(), strict=True))


def merge_steps(sums: Array, bets: Array, max_steps: int) -> Array | None:
    """Pool the counts into `max_steps` bands, so that any ramp found on them has few enough bets.

    Giving two steps one bet costs their squared difference, weighted by their mean squares. So this
    is Ward's clustering of neighbouring steps.

    Returns:
        `sums` with each band's rounds moved to its first count, or None if `bets` needs no merging.
    """
    starts = np.flatnonzero(np.diff(bets, prepend=-1))
    surplus = np.count_nonzero(bets[starts]) - max_steps
    if surplus <= 0:
        return None
    squares = sums[:, 2] + 1e-9
    for _ in range(surplus):
        weights = np.add.reduceat(squares, starts)
        levels = np.add.reduceat(squares * bets, starts) / weights
        costs = np.diff(levels) ** 2 / (1 / weights[:-1] + 1 / weights[1:])
        costs[levels[:-1] == 0] = np.inf  # Sitting out stays as it is.
        starts = np.delete(starts, np.argmin(costs) + 1)
    merged = np.zeros_like(sums)
    merged[starts] = np.add.reduceat(sums, starts)
    return merged


class CountRow(NamedTuple):
    """One count's share of the rounds, its EV for a bet of 1 with a standard error, and its bet."""

    true_count: int
    frequency: float
    ev: float
    se: float
    bet: float


class PriceFields:
    """The fields of a `Price`, which a `CountRun` offers too. `CountRun` describes them."""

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
    trip_risk: float
    risk: float
    bankroll_needed: float | None
    average_bet: float
    average_bet_se: float | None
    share_played: float
    share_played_se: float
    outcomes: dict[str, float] | None
    table: list[CountRow]
    frequency_se: list[float]
    ramp: dict[int, float]
    ends: tuple[int, int]


class Price(PriceFields, SimpleNamespace):
    """What one ramp wins and risks. Amounts are per round dealt, whether played or sat out."""

    @property
    def per_hour_se(self) -> float:
        """The standard error of the hourly win."""
        return self.win_rate_se * self.rounds_per_hour

    def prospects(self, standard_errors: float = 0) -> Prospects:
        """Return the prospects if the win rate is off by this many standard errors."""
        return Prospects(self.win_rate + standard_errors * self.win_rate_se, self.sd, self.bankroll)

    @property
    def interval(self) -> tuple[Prospects, Prospects]:
        """The prospects at the two ends of the win rate's 95% interval, worse first."""
        return self.prospects(-Z95), self.prospects(Z95)

    @property
    def trip_risk_interval(self) -> tuple[float, float]:
        """The 95% interval of `trip_risk`, which allows for the standard deviation's error too."""
        (worse, better), margin = self.interval, Z95 * self.sd_se
        ends = better._replace(sd=max(self.sd - margin, 0)), worse._replace(sd=self.sd + margin)
        low, high = (end.trip_risk(self.hours * self.rounds_per_hour) for end in ends)
        return min(low, self.trip_risk), max(high, self.trip_risk)


def price_of(
    sample: RunningSums,
    betting: Betting,
    pilot: RunningSums | None = None,
    others: int = 0,
    habits: Habits = NO_HABITS,
) -> Price:
    """Choose the bets that `betting` asks for, and price them.

    Args:
        sample: The rounds from which all means are estimated.
        betting: The ramp, or the limits within which to find one.
        pilot: Other rounds, on which the ramp and the control variates' weights are chosen.
            Variances use both, because a short run can miss the big bets that dominate them.
            Without a pilot the ramp is chosen on `sample`, which biases its win rate upwards.
        others: The number of other players at the table.
        habits: The counter's spots, and when it enters and leaves.
    """
    risk = betting.risk or DEFAULT_RISK
    both = sample if pilot is None else sample + pilot
    for_errors = sample if sample.plain else both

    def mean_per_round(bets: Array | float) -> Mean:
        winnings = total_weights(ADJUSTED, bets)
        winnings = pilot.drift_adjusted(winnings) if pilot else winnings
        return sample.mean(winnings, ROUNDS_DEALT, for_errors)

    def prospects_of(bets: Array, won: Mean | None = None) -> Prospects:
        _, variance = moments(both.adjusted_sums, bets, both.unplayed)
        won = won or mean_per_round(bets)
        return Prospects(won.value, math.sqrt(variance), betting.bankroll)

    def choose_bets(sums: Array) -> Array:
        """Of ramps that `sums` orders by risk, take the last whose measured risk is allowed."""
        ramps: list[Array] = list(candidate_bets(betting, sums))
        if len(ramps) == 1:
            return ramps[0]
        within = bisect_right(ramps, risk, key=lambda bets: prospects_of(bets).risk_of_ruin)
        return ramps[max(within - 1, 0)]

    pilot_sums = (pilot or sample).adjusted_sums
    bets = choose_bets(pilot_sums)
    if not betting.ramp:
        merged = merge_steps(pilot_sums, bets, betting.max_steps or MAX_STEPS)
        bets = bets if merged is None else choose_bets(merged)

    won, flat = mean_per_round(bets), mean_per_round(1)
    prospects, ramp = prospects_of(bets, won), ramp_of(bets)
    ends = tail_counts(both.sums, list(ramp))
    table, frequency_se = _count_rows(sample, for_errors, bets, ends)
    played = total_weights(ROUNDS, bets > 0)
    share = sample.mean(played, ROUNDS_DEALT, for_errors)
    staked = total_weights(ROUNDS, habits.spots * bets)
    average_bet = sample.mean(staked, played, for_errors) if share.value else Mean(0, 0)
    pace = betting.rounds_per_hour or default_pace(ramp, others, habits)
    return Price(
        flat_ev=flat.value,
        flat_ev_se=flat.se,
        win_rate=prospects.win_rate,
        win_rate_se=prospects.sd / math.sqrt(sample.rounds) if sample.plain else won.se,
        sd=prospects.sd,
        sd_se=_variance_se(for_errors, bets) / (2 * prospects.sd or 1),
        score=prospects.score,
        n0=prospects.n0,
        risk_of_ruin=prospects.risk_of_ruin,
        bankroll=betting.bankroll,
        rounds=sample.dealt,
        rounds_per_hour=pace,
        per_hour=prospects.win_rate * pace,
        sd_per_hour=prospects.sd * math.sqrt(pace),
        hours=betting.hours,
        trip_risk=prospects.trip_risk(betting.hours * pace),
        risk=risk,
        bankroll_needed=prospects.bankroll_for(risk),
        average_bet=average_bet.value,
        average_bet_se=average_bet.se,
        share_played=share.value,
        share_played_se=share.se,
        outcomes=_outcomes(sample, bets),
        table=table,
        frequency_se=frequency_se,
        ramp=ramp,
        ends=ends,
    )


def default_pace(ramp: dict[int, float], others: int, habits: Habits) -> float:
    """Return the usual rounds an hour. A counter who ever watches needs another player there."""
    watches = 0 in ramp.values() or habits.enter_at is not None or habits.leave_below is not None
    return usual_pace(max(others, watches), habits.spots)


def _count_rows(
    sample: RunningSums, for_errors: RunningSums, bets: Array, ends: tuple[int, int]
) -> tuple[list[CountRow], list[float]]:
    """Return a row for each count that occurred, and the standard error of each frequency."""
    table, frequency_se = [], []
    for count in range(ends[0], ends[1] + 1):
        in_row = np.clip(COUNTS, *ends) == count
        rounds = total_weights(ROUNDS, in_row)
        if rounds @ sample.totals:
            frequency = sample.mean(rounds, ROUNDS_DEALT, for_errors)
            edge = sample.mean(total_weights(ADJUSTED, in_row), rounds, for_errors)
            table.append(CountRow(count, frequency.value, *edge, float(bets[count - LOWEST])))
            frequency_se.append(frequency.se)
    return table, frequency_se


def _variance_se(sample: RunningSums, bets: Array) -> float:
    """Return the variance's standard error, from how often each bet occurred and what it won."""
    rounds, _, squares = sample.sums.T
    mean_squares = bets**2 * squares / np.where(rounds, rounds, 1)
    from_counts = sample.mean(total_weights(ROUNDS, mean_squares), ROUNDS_DEALT, sample).se
    from_results = math.sqrt(_RELATIVE_VARIANCE_OF_SQUARES * rounds @ mean_squares**2)
    return math.hypot(from_counts, from_results / sample.dealt)


def _outcomes(sample: RunningSums, bets: Array) -> dict[str, float] | None:
    if sample.outcomes is None or not (rounds := sample.outcomes[bets > 0].sum(axis=0)).any():
        return None
    return dict(zip(("won", "pushed", "lost"), (rounds / rounds.sum()).tolist(), strict=True))


class AgentBets(NamedTuple):
    """The results of an agent that chooses its own bets, and so follows no ramp."""

    sample: RunningSums  # The run's rounds, each weighted by what the agent staked on it.
    pilot: RunningSums
    bet_totals: Array  # [bin]
    variance_reduced: bool  # False if the wrappers changed the deal or hidden cards were read.
    missing_states: int  # States that occurred but that the agent's table lacks.

    def price(self, flat: RunningSums, flat_pilot: RunningSums | None, betting: Betting) -> Price:
        """Price the agent's bets, given the same rounds with a bet of 1.

        The bet of each row of the table, and of the ramp, is the agent's mean bet at that count.
        """
        unit_bets = betting.model_copy(update={"ramp": {LOWEST: 1}})
        by_count = price_of(flat, unit_bets, flat_pilot)
        rounds = flat.sums[:, 0]
        staked, played = fold_tails(np.column_stack([self.bet_totals, rounds]), by_count.ends).T
        mean_bets = staked / np.maximum(played, 1)
        price = price_of(self.sample, unit_bets, self.pilot)
        price.flat_ev, price.flat_ev_se = by_count.flat_ev, by_count.flat_ev_se
        price.average_bet, price.average_bet_se = float(self.bet_totals.sum() / rounds.sum()), None
        price.table = [
            row._replace(bet=float(mean_bets[row.true_count - LOWEST])) for row in by_count.table
        ]
        lowest, *higher = price.table
        price.ramp = {LOWEST: lowest.bet} | {row.true_count: row.bet for row in higher}
        return price
