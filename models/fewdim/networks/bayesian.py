"""A tiny tanh network trained by Levenberg-Marquardt, for few rows and smooth signals.

MacKay's evidence rule sets a weight penalty for each input from the training rows themselves, so
no rows are spent on early stopping and an input that only adds noise is switched off.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from fewdim.arrays import Floats, Ints
from fewdim.networks.base import NetworkMethod, TrainedNetwork, has_settled
from fewdim.numerics.examples import Examples
from fewdim.numerics.scaling import standardiser
from fewdim.numerics.temperature import to_probabilities
from fewdim.runtime.operations import Activation, Affine, Operation, run
from fewdim.spec import BPNN
from fewdim.spec.base import Shape

BLOCK = 4096
# The evidence is only meaningful near a minimum.
FIRST_UPDATE, FIRST_WEIGHING, UPDATE_EVERY = 10, 30, 3
# With more rows the error is the network's bias, which weighing them would only shift.
FEW_ROWS = 500
# The belief that all rows are equally noisy counts as this many rows.
EVEN_NOISE_ROWS = 40


class TanhNetwork:
    """Weights as one vector: the hidden layer with its biases, then the output layer likewise."""

    def __init__(self, examples: Examples, units: int) -> None:
        self.examples, self.units = examples, units
        self.inputs, self.outputs = examples.inputs.shape[1], examples.targets.shape[1]
        self.split = (self.inputs + 1) * units
        self.size = self.split + (units + 1) * self.outputs

    def operations(self, weights: Floats) -> list[Operation]:
        hidden, output = self._layers(weights)
        return [
            Affine(hidden[:-1], hidden[-1:]),
            Activation("tanh"),
            Affine(output[:-1], output[-1:]),
        ]

    def predict(self, weights: Floats) -> Floats:
        return run(self.operations(weights), self.examples.inputs)

    def error(self, weights: Floats) -> float:
        misses = self.predict(weights) - self.examples.targets
        return float((self.examples.weights @ misses**2).sum())

    def linearise(self, weights: Floats) -> tuple[Floats, Floats]:
        """J'J and J'e: the Gauss-Newton curvature and the gradient of half the error."""
        hidden, output = self._layers(weights)
        curvature, gradient = np.zeros((self.size, self.size)), np.zeros(self.size)
        first = slice(self.split)
        for start in range(0, len(self.examples), BLOCK):
            block = self.examples.take(slice(start, start + BLOCK))
            root = np.sqrt(block.weights)[:, None]
            values = np.tanh(block.inputs @ hidden[:-1] + hidden[-1])
            x, h = np.hstack([block.inputs * root, root]), np.hstack([values * root, root])
            misses = h @ output - block.targets * root
            # The outputs share these slopes, each scaled by its own output weights.
            slopes = (x[:, :, None] * (1 - values**2)[:, None, :]).reshape(len(x), -1)
            scales = np.tile(output[:-1], (self.inputs + 1, 1))
            curvature[first, first] += (slopes.T @ slopes) * (scales @ scales.T)
            cross = (slopes.T @ h)[:, :, None] * scales[:, None, :]
            curvature[first, self.split :] += cross.reshape(self.split, -1)
            for k in range(self.split, self.split + self.outputs):
                curvature[k :: self.outputs, k :: self.outputs] += h.T @ h
            gradient[first] += ((slopes.T @ misses) * scales).sum(axis=1)
            gradient[self.split :] += (h.T @ misses).ravel()
        curvature[self.split :, first] = curvature[first, self.split :].T
        return curvature, gradient

    def _layers(self, weights: Floats) -> tuple[Floats, Floats]:
        return (
            weights[: self.split].reshape(-1, self.units),
            weights[self.split :].reshape(-1, self.outputs),
        )


def train(spec: BPNN, examples: Examples, validation: Examples | None, seed: int) -> TrainedNetwork:
    scale = standardiser(examples.inputs)
    net = TanhNetwork(examples.through(scale), (spec.hidden or (1,))[0])
    weights = np.random.default_rng(seed).normal(0, 0.4, net.size)
    weights[: net.split - net.units] /= np.sqrt(net.inputs)
    # One group per input, one for the hidden biases, and one for the output layer.
    groups = np.minimum(np.arange(net.size) // net.units, net.inputs + 1)
    values = examples.targets.size
    penalties, damping, error = np.full(net.size, 3.0), 10.0, net.error(weights)
    weighs_rows = net.outputs == 1 and len(examples) < FEW_ROWS
    history = []
    for epoch in range(spec.epochs or 0):
        if weighs_rows and epoch >= FIRST_WEIGHING and epoch % UPDATE_EVERY == 0:
            precision = _precision(net.predict(weights)[:, 0], examples.targets[:, 0])
            net.examples = replace(net.examples, weights=examples.weights * precision)
            error = net.error(weights)
        curvature, gradient = net.linearise(weights)
        if epoch >= FIRST_UPDATE and epoch % UPDATE_EVERY == 0:
            penalties = _reweigh(curvature, weights, penalties, groups, error, values)
        while damping < 1e9:
            _, step, failed = lapack.dposv(
                curvature + np.diag(penalties + damping), gradient + penalties * weights
            )
            moved = weights - step
            moved_error = np.inf if failed else net.error(moved)
            if moved_error + penalties @ moved**2 < error + penalties @ weights**2:
                weights, error, damping = moved, moved_error, max(damping / 3, 1e-9)
                break
            damping *= 4
        else:
            damping = 1.0  # At a minimum, until the penalties move it.
        history.append(error / values)
    operations, judged = [scale, *net.operations(weights)], validation or examples
    operations += to_probabilities(run(operations, judged.inputs), judged)
    return TrainedNetwork(operations, net.size, has_settled(history), {"train": history})


def _precision(predictions: Floats, targets: Floats) -> Floats:
    """Each row's weight, where the noise grows or falls with the value, as a lab's error does.

    The log of the noise variance is taken to be linear in the prediction.
    """
    level = predictions.clip(-2, 2)
    level -= level.mean()
    squares = (predictions - targets) ** 2 + 1e-300
    slope = level @ squares / squares.mean() / (level @ level + EVEN_NOISE_ROWS)
    # Rows that count less are fitted worse, which left unchecked would lower their weight again.
    precision: Floats = np.exp(-np.clip(slope, -0.5, 0.5) * level)
    return precision / float(precision.mean())


def _reweigh(
    curvature: Floats, weights: Floats, penalties: Floats, groups: Ints, error: float, values: int
) -> Floats:
    """Each group's penalty: the noise variance over the variance of its weights."""
    root, failed = lapack.dpotrf(curvature + np.diag(penalties))
    if failed:
        return penalties * 2
    determined = 1 - penalties * (lapack.dtrtri(root)[0] ** 2).sum(axis=1)
    # Fitted penalties are freedom too. Counting the weights twice keeps the noise from vanishing.
    noise = error / max(values - 2 * determined.sum(), 0.1 * values)
    wanted = noise * np.bincount(groups, determined) / (np.bincount(groups, weights**2) + 1e-12)
    # A sudden rise would switch off an input before it is used; a sudden fall would overfit.
    limited: Floats = np.clip(wanted[groups], penalties / 1.5, penalties * 3).clip(1e-8, 1e6)
    return limited


def cost(spec: BPNN, shape: Shape) -> float:
    size = spec.parameters(shape)
    algebra = 3e-11 * size**2 * (shape.rows + size)
    return (spec.epochs or 0) * (2e-4 + 3e-9 * shape.rows * size + algebra)


METHOD = NetworkMethod(train, cost)
