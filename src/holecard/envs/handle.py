"""`TableHandle`, through which Python code plays and reads one table of the compiled game engine.

The compiled functions that Python calls take the table as a byte array, because Numba is slow to
recognise a structured array. Also for speed, fields are read back at their byte offsets.
"""

import copy
from collections.abc import Sequence
from operator import index
from typing import Any

import numpy as np

from holecard._util.compiled import Array, DirectKernel, Record, kernel
from holecard._util.errors import InputError, short_repr
from holecard.game.actions import HIT, STAND
from holecard.game.hands import BUST, NATURAL, NEXT, cards_of, hand_of, read_card, read_cards
from holecard.game.house import house_of
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.shoe import check_in_shoe, shuffle, stack
from holecard.game.situations import DOUBLED, FROM_SPLIT, HAND, LEGAL
from holecard.game.table import MAX_CARDS, SPOT, TABLE, act, begin, deal, new_tables

_StateFields = tuple[int, int, int, int, bool]  # As `_state` returns them.


def _offsets(record: Any, *names: str) -> list[int]:
    return [record.fields[name][1] for name in names]


_DEALER, _SPOTS, _HELD, _OVER = _offsets(TABLE, "dealer", "spots", "held", "over")
_SIZE, _CARDS = _offsets(SPOT, "size", "cards")
_STRIDE = SPOT.itemsize


@kernel
def played_as(action: int, legal: int) -> int:
    """Return the action to play: the agent's if it is legal, else a hit if legal, else a stand.

    Bit `a` of `legal` is set if action `a` is legal.
    """
    return action if legal >> action & 1 else HIT if legal >> HIT & 1 else STAND


@kernel
def step_table(table: Record, action: int) -> None:
    """Play an agent's action at a table, replacing an illegal one with a hit or else a stand.

    Nothing happens if the round is already over, as after a natural. Such a round still takes one
    step of an environment, because `reset` cannot return a reward.
    """
    if not table.over:
        act(table, played_as(action, table.legal))


@kernel
def _state(table: Record) -> _StateFields:
    return table.turn, table.spots[table.turn].hand, table.upcard, table.legal, table.over


@DirectKernel
def _begin(buffer: Array, dealt: bool) -> _StateFields:
    table = buffer.view(TABLE)[0]
    if not dealt:
        deal(table)
    begin(table)
    return _state(table)


@DirectKernel
def _step(buffer: Array, action: int) -> _StateFields:
    table = buffer.view(TABLE)[0]
    step_table(table, action)
    return _state(table)


def table_seed(generator: np.random.Generator) -> int:
    """Draw the seed of one table's shuffles from an environment's generator."""
    return int(generator.integers(2**63))


def read_action(action: Any, actions: int) -> int:
    """Return a user's action as an int, or raise InputError unless it is in `range(actions)`."""
    try:
        if 0 <= (number := index(action)) < actions:
            return number
    except TypeError:
        pass
    raise InputError(
        f"{short_repr(action)} is not an action. Use a whole number from 0 to {actions - 1}."
    )


def read_options(options: object, *forms: set[str]) -> dict[str, Any]:
    """Check the `options` passed to an environment's `reset`, and return them as a dict.

    The key "minari_autoseed" is dropped, as it is meant for the Minari library's data collector.

    Args:
        options: What the user passed. It must be a dict.
        *forms: The combinations of keys that are allowed, such as `{"cards"}` and `{"hand",
            "upcard"}`. Unless the options are empty, their keys must be exactly one of these, or
            `InputError` is raised.
    """
    if isinstance(options, dict):
        own = {key: value for key, value in options.items() if key != "minari_autoseed"}
        if not own or set(own) in forms:
            return own
    accepted = ", or ".join(" and ".join(f"`{key}`" for key in sorted(form)) for form in forms)
    raise InputError(f"The options {short_repr(options)} are not understood. Give {accepted}.")


def round_options(options: object) -> dict[str, Any]:
    """Check and return the `options` passed to `reset`, where an episode is one round.

    They may be empty, or hold `cards` (the cards to deal first), or `hand` (the hand to start from)
    with or without `upcard`. Anything else raises InputError.
    """
    return read_options(options, {"cards"}, {"hand"}, {"hand", "upcard"})


