"""Type a column of text that is mostly numbers or dates."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema import dates, numbers
from fewdim.schema.arrow import (
    TIMESTAMP,
    distinct,
    matches,
    read_array,
    split_plain,
    to_numpy,
    try_cast,
)
from fewdim.schema.cell import MARKERS, normalise_label, quote
from fewdim.schema.columns import Column
from fewdim.tables.typing.notation import Notation

Typed = tuple[Column, pa.ChunkedArray]

# What changes a number or gives it a unit: 12%, (3), 3-, $3.
_SYMBOLS = r"[%(\p{Sc}]|\d-$"
_MAX_STRAY_WORDS = 1000
# A column with no more different numbers than this may be labels, such as 1, 2 and "3+".
_FEW_NUMBERS = 12


def plain_whole_numbers(texts: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """As int64 if every cell is one, and none is a code such as 007."""
    whole = try_cast(texts, pa.int64())
    if whole is None:
        return None
    zeros = pc.sum(pc.starts_with(texts, "0")).as_py()
    padded = zeros and zeros != pc.sum(pc.equal(texts, "0")).as_py()
    return None if padded else whole


def type_numbers(
    column: Column,
    texts: pa.ChunkedArray,
    notation: Notation,
    findings: list[Finding],
    forced: bool,
) -> Typed | None:
    """The column and what to store of it, or None if it is labels after all."""
    cells = _without_markers(texts, column)
    if (whole := plain_whole_numbers(cells)) is not None:
        return replace(column, whole=True), whole
    column = notation.settle(column, cells)
    fractional = len(matches(cells, rf"\d[eE%]|[{column.decimal}]\d|\d %")) > 0
    # Digits that a float would lose: a leading zero, or those past the fifteenth.
    if not (forced or fractional) and len(matches(cells, r"^0\d+$|^-?\d{16,}$")):
        return None
    plain, rest = split_plain(cells, column.decimal)
    strays = _Strays(rest, numbers.is_number)
    if not forced and not strays.are_few(cells, len(cells.unique()) if strays.count else 0):
        return None
    column = strays.report(column, findings)
    if notation.is_guess(column, cells):
        findings.append(
            finding(
                "decimal_guessed",
                f"In {column.name!r}, the point in 1.234 is read as a decimal mark. "
                "If it marks thousands, set the option 'decimal' to ','.",
                columns=[column.name],
            )
        )
    values = np.where(np.isnan(plain), read_array(rest, column), plain)
    symbolic = to_numpy(pc.match_substring_regex(rest, _SYMBOLS).fill_null(False))
    for row in np.flatnonzero(symbolic & np.isfinite(values))[:1].tolist():
        text = quote(cells[row].as_py())
        findings.append(
            finding(
                "symbols_in_numbers",
                f"In {column.name!r}, cells such as {text} are read as {values[row]:.12g}.",
                columns=[column.name],
            )
        )
    known = values[np.isfinite(values)]
    is_whole = not fractional and bool(np.all((known % 1 == 0) & (np.abs(known) < 2**53)))
    column = replace(column, whole=is_whole)
    if strays.count:  # Another model may know these words as labels.
        return column, texts
    stored = pa.array(values, mask=~np.isfinite(values))
    return column, pa.chunked_array([stored.cast(pa.int64()) if is_whole else stored])


def type_dates(
    column: Column,
    texts: pa.ChunkedArray,
    notation: Notation,
    findings: list[Finding],
    forced: bool,
) -> Typed | None:
    """The column and what to store of it, or None if it is labels after all."""
    cells = _without_markers(texts, column)
    for kind in (TIMESTAMP, pa.timestamp("us", "UTC")):
        if (iso := try_cast(cells, kind)) is not None:
            return column, iso.cast(TIMESTAMP)
    settled = notation.settle(column, cells)
    if (seconds := _try_reading(cells, settled)) is None:
        strays = _Strays(cells, dates.readings)
        if not forced and not strays.are_few(cells, len(cells)):
            return None
        settled = strays.report(settled, findings)
        seconds = read_array(cells, settled) if forced else _try_reading(cells, settled)
    if seconds is None:
        findings.append(
            finding(
                "day_order_unknown",
                f"Column {column.name!r} is kept as text: its dates do not show whether the day or "
                "the month comes first. Set the option 'day_first' to true or false.",
                columns=[column.name],
            )
        )
        return replace(column, type="text"), texts
    if len(matches(cells, dates.DOTTED if settled.day_first is None else r"^\D*\d\d?[-/.]\d")):
        first = "month" if settled.day_first is False else "day"
        findings.append(
            finding(
                "day_order",
                f"In {column.name!r}, dates are read with the {first} first.",
                columns=[column.name],
            )
        )
    micros = pa.array(np.round(seconds * 1e6), from_pandas=True).cast(pa.int64(), safe=False)
    return settled, pa.chunked_array([micros.cast(TIMESTAMP)])


def _try_reading(cells: pa.ChunkedArray, column: Column) -> NDArray[np.float64] | None:
    try:
        return read_array(cells, column)
    except InputError:
        return None


def _without_markers(texts: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(texts)
    missing = pc.is_in(pc.ascii_lower(cells), pa.array([*MARKERS, *column.markers]))
    return pc.if_else(missing, None, cells)


class _Strays:
    """The words in a column of values."""

    def __init__(self, cells: pa.ChunkedArray, is_value: Callable[[str], object]) -> None:
        texts, indices = distinct(cells)
        odd = np.array([text is not None and not is_value(text) for text in texts], dtype=bool)
        self.rows = np.flatnonzero(odd[indices])
        self.count = len(self.rows)
        self.words = {normalise_label(texts[index]) for index in np.flatnonzero(odd)}
        self._first = [texts[index] for index in indices[self.rows[:3]]]

    def are_few(self, cells: pa.ChunkedArray, different: int) -> bool:
        filled = len(cells) - cells.null_count
        if different - len(self.words) <= _FEW_NUMBERS:
            allowed = max(1, filled / 1000)
        else:
            allowed = filled / (2 if len(self.words) <= 3 else 10)
        return self.count <= allowed and len(self.words) <= _MAX_STRAY_WORDS

    def report(self, column: Column, findings: list[Finding]) -> Column:
        """Note the words, and return the column that reads them as missing."""
        if not self.count:
            return column
        shown = zip(self._first, self.rows + 1, strict=False)
        where = ", ".join(f"{quote(text)} in data row {row}" for text, row in shown)
        if len(self.words) > _MAX_STRAY_WORDS:
            raise InputError(f"Column {column.name!r} cannot be a {column.type}: it has {where}.")
        more = f" and {self.count - 3:,} more" if self.count > 3 else ""
        findings.append(
            finding(
                "words_as_missing",
                f"In {column.name!r}, read as missing, being no {column.type}: {where}{more}.",
                rows=self.rows,
                columns=[column.name],
            )
        )
        return replace(column, markers=(*column.markers, *sorted(self.words)))
