"""Many rounds on all cores."""

import math
import time
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import Interrupted
from holecard._util.threads import Progress, in_order, portions, quietly
from holecard.game.count import NO_COUNT, System, new_watches
from holecard.game.rules import Rules
from holecard.game.table import new_tables
from holecard.simulation.books import ACCOUNT, BOOKS, DRIFT, FAIR, ROUNDS, new_books
from holecard.simulation.estimate import Estimate, estimate_of
from holecard.simulation.habits import NO_HABITS, Habits
from holecard.simulation.ledger import Ledger, weights
from holecard.simulation.result import Simulation
from holecard.simulation.rounds import play_rounds, play_sittings
from holecard.strategy.counter import NO_INDICES, Indices, counter_of
from holecard.strategy.table import Strategy

JOB = 2**19  # Rounds in one job. Each job deals from fresh shoes with its own seed.
PILOT = 2**31  # Jobs that only tell how results scatter, or what to bet, are numbered from here.
_FEW_SHOES = 2000  # Fewer cannot tell their own standard error well.

Dealer = Callable[[int, int], Array]  # (job number, rounds) -> books


def dealer_for(
    strategy: Strategy,
    rules: Rules,
    seed: int,
    *,
    system: System = NO_COUNT,
    indices: Indices = NO_INDICES,
    habits: Habits = NO_HABITS,
    others: tuple[int, Strategy] | None = None,
    estimate: Estimate | None = None,
    fair: bool = True,
) -> Dealer:
    """`others` is how many more seats play, and how. Unless `fair`, the luck stays in."""
    seats, their_strategy = others or (0, strategy)
    habits.check(rules, system, seats)
    player = counter_of(strategy.covering(rules), indices, rules)
    theirs = their_strategy.covering(rules).probabilities
    worth = estimate or estimate_of(strategy, rules)

    def play(job: int, rounds: int) -> Array:
        books, tables = new_books(), new_tables(rules, seed, job, seats=habits.spots + seats)
        watches = new_watches(system, rules, 2 if habits.side_count else 1)
        watches[-1:] = new_watches(system, rules, side_count=bool(habits.side_count))
        game = tables, watches, np.zeros(1, ACCOUNT), books.view(BOOKS)
        play_rounds(game, player, habits.routine, theirs, worth, rounds, fair)
        return books

    return play


class Dealt(NamedTuple):
    """What a run's first jobs add up to."""

    books: Array
    rounds: int = 0
    seconds: float = 0.0


def deal_out(
    dealer: Dealer,
    rounds: int,
    workers: int | None = None,
    progress: Progress = quietly,
    earlier: Dealt | None = None,
) -> Dealt:
    """Add up the jobs in order. Ctrl-C keeps those that had finished.

    Given that as `earlier`, it carries on to the books of an unbroken run.
    """
    nothing = dealer(0, 0)  # Compiles.
    dealt = earlier or Dealt(nothing)
    jobs = islice(enumerate(portions(rounds, JOB)), dealt.rounds // JOB, None)
    start = time.perf_counter() - dealt.seconds
    try:
        for more in in_order(lambda job: dealer(*job), jobs, workers):
            done = min(dealt.rounds + JOB, rounds)
            # One assignment, so that Ctrl-C cannot part the books from their rounds.
            dealt = Dealt(dealt.books + more, done, time.perf_counter() - start)
            progress(done, rounds)
    except KeyboardInterrupt:
        if not dealt.rounds:
            raise
    return dealt


def simulation_of(books: Array, pilot: Array, seconds: float) -> Simulation:
    """The `pilot`'s books only help to tell the error."""
    ledger, without_drift = Ledger(books), weights(FAIR, 1) - weights(DRIFT, 1)
    ev, se = ledger.mean(without_drift, weights(ROUNDS, 1), Ledger(books + pilot))
    sd = ledger.real.sd if ledger.rounds > 1 else math.nan
    return Simulation(ev, se, sd, ledger.rounds, seconds)


def simulate_strategy(
    strategy: Strategy,
    rules: Rules,
    rounds: int,
    seed: int,
    workers: int | None = None,
    progress: Progress = quietly,
) -> Simulation:
    dealer = dealer_for(strategy, rules, seed)
    dealt = deal_out(dealer, rounds, workers, progress)
    few = Ledger(dealt.books).shoes < _FEW_SHOES
    simulation = simulation_of(dealt.books, dealer(PILOT, few * JOB // 8), dealt.seconds)
    if simulation.rounds < rounds:
        raise Interrupted(simulation)
    return simulation


def sittings(strategy: Strategy, rules: Rules, seed: int, count: int, rounds: int) -> Array:
    """The real winnings of `count` sittings, each from a fresh shoe."""
    winnings, policy = np.zeros(count), strategy.covering(rules).probabilities
    play_sittings(new_tables(rules, seed, count=count), policy, rounds, winnings)
    return winnings
