"""Watching the shoe: which cards a seated player has seen, and the count they add up to."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, SkipValidation, model_validator

from holecard._util.checks import Checked, Real
from holecard._util.compiled import Array, Record, kernel
from holecard._util.errors import InputError, brief
from holecard.game.hands import ACE, DECK, TEN, card_name
from holecard.game.rules import CaseInsensitive, Rules

SYSTEMS: dict[str, tuple[float, ...]] = {  # Tags for A, 2, ..., 10.
    "hi-lo": (-1, 1, 1, 1, 1, 1, 0, 0, 0, -1),
    "ko": (-1, 1, 1, 1, 1, 1, 1, 0, 0, -1),
    "hi-opt-1": (0, 0, 1, 1, 1, 1, 0, 0, 0, -1),
    "hi-opt-2": (0, 1, 1, 2, 2, 1, 1, 0, 0, -2),
    "omega-2": (0, 1, 1, 2, 2, 2, 1, 0, -1, -2),
    "zen": (-1, 1, 1, 2, 2, 2, 1, 0, 0, -2),
    "halves": (-1, 0.5, 1, 1, 1.5, 1, 0.5, 0, -0.5, -1),
}
COUNTS = np.arange(-64, 64)  # A count is stored as its place here. Those beyond join the ends.
ZERO, _LAST = 64, len(COUNTS) - 1
CARD_NAMES = [card_name(card) for card in range(1, 11)]

FLOOR, TRUNCATE, ROUND = range(3)
Rounding = Annotated[Literal["floor", "truncate", "round"], CaseInsensitive]
DeckEstimate = Annotated[Literal["exact", "half", "whole"], CaseInsensitive]


def _by_card(pairs: list[tuple[Any, Any]]) -> list[Any]:
    cards = [re.sub("^T$", "10", str(card).upper()) for card, _ in pairs]
    if sorted(cards) != sorted(CARD_NAMES):
        raise InputError("Tags by card need A and 2 to 10 once each, such as A=-1,2=1,...,10=-1.")
    return [pairs[cards.index(card)][1] for card in CARD_NAMES]


def _tags(system: Any) -> Any:
    if isinstance(system, dict):
        return _by_card(list(system.items()))
    if not isinstance(system, str):
        return system
    name = re.sub(r"[-_ ]", "", system.lower())
    name = re.sub(r"(?<=opt|ega)i+$", lambda numeral: str(len(numeral[0])), name)
    for known, tags in SYSTEMS.items():
        if name == known.replace("-", ""):
            return tags
    entries = re.split(r"[,;\s]+", system.strip().replace("−", "-"))
    if "=" in system:
        return _by_card([entry.partition("=")[::2] for entry in entries])
    if len(entries) == 10:
        return entries
    raise InputError(
        f"There is no counting system {brief(system)}. Use {', '.join(SYSTEMS)}, "
        "or ten tags of your own for A,2,...,10."
    )


class System(Checked):
    """A counting system, and how its true count is worked out."""

    tags: Annotated[
        tuple[Annotated[Real, Field(ge=-12, le=12)], ...],
        Field(min_length=10, max_length=10),
        BeforeValidator(_tags),
    ] = SYSTEMS["hi-lo"]
    rounding: Rounding = "floor"
    deck_estimate: DeckEstimate = "exact"

    @model_validator(mode="after")
    def _in_hundredths(self) -> Self:
        if not np.allclose(self.hundredths, np.multiply(self.tags, 100), rtol=0, atol=1e-6):
            raise InputError("Tags can have two decimals at most. Round them.")
        return self

    @property
    def hundredths(self) -> Array:
        return np.rint(np.multiply(self.tags, 100)).astype(int)

    def imbalance(self, rules: Rules) -> int:
        """What one deck of this game counts to, in hundredths. A balanced system's is 0."""
        return int(self.hundredths @ rules.deck)

    @property
    def by_card(self) -> dict[str, float]:
        return dict(zip(CARD_NAMES, self.tags, strict=True))

    @property
    def name(self) -> str:
        known = {tags: name for name, tags in SYSTEMS.items()}
        return known.get(self.tags, ",".join(f"{tag:g}" for tag in self.tags))


def _sense(tags: Sequence[float]) -> float:
    """The correlation, over a deck, with tags that follow the effects of removal closely."""
    covariance = np.cov(tags, SYSTEMS["halves"], fweights=DECK)
    scale = math.sqrt(covariance.diagonal().prod())
    return float(covariance[0, 1] / scale) if len(set(tags)) > 1 else 0.0


NO_COUNT = System(tags=(0,) * 10)
SystemLike = SkipValidation[System | str | Sequence[float] | dict[Any, Any]]  # For `read_system`.


def read_system(system: Any) -> System:
    """A `System` from a name, from ten tags, from tags by card, or from itself."""
    if isinstance(system, System):
        return system
    if isinstance(system, dict) and "tags" in system:  # As an environment's spec holds it.
        return System(**system)
    read = System(tags=system)
    names_cards = isinstance(system, dict) or "=" in str(system)
    ace_first = (read.tags[-1], *read.tags[:-1])
    if not names_cards and _sense(ace_first) > max(0.7, _sense(read.tags) + 0.1):
        meant = ",".join(f"{tag:g}" for tag in ace_first)
        as_read = ",".join(f"{card}={tag:g}" for card, tag in read.by_card.items())
        raise InputError(
            f"These tags seem to run from 2 to ace, and the ace comes first. Give {meant}. "
            f"To keep them as typed, name the cards: {as_read}."
        )
    return read


