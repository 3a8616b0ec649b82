"""Rows that repeat each other, and would flatter the score if a split parted them."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from fewdim.arrays import Floats, Ints
from fewdim.numerics.scaling import standardiser
from fewdim.training.checks.signals import finely_measured, signals, some_columns, some_numbers
from fewdim.training.problem import Problem

# Comparing all pairs of rows is only quick between these counts, and only telling above the first.
REPLICATE_ROWS = range(12, 6001)
MAX_REPLICATES = 40
PROJECTED_COLUMNS = 64
# A gap in distance of this width, around this share of the rows, is more than chance leaves.
GAPS = ((2, 0.7), (4, 0.25))
# Fewer tight clusters are the table's classes or regimes, and each belongs on both sides.
FEWEST_GROUPS = 6


def replicate_groups(problem: Problem) -> Ints:
    """Equal codes for rows that are duplicates or replicates of one another."""
    rng = np.random.default_rng(0)
    features = some_columns(problem.features)
    codes = _codes(features)
    repeats = len(codes) - 1 - codes.max()
    # With a few coarse columns, rows coincide by chance, and so will the rows to be predicted.
    if repeats and len(codes) - 1 - _codes(rng.permuted(features, axis=0)).max() > repeats / 2:
        return np.arange(len(codes))
    first = np.unique(codes, return_index=True)[1]
    if len(first) not in REPLICATE_ROWS or (measured := signals(problem, first)).shape[1] < 3:
        return codes
    groups = _near_rows(measured, rng)[codes]
    return groups if groups.max() + 1 >= max(FEWEST_GROUPS, 2 * problem.y.shape[1]) else codes


def held_value_groups(problem: Problem) -> Ints:
    """Equal codes for each run of rows over which one measurement is held.

    A historian holds a lab value until the next, and a designed test holds its mixture while one
    setting is stepped. Runs of a coarse value, or of a sorted one, say nothing.
    """
    rows = np.arange(len(problem))
    candidates = [(some_numbers(problem), finely_measured(problem, rows))]
    if not problem.classes:
        candidates.append((np.nan_to_num(problem.y), np.arange(problem.y.shape[1])))
    for values, columns in candidates:
        changes = (values[1:] != values[:-1])[:, columns].any(axis=1)
        starts = np.flatnonzero(np.append(True, changes))
        if not 2 * FEWEST_GROUPS <= len(starts) <= len(rows) / 2:
            continue
        held = values[np.ix_(starts, columns)]
        is_fine = _codes(held).max() >= len(starts) ** 0.8 / 2 + FEWEST_GROUPS
        steps = np.diff(held, axis=0)
        if is_fine and not ((steps >= 0).all() or (steps <= 0).all()):
            return np.searchsorted(starts, rows, "right") - 1
    return rows


def is_stepped_design(problem: Problem) -> bool:
    """Whether most rows repeat the measured inputs of the row before, at another setting."""
    rows = np.arange(min(len(problem), REPLICATE_ROWS.stop))
    measured = signals(problem, rows)
    is_held = np.diff(_codes(measured)) == 0
    is_stepped = np.diff(_codes(problem.encoded[rows])) != 0
    return bool(measured.size and (is_held & is_stepped).mean() > 1 / 3)


def merged_groups(first: Ints, second: Ints) -> Ints:
    """Rows that share a code in either grouping share one in the result."""
    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, second + first.max() + 1)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][first])


def _codes(rows: Floats) -> Ints:
    """Equal for equal rows, and numbered in order of first appearance."""
    words = np.ascontiguousarray(rows).view(np.uint32)
    # Sorting a hash of each row takes far less time and memory than sorting the rows.
    factors = np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    hashes = np.einsum("ij,j->i", words, factors)
    _, first, codes = np.unique(hashes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def _near_rows(x: Floats, rng: np.random.Generator) -> Ints:
    """Links each row to the neighbours on its side of a wide gap in distance."""
    x = standardiser(x)(x)
    if x.shape[1] > PROJECTED_COLUMNS:
        x = x @ rng.normal(size=(x.shape[1], PROJECTED_COLUMNS))  # This keeps distances.
    search = NearestNeighbors(n_neighbors=min(MAX_REPLICATES, len(x) // 5), algorithm="brute")
    distances, neighbours = search.fit(x).kneighbors()
    for width, share in GAPS:
        gaps = distances[:, 1:] > width * distances[:, :-1]
        if gaps.any(axis=1).mean() > share:
            rows, places = np.nonzero(np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1])
            links = coo_array((np.ones(len(rows)), (rows, neighbours[rows, places])), (len(x),) * 2)
            return np.asarray(connected_components(links, directed=False)[1])
    return np.arange(len(x))
