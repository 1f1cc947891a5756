"""A learner that has played, boiled down to a player and its bets.

The bets go by the learner's own edges, if it offers them, and otherwise by rounds kept back.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.bets.ramp import best_ramp, pooled
from holecard.counting.learned.evidence import RESAMPLES, by_count, evidence_of
from holecard.counting.learned.least_squares import least_squares, symmetric
from holecard.counting.learned.linear import EDGE_STEP, linear_dealer, linear_player, weigh_edge
from holecard.counting.learned.memorise import memorise
from holecard.counting.measure import CountingPlayer, dealer_of
from holecard.game.count import COUNTS, System
from holecard.game.rules import Rules
from holecard.learners.loop import TrainingLoop
from holecard.simulation.accumulators import RunningSums
from holecard.simulation.simulator import JobRunner

_EDGE, _BETS = 2**32, 2**33  # Where their jobs are numbered from, so that no test has their shoes.

Play = Callable[[JobRunner, int, float], Array]  # (dealer, first job, share of the rounds)


class Learned(NamedTuple):
    player: CountingPlayer
    bets: Array  # [place in COUNTS]
    effects: Array | None = None


def _bets(sums: Array, spread: float, decimals: int) -> tuple[Array, Array]:
    """By count: the bet, and what a unit of mean square costs at that bet.

    What raises SCORE is value less bet / 2K of the mean square, and not value alone.
    """
    counts, rows = pooled(sums, [])
    bets, scale = best_ramp(rows, spread, np.ones(len(counts)))
    bets = np.clip(bets.round(decimals), 1, spread)
    _, totals, _ = rows.T
    wins = bets @ totals > 0 and bets.max() > 1
    at_count = bets[np.maximum(np.searchsorted(counts, COUNTS, "right") - 1, 0)]
    return at_count, at_count / (2 * scale) * wins


def _real_sums(dealer: JobRunner, play: Play, share: float) -> Array:
    """By count: rounds, winnings and their squares. A learner never sees luck."""
    sums: Array = RunningSums(play(dealer, _BETS, share)).sums
    return sums


def _expected_sums(counts: Array, edges: Array, squares: Array) -> Array:
    """The same, as the learner expects them of rounds at these counts."""
    places = (np.clip(counts, COUNTS[0], COUNTS[-1]) - COUNTS[0]).astype(int)
    return np.column_stack([np.bincount(places, w, len(COUNTS)) for w in (None, edges, squares)])


def from_count(loop: TrainingLoop, system: System, spread: float, play: Play) -> Learned:
    q = by_count(loop, loop.values())
    visits, evidence = by_count(loop, loop.visits).sum(axis=-1), evidence_of(loop, q)

    def player(values: Array, bets: Array) -> CountingPlayer:
        strategy, indices = memorise(loop.rules, values, visits, bets, evidence)
        return CountingPlayer(strategy, system, indices)

    if loop.samples:
        counts = np.concatenate(loop.shoes_met)
        sums = _expected_sums(counts[:, 0], *loop.before_deal(counts))
    else:
        bold = player(q, np.ones(len(COUNTS)))
        sums = _real_sums(dealer_of(bold, loop.rules, 0, loop.seed, fair=False), play, 1)
    bets, caution = _bets(sums, spread, decimals=0)  # A person bets whole units.
    return Learned(player(q - caution[:, None] * by_count(loop, loop.mean_squares()), bets), bets)


def _effects_of_removal(edge: Array, covariance: Array, rules: Rules) -> Array:
    """What the fitted edge says of taking one card from a full shoe, with standard errors."""
    cards, shares = rules.shoe.sum(), rules.shoe / rules.shoe.sum()
    moved = np.column_stack([np.zeros(10), (shares - np.eye(10)) * rules.deck_size / (cards - 1)])
    errors = np.sqrt(np.maximum(np.diag(moved @ covariance @ moved.T), 0))
    return np.array([moved @ edge, errors])


def _real_edge(lower: Array) -> tuple[Array, Array]:
    """The weights that fit real winnings, and their covariance."""
    sums = symmetric(lower)
    mean_square = sums[-1, -1] / max(sums[0, 0], 1)
    return least_squares(lower), np.linalg.pinv(sums[:-1, :-1], 1e-10) * mean_square


def _expected_edge(loop: TrainingLoop, shoes: Array) -> tuple[Array, Array]:
    """The same for the learner's edges. Unless it can be resampled its own errors are unknown."""
    rng = np.random.default_rng(loop.seed)

    def fitted(source: TrainingLoop, shoes: Array) -> Array:
        edges, _ = source.before_deal(shoes)
        features = np.column_stack([np.ones(len(shoes)), shoes])
        weights: Array = np.linalg.pinv(features.T @ features, 1e-10) @ (edges @ features)
        return weights

    edge = fitted(loop, shoes)
    if not loop.learner.offers("resampled"):
        return edge, np.full((len(edge), len(edge)), np.nan)
    others = [fitted(other, rng.choice(shoes, len(shoes))) for other in loop.resamples(RESAMPLES)]
    return edge, np.cov(others, rowvar=False)


def from_shoe(loop: TrainingLoop, system: System, spread: float, play: Play) -> Learned:
    """Of rounds kept back, half weigh the edge before the deal, and half set the bets."""
    linear, game = linear_player(loop), (loop.rules, loop.seed)
    if loop.samples:
        shoes = np.concatenate(loop.shoes_met)
        edge, covariance = _expected_edge(loop, shoes)
        counts = np.floor((edge[0] + shoes @ edge[1:]) / EDGE_STEP)
        sums = _expected_sums(counts, *loop.before_deal(shoes))
    else:
        edge, covariance = _real_edge(play(partial(weigh_edge, linear, *game), _EDGE, 0.5))
        sums = _real_sums(linear_dealer(linear._replace(edge=edge), *game, fair=False), play, 0.5)
    bets, caution = _bets(sums, spread, decimals=2)
    linear = linear._replace(edge=edge, caution=caution)
    effects = _effects_of_removal(edge, covariance, loop.rules)
    player = CountingPlayer(linear.from_a_full_shoe(), system, linear=linear)
    return Learned(player, bets, effects if np.isfinite(effects).all() else None)
