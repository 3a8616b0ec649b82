"""Tables whose columns come typed: Parquet, Arrow and pandas."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fewdim.schema.arrow import from_series, full_size, is_numeric, is_text, simplify
from fewdim.tables.formats.base import FileFormat
from fewdim.tables.formats.packing import UNPACKED, damage_named
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.options import Limits


def parse_parquet(data: bytes, request: ReadRequest) -> Grid:
    with damage_named("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(data))
        about, schema = file.metadata, file.schema_arrow
        request.limits.check_shape(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        request.limits.check_bytes(sum(group.total_byte_size for group in groups), UNPACKED)
        # As dictionaries, so that a long text in every row is measured before it is copied.
        packed = pq.ParquetFile(pa.BufferReader(data), read_dictionary=range(about.num_columns))
        table = packed.read()
        return _grid(_gather(table.to_batches(), table.schema, request.limits), schema)


def parse_arrow(data: bytes, request: ReadRequest) -> Grid:
    with damage_named("Arrow"):
        if data.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(data)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(data)
        return _grid(_gather(batches, reader.schema, request.limits), reader.schema)


def from_frame(frame: Any) -> Grid:
    grid = Grid([str(name) for name in frame.columns], [from_series(s) for _, s in frame.items()])
    grid.declared = {p: "category" for p, kind in enumerate(frame.dtypes) if kind == "category"}
    mark_quoted(grid, (p for p, kind in enumerate(frame.dtypes) if kind != "object"))
    return grid


def mark_quoted(grid: Grid, unmixed: Iterable[int]) -> None:
    """Strings are a choice only where other columns show that numbers could be stored."""
    if any(map(is_numeric, grid.arrays)):
        grid.quoted = {place for place in unmixed if is_text(grid.arrays[place])}


def _gather(batches: Iterable[pa.RecordBatch], schema: pa.Schema, limits: Limits) -> pa.Table:
    kept, rows, size = [], 0, 0
    for batch in batches:
        limits.check_shape(rows := rows + len(batch), len(schema))
        batch.validate(full=True)
        limits.check_bytes(size := size + sum(map(full_size, batch.columns)), UNPACKED)
        kept.append(batch)
    return pa.Table.from_batches(kept, schema)


def _grid(table: pa.Table, declared: pa.Schema) -> Grid:
    categories = {field.name for field in declared if pa.types.is_dictionary(field.type)}
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    grid = Grid(table.column_names, [simplify(array) for array in table.columns])
    grid.declared = {p: "category" for p, name in enumerate(grid.names) if name in categories}
    grid.native = [
        a.cast(a.type.value_type) if pa.types.is_dictionary(a.type) else a for a in table.columns
    ]
    mark_quoted(grid, range(len(grid.names)))
    return grid


PARQUET = FileFormat("parquet", rb"PAR1[\x00-\x1f]", parse_parquet)
ARROW = FileFormat("arrow", rb"ARROW1|\xff{4}", parse_arrow)
