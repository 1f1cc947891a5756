"""The game of `Counting-v0`, compiled, for one table or for many."""

from typing import Annotated, Literal

import gymnasium as gym
import numpy as np
from pydantic import Field

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard._util.errors import InputError, short_repr
from holecard._util.validation import Integer
from holecard.envs.blackjack import write_observation
from holecard.envs.felt import step_table
from holecard.game.count import (
    CARD_TRACKER,
    COUNT_TRACKER,
    COUNTS,
    ZERO,
    System,
    current_count,
    fill_unseen_shares,
    new_count_trackers,
    unseen_cards,
)
from holecard.game.hands import ACE, read_cards
from holecard.game.house import insurance_payoff
from holecard.game.rules import Rules
from holecard.game.shoe import cut_card_is_out
from holecard.game.situations import observation_layout
from holecard.game.table import begin, deal

BETTING, INSURING, PLAYING = range(3)
DECLINE, INSURE, FIRST_BET = 5, 6, 7
_PHASES = 3
_LEADING = 2  # The total and whether it is soft stand before the upcard.
_FIRST_PLAY = _LEADING + 2

Observe = Literal["count", "shoe"]
Spread = Annotated[Integer, Field(ge=1, le=1000)]

SEAT = np.dtype(
    [
        ("watch", COUNT_TRACKER),
        ("tracker", CARD_TRACKER),
        ("shares", "f8", 10),
        ("phase", "i8"),
        ("bet", "i8"),  # This and the next two are the latest round's.
        ("place", "i8"),  # Of the count before its deal.
        ("insured", "?"),
    ],
    align=True,
)


def new_seats(system: System, rules: Rules, count: int = 1) -> Array:
    seats = np.zeros(count, SEAT)
    seats["watch"] = new_count_trackers(system, rules, count)
    return seats


def observation_space(rules: Rules, observe: Observe) -> gym.spaces.Box:
    most_of_hand = np.minimum(
        observation_layout(rules, "total").sizes - 1, 21
    )  # A bust is never shown.
    least, most = ([COUNTS[0]], [COUNTS[-1]]) if observe == "count" else ([0] * 10, [1] * 10)
    return gym.spaces.Box(
        np.array([0, 0, 0, *0 * most_of_hand, 0, *least], np.float32),
        np.array([1, 1, 1, *most_of_hand, rules.packs, *most], np.float32),
    )


def stacked_cards(options: object) -> list[int]:
    if not isinstance(options, dict) or set(options) != {"cards"}:
        raise InputError(f"The options {short_repr(options)} are not understood. Give `cards`.")
    return list(read_cards(options["cards"]))


def not_legal(action: int) -> InputError:
    return InputError(f"Action {action} is not legal here. See info['action_mask'].")


@kernel
def is_legal(table: Record, seat: Record, action: int) -> bool:
    if seat.phase == PLAYING:
        return bool(action < DECLINE and table.legal >> action & 1)
    return action >= FIRST_BET if seat.phase == BETTING else DECLINE <= action <= INSURE


@called_kernel
def step_seat(table: Record, seat: Record, action: int) -> tuple[float, bool]:
    """The reward, and whether the shoe is over. A round has ended if `table.over`."""
    if seat.phase == PLAYING:
        step_table(table, min(action, DECLINE))
    else:
        seat.insured = seat.phase == INSURING and action == INSURE
        if seat.phase == BETTING:
            seat.bet, seat.place = max(action - FIRST_BET + 1, 1), current_count(seat.watch, table)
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
def show_seat(table: Record, seat: Record, own: Array, row: Array, mask: Array) -> int:
    """Fill the observation, whose length says what it tells of the shoe. Gives the hand to act."""
    for action in range(len(mask)):
        mask[action] = is_legal(table, seat, action)
    decks = _PHASES + own.shape[1] + 2 + DECLINE
    for column in range(decks):
        row[column] = column == seat.phase
    if seat.phase != BETTING:
        write_observation(table, own, _LEADING, row[_PHASES:decks])
        for action in range(DECLINE):
            row[_PHASES + _FIRST_PLAY + action] = mask[action]
    row[decks] = unseen_cards(table) / seat.watch.deck_size
    if len(row) == decks + 2:
        row[-1] = current_count(seat.watch, table) - ZERO
    else:
        fill_unseen_shares(seat.tracker, table, seat.shares)
        for card in range(10):
            row[decks + 1 + card] = min(max(seat.shares[card], 0.0), 1.0)
    return int(table.turn * (seat.phase == PLAYING))
