"""Fits a regression's intervals, on the residuals of rows that the model did not train on."""

from dataclasses import replace

import numpy as np
from scipy.stats import skew

from fewdim import rules
from fewdim.arrays import Floats
from fewdim.runtime.intervals import Intervals

MAX_SCORES = 1999
MAX_KNOTS = 12
# An amount is skewed by this much, or is exactly 0 in this share of the rows.
AMOUNT_SKEW, AMOUNT_ZEROS = 0.5, 0.01


def floor_of(actual: Floats) -> Floats:
    """0 for an amount: a target that is never negative, and crowds toward its low end."""
    known = [values[~np.isnan(values)] for values in actual.T]
    return np.array([0.0 if _is_amount(values) else -np.inf for values in known])


def _is_amount(values: Floats) -> bool:
    if not np.ptp(values) or values.min() < 0:
        return False
    return bool(skew(values - values.min()) > AMOUNT_SKEW or (values == 0).mean() > AMOUNT_ZEROS)


def fit_intervals(predictions: Floats, actual: Floats, floor: Floats, level: float) -> Intervals:
    """A skewed target errs more where it is large, so residuals are scaled by their neighbours'.

    Each target uses the rows in which it is known.
    """
    misses = np.abs(actual - predictions)
    known = ~np.isnan(misses)
    fewest = int(known.sum(axis=0).min())
    bins = int(np.clip(fewest // rules.ROWS_PER_INTERVAL_KNOT, 1, MAX_KNOTS))
    by_target = zip(predictions.T, misses.T, known.T, strict=True)
    knots, spreads = np.dstack([_spreads(p[rows], m[rows], bins) for p, m, rows in by_target])
    intervals = Intervals(level, knots, spreads, misses, floor, np.zeros_like(floor))
    count = min(fewest, MAX_SCORES)
    levels = np.arange(1, count + 1) / (count + 1)
    scores = np.nanquantile(misses / intervals.spread(predictions), levels, 0, method="weibull")
    return replace(intervals, scores=scores, widening_from=rules.INTERVALS_WIDEN_FROM)


def _spreads(predictions: Floats, misses: Floats, bins: int) -> Floats:
    """(2, bins): the mean prediction and the typical miss, of rows in order of their prediction."""
    runs = np.array_split(np.argsort(predictions), bins)
    spreads = np.array([_typical(misses[rows]) for rows in runs])
    least = 1e-3 * _typical(misses) + 1e-300
    return np.array([[predictions[rows].mean() for rows in runs], np.maximum(spreads, least)])


def _typical(misses: Floats) -> float:
    """Near the quantile that intervals use, but steadier."""
    return float(np.quantile(misses, [0.7, 0.8, 0.9]).mean())
