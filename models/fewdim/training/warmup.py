"""Compiles every loop, or loads it from numba's cache, so that no job has to wait for it."""

import numpy as np

from fewdim.networks.methods import NETWORKS, train_network
from fewdim.numerics.examples import Examples
from fewdim.reducers.methods import REDUCERS
from fewdim.spec.base import Shape


def warm_up() -> None:
    x = np.random.default_rng(0).uniform(size=(16, 2))
    examples, shape = Examples(x, x, np.ones(len(x)), classify=False), Shape(len(x), 2, 2, False)
    for network in NETWORKS.values():
        for spec in network.warm_ups:
            train_network(spec.sized(shape), examples, None, 0)
    for reducer in REDUCERS.values():
        for spec in reducer.warm_ups:
            reducer.fit(spec, examples, 0)
