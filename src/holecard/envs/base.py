"""What the single-seat environments share: a table, its seed, and its picture."""

from dataclasses import replace
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from pydantic_core import to_jsonable_python

from holecard.envs.felt import Felt
from holecard.envs.render import METADATA, RenderMode, render
from holecard.game.rules import Rules

Observation = TypeVar("Observation")
UNKNOWN_SEED = -1  # As Gymnasium has it.


def reset_needed() -> Exception:
    return gym.error.ResetNeeded(
        "The episode is over, or has not begun. Call reset() before step()."
    )


class PlainSpec:
    """Keeps the options in `spec` as JSON values, so that `spec.to_json()` takes a `Rules`."""

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, kwargs=to_jsonable_python(spec.kwargs, fallback=_plain))


def _plain(option: object) -> object:
    return option.tolist() if isinstance(option, np.ndarray | np.generic) else str(option)


class SeatEnv(PlainSpec, gym.Env[Observation, Any]):
    metadata = METADATA
    felt: Felt  # From the first reset on.

    def __init__(self, rules: Rules, render_mode: RenderMode) -> None:
        self.rules, self.render_mode = rules, render_mode
        self._turn: int | None = None  # The hand to act, or None between episodes.
        self._shoe_goes_on = False

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        """It deals the rest of this episode, and a fresh shoe at the next reset."""
        self._np_random, self._np_random_seed = generator, UNKNOWN_SEED
        self._shoe_goes_on = False
        if hasattr(self, "felt"):
            self.felt.reseed(generator)

    def _sit_down(self, seed: int | None) -> None:
        """A seed brings a fresh shoe. Without one the shoe goes on."""
        if seed is not None or not self._shoe_goes_on:
            gym.Env.reset(self, seed=seed)
            self.felt, self._shoe_goes_on = Felt.fresh(self.rules, self.np_random), True

    def pose(self, situation: int, upcard: int) -> None:
        """Lay out a decision to be looked at, but not played. Reset before the next step."""
        self.felt.pose(situation, upcard)
        self._turn, self._shoe_goes_on = None, False

    def render(self) -> Any:
        return render(self.render_mode, getattr(self, "felt", None), self._turn)
