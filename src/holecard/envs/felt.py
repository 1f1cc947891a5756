"""One table, driven and read from Python. All single environments sit on this."""

import copy
from operator import index
from typing import Any

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.errors import InputError, short_repr
from holecard.envs.starts import chosen_cards
from holecard.game.actions import HIT, STAND
from holecard.game.hands import cards_of
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.shoe import shuffle, stack
from holecard.game.situations import DOUBLED, FROM_SPLIT, HAND, LEGAL
from holecard.game.table import SPOT, TABLE, act, begin, deal, new_tables

_Fields = tuple[int, int, int, int, bool]  # Of a `Glance`, in order.

_DEALER, _SPOTS, _HELD = (TABLE.fields[name][1] for name in ("dealer", "spots", "held"))  # type: ignore[index]
_OVER = TABLE.fields["over"][1]  # type: ignore[index]
_SIZE, _CARDS = (SPOT.fields[name][1] for name in ("size", "cards"))  # type: ignore[index]
_STRIDE = SPOT.itemsize


@kernel
def played_as(action: int, legal: int) -> int:
    """An illegal action is played as a hit where hitting is legal, and otherwise as a stand."""
    return action if legal >> action & 1 else HIT if legal >> HIT & 1 else STAND


@kernel
def step_table(table: Record, action: int) -> None:
    """A round that was over at the deal still takes one step, on which nothing happens."""
    if not table.over:
        act(table, played_as(action, table.legal))


@kernel
def _glance(table: Record) -> _Fields:
    return table.turn, table.spots[table.turn].hand, table.upcard, table.legal, table.over


# These take a table as plain bytes, since Numba is slow to recognise a structured array.
@kernel
def _deal(octets: Array) -> None:
    deal(octets.view(TABLE)[0])


@kernel
def _begin(octets: Array, dealt: bool) -> _Fields:
    table = octets.view(TABLE)[0]
    if not dealt:
        deal(table)
    begin(table)
    return _glance(table)


@kernel
def _step(octets: Array, action: int) -> _Fields:
    table = octets.view(TABLE)[0]
    step_table(table, action)
    return _glance(table)


def table_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**63))


def read_action(action: Any, actions: int) -> int:
    try:
        if 0 <= (number := index(action)) < actions:
            return number
    except TypeError:
        pass
    raise InputError(
        f"{short_repr(action)} is not an action. Use a whole number from 0 to {actions - 1}."
    )


class Glance:
    """Where a round stands. A table refills its one, as making one would cost a fifth of a step."""

    __slots__ = ("hand", "legal", "over", "turn", "upcard")
    turn: int  # The spot to act.
    hand: int  # What that spot holds.
    upcard: int
    legal: int
    over: bool


class Felt:
    exposed = False  # Whether the hole card was ever read in mid-round, or the shoe copied.

    def __init__(self, rules: Rules, tables: Array) -> None:
        self.rules, self.tables = rules, tables
        self.buffer, self._now = tables.view(np.uint8), Glance()
        # Reading a record's fields through NumPy takes longer than playing the round.
        self._bytes = tables.view(np.uint8).data
        self._floats: Any = tables.view(np.float64).data

    def __reduce__(self) -> tuple[Any, ...]:
        self.exposed = True
        return Felt, (self.rules, self.tables)

    @classmethod
    def fresh(cls, rules: Rules, generator: np.random.Generator, seats: int = 1) -> "Felt":
        return cls(rules, new_tables(rules, table_seed(generator), seats=seats))

    def deal(self) -> None:
        _deal(self.buffer)

    def begin(self, dealt: bool = True) -> Glance:
        now = self._now
        now.turn, now.hand, now.upcard, now.legal, now.over = _begin(self.buffer, dealt)
        return now

    def step(self, action: int) -> Glance:
        now = self._now
        now.turn, now.hand, now.upcard, now.legal, now.over = _step(self.buffer, action)
        return now

    def start(self, options: dict[str, Any], generator: np.random.Generator) -> Glance:
        """Deal and begin a round, from the `cards` or the `hand` and `upcard` in the options."""
        cards, hits = chosen_cards(self.rules, options, generator)
        if "hand" in options:  # From a full shoe, where the solver's values hold.
            shuffle(self.tables["shoe"][0])
        stack(self.tables["shoe"], cards)
        glance = self.begin(dealt=False)
        for _ in range(hits):
            glance = self.step(HIT)
        return glance

    def pose(self, situation: int, upcard: int) -> None:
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
        """Shuffle the cards that are still to come, without using up any of the generator."""
        shoe = self.tables["shoe"]
        shoe["generator"]["counter"] = table_seed(copy.deepcopy(generator))
        shoe["fixed"] = shoe["top"]

    def cards(self, spot: int) -> list[int]:
        return self._cards_at(_SPOTS + spot * _STRIDE)

    def reward(self, spot: int) -> float:
        return self._floats[(_SPOTS + spot * _STRIDE) // 8]  # It is a spot's first field.

    def dealer(self) -> list[int]:
        """All of the dealer's cards, the hole card too."""
        self.exposed |= not self._bytes[_OVER]
        return self._cards_at(_DEALER)

    def _cards_at(self, at: int) -> list[int]:
        return self._bytes[at + _CARDS : at + _CARDS + self._bytes[at + _SIZE]].tolist()

    def spots(self, seat: int = 0) -> range:
        return range(seat * MAX_HANDS, seat * MAX_HANDS + self._bytes[_HELD + seat])

    def outcome(self, seat: int = 0) -> dict[str, Any]:
        """What the last `info` of a round shows. Spelled out, as it is a third of a step's time."""
        octets, dealer = self._bytes, _DEALER + _CARDS
        at = _SPOTS + seat * MAX_HANDS * _STRIDE
        hands = [octets[at + _CARDS : at + _CARDS + octets[at + _SIZE]].tolist()]
        rewards = [self._floats[at >> 3]]
        if octets[_HELD + seat] > 1:
            hands = [*map(self.cards, self.spots(seat))]
            rewards = [*map(self.reward, self.spots(seat))]
        cards = octets[dealer : dealer + octets[_DEALER + _SIZE]].tolist()
        return {"dealer": cards, "hands": hands, "hand_rewards": rewards}
