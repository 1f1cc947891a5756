"""95% confidence intervals over seeds, whose results are often few, skewed and tied."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from holecard._util.compiled import Array

TAIL = 0.025  # The probability outside each end of an interval.
TIE_TOLERANCE = 1e-12
# An outcome of probability 1/4 moves the interquartile mean. Ten seeds include it 94% of the time.
REPRESENTATIVE_SEEDS = 10


class Interval(NamedTuple):
    """An estimate with the ends of its 95% confidence interval."""

    value: float
    low: float
    high: float

    def is_below(self, other: "Interval") -> bool:
        """Return whether this interval lies wholly below the other."""
        return self.high < other.low


def t_margin(error: float, samples: int) -> float:
    """Return half the width of a 95% Student's t interval for a mean.

    Args:
        error: The standard error of the mean.
        samples: The number of values that the mean is of.
    """
    return float(special.stdtrit(samples - 1, 1 - TAIL) * error)


def mean_interval(values: Array, near: float, far: float, trim: float = 0) -> Interval:
    """Return the mean of one result for each seed, or its trimmed mean, with a 95% interval.

    The values must lie between the limits `near` and `far`. If there are only a few and they are
    all equal, they say nothing about the spread, so the interval is that whole range.

    Args:
        values: One value for each seed.
        near: The limit against which the values may crowd, such as a regret of 0.
        far: The limit towards which they may have a long tail. It may be below `near`.
        trim: The fraction to leave out at each end. 0.25 gives the interquartile mean.
    """
    sign, span = math.copysign(1, far - near), abs(far - near)
    distances = np.sort(np.maximum(sign * (values - near), 0))
    cut = int(trim * len(values))
    mean = float(distances[cut : len(values) - cut].mean())
    if np.ptp(distances) < TIE_TOLERANCE and len(values) < REPRESENTATIVE_SEEDS:
        ends = 0.0, span
    else:
        least, most = _yuen_interval(distances, mean, trim)
        ends = max(least, 0), min(most, span)
    low, high = sorted(near + sign * end for end in ends)
    return Interval(near + sign * mean, low, high)


def _winsorised(ordered: Array, cut: int) -> Array:
    return ordered.clip(ordered[cut], ordered[-1 - cut])


def _yuen_interval(ordered: Array, mean: float, trim: float) -> tuple[float, float]:
    """Return the ends of a 95% interval for a trimmed mean, by Yuen's (1974) trimmed t method.

    Yuen's interval is widened in two ways. Its upper end is extended to allow for skew. And since
    trimming a small sample can discard typical values, as when a third of all training runs fail,
    its margin is at least that of an ordinary t interval in which only the values that are almost
    surely outliers have been clipped.

    Args:
        ordered: The values, none negative, in ascending order.
        mean: Their trimmed mean.
        trim: The fraction of the values that was left out at each end.
    """
    size, cut, largest = len(ordered), int(trim * len(ordered)), float(ordered[-1])
    middle = _winsorised(ordered, cut)
    # At least this many values lie in each trimmed tail of the population, 999 times in 1,000.
    outliers = int(np.sum(special.bdtr(np.arange(size), size, trim) < 0.001))
    inliers = _winsorised(ordered, outliers)
    if np.ptp(middle) < TIE_TOLERANCE:
        return min(float(inliers[0]), mean), max(float(inliers[-1]), mean)
    kept = size - 2 * cut
    yuen = t_margin(math.sqrt(size * middle.var() / (kept * (kept - 1))), kept)
    margin = max(yuen, t_margin(inliers.std(ddof=1) / math.sqrt(size), size))

    # On a log scale the top is mean * exp(yuen / mean), which explodes when the mean is near 0.
    # So the factor by which it widens the margin stops growing at yuen = mean, where it is 1.72.
    skewed_top = mean + yuen * float(special.exprel(min(yuen / mean, 1)))
    # A trimmed mean ignores the tail, so the largest value is a distribution-free bound for it.
    top = max(mean + margin, min(skewed_top, largest) if cut else skewed_top)
    return mean - margin, min(top, largest) if cut and size >= REPRESENTATIVE_SEEDS else top


def shortfall_interval(values: Array, near: float, far: float) -> Interval:
    """Return the mean and 95% interval of values that are mostly small and rarely large.

    Squared errors are an example. This is a t interval whose far end is extended to allow for one
    more value as large as the largest (the gamma interval of Fay and Feuer, 1997). Fewer than ten
    values tell little about the shape of the tail, so the far end is then at least the chi-squared
    bound for squares of normal errors.

    Args:
        values: One value for each seed.
        near: The limit that most values lie close to, such as an error of 0.
        far: The limit towards which they have a long tail. It may be below `near`.
    """
    value, *ends = mean_interval(values, near, far)
    distances = np.abs(values - near)
    if distances.max() > TIE_TOLERANCE:
        padded = np.append(distances, distances.max())
        scale = padded @ padded / padded.sum()
        total = scale * special.gammaincinv(padded.sum() / scale, 1 - TAIL)
        if len(values) < REPRESENTATIVE_SEEDS:
            chi_squared = special.chdtri(len(values), 1 - TAIL)
            total = max(total, distances.sum() * len(values) / chi_squared)
        ends.append(near + math.copysign(min(total / len(values), abs(far - near)), far - near))
    return Interval(value, min(ends), max(ends))


def proportion_interval(proportion: float, trials: int) -> Interval:
    """Return a proportion with its 95% Clopper-Pearson (1934) interval.

    Args:
        proportion: The share of successes, or any mean of values from 0 to 1.
        trials: The number of independent values that it is the mean of.
    """
    wins, losses = proportion * trials, (1 - proportion) * trials
    low = special.betaincinv(wins, losses + 1, TAIL) if wins > 0 else 0
    high = special.betaincinv(wins + 1, losses, 1 - TAIL) if losses > 0 else 1
    return Interval(proportion, float(low), float(high))


def probability_lower(ours: Array, theirs: Array) -> Interval:
    """Estimate the probability that a random value from `ours` is below one from `theirs`.

    Ties count half. This Mann-Whitney statistic varies no more than a proportion over as many
    independent pairs as the two samples can form (Birnbaum and Klose, 1957), so its 95% interval
    assumes that many trials.
    """
    theirs = np.sort(theirs)
    beaten_by = (theirs.searchsorted(ours) + theirs.searchsorted(ours, "right")) / 2
    probability = float(1 - beaten_by.mean() / len(theirs))
    return proportion_interval(probability, min(len(ours), len(theirs)))
