"""The training loop's compiled game: thousands of one-seat tables that play a round side by side.

This is the same game as `game/table.py`, arranged for speed. Each kernel makes a short pass over
all the tables, so that the processor overlaps their work. Where the engine branches on a rule, the
kernels read a look-up table, which is built from the engine's own rule functions.

Three records hold the state: `GAME` (the look-up tables), `SEAT` (one table's round) and `LOG` (the
steps of the batch). A kernel that finds new decisions appends them to the log and returns its new
length. The loop writes the learner's actions into those rows, and calls `advance_rounds`.

Indices are cast to unsigned, which spares Numba a test for negative ones.
"""

import numpy as np

from holecard._util.compiled import Array, Record, Unsigned, called_kernel, kernel
from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.count import COUNTS, ZERO, count_bin
from holecard.game.hands import ACE, NATURAL, NEXT, PAIR, SIZE
from holecard.game.house import HANDS, house_of, insurance_payoff
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.situations import situations
from holecard.game.table import MAX_CARDS
from holecard.learners.shoes import MAX_TABLES, prepare_shoes, remaining, take_card
from holecard.learners.states import NONE, HandStates

_MAX_STEPS = MAX_TABLES * MAX_HANDS * MAX_CARDS  # The log has one spare row, with this number.
_MAX_OUTCOMES = 16
_DOUBLED, _SURRENDERED = 1, 2  # The bits of a hand's status.
_STATUS_OF = np.array([0, 0, _DOUBLED, _SURRENDERED, 0], np.uint8)  # [action]
_ENDS_HAND = 1 << STAND | 1 << SURRENDER
_COUNTS, _RANKS = len(COUNTS), np.uint64(10)

GAME = np.dtype(
    [
        # [doubled, split card, room to split, hand, upcard]: the state, or NONE for no decision
        ("state", "i4", (2, 11, 2, HANDS, 11)),
        ("pays", "f8", (_MAX_OUTCOMES, 4, 2, HANDS)),  # [dealer's outcome, status, was split, hand]
        ("awaits_dealer", "u1", (4, 2, HANDS)),  # [status, was split, hand]
        ("outcome", "u1", HANDS),  # [the dealer's final hand]
        ("dealer_draws", "u1", HANDS),
        ("peek_waits", "u1", 11),  # [upcard]: whether the player may surrender before the peek
        ("peek", "?"),
        ("max_hands", "u1"),
    ],
    align=True,
)
SEAT = np.dtype(  # Place 0 of `link`, `hand` and `status` always holds the hand in play.
    [
        # The index in the log's `following` at which the hand's next step will be recorded.
        # Divided by two, it is the hand's last step, or the spare row if the hand has made none.
        ("link", "u4", MAX_HANDS),
        ("state", "i4"),
        ("hand", "u2", MAX_HANDS),
        ("status", "u1", MAX_HANDS),
        ("dealt", "u2"),  # The player's first two cards.
        ("dealer", "u2"),
        ("upcard", "u1"),
        ("hole", "u1"),
        ("split_card", "u1"),
        ("finished", "u1"),  # The number of hands that are finished.
        ("opened", "u1"),  # The number of hands in all.
        ("played_out", "?"),  # Whether the dealer drew to the end.
    ],
    align=True,
)
LOG = np.dtype(  # The steps of the batch, in the order in which the learner is asked for them.
    [
        ("state", "i4", _MAX_STEPS + 1),
        ("action", "i8", _MAX_STEPS + 1),
        ("reward", "f8", _MAX_STEPS + 1),
        # At 2 * step: the hand's next step, or NONE. After a split, 2 * step + 1 has the second
        # hand's next step.
        ("following", "i4", 2 * (_MAX_STEPS + 1)),
        ("round", "u4", _MAX_STEPS + 1),  # The step's table.
        ("hand", "u2", _MAX_STEPS + 1),
        ("shoe", "f4", 10 * _MAX_STEPS),  # `States.shoe_width` numbers for each step.
        # The rest is working space.
        ("marked", "i4", MAX_TABLES),  # Tables for the next pass, with NONE for those left out.
        ("drawing", "u4", MAX_TABLES + 1),  # The tables whose dealer needs a card.
    ],
    align=True,
)


