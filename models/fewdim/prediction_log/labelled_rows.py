"""A log's labelled rows as a table to learn from."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.arrays import Ints
from fewdim.errors import InputError
from fewdim.prediction_log.log import PredictionLog, read_columns
from fewdim.prediction_log.parts import ACTUAL, INPUT, timestamps
from fewdim.runtime.model import Model
from fewdim.runtime.training_rows import fingerprints
from fewdim.schema.columns import UNSEEN, Column
from fewdim.tables.shaping.typed_column import TypedColumn, table_of
from fewdim.tables.table import Table


def labelled_rows(log: PredictionLog, model: Model, key: str | None = None) -> Table:
    """Oldest first, with the rows that their lags look back on."""
    rows = log.answered.index[log.answered.index.isin(log.actual.index)].to_numpy()
    if model.lag_features.history:
        rows = _with_history(log, rows, model)
    logged, labels = log.take(rows), log.labels_of(rows)
    if np.isnan(read_columns(labels, ACTUAL, model.targets)).all():
        raise InputError("No row of the log has a label yet. Send labels first.")
    columns = {rule.name: _typed(logged, INPUT, rule) for rule in model.inputs}
    for rule in model.targets:
        if rule.name in columns:
            labels = _with_past(labels, logged, rule)
        columns[rule.name] = _typed(labels, ACTUAL, rule)
    if model.time_column:
        rule = model.time_column.column
        # Lags hold the times to even steps, which the times of arrival do not have.
        times = log.index["time" if model.lag_features.history else "moment"][rows]
        columns.setdefault(rule.name, TypedColumn(rule, pa.chunked_array([pa.array(times)])))
    if key:
        columns.setdefault(key, TypedColumn(Column(key, "text"), logged["key"]))
    return table_of(list(columns.values()), [])


def _with_history(log: PredictionLog, rows: Ints, model: Model) -> Ints:
    """Each labelled row after the rows that were sent before it, without repeating an overlap.

    A part holds whole requests, so an answered row's history is the rows just before it.
    """
    history = model.lag_features.history
    windows = rows[:, None] + np.arange(-history, 1)
    windows = windows[np.isin(windows, log.index.index).all(axis=1)]
    needed, places = np.unique(windows, return_inverse=True)
    inputs = [column for column in model.inputs if column not in model.targets]
    values = read_columns(log.take(needed), INPUT, inputs or model.inputs)
    prints = fingerprints(values, values[:, :0])[places]
    kept: list[int] = []
    for number, window in enumerate(windows.tolist()):
        before, own = prints[number - 1], prints[number]
        starts = np.flatnonzero(before[1:] == own[0]) + 1 if number else ()
        shared = next((len(own) - s for s in starts if (before[s:] == own[:-s]).all()), 0)
        kept += window[shared:]
    return np.array(kept, np.intp)


def _with_past(labels: pa.Table, logged: pa.Table, target: Column) -> pa.Table:
    """Where a target's own past is an input, the values that were sent fill in for labels."""
    name = ACTUAL + target.name
    if not {name, INPUT + target.name} <= {*labels.column_names, *logged.column_names}:
        return labels
    sent = logged[INPUT + target.name].cast(labels[name].type)
    return labels.set_column(labels.column_names.index(name), name, pc.coalesce(labels[name], sent))


def _typed(table: pa.Table, prefix: str, rule: Column) -> TypedColumn:
    values = read_columns(table, prefix, [rule])[:, 0]
    if rule.type == "datetime":
        cells = timestamps(values)
    elif not rule.coded:
        is_whole = rule.whole and not np.nansum(values % 1) and not (np.abs(values) > 2**53).any()
        cells = pa.array(values, from_pandas=True).cast(pa.int64() if is_whole else pa.float64())
    elif (values == UNSEEN).any():
        # As text, to be typed together with the training rows' categories.
        return TypedColumn(replace(rule, type="text", categories=()), table[prefix + rule.name])
    else:
        codes = pa.array(values, from_pandas=True).cast(pa.int64())
        cells = pa.array(rule.categories).take(codes)
    return TypedColumn(rule, pa.chunked_array([cells]))
