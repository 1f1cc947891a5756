"""Playing a counter's rounds: those that are priced, and a pilot on which to choose the bets."""

import math
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.threads import Progress
from holecard.counting.learned.linear import LinearPlayer, linear_dealer
from holecard.exact.solution import solution_of
from holecard.game.count import System, check_countable
from holecard.game.rules import Rules
from holecard.simulation.habits import NO_HABITS, Habits
from holecard.simulation.ledger import Ledger
from holecard.simulation.simulate import JOB, PILOT, Dealer, Dealt, deal_out, dealer_for
from holecard.strategy.chart import Chart
from holecard.strategy.counter import NO_INDICES, Indices
from holecard.strategy.table import Strategy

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

    ledger: Ledger
    pilot: Ledger
    seconds: float
    interrupted: bool


def dealer_of(
    player: CountingPlayer, rules: Rules, others: int, seed: int, fair: bool = True
) -> Dealer:
    player.habits.check(rules, player.system, others, player.tracks_cards)
    if linear := player.linear:
        if others:
            raise InputError("A player learned from the shoe plays alone. Leave out other players.")
        return linear_dealer(linear, rules, seed, fair)
    return dealer_for(
        player.strategy,
        rules,
        seed,
        fair=fair,
        system=player.system,
        indices=player.indices,
        habits=player.habits,
        others=(others, solution_of(rules).basic) if others else None,
    )


def _check_played(ledger: Ledger, habits: Habits, remedy: str = "") -> None:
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
        pilot = dealer(PILOT + root, JOB) if size and root**2 == job else np.zeros_like(books)
        if size and not job:
            _check_played(Ledger(pilot), player.habits)
        return np.array([books, pilot])

    before = None
    if earlier:
        both = np.array([earlier.ledger.books, earlier.pilot.books])
        before = Dealt(both, earlier.ledger.dealt, earlier.seconds)
    dealt = deal_out(with_pilot, rounds, workers, progress, before)
    ledger, pilot = map(Ledger, dealt.books)
    interrupted = dealt.rounds < rounds
    if interrupted and not ledger.rounds:
        raise KeyboardInterrupt
    _check_played(ledger, player.habits, ", or more rounds")
    return Measured(ledger, pilot, dealt.seconds, interrupted)


def play_pilot(player: CountingPlayer, rules: Rules, others: int, rounds: int) -> Ledger:
    """The pilot alone, for a run of `rounds` that was saved without one."""
    size = JOB * math.ceil(math.sqrt(rounds / JOB))
    dealer = dealer_of(player, rules, others, seed=0)
    dealt = deal_out(lambda job, rounds: dealer(PILOT + job, rounds), size)
    if dealt.rounds < size:
        raise KeyboardInterrupt
    return Ledger(dealt.books)