def game_lookups(rules: Rules, states: HandStates) -> Array:
    """Build the look-up tables that the compiled training loop reads in place of the rules.

    They give the learner's state at each decision, when the dealer draws, and what each hand pays.

    Args:
        rules: The rules of the game.
        states: The map from the game's decisions to the learner's state numbers.

    Returns:
        An array of one `GAME` record, which holds all the look-up tables.
    """
    house, games = house_of(rules), np.zeros(1, GAME)
    game = games[0]
    game["state"] = NONE
    for doubled, split_card, room in np.ndindex(2, 11, 2):
        legal = house.offered(split_card, room > 0, doubled > 0)
        hand, up = np.nonzero((legal != ONLY_STAND) & (2 + doubled <= SIZE)[:, None])
        state = states.of[situations(hand, split_card > 0, legal[hand, up]), up]
        game["state"][doubled, split_card, room, hand, up + 1] = state
    pays = np.moveaxis(house.winnings.reshape(4, 2, HANDS, -1), -1, 0)
    game["pays"][: len(pays)], game["outcome"] = pays, house.outcome
    game["awaits_dealer"] = house.awaits_dealer.repeat(2, axis=0)
    game["dealer_draws"], game["peek_waits"][1:] = house.dealer_draws, house.peek_waits
    game["peek"], game["max_hands"] = rules.peek, rules.max_hands
    return games


@called_kernel
def deal_rounds(seats: Array, packed_shoes: Array) -> None:
    """Start a new round at many tables, by dealing two cards to each player and each dealer.

    Args:
        seats: A `SEAT` record for each table, which holds its round. It is overwritten.
        packed_shoes: An array of one record that holds every table's shoe.
    """
    shoes = packed_shoes[0]
    prepare_shoes(shoes, len(seats))
    for table in range(np.uint64(len(seats))):
        seat = seats[table]
        first = take_card(shoes, table, True)
        seat.upcard = take_card(shoes, table, True)
        for spot in range(MAX_HANDS):
            seat.hand[spot] = 0
        seat.hand[0] = seat.dealt = NEXT[first, take_card(shoes, table, True)]
        seat.hole = take_card(shoes, table, True)
        seat.dealer = NEXT[seat.upcard, seat.hole]
        seat.link[0], seat.status[0] = 2 * _MAX_STEPS, 0
        seat.split_card, seat.finished, seat.opened = 0, 0, 1


@kernel
def _mark(table: Unsigned, wanted: bool) -> int:
    """Return the index `table` if `wanted` is true, and otherwise NONE (-1).

    Callers use this to list the blackjack tables that need more work. It uses bit arithmetic, which
    is faster than an unpredictable `if`.
    """
    return int(np.int32(table) | np.int32(wanted) - np.int32(1))


@kernel
def _gather(marked: Array, count: Unsigned, tables: Array, start: int) -> Unsigned:
    """Copy the table indices in `marked[:count]` to `tables[start:]`, leaving out each NONE (-1).

    The result is a list without gaps of the blackjack tables that need more work, such as a
    decision or another card, so that the next pass visits only those.

    Returns:
        The position in `tables` just after the last index that was copied.
    """
    end = np.uint64(start)
    for nth in range(count):
        tables[end] = marked[nth]
        end += np.uint64(marked[nth] != NONE)
    return end


