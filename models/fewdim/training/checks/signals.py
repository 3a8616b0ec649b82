"""The columns in which the checks look for structure."""

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.training.problem import Problem

# So many columns show the structure as well as all of them.
MAX_COLUMNS = 256
# A column with fewer values is a setting of a design, which repeats in runs but is no signal.
SIGNAL_VALUES = 15


def some_columns(x: Floats) -> Floats:
    return x[:, :: x.shape[1] // MAX_COLUMNS + 1]


def signals(problem: Problem, rows: Ints) -> Floats:
    """The finely measured inputs of these rows, with gaps filled."""
    numbers = problem.encoder.numbers[:: len(problem.numbers) // MAX_COLUMNS + 1]
    # Estimates of missing cells would make a column of codes look finely measured.
    sample = np.sort(problem.features[np.ix_(rows[:: len(rows) // 1000 + 1], numbers)], axis=0)
    values = 1 + (np.diff(sample, axis=0) > 0).sum(axis=0)
    fine = np.flatnonzero(values >= min(SIGNAL_VALUES, len(rows) // 2))
    return np.asarray(some_columns(problem.encoded[:, : len(problem.numbers)])[np.ix_(rows, fine)])


def first_places(codes: Ints) -> Ints:
    """For each entry, where its code first occurs."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first[inverse]
