"""Turn a file whose samples are in columns, so that each becomes a row."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.errors import InputError
from fewdim.findings import finding
from fewdim.schema.cell import kind_of, normalise_label
from fewdim.schema.spectra import is_axis, position_of
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.layout.shapes import names_an_axis
from fewdim.tables.layout.trimming import trim

# The column that names each row of a file of spectra.
SAMPLE = "sample"
# Rows that are left out of a table would be columns here.
_ROW_GUESSES = ["remark_rows", "repeated_header", "summary_rows"]


def as_it_stands(request: ReadRequest) -> ReadRequest:
    """The request for all of a file's cells as text, before they are turned."""
    options, limits = request.options, request.limits
    undo = [entry for entry in options.undo if ":" not in entry] + _ROW_GUESSES
    return ReadRequest(
        options.model_copy(update={"undo": undo}),
        limits.model_copy(update={"rows": limits.columns, "columns": limits.rows}),
        as_written=True,
    )


def transposed(grid: Grid, request: ReadRequest) -> Grid:
    """The first column gives the names, and each other column a row."""
    columns = [
        pc.utf8_trim_whitespace(array.cast(pa.string())).fill_null("") for array in grid.arrays
    ]
    if any(grid.names):
        columns = [
            pa.chunked_array([[name.strip()], *column.chunks])
            for name, column in zip(grid.names, columns, strict=True)
        ]
    if len(columns) < 2 or not len(grid):
        raise InputError("To be transposed, a file needs a column of names and one of values.")
    height = len(columns[0])
    cells = pa.chunked_array([c for column in columns for c in column.chunks], pa.string())
    cells = cells.cast(pa.large_string()).combine_chunks()
    starts = np.arange(len(columns)) * height
    rows = [cells.take(starts + row) for row in range(height)]

    named_by = 1 if _starts_with_row_numbers(columns) else 0
    names = columns[named_by].to_pylist()
    arrays = [pa.chunked_array([row[named_by + 1 :].cast(pa.string())]) for row in rows]
    if _holds_sample_names(names[0], arrays[0]):
        names[0] = SAMPLE
    read = grid.read | {"transpose": True}
    if not request.options.header:
        read.pop("header", None)
    # The other findings name rows and columns by their old places.
    findings = [finding(f["code"], f["message"]) for f in grid.findings]
    return trim(Grid(names, arrays, read, findings), request)


def _starts_with_row_numbers(columns: list[pa.ChunkedArray]) -> bool:
    """Whether the file counts its rows, as pandas and R do, before the column that names them."""
    if len(columns) < 3:
        return False
    (_, *counts), (title, *names) = columns[0].to_pylist(), columns[1].to_pylist()
    if not any(counts == [str(n + start) for n in range(len(counts))] for start in (0, 1)):
        return False
    positions = np.array(list(map(position_of, names)), float)
    are_words = all(kind_of(name) == "word" for name in names)
    return are_words or (names_an_axis(title) and is_axis(positions))


def _holds_sample_names(corner: str, cells: pa.ChunkedArray) -> bool:
    """The corner cell mostly says what is below it, such as Wavelength, and not what is beside."""
    if not corner.strip() or names_an_axis(corner):
        return True
    if position_of(corner) is not None or re.match("sample|time|date", normalise_label(corner)):
        return False
    names = cells.to_pylist()
    return len(set(names)) == len(names) and any(kind_of(name) == "word" for name in names)
