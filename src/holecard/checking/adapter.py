"""`Adapter`: Gymnasium's `reset` and `step` on top of a home-made environment's own interface."""

import inspect
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from holecard._util.errors import short_repr
from holecard.checking.transitions import named_fields

_ENDED = "done", "terminated", "game_over", "is_done", "terminal", "is_terminal", "over"


class Steppable(Protocol):
    """A home-made environment, which need not follow Gymnasium's API."""

    def step(self, action: Any, /) -> Any:
        """Play an action."""


EnvLike = Steppable | Callable[[], Any]  # An instance, or its class or a function that makes one.


@dataclass(frozen=True)
class Calls:
    """How a home-made environment is called, and where its results hold each value.

    Attributes:
        actions: The environment's own actions, such as `(0, 1)` or `("hit", "stand")`.
        step_returns: The name of each value that `step` returns, in order.
        reset_returns: The same for `reset`, or nothing if it returns a bare observation.
        takes_seed: Whether `reset` has a `seed` argument.
        reset: The name of the method that starts a round, or "__init__" if there is none.
        step: The name of the method that plays an action.
        step_takes: The names `observation` and `action` in order, if `step` takes both.
        getter: The attribute or method that gives the observation, if `reset` returns None.
        legal: The attribute, method or key that gives the legal actions, if any.
        legal_in: `info` or `observation`, if `legal` is a key of that.
    """

    actions: tuple[Any, ...] = (0, 1)
    step_returns: tuple[str, ...] = ("observation", "reward", "terminated", "truncated", "info")
    reset_returns: tuple[str, ...] = ("observation", "info")
    takes_seed: bool = True
    reset: str = "reset"
    step: str = "step"
    step_takes: tuple[str, ...] = ()
    getter: str = ""
    legal: str = ""
    legal_in: str = ""

    def read_reset(self, env: Any, result: Any) -> Any:
        """Return the first observation of a round, given the `result` of `env.reset()`."""
        if self.getter:
            return attribute_of(env, self.getter)
        return result[0] if self.reset_returns else result

    @cached_property
    def positions(self) -> tuple[int, ...]:
        """The indices in a step's result of the observation, reward, terminated and truncated."""
        names = self.step_returns
        ended = names.index("terminated")
        truncated = names.index("truncated") if "truncated" in names else ended
        return names.index("observation"), names.index("reward"), ended, truncated

    def read_step(self, result: Any) -> tuple[Any, float, bool]:
        """Return (observation, reward, whether the round ended) from the result of `step`."""
        if type(result) is not tuple:
            result = values_of(result)
        observation, reward, terminated, truncated = self.positions
        ended = result[terminated] or result[truncated]
        return result[observation], float(result[reward] or 0), bool(ended)


def attribute_of(env: Any, name: str) -> Any:
    """Return an environment's attribute, or the result of calling it if it is a method."""
    value = env.get_wrapper_attr(name) if isinstance(env, gym.Wrapper) else getattr(env, name)
    return value() if callable(value) else value


def values_of(result: Any) -> Sequence[Any]:
    """Return the values in a step's result, which may be a sequence, a dict or an object."""
    if isinstance(result, tuple | list):
        return result
    if fields := named_fields(result):
        return [*fields.values()]
    raise TypeError(f"step returned {short_repr(result)}, and not (observation, reward, done)")


