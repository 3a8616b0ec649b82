"""Rows in any shape to a matrix, by a model's columns. This is the hot path of a prediction."""

import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import starmap
from operator import call, itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fewdim.arrays import is_finite_and_bounded
from fewdim.errors import CellError, ColumnError, InputError
from fewdim.schema.carried import carried_cells
from fewdim.schema.cell import CellReader, bad_cell, cell_reader, quote
from fewdim.schema.columns import CLOCK_UNIT, UNSEEN, Cells, Column, RowWarning, row_warning
from fewdim.schema.dates import SECONDS_A_DAY
from fewdim.schema.names import flatten, locate
from fewdim.schema.spectra import plan_resampling
from fewdim.schema.time_column import TimeColumn

if TYPE_CHECKING:
    from fewdim.schema.arrow import FrameReader

MAX_WARNINGS = 1000
# From here on it pays to read by column, where most columns are plain numbers.
_ROWS_WORTH_TRANSPOSING = 20


class RowReader:
    """Reads rows by `columns`, guessing nothing. Rows count from 0 in errors and warnings."""

    def __init__(
        self,
        columns: Sequence[Column],
        clock: TimeColumn | None = None,
        carry: Sequence[str] = (),
        *,
        labelled: bool = False,
    ) -> None:
        self.columns, self.clock, self.carry = list(columns), clock, carry
        # Labelled rows are judged together, and expect no answer each.
        self.labelled = labelled
        self._names = [column.name for column in columns]
        self._readers = [cell_reader(column) for column in columns]
        self._coded = np.array([column.coded for column in columns], dtype=bool)
        self._any_coded = bool(self._coded.any())
        self._all_numbers = all(column.type == "number" for column in columns)
        # Whether 1 and 1.0 mean the same in every cell. As a label, a time or a key they may not.
        self.reads_only_numbers = self._all_numbers and not (clock or carry)
        self._pack = struct.Struct(f"{len(columns)}d").pack
        self._by_name = _picker(self._names)
        self._times_of_day = [
            (place, RowReader([Column(column.time_of_day, "number", unit=CLOCK_UNIT)]))
            for place, column in enumerate(columns)
            if column.time_of_day
        ]
        # Row k holds each column's k-th sentinel, or NaN, which equals nothing.
        depth = max((len(column.sentinels) for column in columns), default=0)
        self._sentinels = [
            np.array([c.sentinels[k] if k < len(c.sentinels) else np.nan for c in columns])
            for k in range(depth)
        ]

    def read(self, rows: Any, columns: Sequence[str] | None = None) -> Cells:
        """Read records, lists named by `columns`, an array, a mapping of columns or a frame."""
        if isinstance(rows, Cells):
            return rows
        resampling = None
        try:
            values = self._values(rows, columns)
        except ColumnError:
            if (resampling := plan_resampling(self.columns, _names_in(rows, columns))) is None:
                raise
            given = RowReader(resampling.sources)
            values = resampling(given._finish(given._values(rows, columns)).values)
        for place, reader in self._times_of_day:
            _add_time_of_day(values[:, place], reader, rows, columns)
        cells = self._finish(values)
        if resampling and not resampling.interpolation.is_exact:
            cells.warnings.insert(
                0, row_warning("spectrum_interpolated", 0, "", resampling.message)
            )
        if self.clock:
            self._add_times(cells, self.clock, rows, columns)
        if self.carry:
            cells.carried = carried_cells(rows, columns or self._names, self.carry)
        return cells

    def _values(self, rows: Any, columns: Sequence[str] | None) -> NDArray[np.float64]:
        if isinstance(rows, list | tuple):
            return self._from_lists(self._select(rows, columns))
        if isinstance(rows, np.ndarray):
            return self._from_array(rows, columns)
        if isinstance(rows, Mapping):
            return self._from_mapping(rows)
        return self._frames.read(rows)

    @cached_property
    def _frames(self) -> FrameReader:
        from fewdim.schema.arrow import FrameReader  # only those who hold a frame load Arrow

        return FrameReader(self.columns)

    @cached_property
    def _time_reader(self) -> RowReader:
        assert self.clock
        return RowReader([self.clock.column])

    def _add_times(
        self, cells: Cells, clock: TimeColumn, rows: Any, columns: Sequence[str] | None
    ) -> None:
        """The time is no input, so a request need not have it."""
        name = clock.column.name
        try:
            cells.times = self._time_reader.read(rows, columns).values[:, 0]
        except CellError as error:
            cells.times = np.full(len(cells.values), np.nan)
            message = f"The order of the rows was not checked. {error}"
            cells.warnings.append(row_warning("time_unreadable", 0, name, message))
        except InputError:
            return
        message = "The time jumps here. Lags count rows, so the next answers use the wrong past."
        late = clock.breaks(cells.times)[:MAX_WARNINGS].tolist()
        cells.warnings += [row_warning("time_jump", row, name, message) for row in late]

    def _select(self, rows: Sequence[Any], columns: Sequence[str] | None) -> Sequence[Any]:
        """Each row's cells in our order."""
        if rows and isinstance(rows[0], dict):
            try:
                return list(map(self._by_name, rows))
            except KeyError, TypeError:
                return [self._from_record(number, row) for number, row in enumerate(rows)]
        width = len(self._names if columns is None else columns)
        for number, row in enumerate(rows):
            if not isinstance(row, list | tuple | np.ndarray) or len(row) != width:
                raise InputError(f"Row {number} must be a list of {width} values: {quote(row)}.")
        if columns is None or columns == self._names:
            return rows
        return list(map(_picker(locate(self._names, columns)), rows))

    def _from_record(self, number: int, row: Any) -> list[Any]:
        if not isinstance(row, dict):
            raise InputError(f"Row {number} must be an object like the first: {quote(row)}.")
        row = flatten(row)
        cells = list(row.values())
        return [cells[place] for place in locate(self._names, list(row), f"Row {number}")]

    def _from_lists(self, rows: Sequence[Any]) -> NDArray[np.float64]:
        shape = len(rows), len(self._names)
        if self._all_numbers:
            try:
                return np.ndarray(shape, buffer=bytearray().join(starmap(self._pack, rows)))
            except struct.error, OverflowError:
                pass  # Not every cell is a plain number.
        try:
            if len(rows) >= _ROWS_WORTH_TRANSPOSING:
                turned = map(
                    _read_column, self.columns, self._readers, zip(*rows, strict=True), strict=True
                )
                return np.ndarray(shape, buffer=bytearray().join(turned), order="F")
            packed = [self._pack(*map(call, self._readers, row, strict=True)) for row in rows]
        except ValueError:
            self._raise_for_bad_cell(rows)
            raise
        return np.ndarray(shape, buffer=bytearray().join(packed))

    def _raise_for_bad_cell(self, rows: Sequence[Any]) -> None:
        for number, row in enumerate(rows):
            for column, read, cell in zip(self.columns, self._readers, row, strict=True):
                try:
                    read(cell)
                except ValueError as reason:
                    raise bad_cell(number, column, cell, reason) from None

    def _from_array(self, rows: NDArray[Any], columns: Sequence[str] | None) -> NDArray[np.float64]:
        width = len(self._names if columns is None else columns)
        if rows.ndim != 2 or rows.shape[1] != width:
            raise InputError(f"The rows must have the shape (n, {width}), not {rows.shape}.")
        if columns is not None:
            rows = rows[:, locate(self._names, columns)]
        if rows.dtype.kind in "fiub" and self._all_numbers:
            return rows.astype(np.float64)
        return self._from_lists(_plain(rows))

    def _from_mapping(self, table: Mapping[str, Any]) -> NDArray[np.float64]:
        given = list(table.values())
        arrays = [given[place] for place in locate(self._names, list(table))]
        for name, array in zip(self._names, arrays, strict=True):
            listed = not isinstance(array, str | dict) and hasattr(array, "__len__")
            if not listed or len(array) != len(arrays[0]):
                raise InputError(f"Column {name!r} must be a list with one value for each row.")
        if self._all_numbers and all(_is_numeric_vector(array) for array in arrays):
            return np.array(arrays, dtype=np.float64).T
        return self._from_lists(list(zip(*map(_plain, arrays), strict=True)))

    def _finish(self, values: NDArray[np.float64]) -> Cells:
        for sentinels in self._sentinels:
            values[values == sentinels] = np.nan
        if not self._any_coded and is_finite_and_bounded(values):
            return Cells(values)
        fine = np.isfinite(values)
        if self._any_coded:
            fine &= (values != UNSEEN) | ~self._coded
        if np.count_nonzero(fine) == fine.size:
            return Cells(values)
        values[np.isinf(values)] = np.nan
        rows = np.flatnonzero(~fine.all(axis=1))[:MAX_WARNINGS]
        places = np.argwhere(~fine[rows])[:MAX_WARNINGS].tolist()
        return Cells(values, [self._warning(values, int(rows[i]), j) for i, j in places])

    def _warning(self, values: NDArray[np.float64], row: int, place: int) -> RowWarning:
        name = self._names[place]
        if values[row, place] == UNSEEN:
            return row_warning(
                "unseen_category", row, name, "This category was not seen in training."
            )
        return row_warning("missing_value", row, name, "The value is missing.")


