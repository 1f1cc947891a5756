"""`count perfect`: a player who plays, insures and bets by the exact EV of the cards left.

It maximises each round's EV and ignores risk, so its SCORE is a reference and not an upper bound.

Solving every shoe would take weeks. Instead, each batch of rounds is dealt with fixed play, and a
stratified sample of its shoes is solved, each weighted by the rounds of its stratum. The batches
are independent, so the variance between them includes the error of that sampling.
"""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from holecard._util.compiled import Array, Record, called_kernel, kernel
from holecard._util.errors import InputError
from holecard._util.parallel import Progress, map_in_order
from holecard.counting.linear import EDGE_STEP
from holecard.counting.player import Measurement
from holecard.counting.pricing import sums_by_count
from holecard.exact.solution import Solution, solution_of
from holecard.game.count import COUNTS
from holecard.game.hands import ACE, TEN
from holecard.game.house import insurance_payoff
from holecard.game.rules import Rules, check_shoe_size
from holecard.game.shoe import open_round
from holecard.game.table import act, begin, deal, new_tables
from holecard.simulation.accumulators import (
    ACCUMULATOR,
    ADJUSTED,
    ROUNDS,
    Mean,
    RunningSums,
    new_accumulator,
    total_weights,
)
from holecard.simulation.control_variates import value_baseline
from holecard.simulation.result import Z95

_ROUNDS_PER_SOLVE = 69_000
_MIN_BATCHES, _PILOT_BATCHES = 10, 4
_MIN_STRATA, _STRATA_TO_FIT, _MAX_STRATA = 6, 24, 48
_MIN_DEALT = 2**15  # Rounds in a batch, so that starting from a full shoe causes no bias.
_MAX_SHOES = 2**17  # Shoes in a batch from which the strata are formed.
_REPLAYS = 2**13  # Rounds played from a solved shoe, for the values that the solver lacks.
_REPLAYS_IF_SMALL = 2**16
_TAIL_WIDTH = 8  # The width in counts that is assumed for a row that pools a tail.
_TOP_BET, _TOP_EDGE = 12, 0.02  # A typical ramp, which shows where precision matters.
_CONSTANT = 0.05  # The constant feature, which is about as large as the others.
_FIT, _PILOT, _PRICED = range(3)  # Random streams.


