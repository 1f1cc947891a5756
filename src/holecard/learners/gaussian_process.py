"""Gaussian process regression over the rows of a table, in a form that scales to many rows.

Exact regression takes time in proportion to the cube of the number of rows. Here a few hundred
rows, the inducing points, define features whose inner products approximate the covariance. The
variance that the features miss is given to each row as an independent term. This is the fully
independent training conditional (FITC) approximation of Snelson and Ghahramani (2006). The model is

    value[row] = features[row] · weights + independent[row]

with standard normal weights, so regression is Bayesian linear regression. The features let rows
share their data. The independent term makes a row's estimate converge to its own mean observation
as the noise falls, even if the covariance function suits that row badly.
"""

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpstrf, dtrtri

from holecard._util.compiled import Array
from holecard.learners.covariance import Covariance, Inputs, fit_covariance

_FITTED_ROWS = 300  # The hyperparameters are fitted to a sample of this many observed rows.
_CANDIDATES = 900  # The inducing points are chosen from this many rows, the best observed.
_MAX_FEATURES = 350
_MAX_ENTRIES = 8_000_000  # A larger table gets fewer features, so that they fit in 64 MB.
_TOLERANCE = 0.01  # Features are added until they miss at most this share of any row's noise.


class GaussianProcess:
    """A prior over a value for each row of a table, which is adapted to data by `refit`.

    Until the first `refit` there are no features, so the rows are independent.

    Args:
        rows: [row, column]: the table, of whole numbers.
        rng: Chooses the rows to which the hyperparameters are fitted.

    Attributes:
        features: [row, feature]: their inner products approximate the covariance.
        independent: [row]: the prior variance that the features leave out.
    """

    def __init__(self, rows: Array, rng: np.random.Generator) -> None:
        self._inputs, self._rng = Inputs(rows), rng
        self.features = np.zeros((len(rows), 0))
        self.independent = np.ones(len(rows))

    def refit(self, targets: Array, noise: Array) -> None:
        """Fit the covariance function to observations, and choose new features for it.

        Args:
            targets: [row]: a noisy observation of each row's value.
            noise: [row]: the variance of each observation's error. Infinity marks a row that has
                not been observed.
        """
        observed = np.isfinite(noise).sum()
        if not observed:
            return
        # This samples without replacement, in proportion to precision. Taking only the most precise
        # rows would hide any column that matters only in rare rows.
        order = np.argsort(noise * self._rng.exponential(size=len(noise)))
        sample = order[: min(observed, _FITTED_ROWS)]
        covariance = fit_covariance(self._inputs, sample, targets[sample], noise[sample])

        # An unobserved row may become an inducing point too, since it may be observed later.
        inducing, factor = _inducing_points(covariance, noise.clip(max=covariance.variance))
        to_inducing = covariance.between(np.arange(len(noise)), inducing)
        self.features = _whitened(to_inducing, factor)
        missed = covariance.variance - _squared_lengths(self.features)
        self.independent = missed.clip(min=0) + covariance.nugget


def _inducing_points(covariance: Covariance, noise: Array) -> tuple[Array, Array]:
    """Choose a few rows from which a Gaussian process can predict all the others.

    A pivoted Cholesky factorisation repeatedly takes the row that is worst predicted by those taken
    so far, relative to its noise. Rows that the covariance treats as duplicates are thus left out.

    Args:
        covariance: The process's covariance function.
        noise: [row]: the variance of the error in each row's observation, which must be finite.

    Returns:
        The numbers of the chosen rows, and the lower Cholesky factor of their covariance matrix.
    """
    candidates = np.argsort(noise, kind="stable")[:_CANDIDATES]
    scale = np.sqrt(noise[candidates] + covariance.nugget)
    relative = covariance.between(candidates, candidates) / np.outer(scale, scale)
    factor, pivots, rank, _ = dpstrf(relative, tol=_TOLERANCE, lower=True)
    count = max(min(rank, _MAX_FEATURES, _MAX_ENTRIES // len(noise)), 1)
    chosen = pivots[:count] - 1  # LAPACK counts from 1.
    return candidates[chosen], np.tril(factor[:count, :count]) * scale[chosen, None]


def _whitened(vectors: Array, factor: Array) -> Array:
    """Multiply each row of `vectors` by the inverse of the lower triangular matrix `factor`."""
    # For thousands of vectors, inverting first is faster than a triangular solve.
    return dtrmm(1.0, dtrtri(factor, lower=True)[0], vectors.T, lower=True).T


def _squared_lengths(vectors: Array) -> Array:
    return np.einsum("ij,ij->i", vectors, vectors)


class Posterior:
    """A Gaussian process conditioned on observations with a given noise, but any targets.

    The costly factorisation depends only on the noise. It is done once here, so that fitted
    Q-iteration can then regress one set of targets after another cheaply.

    Args:
        process: The prior.
        noise: [row]: the variance of the error in each row's observation. Infinity marks a row that
            has not been observed.
    """

    def __init__(self, process: GaussianProcess, noise: Array) -> None:
        self._features, self._independent = process.features, process.independent
        self._precision = 1 / (self._independent + noise)
        # The share of a row's residual that is put down to its independent term, and not to noise.
        self._own_share = self._independent * self._precision

        observed = np.isfinite(noise)
        scaled = self._features[observed]
        scaled *= np.sqrt(self._precision[observed, None])
        self._factor = cholesky(np.eye(scaled.shape[1]) + scaled.T @ scaled, lower=True)

    def mean(self, targets: Array) -> Array:
        """Estimate each row's value from `targets[row]`, which is ignored for an unobserved row."""
        weights = cho_solve((self._factor, True), (self._precision * targets) @ self._features)
        shared = self._features @ weights
        return shared + self._own_share * (targets - shared)

    def variance(self) -> Array:
        """Return the posterior variance of each row's value, which measures its uncertainty."""
        has_features = self._features.size > 0  # LAPACK refuses to invert an empty matrix.
        shared = _squared_lengths(_whitened(self._features, self._factor)) if has_features else 0
        rest = 1 - self._own_share
        return rest**2 * shared + rest * self._independent
