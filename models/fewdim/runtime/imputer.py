"""Fills a missing number from the rest of its row, and says how much doubt that leaves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats
from fewdim.runtime.operations import Scale, in_blocks, product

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


@dataclass(eq=False)
class MissingVariance:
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


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.vecdot(first, second)[:, None])
