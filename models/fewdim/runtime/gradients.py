"""Derivatives of a model's answers by its encoded inputs, by the chain rule run backwards.

Each function here returns its outputs with a *pullback*: given the gradient of some figure by those
outputs, row by row, it gives the gradient of that figure by the inputs.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from typing import assert_never

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.runtime.classes import Classes
from fewdim.runtime.ensemble import Member, content, fuse_affine
from fewdim.runtime.model import Model
from fewdim.runtime.operations import (
    ACTIVATIONS,
    CLIP,
    LEAST_SLOPE,
    OUT_OF_REACH,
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

Pullback = Callable[[Floats], Floats]
Function = Callable[[Floats], tuple[Floats, Pullback]]


class Differentiable:
    """A model's calibrated probabilities, or its predictions before any floor is applied."""

    def __init__(self, model: Model) -> None:
        self._raw = _blend([Member(m.weight, fuse_affine(m.operations)) for m in model.members])
        self._classes = model.classes
        self._offset = model.intervals.offset if model.intervals else 0.0

    def __call__(self, encoded: Floats) -> tuple[Floats, Pullback]:
        raw, pull = self._raw(encoded)
        if not self._classes:
            return raw + self._offset, pull
        probabilities, pull_raw = _through_calibration(self._classes, raw)
        return probabilities, lambda gradient: pull(pull_raw(gradient))


def through(operations: Sequence[Operation], x: Floats) -> tuple[Floats, Pullback]:
    values = [x]
    for operation in operations:
        values.append(operation(values[-1]))

    def pull(gradient: Floats) -> Floats:
        for step in reversed(range(len(operations))):
            gradient = _pull(operations[step], values[step], values[step + 1], gradient)
        return gradient

    return values[-1], pull


def _blend(members: Sequence[Member]) -> Function:
    """Their weighted sum. A leading step that several share is run, and pulled through, once."""
    by_first_step: dict[Hashable, list[Member]] = defaultdict(list)
    for member in members:
        steps = member.operations
        by_first_step[content(steps[0]) if len(steps) > 1 else id(member)].append(member)
    terms: list[Function] = []
    for first, *others in by_first_step.values():
        if others:
            rests = [Member(each.weight, each.operations[1:]) for each in (first, *others)]
            terms.append(partial(_after, first.operations[0], _blend(rests)))
        else:
            weighting = Scale(np.full((1, 1), first.weight), np.zeros((1, 1)))
            terms.append(partial(through, [*first.operations, weighting]))
    return partial(_sum, terms)


def _after(step: Operation, rest: Function, x: Floats) -> tuple[Floats, Pullback]:
    middle, pull_step = through([step], x)
    outputs, pull_rest = rest(middle)
    return outputs, lambda gradient: pull_step(pull_rest(gradient))


def _sum(terms: Sequence[Function], x: Floats) -> tuple[Floats, Pullback]:
    outputs, pulls = zip(*(term(x) for term in terms), strict=True)
    return reduce(np.add, outputs), lambda gradient: reduce(np.add, (p(gradient) for p in pulls))


def _through_calibration(classes: Classes, raw: Floats) -> tuple[Floats, Pullback]:
    """Calibration is a softmax of the raw outputs' logarithms, times the sharpness."""
    probabilities = classes.calibrate(raw)
    by_raw = classes.sharpness / (raw + 1e-15)
    return probabilities, lambda gradient: _pull_softmax(probabilities, gradient) * by_raw


def _pull(operation: Operation, x: Floats, y: Floats, gradient: Floats) -> Floats:
    """The gradient by `x`, from the gradient by `y`, which is `operation(x)`."""
    match operation:
        case Affine():
            return gradient @ operation.weight.T
        case Scale():
            return gradient * operation.weight
        case Activation():
            return _PULL_ACTIVATION[operation.name](x, y, gradient)
        case Select():
            pulled = np.zeros(x.shape)
            np.add.at(pulled.T, operation.columns, gradient.T)
            return pulled
        case Baseline() | Filter():
            return operation.absorbed_by(gradient.T).T
        case Embedding():
            return _pull_embedding(operation, x, gradient)
        case Mixture():
            return _pull_mixture(operation, x, gradient)
        case KernelSum():
            return _pull_kernel_sum(operation, x, gradient)
        case RowScale():
            return _pull_row_scale(operation.columns, x, y, gradient)
        case ScatterCorrection():
            return _pull_scatter_correction(operation, x, gradient)
    assert_never(operation)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.vecdot(first, second)[:, None])