@kernel
def _log_decisions(seats: Array, log: Record, count: Unsigned, logged: int) -> int:
    """Add a row to the log of decisions for each table whose player must now act.

    The row holds the state and the hand. Its action, reward and successors are filled in later.

    Args:
        seats: The round in progress at each table.
        log: The batch's decisions, one to a row. `log.marked` lists the indices of the tables that
            must act, with NONE (-1) for entries to skip.
        count: How many entries of `log.marked` to read.
        logged: The number of rows already in the log.

    Returns:
        The new number of rows in the log.
    """
    end = _gather(log.marked, count, log.round, logged)
    for step in range(np.uint64(logged), end):
        seat, link = seats[log.round[step]], step + step
        log.state[step], log.hand[step], log.reward[step] = seat.state, seat.hand[0], 0.0
        log.following[link] = log.following[link + np.uint64(1)] = NONE
    return int(np.int64(end))


@kernel
def _link_steps(seats: Array, log: Record, start: int, end: int) -> None:
    """Record each newly logged decision as the successor of the same hand's previous decision.

    These links tell a learner the next state of each transition.

    Args:
        seats: The round in progress at each table, which remembers its hand's previous decision.
        log: The batch's decisions, one to a row.
        start: The first new row of the log.
        end: One past the last new row.
    """
    for step in range(np.uint64(start), np.uint64(end)):
        seat = seats[log.round[step]]
        log.following[seat.link[0]] = step
        seat.link[0] = step + step


@called_kernel
def offer_insurance(seats: Array, logs: Array, state: int) -> int:
    """Begin the log of decisions with an offer of insurance at each table whose upcard is an ace.

    Args:
        seats: The freshly dealt round at each table.
        logs: An array of one `LOG` record, which lists the batch's decisions, one to a row.
        state: The number of the learner's state that stands for being offered insurance.

    Returns:
        The number of offers logged.
    """
    for table in range(np.uint64(len(seats))):
        seats[table].state = state
        logs[0].marked[table] = _mark(table, seats[table].upcard == ACE)
    return _log_decisions(seats, logs[0], np.uint64(len(seats)), 0)


@kernel
def _has_decision(game: Record, seat: Record) -> bool:
    """Return whether the hand in play has a choice of actions, and store its state in `seat.state`.

    Args:
        game: The rules as look-up tables, which give the learner's state number for each hand.
        seat: The round in progress at one table.
    """
    room = np.uint8(seat.opened < game.max_hands)
    doubled = np.uint8(seat.status[0] & _DOUBLED)
    seat.state = game.state[doubled, seat.split_card, room, seat.hand[0], seat.upcard]
    return bool(seat.state != NONE)


@called_kernel
def begin_rounds(games: Array, seats: Array, logs: Array, logged: int) -> int:
    """Log the player's first decision at each freshly dealt table, for the learner to answer.

    A table is skipped if the player has no choice, or the dealer has peeked and found a natural.

    Args:
        games: An array of one record that holds the rules as look-up tables.
        seats: The round in progress at each table.
        logs: An array of one record that lists the batch's decisions, one to a row.
        logged: The number of rows already in the log, which are offers of insurance.

    Returns:
        The new number of rows in the log.
    """
    game, log = games[0], logs[0]
    for table in range(np.uint64(len(seats))):
        seat = seats[table]
        ended_by_peek = game.peek & (not game.peek_waits[seat.upcard]) & (seat.dealer == NATURAL)
        log.marked[table] = _mark(table, _has_decision(game, seat) & ~ended_by_peek)
    end = _log_decisions(seats, log, np.uint64(len(seats)), logged)
    _link_steps(seats, log, logged, end)
    return end


@kernel
def _split(seat: Record, shoes: Record, table: int) -> None:
    """Split the pair in play into two hands, and deal the first of them its second card.

    The other hand waits its turn. Its first decision will be logged as the split's second
    successor, so that the split is credited with the results of both hands.

    Args:
        seat: The round in progress at one table.
        shoes: The record that holds every table's shoe.
        table: The index of this table.
    """
    card = seat.split_card = PAIR[seat.hand[0]]
    seat.link[seat.opened] = seat.link[0] + 1
    seat.opened += 1
    seat.hand[0] = NEXT[card, take_card(shoes, table, True)]


