"""The time of the rows, to which a fit with lags and its predictions are held alike."""

from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.errors import InputError
from fewdim.tables.schema import Column


@dataclass(frozen=True)
class Clock:
    column: Column
    step: float | None = None  # With lags, the usual seconds from one row to the next.

    def breaks(self, times: Floats, remedy: str = "Sort them.") -> Ints:
        """The rows that come late, or step back. InputError if the rows are not oldest first."""
        steps, name = np.diff(times), self.column.name
        back, on = np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)
        if back and not on:
            raise InputError(f"By {name!r} the newest row is first. Lags need the oldest first.")
        # Summer time, or a clock that starts again with each batch, steps back only now and then.
        if back > max(1, len(steps) / 5):
            raise InputError(
                f"The rows are not in the order of {name!r}, and lags need the oldest first. "
                + remedy
            )
        return np.flatnonzero((steps < 0) | (steps > 1.5 * (self.step or np.inf))) + 1
