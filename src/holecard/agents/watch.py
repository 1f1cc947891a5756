"""An exact learning curve, taken while someone else's loop trains."""

import math
import warnings
from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.agents.agents import Agent
from holecard.agents.environments import Env, Watching
from holecard.agents.forms import AgentLike, agent_of
from holecard.agents.held import undisturbed
from holecard.agents.questions import Questions
from holecard.exact.solution import solution_of
from holecard.readers.audit import check_keys
from holecard.readers.qtables import QTable

_POINTS_A_DECADE = 5
_REPEATS = 200  # Questions asked twice at a point. An agent explores most at the first ones.


class Point(NamedTuple):
    """What the agent's greedy play was worth after so many rounds, in bets per round."""

    rounds: int
    regret: float
    ev: float


def _next_point(rounds: int) -> int:
    """1, 2, 3, 4, 6, 10, 16, 25, 40, 63, 100..."""
    step = int(_POINTS_A_DECADE * math.log10(rounds))
    while (due := round(10 ** (step / _POINTS_A_DECADE))) <= rounds:
        step += 1
    return due


class Watch(Watching):
    """Records the exact regret of `agent` in `curve`, while any loop trains it on this environment.

    `agent` is anything that `holecard.score` takes. If it is made later, set `env.agent` then.
    Put the Watch outside any wrapper that changes the observation.
    """

    def __init__(self, env: Env, agent: AgentLike | None = None) -> None:
        if not isinstance(env, gym.Env):
            raise InputError(
                f"Watch takes a single environment, from gym.make, and not {short_repr(env)}. "
                "Write env = holecard.Watch(env, agent), and make any vector out of that."
            )
        super().__init__(env)
        self._asked = Questions(env)
        self._points: list[Point] = []
        self._due, self._warned = 1, False
        self.rounds = 0  # Finished so far.
        self.agent = agent

    @property
    def agent(self) -> AgentLike | None:
        return self._agent

    @agent.setter
    def agent(self, agent: AgentLike | None) -> None:
        if agent is not None:
            agent_of(agent)  # What is no agent is refused now, and not after the training.
        space = getattr(agent, "observation_space", None) if hasattr(agent, "predict") else None
        if space not in (None, self.observation_space):
            raise InputError(
                "The agent was made for other observations than the Watch sees. "
                "Put holecard.Watch outside the wrappers that change them."
            )
        self._agent = agent

    def __getattr__(self, name: str) -> Any:
        """The user's code goes on reading `env.return_queue` and the like."""
        if name == "env" or name.startswith("_") or hasattr(type(self), name):
            return object.__getattribute__(self, name)
        return getattr(self.env, name)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """A point is taken here, when the agent has learned from the last step of a round."""
        if self.rounds >= self._due and self.agent is not None and not self.paused:
            self._due = _next_point(self.rounds)
            self._record()
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = self.env.step(action)
        _, _, terminated, truncated, _ = outcome
        if (terminated or truncated) and not self.paused:
            self.rounds += 1
        return outcome

    @property
    def curve(self) -> list[Point]:
        """The points so far. The last is the agent as it is now."""
        if self.agent is None:
            raise InputError("The Watch has no agent. Before training, set env.agent = model.")
        earlier = [point for point in self._points if point.rounds < self.rounds]
        return [*earlier, self._now()]

    def _record(self) -> None:
        """A point that cannot be taken is no reason to end someone's training."""
        try:
            self._points.append(self._now())
        except InputError as error:
            if not self._warned:
                warnings.warn(f"Watch has no point at round {self.rounds:,}. {error}", stacklevel=3)
            self._warned = True

    def _now(self) -> Point:
        with undisturbed(self.agent, self.env):
            strategy = self._asked.played(self._answers(agent_of(self.agent)))
        solution = solution_of(self._asked.rules)
        ev = solution.ev(strategy)
        return Point(self.rounds, solution.optimal_ev - ev, ev)

    def _answers(self, agent: Agent) -> Array:
        """With fewer checks than `score` makes: a table in training has gaps of every kind."""
        asked = self._asked
        if isinstance(agent, QTable):
            agent.unfinished = True
            check_keys(agent, asked.states(), self.observation_space)
        agent.repeats = min(agent.repeats, _REPEATS)
        return asked.answers(agent, in_play=not (self._points or isinstance(agent, QTable)))
