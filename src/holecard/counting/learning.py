"""Learning a counter, then measuring it on other shoes."""

import time
from typing import Any, Literal, NamedTuple

import numpy as np

from holecard.counting.measure import CountingPlayer, Measured, measure
from holecard.counting.memorise import memorise, strategy_at
from holecard.counting.ramp import Betting, best_ramp, pooled, ramp_of
from holecard.counting.run import CountRun
from holecard.game.cards import DECK
from holecard.game.count import COUNTS, System
from holecard.game.rules import Rules
from holecard.learners.linear import PLAY, WEIGH_EDGE, Evidence, play_linear
from holecard.learners.regression import Regression, least_squares, symmetric
from holecard.simulation.simulate import NO_COUNT
from holecard.support.compiled import Array
from holecard.support.errors import Interrupted
from holecard.support.threads import Progress

# Rounds to learn from, and rounds to test on.
BUDGETS = {"count": (1_500_000_000, 2_000_000_000), "shoe": (2_500_000_000, 1_500_000_000)}


class CounterTraining(NamedTuple):
    rules: Rules
    observe: Literal["count", "shoe"]
    system: System
    spread: float
    rounds: int
    test_rounds: int
    seed: int

    def describe(self) -> dict[str, Any]:
        models = {"rules": self.rules, "system": self.system}
        return self._asdict() | {name: m.model_dump(mode="json") for name, m in models.items()}


def _effects_of_removal(edge: Array, rules: Rules) -> Array:
    """What the fitted edge says of taking one card from a full shoe, with standard errors."""
    cards = 52 * rules.packs
    moved = np.column_stack([np.zeros(10), (DECK / 52 - np.eye(10)) * 52 / (cards - 1)])
    sums = symmetric(edge)
    covariance = np.linalg.pinv(sums[:-1, :-1], 1e-10) * sums[-1, -1] / max(sums[0, 0], 1)
    errors = np.sqrt(np.maximum(np.diag(moved @ covariance @ moved.T), 0))
    return np.array([moved @ least_squares(edge), errors])


def _finish(
    learner: Regression, training: CounterTraining, rounds: int
) -> tuple[CountingPlayer, Betting, Array | None]:
    """Half of `rounds` weighs the edge before the deal, and the other half sets the bets."""
    rules, tracks = training.rules, training.observe == "shoe"
    greedy: Evidence = learner.play(rounds // 2, WEIGH_EDGE)
    learner.player = learner.player._replace(edge=least_squares(greedy.edge))
    sums = learner.play(rounds - rounds // 2, PLAY).sums + (not tracks) * greedy.sums
    counts, rows = pooled(sums, [])
    bets, scale = best_ramp(rows, training.spread, np.ones(len(counts)))
    bets = np.clip(bets.round(2 * tracks), 1, training.spread)  # A person bets whole units.
    by_count = bets[np.maximum(np.searchsorted(counts, COUNTS, "right") - 1, 0)]
    # What raises SCORE is value less bet / 2K of the mean square, not value alone.
    wins = bets @ rows[:, 1] > 0 and bets.max() > 1
    linear = learner.player._replace(caution=by_count / (2 * scale) * wins)
    betting = Betting(spread=training.spread, ramp=ramp_of(by_count))
    if tracks:
        player = CountingPlayer(strategy_at(linear, rules, np.eye(11)[0]), NO_COUNT, linear=linear)
        return player, betting, _effects_of_removal(greedy.edge, rules)
    usual = int(sums[:, 0].argmax())
    strategy, indices = memorise(linear, rules, greedy.faced, sums[:, 0] * by_count, usual)
    return CountingPlayer(strategy, training.system, indices), betting, None


def train_counter(training: CounterTraining, workers: int | None, progress: Progress) -> CountRun:
    """Learn, then measure on other shoes. After Ctrl-C both are finished in a few seconds."""
    rules, _, system, _, budget, test_rounds, seed = training
    played, total, interrupted = 0, budget + test_rounds, False

    def note(rounds: int) -> None:
        nonlocal played
        played += rounds
        progress(played, total)

    learner = Regression(rules, system, seed, workers, note)
    play_linear(rules, system, learner.player, (seed,), 0)  # Compiles.
    start = time.perf_counter()
    try:
        learner.learn_plays(budget - budget // 5)
        player, betting, effects = _finish(learner, training, budget // 5)
    except KeyboardInterrupt:
        if not learner.player.weights.any():
            raise
        interrupted, test_rounds = True, min(test_rounds, 20_000_000)
        player, betting, effects = _finish(learner, training, min(budget // 5, 20_000_000))
    seconds = time.perf_counter() - start

    def measured(rounds: int) -> Measured:
        return measure(
            player, rules, 0, rounds, seed, workers, lambda n, _: progress(played + n, total)
        )

    try:
        sums, pilot, testing, cut_short = measured(test_rounds)
    except KeyboardInterrupt:
        (sums, pilot, testing, _), cut_short = measured(min(test_rounds, 1_000_000)), True
    request, stopped = training.describe(), interrupted or cut_short
    run = CountRun(
        request, rules, player, betting, sums, pilot, seconds + testing, stopped, effects
    )
    if stopped:
        raise Interrupted(run)
    return run
