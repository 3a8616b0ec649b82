"""Back-propagation as Park and Kim ran it, with biases and the gradient's sign put right."""

from dataclasses import replace

import numpy as np

from fewdim.networks.base import NetworkMethod, TrainedNetwork, has_settled
from fewdim.networks.loops.online import learn
from fewdim.numerics.examples import Examples
from fewdim.numerics.scaling import as_float32
from fewdim.runtime.operations import Activation, Affine, Operation, Scale
from fewdim.spec import BPNN
from fewdim.spec.base import Shape


def train(spec: BPNN, examples: Examples, validation: Examples | None, seed: int) -> TrainedNetwork:
    rng = np.random.default_rng(seed)
    # Shuffled once: in a file sorted by class the last class would overwrite the rest.
    examples = examples.take(rng.permutation(len(examples)))
    ending: Operation = Activation("normalise")
    if not examples.classify:
        # A sigmoid output can only reach values well inside (0, 1).
        span = np.ptp(examples.targets, axis=0) / 0.8 + 1e-12
        squeeze = Scale.standardising(examples.targets.min(axis=0) - 0.1 * span, span)
        examples, ending = replace(examples, targets=squeeze(examples.targets)), squeeze.inverse()
    (units,) = spec.hidden or (1,)
    hidden = as_float32(rng.uniform(-0.5, 0.5, (examples.inputs.shape[1] + 1, units)))
    output = as_float32(rng.uniform(-0.5, 0.5, (units + 1, examples.targets.shape[1])))
    losses = np.zeros(spec.epochs or 0)
    rows = examples.as_float32(np.arange(len(examples)))
    learn(rows, hidden, output, spec.learning_rate or 0.0, losses)
    operations: list[Operation] = []
    for layer in (hidden, output):
        operations += [Affine(layer[:-1], layer[-1:]), Activation("sigmoid")]
    history = losses.tolist()
    size = hidden.size + output.size
    return TrainedNetwork([*operations, ending], size, has_settled(history), {"train": history})


def cost(spec: BPNN, shape: Shape) -> float:
    return (spec.epochs or 0) * shape.rows * (5e-8 + 5e-10 * spec.parameters(shape))


METHOD = NetworkMethod(train, cost, [BPNN(epochs=1, preset="paper")])
