"""`holecard/Counting-v0`."""

from typing import Annotated, Any, Literal

import gymnasium as gym
import numpy as np
from pydantic import Field

from holecard.envs.base import SeatEnv, reset_needed
from holecard.envs.felt import Felt, Glance, read_action
from holecard.envs.render import RenderMode
from holecard.game.actions import MASKS
from holecard.game.cards import ACE, read_cards
from holecard.game.count import (
    COUNTS,
    TRACKER,
    SystemLike,
    check_countable,
    current_count,
    new_watches,
    read_system,
    track,
    unseen_cards,
)
from holecard.game.hands import hand_of
from holecard.game.house import insurance_payoff
from holecard.game.observations import layout_of
from holecard.game.rules import RulesLike, read_rules
from holecard.game.shoe import cut_card_is_out, stack
from holecard.support.checks import Whole, checked
from holecard.support.compiled import Array, kernel
from holecard.support.errors import InputError, brief

BETTING, INSURING, PLAYING = range(3)
DECLINE, INSURE, FIRST_BET = 5, 6, 7
_PLAYS = MASKS.tolist()


@kernel
def _watch(tables: Array, watches: Array, trackers: Array, shares: Array) -> tuple[int, int, bool]:
    table = tables[0]
    track(trackers[0], table, shares)
    return current_count(watches[0], table), unseen_cards(table), cut_card_is_out(table.shoe)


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

    @checked
    def __init__(
        self,
        rules: RulesLike = None,
        observe: Literal["count", "shoe"] = "count",
        system: SystemLike = "hi-lo",
        spread: Annotated[Whole, Field(ge=1, le=1000)] = 12,
        strict: bool = False,
        render_mode: RenderMode = None,
    ) -> None:
        rules, system = read_rules(rules), read_system(system)
        check_countable(rules)
        super().__init__(rules, render_mode)
        self.observe, self.system, self.strict = observe, system, strict
        self.action_space = gym.spaces.Discrete(FIRST_BET + spread)
        layout = layout_of(rules, "total")
        self._own, self._width = layout.own, len(layout.names)
        most_of_hand = np.minimum(layout.sizes - 1, 21)  # A bust is never shown.
        least, most = ([COUNTS[0]], [COUNTS[-1]]) if observe == "count" else ([0] * 10, [1] * 10)
        self.observation_space = gym.spaces.Box(
            np.array([0, 0, 0, *0 * most_of_hand, 0, *least], np.float32),
            np.array([1, 1, 1, *most_of_hand, rules.packs, *most], np.float32),
        )
        self._mask, self._done = np.zeros(FIRST_BET + spread, np.int8), True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if options and (not isinstance(options, dict) or set(options) != {"cards"}):
            raise InputError(f"The options {brief(options)} are not understood. Give `cards`.")
        gym.Env.reset(self, seed=seed)
        felt = Felt.fresh(self.rules, self.np_random)
        if options:
            stack(felt.tables["shoe"], read_cards(options["cards"]), once=False)
        self.felt = felt
        self._watch = new_watches(self.system, self.rules), np.zeros(1, TRACKER)
        return self._ask(BETTING, None)

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._done:
            raise reset_needed()
        action = read_action(action, len(self._mask))
        flagged = not self._mask[action]
        if flagged and self.strict:
            raise InputError(f"Action {action} is not legal here. See info['action_mask'].")
        felt, glance = self.felt, None
        if self._phase == BETTING:
            self._bet, self._insured = max(action - FIRST_BET + 1, 1), False
            felt.deal()
            glance = None if felt.dealer()[0] == ACE else felt.begin()
        elif self._phase == INSURING:
            self._insured, glance = action == INSURE, felt.begin()
        else:
            glance = felt.step(action)

        over = glance is not None and glance.over
        phase = INSURING if glance is None else BETTING if over else PLAYING
        observation, info = self._ask(phase, glance)
        info["illegal"], reward = flagged, 0.0
        if over:
            info.update(felt.outcome())
            side_bet = self._insured * insurance_payoff(hand_of(info["dealer"]))
            reward = self._bet * (sum(info["hand_rewards"]) + side_bet)
        return observation, reward, self._done, False, info

    def action_masks(self) -> Array:
        return self._mask.copy()

    def _ask(self, phase: int, glance: Glance | None) -> tuple[Array, dict[str, Any]]:
        shares, seen = np.empty(10), np.zeros(3 + self._width)
        count, unseen, cut = _watch(self.felt.tables, *self._watch, shares)
        self._phase, self._done = phase, cut and phase == BETTING
        self._mask[:] = 0
        self._turn = None if phase == BETTING else glance.turn if glance else 0
        seen[phase] = 1
        if self._turn is None:
            self._mask[FIRST_BET:] = 1
        else:
            hand, split = hand_of(self.felt.cards(self._turn)), len(self.felt.spots()) > 1
            total, soft, *cards = self._own[hand].tolist()
            plays = _PLAYS[glance.legal if glance else 0]
            seen[3:] = total, soft, self.felt.dealer()[0], split, *plays, *cards
            if glance:
                self._mask[:DECLINE] = plays
            else:
                self._mask[[DECLINE, INSURE]] = 1
        if self.render_mode == "human":
            self.render()
        shoe = [COUNTS[count]] if self.observe == "count" else np.clip(shares, 0, 1)
        observation = np.concatenate(
            [seen, [unseen / self.rules.deck_size], shoe], dtype=np.float32
        )
        return observation, {"action_mask": self._mask.copy(), "hand": self._turn or 0}
