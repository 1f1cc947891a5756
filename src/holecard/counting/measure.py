"""Playing a counter's rounds: those that are priced, and a pilot on which to choose the bets."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from holecard.counting.linear import LinearPlayer, play_linear
from holecard.exact.solution import solution_of
from holecard.game.count import System, check_countable
from holecard.game.rules import Rules
from holecard.simulation.simulate import FAST_FROM, JOB, Dealer, Dealt, deal_out, dealer_for
from holecard.strategy.chart import Chart
from holecard.strategy.counter import NO_INDICES, Indices
from holecard.strategy.table import Strategy
from holecard.support.compiled import Array
from holecard.support.errors import InputError
from holecard.support.threads import Progress

TEST_ROUNDS = 1_000_000_000
FEWEST_ROUNDS = 100
_PILOT = 2**31  # The pilot's jobs are numbered from here, far beyond any that are priced.


class CountingPlayer(NamedTuple):
    """A strategy with a system and its indices, or a `linear` player who tracks every card."""

    strategy: Strategy
    system: System
    indices: Indices = NO_INDICES
    linear: LinearPlayer | None = None
    origin: str | Chart | None = None  # The name or chart that gives the strategy for any rules.


class Measured(NamedTuple):
    """Sums by count, of two sets of rounds from different shoes."""

    sums: Array
    pilot: Array
    seconds: float
    interrupted: bool


def rounds_in(sums: Array) -> int:
    rounds, _, _ = sums.T
    return int(rounds.sum())


def dealer_of(player: CountingPlayer, rules: Rules, others: int, rounds: int, seed: int) -> Dealer:
    if linear := player.linear:
        if others:
            raise InputError("A player learned from the shoe plays alone. Leave out other players.")
        return partial(play_linear, linear, rules, seed)
    return dealer_for(
        player.strategy,
        rules,
        seed,
        fast=rounds >= FAST_FROM,
        system=player.system,
        indices=player.indices,
        others=(others, solution_of(rules).basic) if others else None,
    )


def measure(
    player: CountingPlayer,
    rules: Rules,
    others: int,
    rounds: int,
    seed: int,
    workers: int | None,
    progress: Progress,
    earlier: Measured | None = None,
) -> Measured:
    """Play `rounds` and their pilot, or the rest of them after an `earlier` stop.

    Jobs 0, 1, 4, 9, ... each bring a whole job of the pilot. So even the shortest run has good
    bets, a stopped one has its share, and the default one takes 5% longer.
    """
    check_countable(rules)
    dealer = dealer_of(player, rules, others, rounds, seed)

    def with_pilot(job: int, size: int) -> Array:
        sums = dealer(job, size)
        root = math.isqrt(job)
        pilot = dealer(_PILOT + root, JOB) if size and root**2 == job else np.zeros_like(sums)
        return np.array([sums, pilot])

    before = None
    if earlier:
        both = np.array([earlier.sums, earlier.pilot])
        before = Dealt(both, rounds_in(earlier.sums), earlier.seconds)
    dealt = deal_out(with_pilot, rounds, workers, progress, before)
    sums, pilot = dealt.sums
    return Measured(sums, pilot, dealt.seconds, dealt.rounds < rounds)


def play_pilot(player: CountingPlayer, rules: Rules, others: int, rounds: int) -> Array:
    """The pilot alone, for a run of `rounds` that was saved without one."""
    size = JOB * math.ceil(math.sqrt(rounds / JOB))
    dealer = dealer_of(player, rules, others, size, seed=0)
    dealt = deal_out(lambda job, rounds: dealer(_PILOT + job, rounds), size)
    if dealt.rounds < size:
        raise KeyboardInterrupt
    return dealt.sums
