"""Principal axes, cut to the numerical rank. They also whiten the rows for ICA."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from sklearn import config_context
from sklearn.decomposition import PCA

from fewdim.arrays import Floats

# Below this share of the largest variance, an axis is rounding error.
RANK_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Axes:
    mean: Floats  # (inputs,)
    variances: Floats  # (rank,)
    basis: Floats  # (rank, inputs); for a wide table, each axis as a mix of `rows`
    rows: Floats | None = None

    def count(self, components: float | None) -> int:
        """How many axes a count, or a share of the variance, comes to."""
        if isinstance(components, float):
            reached = np.cumsum(self.variances) / self.variances.sum()
            components = int(np.searchsorted(reached, components - 1e-12)) + 1
        return min(components or len(self.variances), len(self.variances))

    def directions(self, count: int) -> Floats:
        """(count, inputs), of unit length."""
        directions = self.basis[:count] if self.rows is None else self.basis[:count] @ self.rows
        scale = largest_signs(directions) / np.linalg.norm(directions, axis=1)
        return np.asarray(directions * scale[:, None])


def principal_axes(x: Floats) -> Axes:
    mean = x.mean(axis=0)
    centred = x - mean
    if not (centred[0].any() or centred.any()):
        return Axes(mean, np.ones(1), np.eye(1, x.shape[1]))
    if x.shape[1] <= len(x):
        with config_context(assume_finite=True, skip_parameter_validation=True):
            pca = PCA(svd_solver="covariance_eigh", copy=False).fit(centred)
        variances, basis, rows = pca.explained_variance_, pca.components_, None
    else:
        # scikit-learn would take a full SVD here, many times slower than the rows' Gram matrix.
        squares, vectors = eigh(centred @ centred.T, driver="evd")
        variances, basis, rows = squares[::-1] / (len(x) - 1), vectors.T[::-1], centred
    real = variances > RANK_TOLERANCE * variances[0]
    return Axes(mean, variances[real], basis[real], rows)


def largest_signs(rows: Floats) -> Floats:
    """The sign of each row's largest entry. Making it positive lets refits agree."""
    largest = rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]
    return np.where(largest < 0, -1.0, 1.0)