class Adapter(gym.Env[Any, Any]):
    """A home-made environment behind Gymnasium's `reset` and `step`.

    Observations, actions and rewards stay the environment's own. If the environment settles a round
    in `reset`, as for a natural, the next step returns that reward, whatever the action.

    Args:
        env: The user's environment.
        calls: How it is called, as `holecard.check` found.
        make: Makes a new environment for each round. Default: the one environment is reset.
    """

    def __init__(self, env: Any, calls: Calls, make: Callable[[], Any] | None = None) -> None:
        self.own, self.calls = env, calls
        self.make = make or (type(env) if calls.reset == "__init__" else None)
        self.action_space = gym.spaces.Discrete(len(calls.actions))
        self._result: Any = None  # Of the latest call.
        self._observation: Any = None
        self._settled: float | None = None

    def start(self, seed: int | None = None) -> Any:
        """Start a round, and return its first observation."""
        calls = self.calls
        result: Any = None
        if self.make:
            self.own = self.make()
        if seed is not None:
            _reseed(self.own, seed)
        if seed is not None and calls.takes_seed:
            result = getattr(self.own, calls.reset)(seed=seed)
        elif calls.reset != "__init__":
            result = getattr(self.own, calls.reset)()
        self._result, self._observation = result, calls.read_reset(self.own, result)
        self._settled = None
        if calls.reset_returns and (
            len(result) > 2 or (type(result[1]) is dict and "reward" in result[1])
        ):
            self._settled = _reward_at_reset(calls.reset_returns, result)
        return self._observation

    def act(self, action: Any) -> tuple[Any, float, bool]:
        """Play one of the environment's own actions, and return (observation, reward, ended)."""
        if self._settled is not None:
            return self._observation, self._settled, True
        calls = self.calls
        if calls.step_takes:
            given = {"observation": self._observation, "action": action}
            self._result = getattr(self.own, calls.step)(*map(given.get, calls.step_takes))
        else:
            self._result = getattr(self.own, calls.step)(action)
        outcome = calls.read_step(self._result)
        self._observation = outcome[0]
        return outcome

    def legal(self) -> Any:
        """Return the environment's action mask or list of legal actions, or None if it has none."""
        name, holder = self.calls.legal, self.calls.legal_in
        try:
            if holder == "info":
                return self._result[-1][name]
            return self._observation[name] if holder else attribute_of(self.own, name)
        except Exception:
            return None

    def allows(self, index: int) -> bool:
        """Return whether `calls.actions[index]` is legal, or True if the environment cannot say."""
        legal, actions = self.legal(), self.calls.actions
        if legal is None or not len(legal) or self._settled is not None:
            return True
        is_mask = "mask" in self.calls.legal or is_flag(next(iter(legal)))
        if is_mask or len(set(legal)) < len(legal):
            return len(legal) != len(actions) or bool(legal[index]) or not any(legal)
        return actions[index] in legal or not any(action in legal for action in actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a round, and return (observation, info)."""
        return self.start(seed), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one of `calls.actions`, and return Gymnasium's five values."""
        return *self.act(action), False, {}


def _reward_at_reset(names: Sequence[str], result: Sequence[Any]) -> float | None:
    """Return the reward of a round that `reset` has already settled, or None if it goes on.

    `names` says what each value in the `result` of `reset` is. Its info may hold the same names.
    """
    named = dict(zip(names, result, strict=False))
    named |= named.get("info") or {}
    if "reward" in named and any(map(named.get, _ENDED)):
        return float(named["reward"] or 0)
    return None


def _reseed(env: Any, seed: int, depth: int = 2) -> None:
    """Seed the random generators among an environment's attributes, `depth` objects deep.

    Many environments ignore the seed that `reset` is given, and keep an unseeded generator.
    """
    for number, value in enumerate(getattr(env, "__dict__", {}).values()):
        own_seed = hash((seed, depth, number)) % 2**32
        if isinstance(value, np.random.Generator):
            value.bit_generator.state = type(value.bit_generator)(own_seed).state
        elif isinstance(value, random.Random | np.random.RandomState):
            value.seed(own_seed)
        elif (
            depth
            and hasattr(value, "__dict__")
            and not (inspect.ismodule(value) or callable(value))
        ):
            _reseed(value, own_seed, depth - (not isinstance(value, gym.Env)))


def is_flag(value: Any) -> bool:
    """Return whether a value is a bool of Python's or of NumPy's."""
    return isinstance(value, bool | np.bool_)
