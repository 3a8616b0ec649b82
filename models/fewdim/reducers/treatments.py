"""Turns a treatment of a spectrum into an operation on a block of columns."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.signal import savgol_coeffs

from fewdim.arrays import Floats, Ints
from fewdim.runtime.operations import Baseline, Filter, RowScale, ScatterCorrection, Treatment
from fewdim.spec import Detrend, SavitzkyGolay, Step


def fit_treatment(step: Step, block: Ints, x: Floats) -> Treatment:
    """`x` has the training rows, from which scatter correction takes its reference."""
    return TREATMENTS[step.type](step, block, x)


def _baseline(step: Detrend, block: Ints, x: Floats) -> Baseline:
    powers = np.vander(np.linspace(-1, 1, len(block)), step.order + 1)
    return Baseline(block, np.linalg.qr(powers)[0])


def _sliding_polynomial(step: SavitzkyGolay, block: Ints, x: Floats) -> Filter:
    # Near either end the window stays inside the block, and is read off its centre.
    places = np.arange(len(block))
    starts = (places - step.window // 2).clip(0, len(block) - step.window)
    neighbours = block[starts + np.arange(step.window)[:, None]]
    taps = _taps(step.window, step.order, step.derivative)
    return Filter(block, neighbours, taps[places - starts].T.copy())


@cache
def _taps(window: int, order: int, derivative: int) -> Floats:
    """One row for each place in the window."""
    return np.array(
        [savgol_coeffs(window, order, derivative, pos=place, use="dot") for place in range(window)]
    )


TREATMENTS: dict[str, Callable[[Any, Ints, Floats], Treatment]] = {
    "snv": lambda step, block, x: RowScale(block),
    "msc": lambda step, block, x: ScatterCorrection(block, x.mean(axis=0)[block]),
    "detrend": _baseline,
    "savgol": _sliding_polynomial,
}
