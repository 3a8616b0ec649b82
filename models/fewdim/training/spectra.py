"""Finds a spectrum among the columns, and turns its treatments into operations."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import savgol_coeffs

from fewdim.arrays import Ints
from fewdim.errors import InputError
from fewdim.runtime.operations import Baseline, Filter, RowScale, Treatment
from fewdim.schema.columns import Column
from fewdim.spec import SNV, Detrend, SavitzkyGolay, Step
from fewdim.training.columns import match
from fewdim.training.problem import Problem

SHORTEST_SPECTRUM = 15


def find_spectrum(problem: Problem) -> tuple[str, ...]:
    """The longest run of number columns in which each nearly repeats the one before."""
    count = len(problem.numbers)
    if count < SHORTEST_SPECTRUM or problem.window.history:
        return ()
    x = problem.encoded[:: len(problem) // 500 + 1, :count]
    x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-300)
    linked = (x[:, 1:] * x[:, :-1]).mean(axis=0) > 0.8
    # Noisy channels, as at the ends of a detector's range, do not cut a spectrum in two.
    if linked.mean() > 0.9:
        return ("*",)
    run = max(np.split(np.arange(count), np.flatnonzero(~linked) + 1), key=len)
    return tuple(problem.numbers[k].name for k in run) if len(run) >= SHORTEST_SPECTRUM else ()


def preprocess_step(step: Step, numbers: Sequence[Column]) -> Treatment:
    match step:
        case SNV():
            return RowScale(_block(step, numbers, 3))
        case Detrend():
            block = _block(step, numbers, step.order + 3)
            powers = np.vander(np.linspace(-1, 1, len(block)), step.order + 1)
            return Baseline(block, np.linalg.qr(powers)[0])
        case SavitzkyGolay():
            return _sliding_polynomial(step, _block(step, numbers, step.window))


def _block(step: Step, numbers: Sequence[Column], needed: int) -> Ints:
    names = {column.name for column in match(step.columns, numbers, "preprocess.columns")}
    block = np.flatnonzero([column.name in names for column in numbers])
    if len(block) > len(names):
        raise InputError(f"The columns that {step.type} works on cannot also have lags.")
    if len(block) < needed:
        raise InputError(f"{step.type} needs {needed} number columns or more; it has {len(block)}.")
    return block


def _sliding_polynomial(step: SavitzkyGolay, block: Ints) -> Filter:
    # Near either end the window stays inside the block, and is read off its centre.
    starts = (np.arange(len(block)) - step.window // 2).clip(0, len(block) - step.window)
    taps = np.array(
        [
            savgol_coeffs(step.window, step.order, step.derivative, pos=place, use="dot")
            for place in range(step.window)
        ]
    )
    neighbours = block[starts + np.arange(step.window)[:, None]]
    return Filter(block, neighbours, taps[np.arange(len(block)) - starts].T.copy())
