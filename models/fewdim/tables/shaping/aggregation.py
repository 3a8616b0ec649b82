"""One value for each cell of a result, from the rows that belong in it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.arrays import Ints
from fewdim.schema.arrow import to_numpy
from fewdim.tables.derivations import Aggregate
from fewdim.tables.shaping.typed_column import TypedColumn


def aggregate(
    column: TypedColumn, slots: Ints, size: int, how: Aggregate
) -> tuple[TypedColumn, Ints]:
    """A column of `size` rows, to which each value goes by its slot, or nowhere if that is -1.

    Also returns the slots whose values differ. Missing values do not count.
    """
    rows = np.flatnonzero((slots >= 0) & to_numpy(column.values.is_valid()))
    sources = _sources(slots[rows], rows, size)
    if np.count_nonzero(sources >= 0) == len(rows):
        return column.take(sources), rows[:0]
    if how == "mean" and column.rule.type != "number":
        how = "agreed"
    function = "first" if how == "agreed" else how
    groups = (
        pa.table({"slot": slots[rows], "value": column.values.take(rows)})
        .group_by("slot", use_threads=False)  # Threads would lose the order of the rows.
        .aggregate([("value", "min"), ("value", "max"), ("value", function)])
    )
    filled = to_numpy(groups["slot"])
    differ = to_numpy(pc.not_equal(groups["value_min"], groups["value_max"]))
    kept = np.flatnonzero(~differ) if how == "agreed" else np.arange(len(filled))
    combined = replace(column, values=groups[f"value_{function}"])
    return combined.take(_sources(filled[kept], kept, size)), np.sort(filled[differ])


def _sources(slots: Ints, rows: Ints, size: int) -> Ints:
    """For each slot, one of its rows or -1."""
    sources = np.full(size, -1)
    sources[slots] = rows
    return sources
