"""The answers that take no model: the mean, the commonest class or the last known value."""

import numpy as np

from fewdim.arrays import Floats
from fewdim.training.problem import Problem
from fewdim.training.splits import Fold

LAST_VALUE = "last known value"


def naive_method(problem: Problem) -> str:
    if problem.lag_features.history and (
        not problem.classes or problem.targets[0] in problem.inputs
    ):
        return LAST_VALUE
    return "commonest class" if problem.classes else "mean"


def naive_outputs(problem: Problem, fold: Fold) -> Floats:
    """For the fold's held-out rows."""
    mean = np.ma.masked_invalid(problem.y[fold.train]).mean(axis=0).filled(0)
    if naive_method(problem) != LAST_VALUE:
        return np.tile(mean, (len(fold.held_out), 1))
    # The latest target that is as old as its shortest lag; with no such lag, the last in training.
    places = np.arange(len(problem))[:, None]
    latest = np.maximum.accumulate(np.where(np.isnan(problem.y), 0, places))
    held = np.take_along_axis(problem.y, latest, 0)
    held = np.where(np.isnan(held), mean, held)
    columns = zip(problem.columns, problem.lag_features.lags.tolist(), strict=True)
    delay = min((lag for column, lag in columns if column in problem.targets), default=None)
    if delay is None:
        return np.tile(held[fold.train[-1]], (len(fold.held_out), 1))
    past = held[(np.searchsorted(problem.rows, problem.rows - delay, "right") - 1).clip(0)]
    if not problem.classes:
        return np.asarray(past[fold.held_out])
    # A class is repeated with the certainty that repeating earned in training.
    kept = min((past[fold.train] * problem.y[fold.train]).sum(axis=1).mean(), 0.999)
    return np.asarray(kept * past[fold.held_out] + (1 - kept) * mean)
