"""Learns a metric from a fit's gradients: their average outer product, or its diagonal."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from fewdim.arrays import Floats, Ints
from fewdim.networks.kernel import regression
from fewdim.runtime.operations import Affine, KernelSum, Operation, Scale, Select

# The inputs are stretched by the outer product to this power. A half would trust it fully.
POWER = 0.35
# The most directions of a full metric, and the most columns of a diagonal one.
MAX_DIRECTIONS, MAX_WEIGHTED = 64, 150
# The gradients of more outputs are taken along their main combinations.
MAX_OUTPUTS = 6
# `/transform` gives the directions that hold this share of the outer product, up to so many.
LEADING_SHARE, MAX_LEADING = 0.95, 10


@dataclass(frozen=True)
class Stretch:
    """A linear map of the coded inputs: by a `matrix`, or by `weights` on some `columns`."""

    width: int
    matrix: Floats | None = None
    columns: Ints | None = None
    weights: Floats | None = None

    @classmethod
    def even(cls, width: int) -> Stretch:
        return cls(width)

    def __call__(self, x: Floats) -> Floats:
        if self.matrix is not None:
            return x @ self.matrix
        return x if self.weights is None else np.asarray(x[:, self.columns] * self.weights)

    def pulled_back(self, gradients: Floats) -> Floats:
        """Gradients by the stretched inputs, as gradients by the coded ones."""
        if self.matrix is not None:
            return gradients @ self.matrix.T
        if self.weights is None:
            return gradients
        whole = np.zeros((len(gradients), self.width), gradients.dtype)
        whole[:, self.columns] = gradients * self.weights
        return whole

    def operations(self) -> list[Operation]:
        if self.matrix is not None:
            return [Affine(self.matrix, np.zeros_like(self.matrix[:1]))]
        if self.columns is None or self.weights is None:
            return []
        return [Select(self.columns), Scale(self.weights[None], np.zeros_like(self.weights[None]))]


def gradients(x: Floats, centres: Floats, slopes: Floats, coefficients: Floats) -> Floats:
    """(outputs x rows, inputs): of each output at each row, up to one factor."""
    left, sizes, _ = np.linalg.svd(coefficients, full_matrices=False)
    outputs = (left * sizes / (sizes[0] or 1)).T[sizes >= 1e-3 * sizes[0]][:MAX_OUTPUTS]
    return np.vstack(
        [(slopes @ one)[:, None] * x - slopes @ (one[:, None] * centres) for one in outputs]
    )


def leading_directions(units: KernelSum, x: Floats) -> Affine:
    """Projects mapped rows on the directions along which the network changes most."""
    centres = units.centres.astype(float)
    squares = regression.squared_distances(x, centres)
    slopes = regression.slopes(squares, regression.kernel(squares, units.gaussian), units.gaussian)
    shares, directions = _eigenpairs(gradients(x, centres, slopes, units.coefficients))
    count = np.searchsorted(shares.cumsum() / shares.sum(), LEADING_SHARE) + 1
    weight = directions[:, : np.clip(count, 2, MAX_LEADING)]
    weight = weight / ((x @ weight).std(axis=0) + 1e-30)
    return Affine(weight, -(x.mean(axis=0) @ weight)[None])


def _full(gradients: Floats) -> Stretch:
    shares, directions = _eigenpairs(gradients)
    return Stretch(len(directions), matrix=(directions * shares**POWER).astype(np.float32))


def _diagonal(gradients: Floats) -> Stretch:
    squares = np.einsum("ij,ij->j", gradients, gradients) + np.float32(1e-30)
    columns = np.sort(np.argsort(-squares, kind="stable")[:MAX_WEIGHTED])
    return Stretch(len(squares), None, columns, (squares[columns] / squares.max()) ** POWER)


def _eigenpairs(gradients: Floats) -> tuple[Floats, Floats]:
    """Of the outer product, largest first: values as shares of the largest, and unit vectors."""
    if not gradients.any():
        return np.ones(1), np.eye(gradients.shape[1], 1)
    gradients = gradients / np.abs(gradients).max()
    is_wide = gradients.shape[1] > len(gradients)
    gram = gradients @ gradients.T if is_wide else gradients.T @ gradients
    values, vectors = eigh(gram, driver="evd", check_finite=False)
    kept = np.flatnonzero(values > 1e-6 * values[-1])[::-1][:MAX_DIRECTIONS]
    values, vectors = values[kept], vectors[:, kept]
    return values / values[0], gradients.T @ vectors / np.sqrt(values) if is_wide else vectors


LEARNERS = {"full": _full, "diagonal": _diagonal}
