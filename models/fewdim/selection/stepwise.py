"""Stepwise least squares: adds the column that helps most, then swaps columns while that helps.

It passes over a column that repeats those already chosen, which suits spectra.
"""

from collections.abc import Sequence

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.selection.base import Candidates

# Its cost grows with the cube of the count, and least squares overfits beyond this anyway.
MOST_COLUMNS = 40
# Keeps the equations solvable. It is tiny, since a spectrum's signal lies in small differences.
RIDGE = 1e-7
# A swap must take this share off the squared error.
LEAST_GAIN = 0.01
# A search for significant columns ends after so many have been added in vain.
PATIENCE = 3


def select(candidates: Candidates, counts: Sequence[int]) -> list[Ints]:
    fit, subsets = _LeastSquares(candidates.x, candidates.y), []
    most = min(MOST_COLUMNS, candidates.x.shape[1], max(1, len(candidates.x) // 2))

    def inputs() -> Ints:
        return np.unique(candidates.sources[fit.chosen])

    for count in counts:
        while len(inputs()) < count and len(fit.chosen) < most:
            fit.add_best()
        for _ in fit.chosen:
            if len(inputs()) < len(fit.chosen) or not fit.swap_best():
                break
        subsets.append(inputs())
    return subsets


def significant(x: Floats, y: Floats, most: int) -> Ints:
    """Up to `most` columns: as many as minimise the extended BIC (Chen and Chen, 2008).

    Its penalty grows with the number of columns on offer, so the best of many by luck stays out.
    """
    fit, (rows, width), subsets = _LeastSquares(x - x.mean(axis=0), y), x.shape, []
    for count in range(1, min(most, width, max(1, rows // 4)) + 1):
        fit.add_best()
        for _ in range(count):
            if not fit.swap_best():
                break
        criterion = rows * np.log(fit.error) + count * np.log(rows * width**2)
        subsets.append((criterion, sorted(fit.chosen)))
        if count - len(min(subsets)[1]) >= PATIENCE:
            break
    return np.array(min(subsets)[1])


class _LeastSquares:
    """The regression on the chosen columns, and what any other column would add to it."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self.chosen: list[int] = []
        self._x, self._ridge, self._total = x, RIDGE * len(x), np.vdot(y, y)
        self._squares, self._moments = np.einsum("ij,ij->j", x, x) + self._ridge, x.T @ y
        self._products = np.empty((x.shape[1], 0))  # of every column with each chosen one
        self._solve()

    def add_best(self) -> None:
        gains = (self._left_moments**2).sum(axis=1) / self._left_squares
        gains[self.chosen] = -np.inf
        self.chosen.append(column := int(gains.argmax()))
        self._products = np.column_stack([self._products, self._x[:, column] @ self._x])
        self._solve()

    def swap_best(self) -> bool:
        """Whether some chosen column could be exchanged for a better one."""
        shares = self._loadings / self._pivots
        losses = (self._coefficients**2).sum(axis=1) / self._pivots
        # The squared moment of each column, were each chosen one taken out.
        freed = (self._left_moments**2).sum(axis=1, keepdims=True)
        freed = freed + shares * (2 * self._left_moments @ self._coefficients.T)
        freed += shares * self._loadings * losses
        gains = freed / (self._left_squares[:, None] + shares * self._loadings) - losses
        gains[self.chosen] = -np.inf
        column, place = np.unravel_index(gains.argmax(), gains.shape)
        if gains[column, place] <= LEAST_GAIN * self.error:
            return False
        self.chosen[place] = int(column)
        self._products[:, place] = self._x[:, column] @ self._x
        self._solve()
        return True

    def _solve(self) -> None:
        gram = self._products[self.chosen] + self._ridge * np.eye(len(self.chosen))
        inverse, moments = np.linalg.inv(gram), self._moments[self.chosen]
        self._pivots, self._coefficients = np.diag(inverse), inverse @ moments
        self.error = max(float(self._total - np.vdot(self._coefficients, moments)), 1e-300)
        self._loadings = self._products @ inverse
        # What is left of each column, once the chosen ones have explained all they can of it.
        self._left_moments = self._moments - self._loadings @ moments
        left = self._squares - np.vecdot(self._loadings, self._products)
        self._left_squares = np.maximum(left, self._ridge)
