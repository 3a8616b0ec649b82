"""Find rows that sum up other rows: totals, subtotals, means, standard deviations.

A label alone is no evidence, since Average may be a grade. The row's figures must be what its
label says of the rows above it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import takewhile
from math import isfinite, nan
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import InputError
from fewdim.schema import numbers
from fewdim.schema.arrow import distinct, is_text, read_array
from fewdim.schema.cell import kind_of, normalise_label, to_text
from fewdim.schema.columns import Column
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.layout.axes import Numbers, lies_apart
from fewdim.tables.layout.statistics import (
    QUARTILES,
    STATISTICS,
    Statistic,
    mean,
    statistics_named,
    total,
)
from fewdim.tables.layout.top import numbers_in, readings_of, shape_of

# Labels are looked for in so many columns, and figures in so many.
_LABEL_COLUMNS, _FIGURE_COLUMNS = 5, 30
# A table with no such label in this many of its first and last rows is not searched.
_END_ROWS = 12
_ROWS_CHECKED = 50
# The share of a row's figures, and of a label's rows, that must be right.
_MOST = 0.66
# Where no label names the statistic, a sample must be this unlikely to have such figures.
_CHANCE = 1e-4
_FEWEST_SUMMED = 4


def summary_rows(grid: Grid, request: ReadRequest) -> Flags:
    """Rows that expect an answer need both a label and the figures. In an upload, the last rows may
    do with one of them: Total in a first column of numbers or dates, or exact figures alone."""
    found = np.zeros(len(grid), dtype=bool)
    taught = {normalise_label(label) for c in request.expected for label in c.categories}
    labels = {key: rows for key, rows in _labelled_rows(grid).items() if key[1] not in taught}
    is_labelled = found.copy()
    for rows in labels.values():
        is_labelled[rows] = True
    checker = _Checker(grid, is_labelled)
    for (place, label), rows in labels.items():
        right = [checker.bears_out(row, place, label) for row in rows[:_ROWS_CHECKED]]
        found[rows] |= np.mean(right) >= _MOST
    if request.answers_each:
        return checker.with_notes(found, is_upload=False)
    for (place, label), rows in labels.items():
        if place == 0 and mean in statistics_named(label) and is_valued(grid, 0):
            found[rows] |= rows[0] >= checker.end > 1
    found[checker.end :] = np.maximum.accumulate(found[checker.end :])
    found[checker.footer_start() :] = True
    return checker.with_notes(found, is_upload=True)


def is_valued(grid: Grid, place: int) -> bool:
    """Whether a column starts with numbers or dates."""
    kinds = [kind_of(to_text(cell)) for cell in grid.arrays[place].slice(0, 20).to_pylist()]
    return kinds.count("number") + kinds.count("date") > kinds.count("word")


def cells_of(grid: Grid, row: int, columns: int | None = None) -> list[str]:
    return [to_text(array[row].as_py()).strip() for array in grid.arrays[:columns]]


def figures_of(grid: Grid, row: int) -> Numbers:
    return numbers_in(enumerate(cells_of(grid, row, _FIGURE_COLUMNS)))


def first_figures(grid: Grid, end: int) -> list[Numbers]:
    """Those of the first rows, which are samples if they come before `end`."""
    return [figures_of(grid, row) for row in range(min(end, _ROWS_CHECKED))]


def _labelled_rows(grid: Grid) -> dict[tuple[int, str], list[int]]:
    """The rows with a label that names a statistic, by its column and its text."""
    labels = defaultdict(list)
    for place, array in enumerate(grid.arrays[:_LABEL_COLUMNS]):
        if not is_text(array):
            continue
        ends = [*array[:_END_ROWS].to_pylist(), *array[-_END_ROWS:].to_pylist()]
        if not any(statistics_named(cell) for cell in ends if cell):
            continue
        words = pc.if_else(pc.match_substring_regex(array, r"\pL"), array, None)
        texts, indices = distinct(words)
        named = np.array([bool(text and statistics_named(text)) for text in texts])
        for row in np.flatnonzero(named[indices]).tolist():
            labels[place, normalise_label(texts[indices[row]])].append(row)
    return labels


class _Figure(NamedTuple):
    """A number in a row that may be a summary, beside the values that it would sum up."""

    number: float
    values: Floats

    @property
    def slack(self) -> float:
        """The figure is rounded, and may stem from values with more digits than are shown."""
        step = numbers.last_digit(self.number)
        return float(step * (0.51 if step == 1 else 1 + len(self.values) ** 0.5 / 10))

    def is_one_of(self, statistics: Sequence[Statistic]) -> bool:
        with np.errstate(all="ignore"):
            return len(self.values) > 1 and any(
                np.isclose(statistic(self.values), self.number, 1e-6, self.slack).any()
                for statistic in statistics
            )

    @property
    def is_centre_point(self) -> bool:
        """A designed experiment has runs in the middle of its levels, which is their mean too."""
        levels = np.unique(self.values)
        is_factor = 0 < 2 * len(levels) <= len(self.values)
        return is_factor and bool(np.isclose(self.number, (levels[0] + levels[-1]) / 2))

    @property
    def chance(self) -> float:
        """Roughly, that a sample's value would lie this close to a statistic of the others."""
        levels = np.unique(self.values)
        if self.number > 2 * levels[-1] > 0:
            # Two such figures are evidence, however short the table.
            return float(_CHANCE**0.5 / 2)
        is_middle = np.isclose(self.number, (levels[0] + levels[-1]) / 2)
        if is_middle or 2 * len(levels) <= len(self.values):
            return 1
        return min(1, self.slack / float(self.values.std()))


