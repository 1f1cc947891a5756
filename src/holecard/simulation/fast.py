"""The fast path: several tables walk the automaton side by side, a burst of cards at a time.

The rounds that a burst completes are tallied, and the engine plays any that the automaton cannot.
Each table gets exactly the cards that the plain path would deal it, so the two agree to the round.

The walk keeps every store at an address known in advance. Processors with speculative store
bypass turned off, as most cloud machines are, would otherwise run the tables one after another.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from holecard.game.count import COUNTS, ZERO
from holecard.game.rules import CAPACITY
from holecard.game.shoe import LOOK_AHEAD, open_round, shuffle_ahead
from holecard.simulation.automaton import ASK, ENDS, ENGINE, Automaton
from holecard.simulation.plain import play_round
from holecard.simulation.positions import Positions
from holecard.simulation.tally import add
from holecard.strategy.counter import Counter
from holecard.support.compiled import Array, Record, called_kernel, kernel

LANES = 16
_ONE = np.uint64(1)
_WORK = np.dtype(
    [
        ("burst", "u8"),
        ("rows", "u4", (LANES, LOOK_AHEAD)),  # Where each card's row of `following` starts.
        ("trace", "u2", (LANES, LOOK_AHEAD + 1)),  # The state before each card of the burst.
        ("ends", "u8", LANES),  # One bit for each card that ended a round.
        ("log", "u2", LANES * LOOK_AHEAD // 4),  # This burst's rounds, as places in `tally`.
        ("tally", "i8", len(COUNTS) * ENDS),  # Rounds by count and end state.
        ("position", "u4", (LANES, CAPACITY + LOOK_AHEAD + 1)),  # Before each card of the shoe.
    ],
    align=True,
)


@kernel
def _prepare(shoe: Record, counting: bool, positions: Positions, position: Array) -> None:
    open_round(shoe)
    if shoe.top == shoe.fixed:
        shuffle_ahead(shoe)
        if counting:
            reached = position[0] = np.uint32(positions.fresh)
            for place in range(np.uint64(shoe.fixed)):
                reached += positions.step[shoe.cards[place]]
                position[place + _ONE] = reached


@kernel
def _lowest(lanes: np.uint64) -> int:
    return int(np.int64(trailing_zeros(lanes)))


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
    seen = np.uint32(position[place + _ONE] - positions.step[automaton.hole[asked]])
    return int(automaton.by_count[asked, positions.place[seen]])


@kernel
def _step(following: Array, work: Record, lane: int, step: int) -> int:
    state = following[work.rows[lane, step] + work.trace[lane, step]]
    work.trace[lane, step + _ONE] = state
    return int(state)


@called_kernel
def _walk(tables: Array, automaton: Automaton, positions: Positions, work: Record) -> None:
    # Loops of a length known in advance would be unrolled instead of vectorised.
    following, states = automaton.following.reshape(-1), np.uint32(automaton.following.shape[1])
    trace, burst = work.trace, np.uint64(work.burst)
    for lane in range(LANES):
        cards = tables[lane].shoe.cards[tables[lane].shoe.top :]
        for step in range(burst):
            work.rows[lane, step] = cards[step] * states
    for step in range(burst):
        after, asking = step + _ONE, np.uint64(0)
        if len(automaton.hole):
            for lane in range(LANES - 1, -1, -1):
                asking += asking + _step(following, work, lane, step) // np.uint64(ASK)
        else:
            for lane in range(LANES):
                _step(following, work, lane, step)
        while asking:
            lane, asking = _lowest(asking), asking & asking - _ONE
            shoe, position = tables[lane].shoe, work.position[lane]
            state = trace[lane, after]
            trace[lane, after] = _answer(
                shoe, shoe.top + step, state, automaton, positions, position
            )
    for lane in range(LANES):
        ends = np.uint64(0)
        for step in range(burst):
            ends |= np.uint64(trace[lane, step + _ONE] < ENDS) << step
        work.ends[lane] = ends


@kernel
def _first(cards: int) -> np.uint64:
    """A bit for each of the first so many cards of a burst."""
    return (_ONE << np.uint64(cards)) - _ONE if cards < LOOK_AHEAD else ~np.uint64(0)


@kernel
def _playable(ends: np.uint64, shoe: Record, most: int) -> np.uint64:
    """The rounds that begin before the cut card and take only cards that have been shuffled."""
    top = np.int64(shoe.top)
    late = ends & ~_first(shoe.cut - top - 1)
    if most < LOOK_AHEAD // 4:  # Near the end of the job.
        surplus = ends
        for _ in range(most):
            surplus &= surplus - _ONE
        ends, late = ends ^ surplus, late & ~surplus
    return (ends ^ late & late - _ONE) & _first(shoe.fixed - top)


@called_kernel
def _tally(
    tables: Array,
    rounds: Array,
    counting: bool,
    rewards: Array,
    place: Array,
    work: Record,
    sums: Array,
) -> np.uint64:
    """Take the burst's whole rounds off each table. Gives a bit for each that needs the engine."""
    logged, stuck, total, squares = np.uint64(0), np.uint64(0), 0.0, 0.0
    for lane in range(LANES):
        shoe, trace, position = tables[lane].shoe, work.trace[lane], work.position[lane]
        start, ends = np.uint64(shoe.top), _playable(work.ends[lane], shoe, rounds[lane])
        taken, before = np.uint64(0), logged
        while ends:
            last = np.uint64(trailing_zeros(ends)) + _ONE
            if counting:
                work.log[logged] = place[position[start + taken]] * ENDS + trace[last]
            else:
                reward = rewards[trace[last]]
                total, squares = total + reward, squares + reward * reward
            ends, logged, taken = ends & ends - _ONE, logged + _ONE, last
        shoe.top = start + taken
        rounds[lane] -= np.int64(logged - before)
        plays_on = (rounds[lane] > 0) & (shoe.top < shoe.cut)
        stuck |= np.uint64(plays_on & ((taken == 0) | (trace[-1] == ENGINE))) << np.uint64(lane)
    if counting:
        for entry in range(logged):
            work.tally[work.log[entry]] += 1
    else:
        sums[ZERO, 0] += logged
        sums[ZERO, 1] += total
        sums[ZERO, 2] += squares
    return stuck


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
    work, counting = works[0], watches[0].counting
    while rounds.sum():
        for lane in range(LANES):
            _prepare(tables[lane].shoe, counting, positions, work.position[lane])
        _walk(tables, automaton, positions, work)
        stuck = _tally(tables, rounds, counting, automaton.rewards, positions.place, work, sums)
        while stuck:
            lane, stuck = _lowest(stuck), stuck & stuck - _ONE
            table = tables[lane]
            count = positions.place[work.position[lane, table.shoe.top]] if counting else ZERO
            add(sums, count, play_round(table, watches[lane], player, player.policy))
            rounds[lane] -= 1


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
    tally = work["tally"].reshape(-1, ENDS)[:, : len(automaton.rewards)]
    sums += (tally[..., None] * automaton.rewards[:, None] ** np.arange(3)).sum(axis=1)
