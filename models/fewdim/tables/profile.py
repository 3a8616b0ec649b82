"""A column in a few figures, so that a user can see at a glance whether it was read right."""

from math import isfinite
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fewdim.schema.columns import Column

_COMMONEST = 5
_MARKERS = 20
_LONGEST_TEXT = 100


def profile(array: pa.ChunkedArray, column: Column) -> dict[str, Any]:
    """Of a column as read, in strict JSON."""
    about: dict[str, Any] = {"name": column.name, "type": column.type, "missing": array.null_count}
    if markers := [*column.markers, *column.sentinels]:
        about["markers"] = markers[:_MARKERS]
    if array.null_count == len(array):
        return about
    if column.type == "datetime":
        return about | {end: at.isoformat() for end, at in pc.min_max(array).as_py().items()}
    if column.type == "number":
        mean = pc.mean(array).as_py()
        return {**about, **pc.min_max(array).as_py(), "mean": mean if isfinite(mean) else None}
    counts = array.drop_null().value_counts()
    order = pc.array_sort_indices(counts.field("counts"), order="descending")[:_COMMONEST]
    commonest = [
        {"value": value[:_LONGEST_TEXT] if isinstance(value, str) else value, "count": count}
        for value, count in (entry.values() for entry in counts.take(order).to_pylist())
    ]
    return about | {"distinct": len(counts), "commonest": commonest}
