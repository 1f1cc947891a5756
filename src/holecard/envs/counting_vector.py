"""Vectorised `Counting-v0`, which `gym.make_vec("holecard/Counting-v0", n)` returns."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from holecard._util.compiled import Array, kernel
from holecard._util.validation import checked
from holecard.envs.blackjack import OBSERVE_ONLY
from holecard.envs.counting import (
    BETTING,
    BetSpread,
    CountingEnv,
    ObserveShoe,
    is_legal,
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
from holecard.game.count import SystemLike
from holecard.game.rules import RulesLike
from holecard.game.shoe import stack
from holecard.game.situations import observation_layout


@kernel
def _play(
    tables: Array,
    seats: Array,
    actions: Array,
    restarted: Array,
    features: Array,
    batch: ObservationBatch,
    outcome: OutcomeBatch,
) -> None:
    for env in range(len(tables)):
        table, seat = tables[env], seats[env]
        if not restarted[env] and actions[env] != OBSERVE_ONLY:
            outcome.illegal[env] = not is_legal(table, seat, actions[env])
            outcome.reward[env], outcome.terminated[env] = step_seat(table, seat, actions[env])
            record_hand_rewards(table, outcome, env)
        row, mask = batch.observation[env], batch.action_mask[env]
        batch.hand[env] = observe_seat(table, seat, features, row, mask)


class CountingVectorEnv(VectorTablesEnv):
    """The card-counting environment, vectorised over many tables. An episode is a whole shoe.

    After `reset(seed=s)`, table i plays like a single `CountingEnv` seeded with s + i. The
    arguments are those of `CountingEnv`, with Gymnasium's `num_envs` and `autoreset_mode`.

    For each table, the info holds `action_mask`, `hand` (the index of the hand to act), `illegal`
    (whether the action was replaced), and `hand_rewards` (the winnings of up to four split hands,
    padded with zeros). `_hand_rewards` marks the tables whose round has just ended.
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
        single = CountingEnv(rules, observe, system, spread, strict, render_mode, initial_count)
        super().__init__(single, num_envs, autoreset_mode)
        self.system, self.spread = single.system, spread
        self._features = observation_layout(self.rules, "total").own
        self._new_seat, self.seats = single.new_seat, single.new_seat.repeat(num_envs)

    def _shuffle(self, which: Array) -> None:
        self._seed(None, which)  # The tables have no generators after `np_random` has been set.
        self._new_shoes(np.flatnonzero(which).tolist())
        self.seats[which] = self._new_seat

    def _prepare_reset(self, which: Array, seeded: list[int], options: dict[str, Any]) -> Array:
        if not (cards := stacked_cards(options)):
            return which
        self._shuffle(which)
        for env in np.flatnonzero(which):
            stack(self.tables["shoe"][env : env + 1], cards, once=False)
        return np.zeros_like(which)

    def _advance(self, actions: Array, restart: Array, outcome: OutcomeBatch) -> ObservationBatch:
        if restart.any():
            self._shuffle(restart)
        batch = self._new_observations()
        _play(self.tables, self.seats, actions, restart, self._features, batch, outcome)
        return batch

    def _between_rounds(self) -> Array:
        return np.asarray(self.seats["phase"] == BETTING)
