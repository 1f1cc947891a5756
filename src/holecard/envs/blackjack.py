"""`holecard/Blackjack-v0`."""

from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.errors import InputError
from holecard._util.validation import checked
from holecard.envs.base import SeatEnv, reset_needed
from holecard.envs.felt import read_action, step_table
from holecard.envs.render import RenderMode
from holecard.game.actions import ACTIONS, MASKS, ONLY_STAND
from holecard.game.hands import SIZE
from holecard.game.rules import RulesLike, read_rules
from holecard.game.situations import Observe, observation_layout
from holecard.game.table import TABLE, begin, deal

_ACTIONS, _MASKS = len(ACTIONS), list(MASKS)
_DEAL, _ONLY_LOOK = -1, -2
_LONGEST_HAND = int(SIZE.argmax())


@kernel
def write_observation(table: Record, own: Array, leading: int, row: Array) -> None:
    """As `Layout.rows`."""
    spot, legal, shared = table.spots[table.turn], table.legal, row[leading:]
    for column in range(own.shape[1]):
        row[column + (2 + _ACTIONS) * (column >= leading)] = own[spot.hand, column]
    shared[0], shared[1] = table.upcard, spot.split_card > 0
    for action in range(_ACTIONS):
        shared[2 + action] = legal >> action & 1
    if own.shape[1] > leading:  # The number of cards, which a bust hand does not tell.
        row[-1] = min(spot.size, own[_LONGEST_HAND, -1])


@kernel
def _play(
    octets: Array, action: int, own: Array, leading: int, row: Array
) -> tuple[int, int, bool]:
    """Do and observe in one call, as each call costs more than the round itself."""
    table = octets.view(TABLE)[0]
    if action == _DEAL:
        deal(table)
        begin(table)
    elif action != _ONLY_LOOK:
        step_table(table, action)
    write_observation(table, own, leading, row)
    return table.turn, table.legal, table.over


def illegal(action: int, legal: int) -> InputError:
    allowed = ", ".join(name for name, bit in zip(ACTIONS, MASKS[legal], strict=True) if bit)
    return InputError(f"To {ACTIONS[action]} is not legal here. The legal actions are: {allowed}.")


class BlackjackEnv(SeatEnv[Array]):
    """One round of blackjack an episode.

    Actions: 0 stand, 1 hit, 2 double, 3 surrender, 4 split. An illegal one is played as a hit
    where hitting is legal and otherwise as a stand, and `info["illegal"]` is True. With
    `strict=True` it raises instead.

    Observations: the total (with `observe="composition"`: how many aces, twos... tens), soft,
    upcard, came from a split, and five bits for the legal actions. Where the rules heed the
    number of cards, that ends the observation of a total.

    A doubled hand that may be rescued takes one more step, on which it stands or surrenders.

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
        super().__init__(read_rules(rules), render_mode)
        self.observe, self.strict, self._legal = observe, strict, ONLY_STAND
        layout = observation_layout(self.rules, observe)
        self._own, self._leading = layout.own, layout.leading
        self._row = np.zeros_like(layout.sizes)
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self.observation_space = gym.spaces.MultiDiscrete(layout.sizes)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._sit_down(seed)
        if options:
            self.felt.start(options, self.np_random)
        what = _ONLY_LOOK if options else _DEAL
        turn, legal, _ = _play(self.felt.buffer, what, self._own, self._leading, self._row)
        self._turn, self._legal = turn, legal
        if self.render_mode == "human":
            self.render()
        return self._row.copy(), {"action_mask": _MASKS[legal].copy(), "hand": turn}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._turn is None:
            raise reset_needed()
        action = read_action(action, _ACTIONS)
        flagged = not self._legal >> action & 1
        if flagged and self.strict:
            raise illegal(action, self._legal)
        turn, legal, over = _play(self.felt.buffer, action, self._own, self._leading, self._row)
        self._turn, self._legal = None if over else turn, legal
        info = self.felt.outcome() if over else {}
        info["action_mask"], info["hand"], info["illegal"] = _MASKS[legal].copy(), turn, flagged
        if self.render_mode == "human":
            self.render()
        return self._row.copy(), sum(info["hand_rewards"]) if over else 0.0, over, False, info

    def pose(self, situation: int, upcard: int) -> None:
        super().pose(situation, upcard)
        _, self._legal, _ = _play(self.felt.buffer, _ONLY_LOOK, self._own, self._leading, self._row)

    def action_masks(self) -> Array:
        return MASKS[self._legal].copy()
