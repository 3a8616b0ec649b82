"""Ways in which rows depend on each other, and would flatter the score of a shuffled split."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from fewdim.arrays import Flags, Floats, Ints
from fewdim.networks.base import standardiser
from fewdim.training.problem import Problem

# Comparing all pairs of rows is only quick up to here.
MAX_ROWS_FOR_REPLICATES = 6000
MAX_REPLICATES = 40
# With more rows, a few copies sway nothing.
MAX_ROWS_FOR_COPIES = 2000
# So many columns show the structure as well as all of them.
MAX_COLUMNS = 256
# A column with fewer values is a setting of a design, which repeats in runs but is no signal.
SIGNAL_VALUES = 15
FAR_ROWS = 8


def twins(problem: Problem) -> Ints:
    """Equal codes for rows that are duplicates or replicates of one another."""
    rng = np.random.default_rng(0)
    features = np.nan_to_num(_some_columns(problem.features), nan=-1.5)
    codes = _codes(features)
    repeats = len(codes) - 1 - codes.max()
    # With a few coarse columns, rows coincide by chance, and so will the rows to be predicted.
    if repeats and len(codes) - 1 - _codes(rng.permuted(features, axis=0)).max() > repeats / 2:
        return np.arange(len(codes))
    first = np.unique(codes, return_index=True)[1]
    if not 12 <= len(first) <= MAX_ROWS_FOR_REPLICATES:
        return codes
    signals = _signals(problem, first)
    if signals.shape[1] < 3:
        return codes
    groups = _replicates(signals, rng)[codes]
    # A few tight clusters are the table's classes or regimes, and each belongs on both sides.
    return groups if groups.max() + 1 >= max(6, 2 * problem.y.shape[1]) else codes


def copies(problem: Problem) -> Ints:
    """Equal codes for rows of a small regression that are the same, measured target and all.

    A repeat is no copy but more evidence where targets often coincide, as counts do, or where the
    same inputs also occur with another target.
    """
    if not problem.classes and len(problem) <= MAX_ROWS_FOR_COPIES:
        targets, inputs = _codes(problem.y), _codes(problem.features)
        are_copies = (targets[np.unique(inputs, return_index=True)[1]][inputs] == targets).all()
        if are_copies and np.bincount(targets).max() <= len(problem) / 20:
            return inputs
    return np.arange(len(problem))


def _some_columns(x: Floats) -> Floats:
    return x[:, :: x.shape[1] // MAX_COLUMNS + 1]


def _signals(problem: Problem, rows: Ints) -> Floats:
    x = _some_columns(problem.encoded[:, : len(problem.numbers)])[rows]
    values = 1 + (np.diff(np.sort(x[:: len(x) // 1000 + 1], axis=0), axis=0) > 0).sum(axis=0)
    return np.asarray(x[:, values >= min(SIGNAL_VALUES, len(x) // 2)])


def _codes(rows: Floats) -> Ints:
    """Numbered in order of first appearance."""
    rows = np.ascontiguousarray(rows)
    whole = rows.view(np.dtype((np.void, rows.strides[0])))[:, 0]
    _, first, codes = np.unique(whole, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def _replicates(x: Floats, rng: np.random.Generator) -> Ints:
    """Links each row to the neighbours on its side of a wide gap in distance."""
    x = standardiser(x)(x)
    if x.shape[1] > 64:
        x = x @ rng.normal(size=(x.shape[1], 64))  # A random projection keeps distances.
    search = NearestNeighbors(n_neighbors=min(MAX_REPLICATES, len(x) // 5), algorithm="brute")
    distances, neighbours = search.fit(x).kneighbors()
    # Chance leaves such gaps too, but around fewer rows.
    for width, share in ((2, 0.7), (4, 0.25)):
        gaps = distances[:, 1:] > width * distances[:, :-1]
        if gaps.any(axis=1).mean() > share:
            rows, places = np.nonzero(np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1])
            links = coo_array((np.ones(len(rows)), (rows, neighbours[rows, places])), (len(x),) * 2)
            return np.asarray(connected_components(links, directed=False)[1])
    return np.arange(len(x))


def neighbours_are_alike(problem: Problem, rows: Ints) -> bool:
    """Whether, taken in this order, each row is a near copy of the next, target included.

    Sorting by the target makes neighbours alike too. So the next row is compared with one a little
    further on, and with one of much the same target, not with just any row.
    """
    rows = rows[:20_000]
    if len(rows) < 30:
        return False
    rng = np.random.default_rng(0)
    x, y = _signals(problem, rows), problem.y[rows]
    x = x[:, ~_is_sorted(x)]
    if not x.size or not (_steps(y) < 0.7 * _steps(rng.permutation(y))).any():
        return False
    key = problem.labels[rows] if problem.classes else y[:, 0]
    if problem.classes:
        x = x - y @ (y.T @ x / y.sum(axis=0).clip(1)[:, None])  # Less each class's own mean.
    # A column that just follows a sorted target is smooth for that reason alone.
    wander = x[:, np.abs(_ranks(x).T @ _ranks(key[:, None]))[:, 0] < 0.98]
    by_target = x[np.lexsort((rng.random(len(y)), key))]
    beyond_chance = min(0.5, np.exp(-5 / np.sqrt(len(x))))
    return bool(
        np.mean(_steps(x) < 0.55 * _steps(by_target)) >= 0.25
        or np.sum(_steps(wander) < beyond_chance * _steps(wander, FAR_ROWS)) >= 0.15 * x.shape[1]
    )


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
