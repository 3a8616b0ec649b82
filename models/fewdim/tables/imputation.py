"""Fills a missing number from the rest of its row, where the columns move together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats
from fewdim.inference.operations import Scale, product

# A run of dead channels in a spectrum takes about a step for each.
STEPS = 24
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

    @cached_property
    def tolerance(self) -> float:
        """A row is solved once its squared residual has shrunk to this share.

        The more exactly columns follow each other, the less an error shows in the residual.
        """
        least_precision = 1 - (self.axes**2).sum(axis=0).max()
        return float(np.clip(0.01 * least_precision**2, 1e-15, 1e-11))

    def __call__(self, filled: Floats, gaps: Flags) -> Floats:
        """Moves the gaps to their likeliest values."""
        moved = self._solve(-self.precision(self.scale(filled)), gaps)
        return np.asarray(filled + moved / self.scale.weight * self.predictable)

    def shared_doubt(self, slopes: Floats, gaps: Flags) -> Floats:
        """For a weighted sum of the scaled columns: how much more its variance is with these gaps
        than the sum of what each alone would give."""
        joint = _dot(slopes * gaps, self._solve(slopes, gaps))
        return np.asarray((joint - _dot(slopes * gaps, slopes / self.diagonal)).clip(0))

    def _solve(self, right: Floats, gaps: Flags) -> Floats:
        """With the gaps' part of the precision, by preconditioned conjugate gradients."""
        residual = right * gaps
        direction, moved = residual / self.diagonal, np.zeros_like(residual)
        size = _dot(residual, direction)
        enough = size * self.tolerance
        for _ in range(STEPS):
            if not (is_open := size > enough).any():
                break
            pull = self.precision(direction) * gaps
            length = size / (_dot(direction, pull) + TINY) * is_open
            moved += length * direction
            residual -= length * pull
            descent, before = residual / self.diagonal, size
            size = _dot(residual, descent)
            direction = descent + direction * (size / (before + TINY) * is_open)
        return moved

    def precision(self, x: Floats) -> Floats:
        return x - product(product(x, self.axes), self.axes.T)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.vecdot(first, second)[:, None])
