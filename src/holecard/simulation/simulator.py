"""The simulator: a compiled loop over rounds, run as seeded jobs on all cores.

A run is divided into jobs of a fixed number of rounds. Each job deals from fresh shoes, with a seed
made from the run's seed and the job's number, and returns an accumulator. The accumulators are
added up in the order of the jobs. So the result does not depend on the number of threads, and an
interrupted run can be resumed to exactly the result of an uninterrupted one.

An accumulator is a flat array of running sums, such as of the rounds played and their winnings at
each true (or running) count, from which means and standard errors are computed.
"""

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

JOB_ROUNDS = 2**19  # Rounds in one job.
# A pilot job is an extra one, used only to estimate the variance or to choose the bets. Pilot jobs
# are numbered from here, so that their seeds differ from those of the jobs that are measured.
PILOT_JOB = 2**31
_MIN_SHOES = 2000  # With fewer shoes, a pilot job helps to estimate the standard error.

JobRunner = Callable[[int, int], Array]  # (job number, rounds) -> accumulator


@kernel
def _play_round(
    table: Record,
    tracker: Record,
    player: CountingPolicy,
    spots: int,
    others: Array,
    action_values: Array,
) -> float:
    """Play a dealt round to its end, choosing the actions of every seat.

    Args:
        table: The `TABLE` record, just after the deal.
        tracker: The `COUNT_TRACKER` record that keeps the player's running count.
        player: The player's strategy, with its count-dependent deviations.
        spots: How many seats, counting from the first, are the player's.
        others: The other seats' action probabilities, as in `Strategy.probabilities`.
        action_values: The estimated value of each action, indexed like `others`.

    Returns:
        The luck of the player's randomly sampled actions: the sum of each one's value minus the
        mean value under the strategy. It has mean zero, so it serves as a control variate.
    """
    variate = 0.0
    begin(table)
    while not table.over:
        situation, up = table.situation, table.upcard - 1
        row = player.indexed[situation, up]
        if table.turn >= spots * MAX_HANDS:
            action = sample_index(table.player_rng, others[situation, up])
        elif row <= SPLIT:  # The same action at every count.
            action = row
        elif row == AT_RANDOM:
            probabilities = player.policy[situation, up]
            action = sample_index(table.player_rng, probabilities)
            variate += action_control_variate(probabilities, action_values[situation, up], action)
        else:
            action = player.plays[row, current_count(tracker, table)]
        act(table, action)
    return variate


@kernel
def _winnings(table: Record, spots: int, insured: bool) -> float:
    """Return the player's winnings in a finished round, in initial bets, including any insurance.

    The player holds the first `spots` seats, and the result is summed over all their hands.
    """
    won = table.reward
    for seat in range(1, spots):
        for index in range(table.held[seat]):
            won += table.spots[seat * MAX_HANDS + index].reward
    return float(won + (spots * insurance_payoff(table.dealer.hand) if insured else 0.0))


