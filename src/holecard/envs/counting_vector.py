"""Vectorised `Counting-v0`, which `gym.make_vec("holecard/Counting-v0", n)` returns."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from holecard._util.compiled import Array, kernel
from holecard._util.errors import InputError
from holecard._util.validation import checked
from holecard.envs.counting import (
    BETTING,
    FIRST_BET,
    BetSpread,
    ObserveShoe,
    illegal_counting_action,
    is_legal,
    new_seat,
    observation_space,
    observe_seat,
    stacked_cards,
    step_seat,
)
from holecard.envs.render import RenderMode
from holecard.envs.vector import (
    ObservationBatch,
    OutcomeBatch,
    TableCount,
    VectorTablesEnv,
    record_hand_rewards,
)
from holecard.game.count import SystemLike, SystemOptions, read_system
from holecard.game.rules import RulesLike, read_rules
from holecard.game.shoe import stack
from holecard.game.situations import observation_layout


@kernel
def _step(
    tables: Array,
    seats: Array,
    actions: Array,
    idle: Array,
    features: Array,
    batch: ObservationBatch,
    outcome: OutcomeBatch,
) -> None:
    """Step every table that is not `idle`, and observe them all."""
    for env in range(len(tables)):
        table, seat = tables[env], seats[env]
        if not idle[env]:
            outcome.illegal[env] = not is_legal(table, seat, actions[env])
            outcome.reward[env], outcome.terminated[env] = step_seat(table, seat, actions[env])
            record_hand_rewards(table, outcome, env)
        row, mask = batch.observation[env], batch.action_mask[env]
        batch.hand[env] = observe_seat(table, seat, features, row, mask)


class CountingVectorEnv(VectorTablesEnv):
    """Many `CountingEnv`s. After `reset(seed=s)`, table i plays like one seeded with s + i.

    The info holds `action_mask`, `hand`, `illegal`, and `hand_rewards` padded with zeros to four.
    `_hand_rewards` marks the tables whose round has just ended. The arguments are those of
    `CountingEnv`, with Gymnasium's `num_envs` and `autoreset_mode`.
    """

    @checked
    def __init__(
        self,
        num_envs: TableCount = 1,
        rules: RulesLike = None,
        observe: ObserveShoe = "count",
        system: SystemLike = "hi-lo",
        spread: BetSpread = 12,
        strict: bool = False,
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: RenderMode = None,
        initial_count: float | None = None,
    ) -> None:
        rules = read_rules(rules)
        self.system = SystemOptions(initial_count=initial_count).apply(rules, read_system(system))
        self._new_seat = new_seat(self.system, rules)
        space, actions = observation_space(rules, observe), FIRST_BET + spread
        super().__init__(num_envs, rules, space, actions, strict, autoreset_mode, render_mode)
        self.observe, self.spread = observe, spread
        self._features = observation_layout(rules, "total").own
        self.seats = self._new_seat.repeat(num_envs)

    def _shuffle(self, which: Array) -> None:
        self._seed(None, which)  # Setting `np_random` has discarded the tables' generators.
        self._new_shoes(np.flatnonzero(which).tolist())
        self.seats[which] = self._new_seat

    def _start_episodes(self, which: Array, options: dict[str, Any]) -> ObservationBatch:
        cards = stacked_cards(options) if options else ()
        self._shuffle(which)
        if cards:
            for env in np.flatnonzero(which):
                stack(self.tables["shoe"][env : env + 1], cards, once=False)
        batch, outcome = self._new_observations(), self._new_outcome()
        actions, idle = np.zeros(self.num_envs, np.int64), np.ones(self.num_envs, bool)
        _step(self.tables, self.seats, actions, idle, self._features, batch, outcome)
        return batch

    def _play(self, actions: Array, batch: ObservationBatch, outcome: OutcomeBatch) -> None:
        if self._ended.any():
            self._shuffle(self._ended)
        _step(self.tables, self.seats, actions, self._ended, self._features, batch, outcome)

    def _illegal_action(self, action: int, env: int) -> InputError:
        return illegal_counting_action(action)

    def _between_rounds(self) -> Array:
        return np.asarray(self.seats["phase"] == BETTING)
