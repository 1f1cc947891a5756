"""Cards, and a numbering of every possible hand.

Only a card's value matters, so a card is a number from 1 (the ace) to 10. The dealer's face-up card
is `upcard`. As an array index, from 0 to 9, it is called `up`.

The order of a hand's cards does not matter, so a hand is a multiset of cards. There are 3,083 with
a hard total (every ace counted as 1) of at most 21, and the code refers to each by its number:

- 0 is the empty hand;
- 1 to 10 hold just that card;
- 11 to 65 are the two-card hands, and larger hands follow in order of size;
- the last ten numbers, from `BUST` on, stand for any busted hand of 22 to 31.

Everything about a hand is then a table lookup. `NEXT[hand, card]` is the hand after drawing a card,
`TOTAL[hand]` is its total, and so on.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from holecard._util.compiled import Array
from holecard._util.errors import InputError, short_repr

ACE, TEN = 1, 10
DECK = np.array([4] * 9 + [16])  # The number of each card in a standard deck, aces first.
UPCARDS = (*range(2, 11), ACE)  # In the order of a chart's columns.

CardLike = int | str | np.integer[Any]
CardsLike = str | Sequence[CardLike] | NDArray[np.integer[Any]]

_SPELLINGS = {str(card): card for card in range(1, 11)} | {"A": ACE} | dict.fromkeys("TJQK", TEN)


def card_name(card: int) -> str:
    """Return a card as it is printed: `A`, or `2` to `10`."""
    return "A" if card == ACE else str(card)


def cards_name(cards: Iterable[int]) -> str:
    """Return cards as they are printed, such as `A,7`."""
    return ",".join(map(card_name, cards))


def read_card(card: Any) -> int:
    """Parse a user's card, such as `7`, `"a"` or `"K"`, or raise `InputError`."""
    try:
        return _SPELLINGS[str(card).strip().upper()]
    except KeyError:
        raise InputError(
            f"{short_repr(card)} is not a card. Use A, 2 to 10, T, J, Q or K."
        ) from None


def read_cards(cards: Any) -> tuple[int, ...]:
    """Parse a user's cards, given as a sequence or as text such as `A,7`."""
    if isinstance(cards, str):
        cards = re.findall(r"[^,;\s]+", cards)
    if not isinstance(cards, list | tuple | np.ndarray):
        raise InputError(f"{short_repr(cards)} is not a list of cards, such as 'A,7' or [1, 7].")
    return tuple(map(read_card, cards))


_VALUES = np.arange(1, 11)
# A multiset's key is a base-32 number whose ten digits count its cards, aces first.
_DIGITS = 32 ** np.arange(9, -1, -1)


def cards_in(keys: Array) -> Array:
    """Unpack integer keys of sets of cards into card counts, indexed [key, card - 1].

    A key is a base-32 number whose ten digits are the numbers of aces, twos and so on to tens.
    """
    cards: Array = keys[:, None] >> np.arange(45, -1, -5) & 31
    return cards


def _enumerate_hands() -> tuple[Array, Array]:
    """Number every possible hand, from the fewest cards to the most, with ten busted hands last.

    Returns:
        How many of each card every hand holds, indexed [hand, card - 1]. Then the number of the
        hand that results from drawing a card, indexed [hand, card], where card 0 means no draw.
    """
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


_cards, _following = _enumerate_hands()

BUST = len(_cards) - 10  # The first busted hand.
TWO_CARDS = slice(11, 66)  # The two-card hands.

CARDS = _cards.astype(np.uint8)  # [hand, card - 1]: how many of that card the hand holds
KEY = _cards @ _DIGITS  # [hand]: the sum of two keys is the key of all their cards together
NEXT = _following.astype(np.uint16)  # [hand, card]: the hand after drawing; card 0 is no draw
SIZE = _cards.sum(axis=1).astype(np.uint8)  # [hand]: its number of cards, or 0 if it is bust
HARD = np.concatenate([_cards[:BUST] @ _VALUES, np.arange(22, 32)]).astype(np.uint8)  # Aces as 1.
SOFT = (_cards[:, 0] > 0) & (HARD <= 11)  # [hand]: whether an ace counts as 11
TOTAL = (HARD + 10 * SOFT).astype(np.uint8)
PAIR = np.where(SIZE == 2, (_cards == 2) @ _VALUES, 0).astype(np.uint8)  # The paired card, or 0.
NATURAL = int(NEXT[1, 10])  # An ace and a ten: a blackjack, unless it comes from a split.


def hand_of(cards: Iterable[int]) -> int:
    """Return the hand number of some cards: the index of their combination in tables like `TOTAL`.

    The order of the cards does not matter, except that cards after a bust are ignored.
    """
    hand = 0
    for card in cards:
        hand = int(NEXT[hand, card]) if hand < BUST else hand
    return hand


def cards_of(hand: int) -> list[int]:
    """Return the cards of the hand with this hand number, in increasing order with aces first."""
    return [int(card) for card in np.repeat(_VALUES, CARDS[hand])]