def _cards_leading_to_hand(
    rules: Rules, options: dict[str, Any], generator: np.random.Generator
) -> Sequence[int]:
    """Return the cards to put on top of the shoe so that a round reaches the user's chosen hand.

    Args:
        rules: The rules of the game.
        options: The options of `reset`: the player's `hand`, and perhaps the dealer's `upcard`.
        generator: Draws the hole card, and the upcard if none was chosen.

    Returns:
        The cards in dealing order: player, upcard, player, hole card, and then the player's hits.
    """
    hand, house = read_cards(options["hand"]), house_of(rules)
    named_upcard = [read_card(options["upcard"])] if "upcard" in options else []
    earlier_hands = [hand_of(hand[:size]) for size in range(2, len(hand))]
    if (
        len(hand) < 2
        or hand_of(hand) >= BUST
        or not (house.offered()[earlier_hands] >> HIT & 1).all()
    ):
        raise InputError(
            f"A round cannot start from the hand {short_repr(options['hand'])}. "
            "Give two cards or more, in an order that these rules let a player hit to."
        )
    check_in_shoe(rules, [*hand, *named_upcard])

    def draw(dealt: Sequence[int], allowed: Array | bool) -> int:
        left = rules.shoe - np.bincount(dealt, minlength=11)[1:] * (not rules.infinite)
        left = np.maximum(left, 0) * allowed
        if not left.any():
            raise InputError("That hand is never played from this shoe: the dealer has a natural.")
        return int(generator.choice(10, p=left / left.sum())) + 1

    upcard = named_upcard[0] if named_upcard else draw(hand, True)
    # The round must reach this hand's decision, so an earlier peek has found no natural.
    peeked = rules.peek and (len(hand) > 2 or not house.peek_waits[upcard - 1])
    hole = draw([*hand, upcard], (NEXT[upcard, 1:] != NATURAL) | (not peeked))
    return [hand[0], upcard, hand[1], hole, *hand[2:]]


class RoundState:
    """A summary of the round at a table: whose turn it is, what they hold and what they may do.

    A `TableHandle` overwrites one instance at each step, since creating a new one would add a fifth
    to the step's time.

    Attributes:
        turn: The index of the spot that is to act. A spot is a place for one hand, and each seat
            has `MAX_HANDS` of them, to allow for splits.
        hand: The number that identifies the set of cards in that spot.
        upcard: The dealer's visible card.
        legal: The legal actions, one bit each.
        over: Whether the round has been paid.
    """

    __slots__ = ("hand", "legal", "over", "turn", "upcard")
    turn: int
    hand: int
    upcard: int
    legal: int
    over: bool


