"""The fast path: several tables walk the automaton side by side, a burst of cards at a time.

The rounds that a burst completes are tallied, and the engine plays any that the automaton cannot.
Each table gets exactly the cards that the plain path would deal it, so the two agree to the round.

The walk keeps every store at an address known in advance. Processors with speculative store
bypass turned off, as most cloud machines are, would otherwise run the tables one after another.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from holecard.game.cards import DECK
from holecard.game.count import ZERO, count_place
from holecard.game.rules import Rules
from holecard.game.shoe import CAPACITY, LOOK_AHEAD, open_round, shuffle_ahead
from holecard.simulation.automaton import ASK, ENDS, ENGINE, Automaton
from holecard.simulation.plain import play_round
from holecard.simulation.tally import add
from holecard.strategy.counter import Counter
from holecard.support.compiled import Array, Record, kernel

LANES = 16
STRIDE = 1024  # More than the cards in any shoe.
_WORK = np.dtype(
    [
        ("burst", "u8"),
        ("cards", "u1", (LANES, LOOK_AHEAD)),
        ("trace", "u2", (LANES, LOOK_AHEAD + 1)),  # The state before each card of the burst.
        ("ends", "u8", LANES),  # One bit for each card that ended a round.
        ("position", "u4", (LANES, CAPACITY + LOOK_AHEAD + 1)),  # Before each card of the shoe.
    ],
    align=True,
)


class Positions(NamedTuple):
    """A position is one number for both things that a count depends on:
    (running count - the lowest possible) * STRIDE + cards seen.
    """

    step: Array  # [card]: what seeing it adds to a position
    count: Array  # [position]: the place in COUNTS
    fresh: int  # The position after a shuffle.


@kernel
def _fill(watches: Array, size: int, lowest: int, unit: int, count: Array) -> None:
    for row in range(len(count)):
        for seen in range(size + 1):
            count[row, seen] = count_place(watches[0], (lowest + row) * unit, size - seen)


def positions_of(watches: Array, rules: Rules) -> Positions | None:
    """None for tags so fine that the table would be huge."""
    unit = int(np.gcd.reduce(watches[0]["tags"])) or 1
    tags = watches[0]["tags"] // unit
    whole_shoe = rules.packs * DECK * tags[1:]
    lowest, highest = int(whole_shoe[whole_shoe < 0].sum()), int(whole_shoe[whole_shoe > 0].sum())
    if highest - lowest > 8192:
        return None
    count = np.full((highest - lowest + 1, STRIDE), ZERO, np.uint8)
    _fill(watches, 52 * rules.packs, lowest, unit, count)
    return Positions((tags * STRIDE + 1).astype(np.uint32), count.ravel(), -lowest * STRIDE)


@kernel
def _prepare(shoe: Record, counting: bool, positions: Positions, position: Array) -> None:
    open_round(shoe)
    if shoe.top == shoe.fixed:
        shuffle_ahead(shoe)
        if counting:
            reached = position[0] = np.uint32(positions.fresh)
            for place in range(np.uint64(shoe.fixed)):
                reached += positions.step[shoe.cards[place]]
                position[place + np.uint64(1)] = reached


@kernel
def _answer(
    shoe: Record,
    place: int,
    state: int,
    automaton: Automaton,
    positions: Positions,
    position: Array,
) -> int:
    """The state that the count leads to, once the card at `place` is dealt."""
    if place >= shoe.fixed:
        return ENGINE
    asked = np.uint16(state - ASK)
    seen = np.uint32(position[place + np.uint64(1)] - positions.step[automaton.hole[asked]])
    return int(automaton.by_count[asked, positions.count[seen]])


@kernel
def _walk(tables: Array, automaton: Automaton, positions: Positions, work: Record) -> None:
    # Loops of a length known in advance would be unrolled instead of vectorised.
    following, trace, burst = automaton.following, work.trace, np.uint64(work.burst)
    for lane in range(LANES):
        cards = tables[lane].shoe.cards[tables[lane].shoe.top :]
        for step in range(burst):
            work.cards[lane, step] = cards[step]
    for step in range(burst):
        after, asking = step + np.uint64(1), np.uint64(0)
        for lane in range(LANES):
            state = following[trace[lane, step] * np.uint64(10) + work.cards[lane, step]]
            trace[lane, after] = state
        if len(automaton.hole):
            for lane in range(LANES):
                asking |= np.uint64(trace[lane, after] >= ASK) << np.uint64(lane)
        while asking:
            lane, asking = np.int64(trailing_zeros(asking)), asking & asking - np.uint64(1)
            shoe, position = tables[lane].shoe, work.position[lane]
            state = trace[lane, after]
            trace[lane, after] = _answer(
                shoe, shoe.top + step, state, automaton, positions, position
            )
    for lane in range(LANES):
        ends = np.uint64(0)
        for step in range(burst):
            ends |= np.uint64(trace[lane, step + np.uint64(1)] < ENDS) << step
        work.ends[lane] = ends


@kernel
def _play(
    tables: Array,
    watches: Array,
    player: Counter,
    automaton: Automaton,
    positions: Positions,
    rounds: Array,
    sums: Array,
    works: Array,
) -> None:
    work, counting, one, playing = works[0], watches[0].counting, np.uint64(1), True
    while playing:
        for lane in range(LANES):
            _prepare(tables[lane].shoe, counting, positions, work.position[lane])
        _walk(tables, automaton, positions, work)
        playing = False
        for lane in range(LANES):
            shoe, ends, left = tables[lane].shoe, work.ends[lane], rounds[lane]
            start = top = np.uint64(shoe.top)
            total = squares = 0.0
            while ends and left and top < shoe.cut:
                taken = np.uint64(trailing_zeros(ends)) + one
                if start + taken > shoe.fixed:
                    break
                reward = automaton.rewards[work.trace[lane, taken]]
                if counting:
                    add(sums, positions.count[work.position[lane, top]], reward)
                total, squares = total + reward, squares + reward * reward
                ends, left, top = ends & ends - one, left - 1, start + taken
            if not counting:
                sums[ZERO, 0] += rounds[lane] - left
                sums[ZERO, 1] += total
                sums[ZERO, 2] += squares
            shoe.top = top
            if left and top < shoe.cut and (top == start or work.trace[lane, -1] == ENGINE):
                count = positions.count[work.position[lane, top]] if counting else ZERO
                add(sums, count, play_round(tables[lane], watches[lane], player, player.policy))
                left -= 1
            rounds[lane] = left
            playing |= left > 0


def play_fast(
    tables: Array,
    watches: Array,
    player: Counter,
    automaton: Automaton,
    positions: Positions,
    rounds: Array,
    sums: Array,
) -> None:
    """As `plain.play_rounds`, for LANES tables of one seat."""
    work = np.zeros(1, _WORK)
    work["burst"] = LOOK_AHEAD
    _play(tables, watches, player, automaton, positions, rounds, sums, work)
