"""Learners compared over seeds, by the measures that Agarwal et al. (2021) advise."""

from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.intervals import Interval
from holecard._util.shown import shown
from holecard.exact.solution import solution_of
from holecard.experiments.measures import (
    SCORE,
    CounterResult,
    Measure,
    Milestone,
    Result,
    measure_of,
)
from holecard.experiments.trials import Curves, Failure
from holecard.game.rules import Rules
from holecard.storage.provenance import MadeBy
from holecard.storage.sources import strategy_under
from holecard.strategy.strategy import FIXED_STRATEGIES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Results = list[Result | CounterResult]
MOST_RIVALS = 12


class Contest(NamedTuple):
    algo: str
    rival: str
    chance: float
    low: float
    high: float


def finals_of(by_seed: dict[int, Array]) -> Array:
    return np.array([Milestone(*curve[-1]).figure for curve in by_seed.values()])


def results_of(curves: Curves, rules: Rules, measure: Measure, tracks: dict[str, str]) -> Results:
    results = []
    for algo, by_seed in curves.items():
        curve, *_ = by_seed.values()
        rounds = int(Milestone(*curve[-1]).rounds)
        typical = measure.typical(finals_of(by_seed), rules)
        results.append(measure.row(algo, *typical, rounds, len(by_seed), tracks[algo]))
    return sorted(results, key=lambda row: -measure.of(row)) if measure is SCORE else results


@shown
@dataclass(frozen=True)
class Comparison:
    rules: Rules
    results: Results
    failures: list[Failure]
    folder: Path
    curves: Curves = field(repr=False)
    request: dict[str, Any] = field(repr=False)
    made_by: MadeBy = field(repr=False)
    saved_contests: list[Contest] | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        measure, ranked = self.measure, self.ranked()
        best = [f"{row.algo!r}: {measure.of(row):.6g}" for row in ranked[:MOST_RIVALS]]
        listed = ", ".join(best) + (", ..." if len(ranked) > MOST_RIVALS else "")
        return f"Comparison({measure.name}={{{listed}}}, failures={len(self.failures)})"

    @property
    def interrupted(self) -> bool:
        ended = sum(result.seeds for result in self.results) + len(self.failures)
        return ended < self.request["seeds"] * len(self.request["entrants"])

    @property
    def measure(self) -> Measure:
        return measure_of(self.request)

    def figures(self) -> dict[str, "Figure"]:
        """The pictures of its page, by name."""
        from holecard.experiments.comparison_page import comparison_figures

        return comparison_figures(self)

    def finals(self, algo: str) -> Array:
        return finals_of(self.curves[algo])

    def ranked(self) -> Results:
        return sorted(self.results, key=lambda row: self.measure.sign * self.measure.of(row))

    def contests(self) -> list[dict[str, Any]]:
        """For each pair among the best twelve, the chance that the first beats the second."""
        contests = self.saved_contests
        if contests is None:
            best = [result.algo for result in self.ranked()[:MOST_RIVALS]]
            contests = [Contest(*pair, *self._chance(*pair)) for pair in combinations(best, 2)]
        return [contest._asdict() for contest in contests]

    def beats(self, algo: str, rival: str) -> bool:
        return self.measure.beats(self.finals(algo), self.finals(rival), self.rules)

    def references(self) -> dict[str, float]:
        """The exact regret of the fixed strategies."""
        if self.measure is SCORE:
            return {}
        solution = solution_of(self.rules)
        fixed = {name: strategy_under(name, self.rules) for name in ("basic", *FIXED_STRATEGIES)}
        return {name: solution.optimal_ev - solution.ev(play) for name, play in fixed.items()}

    def _chance(self, algo: str, rival: str) -> Interval:
        return self.measure.chance(self.finals(algo), self.finals(rival))
