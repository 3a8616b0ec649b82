"""Weighted ridge regression, with the penalty chosen by generalised cross-validation."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from scipy.linalg import eigh

from fewdim.arrays import Floats

Penalty = float | Literal["auto"]


def solve_tall(blocks: Iterable[tuple[Floats, Floats]], ridge: Penalty) -> tuple[Floats, float]:
    """Coefficients and the penalty used, from blocks of (design, targets) rows."""
    gram, moment, total, rows = np.zeros(()), np.zeros(()), 0.0, 0
    for design, targets in blocks:
        gram = gram + design.T @ design
        moment = moment + design.T @ targets
        total += float((targets**2).sum())
        rows += len(design)
    values, vectors = _spectrum(gram)
    along = vectors.T @ moment
    if ridge == "auto":
        ridge = _best_penalty(values, (along**2).sum(axis=1) / values, total, rows)
    return vectors @ (along / (values + ridge)[:, None]), ridge


def solve(design: Floats, targets: Floats, ridge: Penalty) -> tuple[Floats, float]:
    """The same for one block. With more columns than rows it works in the space of the rows."""
    if design.shape[1] <= len(design):
        return solve_tall([(design, targets)], ridge)
    values, vectors = _spectrum(design @ design.T)
    along = vectors.T @ targets
    if ridge == "auto":
        total = float((targets**2).sum())
        ridge = _best_penalty(values, (along**2).sum(axis=1), total, len(design))
    return design.T @ (vectors @ (along / (values + ridge)[:, None])), ridge


def _spectrum(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = eigh(gram, driver="evd")
    real = values > max(values[-1], 0) * 1e-14
    return values[real], vectors[:, real]


def _best_penalty(values: Floats, explained: Floats, total: float, rows: int) -> float:
    """`explained` is the targets' sum of squares along each eigenvector."""
    penalties = values.max(initial=1e-30) * np.logspace(2, -12, 57)
    kept = values / (values + penalties[:, None])
    error = max(total - explained.sum(), 0) + (1 - kept) ** 2 @ explained
    # Plain GCV now and then picks far too little; counting freedom 1.2 times prevents that.
    spare = np.maximum(rows - 1 - 1.2 * kept.sum(axis=1), 1e-9)
    return float(penalties[np.argmin(error / spare**2)])
