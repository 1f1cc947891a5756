"""Thousands of shoes that are never shuffled. Each knows what it holds, and draws by lot.

A round's first cards are drawn ahead for all shoes at once, which compiles to vector code. Those
that the round does not take have been seen by nobody, so they simply stay in the shoe.
"""

from typing import Any

import numpy as np

from holecard._util.compiled import Array, Record, Unsigned, called_kernel, kernel
from holecard.game.rng import COUNTER_STEP, GENERATOR, random_below, random_bits
from holecard.game.rules import Rules

TABLES = 8192
_ROW = TABLES + 96  # Rows a power of two apart would fight for one place in the cache.
_BLOCK = 256  # Shoes worked on together.
_FOURS = 3  # Twelve cards are drawn ahead, and few rounds take more.
_POINT, _FRACTION = np.uint64(54), np.uint64(2**54 - 1)
_CARD_BITS, _CARD = np.uint64(4), np.uint64(15)
_TAKEN_BITS, _TAKEN = 6, np.uint64(63)
_UNIT = np.array([0, *(1 << _TAKEN_BITS * rank for rank in range(10))], np.uint64)  # [card]

SHOES = np.dtype(
    [
        ("ahead", "u8", TABLES),  # The next cards, four bits each.
        ("taken", "u8", TABLES),  # How many of each card this round has taken, six bits each.
        ("at_deal", "i2", (10, _ROW)),  # [card - 1, table]: how many the shoe held at the deal
        ("ran_dry", "u1", TABLES),
        ("generator", GENERATOR),
        ("full", "i2", 10),
        ("deck_size", "i2"),
        ("reserve", "i2"),  # A shoe with no more cards than this is filled again.
        ("depletes", "i2"),
        ("to_the_cut", "?"),
        ("up_to", "i2", (10, _BLOCK)),  # Working space: how many cards are of this value or less.
        ("lots", "i2", (4, _BLOCK)),
        ("drawn", "u2", _BLOCK),
    ],
    align=True,
)


def new_shoes(rules: Rules, counter: int, to_the_cut: bool) -> Array:
    """Unless they are dealt `to_the_cut`, every round comes from a full shoe."""
    shoes = np.zeros(1, SHOES)
    shoes["full"], shoes["depletes"] = rules.shoe, not rules.infinite
    shoes["at_deal"] = shoes["full"][..., None]
    shoes["to_the_cut"], shoes["reserve"] = to_the_cut, shoes["full"].sum() - rules.cut
    shoes["deck_size"] = rules.deck_size
    shoes["generator"]["counter"] = counter
    return shoes


@kernel
def left(shoes: Record, table: int, card: int) -> Any:
    taken = shoes.taken[table] >> np.uint64(_TAKEN_BITS * (card - 1)) & _TAKEN
    return np.int16(shoes.at_deal[card - 1, table] - np.int16(taken) * shoes.depletes)


@called_kernel
def _restock(shoes: Record, first: Unsigned, lanes: Unsigned) -> None:
    """Take out what the last round took, and fill the shoes whose cut card is out."""
    for lane in range(lanes):
        table, cards = first + lane, np.int16(0)
        for card in range(1, 11):
            shoes.at_deal[card - 1, table] = left(shoes, table, card)
            cards += shoes.at_deal[card - 1, table]
        shoes.drawn[lane] = (np.int16(cards) <= shoes.reserve) | shoes.ran_dry[table]
    for lane in range(lanes):
        table, cards, refills = first + lane, np.int16(0), -np.int16(shoes.drawn[lane])
        shoes.ran_dry[table] = False
        for rank in range(10):
            held = shoes.at_deal[rank, table]
            held = shoes.at_deal[rank, table] = held + (refills & shoes.full[rank] - held)
            shoes.up_to[rank, lane] = cards = cards + held


@kernel
def _keep_full(shoes: Record, lanes: Unsigned) -> None:
    cards = 0
    for rank in range(10):
        cards += shoes.full[rank]
        for lane in range(lanes):
            shoes.up_to[rank, lane] = cards


@kernel
def _cast_lots(shoes: Record, lanes: Unsigned) -> None:
    """One random fraction serves four cards, as in `shuffle_ahead`."""
    depletes, counter = shoes.depletes, shoes.generator.counter
    for lane in range(lanes):
        fraction = random_bits(counter + COUNTER_STEP * lane)
        for nth in range(4):
            cards = np.uint16(max(np.int16(shoes.up_to[9, lane] - nth * depletes), np.int16(0)))
            fraction = (fraction & _FRACTION) * cards
            shoes.lots[nth, lane] = fraction >> _POINT
    shoes.generator.counter = counter + COUNTER_STEP * lanes


@called_kernel
def _draw_ahead(shoes: Record, first: Unsigned, lanes: Unsigned) -> None:
    depletes = shoes.depletes
    for lane in range(lanes):
        shoes.taken[first + lane] = shoes.ahead[first + lane] = 0
    for four in range(_FOURS):
        _cast_lots(shoes, lanes)
        for nth in range(4):
            for lane in range(lanes):
                lot, card = shoes.lots[nth, lane], np.int16(0)  # An empty shoe gives none.
                for rank in range(9, -1, -1):
                    reaches = shoes.up_to[rank, lane] > lot
                    shoes.up_to[rank, lane] -= depletes if reaches else 0
                    card = np.int16(rank + 1) if reaches else card
                shoes.drawn[lane] = shoes.drawn[lane] >> 4 | card << 12
        for lane in range(lanes):
            shoes.ahead[first + lane] |= np.uint64(shoes.drawn[lane]) << np.uint64(16 * four)


@kernel
def open_rounds(shoes: Record, tables: int) -> None:
    for start in range(0, tables, _BLOCK):
        first, lanes = np.uint64(start), np.uint64(min(_BLOCK, tables - start))
        if shoes.to_the_cut:
            _restock(shoes, first, lanes)
        else:
            _keep_full(shoes, lanes)
        _draw_ahead(shoes, first, lanes)


@called_kernel
def _draw_one(shoes: Record, table: int) -> int:
    cards = 0
    for card in range(1, 11):
        cards += left(shoes, table, card)
    while cards == 0:  # The discards come back or, if there are none, a fresh shoe is opened.
        shoes.taken[table] *= np.uint64(not shoes.ran_dry[table])
        shoes.ran_dry[table] = True
        for card in range(1, 11):
            shoes.at_deal[card - 1, table] = shoes.full[card - 1]
            cards += left(shoes, table, card)
    lot, card = random_below(shoes.generator, cards), 0
    while lot >= 0:
        card += 1
        lot -= left(shoes, table, card)
    return card


@kernel
def draw(shoes: Record, table: int, wanted: bool) -> int:
    """A card or, if none is wanted, 0. There is no branch on which."""
    ahead = shoes.ahead[table]
    if ahead + np.uint64(not wanted) == 0:
        ahead = np.uint64(_draw_one(shoes, table))
    card = ahead & _CARD * np.uint64(wanted)
    shoes.ahead[table] = ahead >> _CARD_BITS * np.uint64(wanted)
    shoes.taken[table] += _UNIT[card]
    return card
