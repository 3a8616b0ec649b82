"""Each of `fewdim.runtime.operations` in ONNX."""

from collections.abc import Callable, Iterable
from typing import assert_never

import numpy as np

from fewdim.arrays import Ints
from fewdim.export.graph import Tensor, side_by_side
from fewdim.runtime.ensemble import fuse_affine
from fewdim.runtime.operations import (
    CLIP,
    LEAST_SLOPE,
    Activation,
    Affine,
    Baseline,
    Embedding,
    Filter,
    KernelSum,
    Mixture,
    Operation,
    RowScale,
    Scale,
    ScatterCorrection,
    Select,
)


def _sigmoid_denominator(x: Tensor) -> Tensor:
    # Not Sigmoid: onnxruntime's loses small values, and fuses into a SiLU that has no doubles.
    return 1.0 + x("Neg")("Min", 700.0)("Exp")


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": lambda x: x("Max", 0.0),
    "silu": lambda x: x / _sigmoid_denominator(x),
    "tanh": lambda x: x("Tanh"),
    "sigmoid": lambda x: _sigmoid_denominator(x)("Reciprocal"),
    "softmax": lambda x: x("Softmax"),
    "normalise": lambda x: x / x.sum(1, keepdims=True),
    "expm1": lambda x: x("Min", 300.0)("Exp") - 1.0,
    "clip": lambda x: x / (1.0 + x * x * CLIP**-2)("Sqrt"),
    "ramp": lambda x: x("Clip", 0.0, 1.0),
}


def translate(operations: Iterable[Operation], x: Tensor, width: int) -> Tensor:
    """`width` is that of `x`."""
    for operation in fuse_affine(operations):
        match operation:
            case Activation():
                x = ACTIVATIONS[operation.name](x)
            case Affine():
                x = x("Gemm", operation.weight, operation.bias)
            case Scale():
                x = x * operation.weight + operation.bias
            case Select():
                x = x.take(operation.columns)
            case KernelSum():
                x = _kernel_sum(operation, x)
            case ScatterCorrection():
                block = _scatter_corrected(operation, x.take(operation.columns))
                x = _replaced(x, width, operation.columns, block)
            case Embedding():
                x = _embedding(operation, x)
            case Mixture():
                x = _mixture(operation, x)
            case RowScale():
                x = _replaced(x, width, operation.columns, _row_scaled(x.take(operation.columns)))
            case Baseline():
                block = x.take(operation.columns)
                block -= block @ operation.curves @ operation.curves.T
                x = _replaced(x, width, operation.columns, block)
            case Filter():
                block = (x.take(operation.neighbours) * operation.taps).sum(1)
                x = _replaced(x, width, operation.columns, block)
            case _:
                assert_never(operation)
    return x


def _embedding(embedding: Embedding, x: Tensor) -> Tensor:
    inputs, knots, curves = embedding.knots.shape
    position: Tensor = (x + CLIP) * ((knots - 1) / (2 * CLIP))
    piece = position.cast(np.int64)("Min", knots - 2)
    at = piece + np.arange(inputs) * knots
    values = x.graph.constant(embedding.knots.reshape(-1, curves))
    low, high = values("Gather", at), values("Gather", at + 1)
    along = (position - piece.cast(float)).rows_of(inputs, 1)
    return (low + (high - low) * along).rows_of(inputs * curves)


def _mixture(mixture: Mixture, x: Tensor) -> Tensor:
    (inputs, units), outputs = mixture.linear.shape, mixture.levels.shape[1]
    if mixture.full:
        roots = (x @ mixture.quadratic).rows_of(units, inputs)
        squares = (roots * roots).sum(2)
    else:
        squares = (x * x) @ mixture.quadratic
    gates = (x @ mixture.linear + mixture.offset - 0.5 * squares)("Softmax")
    y = gates @ mixture.levels
    if mixture.slopes.size:
        y += (gates.rows_of(units, 1) * (x @ mixture.slopes).rows_of(units, outputs)).sum(1)
    return y


def _kernel_sum(kernel: KernelSum, x: Tensor) -> Tensor:
    values = x("Gemm", kernel.expanded[:-2], kernel.expanded[-2]) + (x * x).sum(1, keepdims=True)
    if not kernel.gaussian:
        values = values("Abs")("Sqrt")
    return values("Neg")("Exp") @ kernel.coefficients


def _scatter_corrected(correction: ScatterCorrection, block: Tensor) -> Tensor:
    block -= block("ReduceMean", [1])
    slope = (block @ correction.to_slope)("Max", LEAST_SLOPE)
    return block / slope + float(correction.reference.mean())


def _row_scaled(block: Tensor) -> Tensor:
    block -= block("ReduceMean", [1])
    return block / ((block * block)("ReduceMean", [1]) + 1e-60)("Sqrt")


def _replaced(x: Tensor, width: int, columns: Ints, block: Tensor) -> Tensor:
    places = np.arange(width)
    places[columns] = width + np.arange(len(columns))
    return side_by_side([x, block]).take(places)
