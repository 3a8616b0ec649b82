"""Reads a request's columns out of a table."""

from collections.abc import Iterable, Iterator

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import InputError, LimitError
from fewdim.findings import Finding, finding, messages
from fewdim.runtime.encoder import Encoder
from fewdim.schema.columns import Column
from fewdim.spec import TableSpec
from fewdim.tables.table import Table
from fewdim.training.problem.auto_lags import as_outputs, choose_lags, with_delays
from fewdim.training.problem.columns import find, listed, match
from fewdim.training.problem.exclusions import excluded_rows
from fewdim.training.problem.inputs import lag_features_of, usable_inputs
from fewdim.training.problem.problem import Problem, Series
from fewdim.training.problem.targets import find_classes, labels_as_written, row_weights
from fewdim.training.problem.times import read_dates, time_of_lags

MIN_ROWS = 8
MAX_CELLS = 250_000_000


def build_problem(table: Table, spec: TableSpec) -> Problem:
    findings: list[Finding] = []
    targets = _targets(table, spec)
    y = table.cells(targets).values if targets else np.empty((len(table), 0))
    inputs, values = usable_inputs(table, spec, y, findings)
    kept = ~excluded_rows(table, spec, findings) if spec.exclude_rows else np.ones(len(table), bool)
    is_timed, delays = spec.lags == "auto", []
    if is_timed and targets:
        outputs = np.where(kept[:, None], as_outputs(spec, targets, y), np.nan)
        delays = choose_lags(spec, inputs, values, outputs, findings)
        spec = with_delays(spec, delays)
    lags = lag_features_of(spec, inputs, table.columns)
    if len(table) * len(lags.lags) > MAX_CELLS:
        raise LimitError(f"A fit takes at most {MAX_CELLS:,} cells. Use fewer features or lags.")

    rows, features = np.arange(lags.history, len(table)), lags(values)
    y = y[rows]
    if spec.exclude_rows:
        rows, y, features = rows[kept[rows]], y[kept[rows]], features[kept[rows]]
    if targets and not (labelled := _labelled(targets, rows, y, findings)).all():
        rows, y, features = rows[labelled], y[labelled], features[labelled]
    if (count := np.min(np.isfinite(y).sum(axis=0), initial=len(rows))) < MIN_ROWS:
        past = f" after the {lags.history:,} that the lags look back on" if lags.history else ""
        needs = f"A fit needs {MIN_ROWS} usable rows or more{past}; there are {count}."
        raise InputError(" ".join([needs, *messages(findings)]))

    classes = find_classes(spec, targets, y, findings) if targets else None
    if classes:
        classes.labels = labels_as_written(table, targets[0], classes)
        y = (y == classes.cells).astype(float)
    time = None
    if lags.history or (is_timed and not targets):
        ignored = match(spec.ignore, table.columns, "ignore")
        dates = read_dates(table, [column for column in table.columns if column not in ignored])
        time = time_of_lags(dates, findings)
    features, weights = np.ascontiguousarray(features), row_weights(spec, classes, y)
    columns = [inputs[source] for source in lags.sources.tolist()]
    encoder = Encoder.fit(features, columns)
    if len(rows) * max(len(encoder.features), y.shape[1]) > MAX_CELLS:
        raise LimitError(f"One-hot encoded, the table has over {MAX_CELLS:,} cells. Use fewer.")
    findings += _pooled_categories(encoder, columns, features, rows)
    findings[:0] = _upload_findings(table, [*inputs, *targets], findings)
    whole = Series(inputs, values, kept) if len(rows) < len(table) else None
    return Problem(
        inputs, targets, lags, rows, features, y, weights, classes, time, findings, whole, delays
    )


def _upload_findings(table: Table, used: list[Column], own: list[Finding]) -> Iterator[Finding]:
    """Those on the whole table, on a column that the fit uses, or on one that it lost as text."""
    names = {column.name for column in used}
    names.update(*(each["columns"] for each in own if each["code"] == "text_left_out"))
    for each in table.findings:
        columns = [name for name in each["columns"] if name in names]
        if columns or not each["columns"]:
            yield each | {"message": f"At upload: {each['message']}", "columns": columns}


def _pooled_categories(
    encoder: Encoder, columns: list[Column], features: Floats, rows: Ints
) -> Iterable[Finding]:
    found = {}
    for feature in np.unique(encoder.coded).tolist():
        column, cells = columns[feature], features[:, feature]
        is_pooled = (cells >= 0) & ~np.isin(cells, encoder.codes[encoder.coded == feature])
        if labels := [str(column.categories[int(code)]) for code in np.unique(cells[is_pooled])]:
            message = (
                f"In {column.name!r}, {len(labels):,} of the rarest categories are not learned one "
                f"by one and share an answer: {listed(labels)}. Their rows get a warning."
            )
            found[column.name] = finding(
                "categories_pooled", message, rows=rows[is_pooled], columns=[column.name]
            )
    return found.values()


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
