"""`Watch`: the wrapper that records a user's own training loop, for its curve and `diagnose`."""

import inspect
import warnings
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.errors import InputError, short_repr
from holecard.agents.adapters import AgentLike, unwrap
from holecard.agents.environments import NotEnumerable, WatchBase, home_made_in, is_env, open_game
from holecard.agents.scoring import read_layout
from holecard.checking.adapter import Calls, EnvLike
from holecard.diagnosing.curve import Curve, Point
from holecard.diagnosing.recording import Recorder
from holecard.readers.layout import Layout
from holecard.storage.sources import is_source


class Watch(WatchBase):
    """A wrapper that records an agent's training, while any loop of the user's own trains it.

    Afterwards, `curve` has the exact regret of the agent's policy over time, which is the expected
    value lost against optimal play, and `holecard.diagnose` says why the agent falls short.
    Training goes exactly as it would without the wrapper. Put it outside any wrapper that changes
    the observation.

    A home-made environment is checked first, as by `holecard.check`, and keeps its own interface.
    If it is faulty, a warning gives the findings, and there will be no curve.

    Args:
        env: A single environment that `holecard.score` takes.
        agent: Anything that `holecard.score` takes. If it is made later, set `agent` then.
        layout: The format of the agent's observations and actions. Default: inferred.

    Attributes:
        recorder: The transition counts and the sampled updates, which `holecard.diagnose` reads.
        home_made: What the check found out about a home-made environment, or None.

    Raises:
        InputError: A wrapper changes the game, or `agent` is not an agent.

    Example:
        >>> import gymnasium as gym, holecard
        >>> env = holecard.Watch(gym.make("Blackjack-v1"), lambda state: state[0] < 17)
        >>> _ = env.reset(seed=0), env.step(0)
        >>> [(point.rounds, round(100 * point.regret, 2)) for point in env.curve]
        [(1, 3.27)]
    """

    def __init__(
        self, env: EnvLike, agent: AgentLike | None = None, *, layout: Layout | None = None
    ) -> None:
        if inspect.isclass(env) or hasattr(env, "num_envs") or not is_env(env):
            raise InputError(
                f"Watch takes a single environment, such as gym.make(name) or MyEnv(), and not "
                f"{short_repr(env)}. Write env = holecard.Watch(env, agent), and make any vector "
                "out of that."
            )
        super().__init__(gym.Env())  # Gymnasium would refuse an environment of another class.
        self.env: Any = env
        self._declared = read_layout(layout)
        game: Any = open_game(env, layout=self._declared)
        self.home_made = home = home_made_in(game)
        self._curve: Curve | None = None
        self._unscorable = ""
        try:
            self._curve = Curve(game, self._declared)
        except NotEnumerable as error:
            if not home:
                raise
            self._unscorable = home.faults or str(error)
        if home and (problem := self._unscorable or home.caveat):
            warnings.warn(problem, stacklevel=2)

        calls = home.check.calls if home else Calls(actions=(*range(game.action_space.n),))
        if calls.reset == "__init__":
            raise InputError("Watch needs an environment with a reset method that starts a round.")
        highest: list[int] = []
        with suppress(TypeError, ValueError):  # The observations need not be rows of numbers.
            highest = np.array(self._curve.keys, int).max(axis=0).tolist() if self._curve else []
        self.recorder = Recorder(env, calls, highest, self._curve and self._curve.add_point)
        self._bind(calls)
        self.agent = agent

    def _bind(self, calls: Calls) -> None:
        """Bind the recorder's `reset` and `step` to the names that the environment gives them.

        Where possible the wrapper's own methods are bypassed, which saves a call on every step.
        """
        reset, step = self.reset, self.step
        if type(self) is Watch:  # A subclass may override them.
            reset = self.recorder.reset
            with suppress(AttributeError, ValueError):
                if len(inspect.signature(getattr(self.env, calls.step)).parameters) == 1:
                    step = self.recorder.step
        vars(self).update({calls.reset: reset, calls.step: step})
        if self.home_made and hasattr(self.env, "render"):  # Old Gym's takes a mode.
            vars(self)["render"] = self.env.render

    @property
    def unwrapped(self) -> Any:
        """The environment inside all the wrappers."""
        return getattr(self.env, "unwrapped", self.env)

    @property
    def paused(self) -> bool:
        """Whether rounds go unrecorded. Set it to True while rounds are played for evaluation."""
        return self.recorder.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self.recorder.paused = paused

    @property
    def rounds(self) -> int:
        """The number of rounds finished so far."""
        return self.recorder.rounds

    @property
    def layout(self) -> Layout | None:
        """The format of the agent's observations and actions, as last used to score it."""
        return self._curve.layout if self._curve else self._declared

    @property
    def agent(self) -> AgentLike | None:
        """The agent whose learning curve is being recorded. It can be set at any time."""
        return self.recorder.agent

    @agent.setter
    def agent(self, agent: AgentLike | None) -> None:
        if agent is not None and not is_source(agent):
            unwrap(agent)  # Refuse what is not an agent now, rather than after the training.
        space = getattr(agent, "observation_space", None) if hasattr(agent, "predict") else None
        own_space = getattr(self.env, "observation_space", space)
        if space not in (None, own_space) and not self._declared:
            raise InputError(
                "The agent was made for other observations than the Watch sees. "
                "Put holecard.Watch outside the wrappers that change them."
            )
        self.recorder.agent = agent

    def __getattr__(self, name: str) -> Any:
        """Pass on the wrapped environment's attributes, such as `return_queue`."""
        if name == "env" or name.startswith("__") or hasattr(type(self), name):
            return object.__getattribute__(self, name)
        return getattr(self.env, name)

    def __repr__(self) -> str:
        return f"<Watch{self.env}>"

    def reset(self, *arguments: Any, **keywords: Any) -> Any:
        """Start a round, first adding a point to the learning curve if one is due.

        The point is added here, and not in `step`, so that the agent has learned from the last
        round.

        Args:
            *arguments: Passed to the wrapped environment.
            **keywords: Passed to the wrapped environment, such as `seed`.

        Returns:
            What the wrapped environment returned, unchanged.
        """
        return self.recorder.reset(*arguments, **keywords)

    def step(self, *arguments: Any, **keywords: Any) -> Any:
        """Play an action, and record its outcome.

        Args:
            *arguments: Passed to the wrapped environment. Usually there is only the action.
            **keywords: Passed to the wrapped environment.

        Returns:
            What the wrapped environment returned, unchanged.
        """
        return self.recorder.step_with(*arguments, **keywords)

    def scorer(self) -> Curve:
        """Return the object that scores the agent, which `holecard.diagnose` uses too.

        Raises:
            InputError: There is no agent, or the environment is faulty.
        """
        if self._curve is None:
            raise InputError(self._unscorable)
        if self.agent is None:
            raise InputError("The Watch has no agent. Before training, set env.agent = model.")
        return self._curve

    @property
    def curve(self) -> list[Point]:
        """The learning curve so far, as a list of (rounds, regret, ev) points.

        There are about five points for each tenfold increase in rounds. The last point is computed
        on each access, and scores the agent as it is now.
        """
        return self.scorer().points(self.rounds, self.agent)

    def curve_ending_at(self, regret: float) -> tuple[tuple[int, float], ...]:
        """Return the learning curve as (rounds, regret) points, if it ends at `regret`.

        `holecard.score` passes the regret of the agent that it has just scored. If the watched
        agent's regret differs, it is another agent, and the result is empty.
        """
        curve = [] if self.agent is None or self._curve is None else self.curve
        if not curve or abs(curve[-1].regret - regret) > 1e-12:
            return ()
        return tuple((point.rounds, point.regret) for point in curve if point.rounds)
