"""A card counter's way of playing, the simulation of its rounds, and its description in words.

Every round is simulated with a bet of 1, and the results are summed by count. `pricing.py` applies
the real bets afterwards.
"""

import math
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import InputError
from holecard._util.parallel import Progress, no_progress
from holecard.counting.betting import signed
from holecard.counting.linear import LinearPlayer, linear_runner
from holecard.exact.solution import solution_of
from holecard.game.count import System, surplus_ace
from holecard.game.hands import ACE
from holecard.game.rules import Rules
from holecard.simulation.accumulators import RunningSums
from holecard.simulation.habits import NO_HABITS, Habits, SideCount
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

PERFECT = "perfect"


class CountingPlayer(NamedTuple):
    """How a card counter counts and plays: everything about the counter except the bet sizes.

    Attributes:
        strategy: How it plays where no index play applies. For a player who tracks every card, how
            it plays from a full shoe.
        system: Its counting system.
        indices: The counts at which it departs from the strategy, and at which it insures.
        linear: For a player trained on the shoe's composition instead of a count, the weights of
            its linear value functions.
        origin: The name (such as "basic") or the chart that the strategy came from, if any. It is
            kept so that the strategy can be derived again for other rules.
        perfect: Whether it plays by the exact EV of each action, given the cards left.
        habits: How many hands it plays at once, whether it keeps a side count of aces, and the
            counts at which it joins and leaves a table.
        notes: If the strategy came from a file, sentences that say how the file was interpreted.
    """

    strategy: Strategy
    system: System
    indices: Indices = NO_INDICES
    linear: LinearPlayer | None = None
    origin: str | Chart | None = None
    perfect: bool = False
    habits: Habits = NO_HABITS
    notes: tuple[str, ...] = ()

    @property
    def tracks_cards(self) -> bool:
        """Whether the player uses the shoe's whole composition instead of a counting system.

        Such a player's "count" is its expected edge on the next round, in steps of 0.25%.
        """
        return self.perfect or self.linear is not None

    def runner(
        self, rules: Rules, others: int, seed: int, reduce_variance: bool = True
    ) -> JobRunner:
        """Return a function that simulates one job (a batch of rounds) of this player, betting 1.

        The function takes the job's number and its number of rounds, and returns a flat array of
        results summed by count, which `RunningSums` reads.

        Args:
            rules: The game.
            others: The number of other players at the table. They play basic strategy.
            seed: With the job's number, this decides the cards.
            reduce_variance: Whether to use control variates.
        """
        if self.linear:
            return linear_runner(self.linear, rules, seed, reduce_variance)
        return job_runner(
            self.strategy,
            rules,
            seed,
            reduce_variance=reduce_variance,
            system=self.system,
            indices=self.indices,
            habits=self.habits,
            others=(others, solution_of(rules).basic) if others else None,
        )


class Measurement(NamedTuple):
    """A counter's simulated results by count, in two independent sets of rounds.

    The bets are chosen on one set and evaluated on the other, so that fitting them to noise does
    not inflate the win rate.

    Attributes:
        sample: The main rounds, from which the win rate is estimated.
        pilot: The extra rounds, on which the bets are chosen.
        seconds: How long the simulation took.
        interrupted: Whether Ctrl-C stopped it before all the rounds were played.
    """

    sample: RunningSums
    pilot: RunningSums
    seconds: float
    interrupted: bool


def measure(
    player: CountingPlayer,
    rules: Rules,
    others: int,
    rounds: int,
    seed: int,
    workers: int | None,
    progress: Progress,
    earlier: Measurement | None = None,
) -> Measurement:
    """Simulate a counter's rounds with a bet of 1, plus the pilot: extra rounds for choosing bets.

    The rounds are played in numbered batches, or jobs, of `JOB_ROUNDS`. Each job whose number is a
    square (0, 1, 4, 9, ...) also plays a job's worth of pilot rounds. So even the shortest run has
    enough of them to choose good bets, an interrupted run has its share of the pilot, and the
    default run takes only 7% longer.

    Args:
        player: The counter.
        rules: The game.
        others: The number of other players at the table.
        rounds: The number of rounds wanted in all, without the pilot's.
        seed: The same seed deals the same cards.
        workers: How many threads to use, or None for all cores.
        progress: Called with the rounds done and their total.
        earlier: The result of an interrupted call with the same arguments, to be continued.
    """
    run_job = player.runner(rules, others, seed)

    def check_played(sums: RunningSums, remedy: str = "") -> None:
        if not sums.rounds:
            raise InputError(
                f"The count did not reach {player.habits.enter_at} in {sums.dealt:,} rounds, so "
                f"none was played. Give a lower --enter-at{remedy}."
            )

    def run_with_pilot(job: int, size: int) -> Array:
        sample, root = run_job(job, size), math.isqrt(job)
        pilot = np.zeros_like(sample)
        if size and root**2 == job:
            pilot = run_job(PILOT_JOB + root, JOB_ROUNDS)
        if size and not job:
            check_played(RunningSums(pilot))
        return np.array([sample, pilot])

    so_far = None
    if earlier:
        both = np.array([earlier.sample.accumulator, earlier.pilot.accumulator])
        so_far = JobTotals(both, earlier.sample.dealt, earlier.seconds)
    totals = run_jobs(run_with_pilot, rounds, workers, progress, so_far)
    sample, pilot = map(RunningSums, totals.accumulator)
    interrupted = totals.rounds < rounds
    if interrupted and not sample.rounds:
        raise KeyboardInterrupt
    check_played(sample, ", or more rounds")
    return Measurement(sample, pilot, totals.seconds, interrupted)


