"""Fits how a monitor's components move over time, and finds how far back that reaches."""

from dataclasses import replace

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.runtime.monitor import Dynamics

MAX_LAGS = 4
# A further lag must have this many rows for each coefficient of a component.
ROWS_PER_COEFFICIENT = 3
# The ridge penalty for each row, where a standardised column has variance 1.
PENALTY = 1e-3
# An exponential average with weight 0.3, cut off where the weights have fallen below 1%.
SMOOTHING = 0.7 ** np.arange(11) / (0.7 ** np.arange(11)).sum()
# No residual is taken to have less than this share of its component's variance.
MIN_UNEXPLAINED = 1e-6
# A longer table is sampled down to about this many rows.
MAX_ROWS = 20_000


def choose_lags(components: Floats) -> int:
    """The order of the autoregression with the lowest Akaike criterion."""
    rows, count = components.shape
    most = int(np.clip(rows // (ROWS_PER_COEFFICIENT * count), 1, MAX_LAGS))
    judged = np.arange(most, rows)[:: rows // MAX_ROWS + 1]

    def criterion(lags: int) -> float:
        _, covariance = _autoregression(components, judged, lags)
        return float(np.linalg.slogdet(covariance)[1] + 2 * lags * count**2 / len(judged))

    return min(range(1, most + 1), key=criterion)


def fit_dynamics(components: Floats, variances: Floats, rows: Ints, lags: int) -> Dynamics:
    """On those of `rows`, which are ascending, whose past is among them too."""
    rows = rows[lags:][rows[lags:] - rows[:-lags] == lags]
    rows = rows[:: len(rows) // MAX_ROWS + 1]
    coefficients, covariance = _autoregression(components, rows, lags)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    dynamics = Dynamics(coefficients, whitening, SMOOTHING, np.zeros(2))
    t2 = components[rows] ** 2 @ (1 / variances)
    moving = (dynamics.residuals(components)[rows] ** 2).sum(axis=1)
    return replace(dynamics, usual=np.median([t2, moving], axis=1))


def _autoregression(components: Floats, rows: Ints, lags: int) -> tuple[Floats, Floats]:
    """The coefficients by lag, and the covariance of the residuals."""
    now, count = components[rows], components.shape[1]
    past = np.hstack([components[rows - lag] for lag in range(1, lags + 1)])
    penalty = PENALTY * len(rows) * np.eye(lags * count)
    coefficients = np.linalg.solve(past.T @ past + penalty, past.T @ now)
    residuals = now - past @ coefficients
    floor = np.diag(MIN_UNEXPLAINED * components.var(axis=0) + 1e-12)
    return coefficients.reshape(lags, count, count), residuals.T @ residuals / len(rows) + floor
