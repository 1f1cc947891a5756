"""An exact learning curve, taken while someone else's loop trains."""

from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym

from holecard.exact.score import score_strategy
from holecard.exact.solution import solution_of
from holecard.grading.environments import Env
from holecard.grading.forms import agent_of
from holecard.grading.questions import Questions


class Point(NamedTuple):
    """What the agent's greedy play was worth after so many rounds."""

    rounds: int
    regret: float
    ev: float


class Watch(gym.Wrapper[Any, Any, Any, Any]):
    """Records the exact regret of `agent` at log-spaced rounds, in `curve`."""

    def __init__(self, env: Env, agent: object = None) -> None:
        super().__init__(env)
        self.agent, self.rounds = agent, 0
        self._asked, self._due = Questions(env), 1
        self._points: list[Point] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self.rounds >= self._due and self.agent is not None:
            self._points.append(self._now())
            self._due = 2 * self.rounds
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = _, _, terminated, truncated, _ = self.env.step(action)
        self.rounds += bool(terminated or truncated)
        return outcome

    @property
    def curve(self) -> list[Point]:
        """The points so far, and the present."""
        return [*(point for point in self._points if point.rounds < self.rounds), self._now()]

    def _now(self) -> Point:
        strategy = self._asked.strategy(agent_of(self.agent))
        score = score_strategy(strategy, solution_of(self._asked.rules))
        return Point(self.rounds, score.regret, score.ev)
