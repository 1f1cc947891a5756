"""The engine: one round at a table of one to seven seats.

A round is played like this:

    deal(table)     # The caller decides on insurance after this.
    begin(table)
    while not table.over:
        act(table, a legal action for table.situation)

The engine stops only where a player has a real choice. It stands a hand that can only stand, plays
the dealer's hand, and settles the bets by itself.

Each seat has `MAX_HANDS` spots: one for the hand that it is dealt, and the rest for split hands.

A table is a NumPy record that holds all its state, including the shoe and the random number
generators. So an array of tables is a vector environment, and a copy of one is a snapshot.
"""

from functools import lru_cache

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard.game.actions import DOUBLE, HIT, ONLY_STAND, SPLIT, STAND, SURRENDER
from holecard.game.hands import NATURAL, NEXT
from holecard.game.house import (
    RULES,
    awaits_dealer,
    dealer_draws,
    legal_actions,
    pack,
    peek_waits,
    winnings,
)
from holecard.game.rng import GENERATOR, seed_counters
from holecard.game.rules import MAX_HANDS, MAX_SEATS, Rules
from holecard.game.shoe import SHOE, draw, fill, open_round
from holecard.game.situations import situation

UNDECIDED = 255  # In place of an action, for a hand that has yet to choose.
MAX_CARDS = 22  # Twenty-one aces and the card that busts them.
MAX_MOVES = MAX_SEATS * MAX_HANDS * MAX_CARDS

SPOT = np.dtype(  # One hand on the table.
    [
        ("reward", "f8"),
        ("hand", "u2"),
        ("move", "u2"),  # The index of its latest entry in the table's `moves`.
        ("intent", "u1"),  # The action that it chose last, or UNDECIDED while it has a choice.
        ("doubled", "?"),
        ("split_card", "u1"),  # The card that it was split from, or 0.
        ("size", "u1"),
        ("cards", "u1", MAX_CARDS),
    ],
    align=True,
)
MOVE = np.dtype(  # One decision, in the round's history.
    [
        ("situation", "u2"),
        ("action", "u1"),
        ("spot", "u1"),
        ("branch", "u1"),  # The spot that a split opened, or 0.
    ],
    align=True,
)
TABLE = np.dtype(
    [
        ("rules", RULES),
        ("player_rng", GENERATOR),  # For random actions, so that they do not change the cards.
        ("reward", "f8"),  # The first seat's winnings, once the round is over.
        ("situation", "u2"),  # The situation of the spot whose turn it is.
        ("legal", "u1"),  # Its legal actions.
        ("turn", "u1"),  # An index into `spots`.
        ("upcard", "u1"),
        ("over", "?"),  # Whether the round is over.
        ("before_peek", "?"),  # The peek is waiting for the first actions (early surrender).
        ("seats", "u1"),
        ("held", "u1", MAX_SEATS),  # How many hands each seat holds.
        ("moved", "u2"),  # The number of entries in `moves`.
        ("dealer", SPOT),
        ("spots", SPOT, MAX_SEATS * MAX_HANDS),  # Each seat has MAX_HANDS in a row.
        ("shoe", SHOE),
        ("moves", MOVE, MAX_MOVES),  # The round's decisions, in order.
    ],
    align=True,
)


@lru_cache(maxsize=8)
def _unseeded_table(rules: Rules, seats: int) -> bytes:
    """Return the record of a table with a full shoe, which is quicker to copy than to build."""
    tables = np.zeros(1, TABLE)
    tables["rules"] = pack(rules)
    tables["seats"] = seats
    tables["over"] = True
    fill(tables["shoe"], rules)
    return tables.tobytes()


def new_tables(rules: Rules, seed: int, *stream: int, count: int = 1, seats: int = 1) -> Array:
    """Return an array of independent tables, each with a full shoe and no round in progress.

    Args:
        rules: The game.
        seed: The seed of the cards and of the players' random actions.
        *stream: Numbers that select an independent sequence for the same seed, such as a job's.
        count: The number of tables.
        seats: The number of seats in play at each table.
    """
    tables = np.frombuffer(bytearray(_unseeded_table(rules, seats)) * count, TABLE)
    counters = seed_counters(seed, *stream, count=2 * count)
    tables["shoe"]["generator"]["counter"] = counters[0::2]
    tables["player_rng"]["counter"] = counters[1::2]
    return tables


@kernel
def _open(spot: Record, card: int, split_card: int) -> None:
    """Reset `spot`, the table's record of one hand, to a new hand that holds only `card`.

    `split_card` is the card of the pair that the hand was split from, or 0 if it was not split.
    """
    spot.hand = spot.cards[0] = card
    spot.size, spot.doubled = 1, False
    spot.split_card = split_card
    spot.intent = UNDECIDED


