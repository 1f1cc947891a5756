"""Least squares from running sums, for the edge that real winnings show."""

import numpy as np

from holecard._util.compiled import Array, kernel

RIDGE = 2000.0  # Draws each slope towards 0, like this many samples one unit out.


@kernel
def note(sums: Array, features: Array, result: float) -> None:
    """Add z z' for z = (1, features, result) to a lower triangle, for least squares."""
    last = len(sums) - 1
    sums[0, 0] += 1
    sums[last, 0] += result
    sums[last, last] += result * result
    for row in range(1, last):
        feature = np.float64(features[row - 1])
        sums[row, 0] += feature
        sums[last, row] += feature * result
        for column in range(row):
            sums[row, 1 + column] += feature * features[column]


def symmetric(lower: Array) -> Array:
    return lower + np.tril(lower, -1).swapaxes(-1, -2)


def least_squares(lower: Array) -> Array:
    """The weights for each triangle of `note`. The constant is all but free of the ridge."""
    sums = symmetric(lower)
    penalty = np.diag([1e-3] + [RIDGE] * (sums.shape[-1] - 2))
    return np.linalg.solve(sums[..., :-1, :-1] + penalty, sums[..., :-1, -1:])[..., 0]
