"""Kernel ridge regression, on rows that are already scaled so that the kernel's width is 1."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from fewdim.arrays import Floats, Ints
from fewdim.errors import FitError
from fewdim.numerics.examples import Examples
from fewdim.runtime.operations import KernelSum, Operation, run

BLOCK_ROWS = 2048
# Below this penalty, single precision cannot solve the system.
LEAST_SINGLE_PENALTY = 1e-3
# More values than this are stored in half precision, which keeps a model file small.
MOST_SINGLE_VALUES = 50_000


def squared_distances(x: Floats, centres: Floats) -> Floats:
    squares = x @ (-2 * centres.T)
    squares += np.vecdot(centres, centres)
    squares += np.vecdot(x, x)[:, None]
    return np.asarray(np.abs(squares, out=squares))


def kernel(squares: Floats, gaussian: bool) -> Floats:
    values = -squares if gaussian else np.negative(root := np.sqrt(squares), out=root)
    return np.asarray(np.exp(values, out=values))


def slopes(squares: Floats, values: Floats, gaussian: bool) -> Floats:
    """How fast each unit falls with the squared distance, up to a factor.

    The Laplace kernel has a peak on its own centre, where its slope is taken as 0.
    """
    return values if gaussian else values * np.sqrt(squares) / (squares + np.float32(1e-4))


def solve(gram: Floats, penalties: Floats, targets: Floats) -> Floats:
    """(gram + diag(penalties)) \\ targets. The penalties grow if rounding leaves it singular."""
    posv = lapack.get_lapack_funcs("posv", (gram,))
    for factor in 10.0 ** np.arange(12):
        system = gram.copy()
        system.flat[:: len(system) + 1] += (factor * penalties).astype(gram.dtype)
        _, coefficients, failed = posv(system.T, targets, lower=True, overwrite_a=True)
        if not failed:
            return np.asarray(coefficients)
    raise FitError("The kernel network could not be solved. Raise its `ridge`.")


def fit_units(
    examples: Examples,
    mapping: list[Operation],
    level: Floats,
    centred_on: Ints,
    gaussian: bool,
    penalty: float,
) -> KernelSum:
    """With fewer centres than rows, every row still fits their coefficients (Nystroem)."""
    stored = run(mapping, examples.inputs[centred_on])
    is_precise = penalty < LEAST_SINGLE_PENALTY
    is_large = stored.size > MOST_SINGLE_VALUES and not is_precise
    stored = stored.astype(np.float16 if is_large else np.float32)
    precision: type[np.floating[Any]] = np.float64 if is_precise else np.float32
    centres, targets = stored.astype(precision), examples.targets - level
    squares = squared_distances(centres, centres)
    np.fill_diagonal(squares, 0)
    gram = kernel(squares, gaussian)
    if len(centres) == len(examples):
        penalties = penalty / examples.weights[centred_on]
        found = solve(gram, penalties, targets[centred_on].astype(precision))
        return _units(stored, found, gaussian)

    normal, moment = penalty * gram.astype(float), np.zeros((len(centres), len(level)))
    for start in range(0, len(examples), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        x, root = run(mapping, examples.inputs[rows]), np.sqrt(examples.weights[rows, None])
        values = kernel(squared_distances(x.astype(precision), centres), gaussian) * root
        normal += values.T @ values
        moment += values.T @ (targets[rows] * root)
    jitter = np.full(len(centres), 1e-4 * penalty)
    return _units(stored, solve(normal, jitter, moment), gaussian)


def _units(centres: Floats, coefficients: Floats, gaussian: bool) -> KernelSum:
    """Rows that the metric makes equal share a unit, since their coefficients mostly cancel."""
    rows = np.ascontiguousarray(centres).view(f"V{centres.itemsize * centres.shape[1]}")[:, 0]
    _, first, shared = np.unique(rows, return_index=True, return_inverse=True)
    if len(first) == len(centres):
        return KernelSum(centres, coefficients, gaussian)
    sums = np.zeros((len(first), coefficients.shape[1]))
    np.add.at(sums, shared, coefficients)
    return KernelSum(centres[first], sums, gaussian)
