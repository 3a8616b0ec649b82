"""Which date column, if any, tells the time of the rows."""

from collections.abc import Sequence

import numpy as np

from fewdim.arrays import Floats
from fewdim.findings import Finding, finding
from fewdim.schema.columns import Column
from fewdim.schema.time_column import TimeColumn, time_steps
from fewdim.tables.table import Table


def read_dates(table: Table, columns: Sequence[Column]) -> dict[Column, Floats]:
    """The date columns that vary."""
    dates = [column for column in columns if column.type == "datetime"]
    read = zip(dates, table.cells(dates).values.T if dates else (), strict=True)
    return {column: times for column, times in read if time_steps(times)[1].any()}


def is_unsorted(times: Floats) -> bool:
    _, steps = time_steps(times)
    return bool((steps < 0).sum() > min(0.01 * len(steps), int((steps > 0).sum())))


def time_of_order(dates: dict[Column, Floats], by: str | None) -> TimeColumn | None:
    """For rows that are validated in order: `by` a column, or as in the file."""
    fitting = {c: at for c, at in dates.items() if (c.name == by if by else not is_unsorted(at))}
    return TimeColumn(_likeliest(fitting)) if fitting else None


def time_of_lags(dates: dict[Column, Floats], findings: list[Finding]) -> TimeColumn | None:
    """With the usual steps of time, to which predictions are then held."""
    if not dates:
        return None
    column = _likeliest(dates)
    _, steps = time_steps(dates[column])
    # Nights and weekends off are usual, and so is a date that stays the same for some rows.
    shortest = max(0.0, np.quantile(steps, 0.05, method="higher"))
    longest = np.quantile(np.abs(steps[steps != 0]), 0.95, method="lower")
    time = TimeColumn(column, np.array([shortest, longest]))
    remedy = "Sort them, or if that column is not their time, put it under `ignore`."
    if len(breaks := time.breaks(dates[column], remedy)):
        message = (
            f"Breaks in {column.name!r}: {len(breaks):,}. A lag counts rows, so after a break it "
            "reaches further back in time. Give each missing step a row with just its time."
        )
        findings.append(finding("time_breaks", message, rows=breaks, columns=[column.name]))
    return time


def _likeliest(dates: dict[Column, Floats]) -> Column:
    """Of the dates that the rows are in order of, the one that moves most often."""
    return min(
        dates, key=lambda c: (is_unsorted(dates[c]), -np.count_nonzero(time_steps(dates[c])[1]))
    )
