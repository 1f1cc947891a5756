"""Many tables of one seat, side by side: an automaton that takes cards and actions as input.

Each kernel passes over the tables, with look-ups where the engine has branches that a processor
cannot predict. The look-ups are made from the engine's own rule functions. Passes are short, so
that the processor works on many tables at once. Those that ask for steps give the log's length.
"""

import numpy as np

from holecard._util.compiled import Array, Record, Unsigned, called_kernel, kernel
from holecard.game.actions import DOUBLE, HIT, SPLIT, STAND, SURRENDER
from holecard.game.hands import ACE, NATURAL, NEXT, PAIR
from holecard.game.house import insurance_payoff
from holecard.game.rules import MAX_HANDS
from holecard.learners.records import FATE, HAS_DOUBLED, NO_STEP, STOPS
from holecard.learners.shoes import draw, open_rounds
from holecard.learners.states import NONE


@called_kernel
def deal(seats: Array, rack: Array) -> None:
    shoes = rack[0]
    open_rounds(shoes, len(seats))
    for table in range(np.uint64(len(seats))):
        seat = seats[table]
        first = draw(shoes, table, True)
        seat.upcard = draw(shoes, table, True)
        for spot in range(MAX_HANDS):
            seat.hand[spot] = 0
        seat.hand[0] = seat.dealt = NEXT[first, draw(shoes, table, True)]
        seat.hole = draw(shoes, table, True)
        seat.dealer = NEXT[seat.upcard, seat.hole]
        seat.link[0], seat.fate[0] = 2 * NO_STEP, 0
        seat.split_card, seat.done, seat.held = 0, 0, 1


@kernel
def _gather(marked: Array, count: Unsigned, tables: Array, start: int) -> Unsigned:
    """Add to `tables` those among the first of `marked` that are not NONE."""
    kept = np.uint64(start)
    for nth in range(count):
        tables[kept] = marked[nth]
        kept += np.uint64(marked[nth] != NONE)
    return kept


@kernel
def _mark(table: Unsigned, wanted: bool) -> int:
    return int(np.int32(table) | np.int32(wanted) - np.int32(1))


@kernel
def _ask(seats: Array, log: Record, marked: Unsigned, logged: int) -> int:
    """Log a step for each table that is marked. Gives the new length of the log."""
    end = _gather(log.marked, marked, log.round, logged)
    for step in range(np.uint64(logged), end):
        seat, first_side = seats[log.round[step]], step + step
        log.state[step], log.hand[step], log.reward[step] = seat.state, seat.hand[0], 0.0
        log.following[first_side] = log.following[first_side + np.uint64(1)] = NONE
    return int(np.int64(end))


@kernel
def _link(seats: Array, log: Record, start: int, end: int) -> None:
    for step in range(np.uint64(start), np.uint64(end)):
        seat = seats[log.round[step]]
        log.following[seat.link[0]] = step
        seat.link[0] = step + step


@called_kernel
def offer_insurance(seats: Array, logs: Array, state: int) -> int:
    for table in range(np.uint64(len(seats))):
        seats[table].state = state
        logs[0].marked[table] = _mark(table, seats[table].upcard == ACE)
    return _ask(seats, logs[0], np.uint64(len(seats)), 0)


@kernel
def _chooses(game: Record, seat: Record) -> bool:
    room = np.uint8(seat.held < game.max_hands)
    doubled = np.uint8(seat.fate[0] & HAS_DOUBLED)
    seat.state = game.state[doubled, seat.split_card, room, seat.hand[0], seat.upcard]
    return bool(seat.state != NONE)


@called_kernel
def begin(games: Array, seats: Array, logs: Array, logged: int) -> int:
    game, log = games[0], logs[0]
    for table in range(np.uint64(len(seats))):
        seat = seats[table]
        peeked = game.peek & (not game.peek_waits[seat.upcard]) & (seat.dealer == NATURAL)
        log.marked[table] = _mark(table, _chooses(game, seat) & ~peeked)
    end = _ask(seats, log, np.uint64(len(seats)), logged)
    _link(seats, log, logged, end)
    return end


