"""The Gymnasium environment `holecard/Blackjack-v0`, in which an episode is one casino round."""

from typing import Any

import gymnasium as gym
import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.validation import checked
from holecard.envs.base import RecordableInfo, SingleSeatEnv, illegal_action, reset_needed
from holecard.envs.handle import read_action, round_options, step_table
from holecard.envs.render import RenderMode
from holecard.game.actions import ACTIONS, MASKS, ONLY_STAND
from holecard.game.hands import SIZE
from holecard.game.rules import RulesLike, read_rules
from holecard.game.situations import Observe, observation_layout
from holecard.game.table import TABLE, begin, deal

OBSERVE_ONLY, _DEAL = -1, -2  # Passed to kernels in place of an action.
_ACTIONS, _MASKS = len(ACTIONS), list(MASKS)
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


@kernel
def _play(
    buffer: Array, action: int, features: Array, leading: int, row: Array
) -> tuple[int, int, bool]:
    """Play one action and write the next observation, in one compiled call for speed.

    Args:
        buffer: The engine's record of the table, as bytes.
        action: The action to play, `_DEAL` to start a round, or `OBSERVE_ONLY` to change nothing.
        features: A lookup table, indexed [hand number, column], of the observation's columns that
            depend only on the hand's cards, such as its total.
        leading: How many of those columns come before the upcard.
        row: Receives the observation.

    Returns:
        The index of the hand to act, its legal actions as a bit mask, and whether the round is
        over.
    """
    table = buffer.view(TABLE)[0]
    if action == _DEAL:
        deal(table)
        begin(table)
    elif action != OBSERVE_ONLY:
        step_table(table, action)
    write_observation(table, features, leading, row)
    return table.turn, table.legal, table.over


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
        self._features, self._leading = layout.own, layout.leading
        self._row = np.zeros_like(layout.sizes)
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
        action, row = _DEAL, self._row
        if options and (options := round_options(options)):
            self.handle.start(options, self.np_random)
            action = OBSERVE_ONLY
        turn, legal, _ = _play(self.handle.buffer, action, self._features, self._leading, row)
        self._turn, self._legal = turn, legal
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": _MASKS[legal].copy(), "hand": turn}
        return row.copy(), RecordableInfo(info) if self._recordable else info

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play one action, and return (observation, reward, terminated, truncated, info)."""
        if self._turn is None:
            raise reset_needed()
        action, row = read_action(action, _ACTIONS), self._row
        illegal = not self._legal >> action & 1
        if illegal and self.strict:
            raise illegal_action(action, self.action_masks())
        turn, legal, over = _play(self.handle.buffer, action, self._features, self._leading, row)
        self._turn, self._legal = None if over else turn, legal
        info = {"action_mask": _MASKS[legal].copy(), "hand": turn, "illegal": illegal}
        reward = self.handle.add_outcome(info) if over else 0.0
        if self.render_mode == "human":
            self.render()
        return row.copy(), reward, over, False, RecordableInfo(info) if self._recordable else info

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
