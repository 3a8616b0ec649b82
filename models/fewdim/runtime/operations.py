"""The steps that every fitted pipeline is made of.

An operation maps (rows, inputs) to (rows, outputs). Its vectors are stored as (1, n), so that the
arrays of several members can be stacked along a new first axis and run in one call.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from typing import Any

import numpy as np

from fewdim.arrays import Floats, Ints

CLIP = 3.0
# Up to this many rows, each one's answer is the same to the last bit as if it had come alone.
FEW_ROWS = 32
# Rows are worked on in blocks of about so many cells, which stay in the processor's cache.
BLOCK_CELLS, FEWEST_BLOCK_ROWS = 2**16, 72
# From so many centres on, a kernel's curve takes most of the time. It is then taken in single
# precision, unless the coefficients are this many times as large as the sums that they make.
MANY_CENTRES, MOST_CANCELLATION = 512, 1e4
# A row this far from the centres has a kernel of 0, and its square is still a single.
OUT_OF_REACH = 1e12
# Rows and many centres are rounded to multiples of this. Within the kernel's reach no product or
# sum of them is then rounded, so few rows can share one product and still keep their last bit.
GRID = 2.0**-22
KERNEL_BLOCK_ROWS = 256
BAND_WIDTH = 48
# A blank or upside-down spectrum has no slope to divide by.
LEAST_SLOPE = 1e-6


def product(x: Floats, weight: Floats) -> Floats:
    """x @ weight. Few rows go one by one, since BLAS sums a matrix in another order than a row."""
    if 1 < x.shape[-2] <= FEW_ROWS:
        return np.asarray((x[..., None, :] @ weight[..., None, :, :])[..., 0, :])
    return x @ weight


def squared_lengths(x: Floats) -> Floats:
    """Of each row. `vecdot` is slow on rows that lie column by column, as Arrow's do."""
    return np.asarray(np.vecdot(x, x) if x.flags.c_contiguous else np.einsum("ij,ij->i", x, x))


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
    def standardising(cls, centre: Floats, spread: Floats) -> Scale:
        return cls(1 / spread[None], -(centre / spread)[None])

    def inverse(self) -> Scale:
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
        # `take` is the faster, but would first copy rows that are laid out in any other way.
        return x.take(self.columns, -1) if x.flags.c_contiguous else x[..., self.columns]


@dataclass(eq=False)
class Embedding:
    """Turns each clipped input into a few piecewise linear curves, with evenly spaced knots."""

    knots: Floats  # (inputs, knots, curves): each curve's value at each knot

    @cached_property
    def _pieces(self) -> tuple[Ints, Floats, Floats]:
        """Where each input's pieces start, and every piece's slopes and intercepts."""
        *members, inputs, knots, curves = self.knots.shape
        slopes = np.diff(self.knots.astype(float), axis=-2) * ((knots - 1) / (2 * CLIP))
        slopes = np.concatenate([slopes, slopes[..., -1:, :]], axis=-2)  # for CLIP itself
        intercepts = self.knots - slopes * np.linspace(-CLIP, CLIP, knots)[:, None]
        first = np.arange(0, slopes.size // curves, knots).reshape(*members, 1, inputs)
        return first, slopes.reshape(-1, curves), intercepts.reshape(-1, curves)

    def __call__(self, x: Floats) -> Floats:
        first, slopes, intercepts = self._pieces
        position = x + CLIP
        position *= (self.knots.shape[-2] - 1) / (2 * CLIP)
        at = first + position.astype(np.intp)
        y: Floats = slopes.take(at, 0, mode="clip")
        y *= x[..., None]
        y += intercepts.take(at, 0, mode="clip")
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
        return _expanded(self.centres)

    @cached_property
    def curve_type(self) -> type[np.floating[Any]]:
        """The sums stay in double precision, so that no answer depends on the rows beside it."""
        if len(self.centres) < MANY_CENTRES:
            return np.float64
        some = self.centres[:: len(self.centres) // FEW_ROWS].astype(float)
        spread = self._sum(some, np.float64).std(axis=0).max()
        is_stable = np.linalg.norm(self.coefficients) < MOST_CANCELLATION * spread
        return np.float32 if is_stable else np.float64

    @cached_property
    def _expanded_on_grid(self) -> Floats:
        return _expanded(_on_grid(self.centres.astype(float)))

    def __call__(self, x: Floats) -> Floats:
        return in_blocks(partial(self._sum, curve_type=self.curve_type), x, KERNEL_BLOCK_ROWS)

    def _sum(self, x: Floats, curve_type: type[np.floating[Any]]) -> Floats:
        is_single = curve_type is np.float32
        near = np.minimum(np.maximum(x, -OUT_OF_REACH), OUT_OF_REACH)
        row = np.empty((len(x), x.shape[1] + 2))
        row[:, :-2] = _on_grid(near) if is_single else near
        row[:, -2], row[:, -1] = 1.0, np.vecdot(row[:, :-2], row[:, :-2])
        if self.gaussian:
            np.negative(row, out=row)
        values = row @ self._expanded_on_grid if is_single else product(row, self.expanded)
        exponents = values
        if not self.gaussian:
            exponents = np.abs(values, dtype=curve_type)  # Rounding can leave a 0 negative.
            np.negative(np.sqrt(exponents, out=exponents), out=exponents)
        np.exp(exponents, out=values, dtype=curve_type)
        return product(values, self.coefficients)


def _expanded(centres: Floats) -> Floats:
    squares = np.einsum("ij,ij->i", centres, centres)
    return np.vstack([-2 * centres.T, squares, np.ones_like(squares)])


def _on_grid(x: Floats) -> Floats:
    return np.asarray(np.rint(x / GRID) * GRID)


@dataclass(eq=False)
class RowScale:
    """Standard normal variate scaling of a block of columns."""

    columns: Ints

    def __call__(self, x: Floats) -> Floats:
        block = _centred_block(x, self.columns)
        block *= 1 / np.sqrt(squared_lengths(block)[:, None] / len(self.columns) + 1e-60)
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
        block = _block(x, self.columns)
        fitted = product(product(block, self.curves), self.curves.T)
        return _with_block(x, self.columns, np.subtract(block, fitted, out=fitted))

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
            band = slice(start, start + BAND_WIDTH)
            read, taps = self.neighbours[:, band], self.taps[:, band]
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


def _block(x: Floats, columns: Ints) -> Floats:
    """`columns` ascend, so as many as `x` has are all of it."""
    return x if len(columns) == x.shape[1] else Select(columns)(x)


def _centred_block(x: Floats, columns: Ints) -> Floats:
    block = _block(x, columns)
    return np.asarray(block - np.add.reduce(block, axis=1, keepdims=True) / len(columns))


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


def block_rows(width: int) -> int:
    return max(FEWEST_BLOCK_ROWS, BLOCK_CELLS // max(1, width))


def in_blocks[Rows: (Floats, Ints)](
    function: Callable[[Rows], Floats], x: Rows, rows: int | None = None
) -> Floats:
    """Applies a row-wise function a block at a time, which keeps its temporaries in the cache."""
    if len(x) <= FEW_ROWS or len(x) <= (most := rows or block_rows(x.shape[1])):
        return function(x)
    rows = ceil(len(x) / ceil(len(x) / most))  # So that the last block is no short one.
    first: Floats = function(x[:rows])
    whole = np.empty((len(x), *first.shape[1:]), first.dtype)
    whole[:rows] = first
    for start in range(rows, len(x), rows):
        whole[start : start + rows] = function(x[start : start + rows])
    return whole
