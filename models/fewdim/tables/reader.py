"""The one reader of files: for uploads, predictions, evaluation and the command line."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from fewdim.errors import InputError
from fewdim.schema.cell import with_markers
from fewdim.schema.columns import Cells, Column, RowWarning, row_warning
from fewdim.schema.names import lacking, locate, normalise_name, unique_names
from fewdim.schema.rows import RowReader
from fewdim.schema.spectra import locate_nearest
from fewdim.schema.time_column import TimeColumn
from fewdim.tables import formats
from fewdim.tables.formats.columnar import from_frame
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.layout.shapes import shape_findings
from fewdim.tables.options import DEFAULT_LIMITS, Limits, ReadOptions
from fewdim.tables.storage import Original
from fewdim.tables.table import Table
from fewdim.tables.typing.inference import type_grid
from fewdim.tables.typing.notation import Notation
from fewdim.tables.writer import with_exact_numbers

_NO_OPTIONS = ReadOptions()


def read_table(
    source: Path | bytes,
    options: ReadOptions = _NO_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
    name: str | None = None,
) -> Table:
    """Read a file of any format and type its columns. `name` is the file's, if not the path's."""
    content, name = _content(source, limits), _name(source, name)
    grid = formats.parse(content, ReadRequest(options, limits), name)
    table = type_grid(_with_rows(grid), options)
    table.findings += shape_findings(table)
    table.original = Original(content, options, name)
    return table


def as_table(table: Any) -> Table:
    """For the calls that take a Table or a DataFrame."""
    return table if isinstance(table, Table) else read_frame(table)


def read_frame(frame: Any) -> Table:
    """Type the columns of a pandas DataFrame as those of an upload are typed."""
    return type_grid(_with_rows(from_frame(frame)), _NO_OPTIONS)


@dataclass(frozen=True)
class NewRows:
    """Rows for a model, which gives one answer to each."""

    # The model's rules, in the file's notation, and the table for them to read.
    reader: RowReader
    data: pa.Table
    # The columns that go beside the answers, as they were sent.
    kept: pa.Table
    # On the rows that were left out or interpolated.
    warnings: list[RowWarning] = field(default_factory=list)

    def cells(self) -> Cells:
        cells = self.reader.read(self.data)
        cells.warnings += self.warnings
        return cells


def read_new_rows(
    source: Path | bytes,
    columns: Sequence[Column],
    options: ReadOptions = _NO_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
    clock: TimeColumn | None = None,
    *,
    keep: Sequence[str] = (),
    carry: Sequence[str] = (),
    can_warn: bool = True,
    labelled: bool = False,
    name: str | None = None,
) -> NewRows:
    """Parse a file for a model's columns. Only its layout and notation are taken from the file.

    Unless the reply `can_warn`, no row is left out. Rows that are `labelled` expect no answer
    each, and are trimmed as those of an upload are.
    """
    # A target whose own past is an input is among the columns twice.
    expected = list({column.name: column for column in columns}.values())
    numbers = _only_numbers(expected, [*keep, *carry])
    request = ReadRequest(options, limits, expected, can_warn, numbers, not labelled)
    grid = _with_rows(formats.parse(_content(source, limits), request, _name(source, name)))
    wanted = [column.name for column in expected]
    by_position = not any(grid.names) and len(grid.names) == len(wanted)
    own_names = unique_names(grid.names)[0]
    names = wanted if by_position else own_names
    places = dict(zip(wanted, locate_nearest(expected, names), strict=True))
    for column, place in places.items():
        if place in grid.absent:
            raise lacking(f"Row {grid.absent[place]}", [column])
    notation, markers = Notation(grid, options), options.markers_by_column(names)

    def settled(column: Column, place: int) -> Column:
        marked = with_markers(column, markers.get(names[place], ()), options.decimal)
        return notation.settle(marked, grid.arrays[place])

    if clock:  # A file need not have the time.
        for place, given in enumerate(names):
            if normalise_name(given) == normalise_name(clock.column.name):
                clock = replace(clock, column=settled(clock.column, place))
    warnings = [
        row_warning(each["code"], min(each["rows"][0], len(grid) - 1), "", each["message"])
        for each in grid.left_out
    ]
    reader = RowReader([settled(column, places[column.name]) for column in columns], clock, carry)
    kept = _as_sent(grid, own_names, keep)
    return NewRows(reader, pa.table(grid.arrays, names=names), kept, warnings + grid.warnings)


def _only_numbers(expected: list[Column], handed_on: list[str]) -> frozenset[str] | None:
    """Labels, and the columns that go beside the answers, must keep their text: 1.10 is not 1.1."""
    if not (texts := [*handed_on, *(column.name for column in expected if column.coded)]):
        return None
    numbers = frozenset(normalise_name(c.name) for c in expected if c.type == "number")
    return numbers.difference(map(normalise_name, texts))


def _as_sent(grid: Grid, names: list[str], keep: Sequence[str]) -> pa.Table:
    places = locate(list(dict.fromkeys(keep)), names)
    arrays = grid.native or grid.arrays
    table = pa.table({names[place]: arrays[place] for place in places})
    return with_exact_numbers(table) if grid.read["format"] in ("csv", "arff") else table


def read_cells(
    source: Path | bytes,
    columns: Sequence[Column],
    options: ReadOptions = _NO_OPTIONS,
    limits: Limits = DEFAULT_LIMITS,
    clock: TimeColumn | None = None,
    *,
    carry: Sequence[str] = (),
    can_warn: bool = True,
    labelled: bool = False,
) -> Cells:
    """Read a file by a model's columns."""
    rows = read_new_rows(
        source, columns, options, limits, clock, carry=carry, can_warn=can_warn, labelled=labelled
    )
    return rows.cells()


def _content(source: Path | bytes, limits: Limits) -> bytes:
    limits.check_bytes(source.stat().st_size if isinstance(source, Path) else len(source))
    return source.read_bytes() if isinstance(source, Path) else source


def _name(source: Path | bytes, given: str | None) -> str:
    return source.name if given is None and isinstance(source, Path) else given or ""


def _with_rows(grid: Grid) -> Grid:
    if not len(grid):
        raise InputError("The table has no rows of data.")
    return grid
