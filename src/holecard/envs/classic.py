"""`holecard/Classic-v0`."""

from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.errors import InputError
from holecard._util.validation import checked
from holecard.envs.base import SeatEnv, reset_needed
from holecard.envs.felt import Glance, read_action
from holecard.envs.render import RenderMode
from holecard.game.hands import SOFT, TOTAL
from holecard.game.house import house_of
from holecard.game.rules import Rules, RulesLike, read_rules

Observation = tuple[int, ...]
_TOTAL, _SOFT = TOTAL.tolist(), SOFT.astype(int).tolist()


def gymnasium_rules(natural: bool, sab: bool) -> Rules:
    """As in `Blackjack-v1`, `sab` overrides `natural`."""
    worth = "sab" if sab else "bonus" if natural else "ordinary"
    return read_rules("gymnasium").replace(natural=worth)


def _check_hit_or_stand(rules: Rules) -> None:
    without = {"double_on": "none", "max_hands": 1, "surrender": "none"}
    changes = [f"{name} = {off!r}" for name, off in without.items() if getattr(rules, name) != off]
    if changes:
        raise InputError(
            "Classic-v0 only hits or stands, and these rules allow more. Start them from "
            f"preset = 'gymnasium', or set {', '.join(changes)}, or play them on Blackjack-v0."
        )


def _flags_of(rules: Rules, natural: bool | None, sab: bool | None) -> tuple[bool, bool]:
    """What the rules say of `natural` and `sab`. One that is given must say the same."""
    own_natural = rules.natural in ("casino", "bonus") and rules.blackjack_pays > 1
    own_sab = rules.natural == "sab"
    if sab not in (None, own_sab) or (not sab and natural not in (None, own_natural)):
        raise InputError(
            f"The options natural and sab contradict the rules, which have natural = "
            f"{rules.natural!r}. Leave both out, and say in the rules what a natural is worth."
        )
    return own_natural, own_sab


class ClassicEnv(SeatEnv[Any]):
    """Stands in for Gymnasium's `Blackjack-v1`, and plays any `rules` that only hit or stand.

    Actions: 0 stand, 1 hit. Observations: (total, upcard, usable ace), and then the number of
    cards if the rules heed it. Reward: the round's winnings, on its last step. A round that the
    deal decides, as a peek may, takes one step on which the action changes nothing.

    Without `rules`, `natural` is False and `sab` True unless they are given. Reset options are
    those of `Blackjack-v0`.
    """

    @checked
    def __init__(
        self,
        render_mode: RenderMode = None,
        natural: bool | None = None,
        sab: bool | None = None,
        rules: RulesLike = None,
    ) -> None:
        if rules is None:
            self.natural, self.sab = bool(natural), sab is not False
            rules = gymnasium_rules(self.natural, self.sab)
        else:
            rules = read_rules(rules)
            _check_hit_or_stand(rules)
            self.natural, self.sab = _flags_of(rules, natural, sab)
        super().__init__(rules, render_mode)
        self._telling_cards = house_of(rules).relevant_cards
        sizes = [32, 11, 2]
        if self._telling_cards:
            sizes.append(self._telling_cards + 1)
        self.action_space = gym.spaces.Discrete(2)
        self.observation_space = gym.spaces.Tuple([*map(gym.spaces.Discrete, sizes)])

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
        return self._show(glance, 0), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._turn is None:
            raise reset_needed()
        if type(action) is np.bool_:
            action = int(action)
        glance = self.felt.step(read_action(action, 2))
        reward = self.felt.reward(0) if glance.over else 0.0
        return self._show(glance, None if glance.over else 0), reward, glance.over, False, {}

    def _show(self, glance: Glance, turn: int | None) -> Observation:
        self._turn = turn
        if self.render_mode == "human":
            self.render()
        seen = _TOTAL[glance.hand], glance.upcard, _SOFT[glance.hand]
        if self._telling_cards:
            return *seen, min(len(self.player), self._telling_cards)
        return seen