def _pull_softmax(y: Floats, gradient: Floats) -> Floats:
    return y * (gradient - _dot(gradient, y))


_PULL_ACTIVATION: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "relu": lambda x, y, g: g * (x > 0),
    "silu": lambda x, y, g: g * (y + ACTIVATIONS["sigmoid"](x) * (1 - y)),
    "tanh": lambda x, y, g: g * (1 - y * y),
    "sigmoid": lambda x, y, g: g * y * (1 - y),
    "softmax": lambda x, y, g: _pull_softmax(y, g),
    "normalise": lambda x, y, g: (g - _dot(g, y)) / x.sum(axis=1, keepdims=True),
    "expm1": lambda x, y, g: g * (y + 1),
    "clip": lambda x, y, g: g * _power_of_three_halves(np.abs(1 - y * y * CLIP**-2)),
    "ramp": lambda x, y, g: g * ((x > 0) & (x < 1)),
}


def _power_of_three_halves(x: Floats) -> Floats:
    """Several times as fast as `x ** 1.5`."""
    return np.multiply(x, np.sqrt(x), out=x)


def _pull_embedding(embedding: Embedding, x: Floats, gradient: Floats) -> Floats:
    inputs, knots, curves = embedding.knots.shape
    per_unit = (knots - 1) / (2 * CLIP)
    piece = np.minimum(((x + CLIP) * per_unit).astype(np.intp), knots - 2)
    slopes = np.diff(embedding.knots, axis=1)[np.arange(inputs), piece]
    return np.asarray(np.vecdot(slopes, gradient.reshape(len(x), inputs, curves)) * per_unit)


def _pull_mixture(mixture: Mixture, x: Floats, gradient: Floats) -> Floats:
    gates = mixture.gates(x)
    by_gate, pulled = gradient @ mixture.levels.T, np.zeros(x.shape)
    if mixture.slopes.size:
        experts = (x @ mixture.slopes).reshape(*gates.shape, -1)
        by_gate += np.vecdot(experts, gradient[:, None])
        pulled += (gates[:, :, None] * gradient[:, None]).reshape(len(x), -1) @ mixture.slopes.T
    by_logit = _pull_softmax(gates, by_gate)
    pulled += by_logit @ mixture.linear.T
    if not mixture.full:
        return pulled - x * (by_logit @ mixture.quadratic.T)
    roots = (x @ mixture.quadratic).reshape(*gates.shape, -1)
    return pulled - (roots * by_logit[:, :, None]).reshape(len(x), -1) @ mixture.quadratic.T


def _pull_kernel_sum(kernel: KernelSum, x: Floats, gradient: Floats) -> Floats:
    near, precision = x.clip(-OUT_OF_REACH, OUT_OF_REACH), kernel.curve_type
    rows = np.hstack([near, np.ones((len(x), 1)), _dot(near, near)])
    squares = np.abs(rows @ kernel.expanded, dtype=precision)
    if kernel.gaussian:
        pulls = 2 * np.exp(-squares)
    else:
        # At a centre exp(-d) has a peak, where the slope is taken as 0.
        distances = np.sqrt(squares)
        pulls = np.exp(-distances) / np.where(distances > 1e-6, distances, np.inf)
    pulls *= np.dot(gradient.astype(precision), kernel.coefficients.T.astype(precision))
    centres = kernel.centres.astype(precision, copy=False)
    return np.asarray(pulls @ centres - x * pulls.sum(axis=1, keepdims=True))


def _pull_row_scale(columns: Ints, x: Floats, y: Floats, gradient: Floats) -> Floats:
    scaled, block = y.take(columns, 1), gradient.take(columns, 1)
    block -= scaled * (_dot(block, scaled) / len(columns))
    spread = np.sqrt(x.take(columns, 1).var(axis=1, keepdims=True) + 1e-60)
    return _with_centred_block(gradient, columns, block / spread)


def _pull_scatter_correction(correction: ScatterCorrection, x: Floats, gradient: Floats) -> Floats:
    centred, block = x.take(correction.columns, 1), gradient.take(correction.columns, 1)
    centred -= centred.mean(axis=1, keepdims=True)
    slope = np.maximum(centred @ correction.to_slope, LEAST_SLOPE)
    block -= _dot(block, centred) / slope * (slope > LEAST_SLOPE) * correction.to_slope.T
    return _with_centred_block(gradient, correction.columns, block / slope)


def _with_centred_block(gradient: Floats, columns: Ints, block: Floats) -> Floats:
    pulled = gradient.copy()
    pulled[:, columns] = block - block.mean(axis=1, keepdims=True)
    return pulled
