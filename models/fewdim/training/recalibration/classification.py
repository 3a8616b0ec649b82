"""Moves a classifier's probabilities to where fresh labels put them.

Each class gets an offset in its log odds, for a change in how common it is, and all share one
temperature, for a change in how sure the model may be (Alexandari, Kundaje and Shrikumar, 2020).
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fewdim.arrays import Floats, Ints
from fewdim.errors import InputError
from fewdim.evaluation.labelled import time_warnings
from fewdim.evaluation.metrics import score
from fewdim.evaluation.scored import Scored
from fewdim.reports.scores import Recalibration
from fewdim.runtime.model import Model
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells
from fewdim.spec import TableSpec
from fewdim.training.problem.targets import row_weights

MIN_ROWS = 10
FOLDS = 10
# How far an offset and the logarithm of the temperature are expected to move. These priors keep a
# few rows from moving them far.
OFFSET_SPREAD, TEMPERATURE_SPREAD = 1.0, 0.5


def recalibrate_classes(
    predictor: Predictor, cells: Cells, before: Scored, rows: Ints, usable: Ints
) -> tuple[Model, Recalibration]:
    model, old = predictor.model, predictor.model.classes
    assert old
    count = len(old.labels)
    is_known = before.actual[usable, :count].any(axis=1)
    if is_known.sum() < MIN_ROWS:
        raise InputError(
            f"Only {is_known.sum()} of these rows have a class that the model knows, and "
            f"recalibration needs {MIN_ROWS}. A refit can learn new classes."
        )
    actual, chances = (each[usable[is_known], :count] for each in (before.actual, before.outputs))
    weighting = TableSpec(class_weight=predictor.description["spec"]["class_weight"])
    logs, targets = _logs(chances), actual * row_weights(weighting, old, actual)[:, None]

    # Each row is judged by the adjustment that the other rows would have given.
    unseen, folds = np.empty_like(logs), np.arange(len(logs)) % FOLDS
    for fold in range(FOLDS):
        power, offsets = _fit(logs[folds != fold], targets[folds != fold])
        unseen[folds == fold] = softmax(power * logs[folds == fold] + offsets, axis=1)

    power, offsets = _fit(logs, targets)
    odds = np.exp(offsets) * (1.0 if old.odds is None else old.odds**power)
    model = replace(model, classes=replace(old, sharpness=old.sharpness * power, odds=odds))
    if kept := model.training_rows:
        answers = softmax(power * _logs(kept.test_outputs) + offsets, axis=1)
        model.training_rows = replace(kept, test_outputs=answers)
    return model, Recalibration(
        rows=len(actual),
        ignored_rows=sorted(rows[usable[~is_known]].tolist()),
        offset=offsets.tolist(),
        widening=[1 / power],
        before=score(model, Scored.of(model, chances, actual)),
        after=score(model, Scored.of(model, unseen, actual)),
        warnings=time_warnings(predictor, cells),
    )


def _logs(chances: Floats) -> Floats:
    return np.asarray(np.log(chances.astype(float) + 1e-300))


def _fit(logs: Floats, targets: Floats) -> tuple[float, Floats]:
    """The power on the probabilities and the offsets, at the mode of their posterior."""
    spreads = np.append(TEMPERATURE_SPREAD, np.full(logs.shape[1], OFFSET_SPREAD))

    def loss(guess: Floats) -> tuple[float, Floats]:
        scaled = np.exp(guess[0]) * logs
        fitted = log_softmax(scaled + guess[1:], axis=1)
        misses = np.exp(fitted) * targets.sum(axis=1, keepdims=True) - targets
        gradient = np.append(np.vdot(misses, scaled), misses.sum(axis=0)) + guess / spreads**2
        return float(((guess / spreads) ** 2).sum() / 2 - np.vdot(targets, fitted)), gradient

    best = minimize(loss, np.zeros(len(spreads)), jac=True, method="L-BFGS-B").x
    return float(np.exp(best[0])), best[1:]
