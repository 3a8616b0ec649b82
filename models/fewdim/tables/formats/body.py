"""Parse the rows of delimited text, and refuse those that do not line up."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fewdim.errors import InputError, LimitError
from fewdim.schema.cell import kind_of, quote
from fewdim.tables.formats.dialect import lines_of, read_rows
from fewdim.tables.grid import ReadRequest
from fewdim.tables.layout.statistics import statistics_named

_COMMON_MARKERS = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL"]
_LONGEST_FOOTER = 30
_BLOCK = 2**22

# A row, after the number of the line on which it starts.
Line = tuple[int, list[str]]


class Body:
    """The rows of `data` from the byte `start` on."""

    def __init__(
        self, data: bytes, start: int, separator: str, width: int, request: ReadRequest
    ) -> None:
        self._data, self._start, self._separator, self._width = data, start, separator, width
        self._has_quotes = data.find(b'"', start) >= 0
        self._request = request
        # Lines that are no rows, and the rows that lack their last cells.
        self.remarks: list[str] = []
        self.short_rows: list[int] = []

    def check(self) -> None:
        """Refuse what is plainly too large before it takes any memory."""
        limits = self._request.limits
        most = min(limits.rows, limits.cells // self._width)
        if len(self._data) // self._width > 2 * most:
            lines = max(self._data.count(end, self._start) for end in (b"\n", b"\r"))
            limits.check_shape(lines // 2, self._width)  # Some may be blank or inside a cell.

    def read(self, decimal: str, fractions: list[int]) -> list[pa.ChunkedArray]:
        """The columns: those at `fractions` as floats if all their cells are, others as text."""
        text, separator = pa.py_buffer(self._data)[self._start :], self._separator
        if self._width == 1:  # An empty line is a row here, unless only such lines follow it.
            text = text[: max(0, len(self._data.rstrip(b"\r\n")) - self._start)]
        if separator != " " and (not self._has_quotes or _is_well_quoted(text, separator)):
            for floats in [fractions, []] if fractions else [[]]:
                with suppress(pa.ArrowInvalid):
                    return _read(text, self._width, separator, self._has_quotes, decimal, floats)
        # The slow way, which knows more dialects and can name the line at fault.
        return to_columns(self._checked_rows(), self._width)

    def _checked_rows(self) -> Iterable[Sequence[str]]:
        """The rows at full width. Other lines must be blank, comments, or remarks at the end."""
        footer: list[Line] = []
        short: list[Line] = []
        count, has_empty_ends, is_apart = 0, False, False
        for line, row in self._numbered_rows():
            is_blank = not any(map(str.strip, row))
            if len(row) >= self._width and not any(map(str.strip, row[self._width :])):
                has_empty_ends |= not is_blank and not row[self._width - 1]
            elif is_blank:
                # What follows a blank line and fits no row is another table, or notes.
                is_apart = count > 0 and not short
                continue
            elif self._is_comment(row):
                self.remarks.append(" ".join(row))
                continue
            elif self._continues(footer, row, is_apart):
                footer.append((line, row))
                continue
            elif len(row) < self._width and self._separator != " " and not footer:
                self.short_rows.append(count)
                short = short or [(line, row)]
            else:
                raise self._ragged(*(footer or [(line, row)])[0])
            if footer and not is_blank:
                raise self._ragged(*footer[0])
            count, is_apart = count + 1, False
            yield row[: self._width] + [""] * (self._width - len(row))
        # Some programs write no separators for a row's empty last cells. That is so only if it
        # happens more than once, and no other row has them; or else a cell is lost somewhere.
        is_habit = len(self.short_rows) > 1 and not has_empty_ends
        if short and not (is_habit and self._request.options.allows("short_rows")):
            raise self._ragged(*short[0])
        for _, row in footer:
            if self._request.may_leave_out("remark_rows") or len(row) > self._width:
                self.remarks.append(" ".join(row))
            else:
                yield row + [""] * (self._width - len(row))

    def _numbered_rows(self) -> Iterator[Line]:
        reader = read_rows(lines_of(self._data[self._start :]), self._separator, strict=True)
        line = above = len(self._data[: self._start].splitlines())
        try:
            for row in reader:
                yield line + 1, row
                line = above + reader.line_num  # type: ignore[attr-defined]
        except csv.Error:
            raise InputError(
                f"Line {line + 1} has a quote that is not closed where its cell ends. "
                'Close it, and write a quote inside a cell as "".'
            ) from None

    def _is_comment(self, row: list[str]) -> bool:
        return row[0].startswith("#") and kind_of(row[-1]) != "number"

    def _continues(self, footer: list[Line], row: list[str], is_apart: bool) -> bool:
        """Whether a line of another width belongs to the footer, which starts with a word."""
        if len(footer) >= _LONGEST_FOOTER:
            return False
        if is_apart and (footer or not any(kind_of(cell) != "word" for cell in row if cell)):
            return True
        return self._is_remark(row)

    def _is_remark(self, row: list[str]) -> bool:
        """Whether a line of another width is a total or a note, and no row that was cut short."""
        if kind_of(row[0]) != "word":
            return False
        if self._separator == " " and not any(kind_of(cell) == "number" for cell in row):
            return True
        is_prose = " " in row[0].strip() or not row[0][:1].isalnum() or row[0].endswith(":")
        is_short = len(row) == 1 or 2 * len(row) <= self._width
        return (is_prose and is_short) or (not self.short_rows and bool(statistics_named(row[0])))

    def _ragged(self, line: int, row: list[str]) -> InputError:
        return InputError(
            f"Line {line} has {len(row)} cells, but the table has {self._width} columns: "
            f"{quote(self._separator.join(row))}. Give each row a cell for each column and quote "
            "cells that hold the separator, or set the option 'separator' or 'header'."
        )


def _is_well_quoted(text: pa.Buffer, separator: str) -> bool:
    """Arrow would let an open quote swallow the rows below it without a word."""
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {ends}][^{ends}]*)?)'
    offsets = pa.array([0, text.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, text])
    return bool(pc.match_substring_regex(whole, rf"^(?:{cell}[{ends}])*{cell}$")[0].as_py())


def to_columns(rows: Iterable[Sequence[str]], width: int) -> list[pa.ChunkedArray]:
    """Rows as columns of text, by way of a dialect that Arrow reads: few objects live at once."""
    with io.TextIOWrapper(file := io.BytesIO(), "utf-8", newline="", write_through=True) as text:
        csv.writer(text).writerows(rows)
        try:
            return _read(pa.py_buffer(file.getvalue()), width, ",", True, ".", [])
        except pa.ArrowInvalid:
            raise LimitError(f"A row is longer than the limit of {_BLOCK:,} bytes.") from None


def _read(
    text: pa.Buffer, width: int, separator: str, quotes: bool, decimal: str, fractions: list[int]
) -> list[pa.ChunkedArray]:
    if not text.size:
        return [pa.chunked_array([], pa.string())] * width
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        # A block gives each column a chunk, so wide tables need large blocks.
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(width))),
            block_size=max(_BLOCK, 4000 * width),
            use_threads=text.size > _BLOCK,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=quotes, ignore_empty_lines=width > 1
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(map(str, fractions), pa.float64()),
            default_column_type=pa.string(),
            null_values=_COMMON_MARKERS,
            decimal_point=decimal,
        ),
    )
    return list(table.columns)
