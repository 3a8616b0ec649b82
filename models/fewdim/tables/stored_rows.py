"""Read a data set for a model just as its uploaded file would be read.

The stored cells take less time and memory than the file, and serve wherever they come to the same.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fewdim.schema.carried import carried_cells
from fewdim.schema.columns import Cells, Column
from fewdim.schema.names import locate, normalise_name
from fewdim.schema.rows import RowReader
from fewdim.tables.options import Limits
from fewdim.tables.reader import NewRows, read_new_rows
from fewdim.tables.storage import read_original
from fewdim.tables.table import Table, read_batches

# The file was within the limits when it was uploaded.
_NO_LIMITS = Limits(**dict.fromkeys(Limits.model_fields, 2**62) | {"json_depth": 1000})
# Findings on a column which show that a model's own notation might read it otherwise.
_NOTATION = ("day_order", "decimal_guessed")


def read_stored(source: Path, reader: RowReader) -> Cells:
    if rows := _from_original(source, reader, ()):
        return rows.cells()
    table = Table.load(source)
    cells = table.cells(reader.columns, reader.clock)
    cells.carried = carried_cells(table.data, (), reader.carry)
    return cells


def stored_batches(
    source: Path, reader: RowReader, keep: Sequence[str], size: int
) -> Iterator[tuple[NewRows, int]]:
    """The rows in parts of at most `size`, each with the number of all rows."""
    if rows := _from_original(source, reader, keep):
        for start in range(0, len(rows.data), size):
            data, kept = rows.data.slice(start, size), rows.kept.slice(start, size)
            yield NewRows(rows.reader, data, kept, [] if start else rows.warnings), len(rows.data)
        return
    total = pq.read_metadata(source).num_rows
    for part in read_batches(source, size):
        places = locate(list(dict.fromkeys(keep)), part.data.column_names, "The data set")
        own_reader = part.reader(reader.columns, reader.clock)
        yield NewRows(own_reader, part.data, part.data.select(places)), total


def has_columns(table: Table, columns: Sequence[Column], keep: Sequence[str]) -> bool:
    given = {normalise_name(column.name) for column in table.columns}
    return given >= set(map(normalise_name, [*keep, *(column.name for column in columns)]))


def _from_original(source: Path, reader: RowReader, keep: Sequence[str]) -> NewRows | None:
    """None if the stored cells will do, or if there is no file."""
    if _is_as_uploaded(next(read_batches(source, 1)), reader, keep):
        return None
    if (original := read_original(source)) is None:
        return None
    return read_new_rows(
        original.content,
        reader.columns,
        original.options,
        _NO_LIMITS,
        reader.clock,
        keep=keep,
        carry=reader.carry,
        labelled=reader.labelled,
        name=original.name,
    )


def _is_as_uploaded(table: Table, reader: RowReader, keep: Sequence[str]) -> bool:
    """Whether the upload left out no row that needs an answer, and changed no id or label."""
    changes_rows = any(not each["columns"] for each in table.findings) and not reader.labelled
    if changes_rows or reader.carry or any(each["code"] in _NOTATION for each in table.findings):
        return False
    if not has_columns(table, reader.columns, keep):
        return False
    labels = [*keep, *(column.name for column in reader.columns if column.coded)]
    return all(
        (kind := table.data.field(place).type) == pa.int64()
        or (kind == pa.string() and table.columns[place].type != "number")
        for place in locate(list(dict.fromkeys(labels)), table.data.column_names)
    )
