"""Means, and their standard errors from whole shoes."""

import math
from typing import NamedTuple, Self

import numpy as np

from holecard._util.compiled import Array
from holecard.game.count import COUNTS
from holecard.simulation.books import BOOKS, DRIFT, FAIR, ROUNDS, TOTALS, WATCHED, new_books
from holecard.simulation.tally import Tally

_ROUNDING = 1e-12  # Where the estimate is exact, only this much error is left.


class Mean(NamedTuple):
    value: float
    se: float


def weights(total: int, by_count: Array | float) -> Array:
    """Of one kind of total, for `Ledger.mean`."""
    table = np.zeros(TOTALS)
    table[total:WATCHED:3] = by_count
    return table


# The weights of rounds played or not: the denominator of a mean per round dealt.
DEALT = weights(ROUNDS, 1) + (np.arange(TOTALS) == WATCHED)


class Ledger:
    """The books of many rounds, read. A `plain` one has the luck in, and each round as a sample."""

    def __init__(self, books: Array, plain: bool = False) -> None:
        self.books, self.plain, entries = books, plain, books.view(BOOKS)[0]
        self.sums, self.totals = entries["sums"], entries["totals"]
        self.shoes, self.real = int(entries["shoes"]), Tally(*self.sums.sum(axis=0).tolist())
        self.rounds = int(self.real.rounds)  # Played. The rows by count hold only these.
        self.watched = int(self.totals[WATCHED])  # Dealt, or lost on a walk, but not played.
        self._lower, self._outcomes = entries["products"], entries["outcomes"]

    @classmethod
    def of_real(cls, sums: Array) -> Self:
        books = new_books()
        entries, (rounds, won, squares) = books.view(BOOKS)[0], sums.T
        entries["sums"], entries["shoes"] = sums, rounds.sum()
        entries["totals"] = weights(ROUNDS, rounds) + weights(FAIR, won)
        first, products = 3 * np.arange(len(COUNTS)), entries["products"]
        products[first + ROUNDS, first + ROUNDS] = rounds
        products[first + FAIR, first + ROUNDS] = won
        products[first + FAIR, first + FAIR] = squares
        return cls(books, plain=True)

    def __add__(self, other: "Ledger") -> "Ledger":
        return Ledger(self.books + other.books)

    @property
    def dealt(self) -> int:
        return self.rounds + self.watched

    @property
    def outcomes(self) -> Array | None:
        """[count, (won, pushed, lost)] of the rounds played, unless some were kept without them."""
        return self._outcomes if math.isclose(self._outcomes.sum(), self.real.rounds) else None

    @property
    def fair_sums(self) -> Array:
        """`sums`, with the luck taken out of the winnings but not of their squares."""
        rounds, _, squares = self.sums.T
        return np.column_stack([rounds, self.totals[FAIR::3], squares])

    def _scatter(self, above: Array, below: Array) -> float:
        """For a ratio of two weighted sums of the totals: its variance, times the lower sum."""
        size = below @ self.totals
        residual = above - below * (above @ self.totals) / size
        squares = residual @ (2 * self._lower @ residual - self._lower.diagonal() * residual)
        samples = min(self.shoes, size)
        return max(float(squares), 0.0) / size * samples / max(samples - 1, 1)

    def mean(self, above: Array, below: Array, spread: "Ledger") -> Mean:
        """The ratio here, with an error from `spread`, which may hold other rounds as well."""
        size = below @ self.totals
        se = float(np.sqrt(spread._scatter(above, below) / size))
        return Mean(float(above @ self.totals / size), se if self.plain else max(se, _ROUNDING))

    def less_drift(self, above: Array) -> Array:
        """`above`, less the multiples of the drift by count that leave these shoes least noise."""
        residual = above - DEALT * (above @ self.totals / self.dealt)
        with_drift = (self._lower + np.tril(self._lower, -1).T)[DRIFT::3]
        squares = with_drift[:, DRIFT::3]
        # A rare count is drawn towards no multiple, as a few shoes could give it any.
        ridge = np.eye(len(COUNTS)) * (1e-4 * squares.trace() + 1e-300)
        return above - weights(DRIFT, np.linalg.solve(squares + ridge, with_drift @ residual))