class _Checker:
    """Checks the figures of a row against the other rows."""

    def __init__(self, grid: Grid, is_labelled: Flags) -> None:
        self._grid, self._is_labelled = grid, is_labelled
        self._plain = np.flatnonzero(~is_labelled)
        # The first of the labelled rows with which the table ends.
        self.end = int(self._plain[-1]) + 1 if len(self._plain) else 0
        self._cells = cache(partial(cells_of, grid, columns=_FIGURE_COLUMNS))
        self._columns: dict[tuple[int, str], Floats] = {}

    def bears_out(self, row: int, label_place: int, label: str) -> bool:
        """Whether a row's figures are the statistic that its label names."""
        cells, above = list(self._cells(row)), self._cells(max(row - 1, 0))
        cells[label_place] = ""
        # A row with an id or a date of its own is a sample. A subtotal may repeat its group.
        pairs = zip(cells, above, strict=True)
        if any(kind_of(cell) in ("word", "date") and cell != other for cell, other in pairs):
            return False
        statistics = statistics_named(label)
        for rows in self._summed_rows(row):
            right = [
                any(figure.is_one_of(statistics) for figure in readings)
                for readings in self._figures(cells, rows)
                if not any(figure.is_centre_point for figure in readings)
            ]
            if right and np.mean(right) >= _MOST:
                return True
        return False

    def footer_start(self) -> int:
        """The first of the last rows that are each one statistic of all rows above them."""
        end = len(self._grid)
        starts = [end]
        for start in range(end - 1, max(end - _END_ROWS, _FEWEST_SUMMED) - 1, -1):
            if self._looks_like_sample(start):
                break
            starts.append(start)
        for start in reversed(starts[1:]):
            chances = (self._chance(row, start) for row in range(start, end))
            evident = [chance < _CHANCE for chance in takewhile(isfinite, chances)]
            if len(evident) < end - start:
                continue
            if evident[0] or (self._is_labelled[start] and any(evident)):
                return start
        return end

    def with_notes(self, summaries: Flags, is_upload: bool) -> Flags:
        """Add the rows of words around a footer, and in an upload its other figures too."""
        end = len(self._grid)
        if end <= _FEWEST_SUMMED or not summaries[-_END_ROWS:].any():
            return summaries
        last = int(np.flatnonzero(summaries)[-1])
        samples = first_figures(self._grid, last)
        for step in (1, -1) if is_upload else (1,):
            for row in range(last, end if step > 0 else _FEWEST_SUMMED, step):
                own = figures_of(self._grid, row)
                is_unlike = is_upload and step > 0 and lies_apart(own, samples)
                if not summaries[row] and (self._looks_like_sample(row) or (own and not is_unlike)):
                    break
                summaries[row] = True
        return summaries

    def _looks_like_sample(self, row: int) -> bool:
        """Whether a row has a date, or a label of the form that the first rows have, as S1."""
        cells = self._cells(row)
        if "date" in map(kind_of, cells):
            return True
        first_rows = [self._cells(other) for other in range(_FEWEST_SUMMED)]
        return any(
            kind_of(cell) == "word" and shape_of(cell) in (shape_of(r[place]) for r in first_rows)
            for place, cell in enumerate(cells)
        )

    @cached_property
    def _starts_with_labels(self) -> bool:
        return not is_valued(self._grid, 0)

    def _chance(self, row: int, end: int) -> float:
        """That a sample would match a statistic of the rows before `end`. NaN if this does not."""
        cells = list(self._cells(row))
        has_label_cell = self._starts_with_labels or not all(map(readings_of, cells))
        if self._starts_with_labels:
            cells[0] = ""  # as in 25%
        # In a table of numbers alone, only sums are unlike any sample.
        statistics, found = STATISTICS if has_label_cell else [total], []
        for readings in self._figures(cells, slice(end)):
            statistics = [s for s in statistics if any(f.is_one_of([s]) for f in readings)]
            if not statistics:
                return nan
            found.append(max(f.chance for f in readings if f.is_one_of(statistics)))
        # A sample may well repeat the lowest or the middle values. Quartiles never come alone.
        telling = [total, mean, *(QUARTILES if self._is_labelled[end:].any() else ())]
        is_telling = any(statistic in telling for statistic in statistics)
        return (float(np.prod(found)) if is_telling and len(found) > 1 else 1) if found else nan

    def _summed_rows(self, row: int) -> Iterator[Ints | slice]:
        """What a summary may be of: the rows just above it, all plain rows, or all but the end."""
        above = self._plain[: np.searchsorted(self._plain, row)]
        breaks = np.flatnonzero(np.diff(above) > 1)
        if len(breaks) or len(above) < len(self._plain):
            yield above[breaks[-1] + 1 if len(breaks) else 0 :]
        yield self._plain
        if row >= self.end > len(self._plain):
            yield slice(self.end)

    def _figures(self, cells: list[str], rows: Ints | slice) -> Iterator[list[_Figure]]:
        """Each number among `cells`, under the file's decimal mark or each that can read it."""
        decimal = self._grid.read.get("decimal")
        for place, cell in enumerate(cells):
            if readings := readings_of(cell):
                readings = {decimal: readings[decimal]} if decimal in readings else readings
                columns = ((n, self._column(place, mark)[rows]) for mark, n in readings.items())
                yield [_Figure(number, values[np.isfinite(values)]) for number, values in columns]

    def _column(self, place: int, mark: str) -> Floats:
        if (place, mark) not in self._columns:
            other = numbers.OTHER_MARK[mark]
            rule = Column("", "number", decimal=mark, thousands=other, status_words=True)
            try:
                self._columns[place, mark] = read_array(self._grid.arrays[place], rule)
            except InputError:
                self._columns[place, mark] = np.full(len(self._grid), np.nan)
        return self._columns[place, mark]
