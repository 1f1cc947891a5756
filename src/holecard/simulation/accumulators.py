"""Running sums of simulated rounds, by count and by shoe, and the standard errors that they give.

After the control variates of its cards are subtracted, the noise that remains in a round is
correlated with that of its neighbours, because a favourable shoe stays favourable for many rounds.
So a whole shoe is one sample. Each shoe yields a vector of totals. It has three for each value that
the player's card count can have before a deal:

- `ROUNDS`: the number of rounds played at that count.
- `ADJUSTED`: their winnings minus their control variates.
- `DRIFT`: how much their cards changed the value of the rounds still to come in the shoe. It also
  has mean zero, so it is a second control variate, which cancels most of the correlated noise.

One last total, `UNPLAYED`, counts the rounds spent back-counting (watching without betting) or
finding a fresh shoe.

An accumulator holds the sums of these vectors and of their outer products. The win rate of any bet
ramp is a ratio of two weighted sums of the totals, and its standard error follows from the products
by the delta method. So a ramp, which is a bet for each count, can be evaluated after the
simulation, without playing again.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard.game.count import COUNTS
from holecard.simulation.control_variates import UNSEEN, ValueBaseline, card_control_variate, refill
from holecard.simulation.result import Tally, add_reward

# A vector of totals has these three for each count in turn, and then the rounds not played.
ROUNDS, ADJUSTED, DRIFT = range(3)
UNPLAYED = 3 * len(COUNTS)
TOTAL_COUNT = UNPLAYED + 1  # The length of that vector.
_CARDS_PER_SEAT = 2.7  # The mean number in a round, for the dealer too.
_AMPLE_CARDS = 14  # With this many left per seat and dealer, a round cannot empty the shoe.

SHOE_ACCUMULATOR = np.dtype(  # The totals of the shoe in play at one table.
    [
        ("unseen", UNSEEN),
        ("totals", "f8", TOTAL_COUNT),
        ("low", "i8"),  # Only totals[low:high] can be other than 0.
        ("high", "i8"),
        ("cards", "i8"),  # The number in the shoe before this round, or 0 if unknown.
        ("edge", "f8"),  # A linear estimate of a round's value with the unseen cards.
        ("rounds_to_come", "f8"),  # An estimate of the shoe's rounds after this one.
    ]
)
ACCUMULATOR = np.dtype(  # The sums over finished shoes. Saved runs hold it, so its layout is fixed.
    [
        ("sums", "f8", (len(COUNTS), 3)),  # By count: a `Tally` of the actual winnings.
        ("totals", "f8", TOTAL_COUNT),
        ("products", "f8", (TOTAL_COUNT, TOTAL_COUNT)),  # Outer products: the lower triangle only.
        ("shoes", "f8"),  # The number of finished shoes.
        ("outcomes", "f8", (len(COUNTS), 3)),  # By count: the rounds won, pushed and lost.
    ]
)
_OLD_ACCUMULATOR = np.dtype(  # Older saved runs have no unplayed rounds and no outcomes.
    [
        ("sums", "f8", (len(COUNTS), 3)),
        ("totals", "f8", UNPLAYED),
        ("products", "f8", (UNPLAYED, UNPLAYED)),
        ("shoes", "f8"),
    ]
)


@called_kernel
def close_shoe(shoe_sums: Record, accumulator: Record) -> None:
    """Add a finished shoe's totals to the simulation's sums, and reset them for the next shoe.

    The totals are the shoe's rounds, winnings and control variates at each card count. Each shoe is
    one statistical sample, so their pairwise products are added too, for standard errors.

    Args:
        shoe_sums: The `SHOE_ACCUMULATOR` record with the running totals of the shoe in play.
        accumulator: The `ACCUMULATOR` record with the sums over the whole simulation.
    """
    totals, low, high = shoe_sums.totals, np.uint64(shoe_sums.low), np.uint64(shoe_sums.high)
    for row in range(low, high):
        if totals[row]:
            for column in range(low, row + np.uint64(1)):
                accumulator.products[row, column] += totals[row] * totals[column]
    for row in range(low, high):
        accumulator.totals[row] += totals[row]
        totals[row] = 0.0
    accumulator.shoes += high > low
    shoe_sums.low, shoe_sums.high = TOTAL_COUNT, 0


@kernel
def _edge(unseen: Record, baseline: ValueBaseline) -> float:
    """Estimate the player's edge from the mix of unseen cards, up to an additive constant.

    The estimate is linear: each card's share of those unseen, times `baseline.slope`, the
    derivative of a round's value with respect to that share. Callers use only its changes.
    """
    total = 0.0
    for card in range(1, 11):
        total += unseen.left[card] * baseline.slope[card]
    return float(total / unseen.cards)


@kernel
def prepare_round(
    shoe_sums: Record, accumulator: Record, table: Record, baseline: ValueBaseline, rounds_left: int
) -> None:
    """Update a simulation's bookkeeping for the shoe before a round is recorded.

    After a shuffle, this adds the previous shoe's totals to the overall sums and starts new ones.
    It also estimates how many rounds the shoe has left. Call it after any shuffle, and no later
    than right after the deal.

    Args:
        shoe_sums: The `SHOE_ACCUMULATOR` record with the running totals of the shoe in play.
        accumulator: The `ACCUMULATOR` record with the sums over the whole simulation.
        table: The table at which the round is dealt.
        baseline: Approximate values of a round, used here to estimate a fresh shoe's edge.
        rounds_left: The number of rounds that the simulation has still to deal, including this one.
    """
    shoe = table.shoe
    if shoe.start == 0 and not shoe.ran_dry:
        close_shoe(shoe_sums, accumulator)
        refill(shoe_sums.unseen, shoe)
        shoe_sums.edge = _edge(shoe_sums.unseen, baseline)
    shoe_sums.cards = (np.int64(shoe.size) - shoe.start) * (not shoe.ran_dry)
    to_the_cut = (np.int64(shoe.cut) - shoe.start) / (_CARDS_PER_SEAT * (table.seats + 1)) - 0.5
    lasts = shoe_sums.cards > _AMPLE_CARDS * (table.seats + 1) and not shoe.infinite
    shoe_sums.rounds_to_come = max(min(to_the_cut, rounds_left - 1), 0.0) * lasts


@kernel
def round_control_variates(
    shoe_sums: Record, table: Record, baseline: ValueBaseline, insured: bool, spots: int = 1
) -> tuple[float, float]:
    """Return two zero-mean measures of a finished round's luck, to subtract from its winnings.

    Args:
        shoe_sums: The `SHOE_ACCUMULATOR` record with the running totals of the shoe in play. Its
            unseen cards and estimated edge are updated.
        table: The table, with the round over.
        baseline: Tables of the round's approximate value at each point in it.
        insured: Whether the player took insurance.
        spots: How many seats, counting from the first, are the player's.

    Returns:
        The luck of the cards in this round itself. Then the drift: how much the removal of those
        cards changed the expected winnings of the shoe's remaining rounds. Both are in bets, and
        are 0 if the shoe might have run out during the deal.
    """
    if shoe_sums.cards <= 2 * (table.seats + 1):
        return 0.0, 0.0
    if spots == 1:  # With a constant 1, the compiler removes the loops over seats.
        variate = card_control_variate(shoe_sums.unseen, table, baseline, insured, 1)
    else:
        variate = card_control_variate(shoe_sums.unseen, table, baseline, insured, spots)
    if not shoe_sums.rounds_to_come or shoe_sums.unseen.cards < 1:
        return variate, 0.0
    before, shoe_sums.edge = shoe_sums.edge, _edge(shoe_sums.unseen, baseline)
    return variate, spots * shoe_sums.rounds_to_come * (shoe_sums.edge - before)


@kernel
def _add_to_total(shoe_sums: Record, total: int, amount: float) -> None:
    shoe_sums.totals[total] += amount
    shoe_sums.low, shoe_sums.high = min(shoe_sums.low, total), max(shoe_sums.high, total + 1)


@kernel
def record_round(
    shoe_sums: Record,
    accumulator: Record,
    count_index: int,
    won: float,
    variate: float,
    drift: float,
) -> None:
    """Add a played round's result to the sums for the true (or running) count before it.

    Args:
        shoe_sums: The `SHOE_ACCUMULATOR` record with the running totals of the shoe in play.
        accumulator: The `ACCUMULATOR` record with the sums over the whole simulation.
        count_index: The position in `COUNTS` of the count before the deal.
        won: The actual winnings, in bets.
        variate: The round's luck, a control variate that is subtracted from the winnings.
        drift: How much the round's cards changed the expected winnings of the shoe's later rounds.
    """
    add_reward(accumulator.sums, count_index, won)
    accumulator.outcomes[count_index, np.uint64(won <= 0) + np.uint64(won < 0)] += 1
    first = 3 * count_index
    shoe_sums.totals[first + ROUNDS] += 1
    shoe_sums.totals[first + ADJUSTED] += won - variate
    shoe_sums.totals[first + DRIFT] += drift
    shoe_sums.low, shoe_sums.high = min(shoe_sums.low, first), max(shoe_sums.high, first + 3)


@kernel
def record_unplayed(shoe_sums: Record, count_index: int, rounds: int, drift: float) -> None:
    """Record rounds that the player only watched, or missed while moving to a fresh shoe.

    Args:
        shoe_sums: The `SHOE_ACCUMULATOR` record with the running totals of the shoe in play.
        count_index: The position in `COUNTS` of the card count before those rounds.
        rounds: The number of rounds.
        drift: How much their cards changed the expected winnings of the shoe's later rounds. This
            control variate applies even though nothing was bet.
    """
    _add_to_total(shoe_sums, UNPLAYED, rounds)
    _add_to_total(shoe_sums, 3 * count_index + DRIFT, drift)


def new_accumulator() -> Array:
    """Return zeroed running sums for a simulation: its rounds, winnings and so on at each count.

    They are one flat array of floats, so that two simulations can be merged with `+`. View the
    array as `ACCUMULATOR` to reach its fields.
    """
    return np.zeros(ACCUMULATOR.itemsize // 8)


def upgrade_accumulator(saved: Array) -> Array:
    """Convert a simulation's running sums, as saved by an older release, to the current layout.

    The older layout is recognised by its length. It lacks the numbers of rounds not played and of
    wins, pushes and losses, which become 0. Any other array is returned unchanged.
    """
    if saved.shape != (_OLD_ACCUMULATOR.itemsize // 8,):
        return saved
    accumulator = new_accumulator()
    entries, old = accumulator.view(ACCUMULATOR)[0], saved.astype(float).view(_OLD_ACCUMULATOR)[0]
    entries["sums"], entries["shoes"] = old["sums"], old["shoes"]
    entries["totals"][:UNPLAYED] = old["totals"]
    entries["products"][:UNPLAYED, :UNPLAYED] = old["products"]
    return accumulator


_ROUNDING_ERROR = 1e-12  # The standard error to report where the baseline is exact.


class Mean(NamedTuple):
    """An estimated mean and its standard error."""

    value: float
    se: float


def total_weights(total: int, by_count: Array | float) -> Array:
    """Build the weight vector for a sum over card counts, such as the winnings of a betting plan.

    A simulation's results are one flat vector, with three totals for each true (or running) count.
    These weights are `by_count` on one of the three totals and 0 elsewhere, so their dot product
    with that vector is the weighted sum. `RunningSums.mean` estimates a ratio of two such sums.

    Args:
        total: `ROUNDS` (rounds played), `ADJUSTED` (winnings minus control variates) or `DRIFT` (a
            second control variate, for the effect of a round's cards on later rounds).
        by_count: The weight at each count, such as the bet, or one weight for all.
    """
    table = np.zeros(TOTAL_COUNT)
    table[total:UNPLAYED:3] = by_count
    return table


# The weights that count every round, played or not: the denominator of a mean per round dealt.
ROUNDS_DEALT = total_weights(ROUNDS, 1) + (np.arange(TOTAL_COUNT) == UNPLAYED)


class RunningSums:
    """A simulation's summed rounds and winnings, with methods for means and standard errors.

    The sums are kept separately for each true (or running) count before the deal. Rounds from one
    shoe are correlated, so each whole shoe is treated as one sample.

    Attributes:
        accumulator: The flat array of sums that the simulator produced.
        plain: Whether the winnings were recorded without control variates. Each round is then one
            sample. Release 0.1.0 saved such sums.
        sums: For each count, the number of rounds, their actual winnings, and the sum of their
            squares.
        rewards: The same three numbers over all counts.
        totals: For each count in turn, the rounds played, their winnings minus control variates,
            and their drift (a control variate for the cards' effect on later rounds). Last is
            `unplayed`.
        shoes: The number of samples: shoes, or rounds if `plain`.
        rounds: The number of rounds played.
        unplayed: The number of rounds spent watching without betting, or finding a fresh shoe.
    """

    def __init__(self, accumulator: Array, plain: bool = False) -> None:
        self.accumulator, self.plain = accumulator, plain
        entries = accumulator.view(ACCUMULATOR)[0]
        self.sums, self.totals = entries["sums"], entries["totals"]
        self.shoes, self.rewards = int(entries["shoes"]), Tally(*self.sums.sum(axis=0).tolist())
        self.rounds = int(self.rewards.rounds)
        self.unplayed = int(self.totals[UNPLAYED])
        self._lower, self._outcomes = entries["products"], entries["outcomes"]

    @classmethod
    def from_reward_sums(cls, sums: Array) -> Self:
        """Build `RunningSums` from raw winnings that were recorded without control variates.

        Each round is treated as an independent sample.

        Args:
            sums: A row for each card count in `COUNTS`: the number of rounds, the sum of their
                winnings, and the sum of their squared winnings.
        """
        accumulator = new_accumulator()
        entries, (rounds, won, squares) = accumulator.view(ACCUMULATOR)[0], sums.T
        entries["sums"], entries["shoes"] = sums, rounds.sum()
        entries["totals"] = total_weights(ROUNDS, rounds) + total_weights(ADJUSTED, won)
        first, products = 3 * np.arange(len(COUNTS)), entries["products"]
        products[first + ROUNDS, first + ROUNDS] = rounds
        products[first + ADJUSTED, first + ROUNDS] = won
        products[first + ADJUSTED, first + ADJUSTED] = squares
        return cls(accumulator, plain=True)

    def __add__(self, other: "RunningSums") -> "RunningSums":
        return RunningSums(self.accumulator + other.accumulator)

    @property
    def dealt(self) -> int:
        """The total number of rounds, including those that the player only watched or missed."""
        return self.rounds + self.unplayed

    @property
    def outcomes(self) -> Array | None:
        """The numbers of rounds won, pushed and lost at each true (or running) count.

        It is None if the simulation was saved by an older release that did not record them.
        """
        return self._outcomes if math.isclose(self._outcomes.sum(), self.rewards.rounds) else None

    @property
    def adjusted_sums(self) -> Array:
        """The number of rounds, their variance-reduced winnings, and the sum of squared winnings.

        There is a row for each true (or running) count. The winnings have their control variates
        subtracted, to estimate the mean precisely. The squares are of the actual winnings, since
        those determine the player's risk.
        """
        rounds, _, squares = self.sums.T
        return np.column_stack([rounds, self.totals[ADJUSTED::3], squares])

    def _ratio_variance(self, numerator: Array, denominator: Array) -> float:
        """Estimate the variance of a ratio, such as winnings per round, by the delta method.

        Both sides of the ratio are weighted sums of `self.totals`, which holds the simulation's
        rounds, winnings and control variates at each true (or running) count. Each shoe is one
        sample.

        Args:
            numerator: The weights on `self.totals` that give the ratio's upper sum.
            denominator: The weights that give its lower sum.

        Returns:
            The variance times the lower sum, which makes it a variance per round (or per unit of
            the denominator) that can be applied to a run of another length.
        """
        size = denominator @ self.totals
        residual = numerator - denominator * (numerator @ self.totals) / size
        squares = residual @ (2 * (self._lower @ residual) - self._lower.diagonal() * residual)
        samples = min(self.shoes, size)
        return max(float(squares), 0.0) / size * samples / max(samples - 1, 1)

    def mean(self, numerator: Array, denominator: Array, error_sample: "RunningSums") -> Mean:
        """Estimate a ratio such as winnings per round, with its standard error.

        Both sides of the ratio are weighted sums of `self.totals`, which holds the simulation's
        rounds, winnings and control variates at each card count.

        Args:
            numerator: The weights of the upper sum, from `total_weights`.
            denominator: The weights of the lower sum.
            error_sample: The sums from which to estimate the variance: these same sums, or these
                plus extra simulated shoes if the run was short.
        """
        size = denominator @ self.totals
        se = float(np.sqrt(error_sample._ratio_variance(numerator, denominator) / size))
        value = float(numerator @ self.totals / size)
        return Mean(value, se if self.plain else max(se, _ROUNDING_ERROR))

    def drift_adjusted(self, numerator: Array) -> Array:
        """Reduce the variance of estimated winnings by subtracting fitted multiples of the drift.

        The drift is a zero-mean control variate: how much the cards dealt changed the expected
        winnings of the shoe's later rounds. It is totalled for each card count, and each count's
        multiple is found by ridge regression over the shoes.

        Args:
            numerator: The weights on `self.totals` whose weighted sum is the winnings.

        Returns:
            Those weights with the drift's terms included, to pass to `mean`.
        """
        residual = numerator - ROUNDS_DEALT * (numerator @ self.totals / self.dealt)
        with_drift = (self._lower + np.tril(self._lower, -1).T)[DRIFT::3]
        squares = with_drift[:, DRIFT::3]
        # Ridge regression shrinks a rare count's coefficient, which a few shoes could set anywhere.
        ridge = np.eye(len(COUNTS)) * (1e-4 * squares.trace() + 1e-300)
        coefficients = np.linalg.solve(squares + ridge, with_drift @ residual)
        return numerator - total_weights(DRIFT, coefficients)
