"""The one reader of files: for uploads, predictions, evaluation and the command line."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from fewdim.errors import InputError
from fewdim.tables.arrays import TIMESTAMP, from_series, from_values, is_numeric, simplify
from fewdim.tables.cell import BLANKS, fold
from fewdim.tables.options import Limits, ReadOptions
from fewdim.tables.rows import RowReader
from fewdim.tables.schema import Cells, Column
from fewdim.tables.table import Table

_GUESS, _LIMITS = ReadOptions(), Limits()


def read_table(
    source: Path | bytes, options: ReadOptions = _GUESS, limits: Limits = _LIMITS
) -> Table:
    return _typed(_parse(source, limits))


def read_cells(
    source: Path | bytes,
    columns: Sequence[Column],
    options: ReadOptions = _GUESS,
    limits: Limits = _LIMITS,
) -> Cells:
    return RowReader(columns).read(_parse(source, limits))


def read_frame(frame: Any) -> Table:
    return _typed(pa.table({str(name): from_series(series) for name, series in frame.items()}))


def _parse(source: Path | bytes, limits: Limits) -> pa.Table:
    data = source if isinstance(source, bytes) else source.read_bytes()
    limits.check_bytes(len(data))
    try:
        if data.lstrip()[:1] in (b"{", b"["):
            rows = json.loads(data)
            rows = rows["rows"] if isinstance(rows, dict) else rows
            return pa.table({key: from_values([row.get(key) for row in rows]) for key in rows[0]})
        blanks = pyarrow.csv.ConvertOptions(null_values=["", "?", "NA", "NaN", "n/a"])
        table = pyarrow.csv.read_csv(pa.BufferReader(data), convert_options=blanks)
    except (ValueError, LookupError) as error:
        raise InputError(f"The file cannot be read as a table: {error}") from None
    return pa.table([simplify(array) for array in table.columns], names=table.column_names)


def _typed(data: pa.Table) -> Table:
    return Table(data, list(map(_column, data.column_names, data.columns)))


def _column(name: str, array: pa.ChunkedArray) -> Column:
    if is_numeric(array):
        return Column(name, "number", whole=array.type == pa.int64())
    if array.type == TIMESTAMP:
        return Column(name, "datetime")
    if array.type == pa.bool_():
        return Column(name, "boolean", (False, True))
    labels = {fold(cell): cell for cell in array.unique().to_pylist() if fold(cell) not in BLANKS}
    if len(labels) > max(20, len(array) / 2):
        return Column(name, "text")
    return Column(name, "category", tuple(labels[key] for key in sorted(labels)))
