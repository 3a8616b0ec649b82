"""A table's cells after parsing and before typing: what every format gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from fewdim.findings import Finding
from fewdim.schema.columns import ColumnType
from fewdim.tables.options import Limits, ReadOptions


@dataclass(frozen=True)
class ReadRequest:
    options: ReadOptions
    limits: Limits
    # The names of a model's columns, when the rows are for one.
    expected: Sequence[str] = ()


@dataclass
class Grid:
    # As written; blank where a column has none.
    names: list[str]
    arrays: list[pa.ChunkedArray]
    read: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    # By a column's place: the type that the file declares, and whether the file, which could
    # have stored numbers, chose strings.
    declared: dict[int, ColumnType] = field(default_factory=dict)
    quoted: set[int] = field(default_factory=set)
    # By a column's place: the first record that lacks its key.
    absent: dict[int, int] = field(default_factory=dict)
    # Rows left out among or below the data, each naming the row that follows.
    gaps: list[Finding] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.arrays[0]) if self.arrays else 0
