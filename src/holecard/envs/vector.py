"""`gym.make_vec("holecard/Blackjack-v0", n)`."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from holecard._util.compiled import Array, Record, kernel
from holecard._util.errors import InputError
from holecard._util.validation import checked
from holecard.envs.blackjack import illegal, write_observation
from holecard.envs.felt import step_table
from holecard.envs.render import RenderMode
from holecard.envs.tables import Result, TableCount, TablesEnv, View, note_rewards
from holecard.game.actions import ACTIONS
from holecard.game.rules import RulesLike, read_rules
from holecard.game.situations import Observe, observation_layout
from holecard.game.table import begin, deal

_ACTIONS = len(ACTIONS)


@kernel
def _show(table: Record, features: tuple[Array, int], view: View, env: int) -> None:
    own, leading = features
    write_observation(table, own, leading, view.observation[env])
    for action in range(_ACTIONS):
        view.action_mask[env, action] = table.legal >> action & 1
    view.hand[env] = table.turn


@kernel
def _start(tables: Array, which: Array, features: tuple[Array, int], view: View) -> None:
    for env in range(len(tables)):
        if which[env]:
            deal(tables[env])
            begin(tables[env])
        _show(tables[env], features, view, env)


@kernel
def _step(
    tables: Array,
    actions: Array,
    ended: Array,
    features: tuple[Array, int],
    view: View,
    result: Result,
) -> None:
    """Tables that have `ended` ignore their action and deal again."""
    for env in range(len(tables)):
        table = tables[env]
        if ended[env]:
            deal(table)
            begin(table)
        else:
            result.illegal[env] = not table.legal >> actions[env] & 1
            step_table(table, actions[env])
            result.terminated[env], result.reward[env] = (
                table.over,
                table.reward if table.over else 0.0,
            )
            note_rewards(table, result, env)
        _show(table, features, view, env)


class BlackjackVectorEnv(TablesEnv):
    """Many `BlackjackEnv`s. With `reset(seed=s)`, table i plays as one seeded with s + i.

    Info holds `action_mask`, `hand`, `illegal`, and `hand_rewards` padded with zeros to four.
    """

    @checked
    def __init__(
        self,
        num_envs: TableCount = 1,
        rules: RulesLike = None,
        observe: Observe = "total",
        strict: bool = False,
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: RenderMode = None,
    ) -> None:
        rules = read_rules(rules)
        layout = observation_layout(rules, observe)
        spaces = gym.spaces.MultiDiscrete(layout.sizes), _ACTIONS
        super().__init__(num_envs, rules, *spaces, strict, autoreset_mode, render_mode)
        self.observe, self._features = observe, (layout.own, layout.leading)

    def _shuffle(self, which: Array, seeded: list[int]) -> None:
        self._fresh_shoes(seeded)

    def _begin(self, which: Array, options: dict[str, Any], view: View) -> None:
        if options:
            for env in np.flatnonzero(which).tolist():
                self._felt(env).start(options, self._generators[env])
        _start(self.tables, which & (not options), self._features, view)

    def _play(self, actions: Array, view: View, result: Result) -> None:
        _step(self.tables, actions, self._ended, self._features, view, result)

    def _refusal(self, action: int, env: int) -> InputError:
        return illegal(action, self.tables["legal"][env])
