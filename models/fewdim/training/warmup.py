"""Compiles every kernel, or loads it from numba's cache, so that no job has to wait for it."""

import numpy as np

from fewdim.networks.base import Examples
from fewdim.networks.train import train_network
from fewdim.reducers.pca import principal_axes
from fewdim.reducers.reduce import reduce
from fewdim.spec import BPNN, ENN, ICA, RBF
from fewdim.spec.networks import Shape


def warm_up() -> None:
    x = np.random.default_rng(0).uniform(size=(16, 2))
    examples, shape = Examples(x, x, np.ones(len(x)), classify=False), Shape(len(x), 2, 2, False)
    # The kernels of a default fit come first.
    train_network(BPNN(epochs=1).sized(shape), examples, None, 0)
    for ica in (ICA(iterations=1), ICA(iterations=1, preset="paper")):
        reduce(ica, x, principal_axes(x), 0)
    for network in (
        ENN(generations=1),
        BPNN(epochs=1, preset="paper"),
        RBF(epochs=1, units=2, centres="rpccl", preset="paper"),
    ):
        train_network(network.sized(shape), examples, None, 0)
