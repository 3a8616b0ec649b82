"""Reads a request's columns out of a table."""

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import InputError, LimitError
from fewdim.findings import Finding, finding, messages
from fewdim.runtime.encoder import Encoder
from fewdim.schema.columns import Column
from fewdim.spec import TableSpec
from fewdim.tables.table import Table
from fewdim.training.problem.columns import find, listed, match
from fewdim.training.problem.inputs import lag_features_of, usable_inputs
from fewdim.training.problem.problem import Problem
from fewdim.training.problem.targets import find_classes, row_weights
from fewdim.training.problem.times import read_dates, time_of_lags

MIN_ROWS = 8
MAX_CELLS = 250_000_000


def build_problem(table: Table, spec: TableSpec) -> Problem:
    findings: list[Finding] = []
    targets = _targets(table, spec)
    inputs, values = usable_inputs(table, spec, findings)
    lags = lag_features_of(spec, inputs, table.columns)
    if len(table) * len(lags.lags) > MAX_CELLS:
        raise LimitError(f"A fit takes at most {MAX_CELLS:,} cells. Use fewer features or lags.")

    rows, features = np.arange(lags.history, len(table)), lags(values)
    y = table.cells(targets).values[rows] if targets else np.empty((len(rows), 0))
    if targets and not (labelled := _labelled(targets, rows, y, findings)).all():
        rows, y, features = rows[labelled], y[labelled], features[labelled]
    if (count := np.min(np.isfinite(y).sum(axis=0), initial=len(rows))) < MIN_ROWS:
        past = f" after the {lags.history:,} that the lags look back on" if lags.history else ""
        needs = f"A fit needs {MIN_ROWS} usable rows or more{past}; there are {count}."
        raise InputError(" ".join([needs, *messages(findings)]))

    classes = find_classes(spec, targets, y, findings) if targets else None
    if classes:
        y = (y == classes.cells).astype(float)
    time = None
    if lags.history:
        ignored = match(spec.ignore, table.columns, "ignore")
        dates = read_dates(table, [column for column in table.columns if column not in ignored])
        time = time_of_lags(dates, findings)
    features, weights = np.ascontiguousarray(features), row_weights(spec, classes, y)
    problem = Problem(inputs, targets, lags, rows, features, y, weights, classes, time, findings)
    width = len(Encoder.fit(features, problem.columns).features)
    if len(rows) * max(width, y.shape[1]) > MAX_CELLS:
        raise LimitError(f"One-hot encoded, the table has over {MAX_CELLS:,} cells. Use fewer.")
    return problem


def _targets(table: Table, spec: TableSpec) -> list[Column]:
    targets = [find(name, table.columns, "target") for name in spec.targets]
    if len(set(spec.targets)) < len(targets):
        raise InputError("`target` names a column twice.")
    for target in targets:
        if target.type in ("text", "datetime"):
            raise InputError(
                f"The target {target.name!r} was read as {target.type}. Choose a number or a "
                "category, or upload the table again with that column's type set."
            )
    return targets


def _labelled(targets: list[Column], rows: Ints, y: Floats, findings: list[Finding]) -> Flags:
    """The rows that have some target."""
    gaps, names = np.isnan(y), [target.name for target in targets]
    unlabelled = gaps.all(axis=1)
    if unlabelled.any():
        message = f"Rows left out for lacking {listed(names)}: {unlabelled.sum():,}."
        findings.append(finding("unlabelled_rows", message, rows=rows[unlabelled], columns=names))
    if gaps[~unlabelled].any():
        counts = zip(names, (~gaps).sum(axis=0), strict=True)
        each = ", ".join(f"{count:,} for {name!r}" for name, count in counts)
        message = f"Each target was fitted and scored on the rows that have it: {each}."
        findings.append(finding("targets_on_own_rows", message, columns=names))
    return np.asarray(~unlabelled)
