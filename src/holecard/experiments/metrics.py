"""What learners are ranked by, exact regret or a counter's SCORE, and its statistics over seeds.

The statistics are those that Agarwal et al. (2021) advise for few runs: the interquartile mean,
and the probability of improvement.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from holecard._util.compiled import Array
from holecard._util.intervals import Interval, mean_interval, probability_lower
from holecard.game.rules import Rules
from holecard.report.formats import REGRET_DEFINITION

SCORE_LIMIT = 1e6  # The SCORE of a win rate as large as its standard deviation.


class Metric(NamedTuple):
    """The figure by which runs are ranked.

    Attributes:
        key: Its name in results: "regret" or "score".
        best: The best value that is possible.
        worst: The worst value that is possible.
    """

    key: str
    best: float
    worst: float

    @classmethod
    def of_games(cls, games: Sequence[Rules], counting: bool) -> "Metric":
        """Return SCORE for counters, and otherwise regret in these games."""
        if counting:
            return cls("score", SCORE_LIMIT, -SCORE_LIMIT)
        # At worst, a strategy doubles and loses every hand where best play has a natural.
        return cls("regret", 0, max(game.blackjack_pays + 2 * game.max_hands for game in games))

    @property
    def is_score(self) -> bool:
        """Whether this is SCORE, of which more is better."""
        return self.key == "score"

    @property
    def sign(self) -> int:
        """The factor that makes less better."""
        return -1 if self.is_score else 1

    @property
    def name(self) -> str:
        """Its name in a sentence."""
        return "SCORE" if self.is_score else "regret"

    @property
    def heading(self) -> str:
        """Its name and unit, for a column or an axis."""
        return "SCORE" if self.is_score else "Regret, points"

    @property
    def definition(self) -> str:
        """What it is, and how a run's value is found."""
        if self.is_score:
            return (
                "SCORE is a million times the square of a counter's win rate over its standard "
                "deviation, with a minus sign if it loses. It is measured on new rounds."
            )
        return f"{REGRET_DEFINITION} It is exact, for rounds that are each dealt from a full shoe."

    def of(self, row: Any) -> Interval:
        """Return the figure and the interval in a row of results."""
        return Interval(getattr(row, self.key), row.low, row.high)

    def format(self, value: float) -> str:
        """Format a SCORE to a tenth, or a regret in points to about three digits."""
        if self.is_score:
            return f"{value:,.1f}".replace("-", "−")
        points = max(100 * value, 0.0) + 0.0
        return f"{points:.{sum(points < limit for limit in (0.09995, 0.9995, 9.995)) + 1}f}"

    def cells(self, interval: Interval) -> tuple[str, str]:
        """Format a figure, and its interval as "low to high"."""
        value, low, high = map(self.format, interval)
        return value, f"{low} to {high}"

    def interquartile_mean(self, by_seed: Array) -> Interval:
        """Return the mean of the middle half of the seeds, with its 95% interval."""
        return mean_interval(by_seed, self.best, self.worst, trim=0.25)

    def probability_of_improvement(self, ours: Array, theirs: Array) -> Interval:
        """Estimate the probability that a run of ours ends better than a run of theirs."""
        return probability_lower(self.sign * ours, self.sign * theirs)

    def beats(self, ours: Array, theirs: Array) -> bool:
        """Return whether our interval is wholly better, or we surely win more often than not."""
        one, other = self.interquartile_mean(ours), self.interquartile_mean(theirs)
        apart = other.is_below(one) if self.is_score else one.is_below(other)
        return apart or self.probability_of_improvement(ours, theirs).low > 0.5
