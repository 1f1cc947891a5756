"""What a comparison ranks by: exact regret or, for counters, SCORE."""

from collections.abc import Callable
from typing import Any, NamedTuple

from holecard._util.compiled import Array
from holecard._util.intervals import Interval, mean_interval, probability_lower
from holecard.game.rules import Rules
from holecard.learners.states import COUNTING
from holecard.report.words import points


class Milestone(NamedTuple):
    """A point on the curve of one of a comparison's runs."""

    rounds: int
    seconds: float
    figure: float  # By the comparison's measure.


class Result(NamedTuple):
    algo: str
    regret: float
    low: float
    high: float
    rounds: int
    seeds: int
    track: str


class CounterResult(NamedTuple):
    algo: str
    score: float  # With a minus sign for a player who loses.
    low: float
    high: float
    rounds: int
    seeds: int
    track: str


class Measure(NamedTuple):
    name: str
    row: type[Result | CounterResult]
    sign: int  # Times this, less is better.
    limits: Callable[[Rules], tuple[float, float]]  # The best and the worst that it can be.
    word: str
    unit: str
    show: Callable[[float], str]

    def typical(self, by_seed: Array, rules: Rules) -> Interval:
        """The interquartile mean."""
        return mean_interval(by_seed, *self.limits(rules), trim=0.25)

    def chance(self, ours: Array, theirs: Array) -> Interval:
        """That a run of ours ends better than one of theirs."""
        return probability_lower(self.sign * ours, self.sign * theirs)

    def beats(self, ours: Array, theirs: Array, rules: Rules) -> bool:
        """Whether the seeds show it: the intervals lie apart, or it wins more often than not."""
        one, other = self.typical(ours, rules), self.typical(theirs, rules)
        apart = one.is_below(other) if self.sign > 0 else other.is_below(one)
        return apart or self.chance(ours, theirs).low > 0.5

    def of(self, result: Any) -> float:
        return float(getattr(result, self.name))


REGRET = Measure(
    name="regret",
    row=Result,
    sign=1,
    limits=lambda rules: (0, rules.blackjack_pays + 2 * rules.max_hands),  # All lost doubled.
    word="regret",
    unit=" points",
    show=points,
)
SCORE = Measure(
    name="score",
    row=CounterResult,
    sign=-1,
    limits=lambda rules: (1e6, -1e6),
    word="SCORE",
    unit="",
    show=lambda score: f"{score:,.1f}".replace("-", "−"),
)


def measure_of(request: dict[str, Any]) -> Measure:
    return SCORE if request["entrants"][0]["observe"] in COUNTING else REGRET
