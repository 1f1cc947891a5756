"""The Gymnasium environment `holecard/Counting-v0`, for learning to count cards.

An episode is a whole shoe, in which the agent bets, takes or declines insurance, and plays. The
compiled functions here play one table. `counting_vector.py` applies them to many.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import gymnasium as gym
import numpy as np
from pydantic import Field

from holecard._util.compiled import Array, DirectKernel, Record, called_kernel, kernel, read_only
from holecard._util.validation import Integer, checked
from holecard.envs.base import SingleSeatEnv, illegal_action, reset_needed
from holecard.envs.blackjack import OBSERVE_ONLY, write_observation
from holecard.envs.handle import read_action, read_options, step_table
from holecard.envs.render import RenderMode
from holecard.game.count import (
    CARD_TRACKER,
    COUNT_TRACKER,
    COUNTS,
    ZERO,
    SystemLike,
    SystemOptions,
    check_countable,
    current_count,
    fill_unseen_shares,
    new_count_trackers,
    read_system,
    unseen_cards,
)
from holecard.game.hands import ACE, read_cards
from holecard.game.house import insurance_payoff
from holecard.game.rules import Rules, RulesLike, read_rules
from holecard.game.shoe import cut_card_is_out, stack
from holecard.game.situations import observation_layout
from holecard.game.table import TABLE, begin, deal

BETTING, INSURING, PLAYING = range(3)  # The phases of a round.
DECLINE, INSURE, FIRST_BET = 5, 6, 7  # The actions that follow the five plays.
_PHASES = 3
_LEADING = 2  # The total and the soft flag come before the upcard.
_FIRST_PLAY = _LEADING + 2  # Where the legal plays start, in the hand's part of an observation.

ObserveShoe = Literal["count", "shoe"]
BetSpread = Annotated[Integer, Field(ge=1, le=1000)]

SEAT = np.dtype(  # The player's state, beside the table's.
    [
        ("count_tracker", COUNT_TRACKER),
        ("card_tracker", CARD_TRACKER),
        ("shares", "f8", 10),  # Each card's share of the unseen cards.
        ("phase", "i8"),
        ("bet", "i8"),  # This field and the next two describe the latest round.
        ("place", "i8"),  # The bin of the count before the deal, as in `game/count.py`.
        ("insured", "?"),
    ],
    align=True,
)


def _observation_space(rules: Rules, observe: ObserveShoe) -> gym.spaces.Box:
    sizes = observation_layout(rules, "total").sizes
    hand = np.minimum(sizes - 1, 21)  # A bust hand is never observed.
    low, high = ([COUNTS[0]], [COUNTS[-1]]) if observe == "count" else ([0] * 10, [1] * 10)
    return gym.spaces.Box(
        np.array([0, 0, 0, *0 * hand, 0, *low], np.float32),
        np.array([1, 1, 1, *hand, rules.packs, *high], np.float32),
    )


def stacked_cards(options: object) -> tuple[int, ...]:
    """Check the `options` of `reset`, and return the cards that the user wants dealt first.

    Those are the value of the key "cards". Without that key the result is empty.
    """
    return read_cards(read_options(options, {"cards"}).get("cards", ()))


@kernel
def is_legal(table: Record, seat: Record, action: int) -> bool:
    """Return whether an action is legal in the player's current phase: betting, insurance or play.

    Actions 0 to 4 play the hand, 5 and 6 decline and take insurance, and 7 and above are bets.
    `table` holds the round in progress, and `seat` holds the phase.
    """
    if seat.phase == PLAYING:
        return bool(action < DECLINE and table.legal >> action & 1)
    return action >= FIRST_BET if seat.phase == BETTING else DECLINE <= action <= INSURE


@called_kernel
def step_seat(table: Record, seat: Record, action: int) -> tuple[float, bool]:
    """Apply one action of the card-counting environment: bet, decide on insurance, or play a hand.

    Args:
        table: The engine's record of the shoe and the round in progress.
        seat: The record of the player's bet, running count, and phase (betting, insurance or play).
        action: 0 to 4 play the hand, 5 and 6 decline and take insurance, and 7 and above bet one
            unit and more. An illegal action is replaced with a legal one.

    Returns:
        The winnings in betting units, which are 0 until the round ends, and whether the round has
        ended with the cut card out, which ends the episode.
    """
    if seat.phase == PLAYING:
        step_table(table, min(action, DECLINE))
    else:
        seat.insured = seat.phase == INSURING and action == INSURE
        if seat.phase == BETTING:
            seat.bet = max(action - FIRST_BET + 1, 1)
            seat.place = current_count(seat.count_tracker, table)
            deal(table)
            if table.upcard == ACE:
                seat.phase = INSURING
                return 0.0, False
        begin(table)
    seat.phase = BETTING if table.over else PLAYING
    if not table.over:
        return 0.0, False
    side_bet = seat.insured * insurance_payoff(table.dealer.hand)
    return seat.bet * (table.reward + side_bet), cut_card_is_out(table.shoe)


@called_kernel
def observe_seat(table: Record, seat: Record, features: Array, row: Array, mask: Array) -> int:
    """Write the card-counting environment's observation and action mask for one table.

    Args:
        table: The engine's record of the shoe and the round in progress.
        seat: The record of the player's running count and phase (betting, insurance or play).
        features: A lookup table, indexed [hand number, column], of the observation's columns that
            depend only on the hand's cards, such as its total.
        row: Receives the observation. Its length decides whether it ends with the true (or running)
            count, or with each card's share of the unseen cards.
        mask: Receives a flag for each action, which is 1 if it is legal.

    Returns:
        The index of the player's hand that is to act, which is 0 unless there was a split.
    """
    for action in range(len(mask)):
        mask[action] = is_legal(table, seat, action)
    decks_column = _PHASES + features.shape[1] + 2 + DECLINE
    for column in range(decks_column):
        row[column] = column == seat.phase
    if seat.phase != BETTING:
        write_observation(table, features, _LEADING, row[_PHASES:decks_column])
        for action in range(DECLINE):
            row[_PHASES + _FIRST_PLAY + action] = mask[action]
    row[decks_column] = unseen_cards(table) / seat.count_tracker.deck_size
    if len(row) == decks_column + 2:
        row[-1] = current_count(seat.count_tracker, table) - ZERO
    else:
        fill_unseen_shares(seat.card_tracker, table, seat.shares)
        for card in range(10):
            row[decks_column + 1 + card] = min(max(seat.shares[card], 0.0), 1.0)
    return int(table.turn * (seat.phase == PLAYING))


@DirectKernel
def _play(
    table_buffer: Array, seat_buffer: Array, action: int, features: Array, row: Array, mask: Array
) -> tuple[float, bool, bool, int]:
    """Apply one action and write the next observation, in one compiled call for speed.

    Args:
        table_buffer: The engine's record of the table, as bytes.
        seat_buffer: The record of the player's bet, running count and phase, as bytes.
        action: A bet, an insurance choice, a move such as a hit, or `OBSERVE_ONLY` to do nothing.
        features: A lookup table, indexed [hand number, column], of the observation's columns that
            depend only on the hand's cards, such as its total.
        row: Receives the observation.
        mask: Receives the action mask.

    Returns:
        The reward, whether the shoe is finished, whether the round is over, and the index of the
        hand to act.
    """
    table, seat = table_buffer.view(TABLE)[0], seat_buffer.view(SEAT)[0]
    reward, done = (0.0, False) if action == OBSERVE_ONLY else step_seat(table, seat, action)
    return reward, done, table.over, observe_seat(table, seat, features, row, mask)


class CountingEnv(SingleSeatEnv[Array]):
    """One shoe an episode: bet, perhaps insure, play, and repeat until the cut card comes out.

    Actions: 0 to 4 as in `Blackjack-v0`, 5 decline insurance, 6 insure, 7 bet one unit, 8 bet two,
    and so on up to `spread`. An illegal action is played as the minimum bet, as declining, or as
    in `Blackjack-v0`, and sets `info["illegal"]`.

    Observations: three bits for the phase (bet, insurance, play); the observation of
    `Blackjack-v0`, which is all zeros while betting; the number of decks unseen; and then the
    count, or each card's share of the unseen cards. The hole card is unseen until its round ends.

    Reward: each round's winnings in units, on the step that ends it. That step's info has `dealer`,
    `hands` and `hand_rewards`, which are for a bet of one unit.

    Args:
        rules: A `Rules`, a preset's name, a dict or a rules file. The shoe must have a cut card.
        observe: "count" for the system's count, or "shoe" for the ten cards' shares.
        system: The counting system: a name such as "hi-lo", or ten tags.
        spread: The largest bet, in units.
        strict: Whether an illegal action raises InputError instead of being replaced.
        render_mode: "ansi", "human", "rgb_array" or None.
        initial_count: An unbalanced system's running count after a shuffle.

    Example:
        >>> import gymnasium as gym, holecard
        >>> env = gym.make("holecard/Counting-v0", spread=2)
        >>> env.reset(seed=0)[1]["action_mask"].tolist()
        [0, 0, 0, 0, 0, 0, 0, 1, 1]
    """

    # `holecard.count` sets this, to be called after each round whatever the wrappers do.
    _after_round: Callable[["CountingEnv"], None] | None = None

    @checked
    def __init__(
        self,
        rules: RulesLike = None,
        observe: ObserveShoe = "count",
        system: SystemLike = "hi-lo",
        spread: BetSpread = 12,
        strict: bool = False,
        render_mode: RenderMode = None,
        initial_count: float | None = None,
    ) -> None:
        super().__init__(read_rules(rules), render_mode)
        self.observe, self.spread, self.strict = observe, spread, strict
        options = SystemOptions(initial_count=initial_count)
        self.system = options.apply(self.rules, read_system(system))
        check_countable(self.rules)
        self.new_seat = np.zeros(1, SEAT)  # The player's state at the start of a shoe.
        self.new_seat["count_tracker"] = new_count_trackers(self.system, self.rules)
        self.action_space = gym.spaces.Discrete(FIRST_BET + spread)
        self.observation_space = space = _observation_space(self.rules, observe)
        self._features = read_only(observation_layout(self.rules, "total").own, np.int64)
        self._shape = space.shape
        self._mask, self._done = np.zeros(FIRST_BET + spread, np.int8), True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start an episode with a freshly shuffled shoe, and return the observation and the info.

        `options={"cards": ...}` puts the given cards on top of the shoe, to be dealt first.
        """
        cards = stacked_cards(options) if options else ()
        self._new_shoe(seed)
        if cards:
            stack(self.handle.tables["shoe"], cards, once=False)
        self._seat = self.new_seat.view(np.uint8).copy()
        observation, _, info = self._advance(OBSERVE_ONLY)
        return observation, info

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Bet, insure or play, and return (observation, reward, terminated, truncated, info)."""
        if self._done:
            raise reset_needed()
        action = read_action(action, len(self._mask))
        illegal = not self._mask[action]
        if illegal and self.strict:
            raise illegal_action(action, self._mask)
        observation, reward, info = self._advance(action)
        info["illegal"] = illegal
        if self._turn is None:
            self.handle.add_outcome(info)
            if self._after_round:
                self._after_round(self)
        return observation, reward, self._done, False, info

    def action_masks(self) -> Array:
        """Return a flag for each action, which is 1 if the action is legal now."""
        return self._mask.copy()

    @property
    def seats(self) -> Array:
        """The player's state, as an array of one `SEAT` record.

        It holds the running count, the latest bet, and the phase of the round: betting, insurance
        or playing the hand.
        """
        return self._seat.view(SEAT)

    def _advance(self, action: int) -> tuple[Array, float, dict[str, Any]]:
        row = np.empty(self._shape, np.float32)
        reward, self._done, round_over, hand = _play.call(
            self.handle.buffer, self._seat, action, self._features, row, self._mask
        )
        self._turn = None if round_over else hand
        return row, reward, self._present({"action_mask": self._mask.copy(), "hand": hand})
