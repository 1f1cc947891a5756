"""`gym.make_vec("holecard/Counting-v0", n)`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from holecard._util.compiled import Array, kernel
from holecard._util.errors import InputError
from holecard._util.validation import checked
from holecard.envs.render import RenderMode
from holecard.envs.shoe_game import (
    BETTING,
    FIRST_BET,
    Observe,
    Spread,
    is_legal,
    new_seats,
    not_legal,
    observation_space,
    show_seat,
    stacked_cards,
    step_seat,
)
from holecard.envs.tables import Result, TableCount, TablesEnv, View, note_rewards
from holecard.game.count import SystemLike, check_countable, read_system
from holecard.game.rules import RulesLike, read_rules
from holecard.game.shoe import stack
from holecard.game.situations import observation_layout


@kernel
def _step(
    tables: Array,
    seats: Array,
    actions: Array,
    idle: Array,
    own: Array,
    view: View,
    result: Result,
) -> None:
    for env in range(len(tables)):
        table, seat = tables[env], seats[env]
        if not idle[env]:
            result.illegal[env] = not is_legal(table, seat, actions[env])
            result.reward[env], result.terminated[env] = step_seat(table, seat, actions[env])
            note_rewards(table, result, env)
        view.hand[env] = show_seat(table, seat, own, view.observation[env], view.action_mask[env])


class CountingVectorEnv(TablesEnv):
    """Many `CountingEnv`s. With `reset(seed=s)`, table i plays as one seeded with s + i.

    Info holds `action_mask`, `hand`, `illegal`, and `hand_rewards` padded with zeros to four.
    `_hand_rewards` marks the tables whose round has just ended.
    """

    @checked
    def __init__(
        self,
        num_envs: TableCount = 1,
        rules: RulesLike = None,
        observe: Observe = "count",
        system: SystemLike = "hi-lo",
        spread: Spread = 12,
        strict: bool = False,
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: RenderMode = None,
    ) -> None:
        rules, self.system = read_rules(rules), read_system(system)
        check_countable(rules)
        spaces = observation_space(rules, observe), FIRST_BET + spread
        super().__init__(num_envs, rules, *spaces, strict, autoreset_mode, render_mode)
        self.observe, self.spread = observe, spread
        self._own = observation_layout(rules, "total").own
        self._new_seat = new_seats(self.system, rules)
        self.seats = self._new_seat.repeat(num_envs)

    def _shuffle(self, which: Array, seeded: list[int]) -> None:
        self._fresh_shoes(np.flatnonzero(which).tolist())
        self.seats[which] = self._new_seat

    def _shuffle_for_next(self, which: Array) -> None:
        self._seed_and_shuffle(None, which)

    def _begin(self, which: Array, options: dict[str, Any], view: View) -> None:
        if options:
            cards = stacked_cards(options)
            for env in np.flatnonzero(which):
                stack(self.tables["shoe"][env : env + 1], cards, once=False)
        actions, idle = np.zeros(self.num_envs, np.int64), np.ones(self.num_envs, bool)
        _step(self.tables, self.seats, actions, idle, self._own, view, self._new_result())

    def _play(self, actions: Array, view: View, result: Result) -> None:
        if self._ended.any():
            self._shuffle_for_next(self._ended)
        _step(self.tables, self.seats, actions, self._ended, self._own, view, result)

    def _refusal(self, action: int, env: int) -> InputError:
        return not_legal(action)

    def _between_rounds(self) -> Array:
        return np.asarray(self.seats["phase"] == BETTING)
