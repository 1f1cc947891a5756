"""One table, driven and read from Python. All single environments sit on this."""

from operator import index
from typing import Any

import numpy as np

from holecard.envs.starts import chosen_cards
from holecard.game.actions import HIT, STAND
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.shoe import shuffle, stack
from holecard.game.table import SPOT, TABLE, act, begin, deal, new_tables
from holecard.support.compiled import Array, Record, kernel
from holecard.support.errors import InputError, brief

# What `start` and `step` report: (spot to act, its hand, upcard, from a split, legal actions, over)
Glance = tuple[int, int, int, bool, int, bool]

_DEALER, _SPOTS, _HELD = (TABLE.fields[name][1] for name in ("dealer", "spots", "held"))  # type: ignore[index]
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
def _glance(table: Record) -> Glance:
    spot = table.spots[table.turn]
    return table.turn, spot.hand, table.upcard, spot.split_card > 0, table.legal, table.over


# These take a table as plain bytes, since Numba is slow to recognise a structured array.
@kernel
def _deal(octets: Array) -> None:
    deal(octets.view(TABLE)[0])


@kernel
def _begin(octets: Array, dealt: bool) -> Glance:
    table = octets.view(TABLE)[0]
    if not dealt:
        deal(table)
    begin(table)
    return _glance(table)


@kernel
def _step(octets: Array, action: int) -> Glance:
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
        f"{brief(action)} is not an action. Use a whole number from 0 to {actions - 1}."
    )


class Felt:
    def __init__(self, rules: Rules, tables: Array) -> None:
        self.rules, self.tables = rules, tables
        self.octets = tables.view(np.uint8)
        # Reading a record's fields through NumPy takes longer than playing the round.
        self._bytes = tables.view(np.uint8).data
        self._floats: Any = tables.view(np.float64).data

    def __reduce__(self) -> tuple[Any, ...]:
        return Felt, (self.rules, self.tables)

    @classmethod
    def fresh(cls, rules: Rules, generator: np.random.Generator, seats: int = 1) -> "Felt":
        return cls(rules, new_tables(rules, table_seed(generator), seats=seats))

    def deal(self) -> None:
        _deal(self.octets)

    def begin(self) -> Glance:
        return _begin(self.octets, True)

    def step(self, action: int) -> Glance:
        return _step(self.octets, action)

    def start(self, options: dict[str, Any] | None, generator: np.random.Generator) -> Glance:
        """Deal and begin a round, from the `cards` or the `hand` and `upcard` in the options."""
        if not options:
            return _begin(self.octets, False)
        cards, hits = chosen_cards(self.rules, options, generator)
        if "hand" in options:  # From a full shoe, where the solver's values hold.
            shuffle(self.tables["shoe"][0])
        stack(self.tables["shoe"], cards)
        glance = _begin(self.octets, False)
        for _ in range(hits):
            glance = self.step(HIT)
        return glance

    def cards(self, spot: int) -> list[int]:
        return self._cards_at(_SPOTS + spot * _STRIDE)

    def reward(self, spot: int) -> float:
        return self._floats[(_SPOTS + spot * _STRIDE) // 8]  # It is a spot's first field.

    def dealer(self) -> list[int]:
        """All of the dealer's cards, the hole card too."""
        return self._cards_at(_DEALER)

    def _cards_at(self, at: int) -> list[int]:
        return self._bytes[at + _CARDS : at + _CARDS + self._bytes[at + _SIZE]].tolist()

    def spots(self, seat: int = 0) -> range:
        return range(seat * MAX_HANDS, seat * MAX_HANDS + self._bytes[_HELD + seat])

    def outcome(self, seat: int = 0) -> dict[str, Any]:
        """What the last `info` of a round shows. Spelled out, as it is a third of a step's time."""
        octets, at, dealer = self._bytes, _SPOTS + seat * MAX_HANDS * _STRIDE, _DEALER + _CARDS
        hands = [octets[at + _CARDS : at + _CARDS + octets[at + _SIZE]].tolist()]
        rewards = [self._floats[at >> 3]]
        if octets[_HELD + seat] > 1:
            hands, rewards = (
                [*map(self.cards, self.spots(seat))],
                [*map(self.reward, self.spots(seat))],
            )
        cards = octets[dealer : dealer + octets[_DEALER + _SIZE]].tolist()
        return {"dealer": cards, "hands": hands, "hand_rewards": rewards}