def check_countable(rules: Rules) -> None:
    if rules.infinite or rules.cut <= 4:  # A round takes four cards or more.
        raise InputError(
            "There is nothing to count with an infinite deck or a shuffle before every round. "
            "Give a number of decks and a penetration such as 0.75."
        )


def surplus_ace(system: System) -> int:
    """What it adds to the running count, in hundredths: an ace is then worth what a ten is."""
    return int(system.hundredths[ACE - 1] - system.hundredths[TEN - 1])


def check_side_count(system: System, rules: Rules) -> None:
    if not rules.deck[ACE - 1]:
        raise InputError("This deck has no aces to count on the side. Leave out --side-count.")
    if not surplus_ace(system):
        raise InputError(
            f"The system {system.name} already counts aces like tens, so a side count adds "
            "nothing. Leave out --side-count, or give a system such as hi-opt-2."
        )


def _whole_betting_tags(system: System, rules: Rules) -> Array:
    """In hundredths, times the deck's size, so that their sums are exact."""
    surplus = np.full(10, rules.deck[ACE - 1])  # Any card seen leaves its share of an ace over.
    surplus[ACE - 1] -= rules.deck_size
    return system.hundredths * rules.deck_size + surplus_ace(system) * surplus


def betting_tags(system: System, rules: Rules) -> tuple[float, ...]:
    """The tags that add up to the running count once it is adjusted by a side count of aces."""
    return tuple((_whole_betting_tags(system, rules) / (100 * rules.deck_size)).tolist())


WATCH = np.dtype(
    [
        ("tags", "i8", 11),  # By card, and whole, so that sums are exact.
        ("point", "i8"),  # What a tag of 1 is stored as: 100, unless there is a side count.
        ("initial", "i8"),
        ("counting", "?"),
        ("balanced", "?"),
        ("rounding", "u1"),
        ("cards_step", "f8"),  # Unseen cards are estimated to a multiple of this.
        ("deck_size", "u4"),
        ("shuffles", "u4"),
        ("noted", "u4"),  # How far into the shoe `running` goes.
        ("running", "i8"),
    ],
    align=True,
)


def new_watches(system: System, rules: Rules, count: int = 1, side_count: bool = False) -> Array:
    """With a `side_count` of aces, they keep the count for the bets."""
    watches, scale = np.zeros(count, WATCH), rules.deck_size if side_count else 1
    watches["tags"][:, 1:] = _whole_betting_tags(system, rules) if side_count else system.hundredths
    watches["point"] = 100 * scale
    # An unbalanced count starts low, so that it ends the shoe at one deck's imbalance: KO's +4.
    watches["initial"] = -system.imbalance(rules) * (rules.packs - 1) * scale
    watches["counting"] = any(system.tags)
    watches["balanced"] = not system.imbalance(rules)
    watches["rounding"] = ("floor", "truncate", "round").index(system.rounding)
    steps = {"exact": 1, "half": rules.deck_size / 2, "whole": rules.deck_size}
    watches["cards_step"] = steps[system.deck_estimate]
    watches["deck_size"] = rules.deck_size
    return watches


@kernel
def place_of(count: int) -> int:
    return min(max(count + ZERO, 0), _LAST)


@kernel
def count_place(watch: Record, running: int, unseen: int) -> int:
    """The place in COUNTS of the true count or, for an unbalanced system, the running count."""
    if watch.balanced:
        steps = max(1, int(unseen / watch.cards_step + 0.5))
        count = running * watch.deck_size / (watch.point * steps * watch.cards_step)
    else:
        count = (running + watch.initial) / watch.point
    if watch.rounding == TRUNCATE:
        whole = int(count)
    else:
        whole = math.floor(count + 0.5 * (watch.rounding == ROUND))
    return place_of(whole)


def fresh_count(system: System, rules: Rules) -> int:
    """The count before a shoe's first deal."""
    return int(COUNTS[count_place(new_watches(system, rules)[0], 0, int(rules.shoe.sum()))])


@kernel
def running_count(watch: Record, table: Record) -> int:
    """In the units of `tags`, from 0 at a shuffle. The hole card counts once the round is over."""
    shoe = table.shoe
    if watch.shuffles != shoe.shuffles:
        watch.shuffles, watch.noted, watch.running = shoe.shuffles, 0, 0
    running = watch.running
    for place in range(watch.noted, shoe.top):
        running += watch.tags[shoe.cards[place]]
    watch.noted, watch.running = shoe.top, running
    return int(running - (not table.over) * watch.tags[table.dealer.cards[1]])


@kernel
def unseen_cards(table: Record) -> int:
    return int(table.shoe.size - table.shoe.top + (not table.over))


@kernel
def current_count(watch: Record, table: Record) -> int:
    """A place in COUNTS."""
    if not watch.counting:
        return ZERO
    return count_place(watch, running_count(watch, table), unseen_cards(table))


TRACKER = np.dtype([("shuffles", "u4"), ("noted", "u4"), ("dealt", "i8", 11)], align=True)


@kernel
def track(tracker: Record, table: Record, shares: Array) -> None:
    """Fill `shares[card - 1]` with that card's share of those unseen."""
    shoe = table.shoe
    if tracker.shuffles != shoe.shuffles:
        tracker.shuffles, tracker.noted = shoe.shuffles, 0
        for card in range(11):
            tracker.dealt[card] = 0
    for place in range(tracker.noted, shoe.top):
        tracker.dealt[shoe.cards[place]] += 1
    tracker.noted = shoe.top
    hidden = 0 if table.over else table.dealer.cards[1]
    scale = 1 / max(unseen_cards(table), 1)
    for card in range(1, 11):
        left = shoe.full[card - 1] - tracker.dealt[card] + (card == hidden)
        shares[card - 1] = left * scale
