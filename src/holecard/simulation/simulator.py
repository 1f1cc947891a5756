"""Many rounds on all cores."""

import math
import time
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array, Record, kernel
from holecard._util.errors import Interrupted
from holecard._util.parallel import Progress, chunk_sizes, map_in_order, no_progress
from holecard.game.actions import SPLIT
from holecard.game.count import NO_COUNT, System, current_count, new_count_trackers
from holecard.game.hands import ACE
from holecard.game.house import insurance_payoff
from holecard.game.rng import sample_index
from holecard.game.rules import MAX_HANDS, Rules
from holecard.game.shoe import open_round, shuffle
from holecard.game.table import act, begin, deal, new_tables
from holecard.simulation.accumulators import (
    ACCUMULATOR,
    ADJUSTED,
    DRIFT,
    ROUNDS,
    SHOE_ACCUMULATOR,
    RunningSums,
    close_shoe,
    new_accumulator,
    prepare_round,
    record_round,
    record_unplayed,
    round_control_variates,
    total_weights,
)
from holecard.simulation.control_variates import (
    ValueBaseline,
    action_control_variate,
    value_baseline,
)
from holecard.simulation.habits import NEVER, NO_HABITS, Habits, PackedHabits
from holecard.simulation.result import Simulation
from holecard.strategy.index_plays import (
    AT_RANDOM,
    NO_INDICES,
    CountingPolicy,
    Indices,
    counting_policy,
)
from holecard.strategy.strategy import Strategy


@kernel
def _play(
    table: Record, watch: Record, player: CountingPolicy, spots: int, others: Array, worth: Array
) -> float:
    """Gives the luck of the player's dice. Seats after its `spots` follow the policy `others`."""
    luck = 0.0
    begin(table)
    while not table.over:
        situation, up = table.situation, table.upcard - 1
        row = player.indexed[situation, up]
        if table.turn >= spots * MAX_HANDS:
            action = sample_index(table.player_rng, others[situation, up])
        elif row <= SPLIT:
            action = row
        elif row == AT_RANDOM:
            action = sample_index(table.player_rng, player.policy[situation, up])
            luck += action_control_variate(
                player.policy[situation, up], worth[situation, up], action
            )
        else:
            action = player.plays[row, current_count(watch, table)]
        act(table, action)
    return luck


@kernel
def _winnings(table: Record, spots: int, insured: bool) -> float:
    won = table.reward
    for seat in range(1, spots):
        for index in range(table.held[seat]):
            won += table.spots[seat * MAX_HANDS + index].reward
    return float(won + (spots * insurance_payoff(table.dealer.hand) if insured else 0.0))


@kernel
def play_rounds(
    game: tuple[Array, Array, Array, Array],
    player: CountingPolicy,
    routine: PackedHabits,
    others: Array,
    estimate: ValueBaseline,
    rounds: int,
    fair: bool,
) -> None:
    """`game` holds one table, its watches, an account and books. Unless `fair`, luck stays in.

    The first watch is for play, and the last for the bets. `rounds` takes in those watched or lost.
    """
    table, account, books = game[0][0], game[2][0], game[3][0]
    watch, for_bets = game[1][0], game[1][-1]
    spots, left = routine.spots, rounds
    seated = from_the_top = routine.enter_at == NEVER
    while left:
        open_round(table.shoe)
        place = current_count(for_bets, table)
        if place < routine.fresh_shoe_below:
            lost = min(routine.walk, left)
            record_unplayed(account, place, lost, 0.0)
            shuffle(table.shoe)
            left -= lost
            continue
        if table.shoe.start == 0:
            seated = from_the_top
        seated = (seated or place >= routine.enter_at) and place >= routine.leave_below
        prepare_round(account, books, table, estimate, left)
        deal(table)
        insured = (
            watch.counting and table.upcard == ACE and player.insures[current_count(watch, table)]
        )
        by_dice = _play(table, watch, player, spots, others, estimate.action)
        by_cards = drift = 0.0
        if fair and (seated or not from_the_top):  # Drift is only noise to one who is out for good.
            by_cards, drift = round_control_variates(account, table, estimate, insured, spots)
        if seated:
            won = _winnings(table, spots, insured)
            record_round(account, books, place, won, fair * by_dice + by_cards, drift)
        else:
            record_unplayed(account, place, 1, drift)
        left -= 1
    close_shoe(account, books)


@kernel
def play_sessions(tables: Array, policy: Array, rounds: int, winnings: Array) -> None:
    """Each table's real winnings, luck and all."""
    for sitting in range(len(tables)):
        table = tables[sitting]
        for _ in range(rounds):
            deal(table)
            begin(table)
            while not table.over:
                act(
                    table, sample_index(table.player_rng, policy[table.situation, table.upcard - 1])
                )
            winnings[sitting] += table.reward


