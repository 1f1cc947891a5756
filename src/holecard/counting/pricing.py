"""Choose a bet ramp from results by count, and compute its win rate, SCORE and risk of ruin.

A *ramp* gives the bet at each count, and a *step* is a run of counts with the same bet. To *price*
a ramp is to compute those results for it. SCORE is 10⁶ (win rate / standard deviation)². A
counter's play does not depend on the bet, so one simulation with a bet of 1 prices every ramp.

Unless the user gives a ramp, `price_of` searches for one. The candidates come from the *pilot*, a
separate set of rounds, so that fitting them to noise does not inflate the measured win rate.

1. Pool the rare counts at each extreme into one row (`pooled`).
2. Make Kelly ramps (`_kelly_ramps`). The Kelly bet at a count is a bankroll K times that count's
   EV over its mean squared result. Each of 8,000 values of K gives one ramp, which is clipped to
   the lowest and highest bet allowed and, if the bets are money, rounded to chips.
3. Without a target risk, or without an edge, take the ramp with the highest SCORE and go to 6.
4. With a target risk, keep the efficient frontier (`_search_ramps`): order the ramps from safest to
   riskiest, and drop each that wins no more than a safer one. Under a spread, ramps whose lowest
   bet is above the table's minimum compete too.
5. Bisect the frontier for the last ramp whose risk of ruin is within the target, or else take the
   safest (`choose_bets` in `price_of`). This risk uses the main rounds' win rate, as reported.
6. If the ramp has more bet sizes than `max_steps`, merge neighbouring steps into that many bands
   (`merge_steps`), and search once more with each band as a single count.

A count's *bin* is its position among the 128 values of `COUNTS`. A *row* is one of the counts that
remain after pooling. The arrays are:

- `sums`, shape (bins, 3): the number of rounds, their total winnings and their total squared
  winnings, with a bet of 1.
- `rows`, shape (rows, 3): the same after pooling.
- `is_played`, shape (rows,): False where the counter sits out.
- `ramps`, shape (ramps, rows): the bets of many candidate ramps.
- `bets`, shape (bins,): the bets of one ramp, with 0 where the counter sits out. `candidate_bets`
  returns many of these, in shape (ramps, bins).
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
_KELLY_SCALES = np.geomspace(1, 1e7, 8000)  # The Kelly bankrolls K to try, in lowest bets.
_LOWEST_BET_FACTORS = 1.1 ** np.arange(-8, 5)  # The lowest bets to try, around an estimate.
_THINNING = 4  # With each of those, only every fourth value of K is tried, to save time.
# Var(X²) / E[X²]² for a round's result X. Fourth moments are not recorded, so this errs high.
_RELATIVE_VARIANCE_OF_SQUARES = 3


class Prospects(NamedTuple):
    """The outlook for a bankroll: its risk of ruin and related measures, by a random-walk model.

    The model assumes that bets are never resized as the bankroll changes. Without an edge, `score`
    and `n0` are None, and ruin is certain for anyone who bets.

    Attributes:
        win_rate: The mean winnings of a round.
        sd: The standard deviation of a round's winnings.
        bankroll: The starting bankroll, in the same unit.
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
        """SCORE, the usual measure of a counter's return for its risk, or None without an edge.

        It is 10⁶ (win_rate / sd)²: the win per 100 rounds of a bankroll of 10,000, with the bets
        scaled so that the bankroll grows fastest.
        """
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
        """Return the bankroll whose risk of ruin would be `risk`, or None if there is no edge."""
        return self.bankroll * math.log(risk) / self._log_ruin if self.has_edge else None

    def probability_of_losing(self, loss: float, rounds: float) -> float:
        """Return the probability of being at least `loss` behind after `rounds`, or ruined sooner.

        `loss` is in the bankroll's unit, and must not exceed the bankroll.
        """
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
    """Group entries by their true or running count, and add up each of `columns` in every group.

    Args:
        counts: Each entry's count, a whole number. It is clipped to the range of `COUNTS`, −64 to
            63.
        *columns: Arrays with a value for each entry. None stands for ones, and so gives the number
            of entries at each count.

    Returns:
        An array with a row for each count in `COUNTS`, and a column for each of `columns`.
    """
    bins = (np.clip(counts, LOWEST, HIGHEST) - LOWEST).astype(int)
    return np.column_stack([np.bincount(bins, column, len(COUNTS)) for column in columns])