@kernel
def play_rounds(
    game: tuple[Array, Array, Array, Array],
    player: CountingPolicy,
    habits: PackedHabits,
    others: Array,
    baseline: ValueBaseline,
    rounds: int,
    reduce_variance: bool,
) -> None:
    """Simulate rounds at a flat bet, adding each result to the sums for the count before its deal.

    This is the simulator's compiled inner loop. Keeping the sums by card count lets any betting
    scheme be evaluated afterwards.

    Args:
        game: Four arrays of records: one table, its count trackers, the running sums of the shoe in
            play, and the overall sums, which are the output. The first tracker is for playing
            decisions, and the last for the bets.
        player: The player's strategy, with its count-dependent deviations.
        habits: The counts at which the player joins or leaves the table, and the number of seats
            played.
        others: The probabilities of the other seats' strategy.
        baseline: Approximate values of a round at each point, from which control variates are
            computed.
        rounds: The number of rounds, including those that the player only watches or misses.
        reduce_variance: Whether to subtract the control variates.
    """
    table, shoe_sums, accumulator = game[0][0], game[2][0], game[3][0]
    tracker, betting_tracker = game[1][0], game[1][-1]
    spots, left = habits.spots, rounds
    playing = plays_from_start = habits.enter_at == NEVER
    while left:
        open_round(table.shoe)
        count_index = current_count(betting_tracker, table)
        if count_index < habits.fresh_shoe_below:
            lost = min(habits.walk, left)
            record_unplayed(shoe_sums, count_index, lost, 0.0)
            shuffle(table.shoe)
            left -= lost
            continue
        if table.shoe.start == 0:
            playing = plays_from_start
        playing = (playing or count_index >= habits.enter_at) and count_index >= habits.leave_below
        prepare_round(shoe_sums, accumulator, table, baseline, left)
        deal(table)
        insured = (
            tracker.counting
            and table.upcard == ACE
            and player.insures[current_count(tracker, table)]
        )
        action_variate = _play_round(table, tracker, player, spots, others, baseline.action)
        card_variate = drift = 0.0
        # For a player who is out until the shuffle, the drift would only add noise.
        if reduce_variance and (playing or not plays_from_start):
            card_variate, drift = round_control_variates(shoe_sums, table, baseline, insured, spots)
        if playing:
            won = _winnings(table, spots, insured)
            variate = reduce_variance * action_variate + card_variate
            record_round(shoe_sums, accumulator, count_index, won, variate, drift)
        else:
            record_unplayed(shoe_sums, count_index, 1, drift)
        left -= 1
    close_shoe(shoe_sums, accumulator)


@kernel
def play_sessions(tables: Array, policy: Array, rounds: int, winnings: Array) -> None:
    """Play one session of `rounds` rounds at each table, and total each session's winnings.

    Args:
        tables: An array of `TABLE` records, one for each session.
        policy: The player's action probabilities, as in `Strategy.probabilities`.
        rounds: The number of rounds in a session.
        winnings: The output. Each table's winnings in bets, with no variance reduction, are added
            to its entry.
    """
    for session in range(len(tables)):
        table = tables[session]
        for _ in range(rounds):
            deal(table)
            begin(table)
            while not table.over:
                probabilities = policy[table.situation, table.upcard - 1]
                act(table, sample_index(table.player_rng, probabilities))
            winnings[session] += table.reward


def job_runner(
    strategy: Strategy,
    rules: Rules,
    seed: int,
    *,
    system: System = NO_COUNT,
    indices: Indices = NO_INDICES,
    habits: Habits = NO_HABITS,
    others: tuple[int, Strategy] | None = None,
    baseline: ValueBaseline | None = None,
    reduce_variance: bool = True,
) -> JobRunner:
    """Prepare a simulation, and return a function that runs one job (a batch of rounds) of it.

    Args:
        strategy: The player's base strategy.
        rules: The game.
        seed: The run's seed.
        system: The player's counting system.
        indices: The player's index plays: deviations from the strategy at certain counts.
        habits: The counts at which the player joins or leaves the table, and the number of seats
            played.
        others: The number of other players and their strategy.
        baseline: Approximate values of a round at each point, from which control variates are
            computed. By default, they are computed for `strategy`.
        reduce_variance: Whether to subtract the control variates.

    Returns:
        A function of (job number, rounds) that returns the job's sums of rounds and winnings as a
        flat array. The job's number selects its random cards, and jobs' arrays can be added.
    """
    seats, others_strategy = others or (0, strategy)
    habits.check(rules, system, seats)
    player = counting_policy(strategy.extended_to(rules), indices, rules)
    others_policy = others_strategy.extended_to(rules).probabilities
    baseline = baseline or value_baseline(strategy, rules)
    packed = habits.packed

    def play(job: int, rounds: int) -> Array:
        accumulator = new_accumulator()
        tables = new_tables(rules, seed, job, seats=habits.spots + seats)
        trackers = new_count_trackers(system, rules, 2 if habits.side_count else 1)
        trackers[-1:] = new_count_trackers(system, rules, side_count=bool(habits.side_count))
        game = tables, trackers, np.zeros(1, SHOE_ACCUMULATOR), accumulator.view(ACCUMULATOR)
        play_rounds(game, player, packed, others_policy, baseline, rounds, reduce_variance)
        return accumulator

    return play


