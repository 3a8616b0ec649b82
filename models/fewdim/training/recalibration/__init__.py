"""Adjusts a model to a few fresh labels, without training it again."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from fewdim.arrays import Ints
from fewdim.errors import InputError
from fewdim.evaluation.labelled import score_rows
from fewdim.evaluation.scored import Scored
from fewdim.findings import finding, messages
from fewdim.reports.fits import Description, Metrics
from fewdim.runtime.model_file import write_model
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells
from fewdim.training.recalibration import classification, regression


def recalibrate(predictor: Predictor, labelled: Any) -> Predictor:
    """`labelled` are rows as `predict` takes them, with their targets.

    The new model's metrics say what changed, under `recalibration`.
    """
    if not predictor.targets:
        raise InputError("This model has no target, so there is nothing to recalibrate. Refit it.")
    cells = predictor.labelled.read(labelled)
    before, rows = score_rows(predictor, cells)
    usable = _usable(predictor, cells, before, rows)
    fewest, adjust = regression.MIN_ROWS, regression.recalibrate_regression
    if predictor.model.classes:
        fewest, adjust = classification.MIN_ROWS, classification.recalibrate_classes
    if len(usable) < fewest:
        past = f", each after {predictor.history} consecutive rows" if predictor.history else ""
        raise InputError(
            f"Recalibration needs {fewest} distinct labelled rows or more{past}; "
            f"there are {len(usable)}."
        )
    model, result = adjust(predictor, cells, before, rows, usable)
    count = result["rows"]
    note = f"Recalibrated on {count:,} rows. The test scores are from before any recalibration."
    earlier = predictor.description["findings"]
    findings = [each for each in earlier if not each["message"].startswith("Recalibrated")]
    findings.append(finding("recalibrated", note))
    description: Description = {
        **predictor.description,
        "notes": messages(findings),
        "findings": findings,
    }
    metrics: Metrics = {**predictor.metrics, "recalibration": result}
    model = replace(model, description=json.dumps(description), metrics=json.dumps(metrics))
    return Predictor(write_model(model))


def _usable(predictor: Predictor, cells: Cells, scored: Scored, rows: Ints) -> Ints:
    """Places among the scored rows, oldest first."""
    # A row sent twice is no more evidence, and would vouch for itself.
    pairs = np.hstack([scored.actual, scored.outputs])
    places: Ints = np.sort(np.unique(pairs, axis=0, return_index=True)[1])
    places = places[~np.isnan(scored.actual[places]).any(axis=1)]
    clock, times = predictor.model.time_column, cells.times
    if clock is None or times is None or np.isnan(times).all():
        return places
    if predictor.history:
        # A row with a jump in its history was predicted from the wrong past.
        jumps = clock.breaks(times)
        until, since = (jumps.searchsorted(rows - back, "right") for back in (0, predictor.history))
        return np.asarray(places[(until == since)[places]])
    # A row with no time stays beside its neighbours.
    known = np.flatnonzero(~np.isnan(times))
    ties = places if times[known[0]] <= times[known[-1]] else -places
    return np.asarray(places[np.lexsort((ties, np.interp(rows[places], known, times[known])))])
