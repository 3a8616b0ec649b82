"""A log's rows in time order, each with its label if one has arrived."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fewdim.arrays import Floats, Ints
from fewdim.errors import InputError
from fewdim.prediction_log.parts import ACTUAL, stacked
from fewdim.schema.arrow import TIMESTAMP
from fewdim.schema.columns import Column
from fewdim.schema.rows import RowReader
from fewdim.tables.shaping.times import latest_before

_COMMON = {"received": TIMESTAMP, "time": TIMESTAMP, "key": pa.string()}
_INDEX = _COMMON | {"version": pa.string(), "answered": pa.bool_(), "unusual": pa.bool_()}
# However often rows arrive, a label's time may be this much later than its row's.
_LEAST_REACH = pd.Timedelta(minutes=1)


class PredictionLog:
    """Only a few columns of every row are in memory. `take` fetches the rest, by `index` label.

    What was received before `since` counts as gone. A label with a time and no key joins the
    latest row that is no more than `within` seconds older.
    """

    def __init__(
        self,
        rows: Sequence[BinaryIO],
        labels: Sequence[BinaryIO],
        since: float = 0.0,
        within: float | None = None,
    ) -> None:
        self._parts, self._label_parts = list(map(pq.ParquetFile, rows)), labels
        self._starts = np.cumsum([0, *(part.metadata.num_rows for part in self._parts)])
        self._since, self._within = pd.Timestamp(since, unit="s"), within

    @cached_property
    def index(self) -> pd.DataFrame:
        """Every row, history included, in the order received. `moment` is its own time, if sent."""
        tables = [part.read(list(_INDEX)) for part in self._parts]
        index = self._current(pa.concat_tables([pa.schema(_INDEX).empty_table(), *tables]))
        return index.assign(moment=index["time"].fillna(index["received"]))

    @cached_property
    def answered(self) -> pd.DataFrame:
        """In time order."""
        return self.index[self.index["answered"]].sort_values("moment", kind="stable")

    @cached_property
    def labels(self) -> pd.DataFrame:
        """In the order received, each with its `row`, or -1."""
        tables = [pa.schema(_COMMON).empty_table(), *map(pq.read_table, self._label_parts)]
        labels = self._current(stacked(tables))
        labels = labels[labels.filter(regex=f"^{ACTUAL}").notna().any(axis=1)]
        return labels.assign(row=self.match(labels))

    @cached_property
    def actual(self) -> pd.DataFrame:
        """By row. A later label corrects an earlier one, target by target."""
        joined = self.labels[self.labels["row"] >= 0]
        return joined.groupby("row").last().filter(regex=f"^{ACTUAL}")

    def match(self, labels: pd.DataFrame) -> Ints:
        rows, has_key = np.full(len(labels), -1), labels["key"].notna().to_numpy()
        has_time = ~has_key & labels["time"].notna().to_numpy()
        rows[has_key] = _nearest_answers(labels[has_key], self.answered, "key")
        moments = self._moments_before(labels["time"][has_time])
        rows[has_time] = _nearest_answers(
            labels[has_time].assign(moment=moments), self.answered, "moment"
        )
        return rows

    def take(self, rows: Ints) -> pa.Table:
        order = np.argsort(rows, kind="stable")
        pieces = np.split(rows[order], np.searchsorted(rows[order], self._starts[1:-1]))
        tables = [
            part.read().take(piece - start)
            for part, piece, start in zip(self._parts, pieces, self._starts, strict=False)
            if len(piece)
        ]
        return stacked(tables).take(np.argsort(order)) if tables else pa.table({})

    def labels_of(self, rows: Ints) -> pa.Table:
        return pa.Table.from_pandas(self.actual.reindex(rows), preserve_index=False)

    def tables(self) -> Iterator[pa.Table]:
        """The whole log with its labels, part by part. All parts have the same columns."""
        schemas = [pa.schema(_INDEX), *(part.schema_arrow for part in self._parts)]
        every_column, kept = stacked([s.empty_table() for s in schemas]), np.sort(self.index.index)
        for rows in np.split(kept, np.searchsorted(kept, self._starts[1:-1])):
            table = stacked([every_column, self.take(rows)])
            labels = self.labels_of(rows)
            yield pa.table(
                [*table.columns, *labels.columns], [*table.column_names, *labels.column_names]
            )

    def _current(self, table: pa.Table) -> pd.DataFrame:
        frame = table.to_pandas()
        return frame[frame["received"] >= self._since].sort_values("received", kind="stable")

    def _moments_before(self, times: pd.Series) -> np.ndarray:
        """By default a label reaches back by just under the usual step, so never across a gap."""
        moments = self.answered["moment"].unique()
        if not (len(moments) and len(times)):
            return np.full(len(times), np.datetime64("NaT", "us"))
        if self._within is None:
            step = pd.Series(moments).diff().median() - pd.Timedelta(microseconds=1)
            reach = step if step > _LEAST_REACH else _LEAST_REACH
        else:
            reach = pd.Timedelta(seconds=self._within)
        found = latest_before(moments.to_numpy(), times.to_numpy(), reach.to_pytimedelta())
        return np.where(found >= 0, moments.to_numpy()[found], np.datetime64("NaT", "us"))


def read_columns(table: pa.Table, prefix: str, columns: Sequence[Column]) -> Floats:
    """By a model's rules. A column that the rows lack, or have in another type, is missing."""
    values, names = np.full((len(table), len(columns)), np.nan), set(table.column_names)
    for place, column in enumerate(columns):
        if prefix + column.name in names:
            cells = pa.table({column.name: table[prefix + column.name]})
            with suppress(InputError):
                values[:, place] = RowReader([column]).read(cells).values[:, 0]
    return values


def _nearest_answers(labels: pd.DataFrame, rows: pd.DataFrame, on: str) -> Ints:
    """Of the rows that agree `on` a column, the last before the label arrived, or else the next.

    An answer that was given once the label was known must not take the place of one that was not.
    """
    rows = rows.loc[rows[on].isin(labels[on].dropna()), [on, "received"]]
    if rows.empty:
        return np.full(len(labels), -1)
    rows = rows.assign(row=rows.index).sort_values(["received", "row"])
    before, after = (
        pd.merge_asof(labels[[on, "received"]], rows, on="received", by=on, direction=way)["row"]
        for way in ("backward", "forward")
    )
    return np.asarray(before.fillna(after).fillna(-1), np.intp)
