"""The best play of one hand."""

from dataclasses import dataclass

import numpy as np

from holecard.exact.graph import UNSPLIT
from holecard.exact.solution import Solution, solution_of
from holecard.game.actions import ACTIONS, DOUBLE, ONLY_STAND, STAND
from holecard.game.cards import cards_name
from holecard.game.hands import BUST, hand_of
from holecard.game.named_cards import check_in_shoe
from holecard.game.rules import Rules
from holecard.game.situations import situations
from holecard.game.tabulated import house_of
from holecard.support.errors import InputError
from holecard.support.shown import shown


@shown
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


def _check_hand(cards: tuple[int, ...], upcard: int, rules: Rules, doubled: bool) -> None:
    """The cards may be named in any order."""
    name = cards_name(cards)
    if len(cards) < 2:
        raise InputError("A hand has two cards or more. Write it like 10,6 or A,7.")
    if hand_of(cards) >= BUST:
        raise InputError(f"The hand {name} is bust, so there is nothing to decide.")
    if 0 < rules.charlie < len(cards):
        raise InputError(
            f"The hand {name} has {len(cards)} cards, but it would have won with {rules.charlie}. "
            "Check the cards or the rule charlie."
        )
    if not doubled:
        return
    if len(cards) == 2:
        raise InputError(f"A doubled hand has three cards or more. Add the one that {name} drew.")
    before = [hand_of(cards[:last] + cards[last + 1 :]) for last in range(len(cards))]
    if not (house_of(rules).offered()[before, upcard - 1] >> DOUBLE & 1).any():
        raise InputError(f"No double that these rules allow gives {name}. Check the rules.")


def _after_double(solution: Solution, hand: int, upcard: int) -> Advice:
    """A doubled hand that cannot be given up is no situation, so it has no Q*."""
    at = solution.lattice.graph.node[1, UNSPLIT, hand], upcard - 1, 0
    returned = solution.play.returns[STAND][at] / solution.lattice.mass[at]
    return Advice("stand", {"stand": float(returned) - 2})


def advise_hand(
    cards: tuple[int, ...], upcard: int, seen: tuple[int, ...], rules: Rules, doubled: bool
) -> Advice:
    _check_hand(cards, upcard, rules, doubled)
    check_in_shoe(rules, [*cards, upcard, *seen])
    gone = np.bincount(np.array(seen, int), minlength=11)[1:] * (not rules.infinite)
    solution = solution_of(rules, tuple((rules.shoe - gone).tolist()))
    hand = hand_of(cards)
    legal = house_of(rules).offered(doubled=doubled)[hand, upcard - 1]
    if legal != ONLY_STAND:
        return advice_at(solution, int(situations(hand, 0, legal)), upcard)
    undoubled = house_of(rules).offered()[hand, upcard - 1]
    values = advice_at(solution, int(situations(hand, 0, undoubled)), upcard).values
    if doubled:
        return _after_double(solution, hand, upcard)
    return Advice("stand", {"stand": values["stand"]})
