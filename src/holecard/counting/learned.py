"""Train a learner to count cards, convert it into a player and bets by count, and test both.

The bets follow the learner's own estimate of the edge if it has a `before_deal` method. Otherwise
they are fitted to the real winnings of rounds that were held back from its training budget. Neither
way reduces noise with control variates, because those are built from the exact solver's values and
would leak its knowledge to the learner.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard._util.errors import Interrupted
from holecard._util.parallel import Progress
from holecard.counting.betting import Betting, Counting
from holecard.counting.indices import with_values
from holecard.counting.learned_indices import RESAMPLES, by_count, chart_and_indices, trends_of
from holecard.counting.linear import (
    EDGE_STEP,
    WEIGHTS,
    LinearPlayer,
    linear_runner,
    regression_sums,
)
from holecard.counting.player import CountingPlayer, measure, run_all_jobs
from holecard.counting.pricing import best_ramp, merge_steps, pooled, ramp_of, sums_by_count
from holecard.counting.run import CountRun
from holecard.game.actions import HIT, STAND
from holecard.game.count import COUNTS
from holecard.game.rules import Rules
from holecard.learners.interface import Learner, every_state
from holecard.learners.loop import TrainingLoop
from holecard.simulation.accumulators import RunningSums
from holecard.simulation.simulator import JobRunner

_ROUNDS_AFTER_STOP = 10_000_000  # After Ctrl-C, the most rounds for the bets and for the test.
_MAX_STEPS = 12  # A ramp in whole units never has more at the default spread.
_RIDGE = 2000.0  # Shrinks each slope towards 0, as this many samples one unit from the mean would.
_ILLEGAL = -1e9  # The value of an action that was not legal in the learner's game.
# Held-back rounds number their jobs from here, so that they share no shoe with the test.
_EDGE_JOB, _BETS_JOB = 2**32, 2**33

# Plays a share of the held-back rounds: (runner, first job, share) -> the total of its jobs.
PlayHeldBack = Callable[[JobRunner, int, float], Array]


class _Learned(NamedTuple):
    player: CountingPlayer
    bets: Array  # [bin]
    effects: Array | None = None  # [estimate or standard error, card - 1]: effects of removal.


def learning_rounds(kind: type[Learner], rounds: int) -> int:
    """Return how many of a budget of `rounds` a card-counting learner of class `kind` trains on.

    A learner that estimates its own edge, by a `before_deal` method, trains on them all. For any
    other, a fifth are held back to measure the edge at each count, from which the bets are set.
    """
    return rounds if kind.offers("before_deal") else rounds - rounds // 5


def train_counter(
    loop: TrainingLoop,
    counting: Counting,
    request: dict[str, Any],
    workers: int | None,
    progress: Progress,
    graded: bool,
) -> CountRun:
    """Train a learner, convert it into a card counter with bets, and test that on fresh shoes.

    Args:
        loop: The training loop, which holds the untrained learner.
        counting: The counting system, the bet spread and the length of the test.
        request: The settings to record with the run. Its `rounds` are the whole budget: those for
            training, and any that are held back to set the bets.
        workers: How many threads to use.
        progress: Called with the rounds done and their total.
        graded: Whether to report the value of each learned index play, as the solver computes it.

    Raises:
        Interrupted: After Ctrl-C, once the bets and a short test are finished.
    """
    held_back, test_rounds = request["rounds"] - loop.budget, counting.test_rounds
    total, played, stopped = request["rounds"] + test_rounds, 0, False
    convert = _from_count if loop.observe == "count" else _from_shoe

    def report_progress(done: int, _: int) -> None:
        progress(played + done, total)

    def play_held_back(run_job: JobRunner, first_job: int, share: float) -> Array:
        nonlocal played
        rounds = int(share * held_back)
        sums = run_all_jobs(run_job, first_job, rounds, workers, report_progress)
        played += rounds
        return sums

    start = time.perf_counter()
    try:
        loop.play(loop.budget, report_progress)
        played = loop.played
        player, bets, effects = convert(loop, counting, play_held_back)
    except KeyboardInterrupt:
        if not loop.played:
            raise
        stopped, played = True, loop.played
        held_back = min(held_back, _ROUNDS_AFTER_STOP)
        test_rounds = min(test_rounds, _ROUNDS_AFTER_STOP)
        player, bets, effects = convert(loop, counting, play_held_back)
    seconds = time.perf_counter() - start

    test = partial(measure, player, loop.rules, 0, seed=loop.seed, workers=workers)
    try:
        if graded and player.indices.rows():
            valued = with_values(
                player.indices, player.strategy, loop.rules, player.system, counting.spread
            )
            player = player._replace(indices=valued)
        tested = test(test_rounds, progress=report_progress)
    except KeyboardInterrupt:
        tested, stopped = test(min(test_rounds, 1_000_000), progress=report_progress), True
    run = CountRun(
        request,
        loop.rules,
        player,
        Betting(spread=counting.spread, ramp=ramp_of(bets)),
        tested.sample,
        tested.pilot,
        seconds + tested.seconds,
        stopped or tested.interrupted,
        effects,
    )
    if run.interrupted:
        raise Interrupted(run)
    return run


def _bets_and_risk_penalties(sums: Array, spread: float, decimals: int) -> tuple[Array, Array]:
    """Return the best bet at each count, and how much the play at that count should shun variance.

    SCORE, the risk-adjusted win rate, is maximised by the action that has the highest E[return] -
    penalty * E[return²]. The penalty is bet / 2K, where K is the bankroll for which these are Kelly
    bets. It is 0 if the bets are flat or do not win.

    Args:
        sums: For each count in `COUNTS`, the number of rounds, their total winnings with a bet of
            1, and the total of their squared winnings.
        spread: The largest bet, in minimum bets.
        decimals: The number of decimals to which bets are rounded.
    """
    counts, rows = pooled(sums, [])
    bets, scale = best_ramp(rows, spread)
    bets = np.clip(bets.round(decimals), 1, spread)
    has_edge = bets @ rows[:, 1] > 0 and bets.max() > 1
    by_bin = bets[np.maximum(np.searchsorted(counts, COUNTS, "right") - 1, 0)]
    return by_bin, by_bin / (2 * scale) * has_edge


def _from_count(loop: TrainingLoop, counting: Counting, play: PlayHeldBack) -> _Learned:
    """Convert a learner that observed the count into a chart, index plays and whole-unit bets.

    Args:
        loop: The training loop, which holds the trained learner.
        counting: The counting system and the bet spread.
        play: Simulates the rounds that were held back from training. They set the bets if the
            learner has no estimate of its own edge.
    """
    q = by_count(loop, loop.values())
    trends = trends_of(loop, q)

    def player_for(values: Array, bets: Array) -> CountingPlayer:
        strategy, indices = chart_and_indices(loop, values, bets, trends)
        return CountingPlayer(strategy, counting.system, indices)

    if loop.samples:
        counts = np.concatenate(loop.shoes_met)
        sums = sums_by_count(counts[:, 0], None, *loop.before_deal(counts))
    else:
        risk_neutral = player_for(q, np.ones(len(COUNTS)))
        run_job = risk_neutral.runner(loop.rules, 0, loop.seed, reduce_variance=False)
        sums = RunningSums(play(run_job, _BETS_JOB, 1)).sums
    bets, penalties = _bets_and_risk_penalties(sums, counting.spread, decimals=0)
    if (merged := merge_steps(sums, bets, _MAX_STEPS)) is not None:
        bets, penalties = _bets_and_risk_penalties(merged, counting.spread, decimals=0)
    risk_averse = q - penalties[:, None] * by_count(loop, loop.mean_squares())
    return _Learned(player_for(risk_averse, bets), bets)


def _from_shoe(loop: TrainingLoop, counting: Counting, play: PlayHeldBack) -> _Learned:
    """Convert a learner that observed the cards left into a `LinearPlayer` and its bets.

    That player's action values and edge are linear in the composition of the unseen cards.

    Args:
        loop: The training loop, which holds the trained learner.
        counting: The counting system and the bet spread.
        play: Simulates the rounds that were held back from training. They fit the edge and set the
            bets if the learner has no estimate of its own edge.
    """
    linear, rules, seed = _linearise(loop), loop.rules, loop.seed
    if loop.samples:
        shoes = np.concatenate(loop.shoes_met)
        edge, covariance = _fit_expected_edge(loop, shoes)
        counts = np.floor((edge[0] + shoes @ edge[1:]) / EDGE_STEP)
        sums = sums_by_count(counts, None, *loop.before_deal(shoes))
    else:
        # Half of the held-back rounds fit the edge, and the other half set the bets.
        products = play(partial(regression_sums, linear, rules, seed), _EDGE_JOB, 0.5)
        edge, covariance = _fit_observed_edge(products)
        run_job = linear_runner(linear._replace(edge=edge), rules, seed, reduce_variance=False)
        sums = RunningSums(play(run_job, _BETS_JOB, 0.5)).sums
    bets, penalties = _bets_and_risk_penalties(sums, counting.spread, decimals=2)
    linear = linear._replace(edge=edge, caution=penalties)
    effects = _effects_of_removal(edge, covariance, loop.rules)
    player = CountingPlayer(linear.full_shoe_strategy(), counting.system, linear=linear)
    return _Learned(player, bets, effects if np.isfinite(effects).all() else None)


def _linearise(loop: TrainingLoop) -> LinearPlayer:
    """Return a player whose action values are a linear approximation of the trained learner's.

    The learner in `loop` observes how many of each card are left. The slopes of its values in those
    ten features are taken by central differences around a full shoe. The player's `edge` (its model
    of a round's EV) and `caution` (its penalty on variance) are left at 0 for the caller to fill
    in.
    """
    full_shoe = every_state(loop.learner.states)

    def values(features: Array) -> Array:
        shoe = np.tile(features.astype(np.float32), (len(full_shoe.state), 1))
        return np.where(full_shoe.legal, loop.values(replace(full_shoe, shoe=shoe)), _ILLEGAL)

    directions = np.eye(10) - 0.1  # The features always add up to 0.
    slopes = ((values(direction) - values(-direction)) / 2 for direction in directions)
    weights = np.stack([values(np.zeros(10)), *slopes], axis=-1)
    insurance = weights[-1, HIT] - weights[-1, STAND]
    weights[-1] = 0  # Insurance's state is reused for decisions that never occur, which stand.
    state_of = loop.hands.of % len(weights)
    no_edge, no_penalties = np.zeros(WEIGHTS), np.zeros(len(COUNTS))
    return LinearPlayer(state_of, weights, loop.mean_squares(), insurance, no_edge, no_penalties)


def _fit_observed_edge(products: Array) -> tuple[Array, Array]:
    """Fit the player's edge as a linear function of the cards left, by ridge regression.

    There is a feature for each of the ten card values: how many more of that card a deck's worth of
    the unseen cards holds than a fresh deck does, before the deal.

    Args:
        products: The 12 × 12 sum over rounds of z zᵀ, for z = (1, the ten features, the winnings).

    Returns:
        The 11 weights, with the intercept first, and an estimate of their covariance matrix.
    """
    gram, mean_square = products[:-1, :-1], products[-1, -1] / max(products[0, 0], 1)
    penalty = np.diag([1e-3] + [_RIDGE] * 10)  # The intercept is hardly shrunk.
    weights = np.linalg.solve(gram + penalty, products[:-1, -1])
    return weights, np.linalg.pinv(gram, 1e-10) * mean_square


def _fit_expected_edge(loop: TrainingLoop, shoes: Array) -> tuple[Array, Array]:
    """Fit a linear function of the cards left to the learner's own estimates of its edge.

    Args:
        loop: The training loop, which holds the trained learner.
        shoes: A row for each of a sample of shoes met in training. For each of the ten card values,
            it says how many more a deck's worth of the unseen cards holds than a fresh deck does.

    Returns:
        The 11 least-squares weights, with the intercept first, and their bootstrap covariance
        matrix. That is NaN if the learner cannot make bootstrap copies of itself.
    """
    rng = np.random.default_rng(loop.seed)

    def fit(source: TrainingLoop, shoes: Array) -> Array:
        edges, _ = source.before_deal(shoes)
        features = np.column_stack([np.ones(len(shoes)), shoes])
        weights: Array = np.linalg.pinv(features.T @ features, 1e-10) @ (edges @ features)
        return weights

    edge = fit(loop, shoes)
    if not loop.learner.offers("resampled"):
        return edge, np.full((WEIGHTS, WEIGHTS), np.nan)
    resampled = [fit(copy, rng.choice(shoes, len(shoes))) for copy in loop.resamples(RESAMPLES)]
    return edge, np.cov(resampled, rowvar=False)


def _effects_of_removal(edge: Array, covariance: Array, rules: Rules) -> Array:
    """Return how a fitted edge changes when one card of each value is removed from a full shoe.

    Args:
        edge: The weights of a linear model of the player's edge: an intercept, and a slope for each
            card's surplus per deck among the unseen cards.
        covariance: The covariance matrix of those weights.
        rules: The game, which gives the full shoe.

    Returns:
        Two rows, each from ace to ten: the changes, and their standard errors.
    """
    cards = rules.shoe.sum()
    features = (rules.shoe / cards - np.eye(10)) * rules.deck_size / (cards - 1)
    change = np.column_stack([np.zeros(10), features])
    errors = np.sqrt(np.maximum(np.diag(change @ covariance @ change.T), 0))
    return np.array([change @ edge, errors])
