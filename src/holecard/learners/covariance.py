"""The covariance function of a Gaussian process over a table of integers, and how it is fitted.

The function says how alike two rows of the table are expected to be. It knows nothing of what the
columns mean. For one column, the correlation between two of its values x and x' is a mixture of
three cases:

    k(x, x') = ignored + smooth · exp(−|u(x) − u(x')|^1.5 / 2) + distinct · 1(x = x')

The three weights add up to 1. The position u(x) rises with x by a learned step between each pair of
neighbouring values, so a column can be flat over one range and change quickly over another.

A *component* is a variance times the product of those correlations over all columns. Multiplied
out, it is a weighted sum of every way to ignore, smooth or distinguish each column, but it costs no
more than one such term. The covariance is the sum of a large component and a small one, and of an
independent term for each row, called the nugget.

The large component has one more factor, exp(−(w·row − w·row')² / 2). Its learned projection w lets
the process discover that what matters is a weighted sum of several columns.

All these hyperparameters are chosen to maximise the marginal likelihood (Rasmussen and Williams,
*Gaussian Processes for Machine Learning*, section 5.4) times a weak Gaussian prior.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.lapack import dpotri
from scipy.optimize import minimize
from scipy.special import softmax

from holecard._util.compiled import Array

_POWER = 1.5  # A squared exponential, with a power of 2, would blur a sudden change of value.

_PRIOR_VARIANCES = 0.3, 0.015  # Of the two components, for targets of about unit size.
_PRIOR_LOGITS = (0, 0, -3), (0, 0, -1)  # [component]: of ignored, smooth and distinct
_PRIOR_BINARY_LOGITS = 0, -1.5, -3  # A column with two values starts out nearer to being ignored.
_PRIOR_LENGTH_SCALE, _PRIOR_NUGGET = 4, 1e-4
_MIN_NUGGET = 1e-5  # With enough data, any row can therefore depart from all the others.

_MAX_DEVIATIONS = 5  # A hyperparameter stays within this many standard deviations of its prior.
_EVALUATIONS = 20  # Of the likelihood in one fit. Optimising further did not lower the regret.
_MODEL_ERROR = 0.05  # The variance that a linear trend is assumed to leave unexplained.
_MIN_SPREAD = 1e-5  # A smaller trend is only rounding error.


class Hyperparameters(NamedTuple):
    """The numbers that define a covariance function, in a form that needs no constraints.

    A "level" is one value of one column. Levels are numbered by column, and then by value.

    Attributes:
        log_variance: [component]: the logarithm of the component's variance.
        logits: [component, column, 3]: their softmax weights ignored, smooth and distinct.
        log_rate: [component, column]: the logarithm of the inverse of the length scale.
        log_step: [level]: the logarithm of the level's distance from the one before it.
        projection: [column]: the weights of the first component's sum of columns.
        log_nugget: The logarithm of each row's independent variance.
    """

    log_variance: Array
    logits: Array
    log_rate: Array
    log_step: Array
    projection: Array
    log_nugget: Array


_PRIOR_SD = 2, 2, 1.5, 2, 0.5, 2  # For each field of `Hyperparameters`.


def _flat(arrays: Iterable[Array]) -> Array:
    return np.concatenate([np.ravel(array) for array in arrays])


class Inputs:
    """The table whose rows are a Gaussian process's inputs, with the prior for its hyperparameters.

    A "level" is one value of one column. Levels are numbered by column, and then by value.

    Args:
        rows: [row, column]: the table. Each column should have few distinct values.

    Attributes:
        centred: [row, column]: the table, less each column's mean.
        has_level: [row, level]: whether the row has that value in that column.
        column: [level]: the level's column.
        prior: The mean of the hyperparameters' prior.
        prior_sd: The prior's standard deviations, as one flat vector.
    """

    def __init__(self, rows: Array) -> None:
        levels = [np.unique(column) for column in rows.T]
        sizes = np.array([len(values) for values in levels])
        self.centred = rows - rows.mean(axis=0)
        self.column = np.arange(len(levels)).repeat(sizes)
        self.has_level = rows[:, self.column] == np.concatenate(levels)

        logits = np.where(
            sizes[:, None] > 2, np.array(_PRIOR_LOGITS)[:, None], _PRIOR_BINARY_LOGITS
        )
        self.prior = Hyperparameters(
            log_variance=np.log(_PRIOR_VARIANCES),
            logits=logits,
            log_rate=np.full(logits.shape[:2], -np.log(_PRIOR_LENGTH_SCALE)),
            log_step=np.zeros(len(self.column)),
            projection=np.zeros(len(levels)),
            log_nugget=np.log(_PRIOR_NUGGET),
        )
        self.prior_sd = np.repeat(_PRIOR_SD, [field.size for field in self.prior])

    def standardised(self, hyperparameters: Hyperparameters) -> Array:
        """Flatten hyperparameters into a vector of standard deviations from their prior mean."""
        return (_flat(hyperparameters) - _flat(self.prior)) / self.prior_sd

    def hyperparameters(self, standardised: Array) -> Hyperparameters:
        """Rebuild hyperparameters from a vector of standard deviations from their prior mean."""
        ends = np.cumsum([field.size for field in self.prior])
        parts = np.split(standardised * self.prior_sd, ends[:-1])
        return Hyperparameters._make(
            mean + part.reshape(mean.shape) for mean, part in zip(self.prior, parts, strict=True)
        )


class Covariance:
    """A covariance function between the rows of a table, for given hyperparameters.

    Attributes:
        variance: The prior variance of every row, without the nugget.
        nugget: The variance of each row's independent term.
    """

    def __init__(self, inputs: Inputs, hyperparameters: Hyperparameters) -> None:
        self.inputs, self.hyperparameters = inputs, hyperparameters
        self.variance = np.exp(hyperparameters.log_variance).sum()
        self.nugget = np.exp(hyperparameters.log_nugget) + _MIN_NUGGET

        # The tables below are [component, level, level]. Only pairs within one column are used.
        column = inputs.column
        self._same_column = column[:, None] == column
        self._weights = softmax(hyperparameters.logits, axis=-1)
        self._steps = np.exp(hyperparameters.log_rate[:, column] + hyperparameters.log_step)
        position = self._steps.cumsum(axis=1)
        self._distance = position[:, :, None] - position[:, None, :]
        self._smooth = np.exp(-(abs(self._distance) ** _POWER) / 2)
        ignored, smooth, distinct = np.split(self._weights[:, column], 3, axis=-1)
        self._correlation = ignored + smooth * self._smooth + distinct * np.eye(len(column))

    def between(self, these: Array, those: Array) -> Array:
        """Return the covariance matrix between two arrays of row numbers, without the nugget."""
        large, small = self._components(these, those)
        return np.add(large, small, out=large)

    def _components(self, these: Array, those: Array) -> list[Array]:
        """Return each component's covariance matrix between two arrays of row numbers."""
        inputs, hyperparameters = self.inputs, self.hyperparameters
        # The logarithm of a product over columns is a sum, which one matrix product computes.
        left = inputs.has_level[these].astype(float)
        tables = np.log(self._correlation) * self._same_column
        logs = [left @ (table @ inputs.has_level[those].T) for table in tables]

        projected = inputs.centred @ hyperparameters.projection / np.sqrt(2)
        logs[0] -= np.subtract.outer(projected[these], projected[those]) ** 2
        for log, log_variance in zip(logs, hyperparameters.log_variance, strict=True):
            log += log_variance
        return [np.exp(log, out=log) for log in logs]

    def log_likelihood(self, rows: Array, targets: Array, noise: Array) -> tuple[float, Array]:
        """Compute how well this covariance function explains noisy observations of some rows.

        Args:
            rows: The numbers of the rows that were observed, without repeats.
            targets: The observation of each.
            noise: The variance of each observation's error.

        Returns:
            The log marginal likelihood, up to a constant, and its gradient with respect to the
            hyperparameters as a flat vector.
        """
        components = self._components(rows, rows)
        total = sum(components) + np.diag(noise + self.nugget)
        factor = cholesky(total, lower=True, check_finite=False)
        solved = cho_solve((factor, True), targets, check_finite=False)
        value = -targets @ solved / 2 - np.log(factor.diagonal()).sum()

        lower_inverse = dpotri(factor, lower=True)[0]
        inverse = lower_inverse + lower_inverse.T - np.diag(lower_inverse.diagonal())
        by_entry = (np.outer(solved, solved) - inverse) / 2  # Rasmussen and Williams's (5.9).
        return value, _flat(self._gradient(rows, components, by_entry))

    def _gradient(self, rows: Array, components: list[Array], by_entry: Array) -> Hyperparameters:
        """Apply the chain rule, from a covariance matrix's entries back to the hyperparameters.

        Each variable named `by_x` is the gradient with respect to x.

        Args:
            rows: The row numbers between which the matrix was computed.
            components: Each component's part of the matrix.
            by_entry: The gradient of some function with respect to the matrix's entries.
        """
        column, centred = self.inputs.column, self.inputs.centred[rows]
        has_level = self.inputs.has_level[rows].astype(float)
        in_column = np.eye(centred.shape[1])[column]  # [level, column]: sums over a column's levels
        by_log = np.array(components) * by_entry
        by_correlation = has_level.T @ by_log @ has_level * self._same_column / self._correlation

        cases = 1, self._smooth, np.eye(len(column))
        by_weight = in_column.T @ np.dstack([(by_correlation * case).sum(axis=2) for case in cases])
        mean_by_weight = (self._weights * by_weight).sum(axis=-1, keepdims=True)

        # The derivative of the smooth case with respect to the first level's position.
        slope = -_POWER / 2 * np.sign(self._distance) * abs(self._distance) ** (_POWER - 1)
        slope *= self._smooth * self._weights[:, column, 1:2]
        by_position = 2 * (by_correlation * slope).sum(axis=2)
        # A step moves the position of its own level and of every later one.
        by_log_step = by_position[:, ::-1].cumsum(axis=1)[:, ::-1] * self._steps

        projected = centred @ self.hyperparameters.projection
        by_projected = 2 * (by_log[0] @ projected - by_log[0].sum(axis=1) * projected)
        return Hyperparameters(
            log_variance=by_log.sum(axis=(1, 2)),
            logits=self._weights * (by_weight - mean_by_weight),
            log_rate=by_log_step @ in_column,
            log_step=by_log_step.sum(axis=0),
            projection=by_projected @ centred,
            log_nugget=(self.nugget - _MIN_NUGGET) * by_entry.trace(),
        )


