"""Which date column, if any, tells the time of the rows."""

from collections.abc import Sequence

import numpy as np

from fewdim.arrays import Floats
from fewdim.tables.clock import Clock
from fewdim.tables.schema import Column
from fewdim.tables.table import Table


def read_dates(table: Table, columns: Sequence[Column]) -> dict[Column, Floats]:
    dates = [column for column in columns if column.type == "datetime"]
    return dict(zip(dates, table.cells(dates).values.T, strict=True)) if dates else {}


def is_unsorted(times: Floats) -> bool:
    return bool((np.diff(times) < 0).mean() > 0.01)


def _likeliest(dates: dict[Column, Floats]) -> Column:
    """Of the dates that the rows are in order of, the one that moves on most often."""
    return min(dates, key=lambda c: (is_unsorted(dates[c]), -(np.diff(dates[c]) > 0).sum()))


def clock_of_order(dates: dict[Column, Floats], by: str | None) -> Clock | None:
    """For rows that are validated in order: `by` a column, or as in the file."""
    fitting = {c: at for c, at in dates.items() if (c.name == by if by else not is_unsorted(at))}
    return Clock(_likeliest(fitting)) if fitting else None


def clock_of_lags(dates: dict[Column, Floats], notes: list[str]) -> Clock | None:
    if not dates:
        return None
    column = _likeliest(dates)
    steps = np.diff(dates[column])
    steps = steps[~np.isnan(steps)]
    clock = Clock(column, max(0.0, float(np.median(steps))) if len(steps) else 0.0)
    remedy = "Sort them, or if that column is not their time, put it under `ignore`."
    if breaks := len(clock.breaks(dates[column], remedy)):
        notes.append(
            f"Breaks in {column.name!r}: {breaks:,}. A lag counts rows, so after a break it "
            "reaches further back in time. Give each missing step a row with just its time."
        )
    return clock
