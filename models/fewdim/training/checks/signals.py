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


def some_numbers(problem: Problem) -> Floats:
    """The inputs that are numbers, with gaps filled. It copies nothing."""
    return some_columns(problem.encoded[:, : len(problem.numbers)])


def finely_measured(problem: Problem, rows: Ints) -> Ints:
    """Their places in `some_numbers`, judged by these rows."""
    numbers = problem.encoder.numbers[:: len(problem.numbers) // MAX_COLUMNS + 1]
    # Estimates of missing cells would make a column of codes look finely measured.
    sample = np.sort(problem.features[np.ix_(rows[:: len(rows) // 1000 + 1], numbers)], axis=0)
    values = 1 + (np.diff(sample, axis=0) > 0).sum(axis=0)
    return np.flatnonzero(values >= min(SIGNAL_VALUES, len(rows) // 2))


def signals(problem: Problem, rows: Ints) -> Floats:
    """The finely measured inputs of these rows, with gaps filled."""
    return np.asarray(some_numbers(problem)[np.ix_(rows, finely_measured(problem, rows))])


def first_places(codes: Ints) -> Ints:
    """For each entry, where its code first occurs."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first[inverse]
