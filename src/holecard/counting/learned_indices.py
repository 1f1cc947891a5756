"""Convert a learner's action values by count into a chart and index plays that a person can learn.

An index play, or index, is a deviation from the chart at certain counts. One is kept only if the
learner's own experience gives significant evidence for it. The exact solver is not consulted.

Arrays are indexed by `state`, which is a hand against an upcard, and by `bin`, which is the count's
position in `COUNTS`. The last state is the offer of insurance, where HIT means insure and STAND
means decline.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from holecard._util.compiled import Array
from holecard.counting.index_search import Candidate, DecisionValues, as_indices, rank_indices
from holecard.game.actions import ACTIONS, HIT, STAND
from holecard.game.count import COUNTS, LOWEST
from holecard.game.hands import ACE
from holecard.learners.loop import TrainingLoop
from holecard.learners.states import HandStates
from holecard.strategy.chart import chart_of
from holecard.strategy.index_plays import Index, Indices, indexable_situations
from holecard.strategy.strategy import Strategy

MAX_INDICES = 75
RESAMPLES = 24
_MIN_GAIN = 1e-7  # As a share of the money staked on all decisions.
_MIN_Z = 3.5  # Hundreds of indices are tested, and none should pass by luck.
_PRIOR_SQUARES = 8.0  # Added to a sum of squares, because a few returns may happen to be equal.
_BY_COUNT = -1, len(COUNTS), len(ACTIONS)
_INSURANCE = np.array([-1])


def by_count(loop: TrainingLoop, values: Array) -> Array:
    """Reshape a counting learner's table so that the count has an axis of its own.

    Args:
        loop: The training loop, which says which actions are legal.
        values: A row for each combination of hand, upcard and count, with a column for each action.

    Returns:
        The values indexed [hand against upcard, count, action], with 0 for an illegal action.
    """
    return np.where(loop.states.legal, values, 0).reshape(_BY_COUNT)


class Trends(NamedTuple):
    """The slope of each of a learner's action values against the count, with its sampling error.

    The slopes are the evidence by which a real index play (a change of the best action with the
    count) is told from noise. A state is a hand against an upcard, and `hands` numbers the states.
    """

    hands: HandStates
    slopes: Array  # [state, action]
    variances: Array  # [state, action]: of the errors that are independent between slopes.
    shared_errors: Array  # [resample, state, action]: their products sum to the covariance.
    smoothed: Array  # [state, bin, action]: the learner's values with less noise.

    def support(
        self, stakes: Array, decisions: DecisionValues, known: Sequence[Index], new: Candidate
    ) -> bool:
        """Return whether a learner's experience gives significant evidence for a new index play.

        An index play switches between two actions at a threshold count. The action for high counts
        must gain significantly on the other as the count rises. The switch must also pay when the
        learner's values are smoothed over the counts, so that an outlier at one rare count cannot
        justify it.

        Args:
            stakes: The total that is bet at each count: how often it occurred, times the bet.
            decisions: The decisions that the index play may change.
            known: The index plays that were accepted before it.
            new: The index play to test.
        """
        if new.threshold == LOWEST:
            return False
        if new.play is None:
            states, before = _INSURANCE, np.full((1, len(COUNTS)), STAND)
            after = np.where(new.threshold <= COUNTS, HIT, before)
        else:
            states = self.hands.of[decisions.situation, decisions.upcard - 1]
            before, after = decisions.actions(known), decisions.actions([*known, new.play])
        above, below = after[:, new.threshold - LOWEST], after[:, new.threshold - LOWEST - 1]
        switches = above != below
        if not switches.any():
            return False
        states, above, below = states[switches], above[switches], below[switches]

        # The states' slopes are combined with inverse-variance weights.
        independent = self.variances[states, above] + self.variances[states, below]
        shared = self.shared_errors[:, states, above] - self.shared_errors[:, states, below]
        weights = 1 / (independent + (shared**2).sum(axis=0) + 1e-30)
        slope = weights @ (self.slopes[states, above] - self.slopes[states, below])
        error = np.sqrt(weights**2 @ independent + ((shared @ weights) ** 2).sum())

        cells = states[:, None], np.arange(len(COUNTS))
        gains = self.smoothed[*cells, after[switches]] - self.smoothed[*cells, before[switches]]
        return bool(slope > _MIN_Z * error and weights @ gains @ stakes > 0)


def _fit_lines(values: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Fit a straight line in the count to each action's values, by weighted least squares.

    Args:
        values: The values, indexed [state, position in `COUNTS`, action].
        weights: The weight of each value, such as its number of visits.

    Returns:
        The fitted values, shaped like `values`, and two arrays indexed [state, action]: the slopes,
        and the weighted sums of squares of the centred counts, which set the slopes' precision.
    """

    def weighted_sum(terms: Array) -> Array:
        return np.sum(weights * terms, axis=-2, keepdims=True)

    size = np.maximum(weighted_sum(np.ones(1)), 1e-12)
    centred = COUNTS[:, None] - weighted_sum(COUNTS[:, None]) / size
    squares = weighted_sum(centred**2) + 1e-6
    slopes = weighted_sum(centred * values) / squares
    return weighted_sum(values) / size + slopes * centred, slopes[..., 0, :], squares[..., 0, :]


