"""The time of the rows, to which a fit with lags and its predictions are held alike."""

from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.errors import InputError
from fewdim.schema.columns import Column

LEEWAY = 1.5


def time_steps(times: Floats) -> tuple[Ints, Floats]:
    """The rows with a time, but for the first, and the seconds per row since the one before."""
    known = np.flatnonzero(~np.isnan(times))
    return known[1:], np.diff(times[known]) / np.diff(known)


@dataclass(frozen=True)
class TimeColumn:
    column: Column
    # With lags, the shortest and longest of the usual steps from one row to the next.
    steps: Floats | None = None

    def breaks(self, times: Floats, remedy: str = "Sort them.") -> Ints:
        """The rows that come early or late. InputError if the rows are not oldest first."""
        (rows, steps), name = time_steps(times), self.column.name
        if self.steps is None:
            return rows[:0]
        back, on = np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)
        if back and not on:
            raise InputError(f"By {name!r} the newest row is first. Lags need the oldest first.")
        # Summer time, or a clock that starts again with each batch, steps back only now and then.
        if back > max(1, len(steps) / 5):
            raise InputError(
                f"The rows are not in the order of {name!r}, and lags need the oldest first. "
                + remedy
            )
        shortest, longest = self.steps
        return np.asarray(rows[(steps < shortest / LEEWAY) | (steps > longest * LEEWAY)])
