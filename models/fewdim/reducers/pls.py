"""Partial least squares: the components that covary most with the target.

This is the improved kernel algorithm of Dayal and MacGregor (1997). Its components are those of
NIPALS, but it never deflates the table, which is most of the time that scikit-learn's takes.
"""

import numpy as np

from fewdim.numerics.axes import largest_signs
from fewdim.numerics.examples import Examples
from fewdim.numerics.scaling import compact
from fewdim.reducers.base import ReducerMethod, Reduction
from fewdim.runtime.operations import Affine
from fewdim.spec import PLS
from fewdim.spec.base import Shape

# Below this share of the table's variance, a component is rounding error.
RANK_TOLERANCE = 1e-14


def fit(spec: PLS, examples: Examples, seed: int) -> Reduction:
    mean = examples.inputs.mean(axis=0)
    x = examples.inputs - mean
    covariance, total = x.T @ examples.scaled_targets, np.vdot(x, x) + 1e-300
    rotations, loadings = np.zeros((2, min(spec.components or len(x), *x.shape), x.shape[1]))
    squares = np.zeros(len(rotations))
    for k in range(len(rotations)):
        direction = covariance @ np.linalg.eigh(covariance.T @ covariance)[1][:, -1]
        direction /= np.linalg.norm(direction) + 1e-300
        rotation = direction - (loadings @ direction) @ rotations
        scores = x @ rotation
        if scores @ scores <= RANK_TOLERANCE * total:
            break
        squares[k], rotations[k] = scores @ scores, rotation
        loadings[k] = scores @ x / squares[k]
        covariance -= np.outer(loadings[k], rotation @ covariance)

    kept = slice(max(1, np.count_nonzero(squares)))
    explained = squares[kept] * (loadings[kept] ** 2).sum(axis=1) / total
    spreads = np.sqrt(squares[kept] / len(x) + 1e-300) * largest_signs(loadings[kept])
    weight = compact(rotations[kept].T / spreads)
    projection = Affine(weight, -(mean @ weight)[None])
    return Reduction([projection], loadings[kept] * spreads[:, None], explained, weight)


def cost(spec: PLS, shape: Shape) -> float:
    return (spec.components or 0) * (5e-5 + 1e-9 * shape.rows * shape.inputs)


METHOD = ReducerMethod(fit, cost)
