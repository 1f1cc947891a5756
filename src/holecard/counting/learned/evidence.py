"""Whether a learner's own rounds support an index. The solver has no say in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.indices.search import Found, Looks
from holecard.game.actions import ACTIONS, HIT, STAND
from holecard.game.count import COUNTS
from holecard.learners.loop import TrainingLoop
from holecard.learners.states import HandStates
from holecard.strategy.index_plays import Index

SURE = 3.5  # Standard errors. Hundreds of indices are tried, and none should pass by luck.
RESAMPLES = 24
_DOUBT = 8.0  # Added to a sum of squares, as a few returns may be alike by chance.
_BY_COUNT = -1, len(COUNTS), len(ACTIONS)
_INSURANCE = np.array([-1])  # The last look.


class Evidence(NamedTuple):
    """How the worth of each action moves with the count, and how well that is known."""

    hands: HandStates
    slopes: Array  # [look, action]
    variances: Array  # [look, action], of the errors that slopes do not share
    shared: Array  # [resample, look, action]: errors that they do, whose squares add up
    smooth: Array  # [look, place in COUNTS, action]: the learner's values, less their jitter

    def supports(self, stakes: Array, looks: Looks, known: Sequence[Index], found: Found) -> bool:
        """The action for high counts must surely gain on the other as the count rises. And the
        switch must pay by the trend of the learner's values, not by a freak at one rare count.
        `stakes` is the money bet at each count.
        """
        if found.threshold == COUNTS[0]:
            return False
        if found.play is None:
            look, before = _INSURANCE, np.full((1, len(COUNTS)), STAND)
            after = np.where(found.threshold <= COUNTS, HIT, before)
        else:
            look = self.hands.of[looks.situation, looks.upcard - 1]
            before, after = looks.actions(known), looks.actions([*known, found.play])
        place = found.threshold - COUNTS[0]
        above, below = after[:, place], after[:, place - 1]
        turns = above != below
        if not turns.any():
            return False
        look, above, below = look[turns], above[turns], below[turns]

        own = self.variances[look, above] + self.variances[look, below]
        shared = self.shared[:, look, above] - self.shared[:, look, below]
        weights = 1 / (own + (shared**2).sum(axis=0) + 1e-30)
        slope = weights @ (self.slopes[look, above] - self.slopes[look, below])
        error = np.sqrt(weights**2 @ own + ((shared @ weights) ** 2).sum())

        at = look[:, None], np.arange(len(COUNTS))
        gains = self.smooth[*at, after[turns]] - self.smooth[*at, before[turns]]
        return bool(slope > SURE * error and weights @ gains @ stakes > 0)


def _lines(values: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Least squares along the counts: the line, its slope, and the scatter of the counts."""

    def total(terms: Array) -> Array:
        return np.sum(weights * terms, axis=-2, keepdims=True)

    size = np.maximum(total(np.ones(1)), 1e-12)
    centred = COUNTS[:, None] - total(COUNTS[:, None]) / size
    scatter = total(centred**2) + 1e-6
    slope = total(centred * values) / scatter
    return total(values) / size + slope * centred, slope[..., 0, :], scatter[..., 0, :]


def _from_returns(loop: TrainingLoop, values: Array) -> Evidence:
    """Real returns tell the slopes. Exploring lowers them all, so they cannot tell an index."""
    tried, won, squares = (sums.reshape(_BY_COUNT) for sums in loop.returns.transpose(2, 0, 1))
    _, slopes, scatter = _lines(won / np.maximum(tried, 1), tried)
    tries = np.maximum(tried.sum(axis=1), 1)
    spread = (squares.sum(axis=1) - won.sum(axis=1) ** 2 / tries + _DOUBT) / tries
    smooth, _, _ = _lines(values, tried)
    unshared = np.zeros((0, *slopes.shape))
    return Evidence(loop.hands, slopes, spread / scatter, unshared, smooth)


def _from_resamples(loop: TrainingLoop, values: Array) -> Evidence:
    often = loop.visits.reshape(_BY_COUNT).sum(axis=(0, 2))
    centred = COUNTS - np.average(COUNTS, weights=often + 1e-12)
    to_slope = often * centred / (often @ centred**2 + 1e-6)
    others = np.array(
        [to_slope @ by_count(loop, other.values()) for other in loop.resamples(RESAMPLES)]
    )
    shared = (others - others.mean(axis=0)) / np.sqrt(RESAMPLES - 1)
    slopes = to_slope @ values
    return Evidence(loop.hands, slopes, np.zeros_like(slopes), shared, values)


def by_count(loop: TrainingLoop, values: Array) -> Array:
    """[look, place in COUNTS, action], with 0 where illegal."""
    return np.where(loop.states.legal, values, 0).reshape(_BY_COUNT)


def evidence_of(loop: TrainingLoop, values: Array) -> Evidence:
    """`values` are the learner's, `by_count`."""
    weigh = _from_resamples if loop.learner.offers("resampled") else _from_returns
    return weigh(loop, values)
