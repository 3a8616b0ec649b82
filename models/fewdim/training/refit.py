"""Fits a model again with further rows, and tests old and new on rows that neither has seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewdim import rules
from fewdim.arrays import Flags
from fewdim.errors import InputError
from fewdim.evaluation.comparison import compare
from fewdim.findings import finding, messages
from fewdim.reports.fits import SpecJson
from fewdim.reports.questions import Comparison, RefitVerdict
from fewdim.runtime.predictor import Predictor
from fewdim.runtime.training_rows import Fingerprints, fingerprints
from fewdim.schema.cell import listed
from fewdim.spec import FitSpec, Validation
from fewdim.tables.options import DEFAULT_LIMITS, Limits
from fewdim.tables.reader import as_table
from fewdim.tables.shaping.append import append
from fewdim.tables.table import Table
from fewdim.training.plans import make_plan

# Of added rows in time order, the latest are the test: this share, up to a fifth of all rows.
TESTED_SHARE, MOST_TESTED = 0.5, 0.2
# They are tested in steps, since a model that stopped halfway would be as stale as the old one.
STEPS = 5
# With fewer added rows in no order, every one of them is tested, by cross-validation.
MANY_ROWS = 500


@dataclass(frozen=True)
class RefitRequest:
    table: Table  # the training rows, then those added
    first_added: int
    spec: FitSpec


@dataclass(frozen=True)
class Refitted:
    """`comparison` calls the models "new" and "old". It is None if too few rows could be tested."""

    model: Predictor
    comparison: Comparison | None

    @property
    def is_better(self) -> bool:
        return bool(self.comparison and self.comparison["better"] == "new")


def refit(model: Predictor, training: Any, added: Any) -> Refitted:
    """`training` is the table that `model` was fitted on. Both are Tables or DataFrames."""
    request = prepare_refit(model, as_table(training), as_table(added))
    new = Predictor(make_plan(request.table, request.spec).complete().model or b"")
    verdict = judge(new, model, request.table, request.first_added, ("new", "old"))
    return Refitted(new, verdict["comparison"])


def prepare_refit(
    model: Predictor, training: Table, added: Table, limits: Limits = DEFAULT_LIMITS
) -> RefitRequest:
    """The search runs again, but the inputs and lags stay, so callers need change nothing."""
    table, first = append(training, added, limits), len(training)
    own = {column.name for column in training.columns}
    lacking = {
        n for each in table.findings if each["code"] == "columns_differ" for n in each["columns"]
    }
    if names := [c.name for c in model.labelled.columns if c.name in lacking & own]:
        raise InputError(f"The added rows have no column {listed(names)}, which the model needs.")
    prints, usable = _fingerprints(model, table)
    is_new = usable[first:] & ~np.isin(prints[first:], prints[:first][usable[:first]])
    if not is_new.any():
        raise InputError("The added rows have no labelled row that the model was not fitted on.")
    if (is_known := usable[first:] & ~is_new).any():
        if model.history:  # The rows must stay consecutive.
            is_known = np.arange(len(added)) < is_new.argmax() - model.history
        added = replace(added, data=added.data.filter(~is_known))
        table = append(training, added, limits)
    spec = _request(model, int(is_new.sum()), int(usable[:first].sum()))
    return RefitRequest(table, first, FitSpec.of(**spec))


def judge(
    new: Predictor, old: Predictor, table: Table, first_added: int, names: tuple[str, str]
) -> RefitVerdict:
    """On the added rows, by the answers that the new model gave while they were held out."""
    start = max(0, first_added - max(new.history, old.history))
    added = replace(table, data=table.data.slice(start))
    try:
        result = compare(
            new, old, lambda reader: added.cells(reader.columns, reader.clock), names=names
        )
    except InputError as error:
        found = [finding("not_compared", f"The two models were not compared. {error}")]
        return RefitVerdict(better=None, comparison=None, notes=messages(found), findings=found)
    found = [each for each in result["findings"] if each["code"] != "trained_rows"]
    return RefitVerdict(
        better=result["better"], comparison=result, notes=messages(found), findings=found
    )


def _fingerprints(model: Predictor, table: Table) -> tuple[Fingerprints, Flags]:
    """Of each row, and whether it can be learned from."""
    cells = table.cells([*model.inputs, *model.targets]).values
    values, labels = np.hsplit(cells, [len(model.inputs)])
    usable = ~np.isnan(labels).all(axis=1) if model.targets else np.ones(len(table), bool)
    usable[: model.history] = False
    prints = np.zeros(len(table), np.uint64)
    prints[model.history :] = fingerprints(
        model.model.lag_features(values), labels[model.history :]
    )
    return prints, usable


def _request(model: Predictor, added: int, earlier: int) -> SpecJson:
    """A model of format 1 knows only the pipeline that its search ended with."""
    recorded = model.description["spec"]
    spec = dict(model.description.get("request", recorded))
    names = [column.name for column in model.inputs if column not in model.targets]
    spec |= {"features": names, "max_features": None, "selection": None}
    if not model.targets:
        return spec
    used, lags = model.model.lag_features, dict[str, list[int]]()
    for source, lag in zip(used.sources.tolist(), used.lags.tolist(), strict=True):
        lags.setdefault(model.inputs[source].name, []).append(lag)
    validation = _validation(Validation(**recorded["validation"]), added, earlier)
    return spec | {
        "task": recorded["task"],
        "lags": {name: steps for name, steps in lags.items() if any(steps)},
        "validation": validation.model_dump(exclude_none=True),
    }


def _validation(old: Validation, added: int, earlier: int) -> Validation:
    """One that tests enough of the added rows, and lets the scored model learn from the others."""
    if old.type == "ordered":
        share = min(TESTED_SHARE * added / (added + earlier), MOST_TESTED)
        return Validation(type="ordered", column=old.column, test_size=share, steps=STEPS)
    folds = None if added >= MANY_ROWS else old.folds or rules.FOLDS
    if old.type == "group":
        return Validation(type="group", column=old.column, folds=folds, block=old.block)
    return Validation(type="kfold" if folds else "holdout", folds=folds, block=old.block)