class TableHandle:
    """A wrapper with which Python code plays and reads one table of the compiled game engine.

    Attributes:
        rules: The table's rules.
        tables: An array of one `TABLE` record, which holds the shoe and the round in progress.
        buffer: The same memory as bytes, which is faster to pass to compiled functions.
        dealer_cards: At index n, a live view of the dealer's first n cards, which is quick to read.
        first_cards: The same for the first hand of the first seat.
        exposed: Whether the hole card was ever read in mid-round, or the table copied. Variance
            reduction is then unsound, because an agent may have seen hidden cards.
    """

    exposed = False

    def __init__(self, rules: Rules, tables: Array) -> None:
        self.rules, self.tables = rules, tables
        self.buffer, self._state = tables.view(np.uint8), RoundState()
        # Reading a record's fields through NumPy takes longer than playing the round.
        self._bytes = self.buffer.data
        self._floats: Any = tables.view(np.float64).data
        self.dealer_cards, self.first_cards = map(self._views_by_size, (_DEALER, _SPOTS))

    def _views_by_size(self, offset: int) -> list[memoryview]:
        """Return views of the first 0, 1, 2... cards of the hand whose record is at `offset`."""
        cards = self._bytes[offset + _CARDS :]
        return [cards[:size] for size in range(MAX_CARDS + 1)]

    def __reduce__(self) -> tuple[Any, ...]:
        self.exposed = True
        return TableHandle, (self.rules, self.tables)

    @classmethod
    def fresh(cls, rules: Rules, generator: np.random.Generator, seats: int = 1) -> "TableHandle":
        """Make a table with a full shoe, seeded from the generator."""
        return cls(rules, new_tables(rules, table_seed(generator), seats=seats))

    def begin(self, dealt: bool = True) -> RoundState:
        """Start a round, and return its state at the first decision, or at its end if it has none.

        The initial cards are dealt first, unless `dealt` says that they are already on the table.
        """
        now = self._state
        now.turn, now.hand, now.upcard, now.legal, now.over = _begin.call(self.buffer, dealt)
        return now

    def step(self, action: int) -> RoundState:
        """Play an action, and continue to the next decision or to the end of the round."""
        now = self._state
        now.turn, now.hand, now.upcard, now.legal, now.over = _step.call(self.buffer, action)
        return now

    def start(self, options: dict[str, Any], generator: np.random.Generator) -> RoundState:
        """Deal a round with cards that the user chose, and return its state at the first decision.

        Args:
            options: The checked options of `reset`. `cards` lists the cards to deal first. Or
                `hand`, perhaps with `upcard`, is the hand to start from, out of a full shoe.
            generator: Draws the dealer's cards that the options leave open, when `hand` is given.
        """
        hits = 0
        if "hand" in options:
            cards = _cards_leading_to_hand(self.rules, options, generator)
            hits = len(cards) - 4
            shuffle(self.tables["shoe"][0])  # The solver's values hold for a full shoe.
        else:
            cards = read_cards(options["cards"])
            check_in_shoe(self.rules, cards)
        stack(self.tables["shoe"], cards)
        state = self.begin(dealt=False)
        for _ in range(hits):
            state = self.step(HIT)
        return state

    def show_decision(self, situation: int, upcard: int) -> None:
        """Overwrite the table with a chosen decision, to ask an agent what it would do there.

        The decision can be observed but not played, since the rest of the round is not set up.

        Args:
            situation: The number that identifies the player's cards, whether they came from a split
                or were doubled, and the legal actions.
            upcard: The dealer's face-up card, with 1 for an ace.
        """
        table, cards = self.tables[0], cards_of(HAND[situation])
        table["situation"], table["legal"] = situation, LEGAL[situation]
        table["turn"], table["over"] = 0, False
        table["upcard"] = table["dealer"]["cards"][0] = upcard
        table["held"][0] = 1 + FROM_SPLIT[situation]
        spot = table["spots"][0]
        spot["hand"], spot["size"] = HAND[situation], len(cards)
        spot["cards"][: len(cards)] = cards
        spot["doubled"] = DOUBLED[situation]
        spot["split_card"] = cards[0] * FROM_SPLIT[situation]

    def reseed(self, generator: np.random.Generator) -> None:
        """Reshuffle the shoe's undealt cards, with a seed drawn from a copy of `generator`."""
        shoe = self.tables["shoe"]
        shoe["generator"]["counter"] = table_seed(copy.deepcopy(generator))
        shoe["fixed"] = shoe["top"]

    def cards(self, spot: int) -> list[int]:
        """Return the cards of one player's hand, in the order in which they were dealt.

        `spot` is the hand's index at the table: `MAX_HANDS` × its seat, plus its index among that
        seat's split hands.
        """
        return self._cards_at(_SPOTS + spot * _STRIDE)

    def reward(self, spot: int) -> float:
        """Return what one player's hand won, in initial bets, once the round is over.

        `spot` is the hand's index at the table: `MAX_HANDS` × its seat, plus its index among that
        seat's split hands.
        """
        return self._floats[(_SPOTS + spot * _STRIDE) // 8]  # The reward is a spot's first field.

    def dealer(self) -> list[int]:
        """Return all of the dealer's cards, including the hole card."""
        self.exposed |= not self._bytes[_OVER]
        return self._cards_at(_DEALER)

    def _cards_at(self, offset: int) -> list[int]:
        first = offset + _CARDS
        return self._bytes[first : first + self._bytes[offset + _SIZE]].tolist()

    def spots(self, seat: int = 0) -> range:
        """Return the table's indices ("spots") of a seat's hands: one, or several after a split."""
        return range(seat * MAX_HANDS, seat * MAX_HANDS + self._bytes[_HELD + seat])

    def add_outcome(self, info: dict[str, Any], seat: int = 0) -> float:
        """Describe a finished round in a step's `info` dict, and return the seat's total winnings.

        The keys added are `dealer` (the dealer's cards), `hands` (the cards of each of the seat's
        hands) and `hand_rewards` (what each hand won, in initial bets).
        """
        data = self._bytes
        info["dealer"] = self.dealer_cards[data[_DEALER + _SIZE]].tolist()
        if seat or data[_HELD] > 1:
            info["hands"] = [*map(self.cards, self.spots(seat))]
            info["hand_rewards"] = rewards = [*map(self.reward, self.spots(seat))]
            return sum(rewards)
        # The usual case, one hand in the first seat, avoids method calls for speed.
        reward = self._floats[_SPOTS // 8]
        info["hands"] = [self.first_cards[data[_SPOTS + _SIZE]].tolist()]
        info["hand_rewards"] = [reward]
        return reward + 0.0  # A push is 0.0, never -0.0.
