"""The one way in to every network, for the estimators and the pipeline alike."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fewdim.errors import FitError
from fewdim.networks import adam, bayesian, enn, linear, online, rbf
from fewdim.networks.base import Examples, Trained, standardiser
from fewdim.runtime.operations import run
from fewdim.spec import BPNN, Network

# By network type, or for back-propagation by solver.
TRAINERS: dict[str, Callable[[Any, Examples, Examples | None, int], Trained]] = {
    "adam": adam.train,
    "bayesian": bayesian.train,
    "online": online.train,
    "enn": enn.train,
    "linear": linear.train,
    "rbf": rbf.train,
}
# Smaller tables cannot spare rows to choose an epoch on.
MIN_ROWS_TO_STOP_EARLY = 100


def train_network(spec: Network, examples: Examples, check: Examples | None, seed: int) -> Trained:
    """Trains a sized network. `check` rows are watched and choose the epoch, but are not fitted."""
    name = spec.solver if isinstance(spec, BPNN) else spec.type
    if check is None and name == "adam" and len(examples) >= MIN_ROWS_TO_STOP_EARLY:
        order, spared = np.random.default_rng(seed).permutation(len(examples)), len(examples) // 8
        examples, check = examples.take(order[spared:]), examples.take(order[:spared])
    scale = None if examples.classify else standardiser(examples.targets)
    if scale:
        examples = replace(examples, targets=scale(examples.targets))
        check = check and replace(check, targets=scale(check.targets))
    with np.errstate(all="ignore"):
        trained = TRAINERS[name](spec, examples, check, seed)
        if _diverged(trained, examples):
            raise FitError(
                f"The {spec.type} network diverged. Lower its learning_rate or weight_decay."
            )
    if scale:
        trained.operations.append(scale.inverse())
    return trained


def _diverged(trained: Trained, examples: Examples) -> bool:
    """Whether it ends with values that are not numbers, or with a loss far worse than a guess."""
    sample = examples.take(slice(None, None, len(examples) // 64 + 1))
    misses = (run(trained.operations, sample.inputs) - sample.targets) ** 2
    losses = [loss for curve in trained.history.values() for loss in curve]
    worst = min(trained.history.get("train", [0.0]))
    return not (misses.mean() < 100 and np.isfinite(losses).all() and worst < 100 * misses.shape[1])
