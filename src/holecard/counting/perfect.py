"""`count perfect`: a player who plays, insures and bets by the exact EV of the cards left.

The player maximises each round's EV and ignores risk, so its SCORE (risk-adjusted win rate) is a
reference for counting systems and not an upper bound.

Solving the shoe before every round would take weeks. Instead, each batch of rounds is dealt with
fixed play: the strategy that is best for a full shoe. A stratified sample of the shoes that occur
is then solved, each weighted by the rounds of its stratum. The batches are independent, so the
variance between them includes the error of that sampling.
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
_FIT, _PILOT, _PRICED = range(3)  # The random streams of the three samples of shoes.


class Plan(NamedTuple):
    """How the work of measuring a perfect counter is divided into independent batches.

    A perfect counter plays and bets by the exact EV of the cards left. Solving every shoe would be
    too slow, so each batch sorts its shoes into strata by approximate edge, and solves a sample.

    Attributes:
        rounds: The number of rounds that all the batches together represent.
        batches: The number of batches.
        strata: How many shoes are sampled and solved exactly in each batch, one from each stratum.
    """

    rounds: int
    batches: int
    strata: int

    @classmethod
    def for_rounds(cls, rounds: int) -> Self:
        """Plan a simulation of `rounds` rounds: how many batches, and how many shoes each solves.

        Only a sample of the shoes that occur is solved exactly, because solving is slow.
        """
        solves = rounds // _ROUNDS_PER_SOLVE
        batches = max(solves // _MAX_STRATA, _MIN_BATCHES)
        return cls(rounds, batches, max(solves // batches, _MIN_STRATA))

    def rounds_in(self, batch: int) -> int:
        """Return how many of the simulation's rounds the batch with the index `batch` covers."""
        return (self.rounds + batch) // self.batches


