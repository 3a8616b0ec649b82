"""A table's cells after parsing and before typing: what every format gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from fewdim.findings import Finding
from fewdim.schema.columns import Column, ColumnType, RowWarning
from fewdim.tables.options import Guess, Limits, ReadOptions


@dataclass(frozen=True)
class ReadRequest:
    options: ReadOptions
    limits: Limits
    # A model's columns, when the rows are sent to one.
    expected: Sequence[Column] = ()
    # Whether the reply can say that a row was left out.
    can_warn: bool = True
    # If given, only the columns with these normalised names may be parsed straight into numbers.
    # The others keep their text.
    only_numbers: frozenset[str] | None = None
    # Whether each row expects an answer, so that none may go on little evidence.
    answers_each: bool = False

    def may_leave_out(self, rows: Guess) -> bool:
        return self.can_warn and self.options.allows(rows)


@dataclass
class Grid:
    # As written; blank where a column has none.
    names: list[str]
    arrays: list[pa.ChunkedArray]
    # The options that give this reading.
    read: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    # Findings on the rows that were left out. Each names the rows that follow them.
    left_out: list[Finding] = field(default_factory=list)
    # By a column's place: the type that the file declares, and whether the file, which could
    # have stored numbers, chose strings.
    declared: dict[int, ColumnType] = field(default_factory=dict)
    quoted: set[int] = field(default_factory=set)
    # By a column's place: the first record that lacks its key.
    absent: dict[int, int] = field(default_factory=dict)
    # The columns in the file's own types, if `arrays` holds them in simpler ones.
    native: list[pa.ChunkedArray] | None = None
    # Whether the file writes NA for a missing number, as R does.
    writes_na: bool = False
    # What else the reply to a prediction must say.
    warnings: list[RowWarning] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.arrays[0]) if self.arrays else 0
