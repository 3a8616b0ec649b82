"""Fills a missing number from the rest of its row, where the columns move together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats
from fewdim.inference.operations import Scale, product

# A row with no more gaps than this is solved exactly.
STEPS = 6
TINY = 1e-30


@dataclass(eq=False)
class Imputer:
    """The scaled columns are taken as Gaussian, with a precision of I - axes @ axes.T."""

    scale: Scale
    axes: Floats  # (columns, components)
    predictable: Flags  # The other columns keep their medians.

    @cached_property
    def diagonal(self) -> Floats:
        return np.asarray(1 - (self.axes**2).sum(axis=1))

    def __call__(self, filled: Floats, gaps: Flags) -> Floats:
        """Moves the gaps to their likeliest values, by preconditioned conjugate gradients."""
        x, counts = self.scale(filled), np.count_nonzero(gaps, axis=1, keepdims=True)
        residual = -self._precision(x) * gaps
        direction, moved = np.zeros_like(x), np.zeros_like(x)
        size: Floats = np.ones((len(x), 1))
        for step in range(min(STEPS, counts.max())):
            descent, before = residual / self.diagonal, size
            size = _dot(residual, descent)
            direction = descent + direction * (size / (before + TINY))
            pull = self._precision(direction) * gaps
            length = size / (_dot(direction, pull) + TINY) * (counts > step)
            moved += length * direction
            residual -= length * pull
        return np.asarray(filled + moved / self.scale.weight * self.predictable)

    def _precision(self, x: Floats) -> Floats:
        return x - product(product(x, self.axes), self.axes.T)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.vecdot(first, second)[:, None])