@kernel
def _split(seat: Record, shoes: Record, table: int) -> None:
    card = seat.split_card = PAIR[seat.hand[0]]
    seat.link[seat.held] = seat.link[0] + 1
    seat.held += 1
    seat.hand[0] = NEXT[card, draw(shoes, table, True)]


@kernel
def _next_hand(seat: Record, shoes: Record, table: int) -> None:
    """The finished hand changes places with the next one, which gets its second card."""
    seat.done += 1
    spot = seat.done
    seat.link[0], seat.link[spot] = seat.link[spot], seat.link[0]
    seat.fate[0], seat.fate[spot] = 0, seat.fate[0]
    seat.hand[0], seat.hand[spot] = NEXT[seat.split_card, draw(shoes, table, True)], seat.hand[0]


@called_kernel
def advance(games: Array, seats: Array, rack: Array, logs: Array, start: int, end: int) -> int:
    """Carry out the steps from `start` to `end`, and ask for those that come next."""
    game, shoes, log = games[0], rack[0], logs[0]
    first, count = np.uint64(start), np.uint64(end - start)
    for nth in range(count):
        table, action = log.round[first + nth], log.action[first + nth]
        seat = seats[table]
        if game.peek & (seat.dealer == NATURAL):  # The peek waited: only surrender comes first.
            action = SURRENDER if action == SURRENDER else STAND
        seat.fate[0] |= FATE[np.uint64(action)]
        seat.hand[0] = NEXT[seat.hand[0], draw(shoes, table, (action == HIT) | (action == DOUBLE))]
        if action == SPLIT:
            _split(seat, shoes, table)
        chooses = _chooses(game, seat) & (STOPS >> action & 1 == 0)
        while seat.done + 1 + MAX_HANDS * np.int64(chooses) < seat.held:  # One rare branch.
            _next_hand(seat, shoes, table)
            chooses = _chooses(game, seat)
        log.marked[nth] = _mark(table, chooses)
    logged = _ask(seats, log, count, end)
    _link(seats, log, end, logged)
    return logged


@kernel
def _dealers_play(game: Record, seats: Array, shoes: Record, log: Record) -> None:
    """Each pass gives one card to every dealer who needs one."""
    count = np.uint64(len(seats))
    for table in range(count):
        seat, awaited = seats[table], np.uint8(0)
        split = np.uint8(seat.held > 1)
        for spot in range(MAX_HANDS):
            awaited |= game.awaits_dealer[seat.fate[spot], split, seat.hand[spot]]
            if spot + 1 == seat.held:
                break
        seat.played_out = awaited
        log.marked[table] = _mark(table, awaited & game.dealer_draws[seat.dealer])
    while count:
        count = np.uint64(_gather(log.marked, count, log.drawing, 0))
        for nth in range(count):
            table = log.drawing[nth]
            seat = seats[table]
            seat.dealer = NEXT[seat.dealer, draw(shoes, table, True)]
            log.marked[nth] = _mark(table, game.dealer_draws[seat.dealer])


@called_kernel
def settle(
    games: Array, seats: Array, rack: Array, logs: Array, offers: int
) -> tuple[float, float]:
    """The dealers play and pay. Gives the sum of the rounds' winnings, and of their squares."""
    game, log, total, squares = games[0], logs[0], 0.0, 0.0
    _dealers_play(game, seats, rack[0], log)
    for table in range(len(seats)):
        seat, winnings = seats[table], 0.0
        split, ending = np.uint8(seat.held > 1), game.ending[seat.dealer]
        for spot in range(MAX_HANDS):
            reward = game.pays[ending, seat.fate[spot], split, seat.hand[spot]]
            log.reward[seat.link[spot] >> np.uint32(1)] += reward
            winnings += reward
            if spot + 1 == seat.held:
                break
        total, squares = total + winnings, squares + winnings * winnings
    for step in range(offers):  # Taking insurance is action 1.
        log.reward[step] = log.action[step] * insurance_payoff(seats[log.round[step]].dealer)
    return total, squares
