"""The range that a regression's true value is expected in."""

import math
from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.errors import InputError

# A column that never varied in training can make a row's novelty vast, though its error is not.
MOST_WIDENING = 10.0


def beyond_largest(count: int, level: float) -> float:
    """A quantile as a multiple of the largest of so many residuals, if the tail is exponential."""
    return math.log(1 - level) / -math.log(count + 1)


@dataclass(frozen=True, slots=True)
class RowDoubt:
    """Why some rows' answers are less sure than those of the held-out rows."""

    novelty: Floats | None  # (rows,): distance from the training rows, where 1 is unusual
    missing: Floats | None  # (rows, targets): what their gaps add to the squared spread

    def take(self, rows: Ints) -> RowDoubt:
        return RowDoubt(*(a if a is None else a[rows] for a in (self.novelty, self.missing)))


@dataclass(eq=False)
class Intervals:
    """Quantiles of held-out residuals, scaled to each prediction. The last axis is the target."""

    level: float
    knots: Floats  # predictions, ascending
    spreads: Floats  # the typical size of a residual at each knot
    scores: Floats  # held-out residuals over their spreads, ascending
    floor: Floats  # 0 for an amount, else -inf
    offset: Floats  # what recalibration adds to every prediction
    widening_from: float = math.inf  # the novelty beyond which the spread grows as its root

    def spread(self, predictions: Floats, doubt: RowDoubt | None = None) -> Floats:
        spread = np.empty_like(predictions)
        for k in range(predictions.shape[1]):
            spread[:, k] = np.interp(predictions[:, k], self.knots[:, k], self.spreads[:, k])
        if doubt and doubt.novelty is not None:
            widening = np.sqrt(np.maximum(doubt.novelty / self.widening_from, 1.0))
            spread *= np.minimum(widening, MOST_WIDENING)[:, None]
        return np.sqrt(spread**2 + doubt.missing) if doubt and doubt.missing is not None else spread

    def quantile(self, level: float) -> Floats:
        if not 0 < level < 1:
            raise InputError(f"The level must lie between 0 and 1, such as 0.9, not {level}.")
        count = len(self.scores)
        rank = math.ceil((count + 1) * level - 1e-9)
        if rank <= count:
            return np.asarray(self.scores[max(rank, 1) - 1])
        return np.asarray(self.scores[-1] * beyond_largest(count, level))

    def __call__(
        self, predictions: Floats, level: float | None = None, doubt: RowDoubt | None = None
    ) -> Floats:
        """(rows, targets, 2): the low and high ends."""
        reach = self.quantile(self.level if level is None else level)
        half = self.spread(predictions, doubt) * reach
        ends = np.empty((*predictions.shape, 2))
        np.maximum(predictions - half, self.floor, out=ends[..., 0])
        np.add(predictions, half, out=ends[..., 1])
        return ends
