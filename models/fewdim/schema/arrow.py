"""The rule for one cell, applied to whole Arrow columns.

Arrow converts the plainly written cells itself; the rule sees each other distinct value once.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewdim.errors import InputError
from fewdim.schema.cell import bad_cell, cell_reader, to_text
from fewdim.schema.columns import CLOCK_UNIT, Column
from fewdim.schema.dates import SECONDS_A_DAY
from fewdim.schema.names import locate, unique_names
from fewdim.schema.numbers import TWO_WAYS

TIMESTAMP = pa.timestamp("us")
_NUMBER_IDS = (pa.float64().id, pa.int64().id)
_MATRIX_IDS = (*_NUMBER_IDS, pa.float32().id, pa.int32().id)
_FEW_CELLS = 1000
_CAST_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError)


def is_numeric(array: pa.ChunkedArray) -> bool:
    return array.type.id in _NUMBER_IDS


def is_text(array: pa.ChunkedArray) -> bool:
    return bool(array.type == pa.string())


def from_values(values: Sequence[Any]) -> pa.ChunkedArray:
    """A column of Python objects: in their own type if they share one, else as text."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds in ({str}, {bool}, {int}, {float}, {int, float}):
            with suppress(pa.ArrowInvalid, OverflowError):
                return pa.chunked_array([pa.array(values)])
        return pa.chunked_array([pa.array(map(_any_to_text, values), pa.string())])
    except UnicodeError:
        raise InputError("A cell holds text that is not valid Unicode.") from None


def _any_to_text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=str)
    # A true number must not become text that can be read in two ways.
    return to_text(cell) + "0" * bool(type(cell) is float and re.match(TWO_WAYS, to_text(cell)))