def fit_covariance(inputs: Inputs, rows: Array, targets: Array, noise: Array) -> Covariance:
    """Find a covariance function under which noisy observations of a table's rows are likely.

    The time taken grows with the cube of the number of rows, so pass a few hundred at most.

    Args:
        inputs: The table.
        rows: The numbers of the rows that were observed, without repeats. At least one.
        targets: The observation of each.
        noise: The variance of each observation's error.
    """

    def loss(standardised: Array) -> tuple[float, Array]:
        candidate = Covariance(inputs, inputs.hyperparameters(standardised))
        value, gradient = candidate.log_likelihood(rows, targets, noise)
        log_prior = -standardised @ standardised / 2
        return -value - log_prior, standardised - gradient * inputs.prior_sd

    # A projection of zero has a gradient of zero, so the search starts from the linear trend.
    start = inputs.prior._replace(projection=_trend(inputs.centred[rows], targets, noise))
    best = minimize(
        loss,
        inputs.standardised(start),
        method="L-BFGS-B",
        jac=True,
        bounds=[(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)] * len(inputs.prior_sd),
        options={"maxfun": _EVALUATIONS},
    )
    return Covariance(inputs, inputs.hyperparameters(best.x))


def _trend(rows: Array, targets: Array, noise: Array) -> Array:
    """Find the weighted sum of a table's columns that best predicts targets, by ridge regression.

    Args:
        rows: [row, column]: the table.
        targets: [row]: the noisy observations to predict.
        noise: [row]: the variance of each observation's error.

    Returns:
        The columns' weights, scaled so that the sum has unit variance, or zeros if it has none.
    """
    precision = 1 / (noise + _MODEL_ERROR)
    centred = rows - np.average(rows, axis=0, weights=precision)
    weighted = centred.T * precision
    slopes = np.linalg.solve(weighted @ centred + np.eye(rows.shape[1]), weighted @ targets)
    spread = np.std(centred @ slopes)
    return slopes / spread if spread > _MIN_SPREAD else np.zeros_like(slopes)
