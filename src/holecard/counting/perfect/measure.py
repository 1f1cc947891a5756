"""The ceiling: a player who plays, insures and bets by the exact values of the cards left.

Solving every shoe would take weeks. So a batch of rounds is dealt with fixed play, and a stratified
sample of the shoes met is solved, each standing for the rounds of its stratum. Batches are
independent, so each is entered in the books as one sample, and their scatter holds every error.
"""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.parallel import Progress, map_in_order
from holecard.counting.learned.linear import EDGE_STEP
from holecard.counting.measure import Measured
from holecard.counting.perfect.shoes import Worth, shoes_met, worth_of
from holecard.counting.perfect.strata import Guess, stratified
from holecard.game.count import COUNTS, ZERO
from holecard.game.rules import Rules
from holecard.simulation.accumulators import (
    ACCUMULATOR,
    ADJUSTED,
    ROUNDS,
    Mean,
    RunningSums,
    new_accumulator,
    total_weights,
)
from holecard.simulation.result import Z95

_ROUNDS_PER_SOLVE = 69_000
_FEWEST_BATCHES, _PILOT_BATCHES = 10, 4
_FEWEST_STRATA, _STRATA_TO_FIT, _MOST_STRATA = 6, 24, 48
_FEWEST_DEALT = 2**15  # In a batch, so that its start from a fresh shoe does not tell.
_MOST_MET = 2**17
_END_WIDTH = 8  # In counts, taken for a row that pools all those beyond it.
_FIT, _PILOT, _PRICED = range(3)


class Plan(NamedTuple):
    rounds: int
    batches: int
    strata: int  # Shoes solved in each batch.

    @classmethod
    def of(cls, rounds: int) -> Self:
        solves = rounds // _ROUNDS_PER_SOLVE
        batches = max(solves // _MOST_STRATA, _FEWEST_BATCHES)
        return cls(rounds, batches, max(solves // batches, _FEWEST_STRATA))

    def rounds_in(self, batch: int) -> int:
        return (self.rounds + batch) // self.batches


class Batches(RunningSums):
    """Books of few samples, whose errors are widened so that the usual intervals still cover."""

    def __init__(self, books: Array) -> None:
        super().__init__(books)
        self.rounds = round(self.real.rounds)

    def mean(self, above: Array, below: Array, spread: RunningSums) -> Mean:
        from scipy.special import stdtrit

        value, se = super().mean(above, below, spread)
        se *= float(stdtrit(spread.shoes - 1, 0.975)) / Z95
        counts = int(np.count_nonzero(below))
        if counts >= len(COUNTS):
            return Mean(value, se)
        # A row may hold too few shoes to show their scatter, which its width then tells.
        squares = below @ (2 * self._lower @ below - self._lower.diagonal() * below)
        samples = (below @ self.totals) ** 2 / squares
        width = EDGE_STEP * min(counts, _END_WIDTH) * (samples < _FEWEST_BATCHES)
        return Mean(value, max(se, width / math.sqrt(12 * samples)))


class Sample(NamedTuple):
    shoes: Array
    shares: Array
    worth: Array  # [field of a `Worth`, shoe]


def _sample(guess: Guess, plan: Plan, rng: np.random.Generator) -> Sample:
    dealt = max(plan.rounds_in(0), _FEWEST_DEALT)
    met = shoes_met(guess.rules, dealt, min(dealt, _MOST_MET), rng)
    chosen, shares = stratified(guess.edges(met), plan.strata, rng)
    worth: list[Worth] = [worth_of(guess.rules, tuple(shoe), rng) for shoe in met[chosen].tolist()]
    return Sample(met[chosen], shares, np.transpose(worth))


def _books(sample: Sample, rounds: int) -> Array:
    edge, ev, mean_square, pace, won, lost = sample.worth
    shares = sample.shares * pace  # Who takes fewer cards from a shoe meets it more often.
    stands_for = rounds * shares / shares.sum()
    places = np.clip(np.floor(edge / EDGE_STEP).astype(int) + ZERO, 0, len(COUNTS) - 1)

    def by_count(*fields: Array | float) -> Array:
        sums = [np.bincount(places, stands_for * each, len(COUNTS)) for each in fields]
        return np.column_stack(sums)

    books = new_accumulator()
    entries = books.view(ACCUMULATOR)[0]
    entries["sums"] = by_count(1, ev, mean_square)
    entries["outcomes"] = by_count(won, 1 - won - lost, lost)
    met, winnings, _ = entries["sums"].T
    totals = total_weights(ROUNDS, met) + total_weights(ADJUSTED, winnings)
    entries["totals"], entries["products"] = totals, np.tril(np.outer(totals, totals))
    entries["shoes"] = 1
    return books


def check_perfect(counted: tuple[object, ...], others: int | None) -> None:
    if any(option is not None for option in counted):
        raise InputError(
            "The perfect player knows every card that is left. Leave out the system, indices, "
            "rounding and deck estimate."
        )
    if others:
        raise InputError(
            "The perfect player plays alone, as the exact values are for one seat. "
            "Leave out other players."
        )


def measure_perfect(
    rules: Rules,
    rounds: int,
    seed: int,
    workers: int | None,
    progress: Progress,
    earlier: Measured | None = None,
) -> Measured:
    """The guess is fitted, the bets are chosen and the player is priced on three sets of shoes."""
    start = time.perf_counter() - (earlier.seconds if earlier else 0)
    plan, guess = Plan.of(rounds), Guess.linear(rules)
    to_fit = _PILOT_BATCHES * (plan.strata >= _STRATA_TO_FIT)
    before_pricing = to_fit + _PILOT_BATCHES

    def sample(job: tuple[int, int]) -> Sample:
        return _sample(guess, plan, np.random.default_rng([seed, *job]))

    def stage(purpose: int, batches: range, done: int) -> Iterator[Sample]:
        jobs = ((purpose, batch) for batch in batches)
        for batch, solved in zip(batches, map_in_order(sample, jobs, workers), strict=True):
            yield solved
            progress(rounds * (done + batch + 1) // (before_pricing + plan.batches), rounds)

    if to_fit:
        shoes, _, worth = zip(*stage(_FIT, range(to_fit), 0), strict=True)
        edges, *_ = np.hstack(worth)
        guess = guess.fitted(np.vstack(shoes), edges)
    if earlier:
        pilot, books = earlier.pilot.books, earlier.ledger.books
    else:
        pilots = stage(_PILOT, range(_PILOT_BATCHES), to_fit)
        pilot = np.sum([_books(solved, plan.rounds_in(0)) for solved in pilots], axis=0)
        books = new_accumulator()
    first = RunningSums(books).shoes
    try:
        priced = stage(_PRICED, range(first, plan.batches), before_pricing)
        for batch, solved in enumerate(priced, first):
            books = books + _books(solved, plan.rounds_in(batch))
    except KeyboardInterrupt:
        if not books.any():
            raise
    ledger, seconds = Batches(books), time.perf_counter() - start
    return Measured(ledger, Batches(pilot), seconds, ledger.shoes < plan.batches)
