"""Write results as CSV or Parquet, a batch at a time."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from fewdim.schema.arrow import try_cast, without_blanks

# What makes a spreadsheet run a cell. A signed number, such as the label -1, runs nothing.
_FORMULA = r"^(\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|[\t\r\n])"
_SIGNED_NUMBER = r"^[+-]\d+([.,]\d+)?([eE][+-]?\d+)?$"
# Marks a column of numbers that was sent with 5.0 for 5.
_POINT_ZERO = {b"fewdim": b"point_zero"}


def with_exact_numbers(texts: pa.Table) -> pa.Table:
    """Each column of text as numbers, if a CSV of those numbers has the very same cells."""
    for place, name in enumerate(texts.column_names):
        cells = without_blanks(texts.column(place))
        for field in (
            pa.field(name, pa.int64()),
            pa.field(name, pa.float64()),
            pa.field(name, pa.float64(), metadata=_POINT_ZERO),
        ):
            numbers = try_cast(cells, field.type)
            if numbers is not None and _as_text(numbers, field).equals(cells):
                texts = texts.set_column(place, field, numbers)
                break
    return texts


def _as_text(numbers: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    texts = numbers.cast(pa.string())
    if field.metadata != _POINT_ZERO:
        return texts
    return pc.replace_substring_regex(texts, r"^(-?\d+)$", r"\1.0")


def write_batches(
    batches: Iterable[pa.RecordBatch | pa.Table],
    path: Path | str,
    format: Literal["csv", "parquet"],
) -> None:
    """Write batches that have the columns of the first. No text in a CSV can run as a formula."""
    tables = map(pa.table, batches)
    if format == "csv":
        tables = map(_defuse_table, tables)
    first = next(tables, pa.table({}))
    open_writer = pyarrow.csv.CSVWriter if format == "csv" else pyarrow.parquet.ParquetWriter
    with open_writer(str(path), first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _defuse_table(table: pa.Table) -> pa.Table:
    names = _defuse(pa.array(table.column_names, pa.string())).to_pylist()
    arrays = [
        _as_text(array, field) if field.metadata == _POINT_ZERO else _defuse(array)
        for array, field in zip(table.columns, table.schema, strict=True)
    ]
    return pa.table(arrays, names=names)


def _defuse(array: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that starts like a formula."""
    kind = array.type
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return array
    texts = array.cast(pa.string())
    risky = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _SIGNED_NUMBER)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)