def tail_counts(sums: Array, steps: list[int]) -> tuple[int, int]:
    """Return the low and the high count beyond which counts are too rare to estimate one by one.

    Callers merge the counts beyond each of these two ends into that end.

    Args:
        sums: A row for each count in `COUNTS`, whose first column is its number of rounds.
        steps: The counts at which the bet changes. The ends move outwards if necessary, so that
            counts with different bets are never merged.
    """
    frequency = sums[:, 0] / sums[:, 0].sum()
    low = COUNTS[np.argmax(np.cumsum(frequency) >= _LOW_TAIL)]
    high = COUNTS[::-1][np.argmax(np.cumsum(frequency[::-1]) >= _HIGH_TAIL)]
    below_steps = [step - 1 for step in steps if step > LOWEST]
    return int(min([low, *below_steps])), int(max([high, *steps]))


def fold_tails(sums: Array, ends: tuple[int, int]) -> Array:
    """Merge the results at extreme counts into `ends`, the lowest and highest count to keep.

    `sums` has a row for each count in `COUNTS`. In the copy that is returned, each row beyond an
    end has been added to that end's row, and is zero.
    """
    folded = np.zeros_like(sums)
    np.add.at(folded, np.clip(COUNTS, *ends) - LOWEST, sums)
    return folded


def pooled(sums: Array, steps: list[int]) -> tuple[Array, Array]:
    """Condense results by count: merge the rare counts at each extreme, and drop counts never seen.

    Args:
        sums: For each count in `COUNTS`, the rounds, their winnings and their squared winnings.
        steps: The counts at which the bet changes. No merge crosses one.

    Returns:
        The counts that remain, in rising order, and a row of sums for each.
    """
    rows = fold_tails(sums, tail_counts(sums, steps))
    occurred = rows[:, 0] > 0
    return COUNTS[occurred], rows[occurred]


def moments(rows: Array, bets: Array, unplayed: int = 0) -> tuple[Array, Array]:
    """Return the mean and the variance of a round's winnings under one bet ramp, or under many.

    Args:
        rows: Shape (counts, 3): at each count, the number of rounds, their total winnings and their
            total squared winnings, with a bet of 1.
        bets: The bet at each of those counts, in shape (counts,) or (ramps, counts).
        unplayed: Further rounds that took time but were not played. They count as winning 0.
    """
    rounds, totals, squares = rows.T
    dealt = rounds.sum() + unplayed
    mean = bets @ totals / dealt
    return mean, np.maximum(bets**2 @ squares / dealt - mean**2, 0)


def _kelly_fractions(rows: Array) -> Array:
    """Return each count's Kelly bet as a share of the bankroll: EV over mean squared result.

    `rows` holds the rounds, total winnings and total squared winnings at each count, in order. The
    fractions are made monotonic in the count, so that a lucky count does not get a big bet.
    """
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
    """Return a bet ramp for each of many bankrolls K: the Kelly bets for K, clipped to the limits.

    Args:
        rows: The rounds, total winnings and total squared winnings at each count, in order.
        lowest_bet: The smallest bet allowed. The values of K are `_KELLY_SCALES` times this.
        top_bet: The largest bet allowed.

    Returns:
        The bets, in shape (values of K, counts).
    """
    ramps = lowest_bet * _KELLY_SCALES[:, None] * _kelly_fractions(rows)
    return np.clip(ramps, lowest_bet, top_bet)


def best_ramp(rows: Array, spread: float, is_played: Array | float = 1) -> tuple[Array, float]:
    """Find the bets, from 1 to `spread`, with the best ratio of win rate to standard deviation.

    That ramp has the highest SCORE. Its bet at a count is K times the count's EV over its mean
    squared result, clipped to the limits. So it is Kelly betting for a bankroll of K.

    Args:
        rows: The rounds, total winnings and total squared winnings at each count, in order.
        spread: The largest bet.
        is_played: For each row, False if the counter sits out. By default all are played.

    Returns:
        The bet for each row, and K.
    """
    ramps = _kelly_ramps(rows, 1, spread) * is_played
    best = _highest_score(rows, ramps)
    return ramps[best], float(_KELLY_SCALES[best])


