"""A column in a few figures, so that a user can see at a glance whether it was read right."""

from math import isfinite

import pyarrow as pa
import pyarrow.compute as pc

from fewdim.reports.tables import ColumnProfile, ValueCount
from fewdim.schema.arrow import min_max
from fewdim.schema.columns import Column

_COMMONEST = 5
_MARKERS = 20
_LONGEST_TEXT = 100


def profile(array: pa.ChunkedArray, column: Column) -> ColumnProfile:
    """The profile of a column as read. It holds nothing that strict JSON lacks, such as NaN."""
    about = ColumnProfile(name=column.name, type=column.type, missing=array.null_count)
    markers: list[str | float] = [*column.markers, *column.sentinels]
    if markers:
        about["markers"] = markers[:_MARKERS]
    if array.null_count == len(array):
        return about
    if column.type == "datetime":
        about["min"], about["max"] = (end.isoformat() for end in pc.min_max(array).as_py().values())
    elif column.type == "number":
        about["min"], about["max"] = min_max(array)
        about["mean"] = mean if isfinite(mean := pc.mean(array).as_py()) else None
    else:
        counts = array.drop_null().value_counts()
        order = pc.array_sort_indices(counts.field("counts"), order="descending")[:_COMMONEST]
        about["distinct"] = len(counts)
        about["commonest"] = [
            ValueCount(value=value[:_LONGEST_TEXT] if isinstance(value, str) else value, count=n)
            for value, n in (entry.values() for entry in counts.take(order).to_pylist())
        ]
    return about
