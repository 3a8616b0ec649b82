"""Weights each column by how much it says about the target, and drops those that say nothing."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fewdim.arrays import Floats
from fewdim.numerics.examples import Examples
from fewdim.reducers.base import ReducerMethod, Reduction, gram_cost
from fewdim.runtime.operations import Operation, Scale, Select
from fewdim.selection import stepwise
from fewdim.spec import ColumnWeights
from fewdim.spec.base import Shape


def fit(spec: ColumnWeights, examples: Examples, seed: int) -> Reduction:
    strengths = MEASURES[spec.by](spec, examples)
    weights = strengths**spec.power
    kept = np.sort(np.argsort(-strengths, kind="stable")[: spec.keep])
    kept = kept[strengths[kept] > 0]
    steps: list[Operation] = [_scale(weights[kept])]
    if len(kept) < len(weights):
        steps.insert(0, Select(kept))
    used = np.zeros_like(weights)
    used[kept] = weights[kept]
    return Reduction(steps, column_weights=used)


def cost(spec: ColumnWeights, shape: Shape) -> float:
    sweeps = 2e-4 + 3e-9 * shape.rows * shape.inputs
    if spec.by == "stepwise":
        return 1e-3 + 3 * sweeps
    return sweeps if spec.by == "correlation" else spec.passes * (sweeps + gram_cost(shape))


def _by_correlation(spec: ColumnWeights, examples: Examples) -> Floats:
    """Of each column, with the output that it follows best."""
    x, y = examples.inputs, examples.scaled_targets
    covariances = x.T @ (y / (y.std(axis=0) + 1e-300)) / len(x)
    variances = x.var(axis=0)
    squares = (covariances**2).max(axis=1) / np.where(variances > 1e-20, variances, np.inf)
    return _from_squares(spec, squares)


def _by_coefficients(spec: ColumnWeights, examples: Examples) -> Floats:
    """Each pass fits a ridge regression to the columns as the last one weighted them."""
    strengths = _from_squares(spec, (examples.ridge.layer.weight**2).sum(axis=1))
    for _ in range(spec.passes - 1):
        weights = strengths**spec.power
        coefficients = examples.through(_scale(weights)).ridge.layer.weight * weights[:, None]
        strengths = _from_squares(spec, (coefficients**2).sum(axis=1))
    return strengths


def _by_stepwise(spec: ColumnWeights, examples: Examples) -> Floats:
    most = min(spec.keep or stepwise.MOST_COLUMNS, stepwise.MOST_COLUMNS)
    taken = stepwise.significant(examples.inputs, examples.scaled_targets, most)
    return np.bincount(taken, minlength=examples.inputs.shape[1]).astype(float)


def _from_squares(spec: ColumnWeights, squares: Floats) -> Floats:
    if spec.smoothing:
        squares = gaussian_filter1d(squares, spec.smoothing * len(squares), mode="nearest")
    return np.asarray(np.sqrt((squares + 1e-100) / (squares.max() + 1e-100)))


def _scale(weights: Floats) -> Scale:
    return Scale(weights[None], np.zeros((1, len(weights))))


# Each gives every column a strength from 0 to 1. A column of strength 0 is dropped.
MEASURES = {
    "correlation": _by_correlation,
    "coefficients": _by_coefficients,
    "stepwise": _by_stepwise,
}
METHOD = ReducerMethod(fit, cost)
