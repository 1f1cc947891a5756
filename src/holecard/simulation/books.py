"""Results without their luck, by count and by whole shoes.

What luck leaves is slow, for a good shoe stays good. So a shoe is one sample, and the products of
its totals are kept, from which any way of betting gets its standard error.

Its totals are, for each count, the ROUNDS, their FAIR result (winnings less luck), and the DRIFT:
how much each round's cards changed the worth of the rounds still to come. That has mean zero too,
and taking it off cancels most of the slow noise. One last total is the rounds WATCHED: dealt, or
lost in changing tables, but not played.
"""

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard.game.count import COUNTS
from holecard.simulation.estimate import Estimate
from holecard.simulation.luck import UNSEEN, luck_of_cards, refill
from holecard.simulation.tally import add

ROUNDS, FAIR, DRIFT = range(3)
WATCHED = 3 * len(COUNTS)
TOTALS = WATCHED + 1
_CARDS_PER_SEAT = 2.7  # In a usual round, for the dealer too.
_AMPLE = 14  # With this many cards for each seat and the dealer, a round does not run dry.

ACCOUNT = np.dtype(  # One table's, for the shoe in play.
    [
        ("unseen", UNSEEN),
        ("totals", "f8", TOTALS),
        ("low", "i8"),  # All totals outside low to high are 0.
        ("high", "i8"),
        ("cards", "i8"),  # In the shoe before this round, or 0 if that is not known.
        ("edge", "f8"),
        ("to_come", "f8"),  # Rounds after this one.
    ]
)
BOOKS = np.dtype(
    [
        ("sums", "f8", (len(COUNTS), 3)),  # Of real winnings: the fields of a `Tally`.
        ("totals", "f8", TOTALS),
        ("products", "f8", (TOTALS, TOTALS)),  # A lower triangle, summed over shoes.
        ("shoes", "f8"),
        ("outcomes", "f8", (len(COUNTS), 3)),  # Rounds won, pushed and lost, by real winnings.
    ]
)
_SHORT_BOOKS = np.dtype(  # As some saved runs hold them: with no rounds watched, and no outcomes.
    [
        ("sums", "f8", (len(COUNTS), 3)),
        ("totals", "f8", WATCHED),
        ("products", "f8", (WATCHED, WATCHED)),
        ("shoes", "f8"),
    ]
)


@called_kernel
def close_shoe(account: Record, books: Record) -> None:
    totals, low, high = account.totals, np.uint64(account.low), np.uint64(account.high)
    for row in range(low, high):
        if totals[row]:
            for column in range(low, row + np.uint64(1)):
                books.products[row, column] += totals[row] * totals[column]
    for row in range(low, high):
        books.totals[row] += totals[row]
        totals[row] = 0.0
    books.shoes += high > low
    account.low, account.high = TOTALS, 0


@kernel
def _edge(unseen: Record, estimate: Estimate) -> float:
    total = 0.0
    for card in range(1, 11):
        total += unseen.left[card] * estimate.slope[card]
    return float(total / unseen.cards)


@kernel
def open_account(
    account: Record, books: Record, table: Record, estimate: Estimate, rounds_left: int
) -> None:
    """Before each round: once any shuffle is done, and at the latest right after the deal."""
    shoe = table.shoe
    if shoe.start == 0 and not shoe.ran_dry:
        close_shoe(account, books)
        refill(account.unseen, shoe)
        account.edge = _edge(account.unseen, estimate)
    account.cards = (np.int64(shoe.size) - shoe.start) * (not shoe.ran_dry)
    to_the_cut = (np.int64(shoe.cut) - shoe.start) / (_CARDS_PER_SEAT * (table.seats + 1)) - 0.5
    lasts = account.cards > _AMPLE * (table.seats + 1) and not shoe.infinite
    account.to_come = max(min(to_the_cut, rounds_left - 1), 0.0) * lasts


@kernel
def luck_and_drift(
    account: Record, table: Record, estimate: Estimate, insured: bool, spots: int = 1
) -> tuple[float, float]:
    """After the round. One whose very deal could run the shoe dry keeps its luck."""
    if account.cards <= 2 * (table.seats + 1):
        return 0.0, 0.0
    if spots == 1:  # As a constant it takes the loops over seats out of the compiled code.
        luck = luck_of_cards(account.unseen, table, estimate, insured, 1)
    else:
        luck = luck_of_cards(account.unseen, table, estimate, insured, spots)
    if not account.to_come or account.unseen.cards < 1:
        return luck, 0.0
    before, account.edge = account.edge, _edge(account.unseen, estimate)
    return luck, spots * account.to_come * (account.edge - before)


@kernel
def _note(account: Record, total: int, amount: float) -> None:
    account.totals[total] += amount
    account.low, account.high = min(account.low, total), max(account.high, total + 1)


@kernel
def enter(
    account: Record, books: Record, place: int, won: float, luck: float, drift: float
) -> None:
    """`place` is that of the count before the deal."""
    add(books.sums, place, won)
    books.outcomes[place, np.uint64(won <= 0) + np.uint64(won < 0)] += 1
    first = 3 * place
    account.totals[first + ROUNDS] += 1
    account.totals[first + FAIR] += won - luck
    account.totals[first + DRIFT] += drift
    account.low, account.high = min(account.low, first), max(account.high, first + 3)


@kernel
def enter_watched(account: Record, place: int, rounds: int, drift: float) -> None:
    """Their drift is kept, since cards that were only watched change the rounds to come too."""
    _note(account, WATCHED, rounds)
    _note(account, 3 * place + DRIFT, drift)


def new_books() -> Array:
    """As plain floats, so that the books of two jobs can be added."""
    return np.zeros(BOOKS.itemsize // 8)


def in_full(saved: Array) -> Array:
    """Short books in the layout of BOOKS. Any other array is given back as it is."""
    if saved.shape != (_SHORT_BOOKS.itemsize // 8,):
        return saved
    books = new_books()
    entries, short = books.view(BOOKS)[0], saved.astype(float).view(_SHORT_BOOKS)[0]
    entries["sums"], entries["shoes"] = short["sums"], short["shoes"]
    entries["totals"][:WATCHED] = short["totals"]
    entries["products"][:WATCHED, :WATCHED] = short["products"]
    return books
