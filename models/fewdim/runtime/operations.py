"""The steps that every fitted pipeline is made of.

An operation maps (rows, inputs) to (rows, outputs). Its vectors are stored as (1, n), so that the
arrays of several members can be stacked along a new first axis and run in one call.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import Floats, Ints

CLIP = 3.0
# Up to this many rows, each one's answer is the same to the last bit as if it had come alone.
FEW_ROWS = 32
# So many distances at a time stay in the processor's cache.
KERNEL_CELLS = 100_000
BAND_WIDTH = 128
# A blank or upside-down spectrum has no slope to divide by.
LEAST_SLOPE = 1e-6


def product(x: Floats, weight: Floats) -> Floats:
    """x @ weight. Few rows go one by one, since BLAS sums a matrix in another order than a row."""
    if 1 < x.shape[-2] <= FEW_ROWS:
        return np.asarray((x[..., None, :] @ weight[..., None, :, :])[..., 0, :])
    return x @ weight


def softmax(x: Floats) -> Floats:
    return _normalise(np.exp(x - np.maximum.reduce(x, axis=-1, keepdims=True)))


def _normalise(x: Floats) -> Floats:
    shares: Floats = x / np.add.reduce(x, axis=-1, keepdims=True)
    return shares


def _sigmoid(x: Floats) -> Floats:
    return 1.0 / (1.0 + np.exp(np.minimum(-x, 700.0)))


def _clip(x: Floats) -> Floats:
    """Nearly the identity around 0, and never beyond CLIP."""
    y = x * x
    y *= CLIP**-2
    y += 1.0
    return np.divide(x, np.sqrt(y, out=y), out=y)


ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "relu": lambda x: np.maximum(x, 0.0),
    "silu": lambda x: x * _sigmoid(x),
    "tanh": np.tanh,
    "sigmoid": _sigmoid,
    "softmax": softmax,
    "normalise": _normalise,
    "expm1": lambda x: np.expm1(np.minimum(x, 300.0)),
    "clip": _clip,
    "ramp": lambda x: np.minimum(np.maximum(x, 0.0), 1.0),
}


@dataclass(eq=False)
class Activation:
    name: str

    def __call__(self, x: Floats) -> Floats:
        return ACTIVATIONS[self.name](x)


@dataclass(eq=False)
class Affine:
    weight: Floats  # (inputs, outputs)
    bias: Floats  # (1, outputs)

    def __call__(self, x: Floats) -> Floats:
        y = product(x, self.weight)
        y += self.bias
        return y


@dataclass(eq=False)
class Scale:
    """An affine step that treats each column alone, so that wide rows need no square matrix."""

    weight: Floats  # (1, inputs)
    bias: Floats  # (1, inputs)

    @classmethod
    def standardising(cls, centre: Floats, spread: Floats) -> "Scale":
        return cls(1 / spread[None], -(centre / spread)[None])

    def inverse(self) -> "Scale":
        return Scale(1 / self.weight, -self.bias / self.weight)

    def __call__(self, x: Floats) -> Floats:
        y = x * self.weight
        y += self.bias
        return y


@dataclass(eq=False)
class Select:
    """Keeps some columns, in any order and any number of times."""

    columns: Ints

    def __call__(self, x: Floats) -> Floats:
        return x.take(self.columns, -1)


@dataclass(eq=False)
class Embedding:
    """Turns each clipped input into a few piecewise linear curves, with evenly spaced knots."""

    knots: Floats  # (inputs, knots, curves): each curve's value at each knot

    @cached_property
    def _lookup(self) -> tuple[Ints, Floats, Floats]:
        *members, inputs, knots, curves = self.knots.shape
        values = self.knots.reshape(-1, curves)
        first = np.arange(0, len(values), knots).reshape(*members, 1, inputs)
        return first, values, np.diff(values, axis=0, append=0)

    def __call__(self, x: Floats) -> Floats:
        first, values, rises = self._lookup
        pieces = self.knots.shape[-2] - 1
        position = (x + CLIP) * (pieces / (2 * CLIP))
        piece = np.minimum(position.astype(np.intp), pieces - 1)
        at = first + piece
        y: Floats = values.take(at, 0) + rises.take(at, 0) * (position - piece)[..., None]
        return y.reshape(*y.shape[:-2], y.shape[-2] * y.shape[-1])


@dataclass(eq=False)
class Mixture:
    """The extended normalised RBF: Gaussian gates share each row among local linear experts.

    A gate's logarithm, -(x - m)' P (x - m) / 2, is kept expanded as offset + x' P m - x' P x / 2.
    """

    offset: Floats  # (1, units)
    linear: Floats  # (inputs, units)
    quadratic: Floats  # (inputs, units): diagonals of P; or (inputs, units * inputs): roots of P
    full: bool
    slopes: Floats  # (inputs, units * outputs), or no rows at all for constant experts
    levels: Floats  # (units, outputs)

    def gates(self, x: Floats) -> Floats:
        if self.full:
            roots = product(x, self.quadratic)
            roots = roots.reshape(*roots.shape[:-1], self.offset.shape[-1], x.shape[-1])
            squares = np.einsum("...i,...i->...", roots, roots)
        else:
            squares = product(x * x, self.quadratic)
        return softmax(self.offset + product(x, self.linear) - 0.5 * squares)

    def __call__(self, x: Floats) -> Floats:
        gates = self.gates(x)
        y = product(gates, self.levels)
        if self.slopes.size:
            experts = product(x, self.slopes).reshape(*gates.shape, self.levels.shape[-1])
            y += np.einsum("...u,...uo->...o", gates, experts)
        return y


@dataclass(eq=False)
class KernelSum:
    """A weighted sum of exp(-d), or of exp(-d^2) if `gaussian`, with d the distance to a centre."""

    centres: Floats  # (centres, inputs)
    coefficients: Floats  # (centres, outputs)
    gaussian: bool

    @cached_property
    def expanded(self) -> Floats:
        """Times the row [x, 1, |x|^2], this gives the squared distances."""
        squares = np.einsum("ij,ij->i", self.centres, self.centres)
        return np.vstack([-2 * self.centres.T, squares, np.ones_like(squares)])

    def __call__(self, x: Floats) -> Floats:
        return in_blocks(self._sum, x, max(FEW_ROWS + 1, KERNEL_CELLS // len(self.centres)))

    def _sum(self, x: Floats) -> Floats:
        row = np.empty((len(x), x.shape[1] + 2))
        row[:, :-2], row[:, -2], row[:, -1] = x, 1.0, np.vecdot(x, x)
        values = product(row, self.expanded)
        if not self.gaussian:
            np.sqrt(np.abs(values, out=values), out=values)  # Rounding can leave a 0 negative.
        np.exp(np.negative(values, out=values), out=values)
        return product(values, self.coefficients)


@dataclass(eq=False)
class RowScale:
    """Standard normal variate scaling of a block of columns."""

    columns: Ints

    def __call__(self, x: Floats) -> Floats:
        block = _centred_block(x, self.columns)
        block /= np.sqrt(np.vecdot(block, block)[:, None] / len(self.columns) + 1e-60)
        return _with_block(x, self.columns, block)


@dataclass(eq=False)
class ScatterCorrection:
    """Undoes the offset and the slope of a block of columns against a reference spectrum."""

    columns: Ints  # (block,)
    reference: Floats  # (block,)

    @cached_property
    def to_slope(self) -> Floats:
        """(block, 1): times a centred block, this gives its least-squares slope."""
        centred = self.reference - self.reference.mean()
        return np.asarray(centred[:, None] / (centred @ centred + 1e-60))

    def __call__(self, x: Floats) -> Floats:
        block = _centred_block(x, self.columns)
        block /= np.maximum(product(block, self.to_slope), LEAST_SLOPE)
        block += self.reference.mean()
        return _with_block(x, self.columns, block)


@dataclass(eq=False)
class Baseline:
    """Takes off a block of columns whatever part of it some curves can fit."""

    columns: Ints  # (block,)
    curves: Floats  # (block, curves), orthonormal

    def __call__(self, x: Floats) -> Floats:
        block = x.take(self.columns, 1)
        block -= product(product(block, self.curves), self.curves.T)
        return _with_block(x, self.columns, block)

    def absorbed_by(self, weight: Floats) -> Floats:
        """The weights that give from untreated rows what these give from treated ones."""
        return self(weight.T).T


@dataclass(eq=False)
class Filter:
    """Replaces each column of a block by a weighted sum of its neighbours."""

    columns: Ints  # (block,)
    neighbours: Ints  # (window, block)
    taps: Floats  # (window, block)

    @cached_property
    def _bands(self) -> list[tuple[slice, Floats]]:
        """The filter's banded matrix in dense pieces, each with the columns that it reads."""
        bands: list[tuple[slice, Floats]] = []
        for start in range(0, len(self.columns), BAND_WIDTH):
            read, taps = (a[:, start : start + BAND_WIDTH] for a in (self.neighbours, self.taps))
            matrix = np.zeros((np.ptp(read) + 1, read.shape[1]))
            matrix[read - read.min(), np.arange(read.shape[1])] = taps
            bands.append((slice(read.min(), read.max() + 1), matrix))
        return bands

    def __call__(self, x: Floats) -> Floats:
        pieces = [product(x[:, read], matrix) for read, matrix in self._bands]
        return _with_block(x, self.columns, np.concatenate(pieces, axis=1))

    def absorbed_by(self, weight: Floats) -> Floats:
        """The weights that give from untreated rows what these give from treated ones."""
        absorbed = weight.copy()
        absorbed[self.columns] = 0
        parts = np.split(weight[self.columns], range(BAND_WIDTH, len(self.columns), BAND_WIDTH))
        for (read, matrix), part in zip(self._bands, parts, strict=True):
            absorbed[read] += matrix @ part
        return absorbed


def _centred_block(x: Floats, columns: Ints) -> Floats:
    block = x.take(columns, 1)
    block -= block.mean(axis=1, keepdims=True)
    return block


def _with_block(x: Floats, columns: Ints, block: Floats) -> Floats:
    if block.shape == x.shape:
        return block
    y = x.copy()
    y[:, columns] = block
    return y


Treatment = RowScale | ScatterCorrection | Baseline | Filter
Operation = Activation | Affine | Scale | Select | Embedding | Mixture | KernelSum | Treatment


def run(operations: Iterable[Operation], x: Floats) -> Floats:
    for operation in operations:
        x = operation(x)
    return x


def in_blocks(function: Callable[[Floats], Floats], x: Floats, rows: int = 512) -> Floats:
    """Applies a row-wise function a block at a time, which keeps its temporaries in the cache."""
    if len(x) <= rows:
        return function(x)
    return np.concatenate([function(x[start : start + rows]) for start in range(0, len(x), rows)])
