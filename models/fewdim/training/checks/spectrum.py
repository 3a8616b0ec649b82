"""Finds a spectrum among the columns."""

import re

import numpy as np

from fewdim.training.problem import Problem

SHORTEST_SPECTRUM = 15
# Neighbouring channels correlate by more than this, and so large a share of them must.
LINKED, LINKED_SHARE = 0.8, 0.9


def find_spectrum(problem: Problem) -> tuple[str, ...]:
    """The longest run of number columns in which each nearly repeats the one before.

    It is given as a step's `columns`: names, or "*" for all the numbers.
    """
    names = [column.name for column in problem.numbers]
    if len(names) < SHORTEST_SPECTRUM or problem.lag_features.history:
        return ()
    x = problem.encoded[:: len(problem) // 500 + 1, : len(names)]
    x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-300)
    linked = (x[:, 1:] * x[:, :-1]).mean(axis=0) > LINKED
    # Channels are named alike but for their number, and a process value beside them is not.
    stems = np.array([re.sub(r"[\d.,]+", "", name) for name in names])
    are_kin = stems[1:] == stems[:-1]
    if are_kin.mean() > LINKED_SHARE:
        # Noisy channels, as at the ends of a detector's range, do not cut a spectrum in two.
        linked = are_kin if linked[are_kin].mean() > LINKED_SHARE else are_kin & linked
    run = max(np.split(np.arange(len(names)), np.flatnonzero(~linked) + 1), key=len)
    if len(run) == len(names):
        return ("*",)
    return tuple(names[place] for place in run) if len(run) >= SHORTEST_SPECTRUM else ()