def _names_in(rows: Any, columns: Sequence[str] | None) -> list[str]:
    """The names that came with the rows."""
    if isinstance(rows, list | tuple) and rows and isinstance(rows[0], dict):
        return list(map(str, rows[0]))
    if isinstance(rows, list | tuple | np.ndarray):
        return list(columns or ())
    return list(map(str, getattr(rows, "column_names", rows)))


def _add_time_of_day(
    days: NDArray[np.float64], reader: RowReader, rows: Any, columns: Sequence[str] | None
) -> None:
    """Add each row's time to its date, unless the date has a time already or none was sent."""
    with suppress(InputError):
        seconds = np.nan_to_num(reader.read(rows, columns).values[:, 0])
        days += np.where(days % SECONDS_A_DAY == 0, seconds, 0)


def _read_column(column: Column, read: CellReader, cells: Sequence[Any]) -> bytes:
    if column.type == "number":
        with suppress(struct.error, OverflowError):
            return struct.pack(f"{len(cells)}d", *cells)
    return struct.pack(f"{len(cells)}d", *map(read, cells))


def _picker(keys: Sequence[Any]) -> Any:
    """Like `itemgetter`, but it gives a sequence for fewer than two keys too."""
    return itemgetter(*keys) if len(keys) > 1 else lambda row: [row[key] for key in keys]


def _is_numeric_vector(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind in "fiub"


def _plain(array: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return array
    # Nanoseconds would come out as bare integers, and bytes as their repr.
    readable = {"M": "datetime64[us]", "S": "U"}.get(array.dtype.kind, array.dtype)
    return array.astype(readable, copy=False).tolist()
