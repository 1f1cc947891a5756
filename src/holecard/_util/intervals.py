"""95% intervals over seeds, which are often few, skewed and tied."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from holecard._util.compiled import Array

TAIL = 0.025
TIED = 1e-12
ENOUGH_ALIKE = 10  # Fewer seeds than this can all agree by chance, where one in four would not.


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def is_below(self, other: "Interval") -> bool:
        return self.high < other.low


def t_margin(error: float, samples: int) -> float:
    """Half the width of Student's interval, for a standard error."""
    return float(special.stdtrit(samples - 1, 1 - TAIL) * error)


def _winsorised(ordered: Array, cut: int) -> Array:
    return ordered.clip(ordered[cut], ordered[-1 - cut])


def mean_interval(values: Array, near: float, far: float, trim: float = 0) -> Interval:
    """The mean, without the share `trim` at each end, of values that lie between two limits.

    They may crowd against the limit `near` and tail off towards `far`, as regret does from 0.
    A few values that are all alike say nothing of the spread, and give those limits.
    """
    sign, room = math.copysign(1, far - near), abs(far - near)
    distances = np.sort(np.maximum(sign * (values - near), 0))
    cut = int(trim * len(values))
    mean = float(distances[cut : len(values) - cut].mean())
    if np.ptp(distances) < TIED and len(values) < ENOUGH_ALIKE:
        ends = 0.0, room
    else:
        least, most = _ends(distances, mean, trim)
        ends = max(least, 0), min(most, room)
    low, high = sorted(near + sign * end for end in ends)
    return Interval(near + sign * mean, low, high)


def _ends(ordered: Array, mean: float, trim: float) -> tuple[float, float]:
    """Yuen's (1974) trimmed t interval, with its upper end taken on the scale of logarithms.

    What was trimmed by chance may belong to the middle, as when a third of the runs fail. So it
    is never narrower than the plain t interval of all the values that are not surely outliers.
    """
    size, cut = len(ordered), int(trim * len(ordered))
    middle = _winsorised(ordered, cut)
    wider = _winsorised(ordered, int(stats.binom.ppf(0.001, size, trim)))
    if np.ptp(middle) < TIED:
        return min(float(wider[0]), mean), max(float(wider[-1]), mean)
    count = size - 2 * cut
    yuen = t_margin(math.sqrt(size * middle.var() / (count * (count - 1))), count)
    margin = max(yuen, t_margin(wider.std(ddof=1) / math.sqrt(size), size))
    return mean - margin, max(mean + margin, mean * math.exp(yuen / mean))


def shortfall_interval(values: Array, near: float, far: float) -> Interval:
    """`mean_interval` for what is mostly slight and now and then large, such as a squared error.

    The far end allows for one more value as large as the largest (Fay and Feuer, 1997).
    """
    value, *ends = mean_interval(values, near, far)
    distances = np.abs(values - near)
    if distances.max() > TIED:
        padded = np.append(distances, distances.max())
        scale = padded @ padded / padded.sum()
        total = stats.gamma.ppf(1 - TAIL, padded.sum() / scale, scale=scale)
        ends.append(near + math.copysign(min(total / len(values), abs(far - near)), far - near))
    return Interval(value, min(ends), max(ends))


def share_interval(share: float, trials: int) -> Interval:
    """Clopper and Pearson's (1934) interval, for a mean of values from 0 to 1."""
    wins, losses = share * trials, (1 - share) * trials
    low = special.betaincinv(wins, losses + 1, TAIL) if wins > 0 else 0
    high = special.betaincinv(wins + 1, losses, 1 - TAIL) if losses > 0 else 1
    return Interval(share, float(low), float(high))


def chance_lower(ours: Array, theirs: Array) -> Interval:
    """How often a value of ours is below one of theirs, ties counting half.

    Comparing every pair varies no more than comparing as many separate pairs as can be made
    (Birnbaum and Klose, 1957), so that many trials are counted.
    """
    theirs = np.sort(theirs)
    beaten_by = (theirs.searchsorted(ours) + theirs.searchsorted(ours, "right")) / 2
    return share_interval(float(1 - beaten_by.mean() / len(theirs)), min(len(ours), len(theirs)))
