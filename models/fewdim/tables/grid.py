"""A table's cells after parsing and before typing: what every format gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from fewdim.tables.cell import listed
from fewdim.tables.options import Limits, ReadOptions
from fewdim.tables.schema import ColumnType


@dataclass(frozen=True)
class Request:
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
    notes: list[str] = field(default_factory=list)
    # By a column's place: the type that the file declares, and whether the file, which could
    # have stored numbers, chose strings.
    declared: dict[int, ColumnType] = field(default_factory=dict)
    quoted: set[int] = field(default_factory=set)
    # By a column's place: the first record that lacks its key.
    absent: dict[int, int] = field(default_factory=dict)
    # Rows left out among or below the data, as (the row that follows, why).
    gaps: list[tuple[int, str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.arrays[0]) if self.arrays else 0


def unique_names(written: Sequence[str]) -> tuple[list[str], list[str]]:
    """A name of its own for each column, and notes on those that had none."""
    cleaned = [" ".join(name.replace("\0", "").split()) for name in written]
    taken, seen = set(cleaned), Counter[str]()
    names = []
    for place, name in enumerate(cleaned, 1):
        base = name or f"column_{place}"
        seen[base] += 1
        unique = base
        if seen[base] > 1 or (not name and base in taken):
            while (unique := f"{base}_{seen[base]}") in taken:
                seen[base] += 1
        taken.add(unique)
        names.append(unique)
    made = [name for name, given in zip(names, cleaned, strict=True) if name != given]
    if made and any(cleaned):
        return names, [f"Columns with a blank or repeated name are called {listed(made)}."]
    return names, []
