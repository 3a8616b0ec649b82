"""Back-propagation as Park and Kim ran it, with biases and the gradient's sign put right."""

from dataclasses import replace

import numpy as np

from fewdim.networks.base import Examples, Trained, has_settled, single
from fewdim.networks.kernels.online import learn
from fewdim.runtime.operations import Activation, Affine, Operation, Scale
from fewdim.spec import BPNN


def train(spec: BPNN, examples: Examples, check: Examples | None, seed: int) -> Trained:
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
    hidden = single(rng.uniform(-0.5, 0.5, (examples.inputs.shape[1] + 1, units)))
    output = single(rng.uniform(-0.5, 0.5, (units + 1, examples.targets.shape[1])))
    losses = np.zeros(spec.epochs or 0)
    learn(examples.single(), hidden, output, spec.learning_rate or 0.0, losses)
    operations: list[Operation] = []
    for layer in (hidden, output):
        operations += [Affine(layer[:-1], layer[-1:]), Activation("sigmoid")]
    history = losses.tolist()
    size = hidden.size + output.size
    return Trained([*operations, ending], size, has_settled(history), {"train": history})
