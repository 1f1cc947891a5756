"""One training run, scored exactly as it goes."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import Interrupted
from holecard._util.parallel import Progress, no_progress
from holecard._util.shown import shown
from holecard.agents.estimates import Estimates, estimates_of
from holecard.counting.learned.learning import train_counter
from holecard.counting.run import CountRun
from holecard.exact.score import Score, score_strategy
from holecard.exact.solution import solution_of
from holecard.experiments.request import Training
from holecard.game.rules import Rules
from holecard.learners.states import hand_states
from holecard.learners.tabular import QLearning
from holecard.simulation.result import Tally
from holecard.strategy.strategy import Strategy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STRETCHES = 50  # Of the reward history.
_WITH_PREFERENCES = "policy-gradient", "ppo"
_compiled: set[tuple[object, ...]] = set()


class Point(NamedTuple):
    rounds: int
    seconds: float
    regret: float


@shown
@dataclass(frozen=True)
class Run:
    """`values` and `visits` have a row for each of `states` and a column for each action."""

    training: Training
    rounds: int
    seconds: float
    exact: Score  # What `holecard.score` gives for the strategy.
    strategy: Strategy = field(repr=False)
    curve: list[Point] = field(repr=False)
    history: list[Tally] = field(repr=False)
    worth_of_stretches: Callable[[], list[float]] = field(repr=False)  # Slow, so put off.
    values: Array = field(repr=False)
    visits: Array = field(repr=False)
    made_by: dict[str, object] | None = field(default=None, repr=False)  # If it was loaded.

    def __repr__(self) -> str:
        return (
            f"Run(algo={self.training.algo!r}, rounds={self.rounds}, ev={self.ev:.6f}, "
            f"regret={self.regret:.6f}, rules={self.rules!r})"
        )

    @property
    def rules(self) -> Rules:
        return self.training.rules

    @property
    def track(self) -> str:
        return self.training.track

    @property
    def ev(self) -> float:
        return self.exact.ev

    @property
    def regret(self) -> float:
        return self.exact.regret

    @property
    def states(self) -> list[dict[str, int]]:
        states = hand_states(self.rules, self.training.observe)
        return [dict(zip(states.columns, row, strict=True)) for row in states.rows.tolist()]

    @property
    def estimates(self) -> Estimates | None:
        """Its `values`, unless they are only preferences."""
        if self.training.algo in _WITH_PREFERENCES or not self.strategy.deterministic:
            return None
        states = hand_states(self.rules, self.training.observe)
        return estimates_of(states.of, self.values, states.legal)

    @cached_property
    def without_luck(self) -> list[float]:
        """The exact value of each stretch's play. Format 1 has none."""
        return self.worth_of_stretches()

    @property
    def interrupted(self) -> bool:
        return self.rounds < self.training.rounds

    def figures(self) -> dict[str, "Figure"]:
        """The pictures of its page, by name."""
        from holecard.experiments.run_page import run_figures

        return run_figures(self)


def _compile(training: Training) -> None:
    """A few rounds that are thrown away, so that `seconds` leaves out compiling."""
    assert training.kind
    if not training.kind.__module__.startswith("holecard."):
        training = replace(training, kind=QLearning, settings={})
    if (key := (training.kind, training.observe, training.rounds)) not in _compiled:
        training.loop().play(30_000)
        _compiled.add(key)


def run_counter(
    training: Training, workers: int | None, progress: Progress, graded: bool = False
) -> CountRun:
    assert training.counting
    _compile(training)
    request = training.describe()
    return train_counter(training.loop(), training.counting, request, workers, progress, graded)


def _mix_since(earlier: Array, visits: Array) -> Array:
    """How often each action was taken. A state that has not come up is as before, or at random."""
    mix = visits - earlier + 1e-6 * earlier / (1 + earlier.sum(axis=1, keepdims=True)) + 1e-12
    return mix.astype(np.float32)  # A run keeps one for each stretch.


def _worth_of_mixes(training: Training, mixes: list[Array]) -> list[float]:
    hands, solution = hand_states(training.rules, training.observe), solution_of(training.rules)
    return [solution.ev(hands.weighted(mix.astype(float))) for mix in mixes]


def run_training(training: Training, progress: Progress = no_progress) -> Run:
    _compile(training)
    loop, budget = training.loop(), training.rounds
    solution = solution_of(training.rules)
    scored = {int(mark) for mark in np.rint(np.logspace(2, 12, 41)) if mark < budget}
    stretch = math.ceil(budget / STRETCHES)
    curve: list[Point] = []
    totals = [loop.won]  # At the end of each stretch.
    mixes: list[Array] = []
    seconds, earlier = 0.0, loop.visits.copy()

    def end_stretch() -> None:
        mix = _mix_since(earlier, loop.visits)
        earlier[:] = loop.visits
        totals.append(loop.won)
        mixes.append(mix)

    def result() -> Run:
        values = loop.values()
        strategy = loop.strategy(values)
        score = score_strategy(strategy, solution)
        points = [point for point in curve if point.rounds < loop.played]
        points.append(Point(loop.played, seconds, score.regret))
        if loop.played > totals[-1].rounds:
            end_stretch()
        history = list(map(Tally._make, np.diff(totals, axis=0).tolist()))
        return Run(
            training,
            loop.played,
            seconds,
            score,
            score.strategy,
            points,
            history,
            partial(_worth_of_mixes, training, mixes),
            values,
            loop.visits,
        )

    try:
        for mark in sorted({*scored, *range(stretch, budget, stretch), budget}):
            start = time.perf_counter()
            try:
                loop.play(mark, progress)
            finally:
                seconds += time.perf_counter() - start
            if mark % stretch == 0:
                end_stretch()
            if mark in scored:
                regret = solution.optimal_ev - solution.ev(loop.strategy(loop.values()))
                curve.append(Point(mark, seconds, regret))
        return result()
    except KeyboardInterrupt:
        if not loop.played:
            raise
        raise Interrupted(result()) from None
