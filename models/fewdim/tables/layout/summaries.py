"""Find rows that sum up other rows: totals, subtotals, means, standard deviations.

A label alone is no evidence, since Average may be a grade. The row's figures must be what its
label says of the rows above it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import InputError
from fewdim.schema import numbers
from fewdim.schema.arrow import distinct, is_text, read_array
from fewdim.schema.cell import kind_of, normalise_label, to_text
from fewdim.schema.columns import Column
from fewdim.tables.grid import Grid, ReadRequest

Statistic = Callable[[Floats], list[float]]


def _deviations(values: Floats) -> list[float]:
    return [float(values.std()), float(values.std(ddof=1))]


def _total(values: Floats) -> list[float]:
    """A row of totals often gives the mean or the count where a sum would make no sense."""
    return [values.sum(), values.mean(), len(values)]


def _mean(values: Floats) -> list[float]:
    return [float(values.mean())]


# These words may stand anywhere in a label, as in "Batch 2 total".
_WORDS: dict[str, Statistic] = {
    r"rsd|cv": lambda v: [
        float(s / v.mean()) * scale for s in _deviations(v) for scale in (1, 100)
    ],
    r"sem?|std\.? ?err\w*|standard error": lambda v: [s / len(v) ** 0.5 for s in _deviations(v)],
    r"s\.?d|std?\.? ?dev\w*|std|standard ?(deviation|abweichung)|stabw|[eé]cart.type": _deviations,
    r"mean|average|avg|mittel(wert)?|durchschnitt|moyenne|m[eé]dia|promedio|среднее|平均值?": _mean,
    r"median": lambda v: [float(np.median(v))],
    r"(sub)?(totals?|totale|totaal|sum|summe|suma|somme)|gesamt\w*|overall": _total,
    r"итого|всего|[合总][计計]": _total,
}
# These mean other things too, and must be the whole label.
_WHOLE_LABELS: dict[str, Statistic] = {
    r"var|variance": lambda v: [s**2 for s in _deviations(v)],
    r"min(imum)?": lambda v: [v.min()],
    r"max(imum)?": lambda v: [v.max()],
    r"range": lambda v: [float(np.ptp(v))],
    r"n|count|anzahl": lambda v: [len(v)],
}
_LABELS = {
    **{re.compile(rf"(.{{0,30}}\W)?({words})(\W.{{0,20}})?"): f for words, f in _WORDS.items()},
    **{re.compile(rf"({words})[.: =]*"): f for words, f in _WHOLE_LABELS.items()},
}
# Labels are looked for in so many columns, and figures in so many.
_LABEL_COLUMNS, _FIGURE_COLUMNS = 5, 30
# A table with no such label in this many of its first and last rows is not searched.
_END_ROWS = 12
_ROWS_CHECKED = 50
# The share of a row's figures, and of a label's rows, that must be right.
_MOST = 0.66


def statistic_named(label: str) -> Statistic | None:
    label = normalise_label(label)
    return next((each for words, each in _LABELS.items() if words.fullmatch(label)), None)


def summary_rows(grid: Grid, request: ReadRequest) -> Flags:
    """Rows sent to a model need both a label and the figures. In an upload, the last rows may
    do with less: Total in a first column of numbers or dates, or sums with no label."""
    found = np.zeros(len(grid), dtype=bool)
    taught = {normalise_label(label) for c in request.expected for label in c.categories}
    labels = {key: rows for key, rows in _labelled_rows(grid).items() if key[1] not in taught}
    is_labelled = found.copy()
    for rows in labels.values():
        is_labelled[rows] = True
    figures = _Figures(grid, is_labelled)
    for (place, label), rows in labels.items():
        right = [figures.sum_up(row, place, label) for row in rows[:_ROWS_CHECKED]]
        found[rows] |= np.mean(right) >= _MOST
    if request.expected:
        return found
    for (place, label), rows in labels.items():
        if place == 0 and statistic_named(label) in (_total, _mean) and is_valued(grid, 0):
            found[rows] |= rows[0] >= figures.end > 1
    found[figures.end :] = np.maximum.accumulate(found[figures.end :])
    found[-1:] |= not labels and figures.end_in_sums()
    return found


def is_valued(grid: Grid, place: int) -> bool:
    """Whether a column starts with numbers or dates."""
    kinds = [kind_of(to_text(cell)) for cell in grid.arrays[place].slice(0, 20).to_pylist()]
    return kinds.count("number") + kinds.count("date") > kinds.count("word")


def cells_of(grid: Grid, row: int, columns: int | None = None) -> list[str]:
    return [to_text(array[row].as_py()).strip() for array in grid.arrays[:columns]]


def _labelled_rows(grid: Grid) -> dict[tuple[int, str], list[int]]:
    """The rows with a label that names a statistic, by its column and its text."""
    labels = defaultdict(list)
    for place, array in enumerate(grid.arrays[:_LABEL_COLUMNS]):
        if not is_text(array):
            continue
        ends = [*array[:_END_ROWS].to_pylist(), *array[-_END_ROWS:].to_pylist()]
        if not any(statistic_named(cell) for cell in ends if cell):
            continue
        words = pc.if_else(pc.match_substring_regex(array, r"\pL"), array, None)
        texts, indices = distinct(words)
        named = np.array([bool(text and statistic_named(text)) for text in texts])
        for row in np.flatnonzero(named[indices]).tolist():
            labels[place, normalise_label(texts[indices[row]])].append(row)
    return labels


class _Figures:
    """Checks the figures of a row against the other rows."""

    def __init__(self, grid: Grid, is_labelled: Flags) -> None:
        self._grid, self._plain = grid, np.flatnonzero(~is_labelled)
        # The first of the labelled rows with which the table ends.
        self.end = int(self._plain[-1]) + 1 if len(self._plain) else 0
        self._columns: dict[tuple[int, str], Floats] = {}

    def sum_up(self, row: int, label_place: int, label: str) -> bool:
        cells, statistic = cells_of(self._grid, row, _FIGURE_COLUMNS), statistic_named(label)
        above = cells_of(self._grid, max(row - 1, 0), _FIGURE_COLUMNS)
        others = [place for place, cell in enumerate(cells) if place != label_place and cell]
        # A row with an id or a date of its own is a sample. A subtotal may repeat its group.
        if any(kind_of(cells[p]) in ("word", "date") and cells[p] != above[p] for p in others):
            return False
        places = [place for place in others if numbers.is_number(cells[place])]
        assert statistic
        return bool(places) and any(
            np.mean([self._is(statistic, place, rows, cells[place]) for place in places]) >= _MOST
            for rows in self._summed_rows(row)
        )

    def end_in_sums(self) -> bool:
        """Whether the last row holds nothing but the sums of positive columns."""
        row = len(self._grid) - 1
        cells = cells_of(self._grid, row, _FIGURE_COLUMNS) if row >= 4 else []
        filled = {place: cell for place, cell in enumerate(cells) if cell}

        def positive_sum(values: Floats) -> list[float]:
            return [values.sum()] if values.min() >= 0 and np.count_nonzero(values) > 1 else []

        return len(filled) > 1 and all(
            self._is(positive_sum, place, slice(row), cell) for place, cell in filled.items()
        )

    def _summed_rows(self, row: int) -> Iterator[Ints | slice]:
        """What a summary may be of: the rows just above it, all plain rows, or all but the end."""
        above = self._plain[: np.searchsorted(self._plain, row)]
        breaks = np.flatnonzero(np.diff(above) > 1)
        if len(breaks) or len(above) < len(self._plain):
            yield above[breaks[-1] + 1 if len(breaks) else 0 :]
        yield self._plain
        if row >= self.end > len(self._plain):
            yield slice(self.end)

    def _is(self, statistic: Statistic, place: int, rows: Ints | slice, cell: str) -> bool:
        for mark, figure in numbers.readings(cell).items():
            with suppress(InputError), np.errstate(all="ignore"):
                values = self._column(place, mark)[rows]
                values = values[np.isfinite(values)]
                # The figure is rounded, and may stem from values with more digits than are shown.
                step = numbers.last_digit(figure)
                slack = step * (0.51 if step == 1 else 1 + len(values) ** 0.5 / 10)
                if len(values) > 1 and np.isclose(statistic(values), figure, 1e-6, slack).any():
                    return True
        return False

    def _column(self, place: int, mark: str) -> Floats:
        if (place, mark) not in self._columns:
            other = numbers.OTHER_MARK[mark]
            rule = Column("", "number", decimal=mark, thousands=other, status_words=True)
            self._columns[place, mark] = read_array(self._grid.arrays[place], rule)
        return self._columns[place, mark]
