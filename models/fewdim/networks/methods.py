"""Every network, by the `type` of its settings in `fewdim.spec`, and the one way to train one."""

from dataclasses import replace
from typing import Any

import numpy as np

from fewdim.errors import FitError
from fewdim.networks import bpnn, enn, kernel, linear, rbf
from fewdim.networks.base import NetworkMethod, TrainedNetwork
from fewdim.numerics.examples import Examples
from fewdim.numerics.scaling import standardiser
from fewdim.runtime.operations import run
from fewdim.spec import Network

NETWORKS: dict[str, NetworkMethod[Any]] = {
    "bpnn": bpnn.METHOD,
    "enn": enn.METHOD,
    "kernel": kernel.METHOD,
    "linear": linear.METHOD,
    "rbf": rbf.METHOD,
}
# A guess has a loss near 1 for each standardised output.
DIVERGED_LOSS = 100
CHECKED_ROWS = 32


def train_network(
    spec: Network, examples: Examples, validation: Examples | None, seed: int
) -> TrainedNetwork:
    """Trains a sized network. `validation` rows give a curve and choose the epoch."""
    scale = None if examples.classify else standardiser(examples.targets)
    if scale:
        examples = replace(examples, targets=scale(examples.targets))
        validation = validation and replace(validation, targets=scale(validation.targets))
    with np.errstate(all="ignore"):
        trained = NETWORKS[spec.type].train(spec, examples, validation, seed)
        if trained.history and _diverged(trained, examples):
            raise FitError(
                f"The {spec.type} network diverged. Lower its learning_rate or weight_decay."
            )
    if scale:
        trained.operations.append(scale.inverse())
    return trained


def _diverged(trained: TrainedNetwork, examples: Examples) -> bool:
    """Whether it ends with values that are not numbers, or with a loss far worse than a guess."""
    sample = examples.take(slice(None, None, len(examples) // CHECKED_ROWS + 1))
    misses = (run(trained.operations, sample.inputs) - sample.targets) ** 2
    losses = [loss for curve in trained.history.values() for loss in curve]
    least = min(trained.history["train"]) / misses.shape[1]
    return not (np.isfinite(losses).all() and misses.mean() < DIVERGED_LOSS > least)
