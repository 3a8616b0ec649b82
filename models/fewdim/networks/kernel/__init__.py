"""An RBF network that learns its metric: the recursive feature machine.

Radhakrishnan, Beaglehole, Pandit and Belkin (2024). It fits a kernel ridge regression, stretches
the inputs along the directions in which that fit changes most, and fits again.
"""

from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats
from fewdim.networks.base import NetworkMethod, TrainedNetwork
from fewdim.networks.kernel import codings, metric, regression
from fewdim.numerics.examples import Examples
from fewdim.numerics.ridge import solve_gram
from fewdim.numerics.scaling import as_float32
from fewdim.numerics.temperature import to_probabilities
from fewdim.reducers.base import gram_cost
from fewdim.runtime.operations import Operation, Scale, run
from fewdim.spec import Kernel
from fewdim.spec.base import Shape

# The metric and the penalty are learned on a sample, since their cost is cubic in the rows.
METRIC_ROWS, LEAVE_ONE_OUT_ROWS = 1200, 500
# One row in so many chooses the pass and the penalty.
VALIDATED_EVERY = 5
PENALTIES = (0.0003, 0.003, 0.03, 0.3)


@dataclass(frozen=True)
class _Tuning:
    """A metric and a penalty, with their outputs for rows that they were not fitted on."""

    mapping: list[Operation]
    penalty: float
    outputs: Floats
    judged: Examples
    passes: int = 0

    @property
    def loss(self) -> float:
        return float(self.judged.weights @ ((self.outputs - self.judged.targets) ** 2).sum(axis=1))


def train(
    spec: Kernel, examples: Examples, validation: Examples | None, seed: int
) -> TrainedNetwork:
    assert spec.centres
    order = np.random.default_rng(seed).permutation(len(examples))
    coding = codings.CODINGS[spec.coding](spec, examples)
    if spec.metric == "fixed":
        tuning = _fixed_metric(spec, examples.take(order[:LEAVE_ONE_OUT_ROWS]).through(*coding))
    else:
        tuning = _learned_metric(spec, examples.take(order[:METRIC_ROWS]).through(*coding))
    mapping = codings.pruned([*coding, *tuning.mapping])
    gaussian = spec.function == "gaussian"
    level = examples.weights @ examples.targets / examples.weights.sum()
    units = regression.fit_units(
        examples, mapping, level, order[: spec.centres], gaussian, tuning.penalty
    )
    ending = [Scale(np.ones((1, len(level))), level[None])]
    return TrainedNetwork(
        [*mapping, units, *ending, *to_probabilities(tuning.outputs, tuning.judged)],
        units.centres.size + units.coefficients.size,
        details={"ridge": tuning.penalty, "units": len(units.centres), "passes": tuning.passes},
        leading_directions=lambda: [
            *mapping,
            metric.leading_directions(units, run(mapping, examples.inputs[order[:METRIC_ROWS]])),
        ],
    )


def _fixed_metric(spec: Kernel, sample: Examples) -> _Tuning:
    squares = regression.squared_distances(sample.inputs, sample.inputs)
    scale = _unit_scale(spec, sample.inputs, squares)
    gram = regression.kernel(squares * scale.weight[0, 0] ** 2, spec.function == "gaussian")
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    found = solve_gram(gram, sample.targets - sample.targets.mean(axis=0), spec.ridge)
    return _Tuning([scale], found.penalty, sample.targets - found.residuals, sample)


def _learned_metric(spec: Kernel, sample: Examples) -> _Tuning:
    spared = max(1, len(sample) // VALIDATED_EVERY)
    judged, fitted = sample.take(slice(spared)), sample.take(slice(spared, None))
    level, gaussian = fitted.targets.mean(axis=0), spec.function == "gaussian"
    targets, inputs = as_float32(fitted.targets - level), as_float32(sample.inputs)
    choices = PENALTIES if spec.ridge == "auto" else (spec.ridge,)
    stretch = metric.Stretch.even(inputs.shape[1])
    tunings: list[_Tuning] = []
    for done in range(spec.passes + 1):
        x = stretch(inputs)
        squares = regression.squared_distances(x, x[spared:])
        scale = _unit_scale(spec, x, squares)
        squares *= np.float32(scale.weight[0, 0] ** 2)
        values = regression.kernel(squares, gaussian)
        mapping, fits = [*stretch.operations(), scale], []
        for penalty in _penalties(choices, tunings):
            coefficients = regression.solve(values[spared:], penalty / fitted.weights, targets)
            outputs = values[:spared] @ coefficients + level
            fits.append((_Tuning(mapping, penalty, outputs, judged, done), coefficients))
        best, coefficients = min(fits, key=lambda fit: fit[0].loss)
        tunings.append(best)
        if done < spec.passes:
            slopes = regression.slopes(squares, values, gaussian)
            gradients = metric.gradients(x, x[spared:], slopes, coefficients)
            stretch = metric.LEARNERS[spec.metric](stretch.pulled_back(gradients))
    # The even metric keeps every column, which would make a wide table's model large.
    return min(tunings[1:], key=lambda tuning: tuning.loss)


def _penalties(choices: tuple[float, ...], earlier: list[_Tuning]) -> tuple[float, ...]:
    """Each costs a solve. The even metric only starts things off, and a better one needs less."""
    if len(earlier) < 2:
        return choices if earlier else choices[len(choices) // 2 :][:1]
    return choices[: choices.index(earlier[-1].penalty) + 1][-2:]


def _unit_scale(spec: Kernel, x: Floats, squares: Floats) -> Scale:
    """Centres the rows, and makes the median distance between them 1 / `width`."""
    some = squares[:: len(squares) // 64 + 1]
    apart = some[some > 1e-6 * some.mean()]
    median = float(np.sqrt(np.median(apart))) if apart.size else 1.0
    return Scale.standardising(
        x.mean(axis=0, dtype=float), np.full(x.shape[1], spec.width * median)
    )


def cost(spec: Kernel, shape: Shape) -> float:
    coded = shape.inputs * spec.bins if spec.coding == "ramps" else shape.inputs
    coded = min(coded, max(shape.inputs, codings.MAX_RAMPS))
    if spec.metric == "fixed":
        rows, width = min(shape.rows, LEAVE_ONE_OUT_ROWS), coded
        tuning = gram_cost(Shape(rows, max(rows, coded), 1, False))
    else:
        rows, width = min(shape.rows, METRIC_ROWS), min(coded, metric.MAX_WEIGHTED)
        outputs = min(shape.outputs, metric.MAX_OUTPUTS)
        per_pair = 8e-9 + 6e-12 * rows + 2e-11 * (coded / 3 + width) * (1 + outputs)
        tuning = (spec.passes + 1) * (6e-4 + rows**2 * per_pair + 1e-8 * rows * coded)
    centres = min(spec.centres or 0, shape.rows)
    return (
        tuning
        + 3e-8 * shape.rows * coded
        + shape.rows * centres * (6e-9 + 3e-11 * width + 2e-11 * centres)
    )


METHOD = NetworkMethod(train, cost)