class Plan(NamedTuple):
    """How a run is divided into batches, and how many shoes are solved in each."""

    rounds: int
    batches: int
    strata: int

    @classmethod
    def for_rounds(cls, rounds: int) -> Self:
        """Return the plan of a run of this length."""
        solves = rounds // _ROUNDS_PER_SOLVE
        batches = max(solves // _MAX_STRATA, _MIN_BATCHES)
        return cls(rounds, batches, max(solves // batches, _MIN_STRATA))

    def rounds_in(self, batch: int) -> int:
        """Return the number of rounds that a batch represents."""
        return (self.rounds + batch) // self.batches


class BatchSums(RunningSums):
    """Sums with a whole batch as each sample. There are few, so their errors use Student's t."""

    def __init__(self, accumulator: Array) -> None:
        super().__init__(accumulator)
        self.rounds = round(self.rewards.rounds)

    def mean(self, numerator: Array, denominator: Array, error_sample: RunningSums) -> Mean:
        """Return the ratio of two weighted sums, with an error that makes ±1.96 errors cover."""
        from scipy.special import stdtrit

        value, se = super().mean(numerator, denominator, error_sample)
        se *= float(stdtrit(error_sample.shoes - 1, 0.975)) / Z95
        counts = int(np.count_nonzero(denominator))
        if counts >= len(COUNTS):
            return Mean(value, se)
        # If a row has too few shoes to show their variance, take them as uniform over its width.
        squares = denominator @ (2 * self._lower - np.diag(self._lower.diagonal())) @ denominator
        effective_size = (denominator @ self.totals) ** 2 / squares
        width = EDGE_STEP * min(counts, _TAIL_WIDTH) * (effective_size < _MIN_BATCHES)
        return Mean(value, max(se, width / math.sqrt(12 * effective_size)))


def measure_perfect(
    rules: Rules,
    rounds: int,
    seed: int,
    workers: int | None,
    progress: Progress,
    earlier: Measurement | None = None,
) -> Measurement:
    """Measure the perfect player, or finish doing so after an `earlier` interruption.

    Three separate sets of shoes fit the strata, choose the bets and price them.
    """
    start = time.perf_counter() - (earlier.seconds if earlier else 0)
    plan, model = Plan.for_rounds(rounds), EdgeModel.linear(rules)
    fit_batches = _PILOT_BATCHES * (plan.strata >= _STRATA_TO_FIT)
    before_pricing = fit_batches + _PILOT_BATCHES

    def solve_batch(job: tuple[int, int]) -> _Batch:
        return _solve_batch(model, plan, np.random.default_rng([seed, *job]))

    def solve_batches(stream: int, batches: range, done: int) -> Iterator[_Batch]:
        jobs = ((stream, batch) for batch in batches)
        for batch, solved in zip(batches, map_in_order(solve_batch, jobs, workers), strict=True):
            yield solved
            progress(rounds * (done + batch + 1) // (before_pricing + plan.batches), rounds)

    if fit_batches:
        shoes, _, values = zip(*solve_batches(_FIT, range(fit_batches), 0), strict=True)
        edges, *_ = np.hstack(values)
        model = model.fitted(np.vstack(shoes), edges)
    if earlier:
        pilot, sample = earlier.pilot.accumulator, earlier.sample.accumulator
    else:
        pilots = solve_batches(_PILOT, range(_PILOT_BATCHES), fit_batches)
        pilot = np.sum([batch.accumulator(plan.rounds_in(0)) for batch in pilots], axis=0)
        sample = new_accumulator()
    first = RunningSums(sample).shoes
    try:
        priced = solve_batches(_PRICED, range(first, plan.batches), before_pricing)
        for number, batch in enumerate(priced, first):
            sample = sample + batch.accumulator(plan.rounds_in(number))
    except KeyboardInterrupt:
        if not sample.any():
            raise
    sums, seconds = BatchSums(sample), time.perf_counter() - start
    return Measurement(sums, BatchSums(pilot), seconds, sums.shoes < plan.batches)


class _Batch(NamedTuple):
    shoes: Array  # [stratum, card - 1]
    shares: Array  # [stratum]: its share of the rounds under fixed play.
    values: Array  # [field of a `ShoeValue`, stratum]

    def accumulator(self, rounds: int) -> Array:
        """Return the expected sums of this many rounds, entered as a single sample."""
        edge, ev, mean_square, pace, won, lost = self.values
        shares = self.shares * pace  # Play that takes fewer cards meets such a shoe more often.
        represented = rounds * shares / shares.sum()
        counts = np.floor(edge / EDGE_STEP)
        accumulator = new_accumulator()
        record = accumulator.view(ACCUMULATOR)[0]
        record["sums"] = sums_by_count(counts, represented, *represented * [ev, mean_square])
        record["outcomes"] = sums_by_count(counts, *represented * [won, 1 - won - lost, lost])
        played, winnings, _ = record["sums"].T
        totals = total_weights(ROUNDS, played) + total_weights(ADJUSTED, winnings)
        record["totals"], record["products"] = totals, np.tril(np.outer(totals, totals))
        record["shoes"] = 1
        return accumulator


def _solve_batch(model: "EdgeModel", plan: Plan, rng: np.random.Generator) -> _Batch:
    dealt = max(plan.rounds_in(0), _MIN_DEALT)
    shoes = sample_shoes(model.rules, dealt, min(dealt, _MAX_SHOES), rng)
    chosen, shares = stratified_sample(model.edges(shoes), plan.strata, rng)
    values = [shoe_value(model.rules, tuple(shoe), rng) for shoe in shoes[chosen].tolist()]
    return _Batch(shoes[chosen], shares, np.transpose(values))


# Choosing which shoes to solve.


class EdgeModel(NamedTuple):
    """An approximate edge for any shoe. A poor one makes the strata less precise, but not biased.

    It is quadratic in the cards' shares, because better play gains at both extremes.
    """

    rules: Rules
    form: Array  # [feature, feature]

    @classmethod
    def linear(cls, rules: Rules) -> Self:
        """Return the model that has only the effects of removal."""
        solution, form = solution_of(rules), np.zeros((11, 11))
        form[0, 0] = solution.best_ev / _CONSTANT**2
        form[0, 1:] = value_baseline(solution.optimal, rules).slope[1:] / _CONSTANT
        return cls(rules, form)

    def fitted(self, shoes: Array, edges: Array) -> Self:
        """Return the weighted least-squares fit to these shoes' exact edges."""
        features = self._features(shoes)
        products = (features[:, :, None] * features[:, None]).reshape(len(shoes), -1)
        scale = (features**2).sum(axis=1)  # The error grows with the distance from a full shoe.
        form, *_ = np.linalg.lstsq(products / scale[:, None], edges / scale, rcond=1e-6)
        return self._replace(form=form.reshape(self.form.shape))

    def edges(self, shoes: Array) -> Array:
        """Return the approximate edge of each of `shoes[shoe, card - 1]`."""
        features = self._features(shoes)
        return np.einsum("ij,ij->i", features @ self.form, features)

    def _features(self, shoes: Array) -> Array:
        """Return a constant, and then each card's share less its share of a full shoe."""
        shares, full = shoes / shoes.sum(axis=1, keepdims=True), self.rules.shoe
        return np.insert(shares - full / full.sum(), 0, _CONSTANT, axis=1)


def stratified_sample(edges: Array, strata: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw one shoe from each band of approximate edge. Return their indices and the bands' shares.

    Half of the bands go where the money is bet. The other half go where the edges lie far apart, by
    Dalenius and Hodges's rule of the square root of the density.
    """
    order = np.argsort(edges, kind="stable")
    edges = edges[order]
    bets = np.clip(_TOP_BET * edges / _TOP_EDGE, 1, _TOP_BET)
    gaps = np.sqrt(bets * np.diff(edges, prepend=edges[0])) + 1e-12
    need = np.cumsum(bets / bets.sum() + gaps / gaps.sum())
    starts = np.unique(np.searchsorted(need, need[-1] * np.arange(strata) / strata))
    sizes = np.diff(starts, append=len(edges))
    return order[starts + rng.integers(sizes)], sizes / len(edges)


@called_kernel
def _play_out(table: Record, actions: Array) -> None:
    begin(table)
    while not table.over:
        act(table, actions[table.situation, table.upcard - 1])


@kernel
def _record_shoes(tables: Array, actions: Array, rounds_between: Array, shoes: Array) -> None:
    table = tables[0]
    for nth in range(len(rounds_between)):
        for _ in range(rounds_between[nth]):
            deal(table)
            _play_out(table, actions)
        open_round(table.shoe)
        for position in range(table.shoe.top, table.shoe.size):
            shoes[nth, table.shoe.cards[position] - 1] += 1


def sample_shoes(rules: Rules, rounds: int, size: int, rng: np.random.Generator) -> Array:
    """Play `rounds` with fixed play, and return the cards left before `size` random ones."""
    rounds_between = np.diff(np.sort(rng.integers(rounds, size=size)), prepend=0)
    shoes = np.zeros((size, 10), np.int16)
    tables = new_tables(rules, int(rng.integers(2**32)))
    _record_shoes(tables, solution_of(rules).best_actions, rounds_between, shoes)
    return shoes


# The value of one shoe.


class ShoeValue(NamedTuple):
    """The result of one perfectly played round from a given shoe, with a bet of 1."""

    edge: float  # The estimate that decides the bet.
    ev: float  # The same, unless the shoe is too small to solve.
    mean_square: float
    pace: float  # The rounds that perfect play gets from some cards, relative to fixed play.
    won: float  # The probability of ending the round ahead.
    lost: float


def shoe_value(rules: Rules, shoe: tuple[int, ...], rng: np.random.Generator) -> ShoeValue:
    """Solve a shoe for its EV, and simulate its play for the other values."""
    solution = Solution(rules, shoe)
    try:
        check_shoe_size(rules, shoe)
    except InputError:
        # The solver leaves out rounds that exhaust the shoe, so the EV is simulated instead. The
        # bet needs its own estimate, or it would know the noise of the rounds that price it.
        edge = replay_shoe(solution, _REPLAYS_IF_SMALL, rng).ev
        return replay_shoe(solution, _REPLAYS_IF_SMALL, rng)._replace(edge=edge)
    edge = solution.best_ev + insurance_value(shoe)
    return replay_shoe(solution, _REPLAYS, rng)._replace(edge=edge, ev=edge)


def insurance_value(shoe: tuple[int, ...]) -> float:
    """Return a round's gain from insuring whenever over a third of the unseen cards are tens."""
    cards, aces, tens = sum(shoe), shoe[ACE - 1], shoe[TEN - 1]
    rest = cards - 1 - tens  # The cards that are neither tens nor the dealer's ace.
    hands = np.array([rest * (rest - 1), 2 * rest * tens, tens * (tens - 1)])  # By tens held.
    probabilities = aces / cards * hands / ((cards - 1) * (cards - 2))
    blackjack = (tens - np.arange(3)) / (cards - 3)
    return float(probabilities @ np.maximum(1.5 * blackjack - 0.5, 0))


def replay_shoe(solution: Solution, rounds: int, rng: np.random.Generator) -> ShoeValue:
    """Simulate rounds that all start from the solution's shoe."""
    rules, left = solution.rules, np.array(solution.shoe)
    discards = rules.shoe - left
    order = np.repeat(np.tile(np.arange(1, 11), 2), [*discards, *left])
    tables = new_tables(rules, int(rng.integers(2**32)))
    shoe = tables["shoe"]
    shoe["cards"][0, : len(order)] = order
    shoe["top"] = discards.sum()
    shoe["cut"] = discards.sum() + 1
    policies = solution.best_actions, solution_of(rules).best_actions
    ev, *rest = _replay(tables, order, left, policies, rounds)
    return ShoeValue(ev, ev, *rest)


@kernel
def _undo_round(shoe: Record, order: Array, discards: int) -> None:
    """Rewind the shoe. The same cards come again, unless the discards were shuffled back in."""
    if shoe.ran_dry:
        for position in range(len(order)):
            shoe.cards[position] = order[position]
        shoe.fixed, shoe.ran_dry = discards, False
    shoe.top = shoe.start = discards


@kernel
def _replay(
    tables: Array, order: Array, left: Array, policies: tuple[Array, Array], rounds: int
) -> tuple[float, float, float, float, float]:
    """Play each deal perfectly and with fixed play. Return a `ShoeValue`'s fields from `ev` on."""
    table, shoe, cards = tables[0], tables[0].shoe, left.sum()
    best, fixed = policies
    discards = len(order) - cards
    total = squares = 0.0
    used = used_by_fixed = won = lost = 0
    for _ in range(rounds):
        shoe.fixed = discards
        deal(table)
        own = table.spots[0].cards
        tens = left[TEN - 1] - (own[0] == TEN) - (own[1] == TEN)
        insured = table.upcard == ACE and 3 * tens > cards - 3 > 0
        side_bet = insured * insurance_payoff(table.dealer.hand)
        _play_out(table, best)
        result = table.reward + side_bet
        total += result
        squares += result**2
        won += result > 0
        lost += result < 0
        used += shoe.top - shoe.start
        _undo_round(shoe, order, discards)

        deal(table)
        _play_out(table, fixed)
        used_by_fixed += shoe.top - shoe.start
        _undo_round(shoe, order, discards)
    return total / rounds, squares / rounds, used_by_fixed / used, won / rounds, lost / rounds
