"""`holecard/Counting-v0`."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array, kernel
from holecard._util.validation import checked
from holecard.envs.base import SeatEnv, reset_needed
from holecard.envs.felt import Felt, read_action
from holecard.envs.render import RenderMode
from holecard.envs.shoe_game import DECLINE as DECLINE
from holecard.envs.shoe_game import FIRST_BET as FIRST_BET
from holecard.envs.shoe_game import INSURE as INSURE
from holecard.envs.shoe_game import (
    SEAT,
    Observe,
    Spread,
    new_seats,
    not_legal,
    observation_space,
    show_seat,
    stacked_cards,
    step_seat,
)
from holecard.game.count import SystemLike, check_countable, read_system
from holecard.game.rules import RulesLike, read_rules
from holecard.game.shoe import stack
from holecard.game.situations import observation_layout
from holecard.game.table import TABLE

_ONLY_LOOK = -1
_SHOE_COLUMNS = {"count": 1, "shoe": 10}


@kernel
def _play(
    table_octets: Array, seat_octets: Array, action: int, own: Array, row: Array, mask: Array
) -> tuple[float, bool, bool, int]:
    """The reward, whether the shoe and the round are over, and the hand to act."""
    table, seat = table_octets.view(TABLE)[0], seat_octets.view(SEAT)[0]
    reward, done = (0.0, False) if action == _ONLY_LOOK else step_seat(table, seat, action)
    return reward, done, table.over, show_seat(table, seat, own, row, mask)


class CountingEnv(SeatEnv[Array]):
    """One shoe an episode: bet, perhaps insure, play, and again until the cut card is out.

    Actions: 0 to 4 as in `Blackjack-v0`, 5 decline insurance, 6 insure, 7 bet one unit, 8 bet two,
    and so on up to `spread`. An illegal one is played as the least bet, as declining, or as in
    `Blackjack-v0`; `info["illegal"]` is True. With `strict=True` it raises instead.

    Observations: three bits for what is asked (bet, insurance, play); total, soft, upcard and came
    from a split (zeros while betting); five bits for the legal plays; the number of cards, if the
    rules heed it; the decks unseen; then the system's count (`observe="count"`) or each card's
    share of those unseen (`observe="shoe"`). The hole card is unseen until its round is over.

    Reward: each round's winnings in units, on the step that ends it. That step's info has `dealer`,
    `hands` and `hand_rewards`, the last for a bet of one. The reset option `cards` stacks the shoe.
    """

    _after_round: Callable[["CountingEnv"], None] | None = None  # For `holecard.count`.

    @checked
    def __init__(
        self,
        rules: RulesLike = None,
        observe: Observe = "count",
        system: SystemLike = "hi-lo",
        spread: Spread = 12,
        strict: bool = False,
        render_mode: RenderMode = None,
    ) -> None:
        rules, system = read_rules(rules), read_system(system)
        check_countable(rules)
        super().__init__(rules, render_mode)
        self.observe, self.system, self.spread, self.strict = observe, system, spread, strict
        self.action_space = gym.spaces.Discrete(FIRST_BET + spread)
        self.observation_space = space = observation_space(rules, observe)
        self._own = observation_layout(rules, "total").own
        self._before_shoe = space.shape[0] - _SHOE_COLUMNS[observe]
        self._mask, self._done = np.zeros(FIRST_BET + spread, np.int8), True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        cards = stacked_cards(options) if options else None
        gym.Env.reset(self, seed=seed)
        felt = Felt.fresh(self.rules, self.np_random)
        if cards is not None:
            stack(felt.tables["shoe"], cards, once=False)
        self.felt, self._seat = felt, new_seats(self.system, self.rules).view(np.uint8)
        observation, _, info = self._do(_ONLY_LOOK)
        return observation, info

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._done:
            raise reset_needed()
        action = read_action(action, len(self._mask))
        flagged = not self._mask[action]
        if flagged and self.strict:
            raise not_legal(action)
        observation, reward, info = self._do(action)
        info["illegal"] = flagged
        if self._turn is None:
            info.update(self.felt.outcome())
            if self._after_round:
                self._after_round(self)
        return observation, reward, self._done, False, info

    def action_masks(self) -> Array:
        return self._mask.copy()

    @property
    def seats(self) -> Array:
        return self._seat.view(SEAT)

    def _do(self, action: int) -> tuple[Array, float, dict[str, Any]]:
        row = np.empty(self._before_shoe + _SHOE_COLUMNS[self.observe], np.float32)
        reward, self._done, betting, hand = _play(
            self.felt.buffer, self._seat, action, self._own, row, self._mask
        )
        self._turn = None if betting else hand
        if self.render_mode == "human":
            self.render()
        return row, reward, {"action_mask": self._mask.copy(), "hand": hand}
