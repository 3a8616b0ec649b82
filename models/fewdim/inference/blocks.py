"""What turns the members' sum into an answer, and says how far it can be trusted."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import InputError
from fewdim.inference.operations import Operation, Scale, in_blocks, product, run
from fewdim.tables.imputation import Imputer
from fewdim.tables.schema import Label


@dataclass(eq=False)
class Classes:
    labels: list[Label]
    cells: Floats  # each label as the target column reads it, ascending
    sharpness: float = 1.0  # calibrates: probabilities are raised to this power
    positive: int | None = None
    threshold: float | None = None

    def calibrate(self, raw: Floats) -> Floats:
        powers = (raw + 1e-15) ** self.sharpness
        probabilities: Floats = powers / np.add.reduce(powers, axis=1, keepdims=True)
        return probabilities

    def choose(self, probabilities: Floats) -> Ints:
        if self.threshold is not None:
            probabilities = probabilities.copy()
            reached = probabilities[:, self.positive] >= self.threshold
            probabilities[:, self.positive] = np.where(reached, 2.0, -1.0)
        chosen: Ints = probabilities.argmax(axis=1)
        return chosen

    def index(self, cells: Floats) -> Ints:
        """Each cell's class; one past the last for a label that the model does not have."""
        places = np.searchsorted(self.cells, cells).clip(max=len(self.cells) - 1)
        return np.where(self.cells[places] == cells, places, len(self.cells))


def beyond_largest(count: int, level: float) -> float:
    """A quantile as a multiple of the largest of so many residuals, if the tail is exponential."""
    return math.log(1 - level) / -math.log(count + 1)


@dataclass(eq=False)
class Intervals:
    """Conformal intervals whose width follows the prediction. The last axis is the target."""

    level: float
    knots: Floats  # predictions, ascending
    spreads: Floats  # the typical size of a residual at each knot
    scores: Floats  # held-out residuals over their spreads, ascending
    floor: Floats  # 0 for an amount, else -inf
    offset: Floats  # what recalibration adds to every prediction

    def spread(self, predictions: Floats, added: Floats | None = None) -> Floats:
        """`added` is what the rows' gaps add to its square."""
        spread = np.empty_like(predictions)
        for k in range(predictions.shape[1]):
            spread[:, k] = np.interp(predictions[:, k], self.knots[:, k], self.spreads[:, k])
        return spread if added is None else np.sqrt(spread**2 + added)

    def quantile(self, level: float) -> Floats:
        if not 0 < level < 1:
            raise InputError(f"The level must lie between 0 and 1, such as 0.9, not {level}.")
        count = len(self.scores)
        rank = math.ceil((count + 1) * level - 1e-9)
        if rank <= count:
            return np.asarray(self.scores[max(rank, 1) - 1])
        return np.asarray(self.scores[-1] * beyond_largest(count, level))

    def __call__(
        self, predictions: Floats, level: float | None = None, added: Floats | None = None
    ) -> Floats:
        """(rows, targets, 2): the low and high ends."""
        reach = self.quantile(self.level if level is None else level)
        half = self.spread(predictions, added) * reach
        ends = np.empty((*predictions.shape, 2))
        np.maximum(predictions - half, self.floor, out=ends[..., 0])
        np.add(predictions, half, out=ends[..., 1])
        return ends


@dataclass(eq=False)
class Gaps:
    """What missing cells and new categories add to the square of an interval's spread."""

    coded: Flags  # the features that are categories
    each: Floats  # (features, targets)
    together: Floats  # (features + 1, targets): by the count of a row's gaps, beyond their own
    # Columns that cover for each other can be spared one at a time, but not together.
    imputer: Imputer | None = None
    slopes: Floats | None = None  # (targets, numbers): of the answers, by the imputer's columns

    @cached_property
    def lowest(self) -> Floats:
        return np.where(self.coded, 0.0, -np.inf)

    def __call__(self, features: Floats) -> Floats | None:
        """(rows, targets), or None if every row is whole."""
        known = features >= self.lowest  # Neither NaN nor UNSEEN is.
        if np.count_nonzero(known) == known.size:
            return None
        return in_blocks(self.added, 1.0 - known)

    def added(self, unknown: Floats) -> Floats:
        counts = np.count_nonzero(unknown, axis=1)
        added: Floats = product(unknown, self.each) + self.together[counts]
        if self.imputer and self.slopes is not None and (several := counts > 1).any():
            gaps = unknown[several][:, ~self.coded] > 0
            added[several] += np.hstack([self.imputer.shared_doubt(s, gaps) for s in self.slopes])
        return added


@dataclass(eq=False)
class Monitor:
    """Flags rows unlike the training data: by Hotelling's T2 inside its own principal components,
    and by the squared residual outside them."""

    scale: Scale  # of what it watches
    axes: Floats  # (columns, components)
    variances: Floats
    limits: Floats  # of T2 and of the residual
    most_missing: float  # the share of a row's cells that may be missing
    # A blank spectrum can pass for a dim one, until it is corrected for scatter.
    treatment: list[Operation] = field(default_factory=list)

    @cached_property
    def width(self) -> int:
        """How many leading encoded columns it watches: as they are, and again as treated."""
        return len(self.axes) // (2 if self.treatment else 1)

    @cached_property
    def _shares(self) -> Floats:
        """From the squared components to their part in each statistic, over its limit."""
        return np.column_stack([1 / self.variances, -np.ones_like(self.variances)]) / self.limits

    def excess(self, encoded: Floats) -> Floats:
        """(rows, 2): T2 and the residual, each as a multiple of its limit."""
        x = self.scale(watch(self.treatment, encoded[:, : self.width]))
        components = product(x, self.axes)
        components *= components
        excess = product(components, self._shares)
        excess[:, 1] += np.einsum("ij,ij->i", x, x) / self.limits[1]
        return excess

    def __call__(self, encoded: Floats) -> Flags:
        excess = in_blocks(self.excess, encoded)
        return np.maximum(excess[:, 0], excess[:, 1]) > 1

    def blame(self, encoded: Floats) -> Floats:
        """For each column, how far the excess would fall if that column alone were put right."""
        x = self.scale(watch(self.treatment, encoded[:, : self.width]))
        gains = 1 / (self.variances * self.limits[0]) - 1 / self.limits[1]
        pull = (x @ self.axes * gains) @ self.axes.T + x / self.limits[1]
        falls: Floats = pull**2 / (self.axes**2 @ gains + 1 / self.limits[1])
        return np.maximum(falls[:, : self.width], falls[:, -self.width :])


def watch(treatment: list[Operation], columns: Floats) -> Floats:
    return np.hstack([columns, run(treatment, columns)]) if treatment else columns
