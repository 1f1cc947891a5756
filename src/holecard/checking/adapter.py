"""Gymnasium's `reset` and `step` for an environment that has any other interface."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym


@dataclass(frozen=True)
class Calls:
    """How a home-made environment is called, and where its results hold each value.

    Attributes:
        actions: The environment's own actions, such as `(0, 1)` or `("hit", "stand")`.
        step_returns: The name of each value that `step` returns, in order.
        reset_returns: The same for `reset`, or nothing if it returns a bare observation.
        takes_seed: Whether `reset` has a `seed` argument.
    """

    actions: tuple[Any, ...] = (0, 1)
    step_returns: tuple[str, ...] = ("observation", "reward", "terminated", "truncated", "info")
    reset_returns: tuple[str, ...] = ("observation", "info")
    takes_seed: bool = True

    def read_reset(self, env: Any, result: Any) -> Any:
        """Return the first observation of a round, given the `result` of `env.reset()`."""
        return result[0] if self.reset_returns else result

    def read_step(self, result: Any) -> tuple[Any, float, bool]:
        """Return (observation, reward, whether the round ended) from the result of `step`."""
        named = dict(zip(self.step_returns, result, strict=True))
        ended = named["terminated"] or named.get("truncated")
        return named["observation"], float(named["reward"]), bool(ended)


class Adapter(gym.Env[Any, Any]):
    """A home-made environment behind Gymnasium's `reset` and `step`.

    Observations, actions and rewards stay the environment's own.

    Args:
        env: The user's environment.
        calls: How it is called, as `holecard.check` found.
    """

    def __init__(self, env: Any, calls: Calls) -> None:
        self.own, self.calls = env, calls
        self.action_space = gym.spaces.Discrete(len(calls.actions))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start a round, and return (observation, info)."""
        seeded = seed is not None and self.calls.takes_seed
        result = self.own.reset(seed=seed) if seeded else self.own.reset()
        return self.calls.read_reset(self.own, result), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one of `calls.actions`, and return Gymnasium's five values."""
        return *self.calls.read_step(self.own.step(action)), False, {}
