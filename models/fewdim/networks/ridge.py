"""Ridge regression, with the penalty that has the least leave-one-out error."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from scipy.linalg import eigh

from fewdim.arrays import Floats

Penalty = float | Literal["auto"]

# At most this many rows are left out, one at a time, to compare penalties.
JUDGED_ROWS = 2048


def solve_tall(
    blocks: Iterable[tuple[Floats, Floats]], rows: int, ridge: Penalty, centred: bool = False
) -> tuple[Floats, float]:
    """Coefficients and the penalty used, from blocks of (design, targets) with `rows` in all."""
    gram, moment, judged = np.zeros(()), np.zeros(()), []
    every = slice(None, None, -(-rows // JUDGED_ROWS))
    for design, targets in blocks:
        gram = gram + design.T @ design
        moment = moment + design.T @ targets
        judged.append((design[every].copy(), targets[every]))
    values, vectors = _spectrum(gram)
    along = vectors.T @ moment
    if ridge == "auto":
        design, targets = map(np.concatenate, zip(*judged, strict=True))
        roots = np.sqrt(values)
        basis, reached = design @ vectors / roots, along / roots[:, None]
        ridge = _best_penalty(values, basis, reached, targets, centred / rows)
    return vectors @ (along / (values + ridge)[:, None]), ridge


def solve(design: Floats, targets: Floats, ridge: Penalty) -> tuple[Floats, float]:
    """The same for centred rows. With more columns than rows it works in the space of the rows."""
    if design.shape[1] <= len(design):
        return solve_tall([(design, targets)], len(design), ridge, centred=True)
    values, vectors = _spectrum(design @ design.T)
    along = vectors.T @ targets
    if ridge == "auto":
        ridge = _best_penalty(values, vectors, along, targets, 1 / len(design))
    return design.T @ (vectors @ (along / (values + ridge)[:, None])), ridge


def _spectrum(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = eigh(gram, driver="evd")
    real = values > max(values[-1], 0) * 1e-14
    return values[real], vectors[:, real]


def _best_penalty(
    values: Floats, basis: Floats, along: Floats, targets: Floats, mean_leverage: float
) -> float:
    """`basis` has the rows in the design's orthonormal basis, and `along` the targets in it."""
    penalties = values.max(initial=1e-30) * np.logspace(1, -11, 37)
    kept = values[:, None] / (values[:, None] + penalties)
    spare = np.maximum(1 - mean_leverage - basis**2 @ kept, 1e-9)
    errors = sum(
        (((target[:, None] - basis @ (kept * reached[:, None])) / spare) ** 2).sum(axis=0)
        for target, reached in zip(targets.T, along.T, strict=True)
    )
    return float(penalties[np.argmin(errors)])
