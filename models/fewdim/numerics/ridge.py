"""Ridge regression. One eigendecomposition gives the leave-one-out error of every penalty."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import eigh

from fewdim.arrays import Floats
from fewdim.runtime.operations import Affine

Penalty = float | Literal["auto"]

# At most this many rows are left out, one at a time, to compare penalties.
JUDGED_ROWS = 2048
# The penalties that are compared, as shares of the largest eigenvalue.
PENALTIES = np.logspace(1, -11, 37)


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    penalty: float
    judged: slice  # the rows that were left out
    residuals: Floats  # of each of them, by the fit without it


@dataclass(frozen=True)
class RidgeFit:
    layer: Affine
    penalty: float
    judged: slice
    left_out: Floats  # the prediction for each judged row, by the fit without it


def fit_ridge(x: Floats, y: Floats, weights: Floats, penalty: Penalty = "auto") -> RidgeFit:
    """With an intercept. With more columns than rows it works on the rows' Gram matrix."""
    centre, level = weights @ x / weights.sum(), weights @ y / weights.sum()
    root = np.sqrt(weights)[:, None]
    design, targets = x - centre, (y - level) * root
    design *= root
    if x.shape[1] <= len(x):
        found = solve_tall([(design, targets)], len(x), penalty, centred=True)
        weight = found.coefficients
    else:
        found = solve_gram(design @ design.T, targets, penalty)
        weight = design.T @ found.coefficients
    left_out = y[found.judged] - found.residuals / root[found.judged]
    layer = Affine(weight, (level - centre @ weight)[None])
    return RidgeFit(layer, found.penalty, found.judged, left_out)


def solve_tall(
    blocks: Iterable[tuple[Floats, Floats]], rows: int, penalty: Penalty, centred: bool = False
) -> Solution:
    """From blocks of (design, targets) with `rows` in all."""
    gram, moment, judged = np.zeros(()), np.zeros(()), []
    every = slice(None, None, -(-rows // JUDGED_ROWS))
    for design, targets in blocks:
        gram = gram + design.T @ design
        moment = moment + design.T @ targets
        judged.append((design[every].copy(), targets[every]))
    values, vectors = _eigenpairs(gram)
    design, targets = map(np.concatenate, zip(*judged, strict=True))
    along, roots = vectors.T @ moment, np.sqrt(values)
    basis, reached = design @ vectors / roots, along / roots[:, None]
    penalty, residuals = _leave_one_out(values, basis, reached, targets, centred / rows, penalty)
    return Solution(vectors @ (along / (values + penalty)[:, None]), penalty, every, residuals)


def solve_gram(gram: Floats, targets: Floats, penalty: Penalty) -> Solution:
    """One coefficient for each row, from the Gram matrix of centred rows."""
    values, vectors = _eigenpairs(gram)
    along = vectors.T @ targets
    penalty, residuals = _leave_one_out(values, vectors, along, targets, 1 / len(gram), penalty)
    coefficients = vectors @ (along / (values + penalty)[:, None])
    return Solution(coefficients, penalty, slice(None), residuals)


def _eigenpairs(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = eigh(gram, driver="evd", check_finite=False)
    first = np.searchsorted(values, max(values[-1], 0) * 1e-14, "right")
    return values[first:], vectors[:, first:]


def _leave_one_out(
    values: Floats,
    basis: Floats,
    along: Floats,
    targets: Floats,
    mean_leverage: float,
    penalty: Penalty,
) -> tuple[float, Floats]:
    """The penalty to use, and its residuals.

    `basis` has the rows in the design's orthonormal basis, and `along` the targets in it.
    """
    penalties = values.max(initial=1e-30) * PENALTIES if penalty == "auto" else np.array([penalty])
    kept = values[:, None] / (values[:, None] + penalties)
    spare = np.maximum(1 - mean_leverage - basis**2 @ kept, 1e-9)
    fitted = np.tensordot(basis, kept[:, :, None] * along[:, None], axes=1)
    residuals = (targets[:, None] - fitted) / spare[:, :, None]
    best = np.einsum("rpo,rpo->p", residuals, residuals).argmin()
    return float(penalties[best]), residuals[:, best]
