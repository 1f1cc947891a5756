"""`Watch`: an exact learning curve, recorded while the user's own loop trains an agent."""

import math
import warnings
from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym

from holecard._util.errors import InputError, short_repr
from holecard.agents.adapters import Agent, AgentLike, unwrap
from holecard.agents.environments import Env, StateSpace, WatchBase, rules_or_env
from holecard.agents.preserve import preserve_agent_state
from holecard.agents.scoring import open_player, query_strategy, read_layout
from holecard.exact.solution import solution_of
from holecard.readers.layout import Layout
from holecard.storage.sources import is_source

_POINTS_PER_DECADE = 5
_REPEATS = 200  # States asked about twice at each point, to detect exploration.


class Point(NamedTuple):
    """One point of a learning curve: how well an agent's greedy policy plays after `rounds`.

    `ev` is its exact expected value, and `regret` is how far that is below optimal play. Both are
    in bets per round.
    """

    rounds: int
    regret: float
    ev: float


def _next_point(rounds: int) -> int:
    """Return the first round count after `rounds` at which to add a point to the learning curve.

    The counts are evenly spaced on a logarithmic scale: 1, 2, 3, 4, 6, 10, 16, 25, 40, 63, 100...
    """
    step = int(_POINTS_PER_DECADE * math.log10(rounds))
    while (due := round(10 ** (step / _POINTS_PER_DECADE))) <= rounds:
        step += 1
    return due


class Watch(WatchBase):
    """A Gymnasium wrapper that records an agent's learning curve while any loop trains the agent.

    At intervals it computes the exact regret of the agent's policy: the expected value lost against
    optimal play. Read the points from `curve`. Training goes exactly as it would without the
    wrapper. Put it outside any wrapper that changes the observation.

    Args:
        env: A single environment that `holecard.score` takes.
        agent: Anything that `holecard.score` takes. If it is made later, set `agent` then.
        layout: The format of the agent's observations and actions. Default: inferred.

    Attributes:
        rounds: The number of rounds finished so far.
        layout: The format that was used for the latest point of the curve.

    Raises:
        InputError: The environment's states cannot be listed, or `agent` is not an agent.

    Example:
        >>> import gymnasium as gym, holecard
        >>> env = holecard.Watch(gym.make("Blackjack-v1"), lambda state: state[0] < 17)
        >>> _ = env.reset(seed=0), env.step(0)
        >>> [(point.rounds, round(100 * point.regret, 2)) for point in env.curve]
        [(1, 3.27)]
    """

    def __init__(
        self, env: Env, agent: AgentLike | None = None, *, layout: Layout | None = None
    ) -> None:
        if not isinstance(env, gym.Env):
            if not hasattr(env, "num_envs"):
                rules_or_env(env)  # This explains an environment with the old Gym API.
            raise InputError(
                f"Watch takes a single environment, from gym.make, and not {short_repr(env)}. "
                "Write env = holecard.Watch(env, agent), and make any vector out of that."
            )
        super().__init__(env)
        self._states = StateSpace(env)
        self._points: list[Point] = []
        self._due, self._warned = 1, False
        self.layout = self._declared = read_layout(layout)
        self.rounds = 0
        self.agent = agent

    @property
    def agent(self) -> AgentLike | None:
        """The agent whose learning curve is being recorded. It can be set at any time."""
        return self._agent

    @agent.setter
    def agent(self, agent: AgentLike | None) -> None:
        if agent is not None and not is_source(agent):
            unwrap(agent)  # Refuse what is not an agent now, rather than after the training.
        space = getattr(agent, "observation_space", None) if hasattr(agent, "predict") else None
        if space not in (None, self.observation_space) and not self._declared:
            raise InputError(
                "The agent was made for other observations than the Watch sees. "
                "Put holecard.Watch outside the wrappers that change them."
            )
        self._agent = agent

    def __getattr__(self, name: str) -> Any:
        """Pass on the wrapped environment's attributes, such as `return_queue`."""
        if name == "env" or name.startswith("_") or hasattr(type(self), name):
            return object.__getattribute__(self, name)
        return getattr(self.env, name)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a round, first adding a point to the learning curve if one is due.

        The agent is scored here, and not in `step`, so that it has learned from the last round.

        Args:
            seed: Passed to the wrapped environment.
            options: Passed to the wrapped environment.

        Returns:
            The wrapped environment's observation and info.
        """
        if self.rounds >= self._due and self.agent is not None and not self.paused:
            self._due = _next_point(self.rounds)
            try:
                self._points.append(self._current_point())
            except InputError as error:  # A missing point is no reason to end the training.
                if not self._warned:
                    message = f"Watch has no point at round {self.rounds:,}. {error}"
                    warnings.warn(message, stacklevel=2)
                self._warned = True
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Play an action, and count the round if it ends.

        Args:
            action: Passed to the wrapped environment.

        Returns:
            The wrapped environment's five values, unchanged.
        """
        outcome = self.env.step(action)
        _, _, terminated, truncated, _ = outcome
        if (terminated or truncated) and not self.paused:
            self.rounds += 1
        return outcome

    @property
    def curve(self) -> list[Point]:
        """The learning curve so far, as a list of (rounds, regret, ev) points.

        There are about five points for each tenfold increase in rounds. The last point is computed
        on each access, and scores the agent as it is now.
        """
        if self.agent is None:
            raise InputError("The Watch has no agent. Before training, set env.agent = model.")
        earlier = [point for point in self._points if point.rounds < self.rounds]
        return [*earlier, self._current_point()]

    def curve_ending_at(self, regret: float) -> tuple[tuple[int, float], ...]:
        """Return the learning curve as (rounds, regret) points, if it ends at `regret`.

        `holecard.score` passes the regret of the agent that it has just scored. If the watched
        agent's regret differs, it is another agent, and the result is empty.
        """
        curve = [] if self.agent is None else self.curve
        if not curve or abs(curve[-1].regret - regret) > 1e-12:
            return ()
        return tuple((point.rounds, point.regret) for point in curve if point.rounds)

    def _current_point(self) -> Point:
        states = self._states
        with preserve_agent_state(self.agent, self.action_space, states.base):
            player, _ = open_player(self.agent, self.env, self._declared, training=True)
            if isinstance(player, Agent):
                repeats, trial = min(player.repeats, _REPEATS), not self._points
                with player.preserved():
                    strategy = query_strategy(player, states, repeats, trial)
            else:
                strategy = player.strategy
        self.layout = player.layout
        solution = solution_of(states.rules)
        ev = solution.ev(strategy)
        return Point(self.rounds, solution.optimal_ev - ev, ev)
