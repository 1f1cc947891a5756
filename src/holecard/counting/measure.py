"""Playing a counter's rounds: those that are priced, and a pilot on which to choose the bets."""

import math
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.parallel import Progress
from holecard.counting.learned.linear import LinearPlayer, linear_dealer
from holecard.exact.solution import solution_of
from holecard.game.count import System, check_countable
from holecard.game.rules import Rules
from holecard.simulation.accumulators import RunningSums
from holecard.simulation.habits import NO_HABITS, Habits
from holecard.simulation.simulator import (
    JOB_ROUNDS,
    PILOT_JOB,
    JobRunner,
    JobTotals,
    job_runner,
    run_jobs,
)
from holecard.strategy.chart import Chart
from holecard.strategy.index_plays import NO_INDICES, Indices
from holecard.strategy.strategy import Strategy

TEST_ROUNDS = 100_000_000
FEWEST_ROUNDS = 100
PERFECT = "perfect"


class CountingPlayer(NamedTuple):
    """A strategy with a system and its indices, or a `linear` player who tracks every card."""

    strategy: Strategy
    system: System
    indices: Indices = NO_INDICES
    linear: LinearPlayer | None = None
    origin: str | Chart | None = None  # The name or chart that gives the strategy for any rules.
    perfect: bool = False  # Goes by exact values. Its `strategy` is that for a full shoe.
    habits: Habits = NO_HABITS

    @property
    def tracks_cards(self) -> bool:
        """If so it has no system, and its count is its edge in quarters of a point."""
        return self.perfect or self.linear is not None


class Measured(NamedTuple):
    """Two sets of rounds from different shoes."""

    ledger: RunningSums
    pilot: RunningSums
    seconds: float
    interrupted: bool


def dealer_of(
    player: CountingPlayer, rules: Rules, others: int, seed: int, fair: bool = True
) -> JobRunner:
    player.habits.check(rules, player.system, others, player.tracks_cards)
    if linear := player.linear:
        if others:
            raise InputError("A player learned from the shoe plays alone. Leave out other players.")
        return linear_dealer(linear, rules, seed, fair)
    return job_runner(
        player.strategy,
        rules,
        seed,
        fair=fair,
        system=player.system,
        indices=player.indices,
        habits=player.habits,
        others=(others, solution_of(rules).basic) if others else None,
    )


def _check_played(ledger: RunningSums, habits: Habits, remedy: str = "") -> None:
    if not ledger.rounds:
        raise InputError(
            f"The count did not reach {habits.enter_at} before any of {ledger.dealt:,} rounds, so "
            f"none was played. Give a lower --enter-at{remedy}."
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
    """Deal `rounds`, played or not, and their pilot, or the rest of them after an `earlier` stop.

    Jobs 0, 1, 4, 9, ... each bring a whole job of the pilot. So even the shortest run has good
    bets, a stopped one has its share, and the default one takes 7% longer.
    """
    check_countable(rules)
    dealer = dealer_of(player, rules, others, seed)

    def with_pilot(job: int, size: int) -> Array:
        books = dealer(job, size)
        root = math.isqrt(job)
        pilot = (
            dealer(PILOT_JOB + root, JOB_ROUNDS)
            if size and root**2 == job
            else np.zeros_like(books)
        )
        if size and not job:
            _check_played(RunningSums(pilot), player.habits)
        return np.array([books, pilot])

    before = None
    if earlier:
        both = np.array([earlier.ledger.books, earlier.pilot.books])
        before = JobTotals(both, earlier.ledger.dealt, earlier.seconds)
    dealt = run_jobs(with_pilot, rounds, workers, progress, before)
    ledger, pilot = map(RunningSums, dealt.books)
    interrupted = dealt.rounds < rounds
    if interrupted and not ledger.rounds:
        raise KeyboardInterrupt
    _check_played(ledger, player.habits, ", or more rounds")
    return Measured(ledger, pilot, dealt.seconds, interrupted)


def play_pilot(player: CountingPlayer, rules: Rules, others: int, rounds: int) -> RunningSums:
    """The pilot alone, for a run of `rounds` that was saved without one."""
    size = JOB_ROUNDS * math.ceil(math.sqrt(rounds / JOB_ROUNDS))
    dealer = dealer_of(player, rules, others, seed=0)
    dealt = run_jobs(lambda job, rounds: dealer(PILOT_JOB + job, rounds), size)
    if dealt.rounds < size:
        raise KeyboardInterrupt
    return RunningSums(dealt.books)