def _trends_from_returns(loop: TrainingLoop, q: Array) -> Trends:
    """Estimate each action value's slope against the count from the returns seen in training.

    Exploration biases the level of those returns, so only their slopes and variances are used.

    Args:
        loop: The training loop, which has tallied the returns by state, count and action.
        q: The learner's values, indexed [state, count, action]. Straight lines through them become
            the result's `smoothed` values.
    """
    visits, totals, squares = (sums.reshape(_BY_COUNT) for sums in loop.returns.transpose(2, 0, 1))
    _, slopes, count_squares = _fit_lines(totals / np.maximum(visits, 1), visits)
    size = np.maximum(visits.sum(axis=1), 1)
    variance = (squares.sum(axis=1) - totals.sum(axis=1) ** 2 / size + _PRIOR_SQUARES) / size
    smoothed, _, _ = _fit_lines(q, visits)
    no_shared_errors = np.zeros((0, *slopes.shape))
    return Trends(loop.hands, slopes, variance / count_squares, no_shared_errors, smoothed)


def _trends_from_resamples(loop: TrainingLoop, q: Array) -> Trends:
    """Estimate each action value's slope against the count, with errors by the bootstrap.

    Args:
        loop: The training loop, whose learner can make bootstrap copies of itself. The scatter of
            the copies' slopes gives the errors.
        q: The learner's values, indexed [state, count, action], to which the slopes are fitted.
    """
    visits = loop.visits.reshape(_BY_COUNT).sum(axis=(0, 2))
    centred = COUNTS - np.average(COUNTS, weights=visits + 1e-12)
    to_slope = visits * centred / (visits @ centred**2 + 1e-6)
    resampled = np.array(
        [to_slope @ by_count(loop, copy.values()) for copy in loop.resamples(RESAMPLES)]
    )
    errors = (resampled - resampled.mean(axis=0)) / np.sqrt(RESAMPLES - 1)
    slopes = to_slope @ q
    return Trends(loop.hands, slopes, np.zeros_like(slopes), errors, q)


def trends_of(loop: TrainingLoop, q: Array) -> Trends:
    """Estimate the slope of each of a learner's action values against the count, with its error.

    The errors come from bootstrap copies of the learner if it can make them. Otherwise slopes and
    errors both come from the returns that were seen in training.

    Args:
        loop: The training loop, which holds the trained learner.
        q: The learner's values, indexed [hand against upcard, count, action].
    """
    estimate = _trends_from_resamples if loop.learner.offers("resampled") else _trends_from_returns
    return estimate(loop, q)


def chart_and_indices(
    loop: TrainingLoop, q: Array, bets: Array, trends: Trends
) -> tuple[Strategy, Indices]:
    """Condense a learner's action values by count into a base strategy and a list of index plays.

    The strategy is a chart of the actions that are best on average over the counts. The index plays
    are the statistically significant deviations from it at certain counts, most valuable first.

    Args:
        loop: The training loop, for its rules and for how often each state occurred.
        q: The values to maximise, indexed [hand against upcard, count, action].
        bets: The bet at each count.
        trends: The slopes of the values against the count, which test each play's significance.
    """
    rules, hands = loop.rules, loop.hands
    visits = by_count(loop, loop.visits).sum(axis=-1)
    of_state, of_count = visits.sum(axis=1) + 1e-9, visits.sum(axis=0) + 1e-9
    # The chart has the best action when the count is not known, which also averages out noise.
    averaged = np.einsum("sb,sba->sa", visits + of_count / of_count.sum(), q)[: len(hands)]
    strategy = chart_of(hands.greedy(averaged), rules).strategy(rules)

    stakes = of_count * bets
    values = np.outer(of_state / of_state.sum(), stakes / stakes.sum())[..., None] * q
    insuring = (values[-1, :, HIT] - values[-1, :, STAND]) * bool(rules.deck[ACE - 1])
    states = np.flatnonzero(indexable_situations(strategy, rules)[hands.situation])
    upcards = hands.up[states] + 1
    decisions = DecisionValues(strategy, hands.situation[states], upcards, values[states], insuring)
    found = rank_indices(decisions, _MIN_GAIN, partial(trends.support, stakes))
    return strategy, as_indices(found[:MAX_INDICES])
