"""Calibrates a classifier's probabilities and its threshold, on rows that it did not train on."""

from dataclasses import replace

import numpy as np

from fewdim.arrays import Flags, Floats
from fewdim.numerics.examples import Examples
from fewdim.numerics.temperature import sharpness
from fewdim.runtime.classes import Classes

# A threshold chosen on fewer can land anywhere, even below every row.
MIN_POSITIVES = 5
MAX_SHARPNESS = 10.0


def calibrate_classes(classes: Classes, held: Examples, threshold: float | str | None) -> Classes:
    """`held` has the held-out probabilities as its inputs."""
    found = sharpness(np.log(held.inputs + 1e-15), held)
    classes = replace(classes, sharpness=min(found, MAX_SHARPNESS))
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
