"""A hand as people write it: its cards, a chart's total, or the question of insurance."""

import re
from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np

from holecard.exact.advice import Held, by_card
from holecard.game.actions import DOUBLE, HIT
from holecard.game.cards import ACE, read_cards
from holecard.game.hands import SOFT, TOTAL, hand_of
from holecard.game.rules import Rules
from holecard.strategy.labels import rows_in
from holecard.strategy.rows import Row
from holecard.support.compiled import Array
from holecard.support.errors import InputError, brief

_CARD = r"10|[2-9ATJQK]"
_LONGEST = 100


def is_insurance(hand: Any) -> bool:
    words = r"ins|insure|insurance|even[-_ ]?money"
    return isinstance(hand, str) and bool(re.fullmatch(words, hand.strip().lower()))


def read_hand(hand: Any) -> tuple[int, ...] | Row:
    """Cards, or a hard, soft or doubled total. A lone number up to 21 is a hard total."""
    if isinstance(hand, int | np.integer) and 0 < hand < 100:
        hand = str(hand)
    if not isinstance(hand, str) or len(hand) > _LONGEST:
        return read_cards(hand)
    text = hand.strip().upper()
    if re.fullmatch(r"2[3-9]|3[01]", text):
        raise InputError(f"A total of {text} is bust. Write two cards with a comma, like 2,9.")
    if re.fullmatch(rf"(?:{_CARD})(?:[-+/]?(?:{_CARD}))+", text):
        return read_cards(re.findall(_CARD, text))
    if re.fullmatch(rf"(?:1|{_CARD})(?:[,;\s]+(?:1|{_CARD}))+", text):
        return read_cards(text)
    rows = rows_in(text) or ()
    if len(rows) == 1:
        return (rows[0].value,) * 2 if rows[0].kind == "pair" else rows[0]
    if not rows and re.search("[,;]", text):
        return read_cards(hand)  # Which names the one that is no card.
    raise InputError(
        f"{brief(hand)} is not one hand. Give two cards or more, like 10,6, A7 or 88, "
        "a total like 16 or 'soft 18', or the word insurance."
    )


def _chance(cards: tuple[int, ...], shoe: Array, depletes: bool) -> float:
    """Of these cards in this order, up to a factor that depends on how many they are."""
    gone = [cards[:place].count(card) * depletes for place, card in enumerate(cards)]
    return float(np.maximum(shoe[np.array(cards) - 1] - gone, 0).prod(dtype=float))


def hands_making(
    row: Row, upcard: int, rules: Rules, shoe: Array, after_split: bool, doubled: bool
) -> dict[Held, float]:
    """The hands of the fewest cards that make a total, and each one's share as `shoe` deals them.

    A pair has its own row, and so has a split ace that may not be hit.
    """
    shoe = shoe - by_card([upcard]) * (not rules.infinite)

    def dealt(size: int, pairs: bool) -> dict[Held, float]:
        chances: dict[Held, float] = defaultdict(float)
        for cards in product(range(10, 0, -1), repeat=size):
            hand, split_card = hand_of(cards), cards[0] * after_split
            if TOTAL[hand] != row.value or SOFT[hand] != (row.kind == "soft"):
                continue
            if size == 2 and cards[0] == cards[1] and not pairs:
                continue
            if split_card == ACE and not rules.hit_split_aces:
                continue
            before = Held(cards[:2], split_card).legal(rules, upcard)
            if size > 2 and not before >> (DOUBLE if doubled else HIT) & 1:
                continue
            drawn = sorted(cards[after_split:], key=lambda card: (card != ACE, -card))
            held = Held((*cards[:after_split], *drawn), split_card, False, doubled)
            if chance := _chance(held.out_of_shoe, shoe, not rules.infinite):
                chances[held] += chance
        return chances

    kinds = [(3, True)] if doubled else [(2, rules.max_hands == 1), (2, True), (3, True)]
    for size, pairs in kinds:
        if chances := dealt(size, pairs):
            return {held: chance / sum(chances.values()) for held, chance in chances.items()}
    raise InputError(f"No hand of two or three cards makes {row} here. Name the cards.")
