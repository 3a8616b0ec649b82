"""Ridge and logistic regression: the yardstick that a network has to beat."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression

from fewdim.networks.base import NetworkMethod, TrainedNetwork
from fewdim.numerics.examples import Examples
from fewdim.numerics.ridge import fit_ridge
from fewdim.numerics.temperature import to_probabilities
from fewdim.reducers.base import gram_cost
from fewdim.runtime.operations import Activation, Affine, Operation
from fewdim.spec import Linear
from fewdim.spec.base import Shape

MAX_ITERATIONS = 300
# The score of a class that has no rows here, which all but rules it out.
ABSENT_CLASS = -20.0


def train(
    spec: Linear, examples: Examples, validation: Examples | None, seed: int
) -> TrainedNetwork:
    if examples.classify and spec.loss == "log_loss":
        return _logistic(spec, examples)
    fit = fit_ridge(examples.inputs, examples.targets, examples.weights, spec.ridge)
    operations = [fit.layer, *to_probabilities(fit.left_out, examples.take(fit.judged))]
    size = fit.layer.weight.size + fit.layer.bias.size
    return TrainedNetwork(operations, size, details={"ridge": fit.penalty})


def cost(spec: Linear, shape: Shape) -> float:
    if shape.classify and spec.loss == "log_loss":
        return 0.004 + 1e-7 * shape.rows * shape.outputs * (10 + 0.3 * shape.inputs)
    return gram_cost(shape)


def _logistic(spec: Linear, examples: Examples) -> TrainedNetwork:
    penalty = 1.0 if spec.ridge == "auto" else spec.ridge
    labels = examples.targets.argmax(axis=1)
    weight = np.zeros((examples.inputs.shape[1], examples.targets.shape[1]))
    bias = np.full((1, weight.shape[1]), ABSENT_CLASS)
    present = np.unique(labels)
    bias[0, present] = 0
    converged = True
    if len(present) > 1:
        # Convergence is reported below, and the many-classes warning does not apply.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # Lighter rows are a heavier penalty. scikit-learn's versions name the penalty apart.
            fitted = LogisticRegression(max_iter=MAX_ITERATIONS).fit(
                examples.inputs, labels, examples.weights / penalty
            )
        scored = present[-len(fitted.coef_) :]  # Of two classes, only the second has a score.
        weight[:, scored], bias[0, scored] = fitted.coef_.T, fitted.intercept_
        converged = bool(fitted.n_iter_.max() < MAX_ITERATIONS)
    operations: list[Operation] = [Affine(weight, bias), Activation("softmax")]
    size = weight.size + bias.size
    return TrainedNetwork(operations, size, converged, details={"ridge": penalty})


METHOD = NetworkMethod(train, cost)
