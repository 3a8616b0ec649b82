"""Every reducer, by the `type` of its settings in `fewdim.spec`."""

from typing import Any

from fewdim.numerics.examples import Examples
from fewdim.reducers import ica, pca, pls, weights
from fewdim.reducers.base import ReducerMethod, Reduction
from fewdim.spec import Reducer

REDUCERS: dict[str, ReducerMethod[Any]] = {
    "none": ReducerMethod(fit=lambda *_: Reduction([]), cost=lambda *_: 0.0),
    "pca": pca.METHOD,
    "ica": ica.METHOD,
    "pls": pls.METHOD,
    "weights": weights.METHOD,
}


def fit_reducer(spec: Reducer, examples: Examples, seed: int) -> Reduction:
    return REDUCERS[spec.type].fit(spec, examples, seed)
