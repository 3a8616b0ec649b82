"""Times in joins and pivots. Nothing here lets a row see a reading from after its own time."""

from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from fewdim.arrays import Ints
from fewdim.errors import InputError
from fewdim.schema.arrow import to_numpy
from fewdim.tables.shaping.typed_column import TypedColumn

# In microseconds, with NaT where one is missing.
Times = NDArray[np.datetime64]


def times_of(column: TypedColumn, setting: str) -> Times:
    if column.rule.type != "datetime" or column.is_empty:
        raise InputError(
            f"`{setting}` needs dates and times, but {column.name!r} is read as "
            f"{column.rule.type}. See the data set's findings, or read it again with "
            f"types={column.name}:datetime."
        )
    return to_numpy(column.values)


def latest_before(times: Times, moments: Times, reach: timedelta) -> Ints:
    """For each moment, the row of the latest time at or before it and within reach, or -1."""
    order = np.argsort(times, kind="stable")
    found = np.searchsorted(times[order], moments, side="right") - 1
    is_near = (found >= 0) & (moments - times[order[found]] <= np.timedelta64(reach))
    return np.where(is_near, order[found], -1)


def steps_up_to(times: Times, step: timedelta) -> Ints:
    """For each time, the first step at or after it. Steps count from the start of 1970."""
    return np.asarray(-(-times.astype(np.int64) // (step // timedelta(microseconds=1))))


def describe_span(times: Times) -> str:
    first, last = (end.astype("datetime64[s]") for end in (np.nanmin(times), np.nanmax(times)))
    return f"from {first} to {last}"
