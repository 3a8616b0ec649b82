"""Compiles every loop, or loads it from numba's cache, so that no job has to wait for it.

Run as a module, it fills that cache on several cores.
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from os import process_cpu_count

import numpy as np

from fewdim.networks.methods import NETWORKS, train_network
from fewdim.numerics.examples import Examples
from fewdim.reducers.methods import REDUCERS, fit_reducer
from fewdim.spec.base import Shape


def warm_up() -> None:
    for fit in _tiny_fits():
        fit()


def _tiny_fits() -> list[Callable[[], object]]:
    x = np.random.default_rng(0).uniform(size=(16, 2))
    examples, shape = Examples(x, x, np.ones(len(x)), classify=False), Shape(len(x), 2, 2, False)
    networks = [spec.sized(shape) for method in NETWORKS.values() for spec in method.warm_ups]
    reducers = [spec for method in REDUCERS.values() for spec in method.warm_ups]
    return [
        *(partial(train_network, spec, examples, None, 0) for spec in networks),
        *(partial(fit_reducer, spec, examples, 0) for spec in reducers),
    ]


if __name__ == "__main__":
    with ProcessPoolExecutor(min(4, process_cpu_count() or 1)) as pool:
        for done in [pool.submit(fit) for fit in _tiny_fits()]:
            done.result()
