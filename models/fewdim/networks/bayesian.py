"""A tiny tanh network trained by Levenberg-Marquardt, for few rows and smooth signals.

MacKay's evidence rule sets a weight penalty for each input from the training rows themselves, so
no rows are spent on early stopping and an input that only adds noise is switched off.
"""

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
# Training ends once the error has moved by under this share in so many epochs.
SETTLED, SETTLING = 0.01, 7
# With more rows the error is the network's bias, which weighing them would only shift.
FEW_ROWS = 500
# The belief that all rows are equally noisy counts as this many rows.
EVEN_NOISE_ROWS = 40


class TanhNetwork:
    """Weights as one vector: the hidden layer with its biases, then the output layer likewise."""

    def __init__(self, examples: Examples, units: int) -> None:
        self.units, self.targets = units, examples.targets
        self.inputs, self.outputs = examples.inputs.shape[1], examples.targets.shape[1]
        self.split = (self.inputs + 1) * units
        self.size = self.split + (units + 1) * self.outputs
        self.roots = np.sqrt(examples.weights)[:, None]
        self._x = np.column_stack([examples.inputs, np.ones(len(examples))])
        # An output's slope by a weight is a term that all outputs share, times a factor of its own.
        output_terms = self.split + np.arange(units + 1).repeat(self.outputs)
        self._terms = np.concatenate([np.arange(self.split), output_terms])
        self._unit_of = np.arange(self.split) % units
        self._factors = np.eye(self.outputs)[(np.arange(self.size) - self.split) % self.outputs]

    def operations(self, weights: Floats) -> list[Operation]:
        hidden, output = self._layers(weights)
        return [
            Affine(hidden[:-1], hidden[-1:]),
            Activation("tanh"),
            Affine(output[:-1], output[-1:]),
        ]

    def predict(self, weights: Floats) -> Floats:
        hidden, output = self._layers(weights)
        return np.asarray(np.tanh(self._x @ hidden) @ output[:-1] + output[-1])

    def error(self, weights: Floats) -> float:
        misses = (self.predict(weights) - self.targets) * self.roots
        return float(np.vdot(misses, misses))

    def linearise(self, weights: Floats) -> tuple[Floats, Floats]:
        """J'J and J'e: the Gauss-Newton curvature and the gradient of half the error."""
        hidden, output = self._layers(weights)
        products = pulls = np.zeros(())
        for start in range(0, len(self._x), BLOCK):
            rows = slice(start, start + BLOCK)
            x, roots = self._x[rows], self.roots[rows]
            values = np.tanh(x @ hidden)
            slopes = np.einsum("ri,ru->riu", x, (1 - values * values) * roots).reshape(len(x), -1)
            terms = np.concatenate([slopes, values * roots, roots], axis=1)
            misses = terms[:, self.split :] @ output - self.targets[rows] * roots
            products, pulls = products + terms.T @ terms, pulls + terms.T @ misses
        factors, places = self._factors, self._terms
        factors[: self.split] = output[self._unit_of]
        curvature = products.take(places, 0).take(places, 1) * (factors @ factors.T)
        return curvature, np.vecdot(pulls[places], factors)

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
    history: list[float] = []
    for epoch in range(spec.epochs or 0):
        if weighs_rows and epoch >= FIRST_WEIGHING and epoch % UPDATE_EVERY == 0:
            precision = _precision(net.predict(weights)[:, 0], examples.targets[:, 0])
            net.roots = np.sqrt(examples.weights * precision)[:, None]
            error = net.error(weights)
        curvature, gradient = net.linearise(weights)
        if epoch >= FIRST_UPDATE and epoch % UPDATE_EVERY == 0:
            penalties = _reweigh(curvature, weights, penalties, groups, error, values)
        pull = penalties * weights
        while damping < 1e9:
            _, step, failed = lapack.dposv(
                curvature + np.diag(penalties + damping), gradient + pull
            )
            moved = weights - step
            moved_error = np.inf if failed else net.error(moved)
            if moved_error + penalties @ (moved * moved) < error + pull @ weights:
                weights, error, damping = moved, moved_error, max(damping / 3, 1e-9)
                break
            damping *= 4
        else:
            damping = 1.0  # At a minimum, until the penalties move it.
        history.append(error / values)
        if epoch > FIRST_WEIGHING and abs(history[-1] - history[-SETTLING]) < SETTLED * history[-1]:
            break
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
    return 0.6 * (spec.epochs or 0) * (1.2e-4 + 3e-9 * shape.rows * size + algebra)


METHOD = NetworkMethod(train, cost)
