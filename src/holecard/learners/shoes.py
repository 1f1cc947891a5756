"""Thousands of shoes for the training loop, each stored as a count of its cards.

Shuffling would cost more than playing the round. Instead each card is drawn at random from the
counts, without replacement, which gives the same distribution.

The first twelve cards of a round are drawn ahead for a block of shoes at once, in loops that
compile to SIMD instructions. A shoe's place in its block is called its lane. Cards that the round
does not use have been seen by nobody, so they simply stay in the shoe. The rare round that needs
more draws them one at a time.

Python holds all the shoes as an array of one record, `packed`. Kernels pass on the record itself.
"""

from typing import Any

import numpy as np

from holecard._util.compiled import Array, Record, Unsigned, called_kernel, kernel
from holecard.game.count import ZERO, count_bin
from holecard.game.rng import COUNTER_STEP, GENERATOR, random_below, random_bits
from holecard.game.rules import Rules

MAX_TABLES = 8192
_PADDED = MAX_TABLES + 96  # Rows a power of two apart would evict each other from the CPU's cache.
_BLOCK = 256  # The number of shoes in a block: one vectorised loop draws a card from each of them.
_FOURS_AHEAD = 3  # Cards are drawn ahead four at a time.
_POINT, _FRACTION = np.uint64(54), np.uint64(2**54 - 1)  # A fixed-point number with 54 bits.
_CARD_BITS, _CARD_MASK = np.uint64(4), np.uint64(15)
_TAKEN_BITS, _TAKEN_MASK = 6, np.uint64(63)
_ONE_TAKEN = np.array([0, *(1 << _TAKEN_BITS * rank for rank in range(10))], np.uint64)  # [card]

_SHOES = np.dtype(
    [
        ("ahead", "u8", MAX_TABLES),  # The next cards, four bits each.
        ("taken", "u8", MAX_TABLES),  # How many of each card this round has taken, six bits each.
        ("at_deal", "i2", (10, _PADDED)),  # [card - 1, table]: how many it held at the deal
        ("ran_out", "u1", MAX_TABLES),  # Whether the shoe ran out of cards during this round.
        ("generator", GENERATOR),
        ("full", "i2", 10),  # [card - 1]: how many a full shoe holds
        ("deck_size", "i2"),
        ("reserve", "i2"),  # A shoe with no more cards than this is refilled.
        ("depletes", "i2"),  # 1, or 0 for an infinite deck.
        ("to_the_cut", "?"),
        # The rest is working space for one block.
        ("cumulative", "i2", (10, _BLOCK)),  # How many cards are of this value or less.
        ("picks", "i2", (4, _BLOCK)),  # The places of the next four cards in the sorted shoe.
        ("drawn", "u2", _BLOCK),
    ],
    align=True,
)


def new_shoes(rules: Rules, counter: int, to_the_cut: bool) -> Array:
    """Create a full shoe for each of the `MAX_TABLES` tables at which a learner can train.

    Args:
        rules: The game.
        counter: The initial state of the random number generator.
        to_the_cut: Whether to deal each shoe to its cut card. Otherwise it is full at every deal.

    Returns:
        An array of one record, which holds how many of each card every shoe has.
    """
    packed = np.zeros(1, _SHOES)
    packed["full"], packed["depletes"] = rules.shoe, not rules.infinite
    packed["at_deal"] = packed["full"][..., None]
    packed["to_the_cut"], packed["reserve"] = to_the_cut, packed["full"].sum() - rules.cut
    packed["deck_size"] = rules.deck_size
    packed["generator"]["counter"] = counter
    return packed


@kernel
def remaining(shoes: Record, table: int, card: int) -> Any:
    """Return how many cards of the value `card` (1 is an ace) are left in one table's shoe.

    `shoes` is the record that holds every table's shoe, and `table` is an index into it.
    """
    taken = shoes.taken[table] >> np.uint64(_TAKEN_BITS * (card - 1)) & _TAKEN_MASK
    return np.int16(shoes.at_deal[card - 1, table] - np.int16(taken) * shoes.depletes)


@called_kernel
def _discard_and_refill(shoes: Record, first: Unsigned, lanes: Unsigned) -> None:
    """Discard the last round's cards from a block of shoes, and refill those past the cut card.

    The block's cumulative card counts, from which the next cards are drawn, are also rebuilt.

    Args:
        shoes: The record that holds every table's shoe, as counts of its cards.
        first: The index of the block's first shoe.
        lanes: The number of consecutive shoes in the block.
    """
    for lane in range(lanes):
        table, cards = first + lane, np.int16(0)
        for card in range(1, 11):
            shoes.at_deal[card - 1, table] = remaining(shoes, table, card)
            cards += shoes.at_deal[card - 1, table]
        shoes.drawn[lane] = (np.int16(cards) <= shoes.reserve) | shoes.ran_out[table]
    for lane in range(lanes):
        table, cards = first + lane, np.int16(0)
        refill_mask = -np.int16(shoes.drawn[lane])  # All ones for a shoe that is refilled.
        shoes.ran_out[table] = False
        for rank in range(10):
            held = shoes.at_deal[rank, table]
            held = shoes.at_deal[rank, table] = held + (refill_mask & shoes.full[rank] - held)
            shoes.cumulative[rank, lane] = cards = cards + held


@kernel
def _start_full(shoes: Record, lanes: Unsigned) -> None:
    cards = 0
    for rank in range(10):
        cards += shoes.full[rank]
        for lane in range(lanes):
            shoes.cumulative[rank, lane] = cards


