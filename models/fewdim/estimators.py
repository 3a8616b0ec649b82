"""scikit-learn estimators over the same training code that the service runs.

A parameter left as None takes its default, or its preset's value, from the class of the same
method in `fewdim.spec`. After `fit`, `spec_` holds every value used.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, cast, dataclass_transform

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fewdim.arrays import Floats, Plain
from fewdim.errors import InputError
from fewdim.networks.base import Examples
from fewdim.networks.enn import genome_matrix
from fewdim.networks.train import train_network
from fewdim.reducers.pca import principal_axes
from fewdim.reducers.reduce import reduce
from fewdim.runtime.ensemble import Ensemble, Member
from fewdim.spec import BPNN, ENN, ICA, RBF
from fewdim.spec.networks import Shape

Class = TypeVar("Class", bound=type)


@dataclass_transform(kw_only_default=True)
def parameters(estimator: Class) -> Class:
    """Writes the plain `__init__` that scikit-learn asks for."""
    return cast(Class, dataclass(kw_only=True, eq=False, repr=False)(estimator))


@parameters
class _Method(BaseEstimator):
    preset: str = "default"
    random_state: Any = 0

    def _settings(self, *others: str) -> Plain:
        given = self.get_params().items()
        return {k: v for k, v in given if v is not None and k not in ("random_state", *others)}

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def _rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False, dtype=np.float64))


@parameters
class AppleICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Method):
    """Independent components of unit variance, ordered by the variance they explain.

    `components_` unmixes and `mixing_` mixes, as in scikit-learn's FastICA. Of `exponents_`, one
    below 2 marks a super-Gaussian source and one above 2 a sub-Gaussian source.
    """

    n_components: float | None = None
    algorithm: str | None = None
    iterations: int | None = None
    learning_rate: float | None = None
    start_exponent: float | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        x = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.spec_ = ICA(components=self.n_components, **self._settings("n_components"))
        axes = principal_axes(x)
        reduction = reduce(self.spec_, x, axes, self._seed())
        found = reduction.separation
        assert found
        self.mean_, self.projection_ = axes.mean, reduction.projection
        self.components_, self.mixing_ = reduction.projection.weight.T, reduction.mixing.T
        self.explained_variance_ratio_, self.exponents_ = reduction.explained, found.exponents
        self.n_iter_, self.converged_ = found.iterations, found.converged
        self._n_features_out = len(self.components_)
        return self

    def transform(self, X: Any) -> Floats:
        x = self._rows(X)
        return self.projection_(x)

    def inverse_transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(check_array(X) @ self.mixing_.T + self.mean_)


class _Network(_Method):
    SPEC: ClassVar[type[RBF | BPNN | ENN]]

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
        x, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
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
