"""The back-propagation network, which each of its three solvers trains in a module of its own."""

from fewdim.networks import adam, bayesian, online
from fewdim.networks.base import NetworkMethod
from fewdim.spec import BPNN

SOLVERS = {"adam": adam.METHOD, "bayesian": bayesian.METHOD, "online": online.METHOD}

METHOD = NetworkMethod[BPNN](
    train=lambda spec, *rows_and_seed: SOLVERS[spec.solver].train(spec, *rows_and_seed),
    cost=lambda spec, shape: SOLVERS[spec.solver].cost(spec, shape),
    warm_ups=[spec for solver in SOLVERS.values() for spec in solver.warm_ups],
)
