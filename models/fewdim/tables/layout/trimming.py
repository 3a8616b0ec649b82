"""Leave out what people put among and around the data: empty rows and columns, totals, notes."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewdim.errors import InputError
from fewdim.findings import finding
from fewdim.schema import numbers
from fewdim.schema.arrow import is_text, read_array, to_numpy
from fewdim.schema.cell import kind_of, normalise_label, quote, to_text
from fewdim.schema.columns import Column
from fewdim.tables.grid import Grid, ReadRequest

TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?"
    r"(totals?|totale|totaal|sum|summe|suma|somme|gesamt|average|avg|mean|итого|всего|合计|总计|合計)"
    r"\b.{0,20}"
)
_MARKED = re.compile(r"# |[*©]|```|\w+: ")
_LAST_ROWS = 10


def trim(grid: Grid, request: ReadRequest) -> Grid:
    _drop_rows(grid, _empty_rows(grid), "empty_rows", "empty rows")
    _drop_rows(grid, _repeated_headers(grid), "repeated_header", "repeats of the header")
    if not request.options.totals:
        _drop_footer(grid)
    _drop_empty_columns(grid, len(request.expected))
    return grid


def _drop_empty_columns(grid: Grid, expected: int) -> None:
    unnamed = [place for place, name in enumerate(grid.names) if not name.strip()]
    filled = [place for place in unnamed if not _blank(grid.arrays[place]).all()]
    # A column with no name is known by its place, so none before it may go.
    keep = max([*filled, expected - 1 if len(unnamed) == len(grid.names) else -1])
    if empty := {place for place in unnamed if place > keep}:
        grid.findings.append(
            finding("empty_columns", f"Left out empty columns with no name: {len(empty):,}.")
        )
        grid.names = [name for place, name in enumerate(grid.names) if place not in empty]
        grid.arrays = [array for place, array in enumerate(grid.arrays) if place not in empty]


def _blank(array: pa.ChunkedArray) -> NDArray[np.bool_]:
    if is_text(array):
        return to_numpy(pc.equal(pc.utf8_trim_whitespace(array), "").fill_null(True))
    return to_numpy(array.is_null())


def _empty_rows(grid: Grid) -> NDArray[np.bool_]:
    empty = np.ones(len(grid), dtype=bool)
    for array in grid.arrays:
        if empty.any():
            empty &= _blank(array)
    return empty


def _repeated_headers(grid: Grid) -> NDArray[np.bool_]:
    """Files that were joined end to end have them."""
    same = np.full(len(grid), len(grid.names) > 1 and all(map(is_text, grid.arrays)))
    for name, array in zip(grid.names, grid.arrays, strict=True):
        if same.any():
            same &= to_numpy(pc.equal(array.fill_null(""), name))
    return same


def _drop_rows(grid: Grid, unwanted: NDArray[np.bool_], code: str, what: str) -> None:
    if count := np.count_nonzero(unwanted):
        wanted = pa.array(~unwanted)
        grid.arrays = [array.filter(wanted) for array in grid.arrays]
        grid.gaps.append(
            finding(code, f"Left out {what}: {count:,}.", rows=[int(unwanted.argmax())])
        )


def _drop_footer(grid: Grid) -> None:
    """Drop the last rows that are remarks or totals."""
    for end in range(len(grid), max(2, len(grid) - _LAST_ROWS), -1):
        cells = [to_text(array[end - 1].as_py()).strip() for array in grid.arrays]
        labels = [
            place for place, cell in enumerate(cells[:5]) if TOTAL.fullmatch(normalise_label(cell))
        ]
        if _is_remark(grid, cells) or _is_total(grid, cells, end - 1, labels):
            text = quote(" ".join(filter(None, cells)))
            note = f"Left out a total or remark below the data: {text}. Set 'totals' to keep it."
            grid.gaps.append(finding("summary_rows", note, rows=[end - 1]))
            grid.arrays = [array.slice(0, end - 1) for array in grid.arrays]
        elif not labels:  # An average below a total goes if the total does.
            return


def _is_remark(grid: Grid, cells: list[str]) -> bool:
    """Whether a row is a sentence in the first column and nothing else."""
    if len(cells) < 2 or any(cells[1:]) or kind_of(cells[0]) != "word":
        return False
    marked = bool(_MARKED.match(cells[0]))
    return (marked or " " in cells[0]) if _is_valued(grid, 0) else (marked and len(cells) > 2)


def _is_valued(grid: Grid, place: int) -> bool:
    """Whether a column starts with numbers or dates."""
    kinds = [kind_of(to_text(cell)) for cell in grid.arrays[place].slice(0, 20).to_pylist()]
    return kinds.count("number") + kinds.count("date") > kinds.count("word")


def _is_total(grid: Grid, cells: list[str], row: int, labels: list[int]) -> bool:
    """A row is a total when the sums bear it out; being large, or called Total, is not enough."""
    if any(_is_valued(grid, place) for place in labels):
        return True
    figures = [place for place, cell in enumerate(cells[:50]) if numbers.readings(cell)]
    is_mean = any(
        normalise_label(cells[place]).startswith(("average", "avg", "mean")) for place in labels
    )
    verdicts = (_sums_up(grid.arrays[p].slice(0, row), cells[p], is_mean) for p in figures)
    if labels:
        return 2 * sum(verdicts) >= len(figures) > 0
    worded = any(kind_of(cell) in ("word", "date") for cell in cells[:50])
    return not worded and row >= 4 and len(figures) > 1 and all(verdicts)


def _sums_up(above: pa.ChunkedArray, cell: str, is_mean: bool) -> bool:
    for mark, figure in numbers.readings(cell).items():
        with suppress(InputError), np.errstate(all="ignore"):
            column = Column("", "number", decimal=mark, thousands=numbers.OTHER_MARK[mark])
            values = read_array(above, column)
            values = values[np.isfinite(values)]
            # The figure may be rounded to the digits that it shows.
            digits = len(cell.partition(mark)[2])
            slack = 0.51 * 10.0**-digits + 1e-6 * abs(figure)
            if np.count_nonzero(values) > 1 and abs(values.sum() - figure) <= slack:
                return True
            if is_mean and len(values) > 1 and abs(values.mean() - figure) <= slack:
                return True
    return False
