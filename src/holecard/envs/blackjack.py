"""The Gymnasium environment `holecard/Blackjack-v0`, in which an episode is one casino round."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array, DirectKernel, Record, kernel, read_only
from holecard._util.validation import checked
from holecard.envs.base import SingleSeatEnv, illegal_action, reset_needed
from holecard.envs.handle import read_action, round_options, step_table
from holecard.envs.render import RenderMode
from holecard.game.actions import ACTIONS, MASKS, ONLY_STAND
from holecard.game.hands import SIZE
from holecard.game.rules import RulesLike, read_rules
from holecard.game.situations import Observe, observation_layout
from holecard.game.table import TABLE, begin, deal

OBSERVE_ONLY, _DEAL = -1, -2  # Passed to kernels in place of an action.
_ACTIONS = len(ACTIONS)
_ALL_ACTIONS = frozenset(range(_ACTIONS))
_IS_ILLEGAL = (MASKS == 0).tolist()  # Indexed [legal actions as bits][action].
_BLOCK = 64  # How many observations are allocated at a time.
_LONGEST_HAND = int(SIZE.argmax())


@kernel
def write_observation(table: Record, features: Array, leading: int, row: Array) -> None:
    """Fill `row` with the `Blackjack-v0` observation of the hand that is to act.

    The columns are the hand's total (or how many of each card it holds), whether it is soft, the
    upcard, whether the hand came from a split, a bit for each legal action and, if the rules depend
    on it, the number of cards.

    Args:
        table: The engine's record of the round in progress.
        features: A lookup table, indexed [hand number, column], of the observation's columns that
            depend only on the hand's cards, such as its total.
        leading: How many of those columns come before the upcard. The rest come last.
        row: The observation to fill.
    """
    spot, legal, shared = table.spots[table.turn], table.legal, row[leading:]
    for column in range(features.shape[1]):
        row[column + (2 + _ACTIONS) * (column >= leading)] = features[spot.hand, column]
    shared[0], shared[1] = table.upcard, spot.split_card > 0
    for action in range(_ACTIONS):
        shared[2 + action] = legal >> action & 1
    if features.shape[1] > leading:  # A bust hand's number does not record how many cards it has.
        row[-1] = min(spot.size, features[_LONGEST_HAND, -1])


@DirectKernel
def _play(
    buffer: Array, action: int, features: Array, leading: int, row: Array, mask: Array
) -> tuple[int, int, bool, float, int, int]:
    """Play one action and write the next observation, in one compiled call for speed.

    Args:
        buffer: The engine's record of the table, as bytes.
        action: The action to play, `_DEAL` to start a round, or `OBSERVE_ONLY` to change nothing.
        features: A lookup table, indexed [hand number, column], of the observation's columns that
            depend only on the hand's cards, such as its total.
        leading: How many of those columns come before the upcard.
        row: Receives the observation.
        mask: Receives a flag for each action, which is 1 if it is legal.

    Returns:
        The index of the hand to act, its legal actions as a bit mask, and whether the round is
        over. If it is over and had no split, the reward and the numbers of the player's and the
        dealer's cards follow. Otherwise those three are zero.
    """
    table = buffer.view(TABLE)[0]
    if action == _DEAL:
        deal(table)
        begin(table)
    elif action != OBSERVE_ONLY:
        step_table(table, action)
    write_observation(table, features, leading, row)
    for other in range(_ACTIONS):
        mask[other] = table.legal >> other & 1
    if table.over and table.held[0] == 1:
        return table.turn, table.legal, True, table.reward, table.spots[0].size, table.dealer.size
    return table.turn, table.legal, table.over, 0.0, 0, 0


def _blanks(columns: int) -> Iterator[tuple[Array, Array]]:
    """Return an endless iterator of uninitialised (observation, action mask) arrays to fill in.

    An observation has `columns` entries. The arrays are rows of larger ones, because taking a row
    is twice as quick as allocating one. No row is handed out twice, so the user may keep or change
    each.
    """
    observations = map(np.empty, repeat((_BLOCK, columns)), repeat(np.int64))
    masks = map(np.empty, repeat((_BLOCK, _ACTIONS)), repeat(MASKS.dtype))
    return chain.from_iterable(map(zip, observations, masks))


class BlackjackEnv(SingleSeatEnv[Array]):
    """One round of blackjack an episode, from a shoe that lasts until its cut card.

    Actions: 0 stand, 1 hit, 2 double, 3 surrender, 4 split. An illegal action is played as a hit
    where hitting is legal and otherwise as a stand, and sets `info["illegal"]`.

    Observations: the total, whether it is soft, the upcard, whether the hand came from a split,
    and one bit for each legal action. If the rules depend on the number of cards, that number
    comes last. With `observe="composition"`, the total is replaced by how many of each of the ten
    cards the hand holds.

    Reward: the round's winnings in initial bets, on its last step. A round with no decision, such
    as a natural, takes one step on which only stand is legal. A doubled hand that may be rescued
    takes one more step, on which it stands or surrenders.

    Info: `action_mask`, and `hand`, the index of the player's hand that is to act. The last info
    of a round adds `dealer`, `hands` and `hand_rewards`.

    Args:
        rules: A `Rules`, a preset's name, a dict or a rules file.
        observe: "total" or "composition".
        strict: Whether an illegal action raises InputError instead of being replaced.
        render_mode: "ansi", "human", "rgb_array" or None.

    Example:
        >>> import gymnasium as gym, holecard
        >>> env = gym.make("holecard/Blackjack-v0")
        >>> env.reset(options={"hand": "10,6", "upcard": 9})[0].tolist()
        [16, 0, 9, 0, 1, 1, 1, 1, 0]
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
        self._features, self._leading = read_only(layout.own, np.int64), layout.leading
        self._columns = len(layout.sizes)
        self._blanks = _blanks(self._columns)
        self.action_space = gym.spaces.Discrete(_ACTIONS)
        self.observation_space = gym.spaces.MultiDiscrete(layout.sizes)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal a round, and return the first observation and the info.

        Args:
            seed: Starts a fresh shoe. Without a seed, the current shoe continues.
            options: `cards` lists the cards to deal first, in order. Alternatively `hand`, such as
                "10,6", with or without `upcard`, starts at that hand's decision, from a full shoe.
        """
        if seed is not None or self._needs_shoe:
            self._new_shoe(seed)
        action = _DEAL
        if options and (options := round_options(options)):
            self.handle.start(options, self.np_random)
            action = OBSERVE_ONLY
        row, mask = next(self._blanks)
        turn, self._legal, _, _, _, _ = _play.call(
            self.handle.buffer, action, self._features, self._leading, row, mask
        )
        self._turn = turn
        if self.render_mode or self._recordable:
            return row, self._present({"action_mask": mask, "hand": turn})
        return row, {"action_mask": mask, "hand": turn}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play one action, and return (observation, reward, terminated, truncated, info)."""
        if self._turn is None:
            raise reset_needed()
        if type(action) is not int or action not in _ALL_ACTIONS:  # A plain int saves the call.
            action = read_action(action, _ACTIONS)
        illegal = _IS_ILLEGAL[self._legal][action]
        if illegal and self.strict:
            raise illegal_action(action, self.action_masks())
        row, mask = next(self._blanks)
        handle = self.handle
        turn, self._legal, over, reward, cards, dealer_cards = _play.call(
            handle.buffer, action, self._features, self._leading, row, mask
        )
        self._turn = None if over else turn
        if cards:  # Most steps end a round of one hand. This is what `add_outcome` gives, sooner.
            info = {
                "action_mask": mask,
                "hand": turn,
                "illegal": illegal,
                "dealer": handle.dealer_cards[dealer_cards].tolist(),
                "hands": [handle.first_cards[cards].tolist()],
                "hand_rewards": [reward],
            }
        else:
            info = {"action_mask": mask, "hand": turn, "illegal": illegal}
            if over:
                reward = handle.add_outcome(info)
        if self.render_mode or self._recordable:
            info = self._present(info)
        return row, reward, over, False, info

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_blanks": None}  # An endless iterator cannot be pickled.

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._blanks = _blanks(self._columns)

    def show_decision(self, situation: int, upcard: int) -> None:
        """Put a chosen decision on the table, so that an agent can be asked what it would do there.

        Observation wrappers and `action_masks` then see that decision. It cannot be played, so call
        `reset` before the next `step`.

        Args:
            situation: The number that identifies the player's cards, whether they came from a split
                or were doubled, and the legal actions.
            upcard: The dealer's face-up card, with 1 for an ace.
        """
        super().show_decision(situation, upcard)
        self._legal = int(self.handle.tables["legal"][0])

    def action_masks(self) -> Array:
        """Return a flag for each action, which is 1 if the action is legal now."""
        return MASKS[self._legal].copy()
