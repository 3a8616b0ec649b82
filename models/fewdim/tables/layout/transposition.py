"""Turn a file whose samples are in columns, so that each becomes a row."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.errors import InputError
from fewdim.findings import finding
from fewdim.schema.cell import kind_of, listed, normalise_label
from fewdim.schema.spectra import is_axis, position_of
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.guesses import guessed
from fewdim.tables.layout.shapes import names_an_axis
from fewdim.tables.layout.trimming import is_sentence, trim

# The column that names each row of a file of spectra.
SAMPLE = "sample"
# Rows that are left out of a table would be columns here.
_ROW_GUESSES = ["remark_rows", "repeated_header", "summary_rows"]
_THOUSANDS = re.compile(r"^(\d{1,3})[\s,.'](?=\d{3}\b)")


def as_it_stands(request: ReadRequest) -> ReadRequest:
    """The request for all of a file's cells as text, before they are turned."""
    options, limits = request.options, request.limits
    undo = [entry for entry in options.undo if ":" not in entry] + _ROW_GUESSES
    return ReadRequest(
        options.model_copy(update={"undo": undo}),
        limits.model_copy(update={"rows": limits.columns, "columns": limits.rows}),
        only_numbers=frozenset(),
    )


def transposed(grid: Grid, request: ReadRequest) -> Grid:
    """The first column gives the names, and each other column a row."""
    if request.may_leave_out("remark_rows"):
        grid = _without_remarks(grid)
    columns = [
        pc.utf8_trim_whitespace(array.cast(pa.string())).fill_null("") for array in grid.arrays
    ]
    if any(grid.names):
        columns = [
            pa.chunked_array([[name.strip()], *column.chunks])
            for name, column in zip(grid.names, columns, strict=True)
        ]
    if len(columns) < 2 or len(columns[0]) < 2:
        raise InputError("To be transposed, a file needs a column of names and one of values.")
    height = len(columns[0])
    cells = pa.chunked_array([c for column in columns for c in column.chunks], pa.string())
    cells = cells.cast(pa.large_string()).combine_chunks()
    starts = np.arange(len(columns)) * height
    rows = [cells.take(starts + row) for row in range(height)]

    named_by = 1 if _starts_with_row_numbers(columns) else 0
    names = _without_thousands_marks(columns[named_by].to_pylist())
    arrays = [pa.chunked_array([row[named_by + 1 :].cast(pa.string())]) for row in rows]
    if _holds_sample_names(names[0], arrays[0]):
        names[0] = SAMPLE
    read = grid.read | {"transpose": True}
    if not request.options.header:
        read.pop("header", None)
    # The other findings name rows and columns by their old places.
    findings = [finding(f["code"], f["message"]) for f in grid.findings]
    return trim(Grid(names, arrays, read, findings), request)


def _without_remarks(grid: Grid) -> Grid:
    """Each remark below the data would become an empty column."""
    end = len(grid)
    while end > 2 and is_sentence(grid, end - 1):
        end -= 1
    if end == len(grid):
        return grid
    message = f"Left out remarks below the data: {listed(grid.arrays[0][end:].to_pylist())}."
    findings = [*grid.findings, guessed("remark_rows", message)]
    return replace(grid, arrays=[array[:end] for array in grid.arrays], findings=findings)


def _without_thousands_marks(names: list[str]) -> list[str]:
    """After 998, the name 1,000 is not 1.0. The marks go if only that makes the names an axis."""

    def hold_an_axis(texts: list[str]) -> bool:
        kept = (text for text in texts if text and kind_of(text) != "word")
        return is_axis(np.array(list(map(position_of, kept)), float))

    plain = [_THOUSANDS.sub(r"\1", name) for name in names]
    return plain if plain != names and hold_an_axis(plain) and not hold_an_axis(names) else names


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