class BatchSums(RunningSums):
    """Simulated totals by count for a perfect counter, who plays by the exact EV of the cards left.

    The base class, `RunningSums`, computes standard errors with each shoe as one independent
    observation. Here a whole batch of rounds is one observation, so the inherited `shoes` is the
    number of batches. There are few batches, so standard errors are widened by Student's t.
    """

    def __init__(self, accumulator: Array) -> None:
        super().__init__(accumulator)
        self.rounds = round(self.rewards.rounds)

    def mean(self, numerator: Array, denominator: Array, error_sample: RunningSums) -> Mean:
        """Estimate a ratio of two sums, such as winnings over rounds, from a few batches of rounds.

        The standard error is widened by Student's t, so that ±1.96 errors is still a 95% interval.

        Args:
            numerator: A weight for each entry of `self.totals`, the run's totals by count. The
                weighted sum is the top of the ratio, such as the total winnings.
            denominator: Such weights for the bottom of the ratio, such as the number of rounds.
            error_sample: The batches from which to estimate the variance.
        """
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
    """Measure the results of a player who plays and bets by the exact EV of the cards left.

    Only a stratified sample of shoes is solved. Separate samples are used to fit the model that
    forms the strata, to choose the bets, and to measure what those bets win.

    Args:
        rules: The game.
        rounds: The number of rounds that the sample is to represent.
        seed: The random seed.
        workers: How many threads to use.
        progress: Called with the rounds done and their total.
        earlier: An interrupted measurement with the same settings, to be continued.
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
        """Scale this batch's sample of exactly solved shoes up to the expected totals of `rounds`.

        Each shoe stands for a share of the rounds. The result is an accumulator: the array of
        rounds, winnings and squared winnings by count that an ordinary simulation returns. The
        whole batch is entered as one observation, so that standard errors come from the variance
        between batches.
        """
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
    """A cheap approximation of the perfect player's edge, given the cards left in a shoe.

    It only sorts shoes into strata for sampling, so a poor model costs precision but causes no
    bias. It is quadratic in the cards' shares, because perfect play gains at both extremes.
    """

    rules: Rules
    form: Array  # [feature, feature]

    @classmethod
    def linear(cls, rules: Rules) -> Self:
        """Return a rough model that predicts the player's edge from the cards left in a shoe.

        It is the full shoe's edge, plus a linear term for the change in each card's share. It needs
        no training data, so it serves until some shoes have been solved exactly.
        """
        solution, form = solution_of(rules), np.zeros((11, 11))
        form[0, 0] = solution.best_ev / _CONSTANT**2
        form[0, 1:] = value_baseline(solution.optimal, rules).slope[1:] / _CONSTANT
        return cls(rules, form)

    def fitted(self, shoes: Array, edges: Array) -> Self:
        """Return a quadratic model of the edge, fitted to solved shoes by weighted least squares.

        Args:
            shoes: The number of each card left, indexed [shoe, card - 1].
            edges: The perfect player's edge in each of those shoes.
        """
        features = self._features(shoes)
        products = (features[:, :, None] * features[:, None]).reshape(len(shoes), -1)
        scale = (features**2).sum(axis=1)  # The error grows with the distance from a full shoe.
        form, *_ = np.linalg.lstsq(products / scale[:, None], edges / scale, rcond=1e-6)
        return self._replace(form=form.reshape(self.form.shape))

    def edges(self, shoes: Array) -> Array:
        """Return this model's prediction of the player's edge for each of some partly dealt shoes.

        `shoes` has a row for each shoe, with the number of each card left, from ace to ten.
        """
        features = self._features(shoes)
        return np.einsum("ij,ij->i", features @ self.form, features)

    def _features(self, shoes: Array) -> Array:
        """Return the inputs of the edge model, given the cards left as `shoes[shoe, card - 1]`.

        Each shoe's row has a constant, and then each card's share of that shoe less its share of a
        full shoe.
        """
        shares, full = shoes / shoes.sum(axis=1, keepdims=True), self.rules.shoe
        return np.insert(shares - full / full.sum(), 0, _CONSTANT, axis=1)


def stratified_sample(edges: Array, strata: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw a stratified sample of shoes: sort them into bands by edge, and draw one from each band.

    Solving a shoe exactly is slow, so each sampled shoe is solved on behalf of its whole band.

    Bands are narrow where precision matters. Half of them are allotted in proportion to a typical
    counter's bet. The other half go where the edges lie far apart, by Dalenius and Hodges's rule of
    the square root of the density.

    Args:
        edges: The player's approximate edge in each shoe.
        strata: The number of bands to aim for.
        rng: The source of the random draws.

    Returns:
        The position in `edges` of each chosen shoe, and the share of all the shoes in its band.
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
    """Return a random sample of the partly dealt shoes that a player meets at the start of a round.

    Args:
        rules: The game.
        rounds: How many rounds to simulate, with the strategy that is best for a full shoe.
        size: How many of those rounds to sample, with replacement.
        rng: The source of the shuffles and of the sample.

    Returns:
        The number of each card left before each sampled round, indexed [sample, card - 1].
    """
    rounds_between = np.diff(np.sort(rng.integers(rounds, size=size)), prepend=0)
    shoes = np.zeros((size, 10), np.int16)
    tables = new_tables(rules, int(rng.integers(2**32)))
    _record_shoes(tables, solution_of(rules).best_actions, rounds_between, shoes)
    return shoes


# The value of one shoe.


class ShoeValue(NamedTuple):
    """The expected results of one round with a bet of 1, played perfectly from the cards left.

    The EV is normally computed exactly, and then `edge` equals `ev`. But the solver ignores rounds
    in which the cards run out. If so few are left that this could happen, the two come from
    separate simulations, so that a lucky estimate cannot raise both the bet and its measured
    winnings.

    Attributes:
        edge: The round's EV, as used to choose the bet.
        ev: The round's EV, as used to compute what that bet wins.
        mean_square: The mean of the squared result.
        pace: A correction to how often this shoe occurs. Shoes are sampled under a fixed strategy,
            but play that uses fewer cards fits in more rounds. So this is the cards a round with
            the fixed strategy, divided by the cards a round with perfect play.
        won: The probability of ending the round ahead.
        lost: The probability of ending the round behind.
    """

    edge: float
    ev: float
    mean_square: float
    pace: float
    won: float
    lost: float


def shoe_value(rules: Rules, shoe: tuple[int, ...], rng: np.random.Generator) -> ShoeValue:
    """Return the EV and other statistics of a round that is played perfectly from `shoe`.

    `shoe` is the number of each card left, from ace to ten. The EV includes insurance, and is exact
    unless the shoe is so small that a round could exhaust it. The other statistics, such as the
    mean square and the chance of winning, are simulated.
    """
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
    """Return the EV that perfect insurance adds to a round that is dealt from `shoe`.

    The player insures whenever over a third of the unseen cards are tens. `shoe` is the number of
    each card left, from ace to ten.
    """
    cards, aces, tens = sum(shoe), shoe[ACE - 1], shoe[TEN - 1]
    rest = cards - 1 - tens  # The cards that are neither tens nor the dealer's ace.
    hands = np.array([rest * (rest - 1), 2 * rest * tens, tens * (tens - 1)])  # By tens held.
    probabilities = aces / cards * hands / ((cards - 1) * (cards - 2))
    blackjack = (tens - np.arange(3)) / (cards - 3)
    return float(probabilities @ np.maximum(1.5 * blackjack - 0.5, 0))


def replay_shoe(solution: Solution, rounds: int, rng: np.random.Generator) -> ShoeValue:
    """Estimate a round's EV and other statistics by dealing it many times from the same cards.

    Args:
        solution: The best play for one partly dealt shoe. Every round starts from a new shuffle of
            that shoe.
        rounds: How many rounds to simulate.
        rng: The source of the shuffles.
    """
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
    """Put a round's cards back in the shoe, so that the same deal can be played again.

    If the round exhausted the shoe, the discards were shuffled back in and the deal is lost. The
    shoe is then restored from `order`, and the next deal will differ.

    Args:
        shoe: The shoe to rewind.
        order: All the cards as they were first laid out: the discards, and then the cards left.
        discards: How many cards had been dealt before the round.
    """
    if shoe.ran_dry:
        for position in range(len(order)):
            shoe.cards[position] = order[position]
        shoe.fixed, shoe.ran_dry = discards, False
    shoe.top = shoe.start = discards


@kernel
def _replay(
    tables: Array, order: Array, left: Array, policies: tuple[Array, Array], rounds: int
) -> tuple[float, float, float, float, float]:
    """Simulate perfectly played rounds that all start from the same partly dealt shoe.

    Each deal is played again with the strategy that is best for a full shoe, to compare how many
    cards the two use. That corrects how often this shoe occurs, as shorter rounds mean more rounds.

    Args:
        tables: An array of one table, whose shoe is laid out as `order`.
        order: All the cards: first the discards, and then the cards left.
        left: The number of each card left, from ace to ten.
        policies: Two tables of actions: the best for this shoe, and the best for a full shoe.
        rounds: How many rounds to simulate.

    Returns:
        The mean result, its mean square, the cards used by the full shoe's strategy over those used
        by perfect play, and the shares of the rounds that were won and that were lost.
    """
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
