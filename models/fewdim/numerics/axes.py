"""Principal axes, cut to the numerical rank."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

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
    # Of the columns' and the rows' Gram matrices, the smaller has all the axes that there are.
    is_wide = x.shape[1] > len(x)
    gram = centred @ centred.T if is_wide else centred.T @ centred
    squares, vectors = eigh(gram, driver="evd", check_finite=False)
    variances, basis = squares[::-1] / (len(x) - 1), vectors.T[::-1]
    real = variances > RANK_TOLERANCE * variances[0]
    return Axes(mean, variances[real], basis[real], centred if is_wide else None)


def largest_signs(rows: Floats) -> Floats:
    """The sign of each row's largest entry. Making it positive lets refits agree."""
    largest = rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]
    return np.where(largest < 0, -1.0, 1.0)