@kernel
def _next_hand(seat: Record, shoes: Record, table: int) -> None:
    """Put a finished split hand aside, bring the next one into play and deal its second card.

    Args:
        seat: The round in progress at one table. Slot 0 of its arrays is always the hand in play.
        shoes: The record that holds every table's shoe.
        table: The index of this table.
    """
    seat.finished += 1
    spot = seat.finished
    seat.link[0], seat.link[spot] = seat.link[spot], seat.link[0]
    seat.status[0], seat.status[spot] = 0, seat.status[0]
    seat.hand[spot] = seat.hand[0]
    seat.hand[0] = NEXT[seat.split_card, take_card(shoes, table, True)]


@called_kernel
def advance_rounds(
    games: Array, seats: Array, packed_shoes: Array, logs: Array, start: int, end: int
) -> int:
    """Play the actions that the learner has just chosen, and log the decisions that they lead to.

    Args:
        games: An array of one record that holds the rules as look-up tables.
        seats: The round in progress at each table.
        packed_shoes: An array of one record that holds every table's shoe.
        logs: An array of one record that lists the batch's decisions and actions, one to a row.
        start: The first row of the log whose action has yet to be played.
        end: The number of rows in the log.

    Returns:
        The new number of rows. It equals `end` when no table has a decision left.
    """
    game, shoes, log = games[0], packed_shoes[0], logs[0]
    first, count = np.uint64(start), np.uint64(end - start)
    for nth in range(count):
        table, action = log.round[first + nth], log.action[first + nth]
        seat = seats[table]
        if game.peek & (seat.dealer == NATURAL):  # Only an early surrender comes before the peek.
            action = SURRENDER if action == SURRENDER else STAND
        seat.status[0] |= _STATUS_OF[np.uint64(action)]
        draws = (action == HIT) | (action == DOUBLE)
        seat.hand[0] = NEXT[seat.hand[0], take_card(shoes, table, draws)]
        if action == SPLIT:
            _split(seat, shoes, table)
        decides = _has_decision(game, seat) & (_ENDS_HAND >> action & 1 == 0)
        # While this hand is over and another is waiting. As one test, it is a rare branch.
        while seat.finished + 1 + MAX_HANDS * np.int64(decides) < seat.opened:
            _next_hand(seat, shoes, table)
            decides = _has_decision(game, seat)
        log.marked[nth] = _mark(table, decides)
    logged = _log_decisions(seats, log, count, end)
    _link_steps(seats, log, end, logged)
    return logged


@kernel
def _play_dealers(game: Record, seats: Array, shoes: Record, log: Record) -> None:
    """Draw the dealer's hand to its end at each table where a player's payout depends on it.

    For speed, each pass deals one card to every dealer who must still draw.

    Args:
        game: The rules as look-up tables.
        seats: The round at each table, with the player's hands finished.
        shoes: The record that holds every table's shoe.
        log: The log of decisions, of which only the working space is used.
    """
    count = np.uint64(len(seats))
    for table in range(count):
        seat, awaited = seats[table], np.uint8(0)
        was_split = np.uint8(seat.opened > 1)
        for spot in range(MAX_HANDS):
            awaited |= game.awaits_dealer[seat.status[spot], was_split, seat.hand[spot]]
            if spot + 1 == seat.opened:
                break
        seat.played_out = awaited
        log.marked[table] = _mark(table, awaited & game.dealer_draws[seat.dealer])
    while count:
        count = np.uint64(_gather(log.marked, count, log.drawing, 0))
        for nth in range(count):
            table = log.drawing[nth]
            seat = seats[table]
            seat.dealer = NEXT[seat.dealer, take_card(shoes, table, True)]
            log.marked[nth] = _mark(table, game.dealer_draws[seat.dealer])


