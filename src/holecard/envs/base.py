"""What the single-seat environments share: a table, its seed, and its picture."""

from typing import Any, TypeVar

import gymnasium as gym

from holecard.envs.felt import Felt
from holecard.envs.render import METADATA, RenderMode, render
from holecard.game.rules import Rules

Observation = TypeVar("Observation")


def finished() -> Exception:
    return gym.error.ResetNeeded(
        "The episode is over, or has not begun. Call reset() before step()."
    )


class SeatEnv(gym.Env[Observation, Any]):
    metadata = METADATA
    felt: Felt  # From the first reset on.

    def __init__(self, rules: Rules, render_mode: RenderMode) -> None:
        self.rules, self.render_mode = rules, render_mode
        self._turn: int | None = None  # The hand to act, or None between episodes.
        self._seated = False

    def _sit_down(self, seed: int | None) -> None:
        """A seed brings a fresh shoe. Without one the shoe goes on."""
        if seed is not None or not self._seated:
            gym.Env.reset(self, seed=seed)
            self.felt, self._seated = Felt.fresh(self.rules, self.np_random), True

    def render(self) -> Any:
        return render(self.render_mode, self.felt if self._seated else None, self._turn)
