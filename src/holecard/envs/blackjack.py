"""`holecard/Blackjack-v0`."""

from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np

from holecard.envs.base import SeatEnv, finished
from holecard.envs.felt import Glance, read_action
from holecard.envs.render import RenderMode
from holecard.game.actions import ACTIONS, MASKS, ONLY_STAND
from holecard.game.observations import HAND_FEATURES, Observe, column_sizes
from holecard.game.rules import RulesLike
from holecard.support.checks import checked
from holecard.support.compiled import Array
from holecard.support.errors import InputError


def observation_of(observe: Observe, hand: int, upcard: int, split: bool, legal: int) -> Array:
    return np.concatenate([HAND_FEATURES[observe][hand], [upcard, split], MASKS[legal]])


class _Views(dict[Glance, tuple[Array, Array, int, int]]):
    """Observation, mask, turn and legal actions for each glance met so far: copying is quicker
    than building. Pickles and copies share it.
    """

    def __init__(self, observe: Observe) -> None:
        self.observe = observe

    def __missing__(self, glance: Glance) -> tuple[Array, Array, int, int]:
        turn, hand, upcard, split, legal, _ = glance
        observation = observation_of(self.observe, hand, upcard, split, legal)
        return self.setdefault(glance, (observation, MASKS[legal], turn, legal))

    def __reduce__(self) -> tuple[Any, ...]:
        return _views_of, (self.observe,)


@cache
def _views_of(observe: Observe) -> _Views:
    return _Views(observe)


def illegal(action: int, legal: int) -> InputError:
    allowed = ", ".join(name for name, bit in zip(ACTIONS, MASKS[legal], strict=True) if bit)
    return InputError(f"To {ACTIONS[action]} is not legal here. The legal actions are: {allowed}.")


class BlackjackEnv(SeatEnv[Array]):
    """One round of blackjack an episode.

    Actions: 0 stand, 1 hit, 2 double, 3 surrender, 4 split. An illegal one is played as a hit
    where hitting is legal and otherwise as a stand, and `info["illegal"]` is True. With
    `strict=True` it raises instead.

    Observations: the total (with `observe="composition"`: how many aces, twos... tens), soft,
    upcard, came from a split, and five bits for the legal actions.

    Reward: the round's winnings in initial bets, on its last step. A round with no choice in it,
    such as a natural, takes one step on which only stand is legal.

    Info: `action_mask`, and `hand`: which of the player's hands is to act, from 0.
    The last adds `dealer`, `hands` and `hand_rewards`.

    Reset options: `cards` stacks the deal; `hand` and `upcard` start from a chosen hand.
    """

    @checked
    def __init__(
        self,
        rules: RulesLike = None,
        observe: Observe = "total",
        strict: bool = False,
        render_mode: RenderMode = None,
    ) -> None:
        super().__init__(rules, render_mode)
        self.observe, self.strict, self._legal = observe, strict, ONLY_STAND
        self._views = _views_of(observe)
        self.action_space = gym.spaces.Discrete(len(ACTIONS))  # type: ignore[assignment]
        self.observation_space = gym.spaces.MultiDiscrete(column_sizes(observe))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._sit_down(seed)
        glance = self.felt.start(options, self.np_random) if options else self.felt.next_round()
        observation, mask, self._turn, self._legal = self._views[glance]
        if self.render_mode == "human":
            self.render()
        return observation.copy(), {"action_mask": mask.copy(), "hand": glance[0]}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._turn is None:
            raise finished()
        action = read_action(action, 5)
        flagged = not self._legal >> action & 1
        if flagged and self.strict:
            raise illegal(action, self._legal)
        glance = self.felt.step(action)
        observation, mask, self._turn, self._legal = self._views[glance]
        if over := glance[5]:
            info, self._turn = self.felt.outcome(), None
            reward = sum(info["hand_rewards"])
        else:
            info, reward = {}, 0.0
        info["action_mask"], info["hand"], info["illegal"] = mask.copy(), glance[0], flagged
        if self.render_mode == "human":
            self.render()
        return observation.copy(), reward, over, False, info

    def action_masks(self) -> Array:
        return MASKS[self._legal].copy()  # type: ignore[no-any-return]
