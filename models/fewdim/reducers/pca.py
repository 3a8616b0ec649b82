"""Principal component analysis."""

import numpy as np

from fewdim.numerics.examples import Examples
from fewdim.numerics.scaling import compact
from fewdim.reducers.base import ReducerMethod, Reduction, gram_cost
from fewdim.runtime.operations import Affine
from fewdim.spec import PCA


def fit(spec: PCA, examples: Examples, seed: int) -> Reduction:
    axes = examples.axes
    count = axes.count(spec.components)
    directions, variances = axes.directions(count), axes.variances[:count]
    spreads = np.sqrt(variances[:, None]) ** spec.whiten
    weight = compact((directions / spreads).T)
    projection = Affine(weight, -(axes.mean @ weight)[None])
    return Reduction([projection], directions * spreads, variances / axes.variances.sum(), weight)


METHOD = ReducerMethod(fit, cost=lambda _, shape: gram_cost(shape))
