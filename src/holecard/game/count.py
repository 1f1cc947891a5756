"""Card counting: the systems, and the trackers that keep a count as the cards are dealt.

A balanced system plays by the true count, which is the running count divided by the decks left. An
unbalanced one plays by the running count itself. Either is rounded to a whole number, and arrays by
count are indexed by its *bin*: its position in `COUNTS`.
"""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    SkipValidation,
    model_serializer,
    model_validator,
)

from holecard._util.compiled import Array, Record, kernel
from holecard._util.errors import InputError, short_repr
from holecard._util.validation import Checked, Real, without_none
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
LOWEST, HIGHEST = -64, 63  # Counts beyond these fall in the first or the last bin.
COUNTS = np.arange(LOWEST, HIGHEST + 1)
ZERO = -LOWEST  # The bin of a count of 0.
CARD_NAMES = [card_name(card) for card in range(1, 11)]

FLOOR, TRUNCATE, ROUND = range(3)
Rounding = Annotated[Literal["floor", "truncate", "round"], CaseInsensitive]
DeckEstimate = Annotated[Literal["exact", "half", "whole"], CaseInsensitive]
InitialCount = Annotated[Real, Field(ge=LOWEST, le=HIGHEST, multiple_of=0.5)]


def _tags_by_card(pairs: list[tuple[Any, Any]]) -> list[Any]:
    cards = [re.sub("^T$", "10", str(card).upper()) for card, _ in pairs]
    if sorted(cards) != sorted(CARD_NAMES):
        raise InputError("Tags by card need A and 2 to 10 once each, such as A=-1,2=1,...,10=-1.")
    return [pairs[cards.index(card)][1] for card in CARD_NAMES]


def _parse_tags(system: Any) -> Any:
    """Convert a user's description of a counting system to its ten tags, aces first.

    A card's tag is what it adds to the running count. The description may be a name such as
    `hi-lo`, text such as `-1,1,...` or `A=-1,2=1,...`, or a dict by card. Anything else is left for
    Pydantic to check.
    """
    if isinstance(system, dict):
        return _tags_by_card(list(system.items()))
    if not isinstance(system, str):
        return system
    name = re.sub(r"[-_ ]", "", system.lower())
    name = re.sub(r"(?<=opt|ega)i+$", lambda numeral: str(len(numeral[0])), name)
    for known, tags in SYSTEMS.items():
        if name == known.replace("-", ""):
            return tags
    entries = re.split(r"[,;\s]+", system.strip().replace("−", "-"))
    if "=" in system:
        return _tags_by_card([entry.partition("=")[::2] for entry in entries])
    if len(entries) == 10:
        return entries
    raise InputError(
        f"There is no counting system {short_repr(system)}. Use {', '.join(SYSTEMS)}, "
        "or ten tags of your own for A,2,...,10."
    )


