"""Ridge and logistic regression: the yardstick that a network has to beat."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression

from fewdim.networks import ridge
from fewdim.networks.base import Examples, Trained
from fewdim.runtime.operations import Activation, Affine, Operation
from fewdim.spec import Linear

MAX_ITERATIONS = 300


def train(spec: Linear, examples: Examples, check: Examples | None, seed: int) -> Trained:
    return _logistic(spec, examples) if examples.classify else _least_squares(spec, examples)


def _least_squares(spec: Linear, examples: Examples) -> Trained:
    centre = np.average(examples.inputs, axis=0, weights=examples.weights)
    level = np.average(examples.targets, axis=0, weights=examples.weights)
    root = np.sqrt(examples.weights)[:, None]
    weight, penalty = ridge.solve(
        (examples.inputs - centre) * root, (examples.targets - level) * root, spec.ridge
    )
    layer = Affine(weight, (level - centre @ weight)[None])
    return Trained([layer], weight.size + level.size, details={"ridge": penalty})


def _logistic(spec: Linear, examples: Examples) -> Trained:
    penalty = 1.0 if spec.ridge == "auto" else spec.ridge
    labels = examples.targets.argmax(axis=1)
    weight = np.zeros((examples.inputs.shape[1], examples.targets.shape[1]))
    bias = np.full((1, weight.shape[1]), -20.0)  # A class with no rows here is all but ruled out.
    present = np.unique(labels)
    bias[0, present] = 0
    converged = True
    if len(present) > 1:
        # Convergence is reported below, and the many-classes warning does not apply.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            fitted = LogisticRegression(C=1 / penalty, max_iter=MAX_ITERATIONS).fit(
                examples.inputs, labels, examples.weights
            )
        scored = present[-len(fitted.coef_) :]  # Of two classes, only the second has a score.
        weight[:, scored], bias[0, scored] = fitted.coef_.T, fitted.intercept_
        converged = bool(fitted.n_iter_.max() < MAX_ITERATIONS)
    operations: list[Operation] = [Affine(weight, bias), Activation("softmax")]
    return Trained(operations, weight.size + bias.size, converged, details={"ridge": penalty})
