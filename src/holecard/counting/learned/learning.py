"""Any learner as a counter: it learns the plays and the bets, and other rounds test both."""

import time
from typing import Any, NamedTuple

from holecard._util.compiled import Array
from holecard._util.errors import Interrupted
from holecard._util.parallel import Progress
from holecard.counting.bets.betting import Betting
from holecard.counting.bets.ramp import ramp_of
from holecard.counting.indices.best import with_worths
from holecard.counting.learned.players import from_count, from_shoe
from holecard.counting.measure import CountingPlayer, Measured, measure
from holecard.counting.run import CountRun
from holecard.game.count import System
from holecard.game.rules import Rules
from holecard.learners.interface import Learner
from holecard.learners.loop import TrainingLoop
from holecard.simulation.simulator import JobRunner, run_jobs

_HURRIED = 10_000_000  # After Ctrl-C, the most rounds for the bets and for the test.


class Counting(NamedTuple):
    """What a `Training` needs besides, if it observes the count or the shoe."""

    system: System
    spread: float
    test_rounds: int

    def describe(self) -> dict[str, Any]:
        return self._asdict() | {"system": self.system.model_dump(mode="json")}


def for_the_plays(kind: type[Learner], rounds: int) -> int:
    """A fifth of a counter's budget is kept to set its bets, unless it knows its own edge."""
    return rounds if kind.offers("before_deal") else rounds - rounds // 5


def _with_worths(player: CountingPlayer, rules: Rules, spread: float) -> CountingPlayer:
    """The solver grades the indices once they are chosen and in order."""
    if not player.indices.rows():
        return player
    game = player.strategy, rules, player.system, spread
    return player._replace(indices=with_worths(player.indices, *game))


def train_counter(
    loop: TrainingLoop,
    counting: Counting,
    request: dict[str, Any],
    workers: int | None,
    progress: Progress,
    graded: bool,
) -> CountRun:
    """After Ctrl-C the bets and the test are finished in a few seconds. If it is `graded`, its
    indices show their worth.
    """
    for_bets, test_rounds = request["rounds"] - loop.budget, counting.test_rounds
    total, stopped = request["rounds"] + test_rounds, False
    finish = from_count if loop.observe == "count" else from_shoe
    played = 0

    def onward(done: int, _: int) -> None:
        progress(played + done, total)

    def play(dealer: JobRunner, first_job: int, share: float) -> Array:
        nonlocal played
        rounds = int(share * for_bets)
        dealt = run_jobs(lambda job, size: dealer(first_job + job, size), rounds, workers, onward)
        if dealt.rounds < rounds:
            raise KeyboardInterrupt
        played += rounds
        return dealt.books

    def measured(rounds: int) -> Measured:
        return measure(learned.player, loop.rules, 0, rounds, loop.seed, workers, onward)

    start = time.perf_counter()
    try:
        loop.play(loop.budget, onward)
        played = loop.played
        learned = finish(loop, counting.system, counting.spread, play)
    except KeyboardInterrupt:
        if not loop.played:
            raise
        stopped, played = True, loop.played
        for_bets, test_rounds = min(for_bets, _HURRIED), min(test_rounds, _HURRIED)
        learned = finish(loop, counting.system, counting.spread, play)
    seconds = time.perf_counter() - start
    player = learned.player
    try:
        if graded:
            player = _with_worths(player, loop.rules, counting.spread)
        test = measured(test_rounds)
    except KeyboardInterrupt:
        test, stopped = measured(min(test_rounds, 1_000_000)), True
    run = CountRun(
        request,
        loop.rules,
        player,
        Betting(spread=counting.spread, ramp=ramp_of(learned.bets)),
        test.ledger,
        test.pilot,
        seconds + test.seconds,
        stopped or test.interrupted,
        learned.effects,
    )
    if run.interrupted:
        raise Interrupted(run)
    return run
