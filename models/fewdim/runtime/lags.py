"""Features that are input columns as they were some rows earlier."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats, Ints, is_finite_and_bounded
from fewdim.schema.columns import Column


@dataclass(eq=False)
class LagFeatures:
    """A feature is an input column as it was some rows back; usually none."""

    sources: Ints
    lags: Ints

    @cached_property
    def history(self) -> int:
        return int(self.lags.max())

    @cached_property
    def lagged(self) -> Flags:
        """For each feature, whether its column is also read in earlier rows."""
        return np.isin(self.sources, self.sources[self.lags > 0])

    def __call__(self, values: Floats) -> Floats:
        """The features of the rows that have enough rows before them.

        A gap in a lagged column takes the reading before it, but none from beyond the row's
        history, so that a window of rows gives the same answers as the whole table.
        """
        if not self.history:
            return values
        rows = np.arange(len(values))[:, None]
        read = rows[self.history :] - self.lags
        if not is_finite_and_bounded(values):
            latest = np.maximum.accumulate(np.where(np.isnan(values), -1, rows))
            # With no reading in reach, the oldest cell is a gap too.
            held = np.maximum(latest[read, self.sources], rows[self.history :] - self.history)
            read = np.where(self.lagged, held, read)
        return np.asarray(values[read, self.sources])

    def names(self, inputs: Sequence[Column]) -> list[str]:
        pairs = zip(self.sources.tolist(), self.lags.tolist(), strict=True)
        return [inputs[source].name + (f"[-{lag}]" if lag else "") for source, lag in pairs]

    def uses(self, row: int, source: int, rows: int) -> bool:
        """Whether a cell, in a run of this many rows, enters any answer."""
        answered = row + self.lags[self.sources == source]
        return bool(((answered >= self.history) & (answered < rows)).any())
