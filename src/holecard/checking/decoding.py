"""How an environment's observations are decoded into the player's hand and the dealer's upcard."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.checking.fields import HARD_TOTAL, Field, Keys, Path, place_name
from holecard.checking.transitions import key_of
from holecard.readers.layout import CARD_COUNTS

UNREADABLE = 99  # In place of a value that is missing or absurd.


def to_integers(values: Array) -> Array:
    """Round numbers to integers. NaN, negative or too large values become `UNREADABLE`."""
    rounded = np.rint(np.nan_to_num(values, nan=-1))
    return np.where((rounded >= 0) & (rounded < UNREADABLE), rounded, UNREADABLE).astype(int)


class Part(NamedTuple):
    """One part of the state, such as the total, as it is read from observations.

    Attributes:
        field: Where it is stored.
        convert: Turns the field's values into the part's.
        literal: Whether the stored number is the part itself, so that a `Layout` can just name it.
    """

    field: Field
    convert: Callable[[Array], Array]
    literal: bool = False

    def read(self, keys: Keys) -> Array:
        """Return the value of one part, such as the upcard, for each observation in `keys`."""
        return self.convert(self.field.read(keys))


class States(NamedTuple):
    """The blackjack states of a batch of observations, as arrays with an entry for each.

    Attributes:
        total: The player's total.
        upcard: The dealer's upcard, with the ace as 1.
        soft: Whether the hand is soft. It is all false if the observations do not say.
    """

    total: Array
    upcard: Array
    soft: Array


@dataclass(frozen=True, repr=False)
class Decoder:
    """An environment's inferred format: how to decode its observations, and how to hit and stand.

    Attributes:
        hand: The player's total, or a row of the player's cards padded with 0.
        upcard: The dealer's upcard.
        soft: The soft flag, if there is one.
        hit: The environment's own action that hits.
        stand: The one that stands.
        ace: The number that stands for the dealer's ace, if it is simply 1 or 11.
        shows_dealer_total: Whether the place of the upcard holds the total of both dealer's cards.
        names: The `Layout` name of each other part that was recognised, such as `pair`.
    """

    hand: Part
    upcard: Part
    soft: Part | None
    hit: Any
    stand: Any
    ace: int | None = None
    shows_dealer_total: bool = False
    names: dict[Path, str] = field(default_factory=dict)

    def states(self, keys: Keys) -> States:
        """Decode observations into totals, upcards and soft flags."""
        hand = self.hand.read(keys)
        if hand.ndim == 2:
            total, soft = totals_of(hand)
        else:
            soft = self.soft.read(keys) if self.soft else np.zeros(len(hand), bool)
            total = hand
        return States(total, self.upcard.read(keys), soft)

    @property
    def lists_cards(self) -> bool:
        """Whether the observation holds the player's cards, and not their total."""
        return "card" in self.hand.field.form

    @property
    def shows_soft(self) -> bool:
        """Whether the observation tells soft hands from hard ones."""
        return self.lists_cards or self.hand.field.form == HARD_TOTAL or self.soft is not None

    @property
    def parts(self) -> dict[str, Part]:
        """The total, the upcard and any soft flag, as `Part`s by those names."""
        parts = {"total": self.hand, "upcard": self.upcard, "soft": self.soft}
        return {name: part for name, part in parts.items() if part}

    def __repr__(self) -> str:
        return "the inferred layout"

    def state(self, example: Any) -> Any:
        """Return the `Layout.state` for observations like `example`: part names, or a function."""
        paths, lists = Keys([key_of(example)]).places()
        names = dict(self.names)
        for name, part in self.parts.items():
            if part.literal:
                names.setdefault(part.field.paths[0], name)
            elif (
                name == "total"
                and len(part.field.paths) == 10
                and part.field.form == "a count of each card"
            ):
                names |= dict(zip(part.field.paths, CARD_COUNTS, strict=True))
            else:
                return self.decode
        if lists or any(len(path) != 1 for path in paths) or isinstance(example, str):
            return self.decode
        return tuple(names.get(path, "other") for path in paths)

    def decode(self, observation: Any) -> dict[str, int]:
        """Return the `total`, `upcard` and, if it is shown, `soft` flag of one observation."""
        state = self.states(Keys([key_of(observation)]))._asdict()
        return {name: int(state[name][0]) for name in [*state][: 2 + self.shows_soft]}

    def describe(self, example: Any, state: Any) -> str:
        """Say in words where an observation like `example` holds each part.

        `state` is that of the `Layout`. It may name further parts, such as `has_hit`.
        """
        phrases = []
        for name, part in self.parts.items():
            first, last = (place_name(example, part.field.paths[end]) for end in (0, -1))
            where = first if first == last else f"{first} to {last}"
            form = part.field.form or ("" if part.literal else "rescaled or recoded")
            label = "soft flag" if name == "soft" else name
            phrases.append(f"the {label} from {where}" + (f" ({form})" if form else ""))

        names = self.names
        if isinstance(state, tuple):
            paths, _ = Keys([key_of(example)]).places()
            names = dict(zip(paths, state, strict=False))
        described = {path for part in self.parts.values() for path in part.field.paths}
        for path, name in names.items():
            if name != "other" and path not in described:
                phrases.append(f"{name} from {place_name(example, path)}")
        return ", ".join(phrases)


def totals_of(cards: Array) -> tuple[Array, Array]:
    """Return the totals and soft flags of hands that are given as rows of cards, padded with 0."""
    hard = cards.sum(axis=1)
    soft = (cards == 1).any(axis=1) & (hard <= 11)
    return to_integers(hard + 10 * soft), soft
