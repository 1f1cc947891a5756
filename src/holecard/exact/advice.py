"""What each choice on one hand is worth."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.shown import shown
from holecard.exact.lattice import NO_NODE, graph_of
from holecard.exact.solution import Solution
from holecard.game.actions import ACTIONS, DOUBLE, MASKS, SPLIT
from holecard.game.hands import ACE, BUST, TEN, cards_name, hand_of
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import situations

INSURE, DECLINE = "insure", "decline"


@dataclass(frozen=True)
class Insurance:
    """The side bet of half a bet, which is offered before any peek."""

    action: str  # insure or decline
    value: float  # Of insuring, in initial bets.
    tens: float  # Their share of the unseen cards. Insurance gains above a third.


@shown
@dataclass(frozen=True)
class Advice:
    """Values of the legal actions, given that any peek so far has found no natural."""

    action: str
    values: dict[str, float]
    insurance: Insurance | None = None  # Against an ace.
    hands: dict[str, float] = field(default_factory=dict, repr=False)  # Each one's share.
    shoe: tuple[float, ...] = field(default=(), repr=False)  # The unseen cards, aces first.
    understood: tuple[str, ...] = field(default=(), repr=False)  # The question, in words.


class Held(NamedTuple):
    """A hand, with all that bears on what it may do."""

    cards: tuple[int, ...]
    split_card: int = 0  # The card that it was split from, or 0.
    room: bool = True  # For another hand.
    doubled: bool = False

    @property
    def out_of_shoe(self) -> tuple[int, ...]:
        """Its cards, and the one that went to the other hand of a split."""
        return (*self.cards, self.split_card) if self.split_card else self.cards

    def legal(self, rules: Rules, upcard: int) -> int:
        offered = house_of(rules).offered(self.split_card, self.room, self.doubled)
        return int(offered[hand_of(self.cards), upcard - 1])

    def __str__(self) -> str:
        pair = "aces" if self.split_card == ACE else f"{self.split_card}s"
        split = f", after splitting {pair}" if self.split_card else ""
        return cards_name(self.cards) + split + ", doubled" * self.doubled


def by_card(cards: Sequence[int]) -> Array:
    return np.bincount(np.array(cards, int), minlength=11)[1:]


def insurance_on(tens: float) -> Insurance:
    value = 1.5 * tens - 0.5
    return Insurance(INSURE if value > 1e-12 else DECLINE, value, tens)


def share_of_tens(unseen: Array) -> float:
    return float(unseen[TEN - 1] / unseen.sum())


def check_hand(held: Held, upcard: int, rules: Rules) -> None:
    """The cards may be named in any order."""
    cards, name = held.cards, cards_name(held.cards)
    if len(cards) < 2:
        raise InputError("A hand has two cards or more. Write it like 10,6 or A7, or as a total.")
    if hand_of(cards) >= BUST:
        raise InputError(f"The hand {name} is bust, so there is nothing to decide.")
    if 0 < rules.charlie < len(cards):
        raise InputError(
            f"The hand {name} has {len(cards)} cards, but it would have won with {rules.charlie}. "
            "Check the cards or the rule charlie."
        )
    if held.doubled:
        if len(cards) == 2:
            raise InputError(
                f"A doubled hand has three cards or more. Add the one that {name} drew."
            )
        before = [hand_of(cards[:last] + cards[last + 1 :]) for last in range(len(cards))]
        offered = house_of(rules).offered(held.split_card)
        if not (offered[before, upcard - 1] >> DOUBLE & 1).any():
            raise InputError(f"No double that these rules allow gives {held}. Check the rules.")
    if graph_of(rules).node[int(held.doubled), held.split_card, hand_of(cards)] == NO_NODE:
        raise InputError(
            f"These rules do not let a player draw to {held}. "
            "Name the card that was split first, and check the rule hit_split_aces."
        )


def action_values(solution: Solution, held: Held, upcard: int) -> dict[str, float]:
    """In initial bets. The solution's shoe still holds the upcard and `held.out_of_shoe`."""
    rules, hand, up = solution.rules, hand_of(held.cards), upcard - 1
    legal = held.legal(rules, upcard)
    actions = np.flatnonzero(MASKS[legal])
    first_hand = len(held.cards) == 2 and not held.split_card
    if first_hand or legal >> SPLIT:  # Only Q* knows of splits, and of a peek that is to come.
        offered = house_of(rules).offered()[hand, up] if first_hand else legal
        situation = situations(hand, held.split_card > 0, offered)
        values = solution.q[situation, up, actions]
    else:
        at = solution.lattice.graph.node[int(held.doubled), held.split_card, hand], up, 0
        returns = np.array([solution.play.returns[action][at] for action in actions])
        values = returns / (solution.lattice.mass[at] or np.nan) - (1 + held.doubled)
    if np.isnan(values).any():
        raise InputError(
            "That hand cannot be played from this shoe: the dealer must have a natural."
        )
    return {ACTIONS[action]: float(value) for action, value in zip(actions, values, strict=True)}