JOB_ROUNDS = 2**19  # Rounds in one job. Each job deals from fresh shoes with its own seed.
PILOT_JOB = (
    2**31
)  # Jobs that only tell how results scatter, or what to bet, are numbered from here.
_FEW_SHOES = 2000  # Fewer cannot tell their own standard error well.

JobRunner = Callable[[int, int], Array]  # (job number, rounds) -> books


def job_runner(
    strategy: Strategy,
    rules: Rules,
    seed: int,
    *,
    system: System = NO_COUNT,
    indices: Indices = NO_INDICES,
    habits: Habits = NO_HABITS,
    others: tuple[int, Strategy] | None = None,
    estimate: ValueBaseline | None = None,
    reduce_variance: bool = True,
    fair: bool = True,  # Former name, until counting has moved off it.
) -> JobRunner:
    """`others` is how many more seats play, and how. Unless `fair`, the luck stays in."""
    seats, their_strategy = others or (0, strategy)
    habits.check(rules, system, seats)
    player = counting_policy(strategy.extended_to(rules), indices, rules)
    theirs = their_strategy.extended_to(rules).probabilities
    worth = estimate or value_baseline(strategy, rules)

    def play(job: int, rounds: int) -> Array:
        books, tables = new_accumulator(), new_tables(rules, seed, job, seats=habits.spots + seats)
        watches = new_count_trackers(system, rules, 2 if habits.side_count else 1)
        watches[-1:] = new_count_trackers(system, rules, side_count=bool(habits.side_count))
        game = tables, watches, np.zeros(1, SHOE_ACCUMULATOR), books.view(ACCUMULATOR)
        play_rounds(game, player, habits.packed, theirs, worth, rounds, fair and reduce_variance)
        return books

    return play


class JobTotals(NamedTuple):
    """What a run's first jobs add up to."""

    accumulator: Array
    rounds: int = 0
    seconds: float = 0.0

    @property
    def books(self) -> Array:  # Former name, until counting has moved off it.
        return self.accumulator


def run_jobs(
    dealer: JobRunner,
    rounds: int,
    workers: int | None = None,
    progress: Progress = no_progress,
    earlier: JobTotals | None = None,
) -> JobTotals:
    """Add up the jobs in order. Ctrl-C keeps those that had finished.

    Given that as `earlier`, it carries on to the books of an unbroken run.
    """
    nothing = dealer(0, 0)  # Compiles.
    dealt = earlier or JobTotals(nothing)
    jobs = islice(enumerate(chunk_sizes(rounds, JOB_ROUNDS)), dealt.rounds // JOB_ROUNDS, None)
    start = time.perf_counter() - dealt.seconds
    try:
        for more in map_in_order(lambda job: dealer(*job), jobs, workers):
            done = min(dealt.rounds + JOB_ROUNDS, rounds)
            # One assignment, so that Ctrl-C cannot part the books from their rounds.
            dealt = JobTotals(dealt.accumulator + more, done, time.perf_counter() - start)
            progress(done, rounds)
    except KeyboardInterrupt:
        if not dealt.rounds:
            raise
    return dealt


def simulation_of(books: Array, pilot: Array, seconds: float) -> Simulation:
    """The `pilot`'s books only help to tell the error."""
    ledger, without_drift = RunningSums(books), total_weights(ADJUSTED, 1) - total_weights(DRIFT, 1)
    ev, se = ledger.mean(without_drift, total_weights(ROUNDS, 1), RunningSums(books + pilot))
    sd = ledger.rewards.sd if ledger.rounds > 1 else math.nan
    return Simulation(ev, se, sd, ledger.rounds, seconds, variance_reduced=True)


def simulate_strategy(
    strategy: Strategy,
    rules: Rules,
    rounds: int,
    seed: int,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Simulation:
    dealer = job_runner(strategy, rules, seed)
    dealt = run_jobs(dealer, rounds, workers, progress)
    few = RunningSums(dealt.accumulator).shoes < _FEW_SHOES
    simulation = simulation_of(
        dealt.accumulator, dealer(PILOT_JOB, few * JOB_ROUNDS // 8), dealt.seconds
    )
    if simulation.rounds < rounds:
        raise Interrupted(simulation)
    return simulation


def session_winnings(strategy: Strategy, rules: Rules, seed: int, count: int, rounds: int) -> Array:
    """The real winnings of `count` sittings, each from a fresh shoe."""
    winnings, policy = np.zeros(count), strategy.extended_to(rules).probabilities
    play_sessions(new_tables(rules, seed, count=count), policy, rounds, winnings)
    return winnings