class System(Checked):
    """A counting system, and how its count is worked out.

    Attributes:
        tags: What each of A, 2, ..., 10 adds to the running count. A system's name, such as
            "hi-lo", or a dict by card may be given instead.
        rounding: How the count is made a whole number: "floor", "truncate" or "round".
        deck_estimate: How finely the decks left are estimated: "exact", "half" or "whole".
        initial_count: The running count after a shuffle, for an unbalanced system. The default
            makes the count end the shoe at one deck's imbalance, as KO's ends at +4.

    Example:
        >>> import holecard
        >>> from holecard.game.count import System
        >>> red_7 = System(tags="-1,1,1,1,1,1,0.5,0,0,-1", initial_count=-12)
        >>> red_7.start(holecard.Rules(decks=6))
        -12.0
    """

    tags: Annotated[
        tuple[Annotated[Real, Field(ge=-12, le=12)], ...],
        Field(min_length=10, max_length=10),
        BeforeValidator(_parse_tags),
    ] = SYSTEMS["hi-lo"]
    rounding: Rounding = "floor"
    deck_estimate: DeckEstimate = "exact"
    initial_count: InitialCount | None = None

    @model_validator(mode="after")
    def _check_decimals(self) -> Self:
        if not np.allclose(self.hundredths, np.multiply(self.tags, 100), rtol=0, atol=1e-6):
            raise InputError("Tags can have two decimals at most. Round them.")
        return self

    @model_serializer(mode="wrap")
    def _without_default_start(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Serialise the system without `initial_count` when that is None.

        A saved run is recognised by comparing its serialised settings, and runs saved before this
        field existed lack the key.
        """
        return without_none(serialize(self))

    @property
    def hundredths(self) -> Array:
        """Each card's count value (tag) times 100, aces first, as integers whose sums are exact."""
        return np.rint(np.multiply(self.tags, 100)).astype(int)

    @property
    def by_card(self) -> dict[str, float]:
        """What each card adds to the running count, keyed by its name: `A`, `2`, ..., `10`."""
        return dict(zip(CARD_NAMES, self.tags, strict=True))

    @property
    def name(self) -> str:
        """The system's usual name, such as `hi-lo`, or else its ten card values as text."""
        known = {tags: name for name, tags in SYSTEMS.items()}
        return known.get(self.tags, ",".join(f"{tag:g}" for tag in self.tags))

    def imbalance(self, rules: Rules) -> int:
        """Return how far the running count moves over one whole deck, times 100.

        Args:
            rules: The game whose deck is counted.

        Returns:
            The sum of all the cards' count values, in hundredths. It is 0 for a balanced system.
        """
        return int(self.hundredths @ rules.deck)

    def start(self, rules: Rules) -> float:
        """Work out the running count after a shuffle.

        Args:
            rules: The game, whose number of decks sets the default.

        Returns:
            0 for a balanced system. Otherwise `initial_count`, or its default.
        """
        if self.initial_count is not None and self.imbalance(rules):
            return self.initial_count
        return -self.imbalance(rules) * (rules.packs - 1) / 100


NO_COUNT = System(tags=(0,) * 10)
SystemLike = SkipValidation[System | str | Sequence[float] | dict[Any, Any]]  # For `read_system`.


def _plausibility(tags: Sequence[float]) -> float:
    """Score how much ten card values, aces first, look like a sensible counting system.

    The score is their correlation, over a deck, with the Halves system, which closely follows each
    card's true effect on the player's edge. It is used to catch values typed in the wrong order.
    """
    covariance = np.cov(tags, SYSTEMS["halves"], fweights=DECK)
    scale = math.sqrt(covariance.diagonal().prod())
    return float(covariance[0, 1] / scale) if len(set(tags)) > 1 else 0.0


def read_system(system: Any) -> System:
    """Convert any way of naming a card-counting system to a `System`.

    Args:
        system: A name such as `hi-lo`, ten tags (what A, 2, ..., 10 add to the running count), tags
            keyed by card, a `System`, or a dict of a `System`'s fields.

    Raises:
        InputError: The system is not valid, or its ten tags seem to be listed with the ace last
            instead of first.
    """
    if isinstance(system, System):
        return system
    if isinstance(system, dict) and "tags" in system:  # As an environment's spec holds it.
        return System(**system)
    read = System(tags=system)
    names_cards = isinstance(system, dict) or "=" in str(system)
    ace_first = (read.tags[-1], *read.tags[:-1])
    if not names_cards and _plausibility(ace_first) > max(0.7, _plausibility(read.tags) + 0.1):
        meant = ",".join(f"{tag:g}" for tag in ace_first)
        as_read = ",".join(f"{card}={tag:g}" for card, tag in read.by_card.items())
        raise InputError(
            f"These tags seem to run from 2 to ace, and the ace comes first. Give {meant}. "
            f"To keep them as typed, name the cards: {as_read}."
        )
    return read


class SystemOptions(Checked):
    """The user's options that choose a card-counting system and how its count is worked out.

    An option left as None keeps the value from the saved run being used, if any, or else the
    default.
    """

    system: SystemLike | None = Field(
        default=None,
        description=f"The counting system: {', '.join(SYSTEMS)}, or your own ten tags for "
        "A,2,...,10. Default: hi-lo.",
    )
    rounding: Rounding | None = Field(
        default=None, description="How the count is made whole: floor (default), truncate or round."
    )
    deck_estimate: DeckEstimate | None = Field(
        default=None,
        description="How finely the decks left are estimated: exact (default), half or whole.",
    )
    initial_count: InitialCount | None = Field(
        default=None,
        description="An unbalanced system's running count after a shuffle, such as -12 for Red 7 "
        "on six decks. Default: the count that ends the shoe at one deck's imbalance.",
    )

    def apply(self, rules: Rules, base: System | None = None) -> System:
        """Build the counting system that these options describe.

        Args:
            rules: The game, whose deck decides whether the system is balanced.
            base: The system that supplies any setting left as None. By default, Hi-Lo.

        Raises:
            InputError: The settings do not fit together, such as an initial count for a balanced
                system.
        """
        fields = dict(self.system if isinstance(self.system, System) else base or System())
        if self.system is not None and (tags := read_system(self.system).tags) != fields["tags"]:
            fields |= {"tags": tags, "initial_count": None}
        changes = {name: getattr(self, name) for name in fields if name != "tags"}
        system = System(**fields | without_none(changes))
        if self.system is not None and not any(system.tags):
            raise InputError("Tags that are all 0 count nothing. Give a system such as hi-lo.")
        if system.imbalance(rules) and self.deck_estimate not in (None, "exact"):
            raise InputError(
                f"{system.name} is unbalanced on this deck, so it goes by the running count and "
                "estimates no decks. Leave out the deck estimate."
            )
        _check_initial_count(system, rules)
        return system


def _check_initial_count(system: System, rules: Rules) -> None:
    if system.initial_count and not system.imbalance(rules):
        raise InputError(
            f"{system.name} is balanced on this deck, so it goes by the true count and starts at "
            "0. Leave out the initial count."
        )
    last = system.start(rules) + system.imbalance(rules) * rules.packs / 100
    if system.initial_count is not None and not LOWEST + 10 <= last <= HIGHEST - 10:
        raise InputError(
            f"From {system.initial_count:g}, this count ends the shoe at {last:g}, and holecard "
            f"tells counts apart only from {LOWEST} to {HIGHEST}. Move the initial count, the "
            "indices and the ramp towards 0 by the same amount."
        )


def check_countable(rules: Rules) -> None:
    """Raise `InputError` if counting cards is useless in this game.

    That is so with an infinite deck, or with a shuffle before every round.
    """
    if rules.infinite or rules.cut <= 4:  # A round takes four cards or more.
        raise InputError(
            "There is nothing to count with an infinite deck or a shuffle before every round. "
            "Give a number of decks and a penetration such as 0.75."
        )


def surplus_ace(system: System) -> int:
    """Return the running count's correction, times 100, for each extra ace left in the shoe.

    Some counters keep a separate ("side") count of aces, to size their bets better. For betting, an
    unseen ace is as good as an unseen ten. So for each unseen ace above the average number, they
    add the ace's count value minus the ten's to the running count.
    """
    return int(system.hundredths[ACE - 1] - system.hundredths[TEN - 1])


def check_side_count(system: System, rules: Rules) -> None:
    """Raise `InputError` if keeping a separate count of aces could never change a bet.

    That is so if the deck has no aces, or if the system already counts an ace like a ten.
    """
    if not rules.deck[ACE - 1]:
        raise InputError("This deck has no aces to count on the side. Leave out --side-count.")
    if not surplus_ace(system):
        raise InputError(
            f"The system {system.name} already counts aces like tens, so a side count adds "
            "nothing. Leave out --side-count, or give a system such as hi-opt-2."
        )


def _integer_betting_tags(system: System, rules: Rules) -> Array:
    """Return ten integer count values, aces first, for betting with a separate count of aces.

    Each is what that card adds to the running count in `system`, plus a correction for how seeing
    the card changes the surplus of aces among the unseen cards. They are multiplied by 100 times
    the deck's size, so that their sums are exact.
    """
    surplus = np.full(10, rules.deck[ACE - 1])  # Each card seen leaves its share of an ace over.
    surplus[ACE - 1] -= rules.deck_size
    return system.hundredths * rules.deck_size + surplus_ace(system) * surplus


def betting_tags(system: System, rules: Rules) -> tuple[float, ...]:
    """Return ten count values, aces first, for a counter who bets with a separate count of aces.

    That "side count" corrects the running count for the surplus or shortage of unseen aces. The
    correction is linear in the cards seen, so it is folded into what each card adds to the running
    count in `system`. One count with these values then does the work of both.
    """
    return tuple((_integer_betting_tags(system, rules) / (100 * rules.deck_size)).tolist())


# One player's running count, as kernels keep it. Tags are scaled to integers, so sums are exact.
COUNT_TRACKER = np.dtype(
    [
        ("tags", "i8", 11),  # By card.
        ("point", "i8"),  # What a tag of 1 is stored as: 100, unless there is a side count.
        ("initial", "i8"),  # The running count after a shuffle.
        ("counting", "?"),  # False if every tag is 0.
        ("balanced", "?"),
        ("rounding", "u1"),
        ("cards_step", "f8"),  # Unseen cards are estimated to a multiple of this.
        ("deck_size", "u4"),
        ("shuffles", "u4"),  # The shoe's number of shuffles when it was last counted.
        ("noted", "u4"),  # How many cards of the shoe `running` covers.
        ("running", "i8"),
    ],
    align=True,
)


def new_count_trackers(
    system: System, rules: Rules, count: int = 1, side_count: bool = False
) -> Array:
    """Make an array of `COUNT_TRACKER` records, with which compiled code keeps a running count.

    Args:
        system: The counting system.
        rules: The game.
        count: How many trackers to make.
        side_count: Whether to correct the count for the surplus of unseen aces, as is done for
            bets.
    """
    trackers = np.zeros(count, COUNT_TRACKER)
    tags = _integer_betting_tags(system, rules) if side_count else system.hundredths
    point = 100 * rules.deck_size if side_count else 100
    trackers["tags"][:, 1:] = tags
    trackers["point"] = point
    trackers["initial"] = round(system.start(rules) * point)
    trackers["counting"] = any(system.tags)
    trackers["balanced"] = not system.imbalance(rules)
    trackers["rounding"] = ("floor", "truncate", "round").index(system.rounding)
    steps = {"exact": 1, "half": rules.deck_size / 2, "whole": rules.deck_size}
    trackers["cards_step"] = steps[system.deck_estimate]
    trackers["deck_size"] = rules.deck_size
    return trackers


@kernel
def bin_of(count: int) -> int:
    """Convert an integer true or running count to an index into arrays that are kept by count.

    The index is the count's position in `COUNTS`, the range of counts that are tracked. A count
    beyond that range gets the nearest end.
    """
    return min(max(count, LOWEST), HIGHEST) + ZERO


@kernel
def count_bin(tracker: Record, running: int, unseen: int) -> int:
    """Convert a running count to the count that the player acts on, as an index into `COUNTS`.

    That is the true count or, for an unbalanced system, the running count, rounded as the system
    says.

    Args:
        tracker: The `COUNT_TRACKER` that holds the system.
        running: The sum of the count values of the cards seen since the shuffle, scaled so that
            `tracker.point` stands for 1.
        unseen: The number of cards not yet seen.
    """
    if tracker.balanced:
        steps = max(1, int(unseen / tracker.cards_step + 0.5))
        count = running * tracker.deck_size / (tracker.point * steps * tracker.cards_step)
    else:
        count = (running + tracker.initial) / tracker.point
    if tracker.rounding == TRUNCATE:
        whole = int(count)
    else:
        whole = math.floor(count + 0.5 * (tracker.rounding == ROUND))
    return bin_of(whole)


def fresh_count(system: System, rules: Rules) -> int:
    """Return the count, rounded to an integer, that a card counter has right after a shuffle.

    It is 0 for a balanced system, and the initial running count for an unbalanced one.
    """
    return int(COUNTS[count_bin(new_count_trackers(system, rules)[0], 0, int(rules.shoe.sum()))])


@kernel
def running_count(tracker: Record, table: Record) -> int:
    """Update a count tracker with the cards dealt at a table, and return its running count.

    The result is the sum of the count values of the cards seen since the shuffle, scaled so that
    `tracker.point` stands for 1. The dealer's hole card is counted only once the round is over.
    """
    shoe = table.shoe
    if tracker.shuffles != shoe.shuffles:
        tracker.shuffles, tracker.noted, tracker.running = shoe.shuffles, 0, 0
    running = tracker.running
    for position in range(tracker.noted, shoe.top):
        running += tracker.tags[shoe.cards[position]]
    tracker.noted, tracker.running = shoe.top, running
    return int(running - (not table.over) * tracker.tags[table.dealer.cards[1]])


@kernel
def unseen_cards(table: Record) -> int:
    """Return the number of cards left in the shoe, plus the hole card during a round."""
    return int(table.shoe.size - table.shoe.top + (not table.over))


@kernel
def current_count(tracker: Record, table: Record) -> int:
    """Return a card counter's current count, as its index in `COUNTS`, the range of counts.

    That is the rounded true count or, for an unbalanced system, the rounded running count.

    Args:
        tracker: The `COUNT_TRACKER` record that holds the counting system and its count so far.
        table: The table whose cards are counted.
    """
    if not tracker.counting:
        return ZERO
    return count_bin(tracker, running_count(tracker, table), unseen_cards(table))


# How many of each card have been dealt, for a player who remembers them all.
CARD_TRACKER = np.dtype([("shuffles", "u4"), ("noted", "u4"), ("dealt", "i8", 11)], align=True)


@kernel
def fill_unseen_shares(tracker: Record, table: Record, shares: Array) -> None:
    """Compute what fraction of the unseen cards are aces, twos and so on to tens.

    This serves a player who remembers every card dealt. During a round, the dealer's hole card is
    one of the unseen cards.

    Args:
        tracker: The `CARD_TRACKER` record of the cards dealt since the shuffle. It is brought up to
            date.
        table: The table whose cards are tracked.
        shares: The output array, indexed by card - 1.
    """
    shoe = table.shoe
    if tracker.shuffles != shoe.shuffles:
        tracker.shuffles, tracker.noted = shoe.shuffles, 0
        for card in range(11):
            tracker.dealt[card] = 0
    for position in range(tracker.noted, shoe.top):
        tracker.dealt[shoe.cards[position]] += 1
    tracker.noted = shoe.top
    hidden = 0 if table.over else table.dealer.cards[1]
    scale = 1 / max(unseen_cards(table), 1)
    for card in range(1, 11):
        left = shoe.full[card - 1] - tracker.dealt[card] + (card == hidden)
        shares[card - 1] = left * scale
