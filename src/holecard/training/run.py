"""One training run, scored exactly as it goes."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from holecard.exact.score import Score, score_strategy
from holecard.exact.solution import solution_of
from holecard.game.observations import Observe
from holecard.game.rules import Rules
from holecard.learners.base import Learner, Settings
from holecard.learners.registry import learner_class, name_of
from holecard.learners.states import states_of
from holecard.simulation.tally import Tally
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array
from holecard.support.errors import Interrupted
from holecard.support.threads import Progress, portions, quietly

STRETCHES = 50  # Of the reward history.


class Training(NamedTuple):
    """Everything that decides a run's result."""

    rules: Rules
    algo: str | type[Learner]
    observe: Observe
    rounds: int
    seed: int
    settings: Settings

    def describe(self) -> dict[str, object]:
        return self._asdict() | {
            "rules": self.rules.model_dump(mode="json"),
            "algo": name_of(self.algo),
            "settings": self.settings.given(),
        }


class Point(NamedTuple):
    rounds: int
    seconds: float
    regret: float


@dataclass(frozen=True)
class Run:
    """`values` and `visits` have a row for each of `states` and a column for each action."""

    training: Training
    rounds: int
    seconds: float
    score: Score
    strategy: Strategy = field(repr=False)
    curve: list[Point] = field(repr=False)
    history: list[Tally] = field(repr=False)
    values: Array = field(repr=False)
    visits: Array = field(repr=False)
    made_by: dict[str, object] | None = field(default=None, repr=False)  # If it was loaded.

    @property
    def rules(self) -> Rules:
        return self.training.rules

    @property
    def ev(self) -> float:
        return self.score.ev

    @property
    def regret(self) -> float:
        return self.score.regret

    @property
    def states(self) -> list[dict[str, int]]:
        states = states_of(self.rules, self.training.observe)
        return [dict(zip(states.columns, row, strict=True)) for row in states.rows.tolist()]

    @property
    def interrupted(self) -> bool:
        return self.rounds < self.training.rounds


def run_training(
    training: Training, workers: int | None = None, progress: Progress = quietly
) -> Run:
    rules, algo, observe, budget, seed, settings = training
    learner, solution = (
        learner_class(algo)(rules, observe, budget, seed, settings, workers),
        solution_of(rules),
    )
    learner.learn(0)
    scored = {int(mark) for mark in np.rint(np.logspace(2, 12, 41)) if mark < budget} | {budget}
    stretch = -(-budget // STRETCHES)
    curve: list[Point] = []
    history, played, seconds = np.zeros((STRETCHES, 3)), 0, 0.0

    def result() -> Run:
        strategy = learner.strategy()
        score = score_strategy(strategy, solution)
        points = [point for point in curve if point.rounds < played]
        points.append(Point(played, seconds, score.regret))
        tallies = [Tally(*row) for row in history.tolist() if row[0]]
        tables = np.array(learner.values()), np.array(learner.visits)
        return Run(training, played, seconds, score, strategy, points, tallies, *tables)

    try:
        for mark in sorted(scored | set(range(stretch, budget, stretch))):
            # Short enough for the progress bar to move and for Ctrl-C to be heard.
            for rounds in portions(mark - played, max(learner.default_rounds // STRETCHES, 1)):
                start = time.perf_counter()
                history[played // stretch] += learner.learn(rounds)
                played, seconds = played + rounds, seconds + time.perf_counter() - start
                progress(played, budget)
            if mark in scored and mark < budget:
                regret = solution.optimal_ev - solution.ev(learner.strategy())
                curve.append(Point(played, seconds, regret))
        return result()
    except KeyboardInterrupt:
        if not played:
            raise
        raise Interrupted(result()) from None