def _search_ramps(betting: Betting, rows: Array, is_played: Array) -> Array:
    """Search the Kelly bet ramps that the betting options allow, and return the best of them.

    Without a target risk of ruin, or without an edge, that is only the ramp with the highest SCORE
    (the best ratio of win rate to standard deviation). Otherwise it is the efficient frontier: the
    ramps that win more than every safer one, from the safest to the one that wins most.

    Args:
        betting: The limits, the chip, the bankroll and the target risk.
        rows: The rounds, total winnings and total squared winnings at each count, in order.
        is_played: For each row, False if the counter sits out.

    Returns:
        The bets, in shape (ramps, rows). They are whole chips if they are money.
    """

    def ramps_from(lowest_bet: float) -> Array:
        ramps = _kelly_ramps(rows, lowest_bet, betting.top_bet(lowest_bet))
        return betting.round_to_chips(ramps) * is_played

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
    # The risk of ruin falls as mean / variance rises. Keep each ramp that beats all safer ones.
    safest_first = np.argsort(-mean / variance, kind="stable")
    most_so_far = np.maximum.accumulate(mean[safest_first])
    return ramps[safest_first[np.diff(most_so_far, prepend=0) > 0]]


def candidate_bets(betting: Betting, sums: Array) -> Array:
    """Return the bet ramps to choose among, each as a bet for every count in `COUNTS`.

    There is one ramp if the user gave it, or if no target risk of ruin was set, in which case it
    has the best ratio of win rate to standard deviation. For a target risk there are usually many,
    from the safest to the one that wins most.

    Args:
        betting: The user's ramp, or the limits within which to search.
        sums: For each count in `COUNTS`, the rounds, their winnings and their squared winnings.

    Returns:
        The bets, in shape (ramps, counts), with 0 where the counter sits out.
    """
    if betting.ramp:
        steps = sorted(betting.ramp)
        ramps = np.array([[betting.ramp[step] for step in steps]], float)
        below_first_step = np.minimum(ramps[:, :1], betting.unit)
    else:
        counts, rows = pooled(sums, [betting.lowest_played])
        steps, is_played = counts.tolist(), counts >= betting.lowest_played
        ramps = np.where(is_played, _search_ramps(betting, rows, is_played), betting.unit)
        below_first_step = ramps[:, :1]
    # Spread the steps over all counts: each count takes the bet of the last step at or below it.
    bets = np.hstack([below_first_step, ramps])[:, np.searchsorted(steps, COUNTS, "right")]
    return np.where(betting.lowest_played <= COUNTS, bets, 0)


def ramp_of(bets: Array) -> dict[int, float]:
    """Compress an array with a bet for every count in `COUNTS` to {count: bet from that count up}.

    The keys are the lowest count and each count at which the bet changes.
    """
    changes = np.diff(bets, prepend=-1) != 0
    return dict(zip(COUNTS[changes].tolist(), bets[changes].tolist(), strict=True))