@kernel
def _take(spot: Record, card: int) -> None:
    """Add a card to `spot`, the table's record of one player's or dealer's hand."""
    spot.hand = NEXT[spot.hand, card]
    spot.cards[spot.size] = card
    spot.size += 1


@kernel
def deal(table: Record) -> None:
    """Deal a card to each seat, the upcard, a second card to each seat, and the hole card."""
    shoe = table.shoe
    open_round(shoe)
    for seat in range(table.seats):
        table.held[seat] = 1
        _open(table.spots[seat * MAX_HANDS], draw(shoe), 0)
    _open(table.dealer, draw(shoe), 0)
    for seat in range(table.seats):
        _take(table.spots[seat * MAX_HANDS], draw(shoe))
    _take(table.dealer, draw(shoe))
    table.upcard = table.dealer.cards[0]
    table.turn = table.moved = 0
    table.over = False


@kernel
def _finish(table: Record) -> None:
    """Play the dealer's hand, if any hand is waiting for it, and settle every bet."""
    rules, dealer, awaited = table.rules, table.dealer, False
    for seat in range(table.seats):
        for index in range(table.held[seat]):
            spot = table.spots[seat * MAX_HANDS + index]
            awaited |= awaits_dealer(
                rules, spot.hand, spot.split_card > 0, spot.intent == SURRENDER
            )
    while awaited and dealer_draws(rules, dealer.hand):
        _take(dealer, draw(table.shoe))
    table.reward = 0.0
    for seat in range(table.seats):
        for index in range(table.held[seat]):
            spot = table.spots[seat * MAX_HANDS + index]
            split, surrendered = spot.split_card > 0, spot.intent == SURRENDER
            spot.reward = winnings(rules, spot.hand, split, spot.doubled, surrendered, dealer.hand)
            table.reward += spot.reward * (seat == 0)
    table.legal = ONLY_STAND
    table.over = True


@kernel
def _carry_out(table: Record, spot: Record) -> bool:
    """Carry out the action that a hand has chosen, and return whether that ends the hand's turn.

    `spot` is the table's record of the hand, and `spot.intent` is the action. A hit or double draws
    a card, and a split starts two hands. Only a stand or a surrender returns True.
    """
    if spot.intent == HIT or spot.intent == DOUBLE:
        _take(spot, draw(table.shoe))
        spot.doubled, spot.intent = spot.intent == DOUBLE, UNDECIDED
    elif spot.intent == SPLIT:
        seat, card = table.turn // MAX_HANDS, spot.cards[0]
        branch = table.moves[spot.move].branch = seat * MAX_HANDS + table.held[seat]
        table.held[seat] += 1
        _open(table.spots[branch], card, card)
        _open(spot, card, card)
    return bool(spot.intent != UNDECIDED)


@kernel
def _advance(table: Record) -> None:
    """Continue the round until a player has a choice or the round is over."""
    while True:
        spot, seat = table.spots[table.turn], table.turn // MAX_HANDS
        if spot.intent == UNDECIDED:
            if spot.size == 1:
                _take(spot, draw(table.shoe))
            rules, room = table.rules, table.held[seat] < table.rules.max_hands
            table.legal = legal_actions(
                rules, spot.hand, table.upcard, spot.split_card, room, spot.doubled
            )
            if table.legal != ONLY_STAND:
                table.situation = situation(spot.hand, spot.split_card > 0, table.legal)
                return
            spot.intent = STAND
        # Before a delayed peek, every seat chooses its first action, and none is carried out yet.
        if not table.before_peek and not _carry_out(table, spot):
            continue
        if table.turn + 1 < seat * MAX_HANDS + table.held[seat]:
            table.turn += 1
        elif seat + 1 < table.seats:
            table.turn = (seat + 1) * MAX_HANDS
        elif table.before_peek and table.dealer.hand != NATURAL:
            table.turn, table.before_peek = 0, False
        else:
            _finish(table)
            return


@kernel
def begin(table: Record) -> None:
    """Start the play of a round that has just been dealt, and continue to the first decision.

    If the rules say so, the dealer first peeks at the hole card, and a natural ends the round.
    """
    table.before_peek = peek_waits(table.rules, table.upcard)
    if table.dealer.hand == NATURAL and table.rules.peek and not table.before_peek:
        _finish(table)
    else:
        _advance(table)


@kernel
def act(table: Record, action: int) -> None:
    """Take a legal action for the hand whose turn it is, and play on to the next decision.

    If no decision is left, the dealer plays, the bets are settled and `table.over` is set.
    """
    spot, move = table.spots[table.turn], table.moves[table.moved]
    move.situation, move.action, move.spot, move.branch = table.situation, action, table.turn, 0
    spot.intent, spot.move = action, table.moved
    table.moved += 1
    _advance(table)
