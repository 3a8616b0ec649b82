"""Puts columns on one scale."""

import numpy as np

from fewdim.arrays import Floats
from fewdim.runtime.operations import Scale

# So many rows show a column's quantiles well enough.
QUANTILE_ROWS = 4096
# The median absolute deviation times this is near the deviation of a Gaussian.
MAD_TO_DEVIATION = 1.5
MOST_DOUBLES = 10_000
BLOCK_ROWS = 4096


def as_float32(array: Floats) -> Floats:
    return np.array(array, dtype=np.float32, order="C")


def compact(weights: Floats) -> Floats:
    """Many weights are kept in single precision, which halves a wide table's model file."""
    return as_float32(weights) if weights.size > MOST_DOUBLES else np.ascontiguousarray(weights)


def standardiser(x: Floats) -> Scale:
    centre = x.mean(axis=0)
    # In blocks, since `std` would copy the whole table.
    blocks = (x[start : start + BLOCK_ROWS] - centre for start in range(0, len(x), BLOCK_ROWS))
    spread = np.sqrt(sum(np.einsum("ij,ij->j", block, block) for block in blocks) / len(x))
    # A constant column's deviation is rounding error, which must not be blown up.
    of_constant = np.maximum(1.0, 1e-6 * np.abs(centre))
    varies = spread > 1e-13 * np.abs(centre)
    return Scale.standardising(centre, np.where(varies, spread, of_constant))


def sorted_columns(x: Floats) -> Floats:
    """(columns, rows): each column's values in ascending order, from a sample of a long table."""
    return np.sort(x[:: len(x) // QUANTILE_ROWS + 1].T, axis=1)


def robust_scale(x: Floats) -> Scale:
    """Median and typical deviation. Rows at the median are skipped, for mostly-zero columns."""
    columns = sorted_columns(x)
    rows = columns.shape[1]
    median = columns[:, rows // 2]
    deviations = np.sort(np.abs(columns - median[:, None]), axis=1)
    ties = (deviations <= 1e-9 * deviations[:, -1:]).sum(axis=1)
    typical = deviations[np.arange(len(columns)), np.minimum((ties + rows) // 2, rows - 1)]
    varies = typical > 1e-13 * np.abs(median)
    return Scale.standardising(median, np.where(varies, MAD_TO_DEVIATION * typical, 1))
