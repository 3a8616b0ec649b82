"""Fits the blocks that say how far to trust an answer, on rows that the model did not train on."""

from dataclasses import replace

import numpy as np

from fewdim.arrays import Flags, Floats
from fewdim.networks.base import Examples, sharpness
from fewdim.runtime.classes import Classes
from fewdim.runtime.intervals import Intervals

# A cut chosen on fewer can land anywhere, even below every row.
MIN_POSITIVES = 5
MAX_SCORES = 1999
ROWS_PER_KNOT = 80
MAX_KNOTS = 12


def calibrate_classes(classes: Classes, held: Examples, threshold: float | str | None) -> Classes:
    """`held` has the out-of-fold probabilities as its inputs."""
    found = sharpness(np.log(held.inputs + 1e-15), held)
    # Few rows are weak evidence against a network's own probabilities, unless they are too bold.
    trust = 1.0 if found < 1 else len(held) / (len(held) + 50)
    classes = replace(classes, sharpness=min(found**trust, 10.0))
    if isinstance(threshold, str):
        chances = classes.calibrate(held.inputs)[:, classes.positive]
        actual = held.targets[:, classes.positive] == 1
        enough = actual.sum() >= MIN_POSITIVES
        threshold = best_threshold(chances, actual, threshold) if enough else None
    return replace(classes, threshold=threshold)


def best_threshold(chances: Floats, actual: Flags, measure: str) -> float:
    order = np.argsort(-chances)
    chances, hits = chances[order], np.cumsum(actual[order])
    called, positives = np.arange(1, len(hits) + 1), max(hits[-1], 1)
    if measure == "balanced_accuracy":
        scores = hits / positives - (called - hits) / max(len(hits) - positives, 1)
    else:
        scores = hits / (called + positives * {"f1": 1, "f2": 4}[measure])
    below = np.append(chances[1:], 0.0)
    best = np.where(chances > below, scores, -np.inf).argmax()
    return float((chances[best] + below[best]) / 2)


def floor_of(actual: Floats) -> Floats:
    """0 for an amount: a target that is never negative, and crowds toward its low end."""
    skewed = ((actual - actual.mean(axis=0)) ** 3).mean(axis=0) > 0.5 * actual.std(axis=0) ** 3
    crowded = skewed | ((actual == 0).mean(axis=0) > 0.01)
    return np.where((actual.min(axis=0) >= 0) & crowded, 0.0, -np.inf)


def fit_intervals(predictions: Floats, actual: Floats, floor: Floats, level: float) -> Intervals:
    """A skewed target errs more where it is large, so residuals are scaled by their neighbours'."""
    misses, order = np.abs(actual - predictions), np.argsort(predictions, axis=0)
    bins = np.array_split(order, np.clip(len(order) // ROWS_PER_KNOT, 1, MAX_KNOTS))
    knots = np.array([np.take_along_axis(predictions, rows, 0).mean(axis=0) for rows in bins])
    spreads = np.array([_typical(np.take_along_axis(misses, rows, 0)) for rows in bins])
    # Each bin leans a little on the whole, so that a lucky one is not trusted outright.
    lean = 6 / (6 + len(bins[0]))
    spreads = (spreads + 1e-300) ** (1 - lean) * (_typical(misses) + 1e-300) ** lean
    spreads = np.maximum(spreads, 1e-3 * _typical(misses))
    if len(bins) > 2:
        # The top bin is the widest, so a rising trend is carried on to its end.
        top, earlier = predictions.max(axis=0), len(bins) * 2 // 3 - 1
        slope = (spreads[-1] - spreads[earlier]) / (knots[-1] - knots[earlier] + 1e-300)
        last = np.clip(spreads[-1] + slope * (top - knots[-1]), spreads[-1], 4 * spreads[-1])
        knots, spreads = np.vstack([knots, top]), np.vstack([spreads, last])
    intervals = Intervals(level, knots, spreads, misses, floor, np.zeros_like(floor))
    # These rows set their own bin's spread, which flatters them.
    allowance = 1 + 5 / max(len(bins[0]), ROWS_PER_KNOT)
    return replace(intervals, scores=thinned(allowance * misses / intervals.spread(predictions)))


def gain_of_averaging(intervals: Intervals, by_fold: Floats) -> Floats:
    """How much smaller an average's residuals are than those of the single fold models.

    A single model's squared error is the average's plus the variance among the models, which
    needs no labels: `by_fold` is their predictions, (folds, rows, targets), for unseen rows.
    """
    mean = by_fold.mean(axis=0)
    strays = (by_fold - mean) / intervals.spread(mean)
    # Both are capped, so that a few wild rows do not decide.
    among, total = (np.minimum(part**2, 4.0) for part in (strays, intervals.scores))
    share = among.mean(axis=(0, 1)) / (total.mean(axis=0) + 1e-300)
    return np.asarray(np.sqrt(1 - share.clip(0, 0.5)))


def after_choosing(gain: Floats, rows: int) -> Floats:
    """The factor on residuals from rows that chose an epoch or a blend, and so are flattered.

    The constants give 90% cover on ten tables cut to 30, 60, 150 and 400 rows.
    """
    return np.asarray(gain ** (rows / (rows + 200)) * (1 + 10 / rows))


def _typical(misses: Floats) -> Floats:
    """Near the quantile that intervals use, but steadier."""
    return np.asarray(np.quantile(misses, [0.7, 0.8, 0.9], axis=0).mean(axis=0))


def thinned(scores: Floats) -> Floats:
    """Sorted, and at most MAX_SCORES of them with the same quantiles."""
    if len(scores) <= MAX_SCORES:
        return np.sort(scores, axis=0)
    return np.asarray(np.quantile(scores, np.arange(1, MAX_SCORES + 1) / (MAX_SCORES + 1), axis=0))
