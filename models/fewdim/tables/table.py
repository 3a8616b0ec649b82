"""A typed table, in memory and as one Parquet file.

Cells are kept as they came, markers and spellings too, and a column's rule is applied on the way
out. So a model can read a stored table by its own rules, whatever was guessed at upload.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from fewdim.findings import Finding, messages
from fewdim.reports.tables import TableDescription
from fewdim.schema.arrow import TIMESTAMP, is_numeric, is_text, read_array
from fewdim.schema.cell import with_markers
from fewdim.schema.columns import Cells, Column
from fewdim.schema.names import locate
from fewdim.schema.rows import RowReader
from fewdim.schema.spectra import locate_nearest
from fewdim.schema.time_column import TimeColumn
from fewdim.tables.options import ReadOptions
from fewdim.tables.profile import profile
from fewdim.tables.storage import Original, read_footer, write_file


@dataclass(eq=False)
class Table:
    data: pa.Table = field(repr=False)
    columns: list[Column]
    findings: list[Finding] = field(default_factory=list)
    # How the file was read: its format, separator and so on.
    read: dict[str, Any] = field(default_factory=dict)
    # `load` leaves this on disk, where `storage.read_original` finds it.
    original: Original | None = None

    def __len__(self) -> int:
        return int(self.data.num_rows)

    @property
    def notes(self) -> list[str]:
        return messages(self.findings)

    def cells(self, columns: Sequence[Column], clock: TimeColumn | None = None) -> Cells:
        """The cells of `columns`, which may be this table's or a model's, read by their rules."""
        return self.reader(columns, clock).read(self.data)

    def reader(self, columns: Sequence[Column], clock: TimeColumn | None = None) -> RowReader:
        places = locate_nearest(columns, self._names)
        rules = [self._merge(c, self.columns[p]) for c, p in zip(columns, places, strict=True)]
        if clock and clock.column.name in self._names:
            own = self.columns[self._names.index(clock.column.name)]
            clock = replace(clock, column=self._merge(clock.column, own))
        return RowReader(rules, clock)

    def _merge(self, wanted: Column, own: Column) -> Column:
        """A model's rule, with what holds for this file: its notation and what its user said."""
        if own.time_of_day:  # The stored dates have their times already.
            return replace(wanted, time_of_day="")
        if wanted == own:
            return wanted
        if wanted.type == own.type == "number":
            markers = (*wanted.markers, *own.markers)
            wanted = replace(wanted, decimal=own.decimal, thousands=own.thousands, markers=markers)
        return with_markers(wanted, self._markers.get(own.name, ()), self.read.get("decimal"))

    def codes(self, name: str) -> NDArray[np.int64]:
        """Equal codes for equal cells, in order of first appearance, and -1 for missing ones."""
        encoded = self.to_arrow([name]).column(0).dictionary_encode().combine_chunks()
        return np.array(encoded.indices.fill_null(-1), dtype=np.int64)

    def to_arrow(self, names: Sequence[str] | None = None) -> pa.Table:
        """The columns called `names`, or all, as read: in their types, and null where missing."""
        places = range(len(self.columns)) if names is None else locate(names, self._names)
        arrays = [_as_read(self.data.column(place), self.columns[place]) for place in places]
        return pa.table(arrays, names=[self._names[place] for place in places])

    def describe(self) -> TableDescription:
        profiles = list(map(profile, self.to_arrow().columns, self.columns, strict=True))
        return TableDescription(
            rows=len(self),
            columns=profiles,
            notes=self.notes,
            findings=self.findings,
            read=self.read,
        )

    def save(self, path: Path | str) -> None:
        columns = [column.to_plain() for column in self.columns]
        about = {"columns": columns, "findings": self.findings, "read": self.read}
        labels = [column.name for column in self.columns if column.coded]
        write_file(path, self.data, about, labels, self.original)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        with pq.ParquetFile(path, pre_buffer=False) as file:  # A buffer would double the memory.
            return cls._holding(file.read(), file)

    @classmethod
    def _holding(cls, data: pa.Table, file: pq.ParquetFile) -> Self:
        about = read_footer(file)
        columns = [Column.from_plain(plain) for plain in about["columns"]]
        return cls(data.replace_schema_metadata(), columns, about["findings"], about["read"])

    @cached_property
    def _markers(self) -> dict[str, list[str]]:
        """What the user said is missing, by column."""
        return ReadOptions(missing=self.read.get("missing", [])).markers_by_column(self._names)

    @cached_property
    def _names(self) -> list[str]:
        return [column.name for column in self.columns]


def read_batches(path: Path | str, rows: int) -> Iterator[Table]:
    """A saved table in parts of at most `rows` rows, with one row group in memory at a time."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        empty = Table._holding(file.schema_arrow.empty_table(), file)
        for batch in file.iter_batches(rows):
            yield replace(empty, data=pa.table(batch))


def read_page(path: Path | str | BinaryIO, offset: int, limit: int) -> list[dict[str, Any]]:
    """Some rows of a saved table, ready for JSON."""
    with pq.ParquetFile(path) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        starts = np.cumsum([0, *sizes]).tolist()
        groups = [g for g in range(len(sizes)) if offset - sizes[g] < starts[g] < offset + limit]
        if not groups:
            return []
        data = file.read_row_groups(groups).slice(offset - starts[groups[0]], limit)
        page = Table._holding(data, file).to_arrow()
    dates = [field.name for field in page.schema if field.type == TIMESTAMP]
    return [
        row | {name: row[name].isoformat() for name in dates if row[name]}
        for row in page.to_pylist()
    ]


def _as_read(array: pa.ChunkedArray, column: Column) -> pa.ChunkedArray:
    if column.type == "text":
        if not is_text(array):
            return array.cast(pa.string())
        blanks = pa.array(["", *column.markers])
        blank = pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(array)), blanks)
        return pc.if_else(blank, None, array)
    if array.type == TIMESTAMP and column.type == "datetime":
        return array
    values = read_array(array, column)
    missing = ~np.isfinite(values)
    for sentinel in column.sentinels:
        missing |= values == sentinel
    if column.coded:
        codes = pa.array(np.where(missing, 0, values).astype(np.int32), mask=missing)
        return pa.chunked_array([pa.array(column.categories or [""]).take(codes)])
    if not is_numeric(array):
        array = pa.chunked_array([values])
    if np.count_nonzero(missing) > array.null_count:
        array = pc.if_else(missing, None, array)
    return array.cast(pa.int64()) if column.whole else array
