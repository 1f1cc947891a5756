"""The best play of one hand."""

from dataclasses import dataclass

import numpy as np

from holecard.exact.solution import Solution, full_shoe, solution_of
from holecard.game.actions import ACTIONS, ONLY_STAND
from holecard.game.cards import card_name, cards_name
from holecard.game.hands import BUST, hand_of
from holecard.game.rules import Rules
from holecard.game.situations import situations
from holecard.game.tabulated import house_of
from holecard.support.errors import InputError


@dataclass(frozen=True)
class Advice:
    """Exact values of the legal actions, given that any peek so far has found no natural."""

    action: str
    values: dict[str, float]


def advice_at(solution: Solution, situation: int, upcard: int) -> Advice:
    q = solution.q[situation, upcard - 1].tolist()
    values = {name: value for name, value in zip(ACTIONS, q, strict=True) if not np.isnan(value)}
    if not values:
        raise InputError(
            "That hand cannot be played from this shoe: the dealer must have a natural."
        )
    return Advice(max(values, key=values.__getitem__), values)


def advise_hand(cards: tuple[int, ...], upcard: int, seen: tuple[int, ...], rules: Rules) -> Advice:
    if len(cards) < 2:
        raise InputError("A hand has two cards or more. Write it like 10,6 or A,7.")
    if (hand := hand_of(cards)) >= BUST:
        raise InputError(f"The hand {cards_name(cards)} is bust, so there is nothing to decide.")
    shoe = np.array(full_shoe(rules))
    if not rules.infinite:
        gone = np.bincount([*cards, upcard, *seen], minlength=11)[1:]
        for card in np.flatnonzero(gone > shoe).tolist():
            raise InputError(
                f"{gone[card]} cards of value {card_name(card + 1)} are named, but the shoe has "
                f"{shoe[card]}. Check the cards or the number of decks."
            )
        shoe -= np.bincount(np.array(seen, int), minlength=11)[1:]
    legal = house_of(rules).offered()[hand, upcard - 1]
    solution = solution_of(rules, tuple(shoe.tolist()))
    advice = advice_at(solution, int(situations(np.array(hand), 0, legal)), upcard)
    return Advice("stand", {"stand": advice.values["stand"]}) if legal == ONLY_STAND else advice
