"""The two kinds of table that a log is made of: rows with their answers, and labels.

Both have `received`, `time` and `key`. An input is `input_NAME` and a label `actual_NAME`, so no
name of the user's meets one of ours. Categories are text, since versions number them differently.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fewdim.arrays import Floats
from fewdim.errors import InputError
from fewdim.prediction_log.entries import Entries, LogLayout
from fewdim.schema import dates
from fewdim.schema.arrow import TIMESTAMP
from fewdim.schema.cell import BLANKS, listed, normalise_label, to_text, trim_label
from fewdim.schema.columns import UNSEEN, Cells, Column
from fewdim.tables.answers import answer_table

INPUT, ACTUAL = "input_", "actual_"

# A spreadsheet or pandas may write the key 7 as 7.0.
_ROUND_NUMBER = r"(\d)\.0$"
# A number in this range is taken for seconds since 1970: from 1973 on, and not milliseconds.
_EPOCH_SECONDS = (1e8, 1e11)


def rows_part(layout: LogLayout, version: str, batches: Sequence[Entries]) -> pa.Table:
    """A row that only served as history for lags is not `answered`."""
    sizes = np.concatenate([each.sizes for each in batches])
    received = np.repeat(np.concatenate([each.received for each in batches]), sizes)
    blank_rows = np.repeat(np.concatenate([each.blank_rows for each in batches]), sizes)
    sent = _Sent([one for each in batches for one in each.carried], sizes.tolist())
    values = np.concatenate([each.values for each in batches])
    answers = stacked([answer_table(each.answer) for each in batches])
    columns = {
        "received": timestamps(received),
        "time": timestamps(sent.times(layout)),
        "key": sent.keys(layout),
        "version": pa.repeat(version, len(values)),
        "task": pa.repeat(task_of(batches[0].answer.task, layout.targets), len(values)),
        "answered": np.arange(len(values)) - np.repeat(sizes.cumsum() - sizes, sizes) >= blank_rows,
        **dict(zip(answers.column_names, answers.columns, strict=True)),
        **sent.decoded(INPUT, layout.inputs, values),
    }
    if batches[0].answer.task == "classification":
        columns["prediction"] = _texts(answers["prediction"].to_pylist())
    return pa.table(columns)


def labels_part(layout: LogLayout, cells: Cells, received: float) -> pa.Table:
    """`cells` are the targets, read with the columns that the layout carries with them."""
    if np.isnan(cells.values).all():
        raise InputError(f"No row has a value for {listed(c.name for c in layout.targets)}.")
    sent = _Sent([cells.carried], [len(cells.values)])
    times, keys = sent.times(layout), sent.keys(layout)
    if layout.key in [column.name for column in layout.times]:
        keys = pa.array(np.where(np.isnan(times), keys.to_numpy(False), None), pa.string())
    is_lost = np.isnan(times) & keys.is_null().to_numpy(False) & ~np.isnan(cells.values).all(axis=1)
    if is_lost.any():
        names = [column.name for column in layout.times]
        ways = [f"its key in {layout.key!r}"] if layout.key else []
        ways += [f"its time in {names[0]!r}, such as 2024-03-01T14:30"] if names else []
        remedy = f"Give {' or '.join(ways)}." if ways else "Give the log a `key` or a `time`."
        raise InputError(f"Row {is_lost.argmax()} does not say which row it labels. {remedy}")
    columns = {"received": timestamps(np.full(len(times), received)), "time": timestamps(times)}
    return pa.table(columns | {"key": keys} | sent.decoded(ACTUAL, layout.targets, cells.values))


def task_of(task: str, targets: Sequence[Column]) -> str:
    """Versions of one name may predict different things. Their answers are not scored together."""
    return " ".join([task, *(target.name for target in targets)])


def write_part(table: pa.Table, path: Path) -> None:
    texts = [field.name for field in table.schema if field.type == pa.string()]
    pq.write_table(table, path, use_dictionary=texts, compression="zstd", write_statistics=False)


def stacked(tables: Sequence[pa.Table]) -> pa.Table:
    """With every column that any of them has. One whose type changed with a version is text."""
    types: dict[str, set[pa.DataType]] = defaultdict(set)
    for schema in {table.schema for table in tables}:
        for field in schema:
            types[field.name] |= {field.type} - {pa.null()}

    def alike(table: pa.Table) -> pa.Table:
        fields = [f.with_type(pa.string()) if len(types[f.name]) > 1 else f for f in table.schema]
        return table.cast(pa.schema(fields))

    if any(len(kinds) > 1 for kinds in types.values()):
        tables = list(map(alike, tables))
    return pa.concat_tables(tables, promote_options="default")


def timestamps(seconds: Floats) -> pa.Array:
    return pa.array((seconds * 1e6).round(), from_pandas=True).cast(pa.int64()).cast(TIMESTAMP)


class _Sent:
    """The carried columns of some requests. No cell, however odd, is an error."""

    def __init__(self, carried: Sequence[dict[str, Any] | None], sizes: list[int]) -> None:
        self._carried, self._sizes = carried, sizes

    def cells(self, name: str | None) -> list[Any]:
        cells: list[Any] = []
        for carried, size in zip(self._carried, self._sizes, strict=True):
            column = (carried or {}).get(name or "", ())
            if len(column) != size:
                column = [None] * size
            cells += column if isinstance(column, list) else _as_list(column)
        return cells

    def keys(self, layout: LogLayout) -> pa.Array:
        return pc.replace_substring_regex(_texts(self.cells(layout.key)), _ROUND_NUMBER, r"\1")

    def times(self, layout: LogLayout) -> Floats:
        times = np.full(sum(self._sizes), np.nan)
        for column in layout.times:
            read = cache(partial(_seconds, column))
            found = np.array([read(to_text(cell)) for cell in self.cells(column.name)])
            if column.time_of_day:
                hours = map(cache(dates.time_of_day), map(to_text, self.cells(column.time_of_day)))
                found += np.where(found % dates.SECONDS_A_DAY == 0, [h or 0 for h in hours], 0)
            times = np.where(np.isnan(times), found, times)
        return times

    def decoded(self, prefix: str, columns: list[Column], values: Floats) -> dict[str, pa.Array]:
        return {
            prefix + column.name: self._decoded(column, cells)
            for column, cells in zip(columns, values.T, strict=True)
        }

    def _decoded(self, column: Column, cells: Floats) -> pa.Array:
        if column.type == "datetime":
            return timestamps(cells)
        if not column.coded:
            return pa.array(cells, from_pandas=True)
        labels = np.array([*map(to_text, column.categories), None], object)
        texts = labels[np.nan_to_num(cells, nan=-1).astype(int)]
        if (is_new := cells == UNSEEN).any():
            texts[is_new] = _texts(self.cells(column.name)).to_numpy(False)[is_new]
        return pa.array(texts, pa.string())


def _as_list(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray):
        return [c.decode(errors="replace") if isinstance(c, bytes) else c for c in column.tolist()]
    with suppress(ValueError, OverflowError):  # A time that Python cannot hold.
        return list(column.to_pylist())
    return [None] * len(column)


def _texts(cells: Iterable[Any]) -> pa.Array:
    """JSON can spell half a character, which Parquet cannot hold."""
    texts = (None if normalise_label(cell) in BLANKS else trim_label(cell) for cell in cells)
    return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def _seconds(column: Column, text: str) -> float:
    try:
        return dates.parse_date(text, column.day_first)
    except ValueError:
        pass
    with suppress(ValueError):
        if _EPOCH_SECONDS[0] < float(text) < _EPOCH_SECONDS[1]:
            return float(text)
    return np.nan
