"""Principal axes, cut to the numerical rank. They also whiten the rows for ICA."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from sklearn.decomposition import PCA

from fewdim.arrays import Floats
from fewdim.inference.operations import Affine

# Below this share of the largest variance, an axis is rounding error.
RANK_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Axes:
    mean: Floats  # (inputs,)
    directions: Floats  # (rank, inputs)
    variances: Floats  # (rank,)

    def count(self, components: float | None) -> int:
        """How many axes a count, or a share of the variance, comes to."""
        if isinstance(components, float):
            reached = np.cumsum(self.variances) / self.variances.sum()
            components = int(np.searchsorted(reached, components - 1e-12)) + 1
        return min(components or len(self.variances), len(self.variances))

    def projection(self, count: int, whiten: bool) -> Affine:
        weight = self.directions[:count].T / (np.sqrt(self.variances[:count]) if whiten else 1)
        return Affine(np.ascontiguousarray(weight), -(self.mean @ weight)[None])


def principal_axes(x: Floats) -> Axes:
    mean = x.mean(axis=0)
    centred = x - mean
    if not centred.any():
        return Axes(mean, np.eye(1, x.shape[1]), np.ones(1))
    if x.shape[1] <= len(x):
        pca = PCA(svd_solver="covariance_eigh", copy=False).fit(centred)
        directions, variances = pca.components_, pca.explained_variance_
    else:
        # scikit-learn would take a full SVD here, many times slower than the rows' Gram matrix.
        squares, rows = eigh(centred @ centred.T, driver="evd")
        variances, directions = squares[::-1] / (len(x) - 1), rows.T[::-1] @ centred
        directions *= largest_signs(directions)[:, None]
    real = variances > RANK_TOLERANCE * variances[0]
    directions = directions[real]
    return Axes(mean, directions / np.linalg.norm(directions, axis=1)[:, None], variances[real])


def largest_signs(rows: Floats) -> Floats:
    """The sign of each row's largest entry. Making it positive lets refits agree."""
    largest = rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]
    return np.where(largest < 0, -1.0, 1.0)
