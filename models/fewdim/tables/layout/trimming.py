"""Leave out what people put among and around the data: empty rows and columns, totals, notes."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.arrays import Flags
from fewdim.findings import finding
from fewdim.schema.arrow import is_text, sample, to_numpy
from fewdim.schema.cell import kind_of, listed
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.guesses import guessed
from fewdim.tables.layout.descriptions import gives_bounds, is_caption
from fewdim.tables.layout.statistics import statistics_named
from fewdim.tables.layout.summaries import (
    cells_of,
    figures_of,
    first_figures,
    is_valued,
    summary_rows,
)
from fewdim.tables.layout.top import shape_of
from fewdim.tables.options import Guess

_MARKED = re.compile(r"# |[*©]|```|\w+: ")
_MOST_REMARKS = 10
_DESCRIPTIONS: dict[Guess, str] = {
    "empty_rows": "empty rows",
    "repeated_header": "repeats of the header",
    "remark_rows": "remarks and limits below the data",
    "summary_rows": "rows that sum up other rows",
}


def trim(grid: Grid, request: ReadRequest) -> Grid:
    unwanted = _unwanted_rows(grid, request)
    kept = ~np.logical_or.reduce(list(unwanted.values()))
    for code, flags in unwanted.items():
        if len(rows := np.flatnonzero(flags)):
            texts = [" ".join(filter(None, cells_of(grid, row, 10))) for row in rows[:3].tolist()]
            shown = f", such as {listed(dict.fromkeys(texts))}" if any(texts) else ""
            message = f"Left out {_DESCRIPTIONS[code]}: {len(rows):,}{shown}."
            grid.left_out.append(guessed(code, message, rows=np.unique(np.cumsum(kept)[rows])))
    grid.arrays = _only(grid, kept).arrays
    _drop_empty_columns(grid, len(request.expected))
    return grid


def _unwanted_rows(grid: Grid, request: ReadRequest) -> dict[Guess, Flags]:
    """Each kind is looked for among the rows that the kinds before it leave."""
    empty = _empty_rows(grid)
    unwanted: dict[Guess, Flags] = {}
    rest = ~empty
    for code, find in _FINDERS.items():
        if request.may_leave_out(code):
            unwanted[code] = np.zeros(len(grid), dtype=bool)
            unwanted[code][rest] = find(_only(grid, rest), request)
            rest &= ~unwanted[code]
    if request.answers_each:
        # Each empty row gets an answer, but for those that set a footer apart from the data.
        end = np.flatnonzero(rest).max(initial=-1) + 1
        empty[: len(grid) if empty[end:].all() else end] = False
    return {"empty_rows": empty & request.may_leave_out("empty_rows"), **unwanted}


def _only(grid: Grid, rows: Flags) -> Grid:
    count = np.count_nonzero(rows)
    if rows[:count].all():
        return (
            grid if count == len(grid) else replace(grid, arrays=[a[:count] for a in grid.arrays])
        )
    wanted = pa.array(rows)
    return replace(grid, arrays=[array.filter(wanted) for array in grid.arrays])


def _empty_rows(grid: Grid) -> Flags:
    empty = np.ones(len(grid), dtype=bool)
    for array in grid.arrays:
        if empty.any():
            empty &= _blank(array)
    return empty


def _repeated_headers(grid: Grid, _: ReadRequest) -> Flags:
    """Files that were joined end to end have them."""
    is_named = len(grid.names) > 1 and any(grid.names)
    same = np.full(len(grid), is_named and all(map(is_text, grid.arrays)))
    for name, array in zip(grid.names, grid.arrays, strict=True):
        if same.any():
            same &= to_numpy(pc.equal(array.fill_null(""), name))
    return same


def _remarks(grid: Grid, _: ReadRequest) -> Flags:
    """The last rows that are a sentence and nothing else, or that give the columns' limits."""
    found = np.zeros(len(grid), dtype=bool)
    for row in range(len(grid) - 1, max(1, len(grid) - _MOST_REMARKS), -1):
        if not (is_sentence(grid, row) or _describes_columns(grid, row)):
            break
        found[row] = True
    return found


def is_sentence(grid: Grid, row: int) -> bool:
    """Whether the row is a remark in its first cell, and has nothing in the others."""
    first = cells_of(grid, row, 1)[0]
    if kind_of(first) != "word" or len(grid.arrays) == 1 or any(cells_of(grid, row)[1:]):
        return False
    if shape_of(first) == shape_of(cells_of(grid, 0, 1)[0]):
        return False  # It is the id of a sample with no values yet.
    is_marked = bool(_MARKED.match(first))
    return (is_marked or " " in first) if is_valued(grid, 0) else is_marked and len(grid.arrays) > 2


def _describes_columns(grid: Grid, row: int) -> bool:
    """A caption such as LOD is a sample's label if the rows above the footer have such too."""
    if len(grid.arrays) == 1 or not is_text(labels := grid.arrays[0]):
        return False
    if not is_caption(caption := labels[row].as_py() or ""):
        return False
    end = min(row, max(3, len(grid) - _MOST_REMARKS))
    if any(is_caption(label or "") for label in sample(labels[:end])):
        return False
    own = figures_of(grid, row)
    return not own or (
        not statistics_named(caption) and gives_bounds(caption, own, first_figures(grid, row))
    )


_FINDERS: dict[Guess, Callable[[Grid, ReadRequest], Flags]] = {
    "repeated_header": _repeated_headers,
    "remark_rows": _remarks,
    "summary_rows": summary_rows,
}


def _drop_empty_columns(grid: Grid, expected: int) -> None:
    unnamed = [place for place, name in enumerate(grid.names) if not name.strip()]
    filled = [place for place in unnamed if not _blank(grid.arrays[place]).all()]
    # A column with no name is known by its place, so none before it may go.
    keep = max([*filled, expected - 1 if len(unnamed) == len(grid.names) else -1])
    if empty := {place for place in unnamed if place > keep}:
        message = f"Left out empty columns with no name: {len(empty):,}."
        grid.findings.append(finding("empty_columns", message))
        kept = [place for place in range(len(grid.names)) if place not in empty]
        grid.names = [grid.names[place] for place in kept]
        grid.arrays = [grid.arrays[place] for place in kept]
        grid.declared = {new: grid.declared[p] for new, p in enumerate(kept) if p in grid.declared}


def _blank(array: pa.ChunkedArray) -> Flags:
    if is_text(array):
        return to_numpy(pc.equal(pc.utf8_trim_whitespace(array), "").fill_null(True))
    return to_numpy(array.is_null())
