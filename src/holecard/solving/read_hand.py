"""A hand as people write it: its cards, a chart's total, or the question of insurance."""

import math
import re
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr
from holecard.exact.advice import Held, by_card, check_hand
from holecard.game.hands import ACE, PAIR, SOFT, TOTAL, hand_of, read_cards
from holecard.game.rules import Rules
from holecard.readers.by_cards import sizes_in
from holecard.readers.labels import rows_in
from holecard.strategy.cells import Row

_CARD = r"10|[2-9ATJQK]"
_LONGEST = 100  # Characters.
_MOST_CARDS = 7  # That a total may ask for.
_AS_WRITTEN = (ACE, *range(10, 1, -1))


def is_insurance(hand: Any) -> bool:
    words = r"ins|insure|insurance"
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
    label, sizes = sizes_in(text)
    rows, cards = rows_in(label) or (), sizes.start
    if len(rows) == 1 and rows[0].kind != "pair" and cards <= _MOST_CARDS:
        return rows[0]._replace(cards=cards * (cards > 2))
    if len(rows) == 1 and cards == 2 and not re.match("HARD|SOFT", label):
        return (rows[0].value,) * 2
    if not rows and re.search("[,;]", label):
        return read_cards(hand)  # Which names the one that is no card.
    raise InputError(
        f"{short_repr(hand)} is not one hand. Give two cards or more, like 10,6, A7 or 88, "
        "a total like 16 or 'soft 18', or the word insurance."
    )


def _chance(held: Held, shoe: Array, depletes: bool) -> float:
    """Of its cards in any order, up to a factor that depends on how many they are."""
    cards = held.out_of_shoe
    gone = [cards[:place].count(card) * depletes for place, card in enumerate(cards)]
    in_one_order = np.maximum(shoe[np.array(cards) - 1] - gone, 0).prod(dtype=float)
    drawn = held.cards[bool(held.split_card) :]
    return float(in_one_order) / math.prod(map(math.factorial, by_card(drawn)))


def _can_be_held(held: Held, upcard: int, rules: Rules) -> bool:
    try:
        check_hand(held, upcard, rules)
    except InputError:
        return False
    return held.split_card != ACE or rules.hit_split_aces


def hands_making(
    row: Row, upcard: int, rules: Rules, shoe: Array, after_split: bool, doubled: bool
) -> dict[Held, float]:
    """The hands of the fewest cards that make a total, and each one's share as `shoe` deals them.

    A pair has its own row, and so has a split ace that may not be hit.
    """
    shoe = shoe - by_card([upcard]) * (not rules.infinite)

    def dealt(size: int, pairs: bool) -> Iterator[tuple[Held, float]]:
        for drawn in combinations_with_replacement(_AS_WRITTEN, size - after_split):
            for split_card in _AS_WRITTEN if after_split else [0]:
                cards = (split_card, *drawn) if after_split else drawn
                hand, held = hand_of(cards), Held(cards, split_card, False, doubled)
                fits = TOTAL[hand] == row.value and SOFT[hand] == (row.kind == "soft")
                if fits and (pairs or not PAIR[hand]) and _can_be_held(held, upcard, rules):
                    yield held, _chance(held, shoe, not rules.infinite)

    fewest = max(row.cards, 2 + doubled)
    for size, pairs in ((fewest, rules.max_hands == 1), (fewest, True), (fewest + 1, True)):
        if chances := {held: chance for held, chance in dealt(size, pairs) if chance}:
            return {held: chance / sum(chances.values()) for held, chance in chances.items()}
    raise InputError(f"No hand makes {row} here. Check the total and the rules, or name the cards.")
