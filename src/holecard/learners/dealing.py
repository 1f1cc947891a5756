"""Many tables of one seat, side by side: an automaton that takes cards and actions as input.

Each kernel passes over the tables, with look-ups where the engine has branches that a processor
cannot predict. The look-ups are made from the engine's own rule functions. Passes are short, so
that the processor works on many tables at once. Those that ask for steps give the log's length.
"""

import numpy as np

from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.cards import ACE
from holecard.game.count import COUNTS, ZERO, count_place
from holecard.game.hands import NATURAL, NEXT, PAIR, SIZE
from holecard.game.house import insurance_payoff
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.situations import situations
from holecard.game.table import MAX_CARDS
from holecard.game.tabulated import house_of
from holecard.learners.shoes import TABLES, draw, left, open_rounds
from holecard.learners.states import NONE, HandStates
from holecard.support.compiled import Array, Record, Unsigned, called_kernel, kernel

_SPARE = TABLES * MAX_HANDS * MAX_CARDS  # Past the last step: what no step caused is noted here.
_HANDS, _COUNTS = len(NEXT), len(COUNTS)

_RANKS = np.uint64(10)

_MOST_ENDINGS = 16
_DOUBLED, _SURRENDERED = 1, 2  # The bits of a hand's fate.
_FATE = np.array([0, 0, _DOUBLED, _SURRENDERED, 0], np.uint8)  # [action]
_STOPS = 1 << STAND | 1 << SURRENDER

GAME = np.dtype(
    [
        ("state", "i4", (2, 11, 2, _HANDS, 11)),  # [doubled, split card, room, hand, upcard]
        ("pays", "f8", (_MOST_ENDINGS, 4, 2, _HANDS)),  # [ending, fate, from a split, hand]
        ("awaits_dealer", "u1", (4, 2, _HANDS)),
        ("ending", "u1", _HANDS),
        ("dealer_draws", "u1", _HANDS),
        ("peek_waits", "u1", 11),
        ("peek", "?"),
        ("max_hands", "u1"),
    ],
    align=True,
)
SEAT = np.dtype(
    [
        ("link", "u4", MAX_HANDS),  # By hand: the place in `following` for its next choice.
        ("state", "i4"),
        ("hand", "u2", MAX_HANDS),
        ("fate", "u1", MAX_HANDS),
        ("dealt", "u2"),
        ("dealer", "u2"),
        ("upcard", "u1"),
        ("hole", "u1"),
        ("split_card", "u1"),
        ("done", "u1"),  # Hands that are finished. The first place holds the one in turn.
        ("held", "u1"),
        ("played_out", "?"),
    ],
    align=True,
)
LOG = np.dtype(  # The steps of the rounds in play, in the order in which they were asked for.
    [
        ("state", "i4", _SPARE + 1),
        ("action", "i8", _SPARE + 1),
        ("reward", "f8", _SPARE + 1),
        ("following", "i4", 2 * (_SPARE + 1)),  # Two for each step.
        ("round", "u4", _SPARE + 1),
        ("hand", "u2", _SPARE + 1),
        ("shoe", "f4", 10 * _SPARE),  # For each step, as many numbers as are watched.
        ("marked", "i4", TABLES),  # Working space: each table, or NONE where it is to be left out.
        ("drawing", "u4", TABLES + 1),
    ],
    align=True,
)


def tabulate(rules: Rules, states: HandStates) -> Array:
    house, games = house_of(rules), np.zeros(1, GAME)
    game = games[0]
    for doubled, split_card, room in np.ndindex(2, 11, 2):
        legal = house.offered(split_card, room > 0, doubled > 0)
        hand, up = np.nonzero((legal != ONLY_STAND) & (2 + doubled <= SIZE)[:, None])
        state = game["state"][doubled, split_card, room]
        state[:] = NONE
        state[hand, up + 1] = states.of[situations(hand, split_card > 0, legal[hand, up]), up]
    game["pays"][: house.endings] = np.moveaxis(house.winnings.reshape(4, 2, _HANDS, -1), -1, 0)
    game["awaits_dealer"], game["ending"] = house.awaits_dealer.repeat(2, axis=0), house.ending
    game["dealer_draws"], game["peek_waits"][1:] = house.dealer_draws, house.peek_waits
    game["peek"], game["max_hands"] = rules.peek, rules.max_hands
    return games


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
        seat.link[0], seat.fate[0] = 2 * _SPARE, 0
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
    doubled = np.uint8(seat.fate[0] & _DOUBLED)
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
        seat.fate[0] |= _FATE[np.uint64(action)]
        seat.hand[0] = NEXT[seat.hand[0], draw(shoes, table, (action == HIT) | (action == DOUBLE))]
        if action == SPLIT:
            _split(seat, shoes, table)
        chooses = _chooses(game, seat) & (_STOPS >> action & 1 == 0)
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
        place = count_place(system, running, unseen)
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
