"""The two measures by which learners are ranked, and their statistics over seeds.

Regret is how much less a strategy earns per round than optimal play. Card counters are ranked by
SCORE instead: a million times the square of the win rate over its standard deviation.

The statistics are those that Agarwal et al. (2021) advise for few runs: the interquartile mean, and
the probability of improvement.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from holecard._util.compiled import Array
from holecard._util.intervals import Interval, mean_interval, probability_lower
from holecard.game.rules import Rules
from holecard.report.blocks import Table
from holecard.report.formats import REGRET_DEFINITION


class Metric(NamedTuple):
    """The measure by which training runs are ranked: regret, or SCORE for card counters.

    Attributes:
        key: Its name in results: "regret" or "score".
        name: Its name in a sentence.
        heading: Its name and unit, for a column or an axis.
        definition: What it is, and how a run's value is found.
        sign: 1 if less is better (regret), and -1 if more is better (SCORE).
        best: The best value that is possible.
        worst: The worst value that is possible.
        scale: The factor by which a regret is multiplied to be shown. 100 turns bets into points.
    """

    key: str
    name: str
    heading: str
    definition: str
    sign: int
    best: float
    worst: float
    scale: float = 100

    @property
    def is_score(self) -> bool:
        """Whether the metric is a card counter's SCORE (more is better), and not regret."""
        return self.key == "score"

    def of(self, row: Any) -> Interval:
        """Return this metric's value and 95% interval from one learner's row of results.

        Args:
            row: A named tuple with `low`, `high`, and either `regret` or `score`.
        """
        return Interval(getattr(row, self.key), row.low, row.high)

    def format(self, value: float) -> str:
        """Format a value of this metric for a table.

        A SCORE gets one decimal. A regret is given in bets, and is shown in points (hundredths of a
        bet) to about three digits.
        """
        if self.is_score:
            return f"{value:,.1f}".replace("-", "−")
        points = max(0.0, self.scale * value)
        places = 1 + sum(points < limit for limit in (0.09995, 0.9995, 9.995))
        return f"{points:.{places}f}"

    def cells(self, interval: Interval) -> tuple[str, str]:
        """Format an estimate as two table cells: its value, and its interval as "low to high"."""
        value, low, high = map(self.format, interval)
        return value, f"{low} to {high}"

    def interquartile_mean(self, by_seed: Array) -> Interval:
        """Return the mean of the middle half of the seeds, with its 95% interval."""
        return mean_interval(by_seed, self.best, self.worst, trim=0.25)

    def probability_of_improvement(self, ours: Array, theirs: Array) -> Interval:
        """Estimate the probability that a run of one learner ends better than a run of another.

        Args:
            ours: The first learner's final value of this metric, for each seed.
            theirs: The same for the second learner.
        """
        return probability_lower(self.sign * ours, self.sign * theirs)

    def beats(self, ours: Array, theirs: Array) -> bool:
        """Return whether one learner is significantly better than another.

        The first learner is better if either of two tests says so. One is that the 95% interval of
        its interquartile mean is wholly better than the other's. The other is that the probability
        that a run of it beats a run of the other learner has a 95% interval wholly above one half.

        Args:
            ours: The first learner's final value of this metric, for each seed.
            theirs: The same for the second learner.
        """
        one, other = self.interquartile_mean(ours), self.interquartile_mean(theirs)
        apart = other.is_below(one) if self.is_score else one.is_below(other)
        return apart or self.probability_of_improvement(ours, theirs).low > 0.5


def metric_of(games: Sequence[Rules], counting: object) -> Metric:
    """Return the measure by which to rank learners: SCORE for card counters, and otherwise regret.

    Args:
        games: The rules that the learners play under, which set the worst possible regret.
        counting: Any true value if the learners count cards.
    """
    if counting:
        definition = (
            "SCORE is a million times the square of a counter's win rate over its standard "
            "deviation, with a minus sign if it loses. It is measured on new rounds."
        )
        # The limits are those of a win rate as large as its standard deviation.
        return Metric("score", "SCORE", "SCORE", definition, sign=-1, best=1e6, worst=-1e6)
    definition = f"{REGRET_DEFINITION} It is exact, for rounds that are dealt from a full shoe."
    # At worst, a strategy doubles and loses every hand where optimal play has a natural.
    worst = max(game.blackjack_pays + 2 * game.max_hands for game in games)
    return Metric("regret", "regret", "Regret, points", definition, sign=1, best=0, worst=worst)


class Standing(NamedTuple):
    """One learner's results over all its seeds, ready for a ranking table or a plot.

    Attributes:
        algo: The learner's name.
        track: "model-free", or "knows-rules" if the learner is told how hands add up and are paid.
        x: The rounds at each checkpoint or, for a plot against time, the seconds.
        by_seed: [seed, checkpoint]: regret in bets, or SCORE.
        final: The interquartile mean at the last checkpoint, with its 95% interval.
        built_in: Whether its results came with the package, and are only there for comparison.
    """

    algo: str
    track: str
    x: Any
    by_seed: Any
    final: Interval
    built_in: bool = False


def standings_table(standings: Sequence[Standing], metric: Metric) -> Table:
    """Return a table with a row for each learner: its final regret or SCORE, and the 95% interval.

    If some of the results shipped with the package, the learners that the user ran are marked ▸.
    """
    header = ["Learner", "Track", "Rounds", "Seeds", metric.heading, "95% interval"]
    rows, mark = [], "▸ " if any(one.built_in for one in standings) else ""
    for algo, track, rounds, by_seed, final, built_in in standings:
        name = algo if built_in else mark + algo
        rows.append([name, track, f"{rounds[-1]:,.0f}", str(len(by_seed)), *metric.cells(final)])
    return Table(header, rows, 2)
