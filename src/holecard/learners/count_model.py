"""`model` with a count. The chances move along one line, and each count is a tilt along it."""

import copy
from typing import Self

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from holecard._util.compiled import Array
from holecard.game.count import COUNTS, ZERO
from holecard.learners.counters import DEALS, PoolingCounter
from holecard.learners.interface import Seen

TILTS, ROUGH_TILTS = 25, 5  # So many are planned, and for a resample so many.
_RARE = 1e-4  # Counts beyond this share of rounds are played like the last one before them.
_BENDS = np.diff(np.eye(len(COUNTS)), 2, axis=0)
_SQUARED = _BENDS.T @ _BENDS + 1e-9 * np.eye(len(COUNTS))
_ROUGHNESS = np.array([np.pad(_SQUARED.diagonal(band), (band, 0)) for band in (2, 1, 0)])


def _smoothed(means: Array, precisions: Array) -> Array:
    """Whittaker's smoother, as stiff as makes the means likeliest. A true count's tilt is nearly
    a straight line, and a running count's is not.
    """
    unit = precisions.sum() + 1
    fits = []
    for stiffness in unit * np.geomspace(1e-4, 1e3, 8):
        factor = cholesky_banded(stiffness * _ROUGHNESS + np.outer([0, 0, 1], precisions))
        curve = cho_solve_banded((factor, False), precisions * means)
        misfit = precisions @ (means * (means - curve)) + 2 * np.log(factor[-1]).sum()
        fits.append((misfit - len(COUNTS) * np.log(stiffness), curve))
    _, likeliest = min(fits, key=lambda fit: fit[0])
    return np.asarray(likeliest)


class CountModel(PoolingCounter):
    def start(self) -> None:
        super().start()
        self.by_count, self.tilts = np.zeros((len(COUNTS), len(DEALS))), TILTS

    def _pool(self, before_deal: Array, deal: Array) -> None:
        np.add.at(self.by_count.ravel(), _places(before_deal) * len(DEALS) + deal, 1.0)

    def _fit(self) -> tuple[Array, Array, Array]:
        """The mean chances, how one unit of tilt changes them, and each count's tilt."""
        mean, cards = self._mean_chances(), self.by_count @ DEALS
        seen = cards.sum(axis=1)
        excess = cards - np.outer(seen, mean)
        line = (COUNTS - np.average(COUNTS, weights=seen + 1e-9)) @ excess
        line /= np.sqrt(line**2 @ (1 / mean)) + 1e-12  # Now one card tells a tilt to within 1.
        return mean, line, _smoothed(excess @ (line / mean) / np.maximum(seen, 1), seen)

    def _plan(self) -> None:
        mean, line, self.tilt = self._fit()
        often = self.by_count.sum(axis=1) + 1e-9
        chances = mean + np.outer(self.tilt, line)
        depletion = self._depletion(np.average((chances**2).sum(axis=1), weights=often))
        if self.tilts == TILTS:  # A resample keeps the mix, which is slow to find.
            self.mix = self.planner.weigh(mean, depletion)
        # A count at a choice takes in the cards on the table, and a plan starts before the deal.
        self.shift = self.mix.shift @ (line / mean)
        low, high = np.quantile(self.tilt, [_RARE, 1 - _RARE], weights=often, method="inverted_cdf")
        margin = np.abs(self.shift).max() + 1e-9
        self.planned = np.linspace(low - margin, high + margin, self.tilts)
        self.plan = self.planner.plan(mean + np.outer(self.planned, line), depletion, self.mix)

    def _at_choice(self, table: Array, seen: Seen) -> Array:
        """Between the two nearest rows of `table[planned tilt, look, action]`."""
        look = seen.state // self.states.per_look
        tilt = self.tilt[_places(seen.shoe)] - self.shift[look]
        row = np.interp(tilt, self.planned, np.arange(self.tilts))
        lower = np.minimum(row.astype(int), self.tilts - 2)
        beyond = (row - lower)[:, None]
        between: Array = (1 - beyond) * table[lower, look] + beyond * table[lower + 1, look]
        return between

    def values(self, seen: Seen) -> Array:
        return self._at_choice(self._planned().plan.values, seen)

    def mean_squares(self, seen: Seen) -> Array:
        return self._at_choice(self._planned().plan.squares, seen)

    def before_deal(self, shoes: Array) -> tuple[Array, Array]:
        tilt, plan = self._planned().tilt[_places(shoes)], self.plan
        return np.interp(tilt, self.planned, plan.edge), np.interp(tilt, self.planned, plan.square)

    def resampled(self) -> Self:
        """A bootstrap. Given the count, one round's deal tells next to nothing of another's."""
        other = copy.copy(self._planned())
        other.by_count, other.tilts = self.rng.poisson(self.by_count).astype(float), ROUGH_TILTS
        other.deals = other.by_count.sum(axis=0)
        other._plan()
        return other


def _places(counts: Array) -> Array:
    return counts[:, 0].astype(np.intp) + ZERO
