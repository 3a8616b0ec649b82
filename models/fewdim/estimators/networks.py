"""The networks as scikit-learn classifiers and regressors."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from fewdim.arrays import Floats
from fewdim.errors import InputError
from fewdim.estimators.base import RandomEstimator, parameters
from fewdim.networks.enn import genome_matrix
from fewdim.networks.methods import train_network
from fewdim.numerics.examples import Examples
from fewdim.runtime.ensemble import Ensemble, Member
from fewdim.spec import BPNN, ENN, RBF, Kernel
from fewdim.spec.base import Shape


class _Network(RandomEstimator):
    SPEC: ClassVar[type[RBF | BPNN | ENN | Kernel]]

    def _train(self, examples: Examples, check: Examples | None) -> Self:
        shape = Shape(
            len(examples), self.n_features_in_, examples.targets.shape[1], examples.classify
        )
        self.spec_ = self.SPEC(**self._settings("class_weight")).sized(shape)
        trained = train_network(self.spec_, examples, check, self._seed())
        self.operations_, self.n_parameters_ = trained.operations, trained.parameters
        self.history_, self.converged_ = trained.history, trained.converged
        self.details_ = trained.details
        return self

    def _outputs(self, X: Any) -> Floats:
        x = self._rows(X)
        return Ensemble([Member(1.0, self.operations_)])(x)


@parameters
class _Classifier(ClassifierMixin, _Network):
    class_weight: str | dict[Any, float] | None = None

    def fit(self, X: Any, y: Any, *, X_val: Any = None, y_val: Any = None) -> Self:
        """`X_val` and `y_val` are not fitted; they give a curve and choose the epoch."""
        x, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise InputError("y has only one class; a fit needs two.")
        check = None if X_val is None else self._examples(self._rows(X_val), np.asarray(y_val))
        return self._train(self._examples(x, y), check)

    def predict_proba(self, X: Any) -> Floats:
        return self._outputs(X)

    def predict(self, X: Any) -> Any:
        chosen = self._outputs(X).argmax(axis=1)
        return self.classes_[chosen]

    def _examples(self, x: Floats, y: Any) -> Examples:
        weights = compute_sample_weight(self.class_weight, y)
        hot = (y[:, None] == self.classes_).astype(np.float64)
        return Examples(x, hot, weights / weights.mean(), classify=True)


class _Regressor(MultiOutputMixin, RegressorMixin, _Network):
    def fit(self, X: Any, y: Any, *, X_val: Any = None, y_val: Any = None) -> Self:
        """`X_val` and `y_val` are not fitted; they give a curve and choose the epoch."""
        x, y = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        self.output_shape_ = y.shape[1:]
        check = None if X_val is None else self._examples(self._rows(X_val), y_val)
        return self._train(self._examples(x, y), check)

    def predict(self, X: Any) -> Floats:
        return self._outputs(X).reshape(-1, *self.output_shape_)

    def _examples(self, x: Floats, y: Any) -> Examples:
        targets = np.asarray(y, dtype=np.float64).reshape(len(x), -1)
        return Examples(x, targets, np.ones(len(x)), classify=False)


@parameters
class _RBF(_Network):
    SPEC = RBF

    preset: str = "default"
    units: int | None = None
    centres: str | None = None
    covariance: str | None = None
    width: float | None = None
    experts: str | None = None
    refinements: int | None = None
    solver: str | None = None
    ridge: float | str | None = None
    epochs: int | None = None
    learning_rate: float | None = None


@parameters
class _BPNN(_Network):
    SPEC = BPNN

    preset: str = "default"
    solver: str | None = None
    hidden: int | tuple[int, ...] | None = None
    activation: str | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    weight_decay: float | None = None
    dropout: float | None = None
    embedding: int | None = None


@parameters
class _ENN(_Network):
    SPEC = ENN

    preset: str = "default"
    hidden: int | None = None
    population: int | None = None
    generations: int | None = None
    crossover: float | None = None
    mutation: float | None = None
    adaptive: bool | None = None
    selection: str | None = None
    fitness: str | None = None
    start: str | None = None
    link_price: float | None = None
    weight_price: float | None = None

    @property
    def genome_(self) -> Floats:
        """The evolved network as the paper's matrix: links above the diagonal, weights below."""
        return genome_matrix(self.details_["topology"])


@parameters
class _Kernel(_Network):
    SPEC = Kernel

    metric: str | None = None
    function: str | None = None
    coding: str | None = None
    bins: int | None = None
    passes: int | None = None
    width: float | None = None
    centres: int | None = None
    ridge: float | str | None = None


@parameters
class KernelClassifier(_Classifier, _Kernel):
    """An RBF network that learns its metric from the target."""


@parameters
class KernelRegressor(_Regressor, _Kernel):
    """An RBF network that learns its metric from the target."""


@parameters
class RBFClassifier(_Classifier, _RBF):
    """An extended normalised RBF network: Gaussian gates over local linear experts."""


@parameters
class RBFRegressor(_Regressor, _RBF):
    """An extended normalised RBF network: Gaussian gates over local linear experts."""


@parameters
class BPNNClassifier(_Classifier, _BPNN):
    """A network trained by back-propagation."""


@parameters
class BPNNRegressor(_Regressor, _BPNN):
    """A network trained by back-propagation."""


@parameters
class ENNClassifier(_Classifier, _ENN):
    """A small sparse network whose links and weights are evolved."""


@parameters
class ENNRegressor(_Regressor, _ENN):
    """A small sparse network whose links and weights are evolved."""
