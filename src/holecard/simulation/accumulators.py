"""Results without their luck, by count and by whole shoes.

What luck leaves is slow, for a good shoe stays good. So a shoe is one sample, and the products of
its totals are kept, from which any way of betting gets its standard error.

Its totals are, for each count, the ROUNDS, their FAIR result (winnings less luck), and the DRIFT:
how much each round's cards changed the worth of the rounds still to come. That has mean zero too,
and taking it off cancels most of the slow noise. One last total is the rounds WATCHED: dealt, or
lost in changing tables, but not played.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard.game.count import COUNTS
from holecard.simulation.control_variates import UNSEEN, ValueBaseline, card_control_variate, refill
from holecard.simulation.result import Tally, add_reward

ROUNDS, ADJUSTED, DRIFT = range(3)
UNPLAYED = 3 * len(COUNTS)
TOTALS = UNPLAYED + 1
_CARDS_PER_SEAT = 2.7  # In a usual round, for the dealer too.
_AMPLE = 14  # With this many cards for each seat and the dealer, a round does not run dry.

SHOE_ACCUMULATOR = np.dtype(  # One table's, for the shoe in play.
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
ACCUMULATOR = np.dtype(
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
        ("totals", "f8", UNPLAYED),
        ("products", "f8", (UNPLAYED, UNPLAYED)),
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
def _edge(unseen: Record, estimate: ValueBaseline) -> float:
    total = 0.0
    for card in range(1, 11):
        total += unseen.left[card] * estimate.slope[card]
    return float(total / unseen.cards)


@kernel
def prepare_round(
    account: Record, books: Record, table: Record, estimate: ValueBaseline, rounds_left: int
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
def round_control_variates(
    account: Record, table: Record, estimate: ValueBaseline, insured: bool, spots: int = 1
) -> tuple[float, float]:
    """After the round. One whose very deal could run the shoe dry keeps its luck."""
    if account.cards <= 2 * (table.seats + 1):
        return 0.0, 0.0
    if spots == 1:  # As a constant it takes the loops over seats out of the compiled code.
        luck = card_control_variate(account.unseen, table, estimate, insured, 1)
    else:
        luck = card_control_variate(account.unseen, table, estimate, insured, spots)
    if not account.to_come or account.unseen.cards < 1:
        return luck, 0.0
    before, account.edge = account.edge, _edge(account.unseen, estimate)
    return luck, spots * account.to_come * (account.edge - before)


@kernel
def _note(account: Record, total: int, amount: float) -> None:
    account.totals[total] += amount
    account.low, account.high = min(account.low, total), max(account.high, total + 1)


@kernel
def record_round(
    account: Record, books: Record, place: int, won: float, luck: float, drift: float
) -> None:
    """`place` is that of the count before the deal."""
    add_reward(books.sums, place, won)
    books.outcomes[place, np.uint64(won <= 0) + np.uint64(won < 0)] += 1
    first = 3 * place
    account.totals[first + ROUNDS] += 1
    account.totals[first + ADJUSTED] += won - luck
    account.totals[first + DRIFT] += drift
    account.low, account.high = min(account.low, first), max(account.high, first + 3)


@kernel
def record_unplayed(account: Record, place: int, rounds: int, drift: float) -> None:
    """Their drift is kept, since cards that were only watched change the rounds to come too."""
    _note(account, UNPLAYED, rounds)
    _note(account, 3 * place + DRIFT, drift)


def new_accumulator() -> Array:
    """As plain floats, so that the books of two jobs can be added."""
    return np.zeros(ACCUMULATOR.itemsize // 8)


def upgrade_accumulator(saved: Array) -> Array:
    """Short books in the layout of BOOKS. Any other array is given back as it is."""
    if saved.shape != (_SHORT_BOOKS.itemsize // 8,):
        return saved
    books = new_accumulator()
    entries, short = books.view(ACCUMULATOR)[0], saved.astype(float).view(_SHORT_BOOKS)[0]
    entries["sums"], entries["shoes"] = short["sums"], short["shoes"]
    entries["totals"][:UNPLAYED] = short["totals"]
    entries["products"][:UNPLAYED, :UNPLAYED] = short["products"]
    return books


_ROUNDING = 1e-12  # Where the estimate is exact, only this much error is left.


class Mean(NamedTuple):
    value: float
    se: float


def total_weights(total: int, by_count: Array | float) -> Array:
    """Of one kind of total, for `Ledger.mean`."""
    table = np.zeros(TOTALS)
    table[total:UNPLAYED:3] = by_count
    return table


# The weights of rounds played or not: the denominator of a mean per round dealt.
ROUNDS_DEALT = total_weights(ROUNDS, 1) + (np.arange(TOTALS) == UNPLAYED)


class RunningSums:
    """The books of many rounds, read. A `plain` one has the luck in, and each round as a sample."""

    def __init__(self, books: Array, plain: bool = False) -> None:
        self.accumulator, self.plain, entries = books, plain, books.view(ACCUMULATOR)[0]
        self.sums, self.totals = entries["sums"], entries["totals"]
        self.shoes, self.rewards = int(entries["shoes"]), Tally(*self.sums.sum(axis=0).tolist())
        self.rounds = int(self.rewards.rounds)  # Played. The rows by count hold only these.
        self.unplayed = int(self.totals[UNPLAYED])  # Dealt, or lost on a walk, but not played.
        self._lower, self._outcomes = entries["products"], entries["outcomes"]

    # Former names, until counting and agents have moved off them.
    books = property(lambda self: self.accumulator)
    real = property(lambda self: self.rewards)
    watched = property(lambda self: self.unplayed)

    @classmethod
    def from_reward_sums(cls, sums: Array) -> Self:
        books = new_accumulator()
        entries, (rounds, won, squares) = books.view(ACCUMULATOR)[0], sums.T
        entries["sums"], entries["shoes"] = sums, rounds.sum()
        entries["totals"] = total_weights(ROUNDS, rounds) + total_weights(ADJUSTED, won)
        first, products = 3 * np.arange(len(COUNTS)), entries["products"]
        products[first + ROUNDS, first + ROUNDS] = rounds
        products[first + ADJUSTED, first + ROUNDS] = won
        products[first + ADJUSTED, first + ADJUSTED] = squares
        return cls(books, plain=True)

    def __add__(self, other: "RunningSums") -> "RunningSums":
        return RunningSums(self.accumulator + other.accumulator)

    @property
    def dealt(self) -> int:
        return self.rounds + self.unplayed

    @property
    def outcomes(self) -> Array | None:
        """[count, (won, pushed, lost)] of the rounds played, unless some were kept without them."""
        return self._outcomes if math.isclose(self._outcomes.sum(), self.rewards.rounds) else None

    @property
    def adjusted_sums(self) -> Array:
        """`sums`, with the luck taken out of the winnings but not of their squares."""
        rounds, _, squares = self.sums.T
        return np.column_stack([rounds, self.totals[ADJUSTED::3], squares])

    def _scatter(self, above: Array, below: Array) -> float:
        """For a ratio of two weighted sums of the totals: its variance, times the lower sum."""
        size = below @ self.totals
        residual = above - below * (above @ self.totals) / size
        squares = residual @ (2 * self._lower @ residual - self._lower.diagonal() * residual)
        samples = min(self.shoes, size)
        return max(float(squares), 0.0) / size * samples / max(samples - 1, 1)

    def mean(self, above: Array, below: Array, spread: "RunningSums") -> Mean:
        """The ratio here, with an error from `spread`, which may hold other rounds as well."""
        size = below @ self.totals
        se = float(np.sqrt(spread._scatter(above, below) / size))
        return Mean(float(above @ self.totals / size), se if self.plain else max(se, _ROUNDING))

    def drift_adjusted(self, above: Array) -> Array:
        """`above`, less the multiples of the drift by count that leave these shoes least noise."""
        residual = above - ROUNDS_DEALT * (above @ self.totals / self.dealt)
        with_drift = (self._lower + np.tril(self._lower, -1).T)[DRIFT::3]
        squares = with_drift[:, DRIFT::3]
        # A rare count is drawn towards no multiple, as a few shoes could give it any.
        ridge = np.eye(len(COUNTS)) * (1e-4 * squares.trace() + 1e-300)
        return above - total_weights(DRIFT, np.linalg.solve(squares + ridge, with_drift @ residual))
