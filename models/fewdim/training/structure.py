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
NEIGHBOURS = 12


def twins(problem: Problem) -> Ints:
    """Equal codes for rows that are duplicates or replicates of one another."""
    rng = np.random.default_rng(0)
    features = np.nan_to_num(problem.features[:, :: problem.features.shape[1] // 256 + 1], nan=-1.5)
    codes = _codes(features)
    repeats = len(codes) - 1 - codes.max()
    # With a few coarse columns, rows coincide by chance, and so will the rows to be predicted.
    if repeats and len(codes) - 1 - _codes(rng.permuted(features, axis=0)).max() > repeats / 2:
        return np.arange(len(codes))
    if len(codes) > MAX_ROWS_FOR_REPLICATES or len(problem.numbers) < 4:
        return codes
    first = np.unique(codes, return_index=True)[1]
    return _replicates(problem.encoded[first], rng)[codes]


def _codes(rows: Floats) -> Ints:
    """Numbered in order of first appearance."""
    rows = np.ascontiguousarray(rows)
    whole = rows.view(np.dtype((np.void, rows.strides[0])))[:, 0]
    _, first, codes = np.unique(whole, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def _replicates(x: Floats, rng: np.random.Generator) -> Ints:
    """Links each row to the neighbours on its side of a wide gap in distance."""
    if len(x) <= 2 * NEIGHBOURS:
        return np.arange(len(x))
    x = standardiser(x)(x)
    if x.shape[1] > 32:
        x = x @ rng.normal(size=(x.shape[1], 32))  # A random projection keeps distances.
    search = NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute").fit(x)
    distances, neighbours = search.kneighbors()
    gaps = distances[:, 1:] > 4 * distances[:, :-1]
    # Chance leaves such gaps too, but around few rows.
    if gaps.any(axis=1).mean() < 0.2:
        return np.arange(len(x))
    rows, places = np.nonzero(np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1])
    links = coo_array((np.ones(len(rows)), (rows, neighbours[rows, places])), (len(x), len(x)))
    codes: Ints = connected_components(links, directed=False)[1]
    return codes


def neighbours_are_alike(problem: Problem, groups: Ints) -> bool:
    """Whether a row is much nearer to the next one than to other rows with such a target.

    Comparing with those, and not with any rows, keeps a file that is merely sorted by its target
    from being taken for a time series.
    """
    rows = np.sort(np.unique(groups, return_index=True)[1])[:20_000]
    if len(rows) < 30:
        return False
    rng = np.random.default_rng(0)
    x = problem.encoded[rows, :: problem.encoded.shape[1] // 256 + 1]
    y = problem.y[rows]
    # A column that the file is sorted by makes neighbours alike, but only in that column.
    x = x[:, ~is_sorted(x)]
    by_target = np.lexsort(
        (rng.random(len(y)), problem.labels[rows] if problem.classes else y[:, 0])
    )
    alike = _roughness(x, by_target)
    return bool(
        len(alike)
        and np.quantile(alike, 0.25) < 0.55
        and _roughness(y, rng.permutation(len(y))).min(initial=1) < 0.7
    )


def is_sorted(x: Floats) -> Flags:
    steps = np.diff(x, axis=0)
    return np.asarray((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0))


def _roughness(x: Floats, other_order: Ints) -> Floats:
    """Per column, the mean step between rows in the file's order over that in another order."""
    here, there = (np.abs(np.diff(rows, axis=0)).sum(axis=0) for rows in (x, x[other_order]))
    ratios: Floats = here[there > 0] / there[there > 0]
    return ratios
