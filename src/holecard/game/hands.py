"""Every hand there is, numbered, and how hands add up.

A hand is a multiset of cards. Hands are numbered by size: 0 is empty, 1 to 10 hold that card, and
the 55 two-card hands follow. After the 3,083 hands come ten that stand for a bust of 22 to 31.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr

ACE, TEN = 1, 10
DECK = np.array([4] * 9 + [16])  # How many of each card, aces first.
UPCARDS = (*range(2, 11), ACE)  # In the order of a chart's columns.

CardLike = int | str | np.integer[Any]
CardsLike = str | Sequence[CardLike] | NDArray[np.integer[Any]]

_SPELLINGS = {str(card): card for card in range(1, 11)} | {"A": ACE} | dict.fromkeys("TJQK", TEN)


def card_name(card: int) -> str:
    return "A" if card == ACE else str(card)


def cards_name(cards: Iterable[int]) -> str:
    return ",".join(map(card_name, cards))


def read_card(card: Any) -> int:
    try:
        return _SPELLINGS[str(card).strip().upper()]
    except KeyError:
        raise InputError(
            f"{short_repr(card)} is not a card. Use A, 2 to 10, T, J, Q or K."
        ) from None


def read_cards(cards: Any) -> tuple[int, ...]:
    """Cards from text such as `A,7` or from a sequence."""
    if isinstance(cards, str):
        cards = re.findall(r"[^,;\s]+", cards)
    if not isinstance(cards, list | tuple | np.ndarray):
        raise InputError(f"{short_repr(cards)} is not a list of cards, such as 'A,7' or [1, 7].")
    return tuple(map(read_card, cards))


_VALUES = np.arange(1, 11)
_DIGITS = 32 ** np.arange(9, -1, -1)  # A hand's key has one base-32 digit for each card value.


def cards_in(keys: Array) -> Array:
    cards: Array = keys[:, None] >> np.arange(45, -1, -5) & 31
    return cards


def _enumerate() -> tuple[Array, Array]:
    levels = [np.zeros(1, int)]
    while len(keys := levels[-1]):
        fits = (cards_in(keys) @ _VALUES)[:, None] + _VALUES <= 21
        levels.append(-np.unique(-(keys[:, None] + _DIGITS)[fits]))
    keys = np.concatenate(levels)
    cards = cards_in(keys)
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, keys[:, None] + _DIGITS, sorter=order) % len(keys)]
    hard = (cards @ _VALUES)[:, None] + _VALUES
    following = np.where(hard <= 21, found, len(keys) + hard - 22)
    following = np.pad(following, ((0, 10), (1, 0)))
    following[:, 0] = np.arange(len(following))
    return np.pad(cards, ((0, 10), (0, 0))), following


_cards, _following = _enumerate()

BUST = len(_cards) - 10  # The first busted hand.
TWO_CARDS = slice(11, 66)

CARDS = _cards.astype(np.uint8)  # [hand, card - 1]: how many of that card it holds
KEY = _cards @ _DIGITS  # Keys add up as the cards do, also past a bust.
NEXT = _following.astype(np.uint16)  # [hand, card]: the hand after that card; 0 is no card
SIZE = _cards.sum(axis=1).astype(np.uint8)
HARD = np.concatenate([_cards[:BUST] @ _VALUES, np.arange(22, 32)]).astype(np.uint8)
SOFT = (_cards[:, 0] > 0) & (HARD <= 11)
TOTAL = (HARD + 10 * SOFT).astype(np.uint8)
PAIR = np.where(SIZE == 2, (_cards == 2) @ _VALUES, 0).astype(np.uint8)  # The paired card, or 0.
NATURAL = int(NEXT[1, 10])


def hand_of(cards: Iterable[int]) -> int:
    hand = 0
    for card in cards:
        hand = int(NEXT[hand, card]) if hand < BUST else hand
    return hand


def cards_of(hand: int) -> list[int]:
    return [int(card) for card in np.repeat(_VALUES, CARDS[hand])]
