"""Any learner as a counter: it learns the plays, other rounds set the bets, and more test both."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from holecard.counting.bets.betting import Betting
from holecard.counting.bets.ramp import best_ramp, pooled, ramp_of
from holecard.counting.learned.linear import linear_dealer, linear_player, weigh_edge
from holecard.counting.learned.memorise import memorise
from holecard.counting.measure import CountingPlayer, Measured, dealer_of, measure
from holecard.counting.run import CountRun
from holecard.game.actions import ACTIONS
from holecard.game.count import COUNTS, NO_COUNT, System
from holecard.game.rules import Rules
from holecard.learners.loop import Loop
from holecard.learners.regression import least_squares, symmetric
from holecard.simulation.ledger import Ledger
from holecard.simulation.simulate import Dealer, deal_out
from holecard.support.compiled import Array
from holecard.support.errors import Interrupted
from holecard.support.threads import Progress

_HURRIED = 10_000_000  # After Ctrl-C, the most rounds for the bets and for the test.
_EDGE, _BETS = 2**32, 2**33  # Where their jobs are numbered from, so that no test has their shoes.

Play = Callable[[Dealer, int, float], Array]  # (dealer, first job, share of the rounds)


class Counting(NamedTuple):
    """What a `Training` needs besides, if it observes the count or the shoe."""

    system: System
    spread: float
    test_rounds: int

    def describe(self) -> dict[str, Any]:
        return self._asdict() | {"system": self.system.model_dump(mode="json")}


class _Learned(NamedTuple):
    player: CountingPlayer
    bets: Array  # [place in COUNTS]
    effects: Array | None = None


def _bets(books: Array, spread: float, decimals: int) -> tuple[Array, Array]:
    """By count: the bet, and what a unit of mean square costs at that bet.

    What raises SCORE is value less bet / 2K of the mean square, and not value alone.
    """
    counts, rows = pooled(Ledger(books).sums, [])  # Real winnings: a learner never sees luck.
    bets, scale = best_ramp(rows, spread, np.ones(len(counts)))
    bets = np.clip(bets.round(decimals), 1, spread)
    _, totals, _ = rows.T
    wins = bets @ totals > 0 and bets.max() > 1
    by_count = bets[np.maximum(np.searchsorted(counts, COUNTS, "right") - 1, 0)]
    return by_count, by_count / (2 * scale) * wins


def _from_count(loop: Loop, counting: Counting, play: Play) -> _Learned:
    shape = -1, len(COUNTS), len(ACTIONS)
    q = np.where(loop.states.legal, loop.values(), -np.inf).reshape(shape)
    visits = loop.visits.reshape(shape).sum(axis=-1)
    faced, often = visits.sum(axis=1), visits.sum(axis=0)
    usual = int(often.argmax())
    strategy, indices = memorise(loop.rules, q, faced, often, usual, most=None)
    bold = CountingPlayer(strategy, counting.system, indices)
    books = play(dealer_of(bold, loop.rules, 0, loop.seed, fair=False), _BETS, 1)
    bets, caution = _bets(books, counting.spread, decimals=0)  # A person bets whole units.
    q -= caution[:, None] * loop.mean_squares().reshape(shape)
    strategy, indices = memorise(loop.rules, q, faced, often * bets, usual)
    return _Learned(CountingPlayer(strategy, counting.system, indices), bets)


def _effects_of_removal(edge: Array, rules: Rules) -> Array:
    """What the fitted edge says of taking one card from a full shoe, with standard errors."""
    cards, shares = rules.shoe.sum(), rules.shoe / rules.shoe.sum()
    moved = np.column_stack([np.zeros(10), (shares - np.eye(10)) * rules.deck_size / (cards - 1)])
    sums = symmetric(edge)
    mean_square = sums[-1, -1] / max(sums[0, 0], 1)
    covariance = np.linalg.pinv(sums[:-1, :-1], 1e-10) * mean_square
    errors = np.sqrt(np.maximum(np.diag(moved @ covariance @ moved.T), 0))
    return np.array([moved @ least_squares(edge), errors])


def _from_shoe(loop: Loop, counting: Counting, play: Play) -> _Learned:
    """Half of the rounds weigh the edge before the deal, and the other half set the bets."""
    linear, game = linear_player(loop), (loop.rules, loop.seed)
    edge = play(partial(weigh_edge, linear, *game), _EDGE, 0.5)
    linear = linear._replace(edge=least_squares(edge))
    books = play(linear_dealer(linear, *game, fair=False), _BETS, 0.5)
    bets, caution = _bets(books, counting.spread, decimals=2)
    player = CountingPlayer(
        linear.from_a_full_shoe(), NO_COUNT, linear=linear._replace(caution=caution)
    )
    return _Learned(player, bets, _effects_of_removal(edge, loop.rules))


def for_the_plays(rounds: int) -> int:
    """A fifth of a counter's budget is kept to set its bets."""
    return rounds - rounds // 5


def train_counter(
    loop: Loop, counting: Counting, request: dict[str, Any], workers: int | None, progress: Progress
) -> CountRun:
    """After Ctrl-C the bets and the test are finished in a few seconds."""
    for_bets, test_rounds = request["rounds"] - loop.budget, counting.test_rounds
    total, stopped = request["rounds"] + test_rounds, False
    finish = _from_count if loop.observe == "count" else _from_shoe
    played = 0

    def onward(done: int, _: int) -> None:
        progress(played + done, total)

    def play(dealer: Dealer, first_job: int, share: float) -> Array:
        nonlocal played
        rounds = int(share * for_bets)
        dealt = deal_out(lambda job, size: dealer(first_job + job, size), rounds, workers, onward)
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
        learned = finish(loop, counting, play)
    except KeyboardInterrupt:
        if not loop.played:
            raise
        stopped, played = True, loop.played
        for_bets, test_rounds = min(for_bets, _HURRIED), min(test_rounds, _HURRIED)
        learned = finish(loop, counting, play)
    seconds = time.perf_counter() - start
    try:
        test = measured(test_rounds)
    except KeyboardInterrupt:
        test, stopped = measured(min(test_rounds, 1_000_000)), True
    run = CountRun(
        request,
        loop.rules,
        learned.player,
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