class JobTotals(NamedTuple):
    """A simulation's progress: the summed results, rounds and time of its finished batches (jobs).

    `accumulator` is a flat array of the rounds played and their winnings, summed for each true (or
    running) count. `RunningSums` turns it into means and standard errors.
    """

    accumulator: Array
    rounds: int = 0
    seconds: float = 0.0


def run_jobs(
    run_job: JobRunner,
    rounds: int,
    workers: int | None = None,
    progress: Progress = no_progress,
    earlier: JobTotals | None = None,
) -> JobTotals:
    """Run a simulation as batches of rounds (jobs) on threads, and add up their sums in order.

    Ctrl-C returns the totals of the jobs that had finished, unless there are none.

    Args:
        run_job: A function of (job number, rounds) that returns that job's array of sums.
        rounds: The number of rounds in the whole run.
        workers: The number of threads. By default, all cores.
        progress: Called with the rounds done and the total.
        earlier: The totals of an interrupted run, to resume from.
    """
    empty = run_job(0, 0)  # This compiles the kernels, before the clock starts.
    totals = earlier or JobTotals(empty)
    jobs = islice(enumerate(chunk_sizes(rounds, JOB_ROUNDS)), totals.rounds // JOB_ROUNDS, None)
    start = time.perf_counter() - totals.seconds
    try:
        for more in map_in_order(lambda job: run_job(*job), jobs, workers):
            done = min(totals.rounds + JOB_ROUNDS, rounds)
            # One assignment, so that Ctrl-C cannot leave the sums and their rounds out of step.
            totals = JobTotals(totals.accumulator + more, done, time.perf_counter() - start)
            progress(done, rounds)
    except KeyboardInterrupt:
        if not totals.rounds:
            raise
    return totals


def simulation_of(accumulator: Array, pilot: Array, seconds: float) -> Simulation:
    """Turn a simulation's raw sums into a `Simulation`: a variance-reduced mean and its error.

    Args:
        accumulator: The flat array of sums over the simulated rounds.
        pilot: The same sums over extra rounds, possibly none. They steady the standard error of a
            short run, and do not affect the mean.
        seconds: The time that the simulation took.
    """
    sums = RunningSums(accumulator)
    adjusted = total_weights(ADJUSTED, 1) - total_weights(DRIFT, 1)
    ev, se = sums.mean(adjusted, total_weights(ROUNDS, 1), RunningSums(accumulator + pilot))
    sd = sums.rewards.sd if sums.rounds > 1 else math.nan
    return Simulation(ev, se, sd, sums.rounds, seconds, variance_reduced=True)


def simulate_strategy(
    strategy: Strategy,
    rules: Rules,
    rounds: int,
    seed: int,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Simulation:
    """Estimate a strategy's value at a flat bet, with control variates.

    Raises:
        Interrupted: Ctrl-C stopped the run. The exception holds the result so far.
    """
    run_job = job_runner(strategy, rules, seed)
    totals = run_jobs(run_job, rounds, workers, progress)
    needs_pilot = RunningSums(totals.accumulator).shoes < _MIN_SHOES
    pilot = run_job(PILOT_JOB, JOB_ROUNDS // 8 if needs_pilot else 0)
    simulation = simulation_of(totals.accumulator, pilot, totals.seconds)
    if simulation.rounds < rounds:
        raise Interrupted(simulation)
    return simulation


def session_winnings(strategy: Strategy, rules: Rules, seed: int, count: int, rounds: int) -> Array:
    """Return the actual winnings of `count` sessions of `rounds` rounds, each from a fresh shoe."""
    winnings, policy = np.zeros(count), strategy.extended_to(rules).probabilities
    play_sessions(new_tables(rules, seed, count=count), policy, rounds, winnings)
    return winnings
