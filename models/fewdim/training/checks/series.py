"""Tells a time series, whose rows are near copies of their neighbours, from separate samples."""

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.training.checks.signals import signals, some_columns
from fewdim.training.problem import Problem

FEWEST_ROWS, MOST_ROWS = 30, 20_000
FAR_ROWS = 8
# A file may be sorted by a category with up to so many values.
MOST_KINDS = 10


def neighbours_are_alike(problem: Problem, rows: Ints) -> bool:
    """Whether, taken in this order, each row is a near copy of the next, target included.

    Sorting by the target or a category makes neighbours alike too. So the next row is compared
    with one a little further on, and with one of much the same target, not with just any row.
    """
    rows = rows[~np.isnan(problem.y[rows, 0])][:MOST_ROWS]
    if len(rows) < FEWEST_ROWS:
        return False
    rng = np.random.default_rng(0)
    x, y = signals(problem, rows), problem.y[rows]
    x = x[:, ~_is_sorted(x)]
    if (kinds := _sorting_category(problem, rows)) is not None:
        x, y = _within(kinds, x), y if problem.classes else _within(kinds, np.nan_to_num(y))
    if not x.size or not (_steps(y) < 0.7 * _steps(rng.permutation(y))).any():
        return False
    key = problem.labels[rows] if problem.classes else y[:, 0]
    if problem.classes:
        x = _within(y, x)
    # A column that just follows a sorted target is smooth for that reason alone.
    wander = x[:, np.abs(_ranks(x).T @ _ranks(key[:, None]))[:, 0] < 0.98]
    by_target = x[np.lexsort((rng.random(len(y)), key))]
    beyond_chance = min(0.5, np.exp(-5 / np.sqrt(len(x))))
    return bool(
        np.mean(_steps(x) < 0.55 * _steps(by_target)) >= 0.25
        or np.sum(_steps(wander) < beyond_chance * _steps(wander, FAR_ROWS)) >= 0.15 * x.shape[1]
    )


def end_is_typical(problem: Problem) -> bool:
    """False for recordings sorted by class, whose last rows would be no fair test."""
    y, cut = problem.y, len(problem) * 3 // 4
    return not problem.classes or np.abs(y[:cut].mean(axis=0) - y[cut:].mean(axis=0)).sum() < 0.6


def _sorting_category(problem: Problem, rows: Ints) -> Floats | None:
    """One-hot: an input with a few values, each of which fills one run of the rows."""
    cells = np.nan_to_num(some_columns(problem.features)[rows], nan=-1.5)
    runs = 1 + np.count_nonzero(np.diff(cells, axis=0), axis=0)
    for column in np.flatnonzero((runs > 1) & (runs <= MOST_KINDS)):
        if len(kinds := np.unique(cells[:, column])) == runs[column]:
            return np.asarray(cells[:, column, None] == kinds, float)
    return None


def _within(kinds: Floats, x: Floats) -> Floats:
    """Each row less the mean of its own kind, which is given one-hot."""
    return np.asarray(x - kinds @ (kinds.T @ x / kinds.sum(axis=0).clip(1)[:, None]))


def _is_sorted(x: Floats) -> Flags:
    steps = np.diff(x, axis=0)
    return np.asarray((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0))


def _ranks(x: Floats | Ints) -> Floats:
    """Centred and of unit length, so that their products are rank correlations."""
    ranks = np.argsort(np.argsort(x, axis=0, kind="stable"), axis=0) - (len(x) - 1) / 2
    return np.asarray(ranks / np.linalg.norm(ranks, axis=0))


def _steps(x: Floats, apart: int = 1) -> Floats:
    """Per column, the mean difference between rows this far apart."""
    return np.asarray(np.abs(x[apart:] - x[:-apart]).mean(axis=0))