def run_all_jobs(
    run_job: JobRunner,
    first_job: int,
    rounds: int,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Array:
    """Simulate `rounds` in parallel jobs (batches of rounds), and add up the jobs' results.

    Ctrl-C raises `KeyboardInterrupt`, so the caller never gets a partial sum.

    Args:
        run_job: Plays one job, given its number and its rounds, and returns an array of sums.
        first_job: The number of the first job. Jobs with other numbers are dealt other cards.
        rounds: The number of rounds in all.
        workers: How many threads to use, or None for all cores.
        progress: Called with the rounds done and their total.
    """
    totals = run_jobs(lambda job, size: run_job(first_job + job, size), rounds, workers, progress)
    if totals.rounds < rounds:
        raise KeyboardInterrupt
    return totals.accumulator


def play_pilot(player: CountingPlayer, rules: Rules, others: int, rounds: int) -> RunningSums:
    """Simulate a pilot (extra rounds on which to choose bets) for an old saved run that has none.

    `rounds` is the length of that run, which decides the pilot's size, and `others` is the number
    of other players at its table.
    """
    size = JOB_ROUNDS * math.ceil(math.sqrt(rounds / JOB_ROUNDS))
    return RunningSums(run_all_jobs(player.runner(rules, others, seed=0), PILOT_JOB, size))


# The player in words, for a run's report and for a card.

_ROUNDINGS = {"floor": "down", "truncate": "towards zero", "round": "to the nearest"}
_DECK_ESTIMATES = {
    "exact": "exactly",
    "half": "to the nearest half",
    "whole": "to the nearest whole",
}


def system_facts(system: System, rules: Rules, side_count: SideCount) -> dict[str, str]:
    """Describe a counting system for a report, as text under the labels "Tags" and "Count".

    The tags are the values that the system gives the cards. "Count" says how the count is worked
    out at the table, including the adjustment for aces if `side_count` is "aces".
    """
    if system.imbalance(rules):
        count = (
            f"the running count from {signed(system.start(rules))} after each shuffle, because the "
            "tags are unbalanced on this deck"
        )
    else:
        count = (
            f"the true count, which is the running count ÷ the decks of {rules.deck_size} cards "
            f"left, known {_DECK_ESTIMATES[system.deck_estimate]}"
        )
    count += f". Rounding: {system.rounding} ({_ROUNDINGS[system.rounding]})."
    if side_count:
        count += (
            " Count aces on the side. For the bets only, add "
            f"{signed(surplus_ace(system) / 100)} to the running count for each ace left above "
            f"{rules.deck[ACE - 1]} a deck, and the opposite for each below."
        )
    tags = ", ".join(f"{card}: {signed(tag)}" for card, tag in system.by_card.items())
    return {"Tags": f"{tags}.", "Count": count}


def describe_habits(habits: Habits) -> str:
    """Describe for a report how many hands the counter plays, and when it joins and leaves a table.

    The text is empty for a counter who plays one hand in every round.
    """
    lines = []
    if habits.spots > 1:
        lines.append(
            f"Plays {habits.spots} spots, each with the ramp's bet. The results are their total."
        )
    below = None if habits.leave_below is None else f"below {signed(habits.leave_below)}"
    if habits.enter_at is not None:
        lines.append(
            f"Watches each shoe, enters at {signed(habits.enter_at)} and leaves "
            f"{below or 'at the shuffle'}."
        )
    elif below:
        lines.append(f"Leaves {below}, and waits for the shuffle.")
    if habits.fresh_shoe_below is not None:
        lines.append(
            f"Moves to a fresh shoe below {signed(habits.fresh_shoe_below)}, which takes the time "
            f"of {habits.walk} rounds."
        )
    return " ".join(lines)


def describe_play(player: CountingPlayer, rules: Rules, learned: bool) -> str:
    """Describe for a report a counter's base strategy, its index plays, and when it insures.

    `learned` says whether the counter was trained by reinforcement learning.
    """
    origin, indices = player.origin, player.indices
    if learned:
        strategy = "learned from experience, and measured on other shoes."
    elif isinstance(origin, str):
        strategy = f"{origin}, for these rules."
    else:
        strategy = "the chart given." if origin else "the strategy given, unchanged."
    if player.linear:
        return strategy
    insurance = "never" if indices.insurance is None else f"from {signed(indices.insurance)}"
    if not rules.deck[ACE - 1]:
        insurance = "never offered, because the deck has no aces"
    plays = str(len(indices.plays) or "none")
    if indices.name:
        top = f"top {indices.top} of the " if indices.top else ""
        plays += f" (the {top}{indices.name} indices)"
    return f"{strategy} Index plays: {plays}. Insurance: {insurance}."
