"""Cards. Only a card's value matters, so a card is a number from 1 (the ace) to 10."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from holecard._util.errors import InputError, brief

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
        raise InputError(f"{brief(card)} is not a card. Use A, 2 to 10, T, J, Q or K.") from None


def read_cards(cards: Any) -> tuple[int, ...]:
    """Cards from text such as `A,7` or from a sequence."""
    if isinstance(cards, str):
        cards = re.findall(r"[^,;\s]+", cards)
    if not isinstance(cards, list | tuple | np.ndarray):
        raise InputError(f"{brief(cards)} is not a list of cards, such as 'A,7' or [1, 7].")
    return tuple(map(read_card, cards))
