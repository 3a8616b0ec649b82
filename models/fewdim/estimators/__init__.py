"""scikit-learn estimators over the same training code that the service runs.

A parameter left as None takes its default, or its preset's value, from the class of the same
method in `fewdim.spec`. After `fit`, `spec_` holds every value used.
"""

from fewdim.estimators.networks import (
    BPNNClassifier,
    BPNNRegressor,
    ENNClassifier,
    ENNRegressor,
    KernelClassifier,
    KernelRegressor,
    RBFClassifier,
    RBFRegressor,
)
from fewdim.estimators.transformers import MSC, PLS, AppleICA, ColumnWeights

__all__ = [
    "MSC",
    "PLS",
    "AppleICA",
    "BPNNClassifier",
    "BPNNRegressor",
    "ColumnWeights",
    "ENNClassifier",
    "ENNRegressor",
    "KernelClassifier",
    "KernelRegressor",
    "RBFClassifier",
    "RBFRegressor",
]
