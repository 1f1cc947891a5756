"""Many rounds on all cores."""

import time
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from holecard.game.count import COUNTS, NO_COUNT, System, new_watches
from holecard.game.rules import Rules
from holecard.game.table import new_tables
from holecard.simulation.automaton import automaton_of
from holecard.simulation.fast import LANES, play_fast
from holecard.simulation.plain import play_rounds
from holecard.simulation.positions import positions_of
from holecard.simulation.result import Simulation, largest_payout
from holecard.simulation.tally import Tally
from holecard.strategy.counter import NO_INDICES, Indices, counter_of
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array
from holecard.support.errors import Interrupted
from holecard.support.threads import Progress, in_order, portions, quietly

JOB = 2**21  # Rounds in one job. Each job deals from fresh shoes with its own seed.
FAST_FROM = 10**6  # Fewer rounds do not repay building the automaton.
SITTING = 1000  # A table that dealt fewer rounds would show mostly the tops of shoes.

Dealer = Callable[[int, int], Array]  # (job number, rounds) -> sums by count


def dealer_for(
    strategy: Strategy,
    rules: Rules,
    seed: int,
    *,
    fast: bool,
    system: System = NO_COUNT,
    indices: Indices = NO_INDICES,
    others: tuple[int, Strategy] | None = None,
) -> Dealer:
    """`others` is how many more seats are taken, and how they play."""
    strategy = strategy.covering(rules)
    player = counter_of(strategy, indices, rules)
    seats, their_strategy = others or (0, strategy)
    theirs = their_strategy.covering(rules).probabilities
    positions = automaton = None
    if fast and strategy.deterministic and not seats and (rules.infinite or rules.cut > 16):
        positions = positions_of(new_watches(system, rules), rules)
        automaton = automaton_of(rules, player)

    def play(job: int, rounds: int) -> Array:
        tables = new_tables(rules, seed, job, count=LANES, seats=1 + seats)
        watches = new_watches(system, rules, LANES)
        sums = np.zeros((len(COUNTS), 3))
        busy = min(max(rounds // SITTING, 1), LANES)
        left = np.zeros(LANES, np.int64)
        left[:busy] = (rounds + np.arange(busy)) // busy
        if automaton and positions:
            play_fast(tables, watches, player, automaton, positions, left, sums)
        else:
            play_rounds(tables, watches, player, theirs, left, sums)
        return sums

    return play


class Dealt(NamedTuple):
    """What a run's first jobs add up to."""

    sums: Array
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

    Given that as `earlier`, it carries on to the sums of an unbroken run.
    """
    nothing = dealer(0, 0)  # Compiles.
    dealt = earlier or Dealt(nothing)
    jobs = islice(enumerate(portions(rounds, JOB)), dealt.rounds // JOB, None)
    start = time.perf_counter() - dealt.seconds
    try:
        for more in in_order(lambda job: dealer(*job), jobs, workers):
            done = min(dealt.rounds + JOB, rounds)
            # One assignment, so that Ctrl-C cannot part the sums from their rounds.
            dealt = Dealt(dealt.sums + more, done, time.perf_counter() - start)
            progress(done, rounds)
    except KeyboardInterrupt:
        if not dealt.rounds:
            raise
    return dealt


def simulate_strategy(
    strategy: Strategy,
    rules: Rules,
    rounds: int,
    seed: int,
    workers: int | None = None,
    progress: Progress = quietly,
) -> Simulation:
    dealer = dealer_for(strategy, rules, seed, fast=rounds >= FAST_FROM)
    dealt = deal_out(dealer, rounds, workers, progress)
    tally = Tally(*dealt.sums.sum(axis=0))
    simulation = Simulation.of(tally, dealt.seconds, largest_payout(rules))
    if simulation.rounds < rounds:
        raise Interrupted(simulation)
    return simulation


def sittings(strategy: Strategy, rules: Rules, seed: int, count: int, rounds: int) -> Array:
    """The mean result of each of `count` sittings, every one from a fresh shoe."""
    player, results = counter_of(strategy.covering(rules)), []
    tables, watches = new_tables(rules, seed, count=count), new_watches(NO_COUNT, rules, count)
    for sitting in range(count):
        sums, here = np.zeros((len(COUNTS), 3)), slice(sitting, sitting + 1)
        play_rounds(tables[here], watches[here], player, player.policy, np.array([rounds]), sums)
        results.append(sums[:, 1].sum() / rounds)
    return np.array(results)
