"""Every training row beside the answer that it got while it was held out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import InputError
from fewdim.evaluation.labelled import check_is_training_table
from fewdim.findings import Finding
from fewdim.numerics.scaling import MAD_TO_DEVIATION
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells
from fewdim.schema.names import names_an_identifier
from fewdim.spec import FitSpec
from fewdim.tables.reader import as_table
from fewdim.tables.row_results import with_ids
from fewdim.tables.table import Table
from fewdim.training.checks import Inspection
from fewdim.training.design import ModelDesign
from fewdim.training.plans import make_plan
from fewdim.training.plans.fitting import FitPlan
from fewdim.training.plans.selection import SelectionPlan
from fewdim.training.problem import Problem
from fewdim.training.problem.columns import find
from fewdim.training.splits import Fold, Split, every_row_folds
from fewdim.training.trials import Results

MAX_IDS = 8
# A refit takes a sample of a longer table, which bounds the wait.
MAX_TRAINING_ROWS = 10_000
# A residual is flagged at this many robust deviations.
LARGE_RESIDUAL = 4.0


def training_rows(model: Predictor, table: Any, keep: Sequence[str] = ()) -> pa.Table:
    """`table` is the one that the model was fitted on. `keep` names further columns to show.

    A test row has the answer that the test scores rest on. Any other is cross-validated now.
    """
    if not model.targets:
        raise InputError("This model was fitted with no target. Check its rows with `check`.")
    table, spec = as_table(table), FitSpec.of(**model.description["spec"])
    shown = [*_id_columns(model, table, spec), *(find(n, table.columns, "keep").name for n in keep)]
    cells = table.cells(model.labelled.columns)
    check_is_training_table(model, cells)
    plan = make_plan(table, spec)
    assert isinstance(plan, FitPlan | SelectionPlan)
    problem = plan.inspection.problem

    outputs = np.full(problem.y.shape, np.nan)
    if record := model.model.training_rows:
        listed = np.isin(record.test_rows, problem.rows)
        outputs[problem.rows.searchsorted(record.test_rows[listed])] = record.test_outputs[listed]
    tested = ~np.isnan(outputs[:, 0])
    if not tested.all():
        outputs[~tested] = _calibrated(model, _cross_validate(plan, ~tested))

    results, flags = (_of_classes if problem.classes else _of_numbers)(model, problem, outputs)
    checked = model.checked(Cells(cells.values[:, : len(model.inputs)]), top=0).by_row
    columns = {
        "row": problem.rows,
        **results,
        "score": checked["score"][problem.rows],
        "unusual": checked["unusual"][problem.rows],
        "tested": tested,
        "trained": _trained(plan.inspection),
        "flags": _flags(problem.rows, flags, model.description["findings"]),
    }
    own = pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    ids = table.to_arrow(list(dict.fromkeys(shown))).take(problem.rows) if shown else pa.table({})
    return with_ids(own, ids)


def _id_columns(model: Predictor, table: Table, spec: FitSpec) -> list[str]:
    """Those that tell a reader which sample a row is."""
    taken = {column.name for column in model.labelled.columns}
    named = {spec.validation and spec.validation.column}
    named |= {*spec.exclude_rows} if isinstance(spec.exclude_rows, dict) else set()
    findings = model.description["findings"]
    named |= {n for f in findings if f["code"] == "identifier_left_out" for n in f["columns"]}
    others = [column for column in table.columns if column.name not in taken]
    ids = [
        column.name
        for column in others
        if column.name in named
        or column.type in ("text", "datetime")
        or names_an_identifier(column.name)
    ]
    return [*ids, *(c.name for c in others if c.type == "category" and c.name not in ids)][:MAX_IDS]


def _cross_validate(plan: FitPlan | SelectionPlan, wanted: Flags) -> Floats:
    """The wanted rows' outputs from the recorded blend, refitted on folds that lack them."""
    fit = plan.fit_plan(Results()) if isinstance(plan, SelectionPlan) else plan
    outputs, results = np.empty(plan.inspection.problem.y.shape), Results()
    for whole in every_row_folds(plan.inspection, plan.spec.seed):
        train = whole.train[:: len(whole.train) // MAX_TRAINING_ROWS + 1]
        fold = Fold(train, whole.held_out[wanted[whole.held_out]])
        if not len(fold.held_out):
            continue
        if isinstance(plan, SelectionPlan):
            fold = plan.runner.fold(fold, fit.spec.selection)
        design = ModelDesign(Split(fold, [], []), fit.given)
        with threadpool_limits(1):  # As in a fit, so that the same call gives the same rows.
            for trial in design.member_trials():
                results.add(trial.key, plan.runner.run(trial))
        outputs[fold.held_out] = design.test_outputs(results)
    return outputs[wanted]


def _calibrated(predictor: Predictor, raw: Floats) -> Floats:
    """A recalibration's offset is for later rows, so it is not added."""
    model = predictor.model
    return np.maximum(raw, model.intervals.floor) if model.intervals else model.calibrated(raw)


def _of_classes(
    predictor: Predictor, problem: Problem, outputs: Floats
) -> tuple[dict[str, Any], dict[str, Flags]]:
    assert problem.classes
    labels = pa.array(problem.classes.labels)
    chosen = (predictor.model.classes or problem.classes).choose(outputs)
    missed = 1 - np.vecdot(outputs, problem.y)
    results = {
        "actual": labels.take(problem.labels),
        "prediction": labels.take(chosen),
        "residual": missed,
        "error": missed,
    }
    return results, {"misclassified": chosen != problem.labels}


def _of_numbers(
    predictor: Predictor, problem: Problem, outputs: Floats
) -> tuple[dict[str, Any], dict[str, Flags]]:
    residuals = problem.y - outputs
    results: dict[str, Any] = {}
    for place, target in enumerate(problem.targets):
        ending = f"_{target.name}" if len(problem.targets) > 1 else ""
        parts = {"actual": problem.y, "prediction": outputs, "residual": residuals}
        results |= {name + ending: values[:, place] for name, values in parts.items()}
    sizes = np.abs(residuals)
    spreads = np.nanstd(problem.y, axis=0) if len(problem.targets) > 1 else 1.0
    results["error"] = np.nanmax(sizes / spreads, axis=1)
    limits = LARGE_RESIDUAL * MAD_TO_DEVIATION * np.nanmedian(sizes, axis=0)
    return results, {"large_residual": (sizes > limits).any(axis=1)}


def _trained(inspection: Inspection) -> Flags:
    """False for a wild row, and for a repeat of an earlier one."""
    return np.asarray((inspection.trained | np.isnan(inspection.problem.y)).all(axis=1))


def _flags(rows: Ints, flags: dict[str, Flags], findings: list[Finding]) -> Any:
    """For each row, the codes that apply to it, with spaces between."""
    for found in findings:
        flags[found["code"]] = np.isin(rows, found["rows"]) | flags.get(found["code"], False)
    texts = np.full(len(rows), "", np.dtypes.StringDType())
    for code, applies in flags.items():
        texts[applies] += f" {code}"
    return np.strings.lstrip(texts).tolist()
