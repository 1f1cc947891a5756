"""`holecard/Classic-v0`."""

from typing import Any

import gymnasium as gym
import numpy as np

from holecard.envs.base import SeatEnv, reset_needed
from holecard.envs.felt import Glance, read_action
from holecard.envs.render import RenderMode
from holecard.game.hands import SOFT, TOTAL
from holecard.game.rules import Rules, read_rules
from holecard.support.checks import checked

Observation = tuple[int, int, int]
_TOTAL, _SOFT = TOTAL.tolist(), SOFT.astype(int).tolist()


def gymnasium_rules(natural: bool, sab: bool) -> Rules:
    """As in `Blackjack-v1`, `sab` overrides `natural`."""
    worth = "sab" if sab else "bonus" if natural else "ordinary"
    return read_rules("gymnasium").replace(natural=worth)


class ClassicEnv(SeatEnv[Any]):
    """Stands in for Gymnasium's `Blackjack-v1`.

    Actions: 0 stand, 1 hit. Observations: (total, upcard, usable ace). Reward: the round's
    winnings, when the player stands or busts. Reset options are those of `Blackjack-v0`.
    """

    @checked
    def __init__(
        self, render_mode: RenderMode = None, natural: bool = False, sab: bool = False
    ) -> None:
        super().__init__(gymnasium_rules(natural, sab), render_mode)
        self.natural, self.sab = natural, sab
        self.action_space = gym.spaces.Discrete(2)
        self.observation_space = gym.spaces.Tuple([*map(gym.spaces.Discrete, (32, 11, 2))])

    @property
    def player(self) -> list[int]:
        return self.felt.cards(0)

    @property
    def dealer(self) -> list[int]:
        return self.felt.dealer()

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._sit_down(seed)
        glance = self.felt.start(options, self.np_random) if options else self.felt.begin(False)
        return self._show(glance), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._turn is None:
            raise reset_needed()
        if type(action) is np.bool_:
            action = int(action)
        glance = self.felt.step(read_action(action, 2))
        reward = self.felt.reward(0) if glance.over else 0.0
        return self._show(glance), reward, glance.over, False, {}

    def _show(self, glance: Glance) -> Observation:
        self._turn = None if glance.over else 0
        if self.render_mode == "human":
            self.render()
        return _TOTAL[glance.hand], glance.upcard, _SOFT[glance.hand]
