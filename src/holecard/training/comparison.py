"""Learners compared over seeds, by the measures that Agarwal et al. (2021) advise."""

from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from holecard.exact.solution import solution_of
from holecard.game.rules import Rules
from holecard.runs.provenance import MadeBy
from holecard.runs.sources import strategy_under
from holecard.strategy.fixed import FIXED
from holecard.support.compiled import Array
from holecard.support.intervals import Interval, chance_lower, mean_interval

Curves = dict[str, dict[int, Array]]  # [algo][seed]: rows of `Point`
MOST_RIVALS = 12


class Result(NamedTuple):
    algo: str
    regret: float
    low: float
    high: float
    rounds: int
    seeds: int


class Contest(NamedTuple):
    algo: str
    rival: str
    chance: float
    low: float
    high: float


class Failure(NamedTuple):
    algo: str
    seed: int
    error: str


def typical_regret(by_seed: Array, rules: Rules) -> Interval:
    """The interquartile mean. Regret is at most a natural's pay and every hand lost doubled."""
    return mean_interval(by_seed, 0, rules.blackjack_pays + 2 * rules.max_hands, trim=0.25)


def finals_of(by_seed: dict[int, Array]) -> Array:
    return np.array([curve[-1, -1] for curve in by_seed.values()])


def results_of(curves: Curves, rules: Rules) -> list[Result]:
    results = []
    for algo, by_seed in curves.items():
        rounds, *_ = next(iter(by_seed.values()))[-1]
        regret = typical_regret(finals_of(by_seed), rules)
        results.append(Result(algo, *regret, int(rounds), len(by_seed)))
    return results


@dataclass(frozen=True)
class Comparison:
    rules: Rules
    results: list[Result]
    failures: list[Failure]
    folder: Path
    curves: Curves = field(repr=False)
    request: dict[str, Any] = field(repr=False)
    made_by: MadeBy = field(repr=False)
    saved_contests: list[Contest] | None = field(default=None, repr=False)

    @property
    def interrupted(self) -> bool:
        ended = sum(result.seeds for result in self.results) + len(self.failures)
        return ended < self.request["seeds"] * len(self.request["entrants"])

    def finals(self, algo: str) -> Array:
        return finals_of(self.curves[algo])

    def ranked(self) -> list[Result]:
        return sorted(self.results, key=lambda result: result.regret)

    def contests(self) -> list[dict[str, Any]]:
        """For each pair among the best twelve, the chance that the first beats the second."""
        contests = self.saved_contests
        if contests is None:
            best = [result.algo for result in self.ranked()[:MOST_RIVALS]]
            contests = [Contest(*pair, *self._chance(*pair)) for pair in combinations(best, 2)]
        return [contest._asdict() for contest in contests]

    def beats(self, algo: str, rival: str) -> bool:
        """Whether the seeds show it: the intervals lie apart, or it wins more often than not."""
        ours, theirs = (typical_regret(self.finals(name), self.rules) for name in (algo, rival))
        return ours.is_below(theirs) or self._chance(algo, rival).low > 0.5

    def references(self) -> dict[str, float]:
        """The exact regret of the fixed strategies."""
        solution = solution_of(self.rules)
        fixed = {name: strategy_under(name, self.rules) for name in ("basic", *FIXED)}
        return {name: solution.optimal_ev - solution.ev(play) for name, play in fixed.items()}

    def _chance(self, algo: str, rival: str) -> Interval:
        return chance_lower(self.finals(algo), self.finals(rival))
