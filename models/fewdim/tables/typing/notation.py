"""Settle how a file writes numbers and dates: 1,234 or 1.234, and day or month first.

A column's own cells decide; failing that, the other columns; failing that, the separator.
"""

from dataclasses import replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from fewdim.schema import dates, measurements, numbers
from fewdim.schema.arrow import any_match, is_text, matches, sample, thinned
from fewdim.schema.cell import Kind, kind_of
from fewdim.schema.columns import Column
from fewdim.tables.grid import Grid
from fewdim.tables.options import ReadOptions

_WITNESSES = 40
_ROWS_SEARCHED_FIRST = 2000


class Notation:
    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self._grid, self._options = grid, options
        # The decimal mark by which the format has already converted some columns.
        self.parsed_mark: str | None = grid.read.get("decimal")

    def settle(self, column: Column, texts: pa.ChunkedArray) -> Column:
        """`column` with the notation of `texts`, where the file shows one."""
        if not is_text(texts):
            return column
        if column.type == "number":
            return self._settle_number(column, texts)
        if column.type == "datetime":
            day_first = self._options.day_first
            if day_first is None:
                day_first = _only(_day_orders(texts) or self._day_orders)
            return column if day_first is None else replace(column, day_first=day_first)
        return column

    def is_guess(self, column: Column, texts: pa.ChunkedArray) -> bool:
        """Whether 1.234 was read as a fraction where the rest of the file speaks against it."""
        is_doubted = self._grid.read.get("separator") == ";" and self._marks != {"."}
        return (
            is_doubted
            and column.decimal == "."
            and not (self._options.decimal or _marks(texts))
            and any_match(texts, numbers.TWO_WAYS)
        )

    def _settle_number(self, column: Column, texts: pa.ChunkedArray) -> Column:
        written = {mark for mark in ".," if pc.any(pc.match_substring(texts, mark)).as_py()}
        if not written:
            return column
        marks: set[str] = {self._options.decimal} if self._options.decimal else _marks(texts)
        mark = _only(marks or self._marks or self._hint(texts, written))
        if mark is None:
            return replace(column, decimal=".", thousands="") if marks else column
        other = numbers.OTHER_MARK[mark]
        return replace(column, decimal=mark, thousands=other if other in written else "")

    def _hint(self, texts: pa.ChunkedArray, written: set[str]) -> set[str]:
        separator = self._grid.read.get("separator")
        if separator == ",":
            return {"."}
        if "," not in written:
            return set()
        # Who writes 12,500 for twelve and a half does not write 987 without decimals.
        if any_match(texts, r",\d\d0\D*$") and any_match(texts, r"^\D*[1-9]\d{0,2}\D*$"):
            return {"."}
        return {","} if separator == ";" else set()

    @cached_property
    def _marks(self) -> set[str]:
        if self.parsed_mark:
            return {self.parsed_mark}
        return set().union(*map(_marks, self._columns_of("number")))

    @cached_property
    def _day_orders(self) -> set[bool]:
        return set().union(*map(_day_orders, self._columns_of("date")))

    def _columns_of(self, kind: Kind) -> list[pa.ChunkedArray]:
        def holds_kind(texts: pa.ChunkedArray) -> bool:
            kinds = [kind_of(text or "") for text in sample(texts, 10)]
            return kinds.count(kind) > kinds.count("word")

        return [array for array in self._grid.arrays if is_text(array) and holds_kind(array)]


def _only[T](found: set[T]) -> T | None:
    return next(iter(found)) if len(found) == 1 else None


def _marks(texts: pa.ChunkedArray) -> set[str]:
    """The decimal marks of the cells that only one mark can read."""
    if len(some := thinned(texts, _ROWS_SEARCHED_FIRST)) < len(texts) and (marks := _marks(some)):
        return marks
    marked = matches(texts, r"[.,]")
    telling = marked.filter(pc.invert(pc.match_substring_regex(marked, numbers.TWO_WAYS)))
    cells = [(text, measurements.split(text)) for text in sample(telling, _WITNESSES)]
    found = (numbers.readings(parts.number if parts else text) for text, parts in cells)
    return {mark for ways in found if len(ways) == 1 for mark in ways}


def _day_orders(texts: pa.ChunkedArray) -> set[bool]:
    """The orders of the dates that only one order can read."""
    late = r"(1[3-9]|[23]\d)"
    patterns = (rf"^\D*{late}[-/.]\d", rf"^\D*\d\d?[-/.]{late}[-/.]")
    telling = [text for pattern in patterns for text in sample(matches(texts, pattern), _WITNESSES)]
    return {order for ways in map(dates.readings, telling) if len(ways) == 1 for order in ways}
