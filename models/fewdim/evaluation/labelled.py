"""Scores a fitted model on new rows, or without their labels says how unlike its own they are."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from fewdim.arrays import LARGEST, Ints
from fewdim.errors import ColumnError, InputError
from fewdim.evaluation.confidence import MAX_CLUSTERS, add_confidence
from fewdim.evaluation.drift import drift
from fewdim.evaluation.metrics import by_time, with_thresholds
from fewdim.evaluation.scored import Scored
from fewdim.reports.scores import Evaluation, EvaluationDetails, UnlabelledEvaluation
from fewdim.runtime.predictor import Predictor
from fewdim.runtime.training_rows import fingerprints
from fewdim.schema.columns import Cells, RowWarning, row_warning
from fewdim.schema.rows import RowReader

# Reads the rows by a model's columns. Each model has its own rules for their cells.
RowSource = Callable[[RowReader], Cells]


def evaluate(predictor: Predictor, rows: Any) -> Evaluation:
    """`rows` are as `predict` takes them, or a `RowSource`. They are taken to be in time order."""
    read: RowSource = rows if callable(rows) else lambda reader: reader.read(rows)
    try:
        cells = read(predictor.labelled)
    except ColumnError:  # If it is an input that they lack, this fails again.
        return _unlabelled(predictor, read(predictor.reader))
    if np.isnan(cells.values[predictor.history :, len(predictor.inputs) :]).all():
        return _unlabelled(
            predictor, replace(cells, values=cells.values[:, : len(predictor.inputs)])
        )
    return _labelled(predictor, cells)


def _unlabelled(predictor: Predictor, cells: Cells) -> UnlabelledEvaluation:
    model, rows = predictor.model, len(cells.values) - predictor.history
    if rows <= 0:
        after = f" after the first {predictor.history}" if predictor.history else ""
        raise InputError(f"There is no row{after} to evaluate.")
    warnings = time_warnings(predictor, cells)
    for target in model.targets:
        message = f"There are no scores, since they need a column {target.name!r} with values."
        warnings.append(row_warning("no_labels", 0, target.name, message))
    unusual = predictor.checked(cells, top=0).count_unusual() / rows if model.monitor else None
    reference = model.drift_reference
    return UnlabelledEvaluation(
        task="check",
        rows=rows,
        skipped_rows=predictor.history,
        unusual_rate=unusual,
        drift=drift(reference, cells.values, model.inputs) if reference else [],
        warnings=warnings,
    )


def _labelled(predictor: Predictor, cells: Cells) -> Evaluation:
    model = predictor.model
    scored, rows = score_rows(predictor, cells)
    assert model.drift_reference
    scores = with_thresholds(model, scored)
    add_confidence(scores, scored, np.arange(len(rows)) * MAX_CLUSTERS // len(rows), model.targets)
    details = EvaluationDetails(
        skipped_rows=len(cells.values) - len(rows),
        blocks=by_time(model, scored, rows),
        drift=drift(model.drift_reference, cells.values[:, : len(model.inputs)], model.inputs),
        warnings=time_warnings(predictor, cells),
    )
    return cast(Evaluation, {**scores, **details})


def time_warnings(predictor: Predictor, cells: Cells) -> list[RowWarning]:
    clock = predictor.model.time_column
    return [each for each in cells.warnings if clock and each["column"] == clock.column.name]


def check_is_training_table(model: Predictor, cells: Cells) -> None:
    """`cells` are read by `model.labelled`. A model of format 1 cannot tell."""
    if not (record := model.model.training_rows):
        return
    values, labels = np.hsplit(cells.values, [len(model.inputs)])
    if (rows := record.test_rows).max() < len(values):
        features = model.model.lag_features(values)[rows - model.history]
        if np.array_equal(fingerprints(features, labels[rows]), record.test_fingerprints):
            return
    raise InputError("This is not the table that the model was fitted on: its rows differ.")


def score_rows(predictor: Predictor, cells: Cells) -> tuple[Scored, Ints]:
    """The answers for the rows that have a label and enough history, and those rows' numbers."""
    model = predictor.model
    if not model.members:
        raise InputError("This model was fitted with no target, so it has nothing to score.")
    values, labels = np.hsplit(cells.values, [len(model.inputs)])
    known = ~np.isnan(labels[predictor.history :]).all(axis=1)
    if not known.any():
        names = ", ".join(repr(target.name) for target in model.targets)
        after = f" after the first {predictor.history}" if predictor.history else ""
        raise InputError(f"No row{after} has a value for {names}. Send labelled rows.")
    rows = np.flatnonzero(known) + predictor.history
    features, actual = model.lag_features(values)[known], labels[rows].clip(-LARGEST, LARGEST)
    if model.classes:
        index = model.classes.index(actual[:, 0])
        actual = np.eye(max(index.max() + 1, len(model.classes.labels)))[index]
    return Scored.by(model, features, actual), rows
