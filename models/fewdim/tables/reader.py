"""The one reader of files: for uploads, predictions, evaluation and the command line."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from fewdim.errors import InputError
from fewdim.schema.cell import with_markers
from fewdim.schema.columns import Cells, Column, row_warning
from fewdim.schema.names import lacking, locate, unique_names
from fewdim.schema.rows import RowReader
from fewdim.schema.time_column import TimeColumn
from fewdim.tables import formats
from fewdim.tables.formats.columnar import from_frame
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.options import Limits, ReadOptions
from fewdim.tables.table import Table
from fewdim.tables.typing.inference import type_grid
from fewdim.tables.typing.notation import Notation

_NO_OPTIONS, _DEFAULT_LIMITS = ReadOptions(), Limits()


def read_table(
    source: Path | bytes, options: ReadOptions = _NO_OPTIONS, limits: Limits = _DEFAULT_LIMITS
) -> Table:
    """Read a file of any format and type its columns."""
    return type_grid(_parse(source, ReadRequest(options, limits)), options)


def read_frame(frame: Any) -> Table:
    """Type the columns of a pandas DataFrame as those of an upload are typed."""
    return type_grid(_with_rows(from_frame(frame)), _NO_OPTIONS)


def read_cells(
    source: Path | bytes,
    columns: Sequence[Column],
    options: ReadOptions = _NO_OPTIONS,
    limits: Limits = _DEFAULT_LIMITS,
    clock: TimeColumn | None = None,
) -> Cells:
    """Read a file by a model's columns. Only its layout and notation are taken from the file."""
    wanted = [column.name for column in columns]
    if len(distinct := list(dict.fromkeys(columns))) < len(columns):
        # A target whose own past is an input is wanted twice.
        cells = read_cells(source, distinct, options, limits, clock)
        return replace(cells, values=cells.values[:, list(map(distinct.index, columns))])
    grid = _parse(source, ReadRequest(options, limits, wanted))
    by_position = not any(grid.names) and len(grid.names) == len(wanted)
    names = wanted if by_position else unique_names(grid.names)[0]
    places = locate(wanted, names)
    for name, place in zip(wanted, places, strict=True):
        if place in grid.absent:
            raise lacking(f"Row {grid.absent[place]}", [name])
    notation = Notation(grid, options)
    arrays = [grid.arrays[place] for place in places]
    marked = [with_markers(column, options.missing, options.decimal) for column in columns]
    settled = list(map(notation.settle, marked, arrays))
    table = pa.table(arrays, names=wanted)
    if clock and clock.column.name not in wanted:
        with suppress(InputError):  # A file need not have the time.
            times = grid.arrays[locate([*wanted, clock.column.name], names)[-1]]
            clock = replace(clock, column=notation.settle(clock.column, times))
            table = table.append_column(clock.column.name, times)
    cells = RowReader(settled, clock).read(table)
    # Replies are matched to rows by their order, so no row may go without a word.
    for gap in grid.gaps:
        row = min(gap["rows"][0], len(grid) - 1)
        cells.warnings.append(row_warning(gap["code"], row, "", gap["message"]))
    return cells


def _parse(source: Path | bytes, request: ReadRequest) -> Grid:
    request.limits.check_bytes(source.stat().st_size if isinstance(source, Path) else len(source))
    data = source.read_bytes() if isinstance(source, Path) else source
    return _with_rows(formats.parse(data, request))


def _with_rows(grid: Grid) -> Grid:
    if not len(grid):
        raise InputError("The table has no rows of data.")
    return grid