def merge_steps(sums: Array, bets: Array, max_steps: int) -> Array | None:
    """Group neighbouring counts into bands, so that a ramp has few enough bet sizes to remember.

    A step is a run of counts with the same bet. The two neighbouring steps that are cheapest to
    merge are merged, until `max_steps` remain. The cost is the squared difference of their bets,
    weighted by their squared winnings, so this is Ward's clustering.

    Args:
        sums: For each count in `COUNTS`, the rounds, their winnings and their squared winnings.
        bets: The ramp found so far, as a bet for each of those counts.
        max_steps: The most bet sizes allowed, apart from sitting out.

    Returns:
        `sums` with each band's totals moved to its first count, so that a new search on them gives
        each band one bet. None if `bets` has few enough steps already.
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
    """One line of a counting run's table of results by count.

    Attributes:
        true_count: The count before the deal.
        frequency: The share of all rounds dealt that were played at this count.
        ev: The mean winnings of those rounds with a bet of 1.
        se: The standard error of `ev`.
        bet: The bet at this count.
    """

    true_count: int
    frequency: float
    ev: float
    se: float
    bet: float


class PriceFields:
    """The names and types of a bet ramp's results, such as its win rate and its risk of ruin.

    `Price` stores the values, and `CountRun` exposes them as its own attributes, so both inherit
    these declarations. The docstring of `CountRun` says what each means.
    """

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
    """What one bet ramp (a bet for each count) wins and risks, with standard errors.

    `PriceFields` lists the attributes. The win rate and its standard deviation are per round dealt,
    whether the counter played it or sat out.
    """

    @property
    def per_hour_se(self) -> float:
        """The standard error of the hourly win."""
        return self.win_rate_se * self.rounds_per_hour

    def prospects(self, standard_errors: float = 0) -> Prospects:
        """Return the bankroll's random-walk model, which gives the SCORE and the risk of ruin.

        Args:
            standard_errors: How far to shift the estimated win rate first, in standard errors. A
                shift each way gives a confidence interval for those results.
        """
        return Prospects(self.win_rate + standard_errors * self.win_rate_se, self.sd, self.bankroll)

    @property
    def interval(self) -> tuple[Prospects, Prospects]:
        """Two models of the bankroll: at the low and the high end of the win rate's 95% interval.

        Each gives a risk of ruin and a SCORE (risk-adjusted win rate), so together they give a 95%
        interval for either result.
        """
        return self.prospects(-Z95), self.prospects(Z95)

    @property
    def trip_risk_interval(self) -> tuple[float, float]:
        """The 95% interval of the probability of losing the bankroll within the trip's `hours`.

        It allows for the errors of both the win rate and the standard deviation.
        """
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
    """Choose the bet at each count as `betting` asks, and compute what those bets win and risk.

    Args:
        sample: Simulated results by count, with a bet of 1. All means are estimated from them.
        betting: The user's bet ramp, or the limits within which to search for one.
        pilot: Independent rounds, on which the ramp and the control variates' weights are chosen.
            Variances use both sets, because a short run can miss the big bets that dominate them.
            Without a pilot the ramp is chosen on `sample`, which biases its win rate upwards.
        others: The number of other players at the table, which sets the default rounds an hour.
        habits: How many hands the counter plays at once, and when it joins and leaves a table.
    """
    risk = betting.risk or DEFAULT_RISK
    both = sample if pilot is None else sample + pilot
    # In `plain` sums, from release 0.1.0, a sample is a round. In a pilot it is a whole shoe.
    error_sample = sample if sample.plain else both

    def mean_per_round(bets: Array | float) -> Mean:
        # These weights select each count's variance-reduced winnings, times its bet.
        weights = total_weights(ADJUSTED, bets)
        weights = pilot.drift_adjusted(weights) if pilot else weights
        return sample.mean(weights, ROUNDS_DEALT, error_sample)

    def prospects_of(bets: Array, won: Mean | None = None) -> Prospects:
        _, variance = moments(both.adjusted_sums, bets, both.unplayed)
        won = won or mean_per_round(bets)
        return Prospects(won.value, math.sqrt(variance), betting.bankroll)

    def choose_bets(sums: Array) -> Array:
        """Choose the bet at each count, within the user's limits and any target risk of ruin.

        `sums` has, for each count, the simulated rounds, winnings and squared winnings with a bet
        of 1. They yield candidate ramps (a bet for each count). If there are several, they run from
        the safest to the one that wins most, and bisection finds the last whose measured risk of
        ruin is within the target, or else the safest.
        """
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
    table, frequency_se = _table_by_count(sample, error_sample, bets, ends)
    played_weights = total_weights(ROUNDS, bets > 0)
    share = sample.mean(played_weights, ROUNDS_DEALT, error_sample)
    stake_weights = total_weights(ROUNDS, habits.spots * bets)
    average_bet = (
        sample.mean(stake_weights, played_weights, error_sample) if share.value else Mean(0, 0)
    )
    pace = betting.rounds_per_hour or default_pace(ramp, others, habits)
    return Price(
        flat_ev=flat.value,
        flat_ev_se=flat.se,
        win_rate=prospects.win_rate,
        win_rate_se=prospects.sd / math.sqrt(sample.rounds) if sample.plain else won.se,
        sd=prospects.sd,
        sd_se=_variance_se(error_sample, bets) / (2 * prospects.sd or 1),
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
    """Return the rounds an hour to assume when the user gives none.

    The pace falls with the number of hands at the table. A counter who sometimes watches without
    betting is assumed to have at least one other player there, to keep the game going.

    Args:
        ramp: The bet from each count up. A bet of 0 is sitting out.
        others: The number of other players.
        habits: How many hands the counter plays at once, and when it joins and leaves a table.
    """
    watches = 0 in ramp.values() or habits.enter_at is not None or habits.leave_below is not None
    return usual_pace(max(others, watches), habits.spots)


def _table_by_count(
    sample: RunningSums, error_sample: RunningSums, bets: Array, ends: tuple[int, int]
) -> tuple[list[CountRow], list[float]]:
    """Tabulate the frequency, the EV and the bet of each count that occurred, for a run's report.

    Args:
        sample: The simulated rounds from which the frequencies and EVs are estimated.
        error_sample: The rounds from which their variances are estimated, which may be more.
        bets: The bet for each count in `COUNTS`.
        ends: The lowest and the highest count to list. Their rows include the counts beyond them.

    Returns:
        The table's rows, and the standard error of each row's frequency.
    """
    table, frequency_se = [], []
    for count in range(ends[0], ends[1] + 1):
        in_row = np.clip(COUNTS, *ends) == count
        rounds = total_weights(ROUNDS, in_row)
        if rounds @ sample.totals:
            frequency = sample.mean(rounds, ROUNDS_DEALT, error_sample)
            edge = sample.mean(total_weights(ADJUSTED, in_row), rounds, error_sample)
            table.append(CountRow(count, frequency.value, *edge, float(bets[count - LOWEST])))
            frequency_se.append(frequency.se)
    return table, frequency_se


def _variance_se(sample: RunningSums, bets: Array) -> float:
    """Estimate the standard error of the variance of a round's winnings, given each count's bet.

    It combines two kinds of noise in the simulated `sample`: how often each count came up, and how
    large the results at each count happened to be.
    """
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
    """The betting results of a user's agent, which chooses each bet itself instead of using a ramp.

    Attributes:
        sample: The run's results by count, with each round's winnings at the agent's actual bet.
        pilot: The same for the short preliminary run.
        bet_totals: The sum of the agent's bets at each count in `COUNTS`.
        variance_reduced: Whether control variates were used. They are not if the environment's
            wrappers changed the deal, or if hidden cards were read.
        missing_states: For an agent given as a table, how many states occurred that it lacks.
    """

    sample: RunningSums
    pilot: RunningSums
    bet_totals: Array
    variance_reduced: bool
    missing_states: int

    def price(self, flat: RunningSums, flat_pilot: RunningSums | None, betting: Betting) -> Price:
        """Compute the win rate and the risk of ruin of a user's agent, with the bets that it made.

        The agent has no fixed bet for a count, so the result's `table` and `ramp` show its mean
        bet.

        Args:
            flat: The agent's main rounds, summed as if each bet were 1. They give the EV by count.
            flat_pilot: The same for the agent's short preliminary run.
            betting: The bankroll, the rounds an hour and the length of a trip.
        """
        unit_bets = betting.model_copy(update={"ramp": {LOWEST: 1}})
        by_count = price_of(flat, unit_bets, flat_pilot)
        rounds = flat.sums[:, 0]
        staked, played = fold_tails(np.column_stack([self.bet_totals, rounds]), by_count.ends).T
        mean_bets = staked / np.maximum(played, 1)
        # `self.sample` already includes the agent's bets, so a ramp of 1 leaves them as they are.
        price = price_of(self.sample, unit_bets, self.pilot)
        price.flat_ev, price.flat_ev_se = by_count.flat_ev, by_count.flat_ev_se
        price.average_bet, price.average_bet_se = float(self.bet_totals.sum() / rounds.sum()), None
        price.table = [
            row._replace(bet=float(mean_bets[row.true_count - LOWEST])) for row in by_count.table
        ]
        lowest, *higher = price.table
        price.ramp = {LOWEST: lowest.bet} | {row.true_count: row.bet for row in higher}
        return price
