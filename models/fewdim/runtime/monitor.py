"""Flags the rows that are unlike the training data."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats
from fewdim.runtime.operations import Operation, Scale, in_blocks, product, run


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
