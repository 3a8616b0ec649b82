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
    weights: Floats = np.ones(examples.inputs.shape[1])
    if spec.by == "correlation":
        weights = _from_squares(spec, _squared_correlations(examples))
    elif spec.by == "stepwise":
        most = min(spec.keep or stepwise.MOST_COLUMNS, stepwise.MOST_COLUMNS)
        taken = stepwise.significant(examples.inputs, examples.scaled_targets, most)
        weights = np.bincount(taken, minlength=len(weights)).astype(float)
    else:
        for done in range(spec.passes):
            weighted = examples.through(_scale(weights)) if done else examples
            coefficients = weighted.ridge.layer.weight * weights[:, None]
            weights = _from_squares(spec, (coefficients**2).sum(axis=1))
    kept = np.sort(np.argsort(-weights, kind="stable")[: spec.keep])
    kept = kept[weights[kept] > 0] if spec.by == "stepwise" else kept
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


def _squared_correlations(examples: Examples) -> Floats:
    """Of each column, with the output that it follows best."""
    x, y = examples.inputs, examples.scaled_targets
    covariances = x.T @ (y / (y.std(axis=0) + 1e-300)) / len(x)
    variances = x.var(axis=0)
    return np.asarray((covariances**2).max(axis=1) / np.where(variances > 1e-20, variances, np.inf))


def _from_squares(spec: ColumnWeights, squares: Floats) -> Floats:
    """The largest weight is 1."""
    if spec.smoothing:
        squares = gaussian_filter1d(squares, spec.smoothing * len(squares), mode="nearest")
    return np.asarray(((squares + 1e-300) / (squares.max() + 1e-300)) ** (spec.power / 2))


def _scale(weights: Floats) -> Scale:
    return Scale(weights[None], np.zeros((1, len(weights))))


METHOD = ReducerMethod(fit, cost)
