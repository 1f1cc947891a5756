"""What a counter knows of the shoe at each step."""

import numpy as np

from holecard._util.compiled import Array, called_kernel
from holecard.game.count import COUNTS, ZERO, count_bin
from holecard.learners.shoes import left

_COUNTS, _RANKS = len(COUNTS), np.uint64(10)


@called_kernel
def watch_count(
    seats: Array, rack: Array, watches: Array, logs: Array, start: int, end: int
) -> None:
    """Add the count to the steps from `start` to `end`. The hole card is unseen."""
    shoes, system, log = rack[0], watches[0], logs[0]
    whole_shoe = 0
    for card in range(1, 11):
        whole_shoe += system.tags[card] * shoes.full[card - 1]
    for step in range(np.uint64(start), np.uint64(end)):
        table = log.round[step]
        unseen, running = 1, whole_shoe - system.tags[seats[table].hole]
        for card in range(1, 11):
            unseen += left(shoes, table, card)
            running -= system.tags[card] * left(shoes, table, card)
        place = count_bin(system, running, unseen)
        log.state[step] = log.state[step] * _COUNTS + place
        log.shoe[step] = place - ZERO


@called_kernel
def watch_shoe(seats: Array, rack: Array, logs: Array, start: int, end: int) -> None:
    """Add each card's excess in a deck's worth of unseen ones, among which is the hole card."""
    shoes, log = rack[0], logs[0]
    usual = np.float32(shoes.deck_size / shoes.full.sum())
    for step in range(np.uint64(start), np.uint64(end)):
        table, unseen = log.round[step], 1
        for card in range(1, 11):
            unseen += left(shoes, table, card)
        share, hole, row = (
            np.float32(shoes.deck_size) / np.float32(unseen),
            seats[table].hole,
            step * _RANKS,
        )
        for rank in range(_RANKS):
            cards = np.float32(left(shoes, table, int(np.int64(rank)) + 1))
            log.shoe[row + rank] = cards * share - np.float32(shoes.full[rank]) * usual
        log.shoe[row + hole - np.uint64(1)] += share


@called_kernel
def count_at_deal(rack: Array, watches: Array, counts: Array) -> None:
    """Fill `counts[table, 0]` with the count before this round's first card."""
    shoes, system = rack[0], watches[0]
    for table in range(len(counts)):
        unseen, running = 0, 0
        for rank in range(10):
            unseen += shoes.at_deal[rank, table]
            running += system.tags[rank + 1] * (shoes.full[rank] - shoes.at_deal[rank, table])
        counts[table, 0] = count_bin(system, running, unseen) - ZERO


def shoe_at_deal(rack: Array, tables: int) -> Array:
    """[table, card - 1]: each card's excess before this round's first card."""
    held, full = rack["at_deal"][0, :, :tables].astype(np.float32), rack["full"][0, :, None]
    excess = held / held.sum(axis=0) - (full / full.sum()).astype(np.float32)
    return np.ascontiguousarray(excess.T * rack["deck_size"][0], np.float32)