def simplify(array: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any Arrow column as float64, int64, bool, timestamp or string."""
    kind = array.type
    if kind in (pa.float64(), pa.int64(), pa.bool_(), TIMESTAMP, pa.string()):
        return array
    if pa.types.is_dictionary(kind):
        return simplify(array.cast(kind.value_type))
    with suppress(*_CAST_ERRORS):
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return array.cast(TIMESTAMP, safe=False)
        if pa.types.is_floating(kind) or (pa.types.is_decimal(kind) and kind.scale > 0):
            return array.cast(pa.float64())
        if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
            return array.cast(pa.int64())
    with suppress(*_CAST_ERRORS):
        return array.cast(pa.string())
    return from_values(array.to_pylist())


def full_size(array: pa.Array) -> int:
    """Its bytes once each cell of a dictionary has its own copy of the text."""
    if pa.types.is_dictionary(array.type):
        with suppress(pa.ArrowNotImplementedError):  # Its values are not text, so each is small.
            return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    return int(array.nbytes)


def from_series(series: Any) -> pa.ChunkedArray:
    try:
        return simplify(pa.chunked_array(pa.array(series, from_pandas=True)))
    except (*_CAST_ERRORS, pa.ArrowTypeError, OverflowError):
        return from_values(series.astype(object).where(series.notna(), None).tolist())


class FrameReader:
    """Reads `columns` of an Arrow table or batch, or of a pandas frame."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns, self._names = columns, [column.name for column in columns]
        # The last schema that had our columns as numbers, and their places unless it had just them.
        # Callers send the same one again.
        self._known: tuple[pa.Schema, list[int] | None] = pa.schema([("", pa.null())]), None

    def read(self, frame: Any) -> NDArray[np.float64]:
        if isinstance(frame, pa.Table | pa.RecordBatch):
            table = pa.table(frame) if isinstance(frame, pa.RecordBatch) else frame
            schema, (known, places) = table.schema, self._known
            if len(table) and schema.equals(known):
                return _to_matrix(table if places is None else table.select(places))
            table = table.select(places := _locate_in_frame(self._names, schema.names))
            if _is_matrix(table, self._columns):
                self._known = schema, None if places == list(range(len(schema))) else places
                return _to_matrix(table)
            arrays = list(map(simplify, table.columns))
        elif hasattr(frame, "iloc") and frame.ndim == 2:
            frame = frame.iloc[:, _locate_in_frame(self._names, list(map(str, frame.columns)))]
            if _holds_numbers(self._columns) and all(kind == np.float64 for kind in frame.dtypes):
                return np.array(frame, np.float64)
            arrays = [from_series(series) for _, series in frame.items()]
        else:
            raise InputError(f"The rows must be a list, an array or a table, not {type(frame)}.")
        values = np.empty((len(arrays), len(frame)))
        for place, (array, column) in enumerate(zip(arrays, self._columns, strict=True)):
            values[place] = read_array(array, column)
        return values.T


def _locate_in_frame(wanted: list[str], given: list[str]) -> list[int]:
    """A frame's blank and repeated names are known by the names that they got in training."""
    names = set(given)
    if len(names) < len(given) or "" in names:
        renamed = unique_names(given)[0]
        if (set(renamed) - names).intersection(wanted):
            return locate(wanted, renamed)
    return locate(wanted, given)


def _is_matrix(table: pa.Table, columns: Sequence[Column]) -> bool:
    """Whether it is all plain numbers, which Arrow converts in one call."""
    are_numbers = len(table) > 0 and _holds_numbers(columns)
    return are_numbers and all(kind.id in _MATRIX_IDS for kind in table.schema.types)


def _holds_numbers(columns: Sequence[Column]) -> bool:
    return all(column.type == "number" for column in columns)


def _to_matrix(table: pa.Table) -> NDArray[np.float64]:
    return np.asarray(table.to_tensor(null_to_nan=True), np.float64)


def read_array(array: pa.ChunkedArray, column: Column) -> NDArray[Any]:
    """The cells of a simplified column as numbers or codes. A bad cell is an InputError."""
    if column.type == "number" and is_numeric(array):
        return to_numpy(array).astype(np.float64, copy=False)
    if column.type == "datetime" and array.type == TIMESTAMP:
        return np.asarray(to_numpy(array.cast(pa.int64())) / 1e6)
    if column.type == "number" and is_text(array):
        plain, rest = split_plain(array, column.decimal)
        return np.where(np.isnan(plain), _read_distinct(rest, column), plain)
    if column.type == "datetime" and is_text(array) and len(array) > _FEW_CELLS:
        seconds = _read_days_and_times(array, column)
        rest = pc.if_else(np.isnan(seconds), array, None)
        return np.where(np.isnan(seconds), _read_distinct(rest, column), seconds)
    return _read_distinct(array, column)


def _read_days_and_times(texts: pa.ChunkedArray, column: Column) -> NDArray[np.float64]:
    """Every time stamp differs, but its day and its time of day repeat. NaN where unsure."""
    parts = pc.extract_regex(texts, r"^(?P<day>[^:]*\d)[T ](?P<time>(?:[01]?\d|2[0-3]):.*)$")
    days, times = parts.flatten()
    try:
        seconds = _read_distinct(days, replace(column, status_words=True))
    except InputError:
        return np.full(len(texts), np.nan)
    seconds[seconds % SECONDS_A_DAY > 0] = np.nan
    return seconds + _read_distinct(times, Column(column.name, "number", unit=CLOCK_UNIT))


def split_plain(
    texts: pa.ChunkedArray, decimal: str
) -> tuple[NDArray[np.float64], pa.ChunkedArray]:
    """The plainly written numbers (NaN elsewhere), and all other cells (null elsewhere)."""
    nothing = pa.scalar(None, pa.string())
    # Words and limits sort outside these, which costs far less to see than to match a pattern.
    plain = pc.and_(pc.greater_equal(texts, "-"), pc.less(texts, ":"))
    cells = texts if pc.all(plain).as_py() else pc.if_else(plain, texts, nothing)
    if decimal == "." and (numbers := try_cast(cells, pa.float64())) is not None:
        return to_numpy(numbers), pc.if_else(plain, nothing, texts)
    plain = pc.match_substring_regex(texts, rf"^ *-?\d+([{decimal}]\d+)?([eE][+-]?\d+)? *$")
    numbers = pc.replace_substring(pc.ascii_trim(pc.if_else(plain, texts, nothing), " "), ",", ".")
    return to_numpy(numbers.cast(pa.float64())), pc.if_else(plain, nothing, texts)


def without_blanks(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells, with null for each empty one."""
    blank = pc.equal(texts, "")
    return pc.if_else(blank, None, texts) if pc.any(blank).as_py() else texts


def try_cast(texts: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        texts.slice(0, 200).cast(kind)  # A cast that fails on many cells is slow to say so.
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def matches(texts: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return texts.filter(pc.match_substring_regex(texts, pattern))


def any_match(texts: pa.ChunkedArray, pattern: str) -> bool:
    parts = (texts[:_FEW_CELLS], texts[_FEW_CELLS:])
    return any(pc.any(pc.match_substring_regex(part, pattern)).as_py() for part in parts)


def thinned(array: pa.ChunkedArray, size: int) -> pa.ChunkedArray:
    """About `size` cells, in stretches from all along a column."""
    if len(array) <= 2 * size:
        return array
    stretches = [array.slice(start, size // 10) for start in range(0, len(array), len(array) // 10)]
    return pa.chunked_array([chunk for part in stretches for chunk in part.chunks], array.type)


def min_max(numbers: pa.ChunkedArray) -> tuple[float, float]:
    """NaN if there are none. For floats, NumPy is many times as fast as Arrow."""
    if numbers.null_count == len(numbers):
        return np.nan, np.nan
    if numbers.type != pa.float64():
        low, high = pc.min_max(numbers).as_py().values()
        return low, high
    values = to_numpy(numbers)
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def sample(array: pa.ChunkedArray, size: int = 40) -> list[Any]:
    """Cells from all along a column. The steps are uneven, so as not to fall in with a cycle."""
    if len(array) > size:
        places = (np.arange(size) * 0.6180339887 % 1 * len(array)).astype(int)
        return [array[place].as_py() for place in places.tolist()]
    return list(array.to_pylist())


def distinct(array: pa.ChunkedArray) -> tuple[list[Any], NDArray[np.int32]]:
    """A column's values in order of first appearance, null too, and each row's index into them."""
    encoded = array.dictionary_encode(null_encoding="encode").combine_chunks()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def to_numpy(array: pa.ChunkedArray) -> NDArray[Any]:
    values: NDArray[Any] = array.to_numpy()
    return values


def _read_distinct(array: pa.ChunkedArray, column: Column) -> NDArray[np.float64]:
    read = cell_reader(column)
    cells, indices = distinct(array)
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        try:
            values[index] = read(cell)
        except ValueError as reason:
            raise bad_cell(int(np.argmax(indices == index)), column, cell, reason) from None
    return values[indices]