@kernel
def _pick_four(shoes: Record, lanes: Unsigned) -> None:
    """Choose at random where the next four cards lie in each shoe of a block, into `shoes.picks`.

    A pick is an index into the shoe's remaining cards, sorted by value. For speed, one random
    fraction gives all four picks. It is multiplied by the number of cards: the whole part of the
    product is a pick, and the fractional part is random enough to use again.

    Args:
        shoes: The record that holds every table's shoe, as counts of its cards.
        lanes: The number of shoes in the block that is being dealt.
    """
    depletes, counter = shoes.depletes, shoes.generator.counter
    for lane in range(lanes):
        fraction = random_bits(counter + COUNTER_STEP * lane)
        for nth in range(4):
            left = np.int16(shoes.cumulative[9, lane] - nth * depletes)
            fraction = (fraction & _FRACTION) * np.uint16(max(left, np.int16(0)))
            shoes.picks[nth, lane] = fraction >> _POINT
    shoes.generator.counter = counter + COUNTER_STEP * lanes


@called_kernel
def _draw_ahead(shoes: Record, first: Unsigned, lanes: Unsigned) -> None:
    """Draw the next twelve cards of each shoe in a block in advance, into `shoes.ahead`.

    Drawing for many shoes at once lets the loops use SIMD instructions. Each card is found by
    looking up a random index in the shoe's cumulative card counts, and is packed into four bits.

    Args:
        shoes: The record that holds every table's shoe, as counts of its cards.
        first: The index of the block's first shoe.
        lanes: The number of consecutive shoes in the block.
    """
    depletes = shoes.depletes
    for lane in range(lanes):
        shoes.taken[first + lane] = shoes.ahead[first + lane] = 0
    for four in range(_FOURS_AHEAD):
        _pick_four(shoes, lanes)
        for nth in range(4):
            for lane in range(lanes):
                pick, card = shoes.picks[nth, lane], np.int16(0)  # An empty shoe yields card 0.
                for rank in range(9, -1, -1):
                    covers = shoes.cumulative[rank, lane] > pick
                    shoes.cumulative[rank, lane] -= depletes if covers else 0
                    card = np.int16(rank + 1) if covers else card
                shoes.drawn[lane] = shoes.drawn[lane] >> 4 | card << 12
        for lane in range(lanes):
            shoes.ahead[first + lane] |= np.uint64(shoes.drawn[lane]) << np.uint64(16 * four)


@kernel
def prepare_shoes(shoes: Record, tables: int) -> None:
    """Make the shoes of the first `tables` tables ready for a new round.

    A shoe is refilled if it has passed its cut card, or if every round uses a full shoe. For speed,
    its next twelve cards are then drawn in advance.
    """
    for start in range(0, tables, _BLOCK):
        first, lanes = np.uint64(start), np.uint64(min(_BLOCK, tables - start))
        if shoes.to_the_cut:
            _discard_and_refill(shoes, first, lanes)
        else:
            _start_full(shoes, lanes)
        _draw_ahead(shoes, first, lanes)


@called_kernel
def _draw_one(shoes: Record, table: int) -> int:
    """Draw a random card from the shoe of table number `table`, refilling the shoe if it is empty.

    This is the slow path, for a round that needs more than the twelve cards drawn in advance. The
    caller must record the card as taken.
    """
    cards = 0
    for card in range(1, 11):
        cards += remaining(shoes, table, card)
    while cards == 0:  # The discards come back or, if there are none, a fresh shoe is opened.
        shoes.taken[table] *= np.uint64(not shoes.ran_out[table])
        shoes.ran_out[table] = True
        for card in range(1, 11):
            shoes.at_deal[card - 1, table] = shoes.full[card - 1]
            cards += remaining(shoes, table, card)
    pick, card = random_below(shoes.generator, cards), 0
    while pick >= 0:
        card += 1
        pick -= remaining(shoes, table, card)
    return card


@kernel
def take_card(shoes: Record, table: int, wanted: bool) -> int:
    """Deal the next card from the shoe of table number `table`, or return 0 if not `wanted`.

    `shoes` is the record that holds every table's shoe. The flag `wanted` lets a caller deal
    conditionally without an `if`, which the processor would be slow to predict.
    """
    ahead = shoes.ahead[table]
    if ahead + np.uint64(not wanted) == 0:
        ahead = np.uint64(_draw_one(shoes, table))
    card = ahead & _CARD_MASK * np.uint64(wanted)
    shoes.ahead[table] = ahead >> _CARD_BITS * np.uint64(wanted)
    shoes.taken[table] += _ONE_TAKEN[card]
    return card


@called_kernel
def counts_at_deal(packed: Array, trackers: Array, counts: Array) -> None:
    """Compute each table's count, such as the Hi-Lo true count, as it was before the current deal.

    Args:
        packed: An array of one record that holds every table's shoe.
        trackers: An array of one record that describes the counting system, such as Hi-Lo.
        counts: [table, 1]: receives the counts.
    """
    shoes, system = packed[0], trackers[0]
    for table in range(len(counts)):
        unseen, running = 0, 0
        for rank in range(10):
            unseen += shoes.at_deal[rank, table]
            running += system.tags[rank + 1] * (shoes.full[rank] - shoes.at_deal[rank, table])
        counts[table, 0] = count_bin(system, running, unseen) - ZERO


def excess_at_deal(packed: Array, tables: int) -> Array:
    """Return how each shoe's composition differed from a fresh one's, before the current round.

    Args:
        packed: An array of one record that holds every table's shoe.
        tables: The number of tables in use.

    Returns:
        [table, card - 1]: how many more of that card there were per deck than in a fresh deck.
    """
    held, full = packed["at_deal"][0, :, :tables].astype(np.float32), packed["full"][0, :, None]
    excess = held / held.sum(axis=0) - (full / full.sum()).astype(np.float32)
    return np.ascontiguousarray(excess.T * packed["deck_size"][0], np.float32)