@called_kernel
def settle_rounds(
    games: Array, seats: Array, packed_shoes: Array, logs: Array, offers: int
) -> tuple[float, float]:
    """Finish every table's round: play the dealer, and reward each hand's last decision.

    Args:
        games: An array of one record that holds the rules as look-up tables.
        seats: The round at each table, with the player's hands finished.
        packed_shoes: An array of one record that holds every table's shoe.
        logs: An array of one record that lists the batch's decisions. It receives the rewards.
        offers: How many rows at the start of the log are offers of insurance. In those, action 1
            insures and action 0 declines.

    Returns:
        The sum of the rounds' winnings without insurance, and the sum of their squares.
    """
    game, log, total, squares = games[0], logs[0], 0.0, 0.0
    _play_dealers(game, seats, packed_shoes[0], log)
    for table in range(len(seats)):
        seat, winnings = seats[table], 0.0
        was_split, outcome = np.uint8(seat.opened > 1), game.outcome[seat.dealer]
        for spot in range(MAX_HANDS):
            reward = game.pays[outcome, seat.status[spot], was_split, seat.hand[spot]]
            log.reward[seat.link[spot] >> np.uint32(1)] += reward
            winnings += reward
            if spot + 1 == seat.opened:
                break
        total, squares = total + winnings, squares + winnings * winnings
    for step in range(offers):
        log.reward[step] = log.action[step] * insurance_payoff(seats[log.round[step]].dealer)
    return total, squares


@called_kernel
def observe_count(
    seats: Array, packed_shoes: Array, trackers: Array, logs: Array, start: int, end: int
) -> None:
    """Add the count, such as the Hi-Lo true count, to newly logged decisions, for the learner.

    The count covers every card dealt since the shuffle except the hole card. It is stored in the
    log's `shoe` field, and folded into the state number so that each count has separate states.

    Args:
        seats: The round in progress at each table.
        packed_shoes: An array of one record that holds every table's shoe.
        trackers: An array of one record that describes the counting system, such as Hi-Lo.
        logs: An array of one record that lists the batch's decisions, one to a row.
        start: The first row of the log to fill.
        end: One past the last row to fill.
    """
    shoes, system, log = packed_shoes[0], trackers[0], logs[0]
    whole_shoe = 0
    for card in range(1, 11):
        whole_shoe += system.tags[card] * shoes.full[card - 1]
    for step in range(np.uint64(start), np.uint64(end)):
        table = log.round[step]
        unseen, running = 1, whole_shoe - system.tags[seats[table].hole]
        for card in range(1, 11):
            unseen += remaining(shoes, table, card)
            running -= system.tags[card] * remaining(shoes, table, card)
        place = count_bin(system, running, unseen)
        log.state[step] = log.state[step] * _COUNTS + place
        log.shoe[step] = place - ZERO


@called_kernel
def observe_shoe(seats: Array, packed_shoes: Array, logs: Array, start: int, end: int) -> None:
    """Add the composition of the unseen cards to newly logged decisions, for the learner to see.

    Each decision gets ten numbers in the log's `shoe` field, for ace to ten: how many more of that
    card there are per deck of unseen cards than in a fresh deck. The hole card counts as unseen.

    Args:
        seats: The round in progress at each table.
        packed_shoes: An array of one record that holds every table's shoe.
        logs: An array of one record that lists the batch's decisions, one to a row.
        start: The first row of the log to fill.
        end: One past the last row to fill.
    """
    shoes, log = packed_shoes[0], logs[0]
    per_full_deck = np.float32(shoes.deck_size / shoes.full.sum())
    for step in range(np.uint64(start), np.uint64(end)):
        table, unseen = log.round[step], 1
        for card in range(1, 11):
            unseen += remaining(shoes, table, card)
        per_deck = np.float32(shoes.deck_size) / np.float32(unseen)
        hole, row = seats[table].hole, step * _RANKS
        for rank in range(_RANKS):
            cards = np.float32(remaining(shoes, table, int(np.int64(rank)) + 1))
            log.shoe[row + rank] = cards * per_deck - np.float32(shoes.full[rank]) * per_full_deck
        log.shoe[row + hole - np.uint64(1)] += per_deck
