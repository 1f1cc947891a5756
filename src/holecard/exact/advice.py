"""The exact value of each action on one hand, and of insurance.

The `advise` and `play` commands use these values to tell a player what is best.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard.exact.lattice import NO_NODE, graph_of
from holecard.exact.solution import Solution
from holecard.game.actions import ACTIONS, DOUBLE, MASKS, SPLIT
from holecard.game.hands import ACE, BUST, TEN, cards_name, hand_of
from holecard.game.house import house_of
from holecard.game.rules import Rules
from holecard.game.situations import situations

INSURE, DECLINE = "insure", "decline"


def card_counts(cards: Sequence[int]) -> Array:
    """Return how many of the cards are aces, twos and so on to tens."""
    return np.bincount(np.array(cards, int), minlength=11)[1:]


def removed_by(rules: Rules, cards: Sequence[int]) -> Array:
    """Return how many aces, twos and so on to tens leave the shoe when `cards` are dealt.

    With an infinite deck nothing leaves, so all ten numbers are 0.
    """
    return card_counts(cards) * (not rules.infinite)


@dataclass(frozen=True)
class Insurance:
    """Advice on insurance: the side bet, of half the initial bet, that the dealer has a natural.

    Insurance is offered before the dealer peeks at the hole card.

    Attributes:
        action: The better choice, "insure" or "decline".
        value: The expected gain of insuring, in initial bets.
        tens: The share of tens in the unseen cards. Insurance gains above a third.
    """

    action: str
    value: float
    tens: float


def insurance_for(unseen: Array) -> Insurance:
    """Work out whether to take insurance, and its expected gain.

    `unseen` is the number of aces, twos and so on to tens that the player has not seen.
    """
    tens = float(unseen[TEN - 1] / unseen.sum())
    value = 1.5 * tens - 0.5
    return Insurance(INSURE if value > 1e-12 else DECLINE, value, tens)


def pays_even_money(rules: Rules) -> bool:
    """Return whether an insured natural wins exactly one bet, whatever the dealer has."""
    return rules.natural == "casino" and rules.blackjack_pays == 1.5 and not rules.player_21_wins


class PlayerHand(NamedTuple):
    """A player's hand, with everything that decides its legal actions.

    Attributes:
        cards: Its cards.
        split_card: The card that it was split from, or 0.
        may_split: Whether the player may hold another hand.
        doubled: Whether its bet was doubled.
    """

    cards: tuple[int, ...]
    split_card: int = 0
    may_split: bool = True
    doubled: bool = False

    @property
    def out_of_shoe(self) -> tuple[int, ...]:
        """The cards known to have left the shoe: this hand's, and a split's other pair card."""
        return (*self.cards, self.split_card) if self.split_card else self.cards

    @property
    def is_first(self) -> bool:
        """Whether these are the two cards that the round began with."""
        return len(self.cards) == 2 and not self.split_card

    def legal(self, rules: Rules, upcard: int) -> int:
        """Return this hand's legal actions as a bit mask, with bit `action` set for each."""
        offered = house_of(rules).offered(self.split_card, self.may_split, self.doubled)
        return int(offered[hand_of(self.cards), upcard - 1])

    def against(self, upcard: str, name: str = "") -> str:
        """Describe this hand and an upcard in words, such as `8,3, after splitting 8s, against 6`.

        `name`, if given, replaces the description of the hand.
        """
        return f"{name or self}{',' * bool(self.split_card or self.doubled)} against {upcard}"

    def __str__(self) -> str:
        pair = "aces" if self.split_card == ACE else f"{self.split_card}s"
        split = f", after splitting {pair}" if self.split_card else ""
        return cards_name(self.cards) + split + ", doubled" * self.doubled


def check_hand(hand: PlayerHand, upcard: int, rules: Rules) -> None:
    """Raise InputError unless a player can hold these cards, in some order, under the rules."""
    cards, name = hand.cards, cards_name(hand.cards)
    if len(cards) < 2:
        raise InputError("A hand has two cards or more. Write it like 10,6 or A7, or as a total.")
    if hand_of(cards) >= BUST:
        raise InputError(f"The hand {name} is bust, so there is nothing to decide.")
    if 0 < rules.charlie < len(cards):
        raise InputError(
            f"The hand {name} has {len(cards)} cards, but it would have won with {rules.charlie}. "
            "Check the cards or the rule charlie."
        )
    if hand.doubled:
        if len(cards) == 2:
            raise InputError(
                f"A doubled hand has three cards or more. Add the one that {name} drew."
            )
        before = [hand_of(cards[:last] + cards[last + 1 :]) for last in range(len(cards))]
        offered = house_of(rules).offered(hand.split_card)
        if not (offered[before, upcard - 1] >> DOUBLE & 1).any():
            raise InputError(f"No double that these rules allow gives {hand}. Check the rules.")
    if graph_of(rules).node[int(hand.doubled), hand.split_card, hand_of(cards)] == NO_NODE:
        raise InputError(
            f"These rules do not let a player draw to {hand}. "
            "Name the card that was split first, and check the rule hit_split_aces."
        )


@lru_cache(maxsize=4)
def _solution(rules: Rules, shoe: tuple[Any, ...]) -> Solution:
    return Solution(rules, shoe, split_aware=True)


def action_values(rules: Rules, shoe: Array, hand: PlayerHand, upcard: int) -> dict[str, float]:
    """Return the value of each legal action, in initial bets, with best play afterwards.

    Each hand of a split is played knowing that the other pair card is out of the shoe. After a
    peek, the values are conditional on the dealer having no natural.

    Args:
        rules: The game.
        shoe: The number of each card before the round, so it still holds the upcard and
            `hand.out_of_shoe`. The numbers may be fractions.
        hand: The player's hand.
        upcard: The dealer's visible card.

    Raises:
        InputError: If the shoe leaves the dealer nothing but a natural.
    """
    solution, number, up = _solution(rules, tuple(shoe.tolist())), hand_of(hand.cards), upcard - 1
    legal = hand.legal(rules, upcard)
    actions = np.flatnonzero(MASKS[legal])
    if hand.is_first or legal >> SPLIT:  # Only Q* covers splits, and a peek that is still to come.
        offered = house_of(rules).offered()[number, up] if hand.is_first else legal
        values = solution.q[situations(number, hand.split_card > 0, offered), up, actions]
    else:
        node = solution.lattice.graph.node[int(hand.doubled), hand.split_card, number], up, 0
        returns = np.array([solution.play.returns[action][node] for action in actions])
        values = returns / (solution.lattice.mass[node] or np.nan) - (1 + hand.doubled)
    if np.isnan(values).any():
        raise InputError(
            "That hand cannot be played from this shoe: the dealer must have a natural."
        )
    return {ACTIONS[action]: float(value) for action, value in zip(actions, values, strict=True)}
