"""The default back-propagation network.

Robust scaling, a soft clip and a learned scale per input follow Holzmueller, Grinsztajn and
Steinwart, "Better by default" (2024).
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from fewdim.arrays import Floats
from fewdim.networks.base import NetworkMethod, TrainedNetwork, has_settled
from fewdim.networks.loops import adam
from fewdim.numerics.examples import Examples
from fewdim.numerics.scaling import QUANTILE_ROWS, as_float32, robust_scale
from fewdim.runtime.operations import Activation, Affine, Embedding, Operation, Scale
from fewdim.spec import BPNN
from fewdim.spec.base import Shape

PIECES = 48
# How much faster than the first layer the input scales and the curves learn.
SCALE_PACE = 3.0
CURVE_PACE = 0.07
# The share of each label that is spread over the classes, which curbs overconfidence.
SMOOTHING = 0.05
# Smaller tables cannot spare rows to choose an epoch on.
MIN_ROWS_TO_STOP_EARLY = 100


def train(spec: BPNN, examples: Examples, validation: Examples | None, seed: int) -> TrainedNetwork:
    assert spec.activation and spec.epochs and spec.batch_size  # noqa: PT018
    # The rows are named and not copied, since a long table's copy would set the peak of memory.
    rows = np.arange(len(examples))
    if validation is None:
        spared = len(rows) // 8 if len(rows) >= MIN_ROWS_TO_STOP_EARLY else 0
        order = np.random.default_rng(seed).permutation(rows) if spared else rows
        rows, validation = order[spared:], examples.take(order[:spared])
    rng = np.random.default_rng(seed)
    sample = examples.inputs[rows[:: len(rows) // QUANTILE_ROWS + 1]]
    scaling: list[Operation] = [robust_scale(sample), Activation("clip")]
    if examples.classify:
        shares = examples.targets[rows].mean(axis=0)
        smoothed = examples.targets * (1 - SMOOTHING) + SMOOTHING * shares
        examples = replace(examples, targets=smoothed)
    net, scratch = lay_out(spec, examples)
    parameters, rates, decays = _start(spec, net, rng)
    losses = np.zeros((spec.epochs, 3))
    best = adam.descend(
        net,
        parameters,
        scratch,
        examples.as_float32(rows, *scaling),
        validation.as_float32(np.arange(len(validation)), *scaling),
        rates,
        decays,
        _dropout_masks(spec.dropout or 0.0, scratch.values.shape[1], rng),
        spec.batch_size,
        seed,
        losses,
    )
    history = {"train": losses[:, 0].tolist()}
    if validation:
        history["validation"] = losses[:, 1].tolist()
    kept = spec.epochs - int(losses[::-1, 2].argmin())
    operations = [*scaling, *as_operations(net, best, scratch.knots)]
    settled = has_settled(history.get("validation", history["train"]))
    return TrainedNetwork(operations, len(best), settled, history, {"best_epoch": kept})


def lay_out(spec: BPNN, examples: Examples) -> tuple[adam.Net, adam.Scratch]:
    inputs, curves = examples.inputs.shape[1], spec.embedding or 1
    pieces = PIECES if spec.embedding else 0
    widths = np.array([inputs * curves, *(spec.hidden or ()), examples.targets.shape[1]])
    sizes = [widths[0] * (1 + pieces), *((a + 1) * b for a, b in pairwise(widths[:-1]))]
    activation = adam.ACTIVATIONS.index(spec.activation or "")
    memory = np.zeros((3, len(widths), (spec.batch_size or 1) * widths.max()), np.float32)
    knots = np.zeros((inputs, pieces + 1, curves), np.float32)
    return (
        adam.Net(widths, np.cumsum(sizes), pieces, activation, examples.classify),
        adam.Scratch(memory[0], memory[1], memory[2], knots),
    )


def _start(spec: BPNN, net: adam.Net, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Each parameter's first value, learning rate and decay."""
    rate, decay, first = spec.learning_rate or 0.0, spec.weight_decay or 0.0, net.widths[0]
    groups = [
        (np.ones(first), rate * SCALE_PACE, decay),
        (np.zeros(first * net.pieces), rate * CURVE_PACE, decay),
    ]
    for before, after in pairwise(net.widths):
        # Adam moves every weight alike, so a unit with very many inputs needs smaller moves.
        pace = min(1.0, np.sqrt(128 / before))
        groups.append((rng.normal(0, before**-0.5, before * after), rate * pace, decay))
        groups.append((rng.normal(0, 0.1, after), rate, 0.0))
    values, rates, decays = zip(*groups, strict=True)
    counts = [len(group) for group in values]
    return (
        as_float32(np.concatenate(values)),
        as_float32(np.repeat(rates, counts)),
        as_float32(np.repeat(decays, counts)),
    )


def _dropout_masks(dropout: float, longest: int, rng: np.random.Generator) -> Floats:
    draws = rng.random(longest + 16_384 if dropout else 0, np.float32)
    return as_float32((draws >= dropout) / (1 - dropout))


def as_operations(net: adam.Net, parameters: Floats, knots: Floats) -> list[Operation]:
    scales = parameters[None, : net.widths[0]]
    operations: list[Operation] = [
        Embedding(knots) if net.pieces else Scale(scales, np.zeros_like(scales))
    ]
    for start, (before, after) in zip(net.starts, pairwise(net.widths), strict=True):
        layer = parameters[start : start + (before + 1) * after].reshape(before + 1, after)
        operations += [Affine(layer[:-1], layer[-1:]), Activation(adam.ACTIVATIONS[net.activation])]
    return operations[:-1] + ([Activation("softmax")] if net.classify else [])


def cost(spec: BPNN, shape: Shape) -> float:
    size, units = spec.parameters(shape), sum(spec.hidden or ())
    per_row = 1e-10 * size + 1e-9 * units + 8e-9 * shape.inputs * (spec.embedding or 0)
    return (spec.epochs or 0) * shape.rows * (per_row + 1e-9 * size / (spec.batch_size or 1))


METHOD = NetworkMethod(train, cost, [BPNN(epochs=1)])
