"""Fits the check for unusual rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.networks.base import standardiser
from fewdim.reducers.pca import principal_axes
from fewdim.runtime.monitor import Monitor, watch
from fewdim.runtime.operations import Operation

MAX_CELLS = 2_000_000
MAX_COMPONENTS = 48
# Weaker axes are left to the residual: one over a tiny variance is mostly noise.
MIN_VARIANCE = 1e-3
# Each of the two statistics lets this share of ordinary rows through.
PASSED = 0.995


def fit_monitor(
    watched: Floats, missing: Floats, folds: Sequence[Ints], treatment: list[Operation]
) -> Monitor:
    """Limits come from rows outside the fit, since rows inside it always look more ordinary.

    `missing` is each row's share of missing cells.
    """
    stride = watched.size // MAX_CELLS + 1 if len(watched) > 2000 else 1
    excess = []
    for fold in folds:
        rest = np.delete(np.arange(len(watched)), fold)
        monitor = _unlimited(watched[rest[::stride]], len(watched), treatment)
        excess.append(monitor.excess(watched[fold[::stride]]))
    held = np.concatenate(excess)
    # Few rows cannot show so high a quantile; their largest value is too low.
    limits = np.quantile(held, PASSED, axis=0, method="higher") * (1 + 25 / len(held))
    return replace(
        _unlimited(watched[::stride], len(watched), treatment),
        limits=np.maximum(limits, [1.0, 1e-4]),
        most_missing=max(0.5, float(np.quantile(missing, PASSED))),
    )


def _unlimited(x: Floats, rows: int, treatment: list[Operation]) -> Monitor:
    x = watch(treatment, x)
    scale = standardiser(x)
    axes = principal_axes(scale(x))
    kept = np.clip((axes.variances > MIN_VARIANCE).sum(), 1, min(MAX_COMPONENTS, rows // 5))
    directions = axes.directions(kept).T.copy()
    return Monitor(scale, directions, axes.variances[:kept], np.ones(2), 1.0, treatment)
