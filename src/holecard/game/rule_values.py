"""The limits of a table, and how people write the value of a rule."""

import math
import re
from typing import Annotated, Any

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
)

from holecard._util.checks import Whole

MAX_DECKS, MAX_HANDS, MAX_SEATS = 16, 4, 7
CAPACITY = 1000  # The most cards in a shoe.
DECKS = {"standard": (4,) * 9 + (16,), "spanish": (4,) * 9 + (12,)}  # Aces first.


def _decks(value: Any) -> float:
    text = str(value).strip().lower().removesuffix(".0")
    if text in ("inf", "infinite", "infinity"):
        return math.inf
    if text not in map(str, range(1, MAX_DECKS + 1)):
        raise ValueError(f"should be a whole number from 1 to {MAX_DECKS}, or inf")
    return int(text)


def read_odds(value: Any) -> Any:
    if isinstance(value, str) and (odds := re.fullmatch(r"(\d+) ?(?::|/|to) ?([1-9]\d*)", value)):
        return float(odds[1]) / float(odds[2])
    return value


def read_percent(value: Any) -> Any:
    return float(value[:-1]) / 100 if isinstance(value, str) and value.endswith("%") else value


def _deck(value: Any) -> Any:
    if isinstance(value, str):
        value = DECKS.get(read_word(value)) or re.findall(r"[^\s,;\[\]]+", value)
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != 10:
        raise ValueError(f"should be {', '.join(DECKS)}, or ten counts of cards, aces first")
    return tuple(value)


def _deck_name(deck: tuple[int, ...]) -> str | tuple[int, ...]:
    return next((name for name, counts in DECKS.items() if counts == deck), deck)


def read_charlie(cards: int) -> int:
    if cards and not 4 <= cards <= 9:
        raise ValueError("should be a number of cards from 4 to 9, or 0 for no such rule")
    return cards


def read_word(value: Any) -> Any:
    return value.strip().lower().replace("–", "-") if isinstance(value, str) else value


Word = BeforeValidator(read_word)
Decks = Annotated[
    int | float,
    BeforeValidator(_decks),
    PlainSerializer(lambda decks: "inf" if math.isinf(decks) else decks, when_used="json"),
]
Deck = Annotated[
    tuple[Annotated[Whole, Field(ge=0, le=CAPACITY)], ...],
    BeforeValidator(_deck),
    PlainSerializer(_deck_name, when_used="json"),
]
Others = Annotated[Whole, Field(ge=0, lt=MAX_SEATS)]
Seats = Annotated[Whole, Field(ge=1, le=MAX_SEATS)]
